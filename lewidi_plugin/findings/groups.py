"""How the groups differ, and whom the schemes overrule."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import RoutineFinding
from lewidi_plugin.kinds.analysis import Analysis, Group
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, FINAL_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.annotators.carelessness import MIN_JUDGED_VOTES
from lewidi_plugin.stats.annotators.standing_out import outvoted
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.claims import Claim
from lewidi_plugin.telling.blocks import (
    MAX_BRIEF_GROUPS,
    MAX_SHOWN_ROWS,
    METHOD,
    Block,
    Card,
    Cards,
    Command,
    Dots,
    Facts,
    Folded,
    Heading,
    Inline,
    Line,
    Link,
    Paragraph,
    Table,
    beside,
    note,
    with_code,
    with_note,
)
from lewidi_plugin.telling.wording import (
    first_names,
    in_a_row,
    interval,
    number,
    percent,
    quoted,
    scheme_meaning,
    told_apart,
)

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
            return [self._most_overruled(), *self._outvoted, *self.telling.about_groups()]
        return self._outvoted

    @cached_property
    def _outvoted(self) -> list[str]:
        """The groups to whom it happens beyond chance or, without groups, the people."""
        votes, has_groups = self.analysis.votes, len(self.analysis.groups) > 1
        if not (votes.annotators or has_groups):
            return ["The source does not say who gave which vote."]
        if votes.sizes.max() <= 2:
            tie = (
                "Nobody can be, with at most two votes on an item. Where they differ, it is a tie."
            )
            return [] if has_groups else [tie]
        names = votes.team.groups if has_groups else votes.annotators
        who = votes.team.group_codes[votes.annotator] if has_groups else votes.annotator
        found = outvoted(votes.item, who, self.control.kind.outvoted(votes), len(names))
        overall = found.lost.sum() / max(found.votes.sum(), 1)
        if not found.named:
            nobody = (
                f"Nobody clearly more than the others: {overall:.0%} of all votes are outvoted."
            )
            return [] if has_groups else [nobody]
        named = [names[code] for code in found.named]
        rates = in_a_row(percent(found.lost[code] / found.votes[code]) for code in found.named[:3])
        sentence = (
            f"{first_names(named)} {'are' if named[1:] else 'is'} outvoted more often than chance "
            f"would have it: on {rates} of their votes, against {overall:.0%} overall."
        )
        if not votes.are_labels:
            sentence += (
                " A vote counts so if it is further from the others than is usual on its item."
            )
        people = [] if has_groups else [self.analysis.annotators[name] for name in named]
        if any(person.votes < MIN_JUDGED_VOTES for person in people):
            sentence += " It can be a point of view or carelessness, so look at their work."
        elif people and not any(person.flags for person in people):
            sentence += " That alone is no sign of poor work: it can be a point of view."
        return [Claim(sentence, "outvoted", named)]

    def _most_overruled(self) -> str:
        """In the labels that are written."""
        analysis, scheme = self.analysis, self.analysis.main_scheme
        groups = analysis.groups

        def rates(name: str) -> tuple[float, ...]:
            voted_on = max(items_of(analysis, name), 1)
            return tuple(
                groups[name].overruled[one] / voted_on for one in (MAJORITY_SCHEME, scheme)
            )

        name = max(groups, key=rates)
        if not any(rates(name)):
            return "Neither the labels that you export nor a majority vote overrule any group."
        sentence = f"In the labels that you export, {quoted(name)} loses {self._losses(name)}."
        if scheme != MAJORITY_SCHEME:
            lost = groups[name].overruled[MAJORITY_SCHEME]
            sentence += f" By majority vote it would lose {lost:,}."
        if rates(other := max(groups, key=lambda one: rates(one)[1]))[1] > rates(name)[1]:
            sentence += f" In the export, {quoted(other)} loses {self._losses(other)}."
        return sentence

    def _losses(self, name: str) -> str:
        group, scheme = self.analysis.groups[name], self.analysis.main_scheme
        lost, ties = group.overruled[scheme], group.overruled_in_ties[scheme]
        told = f"{lost:,} of {counted(items_of(self.analysis, name), 'item')}"
        how = " decided at random" if self.control.settings.ties == "random" else ""
        return (
            f"{told}, {'all' if ties == lost else f'{ties:,}'} of them ties{how}" if ties else told
        )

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
                    *(_with_ties(group, scheme) for scheme in schemes),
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
        if analysis.votes.shared_items:
            blocks += [Paragraph(one) for one in self._outvoted if isinstance(one, Claim)]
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
            answer = Paragraph(" ".join(self.answer(self.analysis)), "verdict")
            warnings = [one for one in self.analysis.warnings if one.kind == "sides_with_group"]
            method = [
                *super().on_its_page(),
                *(Paragraph(one.message, "alert") for one in warnings),
            ]
            return [
                answer,
                Cards(list(map(self._card, self.analysis.groups))),
                Folded(METHOD, method),
            ]
        return [
            with_code(
                "No group is named, so every vote counts the same, and a majority can outvote the "
                "one person who speaks for a community. Name that person in `lewidi.toml`, and "
                "reload. Each group then has an equal voice in the labels."
            ),
            Command('groups = { community = ["NAME"] }'),
            Paragraph(("The names are under ", Link("Annotators", "annotators"), ".")),
        ]

    def _card(self, name: str) -> Card:
        """A group's members and labels, and the ways to the items that concern it."""
        analysis, votes, group = self.analysis, self.analysis.votes, self.analysis.groups[name]

        def items(count: int, **query: str) -> Link:
            return Link(counted(count, "item"), "items", query)

        shown = group.members[:MAX_SHOWN_ROWS]
        members = [part for one in shown for part in (", ", Link(one, "annotator", {"name": one}))]
        more = (
            f" and {len(group.members) - len(shown):,} more" if group.members[len(shown) :] else ""
        )
        alpha, scheme = group.agreement["krippendorff_alpha"], analysis.main_scheme
        ties = group.overruled_in_ties[scheme]
        rows: list[tuple[Inline, Inline]] = [
            ("Voted on", f"{percent(group.coverage)} of the items"),
            ("Agreement within", "-" if alpha.value is None else Line(alpha, number(alpha))),
            (
                "Loses in the export",
                (
                    items(group.overruled[scheme], overruled=name, scheme=scheme),
                    f", {ties:,} of them ties" if ties else "",
                ),
            ),
            ("Would lose by majority", items(group.overruled[MAJORITY_SCHEME], overruled=name)),
        ]
        for key, own in self.telling.group_filters().items():
            rows.append((own.sentence, items(int(own.items(name).sum()), **{key: name})))
        is_own = votes.team.group_codes[votes.annotator] == votes.team.groups.index(name)
        who = Paragraph((*members[1:], more) if members else "No vote yet.")
        return Card(name, [who, Paragraph(self.telling.label_rates(is_own)), Facts(rows)])


def items_of(analysis: Analysis, group: str) -> int:
    return round(analysis.groups[group].coverage * len(analysis.votes.items))


def figures_of(group: Group) -> tuple[str, ...]:
    """Under `GROUP_HEADINGS`, after its name."""
    alpha = group.agreement["krippendorff_alpha"]
    return f"{len(group.members):,}", percent(group.coverage), interval(alpha)


def schemes_table(analysis: Analysis, groups: Sequence[str]) -> Table:
    """How often each scheme overrules these groups, and how often it is tied."""
    rows = [
        (
            with_note(scheme, scheme_meaning(scheme)),
            *(_with_ties(analysis.groups[name], scheme) for name in groups),
            f"{analysis.tied(scheme).sum():,}",
        )
        for scheme in analysis.shown_schemes
    ]
    return Table(("Scheme", *groups, "Tied"), rows)


def _with_ties(group: Group, scheme: str) -> str:
    ties = group.overruled_in_ties[scheme]
    return f"{group.overruled[scheme]:,}" + (f" ({counted(ties, 'tie')})" if ties else "")


FINDING = Outvoting
