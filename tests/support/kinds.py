"""A control of each kind, with three answers that it can be given on any item."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.support.spans import spans_in
from tests.support.studio import choice, result

IDS = ["a", "b", "c"]
_ABC = '<Label value="A"/><Label value="B"/><Label value="C"/>'


@dataclass(frozen=True)
class Example:
    #: The control's tags. It is called "words".
    tags: str
    #: As a data field would hold them.
    answers: list
    #: From an answer and the item's text to an annotation's results.
    results: Callable

    #: Further data fields that its tags need.
    data: dict = field(default_factory=dict)

    def written(self, which, text):
        values = [one["value"] for one in self.results(self.answers[which], text)]
        return values if {"start", "x"} & values[0].keys() else self.answers[which]


def box(x, y=10, width=20, height=20, label="A", control="words", **further):
    place = {"x": x, "y": y, "width": width, "height": height, "rotation": 0} | further
    found = result(control, "rectanglelabels", None, to_name="image")
    size = {"original_width": 640, "original_height": 480}
    return found | size | {"value": place | {"rectanglelabels": [label]}}


def heard(start, end, label="A", control="words"):
    value = {"start": start, "end": end, "channel": 0, "labels": [label]}
    return result(control, "labels", None, to_name="audio") | {"value": value}


EXAMPLES = {
    "choices": Example(
        """<Choices name="words" toName="text">
        <Choice value="x"/><Choice value="y"/><Choice value="z"/></Choices>""",
        ["x", "y", "z"],
        lambda label, text: [choice(label, control="words")],
    ),
    "spans": Example(
        '<Labels name="words" toName="text"><Label value="A"/><Label value="B"/></Labels>',
        [["lazy:A"], ["loud:B"], ["lot:A", "Some:B"]],
        lambda marks, text: spans_in(text, marks),
    ),
    "rankings": Example(
        '<List name="list" value="$list"/><Ranker name="words" toName="list"/>',
        [["b", "c", "a"], ["a", "c", "b"], ["c", "a", "b"]],
        lambda ids, text: [result("words", "ranker", {"words": ids}, to_name="list")],
    ),
    "texts": Example(
        '<TextArea name="words" toName="text"/>',
        [
            "They are idle and make much noise.",
            "Just people having fun",
            "No comment <b>at</b> all",
        ],
        lambda said, text: [result("words", "textarea", None) | {"value": {"text": [said]}}],
    ),
    "boxes": Example(
        '<Image name="image" value="$image"/>'
        f'<RectangleLabels name="words" toName="image">{_ABC}</RectangleLabels>',
        ["A", "B", "C"],
        lambda label, text: [box(10 + len(text), label=label)],
        {"image": "/static/samples/sample.jpg"},
    ),
    "ranges": Example(
        f'<Audio name="audio" value="$audio"/><Labels name="words" toName="audio">{_ABC}</Labels>',
        ["A", "B", "C"],
        lambda label, text: [heard(1, len(text) / 10, label)],
        {"audio": "/static/samples/game.wav"},
    ),
}


def config_of(example, more=""):
    return f'<View><Text name="text" value="$text"/>{example.tags}{more}</View>'


def task_of(example, number, given, people=(1, 2, 3, 4), **data):
    """`given` has each person's answer by its place, or None."""
    text = f"Some lazy <b>and</b> loud lot, number {number}."
    annotations = [
        {
            "completed_by": person,
            "result": example.results(example.answers[which], text),
            "updated_at": f"2026-01-{1 + number // 20:02}T10:{number % 20:02}:0{turn}Z",
        }
        for turn, (person, which) in enumerate(zip(people, given, strict=False))
        if which is not None
    ]
    entries = [{"id": one, "title": one} for one in IDS]
    return {
        "data": {"text": text, "list": entries, **example.data, **data},
        "annotations": annotations,
    }


def simulated_team(example, items=60, noise=0.1, seed=0):
    """Person 3 sees every fifth item in another way, and person 4 rules on every tenth.

    The fields `right` and `machine` hold the true answer, and `side` goes with it.
    """
    chance, tasks = random.Random(seed), []
    for number in range(items):
        true = number % 3
        given = [chance.randrange(3) if chance.random() < noise else true for _ in range(3)]
        if number % 5 == 0:
            given = [true, true, (true + 1) % 3]
        given.append((true + 2) % 3 if number % 10 == 0 else None)
        task = task_of(example, number, given, side="first" if true == 0 else "other")
        written = example.written(true, task["data"]["text"])
        task["data"] |= {"round": 1 + number * 2 // items, "machine": written}
        task["data"] |= {"right": written} if number % 4 == 1 else {}
        tasks.append(task)
    return tasks
