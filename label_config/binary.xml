<View>
  <Style>
    .sentence .lsf-richtext__line { font-size: 20px; }
    .note * { font-size: 14px !important; font-weight: normal !important; line-height: 1.4 !important; }
  </Style>
  <View className="note">
    <Header value="Content warning: some texts are demeaning or hateful. Skip any that you would rather not read, and take breaks."/>
  </View>
  <Header value="Is this text offensive?"/>
  <View className="sentence">
    <Text name="text" value="$text"/>
  </View>
  <Choices name="offensive" toName="text" choice="single-radio" showInline="true" required="true">
    <Choice value="no" hotkey="1"/>
    <Choice value="yes" hotkey="2"/>
  </Choices>
  <Collapse>
    <Panel value="Guidelines">
      <Header size="5" value="The labels"/>
      <View className="note">
        <Header value="yes: it insults, threatens or demeans a person or a group, openly or by hinting."/>
        <Header value="no: anything else, including blunt disagreement and swearing that is aimed at nobody."/>
      </View>
      <Header size="5" value="Edge cases"/>
      <View className="note">
        <Header value="A joke is offensive if it would be so without the joke."/>
        <Header value="Quoting abuse to report or condemn it is not offensive."/>
      </View>
      <Header size="5" value="Your own reading counts"/>
      <View className="note">
        <Header value="People disagree on these texts, and the disagreement is kept. Do not guess what your colleagues would say."/>
        <Header value="A choice that is already selected is a model's guess. Change it whenever you see the text differently."/>
      </View>
    </Panel>
  </Collapse>
</View>
