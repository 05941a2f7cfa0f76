"""The plain sentences that open a report."""

from collections.abc import Iterator

import numpy as np

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.findings import ControlFindings
from lewidi_plugin.outputs.wording import is_clear, number, points, short
from lewidi_plugin.stats.aggregation.ties import sole_leader
from lewidi_plugin.stats.bias.anchoring import Anchoring
from lewidi_plugin.stats.bias.breakdown import MAJORITY, Breakdown, Shares
from lewidi_plugin.stats.cautions import MIN_SHARED_ITEMS
from lewidi_plugin.stats.results import Analysis

#: Krippendorff's (2004) bars for reliable data, and for tentative conclusions.
RELIABLE, TENTATIVE = 0.8, 0.667
MIN_VOTES_TO_NAME = 20


def verdict(findings: ControlFindings, project: int | None) -> dict[str, list[str]]:
    """Question → sentences."""
    analysis = findings.analysis
    answers = {
        "Can these labels be trusted?": [*_trust(analysis), *about_anchoring(findings.anchoring)],
        "Who is being outvoted?": list(_outvoted(analysis)),
        "Does the measured bias depend on who labels?": about_gaps(findings.by),
        "What to do next": list(_next_steps(findings, project)),
    }
    return {question: sentences for question, sentences in answers.items() if sentences}


def _shared_items(analysis: Analysis) -> int:
    return int((analysis.votes.counts.sum(axis=1) >= 2).sum())


def _trust(analysis: Analysis) -> Iterator[str]:
    alpha, shared = analysis.agreement["krippendorff_alpha"], _shared_items(analysis)
    if alpha.value is None:
        yield f"There is no telling yet, as {alpha.why}."
        return
    if shared < MIN_SHARED_ITEMS:
        opening = f"It is too early to tell from {counted(shared, 'item')} with two or more votes."
    elif alpha.value >= RELIABLE:
        opening = "Yes: people agree enough for one label to stand for an item."
    elif alpha.value >= TENTATIVE:
        opening = "For tentative conclusions, yes. Keep the soft labels beside the hard ones."
    elif (alpha.low or 0) > 0:
        opening = "As soft labels, yes. People differ too much for one label to stand for an item."
    else:
        opening = "No: people agree no more than chance would have them."
    bounds = f" ({number(alpha.low)} to {number(alpha.high)})" if alpha.low is not None else ""
    yield opening
    yield (
        f"Two annotators agree {analysis.agreement['pairwise'].value:.0%} of the time. "
        f"Krippendorff's α is {number(alpha)}{bounds}, where {RELIABLE} is the usual bar."
    )


def _outvoted(analysis: Analysis) -> Iterator[str]:
    votes = analysis.votes
    if not _shared_items(analysis):
        return
    if len(analysis.groups) > 1:
        name, group = max(analysis.groups.items(), key=lambda entry: entry[1].overruled["votes"])
        if not (count := group.overruled["votes"]):
            yield "The majority vote overrules no group."
            return
        share = count / (group.coverage * len(votes.items))
        yield (
            f"The majority vote overrules {_quoted(name)} most: on {counted(count, 'item')}, "
            f"{share:.0%} of those it voted on. With the groups balanced, that is "
            f"{counted(group.overruled['balanced'], 'item')}, and "
            f"{counted(int(analysis.schemes['balanced'].tied.sum()), 'tie')}."
        )
        yield from (w.message for w in analysis.warnings if w.kind == "sides_with_group")
        return
    winner, named = sole_leader(votes.counts)[votes.item], votes.annotator >= 0
    lost = np.bincount(votes.annotator[named], ((winner >= 0) & (winner != votes.label))[named])
    sizes = np.bincount(votes.annotator[named])
    rates = np.where(
        sizes >= min(MIN_VOTES_TO_NAME, sizes.max(initial=1)), lost / np.maximum(sizes, 1), 0
    )
    if not rates.any():
        yield "Nobody is outvoted so far."
        return
    most = int(rates.argmax())
    yield (
        f"{_quoted(votes.annotators[most])} is outvoted most, on {rates[most]:.0%} of their "
        f"{counted(int(sizes[most]), 'vote')}, against {lost.sum() / sizes.sum():.0%} overall. "
        "That can be a point of view, and is no sign of poor work."
    )


def about_anchoring(anchoring: Anchoring | None) -> list[str]:
    if anchoring is None or (effect := anchoring.overall.effect).low is None:
        return []
    shown, blind = anchoring.overall.shown.match, anchoring.overall.blind.match
    return [
        f"{'Pre-labels sway people' if is_clear(effect) else 'No sway by pre-labels shows'}: "
        f"{shown:.0%} of votes match the model when it is shown, and {blind:.0%} when it is not. "
        f"The effect is {points(effect)} points."
    ]


def about_gaps(by: Breakdown | None) -> list[str]:
    if by is None or not (clearest := by.clearest()):
        return []
    gap, label, group = clearest[0]
    judged = gap.schemes["balanced"] if group is None else gap.groups[group]
    size, judge = judged[label], "" if group is None else f" from {_quoted(group)}"
    # The value that gets the label more often comes first.
    sign = -1 if (size.value or 0) < 0 else 1
    more, less = map(_quoted, gap.values[::sign])

    def gap_of(shares: Shares) -> str:
        return number(None if (value := shares[label].value) is None else value * 100 * sign, 0)

    low, high = sorted(sign * 100 * (bound or 0) for bound in (size.low, size.high))
    sentences = [
        f"{more} gets the label {_quoted(label)}{judge} {gap_of(judged)} percentage points more "
        f"often than {less} does ({low:z.0f} to {high:z.0f}). "
        + (
            f"That is the clearest gap by {short(by.field)}, and beyond chance."
            if by.stands_out(gap, size)
            else f"That is the clearest gap by {short(by.field)}, and it may be chance."
        )
    ]
    each = [f"{gap_of(gap.schemes[MAJORITY])} by majority vote"]
    each += [f"{gap_of(gap.schemes['balanced'])} with the groups balanced"] if gap.groups else []
    each += [
        f"{gap_of(own)} from {_quoted(name)}" for name, own in gap.groups.items() if name != group
    ]
    shifts = [*gap.group_shifts.values()] or [gap.scheme_shifts["balanced"]]
    depends = (
        "depends"
        if any(by.stands_out(gap, own[label]) for own in shifts)
        else "does not clearly depend"
    )
    return [*sentences, f"It {depends} on whose labels count: it is {', '.join(each[:5])}."]


def _next_steps(findings: ControlFindings, project: int | None) -> Iterator[str]:
    analysis, number_or_id = findings.analysis, project or "ID"
    if _shared_items(analysis) < MIN_SHARED_ITEMS:
        yield f"Have several people label the same items, at least {MIN_SHARED_ITEMS} of them."
        return
    for name, group in list(analysis.groups.items())[:4]:
        if missing := round((1 - group.coverage) * len(analysis.votes.items)):
            yield (
                f"Get the vote of {_quoted(name)} on the {counted(missing, 'item')} without it. "
                f"For finished tasks, use “lewidi reopen {number_or_id} --missing-group NAME”."
            )
    if flagged := [name for name, person in analysis.annotators.items() if person.flags]:
        others = f" and {len(flagged) - 3} more" if len(flagged) > 3 else ""
        yield f"Look at the work of {', '.join(map(_quoted, flagged[:3]))}{others}: see the flags."
    alpha = analysis.agreement["krippendorff_alpha"].value or 0
    if analysis.confusions and alpha < RELIABLE:
        one, other = map(_quoted, analysis.confusions[0].labels)
        yield (
            f"Discuss the contested items. If the line between {one} and {other} is unclear, mend "
            "the guidelines; if people see it differently, keep the difference."
        )
    if len(analysis.groups) > 1 and analysis.schemes["balanced"].tied.any():
        yield (
            "If you use hard labels, decide who wins a tie between groups. It is drawn at random "
            'unless you set ties = "group:NAME".'
        )
    if findings.anchoring and is_clear(findings.anchoring.overall.effect):
        yield "Quote the agreement on blind tasks, and consider raising blind_fraction."
    if len(analysis.groups) > 1:
        yield (
            "Publish every raw vote with “lewidi export”. If the annotators consent, add the "
            "balanced labels with “--with-groups”."
        )
    else:
        yield "If someone speaks for the community concerned, name them with “--group” or “groups”."


def _quoted(name: str) -> str:
    # The isolates keep a right-to-left name from reordering the numbers around it.
    return f"“{short(name, 60)}”" if name.isascii() else f"“\u2068{short(name, 60)}\u2069”"
