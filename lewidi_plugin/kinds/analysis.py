"""`Analysis`: what is known of one control's votes, whatever their kind."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from lewidi_plugin.data.arrays import Floats, Ints, Mask
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution
from lewidi_plugin.stats.aggregation.imputation import Imputation
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAIN_SCHEMES, MAJORITY_SCHEME
from lewidi_plugin.stats.aggregation.ties import Labels
from lewidi_plugin.stats.aggregation.withholding import (
    given_out,
    has_unequal_voices,
    hiding_groups,
    withheld_schemes,
)
from lewidi_plugin.stats.annotators.carelessness import Checks, Flag, Pace
from lewidi_plugin.stats.annotators.checks import CheckResults
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.certainty import certainty

#: Each measure's key → its value. Every kind has "krippendorff_alpha".
Agreement = dict[str, Estimate]
#: An entry of `items` in the JSON.
ItemResult = dict[str, Any]

#: The keys of the JSON under which figures stand by scheme.
_BY_SCHEME = ("schemes", "scheme_shifts", "ties", "overruled", "overruled_in_ties", "support")

CERTAINTY_DECIMALS = 3
#: Only a ruling is certain.
_SUREST = 0.999


class Person(Protocol):
    """What every kind knows of an annotator."""

    @property
    def votes(self) -> int: ...
    @property
    def group(self) -> str | None: ...
    @property
    def time(self) -> Pace | None: ...
    @property
    def checks(self) -> Checks | None: ...
    @property
    def flags(self) -> Sequence[Flag]: ...


class Group(Protocol):
    """What every kind knows of a group. `overruled` counts items, by scheme."""

    @property
    def members(self) -> tuple[str, ...]: ...
    @property
    def coverage(self) -> float: ...
    @property
    def agreement(self) -> Agreement: ...
    @property
    def overruled(self) -> dict[str, int]: ...
    @property
    def overruled_in_ties(self) -> dict[str, int]: ...


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(ABC):
    """Arrays have one row for each of `votes.items`."""

    #: The key under which a ruling holds its answer.
    answer_key: ClassVar[str] = "label"

    votes: Votes
    agreement: Agreement
    annotators: Mapping[str, Person]
    groups: Mapping[str, Group]
    group_pairs: Sequence[Any]
    #: Each scheme's result for all items, in the kind's own form.
    schemes: Mapping[str, Any]
    warnings: list[Caution]
    #: With the scheme `balanced_imputed`, how well each group's label is predicted.
    imputation: dict[str, Imputation] | None = field(default=None, kw_only=True)

    def __repr__(self) -> str:
        return f"<Analysis of {self.votes!r}>"

    @property
    @abstractmethod
    def labels(self) -> tuple[str, ...]:
        """Those that an answer can use."""

    @property
    @abstractmethod
    def contention(self) -> Floats:
        """How contested each item is, from 0 where all votes are the same to 1."""

    @property
    @abstractmethod
    def check_results(self) -> CheckResults: ...

    @abstractmethod
    def tied(self, scheme: str) -> Mask:
        """The items on which the rule for ties decided anything."""

    @abstractmethod
    def overruled(self, group: str, scheme: str) -> Mask:
        """The items on which the scheme's label, as it is written, is not what most of the group
        gave. A tie that went against the group is among them."""

    @abstractmethod
    def goes_against(self, group: str, item: int, answer: Any) -> bool:
        """Whether a ruling for this answer would overrule the group."""

    @abstractmethod
    def with_label(self, code: int) -> Mask:
        """The items on which someone used that one of `labels`."""

    def departs(self, person: int, own: int, theirs: int) -> Mask:
        """The items on which the person used one of `labels`, and their colleagues another."""
        return self.with_label(own) & self.with_label(theirs) & self.stands_alone(person)

    @abstractmethod
    def stands_alone(self, person: int) -> Mask:
        """The items on which colleagues voted, and none did as the person did."""

    def has_an_ally(self, name: str) -> bool:
        """Whether some colleague agrees with the person as well as the others do with each
        other."""
        return False

    @abstractmethod
    def agreement_on(self, items: Mapping[str, Mask]) -> dict[str, Agreement]:
        """The agreement on each of these sets of items."""

    @abstractmethod
    def label_shares(self) -> Mapping[str, Labels]:
        """By scheme, the soft labels of `votes.as_choice`."""

    @abstractmethod
    def with_ties_unbroken(self) -> Self: ...

    @abstractmethod
    def _ruled(self, item: int) -> Any:
        """The item's ruling, as it is written."""

    @abstractmethod
    def _about_item(self, index: int) -> ItemResult:
        """At least `soft` and `hard`, each by scheme, and `tied`."""

    @abstractmethod
    def _figures(self) -> dict[str, Any]:
        """The keys of the JSON that only this kind has."""

    @property
    def alpha(self) -> Estimate:
        return self.agreement["krippendorff_alpha"]

    @cached_property
    def withheld_schemes(self) -> frozenset[str]:
        """Those that no output may show, as the groups that decide them were taken out."""
        return withheld_schemes(self.votes)

    @cached_property
    def shown_schemes(self) -> dict[str, Any]:
        return {name: self.schemes[name] for name in given_out(self.schemes, self.votes)}

    @property
    def main_scheme(self) -> str:
        """The one that gives the items their labels."""
        return main_scheme(self.shown_schemes)

    @property
    def share_scheme(self) -> str:
        """The one under which the shares of the labels are told."""
        return MAJORITY_SCHEME if self.withheld_schemes else BALANCED_SCHEME

    @cached_property
    def decided_by(self) -> NDArray[np.str_]:
        """For each item, what gave it the label of the main scheme."""
        votes = self.votes
        return np.select(
            [votes.is_ruled, votes.is_unanimous, self.tied(self.main_scheme)],
            ["ruling", "unanimous", "tie"],
            BALANCED_SCHEME if BALANCED_SCHEME in self.shown_schemes else MAJORITY_SCHEME,
        )

    @cached_property
    def certainty(self) -> Floats | None:
        """For each item, the chance that its label would stand with many more votes. A ruling does.

        It is None wherever the balanced labels are withheld, as it shows the groups as they do.
        """
        is_hidden = BALANCED_SCHEME not in self.schemes and has_unequal_voices(self.votes)
        if is_hidden or self.withheld_schemes:
            return None
        chances = certainty(self.votes, self._hard_codes()).round(CERTAINTY_DECIMALS)
        return np.where(self.votes.is_ruled, 1.0, chances.clip(max=_SUREST))

    def certainty_under(self, scheme: str) -> Floats | None:
        """It is NaN where that scheme's label is not the one that the certainty is of."""
        if self.certainty is None or scheme == self.main_scheme:
            return self.certainty
        return np.where(self._differs_from_main(scheme), np.nan, self.certainty)

    def _differs_from_main(self, scheme: str) -> Mask:
        return self.votes.is_ruled

    def _hard_codes(self) -> Ints | None:
        """What the votes decide on each of `votes.decisions`, if a tie can go either way."""
        return None

    @property
    def doubt(self) -> Floats:
        """How much each item needs a ruling, as far as its votes go."""
        return self.contention

    def finished(self, min_votes: int) -> Mask:
        """Items with enough votes that the label stream will not serve again."""
        return self.votes.closed & (self.votes.sizes >= min_votes)

    def most_contested_first(self) -> Ints:
        """All items. The open ones come last, in an order that says nothing of their labels."""
        contention = np.where(self.votes.closed, self.contention.round(9), -1)
        return np.lexsort((-self.votes.sizes, -contention))

    def most_pressing_first(self) -> Ints:
        """Ties between groups, items on which a group is overruled, and the others, each with the
        most doubtful first. Rulings do not change it."""
        order, closed = self.most_contested_first(), self.votes.closed
        urgency = (2 * self.ties_between_groups + self.overrules_a_group) * closed
        doubt = np.where(closed, self.doubt.round(9), -1)
        return order[np.lexsort((-doubt[order], -urgency[order]))]

    @cached_property
    def ties_between_groups(self) -> Mask:
        """Not those on which all groups are split alike."""
        groups = self.votes.by_group.values()
        voices = sum(own.sizes > 0 for own in groups)
        one_is_sure = np.any([own.is_unanimous & (own.sizes > 0) for own in groups], axis=0)
        differ = np.greater(voices, 1) & (one_is_sure | self.overrules_a_group)
        return np.asarray(self.tied(self.share_scheme) & differ)

    @cached_property
    def overrules_a_group(self) -> Mask:
        """The items on which the majority or the balanced label does."""
        found = np.zeros(len(self.votes.items), dtype=bool)
        for group in self.groups:
            for scheme in {MAJORITY_SCHEME, self.share_scheme}:
                found |= self.overruled(group, scheme)
        return found

    def hiding_groups(self) -> Self:
        """Without the schemes that give groups or weights away, `final` too if it follows them."""
        kept = hiding_groups(self.schemes, self.votes)
        return replace(self, schemes={name: self.schemes[name] for name in kept})

    def ruling(self, item: int) -> dict[str, Any] | None:
        rulings = self.votes.rulings
        if rulings is None or not rulings.is_given[item]:
            return None
        author = self.votes.team.rows[rulings.adjudicator[item]].name
        ruling = {self.answer_key: self._ruled(item), "stale": rulings.stale(item), "by": author}
        kept = rulings.kept.get(self.votes.items[item])
        return ruling | ({"at": kept.at or None, "note": kept.note} if kept else {})

    def item(self, index: int) -> ItemResult:
        """Its entry of `items` in the JSON."""
        votes = self.votes
        result = {"id": votes.items[index], "votes": int(votes.sizes[index])}
        result |= self._about_item(index)
        if self.certainty is not None:
            result["certainty"] = float(self.certainty[index])
        if votes.rulings and not self.withheld_schemes:
            result["decided_by"] = str(self.decided_by[index])
        if ruling := self.ruling(index):
            result["ruling"] = ruling
        return result

    def hard_labels(self, scheme: str) -> list[Any]:
        """Each item's answer under a scheme, as it is written."""
        return [self._about_item(item)["hard"][scheme] for item in range(len(self.votes.items))]

    def items(self) -> Iterator[ItemResult]:
        """Each item's results in turn, as `item` gives them."""
        return map(self.item, range(len(self.votes.items)))

    def to_dict(self, *, items: bool = True) -> dict[str, Any]:
        """The control's entry in the JSON, but for the findings."""
        document = {
            "labels": self.labels,
            "counts": self.votes.totals,
            "ignored": dict(self.votes.ignored),
            "ties": {name: int(self.tied(name).sum()) for name in self.schemes},
            "agreement": self.agreement,
            **self._figures(),
            "annotators": self.annotators,
            "groups": self.groups,
            "group_pairs": self.group_pairs,
            "warnings": self.warnings,
        }
        return dict(
            self.as_plain_data(document), **({"items": list(self.items())} if items else {})
        )

    def as_plain_data(self, figures: Any) -> Any:
        """For the JSON, and so without what stands under a withheld scheme."""
        return _without_schemes(as_plain_data(figures), self.withheld_schemes)


def main_scheme(schemes: Collection[str]) -> str:
    return next(name for name in MAIN_SCHEMES if name in schemes)


def as_plain_data(value: Any) -> Any:
    """As JSON can hold it: dataclasses become dicts, and NaN becomes None."""
    if isinstance(value, Estimate):
        known = {key: part for key, part in vars(value).items() if part is not None}
        return {"value": value.value} | known
    if is_dataclass(value):
        return {part.name: as_plain_data(getattr(value, part.name)) for part in fields(value)}
    if isinstance(value, dict):
        return {key: as_plain_data(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [as_plain_data(entry) for entry in value]
    if isinstance(value, float) and math.isnan(value):
        return None
    return value


def _without_schemes(document: Any, schemes: Collection[str]) -> Any:
    if isinstance(document, list) and schemes:
        return [_without_schemes(part, schemes) for part in document]
    if not isinstance(document, dict) or not schemes:
        return document
    return {
        key: {name: own for name, own in part.items() if name not in schemes}
        if key in _BY_SCHEME and isinstance(part, dict)
        else _without_schemes(part, schemes)
        for key, part in document.items()
    }
