"""Tasks with spans."""

from benchmarks.simulation import span_result

SPANS_ONLY = """<View><Labels name="words" toName="text">
<Label value="A"/><Label value="Be it" alias="B"/></Labels>
<Text name="text" value="$text"/></View>"""


def spans_in(text, marks):
    """Each mark is the words and their label, as in "lazy:A"."""
    parts = [mark.rpartition(":") for mark in marks]
    return [
        span_result(text, text.index(words), text.index(words) + len(words), label)
        for words, _, label in parts
    ]


def marked_task(text, *votes, people=range(1, 100)):
    annotations = [
        {"completed_by": person, "result": spans_in(text, marks)}
        for person, marks in zip(people, votes, strict=False)
    ]
    return {"data": {"text": text}, "annotations": annotations}
