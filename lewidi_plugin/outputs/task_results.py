"""What stands in a finished task's metadata and columns. It names no group and no person."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.labels import label_name
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.results import Analysis

#: One control's entry in `task.meta["lewidi"]["controls"]`, as docs/sync.md describes it.
TaskResult = dict[str, Any]

_DECIMALS = 4
_COLUMN_DECIMALS = 2


def task_results(analysis: Analysis, settings: Settings) -> dict[int, TaskResult]:
    """By task, for the finished ones."""
    schemes = analysis.shown_schemes(with_groups=settings.write_balanced)
    # A tie that goes a group's way shows that group's vote as well as a balanced label does.
    hide_ties = not settings.write_balanced and settings.ties.startswith(("group:", "annotator:"))
    results = {}
    for index in np.flatnonzero(analysis.finished(settings.min_votes)).tolist():
        item = analysis.item(index)
        tied = [scheme for scheme in schemes if scheme in item["tied"]]
        hard = {scheme: item["hard"][scheme] for scheme in schemes}
        if hide_ties:
            hard.update(dict.fromkeys(tied))
        result = {
            "votes": item["votes"],
            "votes_digest": _votes_digest(analysis.votes, index),
            "soft": {scheme: _rounded(item["soft"][scheme]) for scheme in schemes},
            "hard": hard,
            "tied": tied,
            "entropy": round(item["entropy"], _DECIMALS),
        }
        if "mean" in item:
            result["mean"] = round(item["mean"], _DECIMALS)
            result["median"] = item["median"]
        results[int(item["id"])] = result
    return results


def task_columns(result: TaskResult) -> dict[str, str | float]:
    """The Data Manager's columns, from the balanced labels unless those are withheld."""
    scheme = BALANCED_SCHEME if BALANCED_SCHEME in result["soft"] else MAJORITY_SCHEME
    probabilities = result["soft"][scheme].values()
    label = result["hard"][scheme]
    if isinstance(label, list):
        # A multiple choice is as sure as its least sure option.
        confidence = min((max(chance, 1 - chance) for chance in probabilities), default=1.0)
        label = label_name(label)
    else:
        confidence = max(probabilities, default=1.0)
    if scheme in result["tied"]:
        label = f"{label} (tied)" if label else "(tied)"
    return {
        "label": label,
        "confidence": round(confidence, _COLUMN_DECIMALS),
        "entropy": round(result["entropy"], _COLUMN_DECIMALS),
    }


def _votes_digest(votes: Votes, item: int) -> str:
    """Changes when any of the item's votes does."""
    own = votes.on_item(item)
    people = [
        "" if code == MISSING else votes.annotators[code] for code in votes.annotator[own].tolist()
    ]
    labels = [votes.labels[code] for code in votes.label[own].tolist()]
    ballots = sorted(zip(people, labels, strict=True))
    return f"{zlib.crc32(ascii(ballots).encode()):08x}"


def _rounded(soft: Mapping[str, float]) -> dict[str, float]:
    rounded = {label: round(probability, _DECIMALS) for label, probability in soft.items()}
    return {label: probability for label, probability in rounded.items() if probability}
