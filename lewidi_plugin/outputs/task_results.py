"""What stands in a finished task's metadata and columns. It names no group and no person."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.labels import label_name
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.schemes import FINAL_SCHEME
from lewidi_plugin.stats.results import Analysis, RulingResult, main_scheme

#: One control's entry in `task.meta["lewidi"]["controls"]`, as docs/reference/sync.md describes it.
TaskResult = dict[str, Any]

DECIMALS = 4
COLUMN_DECIMALS = 2


def task_results(analysis: Analysis, settings: Settings) -> dict[int, TaskResult]:
    """By task, for the finished ones."""
    shown = analysis if settings.writes_balanced else analysis.hiding_groups()
    results = {}
    for index in np.flatnonzero(analysis.finished(settings.min_votes)).tolist():
        item = shown.item(index)
        if "ruling" in item:
            add_ruled_label(item, analysis.item(index))
        tied, hard = item["tied"], item["hard"]
        if hides_ties(settings):
            hard.update(dict.fromkeys(tied))
        result = {
            "votes": item["votes"],
            "votes_digest": _votes_digest(analysis.votes, index, item.get("ruling")),
            "soft": {scheme: rounded_shares(soft) for scheme, soft in item["soft"].items()},
            "hard": hard,
            "tied": tied,
            "entropy": round(item["entropy"], DECIMALS),
        }
        if "mean" in item:
            result["mean"] = round(item["mean"], DECIMALS)
            result["median"] = item["median"]
        if "imputed" in item:
            result["imputed"] = bool(item["imputed"])
        if "decided_by" in item:
            result["decided_by"] = item["decided_by"]
        if "ruling" in item:
            result["ruling"] = {"label": item["ruling"]["label"], "stale": item["ruling"]["stale"]}
        results[int(item["id"])] = result
    return results


def add_ruled_label(shown: Mapping[str, Any], whole: Mapping[str, Any]) -> None:
    """`final` can be withheld with the balanced labels, but a ruling gives no group away."""
    for kind in ("soft", "hard"):
        shown[kind][FINAL_SCHEME] = whole[kind][FINAL_SCHEME]


def hides_ties(settings: Settings) -> bool:
    """A tie that goes a group's way shows that group's vote as well as a balanced label does."""
    return not settings.writes_balanced and settings.ties_favour_someone


def task_columns(result: TaskResult) -> dict[str, str | float]:
    """The Data Manager's columns, from the main one of the schemes that are written."""
    scheme = main_scheme(result["soft"])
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
    columns = {
        "label": label,
        "confidence": round(confidence, COLUMN_DECIMALS),
        "entropy": round(result["entropy"], COLUMN_DECIMALS),
    }
    if "decided_by" in result:
        columns["decided_by"] = result["decided_by"]
        if result.get("ruling", {}).get("stale"):
            columns["decided_by"] += " (stale)"
    return columns


def _votes_digest(votes: Votes, item: int, ruling: RulingResult | None) -> str:
    """Changes when any of the item's votes does, or its ruling."""
    own = votes.on_item(item)
    people = [
        "" if code == MISSING else votes.annotators[code] for code in votes.annotator[own].tolist()
    ]
    labels = [votes.labels[code] for code in votes.label[own].tolist()]
    ballots: list[object] = [*sorted(zip(people, labels, strict=True))]
    if ruling:
        ballots.append((ruling["label"], ruling["stale"]))
    return f"{zlib.crc32(ascii(ballots).encode()):08x}"


def rounded_shares(soft: Mapping[str, float]) -> dict[str, float]:
    rounded = {label: round(probability, DECIMALS) for label, probability in soft.items()}
    return {label: probability for label, probability in rounded.items() if probability}
