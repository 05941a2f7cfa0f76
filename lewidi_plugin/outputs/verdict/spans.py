"""A report's questions, for a span control."""

from lewidi_plugin.errors import counted
from lewidi_plugin.outputs.verdict.opening import RELIABLE_ALPHA, SLIGHT_ALPHA, TENTATIVE_ALPHA
from lewidi_plugin.outputs.verdict.rulings import about_rulings
from lewidi_plugin.outputs.wording import interval, percent, quoted
from lewidi_plugin.stats.cautions import MIN_SHARED_ITEMS
from lewidi_plugin.stats.spans.results import SpanAnalysis

_MAX_NAMED_GROUPS = 4


def span_verdict(analysis: SpanAnalysis) -> dict[str, list[str]]:
    """Question → sentences."""
    answers = {
        "Can these spans be trusted?": _about_trust(analysis),
        "How do people differ?": about_disagreements(analysis),
        "What does one group see that the others do not?": about_marking_alone(analysis),
        "What do the rulings settle?": about_rulings(analysis),
    }
    return {question: sentences for question, sentences in answers.items() if sentences}


def _about_trust(analysis: SpanAnalysis) -> list[str]:
    alpha, agreement = analysis.alpha, analysis.agreement
    shared = analysis.votes.shared_items
    if alpha.value is None or agreement["exact_f1"].value is None:
        return [f"There is no telling yet, as {agreement['exact_f1'].why or alpha.why}."]
    if shared < MIN_SHARED_ITEMS:
        opening = f"It is too early to tell from {counted(shared, 'item')} with two or more votes."
    elif alpha.value >= RELIABLE_ALPHA:
        opening = "Yes: people agree enough on which words to mark."
    elif alpha.value >= TENTATIVE_ALPHA:
        opening = "For tentative conclusions, yes. Keep the soft labels beside the hard spans."
    elif alpha.value >= SLIGHT_ALPHA:
        opening = "As soft labels, yes. People differ too much for one set of spans to stand alone."
    else:
        opening = "Not yet: people mark largely different words. Check the guidelines first."
    figures = (
        f"A colleague marks the very same span {percent(agreement['exact_f1'])} of the time, and "
        f"an overlapping one with its label {percent(agreement['overlap_f1'])}. "
        f"Krippendorff's α over tokens is {interval(alpha)}."
    )
    return [opening, figures]


def about_disagreements(analysis: SpanAnalysis) -> list[str]:
    kinds = analysis.disagreements
    if not (total := kinds.missed + kinds.other_label + kinds.other_edges):
        return []
    return [
        "Where a colleague lacks someone's span, they have missed it in "
        f"{kinds.missed / total:.0%} of cases, given it another label in "
        f"{kinds.other_label / total:.0%}, and drawn other edges in "
        f"{kinds.other_edges / total:.0%}."
    ]


def about_marking_alone(analysis: SpanAnalysis) -> list[str]:
    alone = {
        name: own.marked_alone for name, own in analysis.groups.items() if own.marked_alone.spans
    }
    sentences = []
    for name in sorted(alone, key=lambda name: -(alone[name].share or 0))[:_MAX_NAMED_GROUPS]:
        own = alone[name]
        sentences.append(
            f"{quoted(name)} marked {counted(own.spans, 'span')} that no other group touched, "
            f"{percent(own.share)} of its own."
        )
    return sentences
