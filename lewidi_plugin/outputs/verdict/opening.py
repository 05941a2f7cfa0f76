"""A report's questions, and whether the labels can be trusted."""

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.findings import ControlFindings
from lewidi_plugin.outputs.verdict.bias import about_gaps
from lewidi_plugin.outputs.verdict.model_annotators import about_model_annotators
from lewidi_plugin.outputs.verdict.outvoting import about_outvoting
from lewidi_plugin.outputs.verdict.people import about_people
from lewidi_plugin.outputs.verdict.rounds import about_rounds
from lewidi_plugin.outputs.verdict.rulings import about_rulings
from lewidi_plugin.outputs.verdict.spending import about_estimates, about_imputation
from lewidi_plugin.outputs.wording import is_clear, number, points
from lewidi_plugin.stats.bias.anchoring import Anchoring
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.cautions import MIN_SHARED_ITEMS
from lewidi_plugin.stats.results import Analysis

#: Krippendorff's (2004) bars for reliable data, and for tentative conclusions.
RELIABLE_ALPHA = 0.8
TENTATIVE_ALPHA = 0.667
#: Below this, agreement is hardly better than guessing (Landis and Koch, 1977, call it slight).
SLIGHT_ALPHA = 0.2
#: A group that agrees this well within has a view of its own, however low alpha is overall.
COHERENT_GROUP_ALPHA = 0.4


def verdict(findings: ControlFindings) -> dict[str, list[str]]:
    """Question → sentences."""
    analysis = findings.analysis
    answers = {
        "What would all the votes give?": about_estimates(findings),
        "Can these labels be trusted?": about_trust(analysis, findings.alpha)
        + about_anchoring(findings.anchoring),
        "Did agreement rise from round to round?": about_rounds(findings.rounds),
        "Who is being outvoted?": about_outvoting(analysis) if analysis.votes.shared_items else [],
        "What do the rulings settle?": about_rulings(analysis),
        "Does the measured bias depend on who labels?": about_gaps(
            findings.by, findings.analysis.withheld
        ),
        "Do the labels depend on who people are?": about_people(findings.people),
        "Can a model stand in for people?": about_model_annotators(findings.model_annotators),
        "How good are the predicted labels?": about_imputation(analysis),
    }
    return {question: sentences for question, sentences in answers.items() if sentences}


def about_trust(analysis: Analysis, estimated: Estimate | None = None) -> list[str]:
    alpha = estimated or analysis.alpha
    shared = analysis.votes.shared_items
    if alpha.value is None:
        return [f"There is no telling yet, as {alpha.why}."]
    if shared < MIN_SHARED_ITEMS:
        opening = f"It is too early to tell from {counted(shared, 'item')} with two or more votes."
    elif alpha.value >= RELIABLE_ALPHA:
        opening = "Yes: people agree enough for one label to stand for an item."
    elif alpha.value >= TENTATIVE_ALPHA:
        opening = "For tentative conclusions, yes. Keep the soft labels beside the hard ones."
    elif not is_near_guessing(analysis, alpha):
        opening = "As soft labels, yes. People differ too much for one label to stand for an item."
    elif alpha.low is not None and alpha.low > 0:
        opening = "Not yet: people agree barely more than by guessing. Check the guidelines first."
    else:
        opening = "No: people agree no more than chance would have them."
    if alpha is not analysis.alpha:
        return [opening, f"The usual bar for α is {RELIABLE_ALPHA}."]
    bounds = "" if alpha.low is None else f" ({number(alpha.low)} to {number(alpha.high)})"
    figures = (
        f"Two annotators agree {analysis.agreement['pairwise'].value:.0%} of the time. "
        f"Krippendorff's α is {number(alpha)}{bounds}, where {RELIABLE_ALPHA} is the usual bar."
    )
    return [opening, figures]


def is_near_guessing(analysis: Analysis, alpha: Estimate) -> bool:
    within_groups = [group.agreement["krippendorff_alpha"] for group in analysis.groups.values()]
    if any((own.low or 0) >= COHERENT_GROUP_ALPHA for own in within_groups):
        return False
    return (alpha.value or 0) < SLIGHT_ALPHA or (alpha.low or 0) <= 0


def about_anchoring(anchoring: Anchoring | None) -> list[str]:
    if anchoring is None or anchoring.overall.effect.low is None:
        return []
    overall = anchoring.overall
    finding = (
        "Pre-labels sway people" if is_clear(overall.effect) else "No sway by pre-labels shows"
    )
    return [
        f"{finding}: {overall.shown.match:.0%} of votes match the model when it is shown, and "
        f"{overall.blind.match:.0%} when it is not. The effect is {points(overall.effect)} points."
    ]
