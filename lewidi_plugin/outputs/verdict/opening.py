"""A report's questions, whether the labels can be trusted, and what to do next."""

from collections.abc import Iterator, Sequence

import numpy as np

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.findings import ControlFindings
from lewidi_plugin.outputs.verdict.bias import about_gaps
from lewidi_plugin.outputs.verdict.outvoting import about_outvoting
from lewidi_plugin.outputs.wording import is_clear, number, points, quoted
from lewidi_plugin.stats.bias.anchoring import Anchoring
from lewidi_plugin.stats.cautions import MIN_SHARED_ITEMS
from lewidi_plugin.stats.results import Analysis

#: Krippendorff's (2004) bars for reliable data, and for tentative conclusions.
RELIABLE_ALPHA = 0.8
TENTATIVE_ALPHA = 0.667
#: Below this, agreement is hardly better than guessing (Landis and Koch, 1977, call it slight).
SLIGHT_ALPHA = 0.2
#: A group that agrees this well within has a view of its own, however low alpha is overall.
COHERENT_GROUP_ALPHA = 0.4

# How many a sentence names.
_MAX_NAMED_GROUPS = 4
_MAX_NAMED_PEOPLE = 3


def verdict(findings: ControlFindings, project: int | None) -> dict[str, list[str]]:
    """Question → sentences."""
    analysis = findings.analysis
    answers = {
        "Can these labels be trusted?": about_trust(analysis) + about_anchoring(findings.anchoring),
        "Who is being outvoted?": about_outvoting(analysis) if _shared_items(analysis) else [],
        "Does the measured bias depend on who labels?": about_gaps(findings.by),
        "What to do next": list(_next_steps(findings, project)),
    }
    return {question: sentences for question, sentences in answers.items() if sentences}


def about_trust(analysis: Analysis) -> list[str]:
    alpha = analysis.alpha
    shared = _shared_items(analysis)
    if alpha.value is None:
        return [f"There is no telling yet, as {alpha.why}."]
    if shared < MIN_SHARED_ITEMS:
        opening = f"It is too early to tell from {counted(shared, 'item')} with two or more votes."
    elif alpha.value >= RELIABLE_ALPHA:
        opening = "Yes: people agree enough for one label to stand for an item."
    elif alpha.value >= TENTATIVE_ALPHA:
        opening = "For tentative conclusions, yes. Keep the soft labels beside the hard ones."
    elif not _is_near_guessing(analysis):
        opening = "As soft labels, yes. People differ too much for one label to stand for an item."
    elif alpha.low is not None and alpha.low > 0:
        opening = "Not yet: people agree barely more than by guessing. Check the guidelines first."
    else:
        opening = "No: people agree no more than chance would have them."
    bounds = "" if alpha.low is None else f" ({number(alpha.low)} to {number(alpha.high)})"
    figures = (
        f"Two annotators agree {analysis.agreement['pairwise'].value:.0%} of the time. "
        f"Krippendorff's α is {number(alpha)}{bounds}, where {RELIABLE_ALPHA} is the usual bar."
    )
    return [opening, figures]


def _is_near_guessing(analysis: Analysis) -> bool:
    within_groups = [group.agreement["krippendorff_alpha"] for group in analysis.groups.values()]
    if any((alpha.low or 0) >= COHERENT_GROUP_ALPHA for alpha in within_groups):
        return False
    return (analysis.alpha.value or 0) < SLIGHT_ALPHA or (analysis.alpha.low or 0) <= 0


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


def _next_steps(findings: ControlFindings, project: int | None) -> Iterator[str]:
    analysis = findings.analysis
    has_groups = len(analysis.groups) > 1
    if _shared_items(analysis) < MIN_SHARED_ITEMS:
        yield f"Have several people label the same items, at least {MIN_SHARED_ITEMS} of them."
        return
    if analysis.alpha.value is not None and _is_near_guessing(analysis):
        yield "Go through some contested items together, mend the guidelines, and pilot them again."
        return
    least_covered = sorted(analysis.groups.items(), key=lambda named: named[1].coverage)
    for name, group in least_covered[:_MAX_NAMED_GROUPS]:
        if missing := round((1 - group.coverage) * len(analysis.votes.items)):
            yield (
                f"Get the vote of {quoted(name)} on the {counted(missing, 'item')} without it. "
                f"For finished tasks, use “lewidi reopen {project or 'ID'} --missing-group NAME”."
            )
    if flagged := [name for name, person in analysis.annotators.items() if person.flags]:
        yield f"Look at the work of {_first_names(flagged)}: see the flags."
    if analysis.confusions and (analysis.alpha.value or 0) < RELIABLE_ALPHA:
        yield (
            f"Discuss the contested items. If {_what_may_be_unclear(analysis)}, mend the "
            "guidelines; if people see it differently, keep the difference."
        )
    if has_groups and analysis.balanced.tied.any() and findings.settings.ties == "random":
        yield (
            "If you use hard labels, decide who wins a tie between groups. It is drawn at random "
            'unless you set ties = "group:NAME".'
        )
    if findings.anchoring and is_clear(findings.anchoring.overall.effect):
        yield "Quote the agreement on blind tasks, and consider raising blind_fraction."
    if has_groups:
        yield (
            "Publish every raw vote with “lewidi export”. If the annotators consent, add the "
            "balanced labels with “--with-groups”."
        )
    else:
        yield "If someone speaks for the community concerned, name them with “--group” or “groups”."


def _what_may_be_unclear(analysis: Analysis) -> str:
    if not analysis.options:
        one, other = map(quoted, analysis.confusions[0].labels)
        return f"the line between {one} and {other} is unclear"
    alphas = {name: option.alpha.value for name, option in analysis.options.items()}
    least_agreed = min(alphas, key=lambda name: 1 if alphas[name] is None else alphas[name] or 0)
    return f"it is unclear when to tick {quoted(least_agreed)}"


def _shared_items(analysis: Analysis) -> int:
    return int(np.count_nonzero(analysis.votes.sizes >= 2))


def _first_names(names: Sequence[str]) -> str:
    named = ", ".join(map(quoted, names[:_MAX_NAMED_PEOPLE]))
    more = len(names) - _MAX_NAMED_PEOPLE
    return f"{named} and {more} more" if more > 0 else named
