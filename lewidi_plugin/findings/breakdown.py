"""Whether a data field's values are labelled differently, and whether that depends on who
labels."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from lewidi_plugin.data.arrays import Mask
from lewidi_plugin.data.fields import CROSSED, items_by_value
from lewidi_plugin.errors import InputError, counted
from lewidi_plugin.findings.finding import NO_COUNTED_LABELS, Finding, Records
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, scheme_named
from lewidi_plugin.stats.aggregation.ties import Labels
from lewidi_plugin.stats.bias.breakdown import MAX_BREAKDOWN_LABELS, breakdown
from lewidi_plugin.stats.bias.contrasts import Clusters, clusters_of
from lewidi_plugin.stats.bias.gap_tests import Clearest, Dependence, GapTests, Place
from lewidi_plugin.stats.bias.gaps import (
    HARD_MAJORITY,
    MEAN,
    Breakdown,
    Gap,
    Shares,
    ValueShares,
)
from lewidi_plugin.stats.claims import Claim
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.telling.blocks import (
    MAX_BRIEF_ROWS,
    Beside,
    Block,
    Dots,
    Heading,
    Inline,
    Table,
    note,
    with_note,
)
from lewidi_plugin.telling.wording import (
    BOLD_BY_CHANCE,
    difference,
    interval,
    isolated,
    number,
    percent,
    quoted,
    scheme_title,
    short,
    told_apart,
)

MAX_SHOWN_GAPS = 6
_MAX_NAMED_GAPS = 7


class ByField(Finding[Breakdown]):
    key = "by"
    setting = "by"
    question = "Does the measured bias depend on who labels?"
    page = "breakdown"
    tables: ClassVar = {"breakdown": "value", "gaps": None}
    asked_for_by = "Name a data field with --by."

    def __init__(self, control: ControlStudy, field: str | None = None) -> None:
        super().__init__(control)
        self.fields = control.settings.by if field is None else [field] * bool(field)
        self.field = CROSSED.join(self.fields)

    def compute(self) -> Breakdown | None:
        """Where the answers have too many labels to count, only their agreement is compared."""
        if not self.field:
            return None
        agreement = self.analysis.agreement_on(by_value := self._by_value)
        if choice := self.analysis.votes.as_choice:
            return breakdown(choice, self._shares, self.field, by_value, agreement, self._clusters)
        values = {
            value: ValueShares(int(items.sum()), agreement[value], schemes={}, groups={})
            for value, items in by_value.items()
        }
        return Breakdown(self.field, values, gaps=[])

    def answer(self, by: Breakdown) -> list[str]:
        if not self._labels:
            return [
                f"By {quoted(by.field)}, only the agreement is compared, as {NO_COUNTED_LABELS}."
            ]
        if not self._clearest:
            return [f"No two values of {quoted(by.field)} have enough items, and a gap to tell of."]
        return [_the_gap(by, self._clearest[0]), self._whose_gap(by)]

    def in_brief(self, by: Breakdown) -> list[Block]:
        labels, shown = self._with_shares(self._labels)[:MAX_BRIEF_ROWS], told_apart(by.values, 24)
        rows = [(shown[value], *self._cells(own, labels)) for value, own in by.values.items()]
        title = f"{short(self.control.name, 12)} by {short(by.field, 16)}"
        headings = (title, "Items", *told_apart(labels, 10).values(), "α")
        return [Table(headings, rows), *super().in_brief(by)]

    def records(self, by: Breakdown, table: str, scheme: str | None) -> Records:
        scheme = scheme or self.analysis.share_scheme
        if scheme_named(scheme).shrinks:
            raise InputError(f"{scheme!r} would shrink the gaps. Take them from another scheme.")
        if table == "breakdown":
            return {
                value: {"items": own.items, "share": own.schemes.get(scheme, {}), **own.agreement}
                | (by.in_means.values[value].schemes.get(scheme, {}) if by.in_means else {})
                for value, own in by.values.items()
            }
        return [
            {"first": gap.values[0], "second": gap.values[1], "label": label, "gap": size}
            | {"group": {name: own[label] for name, own in gap.groups.items()}}
            for gap in by.headline.gaps
            for label, size in gap.schemes.get(scheme, {}).items()
        ]

    def in_detail(self, by: Breakdown) -> list[Block]:
        labels, scheme = self._with_shares(self.telling.labels), self.analysis.share_scheme
        rows = []
        for value, own in by.values.items():
            mean = number(by.in_means.values[value].schemes[scheme][MEAN]) if by.in_means else ""
            rows.append((value, *self._cells(own, labels), mean))
        shares = (
            f"{self.telling.share_meaning} ({scheme_title(scheme).lower()}), and the "
            if labels
            else ""
        )
        blocks: list[Block] = [
            Heading(f"By {by.field}"),
            note(f"Each value's {shares}agreement on its items."),
            Table((by.field, "Items", *labels, "α", "Mean"), rows),
        ]
        gaps = self._clearest if self._labels else []
        return [*blocks, self._plots(by, gaps[0]), *self._gaps(by, gaps)] if gaps else blocks

    @cached_property
    def _by_value(self) -> dict[str, Mask]:
        return items_by_value(self.control.counted, self.fields)

    @cached_property
    def _clusters(self) -> Clusters | None:
        return clusters_of(self.control.counted.data, self.control.settings.cluster, self.fields)

    @cached_property
    def _shares(self) -> Mapping[str, Labels]:
        shares = self.analysis.label_shares()
        return {name: own for name, own in shares.items() if not scheme_named(name).shrinks}

    @cached_property
    def _tests(self) -> GapTests:
        choice, soft = self.analysis.votes.as_choice, self._shares[self.analysis.share_scheme].soft
        assert choice is not None
        return GapTests(choice, soft, self._by_value, self._clusters)

    @cached_property
    def _clearest(self) -> list[Clearest]:
        return self._tests.clearest(MAX_SHOWN_GAPS) if len(self._by_value) > 1 else []

    def _whose_gap(self, by: Breakdown) -> str:
        found, place = self._tests.dependence, self._clearest[0]
        if found is None:
            sizes = sorted(self._own_gaps(place).values())
            if len(sizes) < 2 or not self._tests.can_compare:
                return "Too few people share enough items to tell if they see it alike."
            who = counted(len(sizes), "group" if self.analysis.groups else "annotator")
            return (
                f"The {who} with enough votes find gaps from {_size(by, sizes[0])} to "
                f"{_size(by, sizes[-1])}, which could differ so by chance."
            )
        told = self._differing(by, found)
        sentence = f"It depends on whose labels count: {told}."
        return Claim(sentence, "gap_depends_on_who_labels", found.about)

    def _differing(self, by: Breakdown, found: Dependence) -> str:
        """The gap is turned so that the largest is positive."""
        gaps, votes = self._own_gaps(found, found.about), self.control.counted
        named = {quoted(name): gap for name, gap in gaps.items()}
        if not self.analysis.groups:
            is_named = np.isin(votes.annotator, [*map(votes.annotators.index, found.about)])
            if (rest := self._tests.gap_of(~is_named, found)) is not None:
                named["the others"] = rest
        sign = -1 if max(named.values(), key=abs, default=0) < 0 else 1
        ranked = sorted(named, key=lambda name: -sign * named[name])
        shown = [*ranked[:-1][: _MAX_NAMED_GAPS - 1], *ranked[-1:]]
        more, less = map(quoted, found.values[::sign])
        what = "in its mean rating" if by.in_means else f"on {quoted(found.label)}, in points,"
        sizes = (f"{_size(by, sign * named[name], '+')} from {name}" for name in shown)
        return f"the lead of {more} over {less} {what} is {', '.join(sizes)}"

    def _own_gaps(self, place: Place, people: Sequence[str] = ()) -> dict[str, float]:
        """Of each group or else of these people, or else of those whom the breakdown lists."""
        votes, by = self.control.counted, self.result
        assert by is not None
        team = votes.team
        chosen = {
            name: team.group_codes[votes.annotator] == code for code, name in enumerate(team.groups)
        }
        for name in () if chosen else people or by.headline.between(place.values).annotators:
            chosen[name] = votes.annotator == votes.annotators.index(name)
        gaps = {
            name: self._tests.gap_of(own, place, is_claimed=name in people)
            for name, own in chosen.items()
        }
        return {name: gap for name, gap in gaps.items() if gap is not None}

    @property
    def _labels(self) -> tuple[str, ...]:
        return self.analysis.labels if self.analysis.votes.as_choice else ()

    def _with_shares(self, labels: Sequence[str]) -> Sequence[str]:
        """Of a scale with very many steps, only the mean is given."""
        return labels if 0 < len(self._labels) <= MAX_BREAKDOWN_LABELS else []

    def _cells(self, own: ValueShares, labels: Sequence[str]) -> list[str]:
        shares = (percent(own.schemes[self.analysis.share_scheme][label]) for label in labels)
        return [f"{own.items:,}", *shares, interval(own.agreement["krippendorff_alpha"])]

    def _by_scheme(self, gap: Gap) -> dict[str, Shares]:
        withheld = self.analysis.withheld_schemes
        shown = (name for name in gap.schemes if name not in withheld)
        return {scheme_title(name): gap.schemes[name] for name in shown}

    def _plots(self, by: Breakdown, clearest: Clearest) -> Block:
        gap, label, values = (
            by.headline.between(clearest.values),
            clearest.label,
            by.headline.values,
        )
        series = {
            scheme_title(scheme): [own.schemes[scheme][label] for own in values.values()]
            for scheme in (HARD_MAJORITY, self.analysis.share_scheme)
        }
        for group in self.analysis.groups:
            series[f"group {group}"] = [own.groups[group][label] for own in values.values()]
        shares = Dots(
            "The label's share for each value, by scheme and by group",
            list(values),
            series,
            "The mean rating" if by.in_means else f"Share of “{label}”",
            percent=not by.in_means,
        )
        rows = self._by_scheme(gap) | {f"group {name}": own for name, own in gap.groups.items()}
        rows |= {f"by {name}": own for name, own in gap.annotators.items()}
        sizes = Dots(
            "The gap under each scheme and for each group",
            list(rows),
            {"": [own[label] for own in rows.values()]},
            " minus ".join(told_apart(gap.values, 19).values()),
            percent=not by.in_means,
        )
        title = "The mean rating of each" if by.in_means else f"How often each gets {quoted(label)}"
        return Beside(
            [
                [Heading(title, is_minor=True), shares],
                [Heading("The clearest gap, by whose labels count", is_minor=True), sizes],
            ]
        )

    def _gaps(self, by: Breakdown, places: Sequence[Clearest]) -> list[Block]:
        def row(place: Place) -> tuple[Inline, dict[str, Inline]]:
            gap = by.headline.between(place.values)
            cells = {
                whose: difference(own[place.label], by.in_means is not None)
                for whose, own in (*gap.groups.items(), *self._by_scheme(gap).items())
            }
            return with_note(place.label, " minus ".join(map(isolated, place.values))), cells

        unit = "In steps of the scale" if by.in_means else "In percentage points"
        return [
            Heading("The clearest gaps", is_minor=True),
            note(f"{unit}. A gap {BOLD_BY_CHANCE}."),
            Table.of("Gap", map(row, places)),
        ]


def _the_gap(by: Breakdown, clearest: Clearest) -> str:
    between, group = by.headline.between(clearest.values), clearest.group
    gap = (between.groups[group] if group else between.schemes[BALANCED_SCHEME])[clearest.label]
    more, less = map(quoted, clearest.values)
    judge = f" from {quoted(group)}" if group else ""
    size, low, high = (_size(by, value) for value in (gap.value, gap.low, gap.high))
    if by.in_means:
        finding = f"{more} gets a mean rating{judge} that is {size} higher than that of {less}"
    else:
        gets = f"{more} gets the label {quoted(clearest.label)}{judge}"
        finding = f"{gets} {size} percentage points more often than {less} does"
    over = f" over each {short(by.cluster)}" if by.cluster else ""
    sentence = (
        f"{finding} (95% interval{over}: {low} to {high}). That is the clearest gap by "
        f"{short(by.field)}"
    )
    if clearest.is_beyond_chance:
        return Claim(f"{sentence}, and beyond chance.", "gap", [group] if group else [])
    return f"{sentence}, and it may be chance."


def _size(by: Breakdown, gap: float | None, sign: str = "") -> str:
    if gap is None:
        return number(gap)
    return f"{gap:{sign}z.2f}" if by.in_means else f"{gap * 100:{sign}z.0f}"


FINDING = ByField
