"""Whether labels differ by an attribute of the annotators."""

from collections.abc import Mapping
from itertools import islice
from typing import ClassVar

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import NO_COUNTED_LABELS, Finding, NotApplicableError, Records
from lewidi_plugin.stats.bias.gaps import MEAN
from lewidi_plugin.stats.bias.people import PeopleWithValue, by_attribute
from lewidi_plugin.stats.claims import FALSE_CLAIMS, Claim
from lewidi_plugin.telling.blocks import Block, Heading, Table, note
from lewidi_plugin.telling.wording import BOLD_BY_CHANCE, difference, gap_size, interval, quoted

#: By attribute and value.
People = Mapping[str, Mapping[str, PeopleWithValue]]

_MAX_TOLD_ATTRIBUTES = 6
_MAX_COMPARED_LABELS = 6


class ByAttribute(Finding[People]):
    key = setting = "people"
    question = "Do the labels depend on who people are?"
    page = "groups"
    tables: ClassVar = {"people": None}
    asked_for_by = "Give their attributes with --people."

    def compute(self) -> People | None:
        if not self.control.answers.attributes:
            return None
        if (choice := self.control.counted.as_choice) is None:
            raise NotApplicableError(f"People are not compared, as {NO_COUNTED_LABELS}.")
        return by_attribute(choice)

    def answer(self, people: People) -> list[str]:
        told = list(islice(people.items(), _MAX_TOLD_ATTRIBUTES))
        return [_about_attribute(name, values, len(told)) for name, values in told]

    def records(self, people: People, table: str, scheme: str | None) -> Records:
        return [
            {"attribute": attribute, "value": value, **vars(own)}
            for attribute, values in people.items()
            for value, own in values.items()
        ]

    def in_detail(self, people: People) -> list[Block]:
        unit = "" if self.analysis.votes.label_set.is_ordered else ", in percentage points"
        return [
            Heading("By who people are"),
            note(
                "Each person counts once, however many votes they gave. A difference is from the "
                f"other people, on the same items{unit}. It {BOLD_BY_CHANCE}. It describes these "
                "annotators, and need not hold for others."
            ),
            *(self._table(name, values) for name, values in people.items()),
        ]

    def _table(self, attribute: str, values: Mapping[str, PeopleWithValue]) -> Table:
        if self.analysis.votes.label_set.is_ordered:
            rows = [
                (
                    value,
                    f"{own.people:,}",
                    interval(own.mean),
                    difference(own.differences[MEAN], True),
                )
                for value, own in values.items()
                if own.mean
            ]
            return Table((attribute, "People", "Mean rating", "Difference"), rows)
        compared = {label for own in values.values() for label in own.differences}
        labels = [one for one in self.telling.labels if one in compared][:_MAX_COMPARED_LABELS]
        return Table(
            (attribute, "People", *labels),
            [
                (value, f"{own.people:,}", *(difference(own.differences[one]) for one in labels))
                for value, own in values.items()
            ],
        )


def _about_attribute(name: str, values: Mapping[str, PeopleWithValue], attributes: int) -> str:
    """The clearest difference, which counts as one only by Bonferroni's rule."""
    tested = [
        (difference.p, value, key)
        for value, own in values.items()
        for key, difference in own.differences.items()
        if difference.p is not None
    ]
    if not tested:
        return f"By {quoted(name)}, there are too few people to compare."
    p, value, key = min(tested)
    own = values[value]
    in_means = own.mean is not None and key == MEAN
    size = gap_size(own.differences[key], in_means)
    what = f"rate {size}" if in_means else f"give {quoted(key)} {size} points"
    sentence = (
        f"By {quoted(name)}, the clearest difference: the {counted(own.people, 'annotator')} with "
        f"{quoted(value)} {what} against the others, on the same items."
    )
    # Of two values, each one's test is the other's.
    tests = len(tested) * attributes / (2 if len(values) == 2 else 1)
    if p * tests < FALSE_CLAIMS:
        return Claim(f"{sentence} That is beyond chance.", "differs_by_attribute")
    return f"{sentence} That could be chance."


FINDING = ByAttribute
