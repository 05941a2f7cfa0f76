"""The line in a project's description. The project's card has room for about three."""

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.findings import ControlFindings, Findings
from lewidi_plugin.outputs.wording import percent
from lewidi_plugin.stats.cautions import PARTIAL_COVERAGE
from lewidi_plugin.stats.spans.results import AnyAnalysis, SpanAnalysis

MAX_SUMMARISED_CONTROLS = 3


def agreement_summary(findings: Findings) -> str:
    analyses = findings.all_analyses
    sentences = [
        _about_control(analysis, findings.controls.get(analysis.votes.name))
        for analysis in analyses[:MAX_SUMMARISED_CONTROLS]
    ]
    if more := len(analyses) - len(sentences):
        sentences.append(f"{counted(more, 'more control')}: see lewidi aggregate.")
    # A figure would tell which annotators are meant.
    if any(one.kind == PARTIAL_COVERAGE for analysis in analyses for one in analysis.warnings):
        sentences.append("A group has seen only part of the tasks.")
    return " ".join(sentences)


def project_summary(agreement: str, pages_address: str | None, unwritten: int = 0) -> str:
    # The address comes first, as the card cuts off the end.
    sentences = [f"Pages: {pages_address}", agreement] if pages_address else [agreement]
    if unwritten:
        sentences.append(f"Writing results: {counted(unwritten, 'task')} to go.")
    return " ".join(sentences)


def _about_control(analysis: AnyAnalysis, findings: ControlFindings | None) -> str:
    votes, alpha = analysis.votes, (findings or analysis).alpha
    size = f"{counted(len(votes), 'vote')} on {counted(len(votes.items), 'task')}"
    if alpha.value is None:
        return f"{votes.name}: {size}; no α yet, as {alpha.why}."
    if any(warning.kind == "too_few_items" for warning in analysis.warnings):
        size += ", too few to tell"
    bounds = "" if alpha.low is None else f" ({alpha.low:.2f} to {alpha.high:.2f})"
    if isinstance(analysis, SpanAnalysis):
        exact = percent(analysis.agreement["exact_f1"])
        return f"{votes.name}: α {alpha.value:.2f}{bounds} on words, spans match {exact}, {size}."
    if alpha is not analysis.alpha:
        return f"{votes.name}: α {alpha.value:.2f}{bounds}, estimated as with all votes, {size}."
    pairwise = analysis.agreement["pairwise"].value
    return f"{votes.name}: α {alpha.value:.2f}{bounds}, pairs agree {pairwise:.0%}, {size}."
