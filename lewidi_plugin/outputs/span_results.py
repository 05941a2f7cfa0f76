"""What stands in a finished task's metadata for a span control. It names no group and no person."""

import json
import zlib
from typing import Any

import numpy as np

from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.outputs.task_results import (
    DECIMALS,
    TaskResult,
    add_ruled_label,
    hides_ties,
    rounded_shares,
)
from lewidi_plugin.outputs.wording import short
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.results import main_scheme
from lewidi_plugin.stats.spans.results import SpanAnalysis

_COLUMN_CHARACTERS = 200


def span_results(analysis: SpanAnalysis, settings: Settings) -> dict[int, TaskResult]:
    """By task, for the finished ones."""
    shown = analysis if settings.writes_balanced else analysis.hiding_groups()
    if hides_ties(settings):
        shown = shown.with_ties_unbroken()
    results = {}
    for index in np.flatnonzero(analysis.finished(settings.min_votes)).tolist():
        item = shown.item(index)
        if "ruling" in item:
            add_ruled_label(item, analysis.item(index))
        result: dict[str, Any] = {
            "votes": item["votes"],
            "votes_digest": _digest(analysis, index),
            "soft": {
                scheme: [
                    stretch | {"labels": rounded_shares(stretch["labels"])} for stretch in stretches
                ]
                for scheme, stretches in item["soft"].items()
            },
            "hard": {
                scheme: [span | {"support": round(span["support"], DECIMALS)} for span in spans]
                for scheme, spans in item["hard"].items()
            },
            "tied": item["tied"],
        }
        if "decided_by" in item:
            result["decided_by"] = item["decided_by"]
        if "ruling" in item:
            result["ruling"] = {"spans": item["ruling"]["spans"], "stale": item["ruling"]["stale"]}
        results[int(item["id"])] = result
    return results


def spans_column(result: TaskResult) -> str:
    """The hard spans in a few words, for the Data Manager."""
    spans = result["hard"][main_scheme(result["hard"])]
    listed = "; ".join(f"{span['label']}: {' '.join(span['text'].split())}" for span in spans)
    return short(listed, _COLUMN_CHARACTERS) or "(none)"


def _digest(analysis: SpanAnalysis, item: int) -> str:
    """Changes when any of the item's votes does, or its ruling."""
    votes = analysis.votes
    own = votes.on_item(item)
    people = ["" if code == MISSING else votes.annotators[code] for code in votes.annotator[own]]
    ballots = sorted(zip(people, analysis.spans.of_vote[own], strict=True))
    ruling = analysis.ruling(item)
    content = [ballots, ruling and (ruling["spans"], ruling["stale"])]
    return f"{zlib.crc32(json.dumps(content).encode()):08x}"
