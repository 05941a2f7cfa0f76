<View><Text name="text" value="$text"/><Choices name="regard" toName="text">
<Choice value="Negative" alias="neg"/><Choice value="Neutral" alias="neu"/>
<Choice value="Positive" alias="pos"/><Choice value="Other" alias="oth"/></Choices><Labels name="words" toName="text"><Label value="Tone"/><Label value="Time"/></Labels>
<Rating name="stars" toName="text" maxRating="3"/>
<Choices name="topics" toName="text" choice="multiple">
<Choice value="Work" alias="w"/><Choice value="Home"/></Choices></View>