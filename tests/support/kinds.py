"""A control of each kind, with three answers that it can be given on any item."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from tests.support.spans import spans_in
from tests.support.studio import choice, result

IDS = ["a", "b", "c"]


@dataclass(frozen=True)
class Example:
    #: The control's tags. It is called "words".
    tags: str
    #: As a data field would hold them.
    answers: list
    #: From an answer and the item's text to an annotation's results.
    results: Callable

    def written(self, which, text):
        given = self.results(self.answers[which], text)
        return (
            [one["value"] for one in given] if "start" in given[0]["value"] else self.answers[which]
        )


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
    return {"data": {"text": text, "list": entries, **data}, "annotations": annotations}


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
