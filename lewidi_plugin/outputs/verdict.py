"""The plain sentences that open a report."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from lewidi_plugin.data.arrays import MISSING, divide
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted
from lewidi_plugin.findings.findings import ControlFindings
from lewidi_plugin.outputs.wording import is_clear, number, points, short
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.aggregation.ties import sole_leader
from lewidi_plugin.stats.bias.anchoring import Anchoring
from lewidi_plugin.stats.bias.breakdown import HARD_MAJORITY, Breakdown, LabelGap
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.cautions import MIN_SHARED_ITEMS
from lewidi_plugin.stats.results import Analysis

#: Krippendorff's (2004) bars for reliable data, and for tentative conclusions.
RELIABLE_ALPHA = 0.8
TENTATIVE_ALPHA = 0.667
#: Someone with fewer votes is not named as outvoted most, unless nobody has more.
MIN_VOTES_TO_NAME = 20

# How many a sentence names.
_MAX_NAMED_GROUPS = 4
_MAX_NAMED_PEOPLE = 3
_MAX_NAMED_GAPS = 5


def verdict(findings: ControlFindings, project: int | None) -> dict[str, list[str]]:
    """Question → sentences."""
    analysis = findings.analysis
    answers = {
        "Can these labels be trusted?": about_trust(analysis) + about_anchoring(findings.anchoring),
        "Who is being outvoted?": _about_outvoting(analysis),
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
    elif alpha.low is not None and alpha.low > 0:
        opening = "As soft labels, yes. People differ too much for one label to stand for an item."
    else:
        opening = "No: people agree no more than chance would have them."
    bounds = "" if alpha.low is None else f" ({number(alpha.low)} to {number(alpha.high)})"
    figures = (
        f"Two annotators agree {analysis.agreement['pairwise'].value:.0%} of the time. "
        f"Krippendorff's α is {number(alpha)}{bounds}, where {RELIABLE_ALPHA} is the usual bar."
    )
    return [opening, figures]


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


def about_gaps(by: Breakdown | None) -> list[str]:
    if by is None:
        return []
    clearest = next(iter(by.clearest()), None)
    if clearest is None:
        return []
    # The value that gets the label more often is named first.
    sign = -1 if (clearest.estimate.value or 0) < 0 else 1
    return [_the_gap(by, clearest, sign), _whose_gap(by, clearest, sign)]


def _the_gap(by: Breakdown, clearest: LabelGap, sign: int) -> str:
    size = clearest.estimate
    more, less = clearest.gap.values if sign > 0 else reversed(clearest.gap.values)
    judge = "" if clearest.group is None else f" from {_quoted(clearest.group)}"
    low, high = sorted(sign * 100 * (bound or 0) for bound in (size.low, size.high))
    certainty = "beyond chance" if by.stands_out(clearest.gap, size) else "it may be chance"
    return (
        f"{_quoted(more)} gets the label {_quoted(clearest.label)}{judge} "
        f"{_whole_points(size, sign)} percentage points more often than {_quoted(less)} does "
        f"({low:z.0f} to {high:z.0f}). "
        f"That is the clearest gap by {short(by.field)}, and {certainty}."
    )


def _whose_gap(by: Breakdown, clearest: LabelGap, sign: int) -> str:
    gap, label = clearest.gap, clearest.label
    sizes = [f"{_whole_points(gap.schemes[HARD_MAJORITY][label], sign)} by majority vote"]
    if gap.groups:
        balanced = gap.schemes[BALANCED_SCHEME][label]
        sizes.append(f"{_whole_points(balanced, sign)} with the groups balanced")
    for group, own in gap.groups.items():
        if group != clearest.group:
            sizes.append(f"{_whole_points(own[label], sign)} from {_quoted(group)}")
    shifts = list(gap.group_shifts.values()) or [gap.scheme_shifts[BALANCED_SCHEME]]
    is_shifted = any(by.stands_out(gap, shift[label]) for shift in shifts)
    depends = "depends" if is_shifted else "does not clearly depend"
    return f"It {depends} on whose labels count: it is {', '.join(sizes[:_MAX_NAMED_GAPS])}."


def _whole_points(gap: Estimate, sign: int) -> str:
    return number(None if gap.value is None else gap.value * 100 * sign, decimals=0)


def _about_outvoting(analysis: Analysis) -> list[str]:
    if not _shared_items(analysis):
        return []
    if len(analysis.groups) > 1:
        return _outvoted_group(analysis)
    return [_outvoted_person(analysis.votes)]


def _outvoted_group(analysis: Analysis) -> list[str]:
    groups = analysis.groups
    name = max(groups, key=lambda name: groups[name].overruled[MAJORITY_SCHEME])
    overruled = groups[name].overruled
    if not overruled[MAJORITY_SCHEME]:
        return ["The majority vote overrules no group."]
    share = overruled[MAJORITY_SCHEME] / (groups[name].coverage * len(analysis.votes.items))
    ties = int(analysis.balanced.tied.sum())
    sentence = (
        f"The majority vote overrules {_quoted(name)} most: on "
        f"{counted(overruled[MAJORITY_SCHEME], 'item')}, {share:.0%} of those it voted on. With "
        f"the groups balanced, that is {counted(overruled[BALANCED_SCHEME], 'item')}, and "
        f"{counted(ties, 'tie')}."
    )
    return [sentence, *(one.message for one in analysis.warnings if one.kind == "sides_with_group")]


def _outvoted_person(votes: Votes) -> str:
    winner = sole_leader(votes.counts)[votes.item]
    is_lost = (winner != MISSING) & (winner != votes.label)
    is_named = votes.annotator != MISSING
    cast = np.bincount(votes.annotator[is_named])
    lost = np.bincount(votes.annotator[is_named], is_lost[is_named])
    has_enough = cast >= min(MIN_VOTES_TO_NAME, cast.max(initial=1))
    rates = np.where(has_enough, divide(lost, cast, 0.0), 0)
    if not rates.any():
        return "Nobody is outvoted so far."
    most = int(rates.argmax())
    return (
        f"{_quoted(votes.annotators[most])} is outvoted most, on {rates[most]:.0%} of their "
        f"{counted(int(cast[most]), 'vote')}, against {lost.sum() / cast.sum():.0%} overall. "
        "That can be a point of view, and is no sign of poor work."
    )


def _next_steps(findings: ControlFindings, project: int | None) -> Iterator[str]:
    analysis = findings.analysis
    has_groups = len(analysis.groups) > 1
    if _shared_items(analysis) < MIN_SHARED_ITEMS:
        yield f"Have several people label the same items, at least {MIN_SHARED_ITEMS} of them."
        return
    for name, group in islice(analysis.groups.items(), _MAX_NAMED_GROUPS):
        if missing := round((1 - group.coverage) * len(analysis.votes.items)):
            yield (
                f"Get the vote of {_quoted(name)} on the {counted(missing, 'item')} without it. "
                f"For finished tasks, use “lewidi reopen {project or 'ID'} --missing-group NAME”."
            )
    if flagged := [name for name, person in analysis.annotators.items() if person.flags]:
        yield f"Look at the work of {_first_names(flagged)}: see the flags."
    if analysis.confusions and (analysis.alpha.value or 0) < RELIABLE_ALPHA:
        one, other = map(_quoted, analysis.confusions[0].labels)
        yield (
            f"Discuss the contested items. If the line between {one} and {other} is unclear, mend "
            "the guidelines; if people see it differently, keep the difference."
        )
    if has_groups and analysis.balanced.tied.any():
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


def _shared_items(analysis: Analysis) -> int:
    return int(np.count_nonzero(analysis.votes.sizes >= 2))


def _first_names(names: Sequence[str]) -> str:
    named = ", ".join(map(_quoted, names[:_MAX_NAMED_PEOPLE]))
    more = len(names) - _MAX_NAMED_PEOPLE
    return f"{named} and {more} more" if more > 0 else named


def _quoted(name: str) -> str:
    if name.isascii():
        return f"“{short(name, 60)}”"
    # The isolates keep a right-to-left name from reordering the numbers around it.
    return f"“\u2068{short(name, 60)}\u2069”"
