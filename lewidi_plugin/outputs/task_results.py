"""What stands in a finished task's metadata. It names no group and no person."""

import zlib
from typing import Any

import numpy as np

from lewidi_plugin.stats.aggregation.schemes import FINAL_SCHEME
from lewidi_plugin.study.control import ControlStudy

#: One control's entry in `task.meta["lewidi"]`, as docs/reference/sync.md describes it.
TaskResult = dict[str, Any]

DECIMALS = 4

_OF_EVERY_KIND = ("votes", "soft", "hard", "tied", "decided_by")


def task_results(control: ControlStudy) -> dict[int, TaskResult]:
    """By task, for the finished ones."""
    analysis, settings = control.analysis, control.settings
    shown = analysis
    if not settings.writes_balanced:
        shown = analysis.hiding_groups()
        # A tie that goes a group's way shows that group's vote as well as a balanced label does.
        shown = shown.with_ties_unbroken() if settings.ties_favour_someone else shown
    tabulation = control.kind.tabulation(analysis)
    results = {}
    for index in np.flatnonzero(analysis.finished(settings.min_votes)).tolist():
        item = shown.item(index)
        result = {key: item[key] for key in _OF_EVERY_KIND if key in item}
        if "ruling" in item:
            result["ruling"] = {key: item["ruling"][key] for key in (analysis.answer_key, "stale")}
            # `final` can be withheld with the balanced labels, but a ruling gives no group away.
            whole = analysis.item(index)
            for form in ("soft", "hard"):
                result[form][FINAL_SCHEME] = whole[form][FINAL_SCHEME]
        result["votes_digest"] = f"{zlib.crc32(tabulation.ballots(index).encode()):08x}"
        results[int(item["id"])] = _rounded(result | tabulation.for_task(item))
    return results


def _rounded(value: Any) -> Any:
    """A share that rounds to nothing is left out."""
    if isinstance(value, float):
        return round(value, DECIMALS)
    if isinstance(value, list):
        return list(map(_rounded, value))
    if not isinstance(value, dict):
        return value
    rounded = {key: _rounded(part) for key, part in value.items()}
    are_shares = all(isinstance(part, float) for part in rounded.values())
    return {key: share for key, share in rounded.items() if share} if are_shares else rounded
