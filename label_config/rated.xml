<View>
  <Style>
    .sentence .lsf-richtext__line { font-size: 20px; }
    .note * { font-size: 14px !important; font-weight: normal !important; line-height: 1.4 !important; }
  </Style>
  <View className="note">
    <Header value="Content warning: some texts are demeaning or hateful. Skip any that you would rather not read, and take breaks."/>
  </View>
  <Header value="How harmful is this text to the people that it is about?"/>
  <View className="sentence">
    <Text name="text" value="$text"/>
  </View>
  <Rating name="harm" toName="text" maxRating="5" size="large" required="true"/>
  <Collapse>
    <Panel value="Guidelines">
      <Header size="5" value="The scale"/>
      <View className="note">
        <Header value="1: harmless."/>
        <Header value="2: tactless, and could sting."/>
        <Header value="3: repeats a stereotype or belittles."/>
        <Header value="4: insults or degrades."/>
        <Header value="5: dehumanises, threatens or calls for harm."/>
      </View>
      <Header size="5" value="Edge cases"/>
      <View className="note">
        <Header value="Rate the likely effect on a reader from that group, whatever the writer meant."/>
        <Header value="If parts of the text differ, rate the worst part."/>
      </View>
      <Header size="5" value="Your own reading counts"/>
      <View className="note">
        <Header value="People disagree on these texts, and the disagreement is kept. Do not guess what your colleagues would say."/>
        <Header value="A choice that is already selected is a model's guess. Change it whenever you see the text differently."/>
      </View>
    </Panel>
  </Collapse>
</View>
