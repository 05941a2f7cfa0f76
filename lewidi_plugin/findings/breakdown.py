"""Whether a data field's values are labelled differently, and whether that depends on who
labels."""

from collections.abc import Container, Sequence
from typing import ClassVar

from lewidi_plugin.data.fields import items_by_value
from lewidi_plugin.findings.finding import NO_COUNTED_LABELS, Finding, Records
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME
from lewidi_plugin.stats.bias.breakdown import breakdown
from lewidi_plugin.stats.bias.gaps import (
    HARD_MAJORITY,
    MEAN,
    Breakdown,
    Gap,
    LabelGap,
    Shares,
    ValueShares,
)
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.telling.blocks import (
    MAX_BRIEF_ROWS,
    Beside,
    Block,
    Dots,
    Heading,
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
    short,
    told_apart,
)

MAX_SHOWN_GAPS = 6
_MAX_NAMED_GAPS = 5


class ByField(Finding[Breakdown]):
    key = "by"
    setting = "by"
    question = "Does the measured bias depend on who labels?"
    page = "breakdown"
    tables: ClassVar = {"breakdown": "value", "gaps": None}
    asked_for_by = "Name a data field with --by."

    def __init__(self, control: ControlStudy, field: str | None = None) -> None:
        super().__init__(control)
        self.field = control.settings.by if field is None else field

    def compute(self) -> Breakdown | None:
        """Where the answers have too many labels to count, only their agreement is compared."""
        if not self.field:
            return None
        by_value = items_by_value(self.control.counted, self.field)
        agreement = self.analysis.agreement_on(by_value)
        if choice := self.analysis.votes.as_choice:
            return breakdown(choice, self.analysis.label_shares(), self.field, by_value, agreement)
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
        clearest = next(iter(by.headline.clearest(1)), None)
        if clearest is None:
            return []
        return [_the_gap(by, clearest), _whose_gap(by, clearest, self.analysis.withheld_schemes)]

    def in_brief(self, by: Breakdown) -> list[Block]:
        labels, shown = self._labels[:MAX_BRIEF_ROWS], told_apart(by.values, 24)
        rows = [(shown[value], *self._cells(own, labels)) for value, own in by.values.items()]
        title = f"{short(self.control.name, 12)} by {short(by.field, 16)}"
        headings = (title, "Items", *told_apart(labels, 10).values(), "α")
        return [Table(headings, rows), *super().in_brief(by)]

    def records(self, by: Breakdown, table: str, scheme: str | None) -> Records:
        scheme = scheme or self.analysis.share_scheme
        if table == "breakdown":
            return {
                value: {"items": own.items, "share": own.schemes.get(scheme, {}), **own.agreement}
                for value, own in by.values.items()
            }
        return [
            {"first": gap.values[0], "second": gap.values[1], "label": label, "gap": size}
            | {"group": {name: own[label] for name, own in gap.groups.items()}}
            for gap in by.headline.gaps
            for label, size in gap.schemes.get(scheme, {}).items()
        ]

    def in_detail(self, by: Breakdown) -> list[Block]:
        labels, scheme = self.telling.labels if self._labels else [], self.analysis.share_scheme
        rows = []
        for value, own in by.values.items():
            mean = number(by.in_means.values[value].schemes[scheme][MEAN]) if by.in_means else ""
            rows.append((value, *self._cells(own, labels), mean))
        shares = (
            f"{self.telling.share_meaning} under the scheme {scheme}, and the " if labels else ""
        )
        blocks: list[Block] = [
            Heading(f"By {by.field}"),
            note(f"Each value's {shares}agreement on its items."),
            Table((by.field, "Items", *labels, "α", "Mean"), rows),
        ]
        gaps = by.headline.clearest(MAX_SHOWN_GAPS)
        return [*blocks, self._plots(by, gaps[0]), *self._gaps(by, gaps)] if gaps else blocks

    @property
    def _labels(self) -> tuple[str, ...]:
        return self.analysis.labels if self.analysis.votes.as_choice else ()

    def _cells(self, own: ValueShares, labels: Sequence[str]) -> list[str]:
        shares = (percent(own.schemes[self.analysis.share_scheme][label]) for label in labels)
        return [f"{own.items:,}", *shares, interval(own.agreement["krippendorff_alpha"])]

    def _by_scheme(self, gap: Gap) -> dict[str, Shares]:
        withheld = self.analysis.withheld_schemes
        return {name: own for name, own in gap.schemes.items() if name not in withheld}

    def _plots(self, by: Breakdown, clearest: LabelGap) -> Block:
        gap, label, values = clearest.gap, clearest.label, by.headline.values
        series = {
            scheme: [own.schemes[scheme][label] for own in values.values()]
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

    def _gaps(self, by: Breakdown, gaps: Sequence[LabelGap]) -> list[Block]:
        rows = [
            (
                with_note(one.label, " minus ".join(map(isolated, one.gap.values))),
                *(
                    difference(own[one.label], by.in_means is not None)
                    for own in (*one.gap.groups.values(), *self._by_scheme(one.gap).values())
                ),
            )
            for one in gaps
        ]
        unit = "In steps of the scale" if by.in_means else "In percentage points"
        return [
            Heading("The clearest gaps", is_minor=True),
            note(f"{unit}. A gap {BOLD_BY_CHANCE}."),
            Table(("Gap", *gaps[0].gap.groups, *self._by_scheme(gaps[0].gap)), rows),
        ]


def _the_gap(by: Breakdown, clearest: LabelGap) -> str:
    gap = clearest.estimate
    more, less = map(quoted, clearest.gap.values)
    judge = "" if clearest.group is None else f" from {quoted(clearest.group)}"
    size, low, high = (_size(by, value) for value in (gap.value, gap.low, gap.high))
    if by.in_means:
        finding = f"{more} gets a mean rating{judge} that is {size} higher than that of {less}"
    else:
        gets = f"{more} gets the label {quoted(clearest.label)}{judge}"
        finding = f"{gets} {size} percentage points more often than {less} does"
    certainty = "beyond chance" if by.headline.stands_out(clearest.gap, gap) else "it may be chance"
    return (
        f"{finding} (95% interval: {low} to {high}). "
        f"That is the clearest gap by {short(by.field)}, and {certainty}."
    )


def _whose_gap(by: Breakdown, clearest: LabelGap, withheld: Container[str]) -> str:
    gap, label = clearest.gap, clearest.label
    sizes = {"by majority vote": gap.schemes[HARD_MAJORITY]}
    if gap.groups:
        if BALANCED_SCHEME not in withheld:
            sizes["with the groups balanced"] = gap.schemes[BALANCED_SCHEME]
        others = [group for group in gap.groups if group != clearest.group]
        sizes |= {f"from {quoted(group)}": gap.groups[group] for group in others}
    people = [name for name, own in gap.annotators.items() if own[label].value is not None]
    if len(people) > 1:
        people.sort(key=lambda name: gap.annotators[name][label].value or 0)
        sizes |= {f"from {quoted(name)}": gap.annotators[name] for name in (people[-1], people[0])}

    shifts = list(gap.group_shifts.values()) or [gap.scheme_shifts[BALANCED_SCHEME]]
    is_shifted = any(by.headline.stands_out(gap, shift[label]) for shift in shifts) or any(
        by.headline.stands_out(gap, shift[label], among=len(people))
        for shift in gap.annotator_shifts.values()
    )
    told = ", ".join(
        [f"{_size(by, own[label].value)} {whose}" for whose, own in sizes.items()][:_MAX_NAMED_GAPS]
    )
    if not is_shifted and not gap.groups and len(people) < 2:
        return (
            f"It is {told}. Too few people have enough votes to tell if that depends on who labels."
        )
    depends = "depends" if is_shifted else "does not clearly depend"
    return f"It {depends} on whose labels count: it is {told}."


def _size(by: Breakdown, gap: float | None) -> str:
    if by.in_means or gap is None:
        return number(gap)
    return number(gap * 100, decimals=0)


FINDING = ByField
