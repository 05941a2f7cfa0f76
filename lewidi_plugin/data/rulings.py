"""Rulings settle an item, and count as no vote. They are the answers of adjudicators' accounts,
or are given to lewidi, which keeps them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Ints, Mask
from lewidi_plugin.data.times import certain_orders

#: A column of `Answers.rows` that says whether a ruling is stale, where the times are gone.
STALE_COLUMN = "is_stale"

_STALE = 1
_CURRENT = 0


#: The author of a ruling whose own is not known, or is not to be shown.
LEAD = "lead"


@dataclass(frozen=True)
class KeptRuling:
    """One entry in a book of rulings. A later one on the same control and item takes its place."""

    control: str
    item: str
    #: As its kind writes it. None withdraws the ruling before.
    answer: Any
    author: str = LEAD
    #: ISO 8601, or empty.
    at: str = ""
    note: str = ""
    #: A digest of the votes that its author saw, or empty.
    votes: str = ""


def in_force(entries: Iterable[KeptRuling], control: str) -> dict[str, KeptRuling]:
    """By item."""
    latest = {one.item: one for one in entries if one.control == control}
    return {item: one for item, one in latest.items() if one.answer is not None}


@dataclass(frozen=True)
class Rulings:
    """Each item's latest ruling. All arrays have -1 for an item without one."""

    label: Ints
    #: The row of its author in the table of annotators.
    adjudicator: Ints
    #: 1 if a vote has come or changed since, 0 if none has, and -1 if the source does not say.
    staleness: Ints
    #: Their rows of the source, indexed by item. Only those of all items have them.
    details: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: By item's id, those that lewidi keeps.
    kept: Mapping[str, KeptRuling] = field(default_factory=dict)

    @cached_property
    def is_given(self) -> Mask:
        return np.not_equal(self.label, MISSING)

    @property
    def is_stale(self) -> Mask:
        return np.equal(self.staleness, _STALE)

    @property
    def settles(self) -> Mask:
        return self.is_given & ~self.is_stale

    @property
    def count(self) -> int:
        return int(self.is_given.sum())

    def stale(self, item: int) -> bool | None:
        return None if self.staleness[item] == MISSING else bool(self.staleness[item] == _STALE)

    def of_items(self, items: Ints) -> Self:
        arrays = self.label[items], self.adjudicator[items], self.staleness[items]
        return type(self)(*arrays, kept=self.kept)

    def recoded(self, new_code: Ints) -> Self:
        return replace(self, label=new_code[self.label])


def staleness(rulings: pd.DataFrame, votes: pd.DataFrame, ruling_of_vote: Ints) -> Ints:
    """For each row of `rulings`, as `Rulings.staleness` has it.

    `votes` are the rows of the votes on those items, and `ruling_of_vote` is each one's ruling.
    """
    if STALE_COLUMN in rulings:
        return _coded(rulings[STALE_COLUMN].eq(True), rulings[STALE_COLUMN].eq(False))
    if "updated_at" not in rulings:
        return np.full(len(rulings), MISSING)

    def of_any_vote(condition: Mask) -> Mask:
        return np.bincount(ruling_of_vote, condition, minlength=len(rulings)) > 0

    is_stale = np.ones(len(rulings), dtype=bool)
    is_current = np.ones(len(rulings), dtype=bool)
    # A date such as 01/02/2026 has two readings, and both must give the same answer.
    for times in certain_orders(pd.concat([rulings["updated_at"], votes["updated_at"]])):
        ruled_at, voted_at = np.split(times, [len(rulings)])
        later_by = voted_at - ruled_at[ruling_of_vote]
        is_stale &= of_any_vote(later_by > 0)
        is_current &= ~of_any_vote((later_by > 0) | np.isnan(later_by))
    return _coded(is_stale, is_current)


def _coded(is_stale: "Mask | pd.Series[bool]", is_current: "Mask | pd.Series[bool]") -> Ints:
    return np.select([is_stale, is_current], [_STALE, _CURRENT], MISSING)
