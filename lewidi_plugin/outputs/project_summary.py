"""The line in a project's description. The project's card has room for about three."""

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.findings import ControlFindings, Findings
from lewidi_plugin.outputs.wording import percent
from lewidi_plugin.stats.cautions import PARTIAL_COVERAGE
from lewidi_plugin.stats.spans.results import AnyAnalysis, SpanAnalysis
from lewidi_plugin.studio.description import Keeper

MAX_SUMMARISED_CONTROLS = 3


def agreement_summary(findings: Findings) -> str:
    analyses = findings.all_analyses
    sentences = [
        _about_control(analysis, findings.controls.get(analysis.votes.name))
        for analysis in analyses[:MAX_SUMMARISED_CONTROLS]
    ]
    if more := len(analyses) - len(sentences):
        sentences.append(f"{counted(more, 'more control')}: see lewidi aggregate.")
    if withheld := list(findings.withheld)[:MAX_SUMMARISED_CONTROLS]:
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


def _about_control(analysis: AnyAnalysis, findings: ControlFindings | None) -> str:
    votes, alpha = analysis.votes, (findings or analysis).alpha
    size = f"{counted(len(votes), 'vote')} on {counted(len(votes.items), 'task')}"
    if alpha.value is None:
        return f"{votes.name}: {size}; no α yet, as {alpha.why}."
    is_early = any(warning.kind == "too_few_items" for warning in analysis.warnings)
    bounds = "" if alpha.low is None else f" ({alpha.low:.2f} to {alpha.high:.2f})"
    opening = f"{votes.name}: {'too few to tell; ' if is_early else ''}α {alpha.value:.2f}{bounds}"
    if isinstance(analysis, SpanAnalysis):
        return f"{opening} on words, spans match {percent(analysis.agreement['exact_f1'])}, {size}."
    if alpha is not analysis.alpha:
        return f"{opening}, estimated as with all votes, {size}."
    return f"{opening}, pairs agree {analysis.agreement['pairwise'].value:.0%}, {size}."
