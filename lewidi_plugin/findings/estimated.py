"""The figures that the items would give with all their votes, where a plan chose among them."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import ClassVar

from lewidi_plugin.data.arrays import divide
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import Finding
from lewidi_plugin.findings.plans import about_picking
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.cautions import about_coverage
from lewidi_plugin.stats.estimation.estimated import Estimated
from lewidi_plugin.stats.planning.adaptive import ALL_VOTES_CHANCE, SECOND_VOTE_CHANCE
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.telling.blocks import (
    MAX_SHOWN_ROWS,
    Block,
    Heading,
    Inline,
    Table,
    note,
    strong,
    with_note,
)
from lewidi_plugin.telling.wording import ALPHA, interval, number, percent, percent_interval, quoted

_MAX_NAMED_LABELS = 4
_MAX_NAMED_GROUPS = 3


class WithAllVotes(Finding[Estimated]):
    key = "estimated"
    tables: ClassVar = {"estimated": None}
    asked_for_by = "It is for votes that were collected by --plan or --adaptive."
    question = "What would all the votes give?"
    page = "plan"

    def compute(self) -> Estimated | None:
        return self.control.estimated

    def answer(self, estimated: Estimated) -> list[str]:
        if estimated.alpha.value is None:
            return [
                "A plan chose which items got more votes, which can bias the figures. They are not "
                f"corrected, as {estimated.alpha.why}."
            ]
        sentences = [f"Estimated, as if each item had all its votes: α is {_figures(estimated)}."]
        planned_for = {plan.group for plan in self.control.collection.for_groups}
        for name in [name for name in estimated.groups if name in planned_for][:_MAX_NAMED_GROUPS]:
            if rates := _rates(estimated.groups[name].label_rates):
                sentences.append(f"{quoted(name)} would give {rates}.")
        return [" ".join([*sentences, "Quote these: the other figures are as counted."])]

    def in_detail(self, estimated: Estimated) -> list[Block]:
        if estimated.alpha.value is None:
            return []
        rows: list[Sequence[Inline]] = [
            (ALPHA.title, strong(interval(estimated.alpha)), number(self.analysis.alpha))
        ]
        if choice := self.control.counted.as_choice:
            rows += self._rate_rows(choice, estimated.label_rates, "Its share of the votes")
            for name, group in islice(estimated.groups.items(), MAX_SHOWN_ROWS):
                unsure = {
                    label: own for label, own in group.label_rates.items() if own.low != own.high
                }
                rows += self._rate_rows(choice.by_group[name], unsure, f"By {name} alone")
        return [
            Heading("With all the votes"),
            note(
                "A plan gave more votes to some items, so counting them as they are misleads. "
                "These are the figures that the same items would give with all their votes."
            ),
            Table(("Figure", "Estimated", "As counted"), rows),
        ]

    def _rate_rows(
        self, votes: Votes, rates: Mapping[str, Estimate], whose: str
    ) -> list[Sequence[Inline]]:
        labels = votes.label_set
        as_counted = divide(votes.counts.sum(axis=0) @ labels.outcomes, len(votes), 0.0)
        return [
            (with_note(label, whose), strong(percent_interval(rates[label])), percent(rate))
            for label, rate in zip(labels.columns, as_counted, strict=True)
            if label in rates and label in self.telling.labels
        ]


def about_collection(control: ControlStudy) -> list[str]:
    """For the readers of a data set. It names no group."""
    collection, estimated = control.collection, control.estimated
    sentences = about_picking(control)
    if collection.most_votes:
        sentences.append(
            f"Items got votes until those settled them, up to {collection.most_votes}. At random, "
            f"{SECOND_VOTE_CHANCE:.0%} got two in any case, and {ALL_VOTES_CHANCE:.1%} got all."
        )
    if votes := sum(len(plan.items) for plan in collection.for_anyone):
        sentences.append(
            f"Plans asked for {counted(votes, 'more vote')}, on doubtful items and random ones."
        )
    if votes := sum(len(plan.items) for plan in collection.for_groups):
        sentences.append(
            f"Plans drew {counted(votes, 'item')} for a group of annotators, more often where its "
            "label was hard to foresee."
        )
    if about_coverage(control.counted):
        sentences.append("A group of annotators has seen only part of the items.")
    if estimated and estimated.alpha.value is not None:
        sentences.append(
            "Choosing items by their votes biases the table below. With all their votes, the "
            f"source's items would give an estimated α of {_figures(estimated)}."
        )
    return sentences


def _figures(estimated: Estimated) -> str:
    return ", with ".join(filter(None, [interval(estimated.alpha), _rates(estimated.label_rates)]))


def _rates(rates: Mapping[str, Estimate]) -> str:
    known = [label for label, rate in rates.items() if rate.value is not None]
    commonest = sorted(known, key=lambda label: -(rates[label].value or 0))[:_MAX_NAMED_LABELS]
    return ", ".join(f"{quoted(label)} {percent_interval(rates[label])}" for label in commonest)


FINDING = WithAllVotes
