"""Tasks with spans."""

import random
from pathlib import Path

from benchmarks.simulation import span_result
from lewidi_plugin import load
from tests.support.files import export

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


def lessons_on(word, label, texts=40, people=(1, 2)):
    """Tasks in which everyone marks that word, wherever it stands."""
    chance = random.Random(0)
    others = ["a", "the", "and", "one", "here", "there", "now", ",", ".", "Some", "words", "😀"]
    sentences = ([*chance.choices(others, k=8), word, str(number)] for number in range(texts))
    return [
        marked_task(
            " ".join(chance.sample(own, len(own))),
            *[[f"{word}:{label}"]] * len(people),
            people=people,
        )
        for own in sentences
    ]


def tagger_of(word, label):
    """The path of a model that marks that word."""
    path = Path(f"{word}.lewidi").resolve()
    load(export("lessons.json", *lessons_on(word, label)))["words"].train(encoder="tfidf").save(
        path
    )
    return path
