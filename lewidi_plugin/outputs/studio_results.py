"""What Label Studio is given to show: a finished task's metadata, and the line in the project's
description. Neither names a group or a person."""

import zlib
from itertools import islice
from typing import Any

import numpy as np

from lewidi_plugin.errors import counted
from lewidi_plugin.stats.aggregation.schemes import FINAL_SCHEME
from lewidi_plugin.stats.cautions import PARTIAL_COVERAGE
from lewidi_plugin.studio.description import Keeper
from lewidi_plugin.studio.task_meta import ALIAS, CERTAINTY, RULED_AT
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.study import Study

#: One control's entry in `task.meta["lewidi"]`, as docs/reference/sync.md describes it.
TaskResult = dict[str, Any]

DECIMALS = 4

_OF_EVERY_KIND = ("votes", "soft", "hard", "tied", "decided_by", CERTAINTY)

MAX_SUMMARISED_CONTROLS = 3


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
            result["ruling"] = _copy_of(item["ruling"], control)
            # `final` can be withheld with the balanced labels, but a ruling gives no group away.
            whole = analysis.item(index)
            for form in ("soft", "hard"):
                result[form][FINAL_SCHEME] = whole[form][FINAL_SCHEME]
        result["votes_digest"] = f"{zlib.crc32(tabulation.ballots(index).encode()):08x}"
        results[int(item["id"])] = _rounded(result | tabulation.for_task(item))
    return results


def _copy_of(ruling: dict[str, Any], control: ControlStudy) -> dict[str, Any]:
    """Without its author and its note, which annotators are not to read."""
    kind, answer = control.kind, ruling[control.analysis.answer_key]
    copy = {control.analysis.answer_key: answer, "stale": ruling["stale"]}
    if not ruling.get("at"):
        return copy
    aliases = control.answers.questions[control.name].aliases
    if aliases and control.counted.are_labels:
        alias_of = {label: alias for alias, label in aliases.items()}
        copy[ALIAS] = kind.written(kind.renamed(alias_of, (), kind.read(answer, "")))
    return copy | {RULED_AT: ruling["at"]}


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


def agreement_summary(study: Study) -> str:
    analyses = study.analyses
    sentences = list(map(_about_control, islice(study.controls.values(), MAX_SUMMARISED_CONTROLS)))
    if more := len(analyses) - len(sentences):
        sentences.append(f"{counted(more, 'more control')}: see lewidi aggregate.")
    if withheld := list(study.withheld)[:MAX_SUMMARISED_CONTROLS]:
        sentences.insert(0, f"{', '.join(withheld)}: withheld; lewidi doctor says why.")
    # A figure would tell which annotators are meant.
    if any(one.kind == PARTIAL_COVERAGE for analysis in analyses for one in analysis.warnings):
        sentences.append("A group has seen only part of the tasks.")
    return " ".join(sentences)


def project_summary(
    agreement: str, pages_address: str | None, keeper: Keeper | None, unwritten: int = 0
) -> str:
    # The address comes first, as the card cuts off the end.
    sentences = [f"Pages: {pages_address}", agreement] if pages_address else [agreement]
    if unwritten:
        sentences.append(f"Writing results: {counted(unwritten, 'task')} to go.")
    return " ".join([*sentences, str(keeper)] if keeper else sentences)


def _about_control(control: ControlStudy) -> str:
    analysis, votes, alpha = control.analysis, control.counted, control.alpha
    size = f"{counted(len(votes), 'vote')} on {counted(len(votes.items), 'task')}"
    if alpha.value is None:
        return f"{votes.name}: {size}; no α yet, as {alpha.why}."
    is_early = any(warning.kind == "too_few_items" for warning in analysis.warnings)
    bounds = "" if alpha.low is None else f" ({alpha.low:.2f} to {alpha.high:.2f})"
    opening = f"{votes.name}: {'too few to tell; ' if is_early else ''}α {alpha.value:.2f}{bounds}"
    if control.alpha_is_estimated:
        return f"{opening}, estimated as with all votes, {size}."
    return f"{opening}{control.telling.beside_alpha()}, {size}."
