"""What stands in a finished task's metadata."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from lewidi_plugin.data.labels import label_name
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.results import Analysis

_DECIMALS = 4


def task_results(analysis: Analysis, settings: Settings) -> Iterator[tuple[int, dict[str, Any]]]:
    """One control's results for each finished task. They name no group and no person."""
    votes = analysis.votes
    schemes = analysis.shown_schemes(with_groups=settings.write_balanced)
    # A tie that goes a group's way shows that group's vote as well as a balanced label does.
    hide_ties = not settings.write_balanced and settings.ties.startswith(("group:", "annotator:"))
    starts = votes.starts
    people = (*votes.annotators, "")
    for index in np.flatnonzero(analysis.finished(settings.min_votes)).tolist():
        item, own = analysis.item(index), slice(starts[index], starts[index + 1])
        cast = zip(votes.annotator[own], votes.label[own], strict=True)
        ballots = sorted((people[person], votes.labels[label]) for person, label in cast)
        result = {
            "votes": item["votes"],
            "votes_digest": f"{zlib.crc32(ascii(ballots).encode()):08x}",
            "soft": {scheme: _rounded(item["soft"][scheme]) for scheme in schemes},
            "hard": {
                s: None if hide_ties and s in item["tied"] else item["hard"][s] for s in schemes
            },
            "tied": [scheme for scheme in item["tied"] if scheme in schemes],
            "entropy": round(item["entropy"], _DECIMALS),
        }
        if "mean" in item:
            result |= {"mean": round(item["mean"], _DECIMALS), "median": item["median"]}
        yield int(item["id"]), result


def task_columns(result: dict[str, Any]) -> dict[str, str | float]:
    """The Data Manager's columns, from `balanced` unless that is withheld."""
    scheme = "balanced" if "balanced" in result["soft"] else "votes"
    soft, label = result["soft"][scheme], result["hard"][scheme]
    confidence = max(soft.values(), default=1.0)
    if isinstance(label, list):
        confidence = min((max(p, 1 - p) for p in soft.values()), default=1.0)
        label = label_name(label)
    if scheme in result["tied"]:
        label = f"{label} (tied)" if label else "(tied)"
    return {
        "label": label,
        "confidence": round(confidence, 2),
        "entropy": round(result["entropy"], 2),
    }


def _rounded(soft: dict[str, float]) -> dict[str, float]:
    return {label: rounded for label, p in soft.items() if (rounded := round(p, _DECIMALS))}
