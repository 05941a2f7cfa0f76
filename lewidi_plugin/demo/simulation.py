"""The demo's tasks. Sentences and groups are invented, and every vote is simulated."""

import random
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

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


def simulated_tasks(user_ids: Mapping[str, int]) -> list[dict[str, Any]]:
    """Tasks to import, the same on every run."""
    endings = tomllib.loads(files(__package__).joinpath("sentences.toml").read_text("utf-8"))
    chance = random.Random(0)
    sentences = [
        (kind, f"The {group} {chance.choice(('woman', 'man', 'person'))} {ending}")
        for kind in endings
        for ending in endings[kind]
        for group in GROUPS
    ]
    chance.shuffle(sentences)

    def annotation(annotator: str, kind: str) -> dict[str, Any]:
        value = {"choices": chance.choices(_LABELS, _READINGS[kind][annotator == COMMUNITY])}
        return {
            "completed_by": user_ids[annotator],
            "ground_truth": False,
            "result": [
                {"from_name": "regard", "to_name": "text", "type": "choices", "value": value}
            ],
        }

    voters = [ANNOTATORS[:2]] * NEARLY_FINISHED + [()] * UNTOUCHED
    voters += [ANNOTATORS] * (len(sentences) - len(voters))
    return [
        {
            "data": {"text": text, "votes": "simulated" if people else "none yet"},
            "annotations": [annotation(person, kind) for person in people],
        }
        for (kind, text), people in zip(sentences, voters, strict=True)
    ]
