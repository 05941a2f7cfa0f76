"""The demo's tasks. Sentences and groups are invented, and every vote is simulated."""

import random
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from typing import Any

from lewidi_plugin.project.prelabel.prelabels import is_blind
from lewidi_plugin.stats.bias.anchoring import PrelabelRecord

DEMOGRAPHICS = ("Velmari", "Oskari", "Tirune")
ANNOTATORS = tuple(f"simulated-{number}@example.com" for number in (1, 2, 3))
COMMUNITY = ANNOTATORS[1]
ADJUDICATOR = "adjudicator@example.com"
NOTICE = "The sentences and groups are invented, and the votes and rulings are simulated."

#: The label stream begins with tasks that lack one vote, and goes on with tasks that have none.
NEARLY_FINISHED = 30
UNTOUCHED = 70
#: So many tasks stand for a pilot. They are labelled no differently.
FIRST_BATCH = 100
#: The share of the open tasks that get no pre-label.
BLIND_FRACTION = 0.1
#: So many contested tasks have a ruling. One of those is stale, as a vote came after it.
RULINGS = 12

_LABELS = ("negative", "neutral", "positive", "other")
_WORD_LABELS = {"negative": "demeans", "positive": "praises"}
# The weights of marking one, two and three words.
_WORDS_MARKED = (1, 8, 1)
_NOUNS = ("woman", "man", "person")
# For each kind of sentence, the weights of the labels.
_AS_OUTSIDERS_READ = {
    "negative": (92, 3, 0, 5),
    "neutral": (3, 88, 7, 2),
    "positive": (0, 6, 92, 2),
    "other": (17, 5, 8, 70),
    "backhanded": (8, 14, 73, 5),
    "coded": (12, 82, 2, 4),
}
_AS_THE_COMMUNITY_READS = {
    "negative": (97, 1, 0, 2),
    "neutral": (7, 87, 4, 2),
    "positive": (1, 7, 90, 2),
    "other": (25, 3, 4, 68),
    "backhanded": (86, 2, 4, 8),
    "coded": (82, 12, 0, 6),
}
# A planted bias: where the others get plain words and praise, one group gets slights that only
# the community notices.
_TARGETS = {
    "backhanded": ("Velmari", "Velmari", "Velmari"),
    "coded": ("Velmari", "Velmari", "Velmari"),
    "neutral": ("Oskari", "Tirune", "Oskari"),
    "positive": ("Tirune", "Oskari", "Tirune"),
}
# A planted anchoring effect: the chance that a person copies a pre-label that they see, and the
# chance that they saw none.
_SWAY = 0.4
_SIMULATED_BLIND_CHANCE = 0.5
_RULED_FOR_THE_COMMUNITY = 0.7


@dataclass(frozen=True)
class _Sentence:
    kind: str
    demographic: str
    text: str
    #: Whether its simulated annotators saw no pre-label.
    blind: bool

    @property
    def prelabel(self) -> str:
        """The simulated model reads as the outsiders do."""
        weights = _AS_OUTSIDERS_READ[self.kind]
        return _LABELS[weights.index(max(weights))]


def simulated_tasks(user_ids: Mapping[str, int]) -> list[dict[str, Any]]:
    """Tasks to import into a new server, which numbers them from 1. They are the same on every
    run."""
    chance, marking_chance = random.Random(0), random.Random(1)
    tasks = []
    for task, sentence in enumerate(_sentences(), start=1):
        annotations = []
        for person in _voters(task):
            label = _vote(person, sentence, chance)
            results = [_choice(label), *_marked_words(sentence.text, label, marking_chance)]
            annotations.append(
                {"completed_by": user_ids[person], "ground_truth": False, "result": results}
            )
        batch = "batch 1" if task <= FIRST_BATCH else "batch 2"
        data = {"text": sentence.text, "demographic": sentence.demographic, "batch": batch}
        tasks.append({"data": data, "annotations": annotations})
    return tasks


def simulated_rulings(tasks: Sequence[Mapping[str, Any]]) -> dict[int, dict[str, Any]]:
    """By task, for the first finished ones that are contested. Most follow the community."""
    chance = random.Random(0)
    rulings = {}
    for number, task in enumerate(tasks, start=1):
        results = [annotation["result"] for annotation in task["annotations"]]
        is_finished = len(results) == len(ANNOTATORS)
        if is_finished and any(result[0] != results[0][0] for result in results):
            follows_community = chance.random() < _RULED_FOR_THE_COMMUNITY
            rulings[number] = {
                "result": results[ANNOTATORS.index(COMMUNITY) if follows_community else 0]
            }
    return dict(islice(rulings.items(), RULINGS))


def simulated_prelabels() -> list[PrelabelRecord]:
    """What the simulated annotators of the finished tasks were shown."""
    return [
        PrelabelRecord(
            task=task,
            control="regard",
            label=sentence.prelabel,
            model="simulated",
            blind=sentence.blind,
            blind_chance=_SIMULATED_BLIND_CHANCE,
            after_annotation=0,
        )
        for task, sentence in enumerate(_sentences(), start=1)
        if _voters(task) == ANNOTATORS
    ]


def _voters(task: int) -> tuple[str, ...]:
    open_tasks = range(1, NEARLY_FINISHED + UNTOUCHED + 1)
    if task not in open_tasks:
        return ANNOTATORS
    # The stream begins with any nearly finished task, and a newcomer's first needs a pre-label.
    prelabelled = [one for one in open_tasks if not is_blind(one, BLIND_FRACTION)]
    return ANNOTATORS[:-1] if task in prelabelled[:NEARLY_FINISHED] else ()


def _vote(person: str, sentence: _Sentence, chance: random.Random) -> str:
    reading = _AS_THE_COMMUNITY_READS if person == COMMUNITY else _AS_OUTSIDERS_READ
    [label] = chance.choices(_LABELS, reading[sentence.kind])
    if not sentence.blind and chance.random() < _SWAY:
        return sentence.prelabel
    return label


def _marked_words(text: str, label: str, chance: random.Random) -> list[dict[str, Any]]:
    """The last few words stand in for those that show the regard. People differ in how many."""
    if label not in _WORD_LABELS:
        return []
    words = list(re.finditer(r"[\w'-]+", text))
    [count] = chance.choices((1, 2, 3), _WORDS_MARKED)
    start, end = words[-count].start(), words[-1].end()
    value = {"start": start, "end": end, "text": text[start:end], "labels": [_WORD_LABELS[label]]}
    return [{"from_name": "words", "to_name": "text", "type": "labels", "value": value}]


def _choice(label: str) -> dict[str, Any]:
    return {
        "from_name": "regard",
        "to_name": "text",
        "type": "choices",
        "value": {"choices": [label]},
    }


def _sentences() -> list[_Sentence]:
    endings_by_kind = tomllib.loads(
        files(__package__).joinpath("sentences.toml").read_text("utf-8")
    )
    chance = random.Random(0)
    sentences = []
    for kind, endings in endings_by_kind.items():
        for ending in endings:
            for demographic, noun in zip(_TARGETS.get(kind, DEMOGRAPHICS), _NOUNS, strict=True):
                blind = chance.random() < _SIMULATED_BLIND_CHANCE
                sentences.append(
                    _Sentence(kind, demographic, f"The {demographic} {noun} {ending}", blind)
                )
    chance.shuffle(sentences)
    return sentences
