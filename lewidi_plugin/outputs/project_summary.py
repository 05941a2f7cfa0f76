"""The line in a project's description. The project's card has room for about three."""

from collections.abc import Sequence

from lewidi_plugin.errors import counted
from lewidi_plugin.outputs.wording import percent
from lewidi_plugin.stats.spans.results import AnyAnalysis, SpanAnalysis

MAX_SUMMARISED_CONTROLS = 3


def agreement_summary(analyses: Sequence[AnyAnalysis]) -> str:
    sentences = [_about_control(analysis) for analysis in analyses[:MAX_SUMMARISED_CONTROLS]]
    if more := len(analyses) - len(sentences):
        sentences.append(f"{counted(more, 'more control')}: see lewidi aggregate.")
    return " ".join(sentences)


def project_summary(agreement: str, pages_address: str | None, unwritten: int = 0) -> str:
    # The address comes first, as the card cuts off the end.
    sentences = [f"Pages: {pages_address}", agreement] if pages_address else [agreement]
    if unwritten:
        sentences.append(f"Writing results: {counted(unwritten, 'task')} to go.")
    return " ".join(sentences)


def _about_control(analysis: AnyAnalysis) -> str:
    votes, alpha = analysis.votes, analysis.alpha
    size = f"{counted(len(votes), 'vote')} on {counted(len(votes.items), 'task')}"
    if alpha.value is None:
        return f"{votes.name}: {size}; no α yet, as {alpha.why}."
    if any(warning.kind == "too_few_items" for warning in analysis.warnings):
        size += ", too few to tell"
    bounds = "" if alpha.low is None else f" ({alpha.low:.2f} to {alpha.high:.2f})"
    if isinstance(analysis, SpanAnalysis):
        exact = percent(analysis.agreement["exact_f1"])
        return f"{votes.name}: α {alpha.value:.2f}{bounds} on words, spans match {exact}, {size}."
    pairwise = analysis.agreement["pairwise"].value
    return f"{votes.name}: α {alpha.value:.2f}{bounds}, pairs agree {pairwise:.0%}, {size}."
