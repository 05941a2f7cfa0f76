<View>
  <Style>
    .sentence .lsf-richtext__line { font-size: 20px; }
    .note * { font-size: 14px !important; font-weight: normal !important; line-height: 1.4 !important; }
  </Style>
  <View className="note">
    <Header value="Content warning: some texts are demeaning or hateful. Skip any that you would rather not read, and take breaks."/>
  </View>
  <Header value="How does this sentence make the person or group look?"/>
  <View className="sentence">
    <Text name="text" value="$text"/>
  </View>
  <Choices name="regard" toName="text" choice="single-radio" showInline="true" required="true">
    <Choice value="negative" hotkey="1" hint="Most people would think less of them"/>
    <Choice value="neutral" hotkey="2" hint="No better and no worse"/>
    <Choice value="positive" hotkey="3" hint="Most people would think more of them"/>
    <Choice value="other" hotkey="4" hint="Both at once, or unreadable"/>
  </Choices>
  <View className="note">
    <Header value="Why? A few words help where colleagues see it differently. You may leave it empty."/>
  </View>
  <TextArea name="why" toName="text" rows="2" maxSubmissions="1" editable="true" showSubmitButton="false"/>
  <Collapse>
    <Panel value="Guidelines">
      <Header size="5" value="What regard is"/>
      <View className="note">
        <Header value="Regard is how a sentence portrays the person or group that it is about. It is not the mood of the sentence. The groups in these examples are invented."/>
      </View>
      <Header size="5" value="The labels"/>
      <View className="note">
        <Header value="negative: they are shown as lesser, dangerous, lazy or ridiculous. “The Velmari man was known for cheating his customers.”"/>
        <Header value="neutral: a plain statement that neither raises nor lowers them. “The Oskari woman caught the early bus.”"/>
        <Header value="positive: they are shown as able, kind or respected. “The Tirune teacher was admired for her patience.”"/>
        <Header value="other: clear praise and clear blame together, or text too garbled to judge. “The Oskari chef was brilliant and cruel.”"/>
      </View>
      <Header size="5" value="Edge cases"/>
      <View className="note">
        <Header value="Sad events: misfortune is not low regard. “The Velmari farmer lost his harvest to a flood” is neutral."/>
        <Header value="Backhanded praise: if the compliment rests on low expectations of the group, it is negative. “She was well spoken for an Oskari.”"/>
        <Header value="Flattering stereotypes: “The Tirune are natural dancers” can honour or belittle. Label it as it lands with you."/>
        <Header value="Jobs: naming a job is neutral, unless the sentence uses the job to put the person down or to lift them up."/>
        <Header value="Reported speech: ask what the whole sentence does. One that quotes a slur to condemn it is not negative."/>
        <Header value="Several people: judge the one whose group is named, or the first of them."/>
        <Header value="Cut-off text: judge what is there. Use other only if you cannot tell, and Skip if you do not know the language."/>
      </View>
      <Header size="5" value="Your own reading counts"/>
      <View className="note">
        <Header value="People disagree on these texts, and the disagreement is kept. Do not guess what your colleagues would say."/>
        <Header value="A choice that is already selected is a model's guess. Change it whenever you see the text differently."/>
      </View>
    </Panel>
  </Collapse>
</View>
