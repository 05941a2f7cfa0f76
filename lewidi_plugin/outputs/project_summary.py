"""The line in a project's description. The project's card has room for about three."""

from collections.abc import Sequence

from lewidi_plugin.errors import counted
from lewidi_plugin.stats.results import Analysis

MAX_CONTROLS = 3


def project_summary(analyses: Sequence[Analysis], unwritten: int, report: str | None) -> str:
    parts = [_control(analysis) for analysis in analyses[:MAX_CONTROLS]]
    if more := len(analyses[MAX_CONTROLS:]):
        parts.append(f"{counted(more, 'more control')}: see lewidi aggregate.")
    if unwritten:
        parts.append(f"Writing results: {counted(unwritten, 'task')} to go.")
    return " ".join([*parts, f"Report: {report}"] if report else parts)


def _control(analysis: Analysis) -> str:
    votes, alpha = analysis.votes, analysis.agreement["krippendorff_alpha"]
    size = f"{counted(len(votes), 'vote')} on {counted(len(votes.items), 'task')}"
    if alpha.value is None:
        return f"{votes.name}: {size}; no α yet, as {alpha.why}."
    interval = "" if alpha.low is None else f" ({alpha.low:.2f} to {alpha.high:.2f})"
    doubt = any(warning.kind == "too_few_items" for warning in analysis.warnings)
    return (
        f"{votes.name}: α {alpha.value:.2f}{interval}, pairs agree "
        f"{analysis.agreement['pairwise'].value:.0%}, {size}{', too few to tell' if doubt else ''}."
    )
