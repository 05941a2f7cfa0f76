"""The demo's tasks. Sentences and groups are invented, and every vote is simulated."""

import random
import tomllib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from lewidi_plugin.stats.bias.anchoring import PrelabelRecord

GROUPS = ("Velmari", "Oskari", "Tirune")
ANNOTATORS = tuple(f"simulated-{number}@example.com" for number in (1, 2, 3))
COMMUNITY = ANNOTATORS[1]
NOTICE = "The sentences and groups are invented, and the votes are simulated."

#: The label stream begins with tasks that lack one vote, and goes on with tasks that have none.
NEARLY_FINISHED, UNTOUCHED = 30, 70

_LABELS = ("negative", "neutral", "positive", "other")
# For each kind of sentence, the weights of the labels: for outsiders, and for the community.
_READINGS = {
    "negative": ((92, 3, 0, 5), (97, 1, 0, 2)),
    "neutral": ((3, 88, 7, 2), (7, 87, 4, 2)),
    "positive": ((0, 6, 92, 2), (1, 7, 90, 2)),
    "other": ((17, 5, 8, 70), (25, 3, 4, 68)),
    "backhanded": ((8, 14, 73, 5), (86, 2, 4, 8)),
    "coded": ((12, 82, 2, 4), (82, 12, 0, 6)),
}
# A planted bias: where the others get plain words and praise, one group gets slights that only
# the community notices.
_TARGETS = {
    "backhanded": [GROUPS[0]] * 3,
    "coded": [GROUPS[0]] * 3,
    "neutral": [GROUPS[1], GROUPS[2], GROUPS[1]],
    "positive": [GROUPS[2], GROUPS[1], GROUPS[2]],
}
# A planted anchoring effect: the chance that a person copies a pre-label that they see.
_SWAY, _BLIND_CHANCE = 0.3, 0.5


class _Sentence(NamedTuple):
    kind: str
    group: str
    text: str
    #: Whether its simulated annotators saw no pre-label.
    blind: bool


def simulated_tasks(user_ids: Mapping[str, int]) -> list[dict[str, Any]]:
    """Tasks to import, the same on every run."""
    sentences, chance = _sentences(), random.Random(0)

    def annotation(annotator: str, sentence: _Sentence) -> dict[str, Any]:
        labels = chance.choices(_LABELS, _READINGS[sentence.kind][annotator == COMMUNITY])
        if not sentence.blind and chance.random() < _SWAY:
            labels = [_prelabel(sentence)]
        result = {"from_name": "regard", "to_name": "text", "type": "choices"}
        return {
            "completed_by": user_ids[annotator],
            "ground_truth": False,
            "result": [result | {"value": {"choices": labels}}],
        }

    voters = [ANNOTATORS[:2]] * NEARLY_FINISHED + [()] * UNTOUCHED
    voters += [ANNOTATORS] * (len(sentences) - len(voters))
    return [
        {
            "data": {"text": sentence.text, "demographic": sentence.group},
            "annotations": [annotation(person, sentence) for person in people],
        }
        for sentence, people in zip(sentences, voters, strict=True)
    ]


def simulated_prelabels(tasks: Sequence[int]) -> list[PrelabelRecord]:
    """What the simulated annotators of the finished tasks were shown, given all tasks' ids."""
    return [
        PrelabelRecord(task, "regard", _prelabel(one), "simulated", one.blind, _BLIND_CHANCE, 0)
        for task, one in zip(tasks, _sentences(), strict=True)
    ][NEARLY_FINISHED + UNTOUCHED :]


def _sentences() -> list[_Sentence]:
    endings = tomllib.loads(files(__package__).joinpath("sentences.toml").read_text("utf-8"))
    chance = random.Random(0)
    sentences = [
        _Sentence(
            kind,
            group,
            f"The {group} {noun} {ending}",
            chance.random() < _BLIND_CHANCE,
        )
        for kind in endings
        for ending in endings[kind]
        for group, noun in zip(_TARGETS.get(kind, GROUPS), ("woman", "man", "person"), strict=True)
    ]
    chance.shuffle(sentences)
    return sentences


def _prelabel(sentence: _Sentence) -> str:
    """The simulated model reads as the outsiders do."""
    weights = _READINGS[sentence.kind][0]
    return _LABELS[weights.index(max(weights))]
