"""How the groups differ, and whom the schemes overrule."""

from collections.abc import Sequence
from itertools import chain, islice

import numpy as np
import scipy

from lewidi_plugin.data.arrays import MISSING, Floats, divide
from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import RoutineFinding
from lewidi_plugin.kinds.analysis import Analysis, Group
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, FINAL_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.aggregation.ties import sole_leader
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.telling.blocks import (
    MAX_BRIEF_GROUPS,
    MAX_SHOWN_ROWS,
    Block,
    Bullets,
    Command,
    Dots,
    Heading,
    Inline,
    Link,
    Paragraph,
    Table,
    beside,
    note,
    strong,
    with_code,
    with_note,
)
from lewidi_plugin.telling.wording import (
    interval,
    number,
    percent,
    quoted,
    scheme_meaning,
    told_apart,
)

#: A person or group with fewer votes is not named as outvoted most, unless nobody has more.
MIN_VOTES_TO_NAME = 20
#: How often someone may be named in a team where all are outvoted alike.
FALSE_NAMING = 0.05

GROUP_HEADINGS = ("Group", "People", "Coverage", "α within")

_MAX_BRIEF_PAIRS = 3
#: The schemes for which the terminal shows how often they overrule each group.
_BRIEF_SCHEMES = (MAJORITY_SCHEME, BALANCED_SCHEME, "dawid_skene", FINAL_SCHEME)


class Outvoting(RoutineFinding):
    question = "Who is being outvoted?"
    page = "groups"

    def answer(self, analysis: Analysis) -> list[str]:
        if not analysis.votes.shared_items:
            return []
        if len(analysis.groups) > 1:
            return [*_outvoted_group(analysis), *self.telling.about_groups()]
        return [_outvoted_person(analysis)] if analysis.votes.are_labels else []

    def in_brief(self, analysis: Analysis) -> list[Block]:
        blocks: list[Block] = []
        if analysis.groups:
            first, *others = schemes = [
                one for one in _BRIEF_SCHEMES if one in analysis.shown_schemes
            ]
            shown = told_apart(analysis.groups, 16)
            rows = [
                (
                    shown[name],
                    f"{group.coverage:.0%}",
                    number(group.agreement["krippendorff_alpha"]),
                    *(f"{group.overruled[scheme]:,}" for scheme in schemes),
                )
                for name, group in islice(analysis.groups.items(), MAX_BRIEF_GROUPS)
            ]
            blocks.append(
                Table(("Group", "Covers", "α within", f"Overruled by {first}", *others), rows)
            )
            for place, pair in enumerate(analysis.group_pairs[:_MAX_BRIEF_PAIRS]):
                figures, _ = self.telling.between_groups(place)
                blocks.append(
                    Paragraph(f"{' vs '.join(map(shown.__getitem__, pair.groups))}: {figures}")
                )
            blocks.append(Paragraph(" ".join(self.telling.about_groups())))
        ties = {name: int(analysis.tied(name).sum()) for name in analysis.shown_schemes}
        if listed := [f"{name} {count:,}" for name, count in ties.items() if count]:
            blocks.append(Paragraph(f"Ties: {', '.join(listed)}"))
        return blocks

    def in_detail(self, analysis: Analysis) -> list[Block]:
        if not analysis.groups:
            return []
        rows = [
            (name, *figures_of(group), *self.telling.group_cells(name).values())
            for name, group in analysis.groups.items()
        ]
        headings = (*GROUP_HEADINGS, *self.telling.group_cells(next(iter(analysis.groups))))
        pairs = [
            Paragraph(
                f"{' and '.join(map(quoted, pair.groups))} {self.telling.between_groups(at)[1]}"
            )
            for at, pair in enumerate(analysis.group_pairs[:MAX_SHOWN_ROWS])
        ]
        schemes = list(analysis.shown_schemes)
        plot = Dots(
            "How often each scheme overrules each group",
            schemes,
            {
                name: [Estimate(group.overruled[scheme]) for scheme in schemes]
                for name, group in analysis.groups.items()
            },
            "Items where the group is overruled",
        )
        return [
            Heading("The groups, and what each scheme does to them"),
            note(
                "Coverage is the share of items that a group voted on; no scheme can speak for it "
                "on the others. α within is its members' agreement."
            ),
            Table(headings, rows),
            *pairs,
            Heading("Items where a scheme overrules a group", is_minor=True),
            note(
                f"A scheme turns votes into a {self.telling.noun}. {self.telling.about_overruling}"
            ),
            beside(plot, schemes_table(analysis, list(analysis.groups))),
            *self.telling.groups_in_detail(),
        ]

    def on_its_page(self) -> list[Block]:
        if self.analysis.groups:
            return [Bullets(list(map(self._ways_in, self.analysis.groups))), *super().on_its_page()]
        return [
            with_code(
                "No group is named, so every vote counts the same, and a majority can outvote the "
                "one person who speaks for a community. Name that person in `lewidi.toml`, and "
                "reload. Each group then has an equal voice in the scheme `balanced`."
            ),
            Command('groups = { community = ["NAME"] }'),
            Paragraph(("The names are under ", Link("Annotators", "annotators"), ".")),
        ]

    def _ways_in(self, name: str) -> Inline:
        """A group's members, and the items that concern it."""
        group = self.analysis.groups[name]

        def items(count: int, **query: str) -> Link:
            return Link(counted(count, "item"), "items", query)

        members: list[tuple[Inline, ...]] = [
            (", ", Link(one, "annotator", {"name": one})) for one in group.members[:MAX_SHOWN_ROWS]
        ]
        parts: list[Inline] = [strong(name), ": ", *list(chain(*members))[1:]]
        parts.append("" if members else "no vote yet")
        parts.append(" and more." if len(group.members) > MAX_SHOWN_ROWS else ".")
        parts += [
            " The majority overrules it on ",
            items(group.overruled[MAJORITY_SCHEME], overruled=name),
        ]
        if FINAL_SCHEME in self.analysis.shown_schemes:
            by_final = items(group.overruled[FINAL_SCHEME], overruled=name, scheme=FINAL_SCHEME)
            parts += [", and the final label on ", by_final]
        for key, own in self.telling.group_filters().items():
            parts += [f". {own.sentence} ", items(int(own.items(name).sum()), **{key: name})]
        return (*parts, ".")


def figures_of(group: Group) -> tuple[str, ...]:
    """Under `GROUP_HEADINGS`, after its name."""
    alpha = group.agreement["krippendorff_alpha"]
    return f"{len(group.members):,}", percent(group.coverage), interval(alpha)


def schemes_table(analysis: Analysis, groups: Sequence[str]) -> Table:
    """How often each scheme overrules these groups, and how often it is tied."""
    rows = [
        (
            with_note(scheme, scheme_meaning(scheme)),
            *(f"{analysis.groups[name].overruled[scheme]:,}" for name in groups),
            f"{analysis.tied(scheme).sum():,}",
        )
        for scheme in analysis.shown_schemes
    ]
    return Table(("Scheme", *groups, "Tied"), rows)


def _outvoted_group(analysis: Analysis) -> list[str]:
    groups = analysis.groups
    voted_on = np.array(
        [group.coverage * len(analysis.votes.items) for group in groups.values()]
    ).round()
    lost = np.array([group.overruled[MAJORITY_SCHEME] for group in groups.values()])
    most = _highest_rate(lost, voted_on)
    if not lost.any():
        return ["The majority vote overrules no group."]
    name = list(groups)[most]
    when_balanced = groups[name].overruled[BALANCED_SCHEME]
    ties = int(analysis.tied(BALANCED_SCHEME).sum())
    sentence = (
        f"The majority vote overrules {quoted(name)} most: on {counted(int(lost[most]), 'item')}, "
        f"{lost[most] / voted_on[most]:.0%} of those it voted on."
    )
    if not analysis.withheld_schemes:
        sentence += (
            f" With the groups balanced, that is {counted(when_balanced, 'item')}, and "
            f"{counted(ties, 'tie')}."
        )
    return [sentence, *(one.message for one in analysis.warnings if one.kind == "sides_with_group")]


def _outvoted_person(analysis: Analysis) -> str:
    votes = analysis.votes
    is_named = votes.annotator != MISSING
    if not is_named.any():
        return "The source does not say who gave which vote."
    if votes.sizes.max() <= 2:
        return "Nobody can be, with at most two votes on an item. Where they differ, it is a tie."
    winner = sole_leader(votes.counts)[votes.item]
    is_lost = (winner != MISSING) & (winner != votes.label)
    cast = np.bincount(votes.annotator[is_named]).astype(float)
    lost = np.bincount(votes.annotator[is_named], is_lost[is_named]).astype(float)
    if not lost.any():
        return "Nobody is outvoted so far."
    most, overall = _highest_rate(lost, cast), lost.sum() / cast.sum()
    # The chance of losing this often at the team's rate, for whoever loses most often.
    chance = scipy.special.bdtrc(int(lost[most]) - 1, int(cast[most]), overall) * len(cast)
    if chance > FALSE_NAMING:
        return f"Nobody clearly more than the others: {overall:.0%} of all votes are outvoted."
    name = votes.annotators[most]
    meaning = "That alone is no sign of poor work: it can be a point of view."
    if analysis.annotators[name].flags:
        meaning = "Their work also shows signs of carelessness."
    return (
        f"{quoted(name)} is outvoted most, on {lost[most] / cast[most]:.0%} of their "
        f"{counted(int(cast[most]), 'vote')}, against {overall:.0%} overall. {meaning}"
    )


def _highest_rate(lost: Floats, cast: Floats) -> int:
    """Among those who lost any, and have enough votes if one of them has."""
    has_enough = cast >= min(MIN_VOTES_TO_NAME, cast[lost > 0].max(initial=1))
    return int(np.where(has_enough, divide(lost, cast, 0.0), 0).argmax())


FINDING = Outvoting
