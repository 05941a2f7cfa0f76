"""The line in a project's description. The project's card has room for about three."""

from itertools import islice

from lewidi_plugin.errors import counted
from lewidi_plugin.stats.cautions import PARTIAL_COVERAGE
from lewidi_plugin.studio.description import Keeper
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.study import Study

MAX_SUMMARISED_CONTROLS = 3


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
