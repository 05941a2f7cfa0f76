"""Items by the value of a data field."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Ints, Mask
from lewidi_plugin.data.names import Spelling, as_name, comparable, natural_order
from lewidi_plugin.data.texts import encodable
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing

MAX_VALUES = 30
NO_VALUE = "(none)"
#: Between the names of several fields, and between their values.
CROSSED = " × "

#: So many items are enough to tell that a field has too many values.
_SAMPLED_ITEMS = 500


class FieldValues:
    """The values that items have in one field. An item can have a list of them.

    Spellings that differ in case or spacing are one value, under the most frequent of them.
    """

    def __init__(self, data: pd.DataFrame, field: str) -> None:
        #: As the data has it.
        self.field = required_field(data, field)
        written = _written(data[self.field])
        counts = Counter(written)
        usual: dict[str, str] = {}
        for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
            usual.setdefault(_gist(spelling), spelling or NO_VALUE)
        #: Each value, in its usual spelling.
        self.values = list(usual.values())
        self._code_of = {gist: code for code, gist in enumerate(usual)}
        self._codes = written.map({one: self._code_of[_gist(one)] for one in counts}).to_numpy()
        self._owners = written.index.to_numpy()
        self._items = len(data)

    def __len__(self) -> int:
        return len(self.values) - (NO_VALUE in self._code_of)

    @property
    def first(self) -> Ints:
        """Each item's first value, by its place in `in_order`."""
        place_of = {value: place for place, value in enumerate(self.in_order())}
        codes = np.zeros(self._items, dtype=int)
        codes[self._owners[::-1]] = self._codes[::-1]
        return np.array([place_of[value] for value in self.values], dtype=int)[codes]

    @property
    def clusters(self) -> Ints:
        """A code for each item, by its first value. An item without one is a cluster of its own."""
        codes, alone = self.first, len(self.values) + np.arange(self._items)
        return np.unique(np.where(codes == len(self), alone, codes), return_inverse=True)[1]

    def in_order(self) -> list[str]:
        return sorted(natural_order(self.values), key=lambda value: value == NO_VALUE)

    def items_with(self, value: str) -> Mask:
        chosen = np.zeros(self._items, dtype=bool)
        chosen[self._owners[self._codes == self._code_of.get(_gist(value), MISSING)]] = True
        return chosen


def field_named(data: pd.DataFrame, name: str) -> str | None:
    """In any letter case."""
    column = Spelling([str(one) for one in data.columns]).code(name)
    return None if column == MISSING else str(data.columns[column])


def required_field(data: pd.DataFrame, name: str) -> str:
    if (field := field_named(data, name)) is None:
        raise InputError(
            f"No item has the field {listing([name])}. Use one of {listing(data.columns)}."
        )
    return field


def refuse_changing_sides(rows: pd.DataFrame, systems: Sequence[str], remedy: str) -> None:
    """`rows` has data fields by item, for an item perhaps several times."""
    for field in filter(None, (field_named(rows, name) for name in systems)):
        names = rows[field].dropna().astype(str).map(comparable)
        differs = names[names.ne("")].groupby(level=0).nunique().drop("", errors="ignore") > 1
        if differs.any():
            raise InputError(
                f"The item {differs.idxmax()!r} has several systems under {field!r}, so “left” "
                f"would mean different things. {remedy}"
            )


def items_by_value(votes: Votes, fields: Sequence[str]) -> dict[str, Mask]:
    """Each value of the field, or each combination of the fields' values → which items have it."""
    if not fields or not len(votes.items):
        return {}
    found = {"": np.ones(len(votes.items), dtype=bool)}
    for place, field in enumerate(fields):
        values = FieldValues(votes.data, field)
        if len(values) > MAX_VALUES:
            raise InputError(
                f"The field {field!r} has {len(values):,} different values. "
                f"Split by one with at most {MAX_VALUES}."
            )
        own = {value: values.items_with(value) for value in values.in_order()}
        found = {
            f"{earlier}{CROSSED * bool(place)}{value}": items & theirs
            for earlier, items in found.items()
            for value, theirs in own.items()
            if (items & theirs).any()
        }
        if place and len(found) > MAX_VALUES:
            raise InputError(
                f"The fields {listing(fields)} have more than {MAX_VALUES} combinations. Split by "
                "fewer, or use `lewidi score`."
            )
    return found


def fields_with_few_values(votes: Votes) -> dict[str, list[str]]:
    """The fields that results can be split by, each with its values."""
    found = {}
    for field, cells in votes.data.items():
        sample = _written(cells.iloc[:_SAMPLED_ITEMS]).map(comparable)
        if sample.nunique() > MAX_VALUES + 1:
            continue
        values = FieldValues(votes.data, str(field))
        # A field in which every item has its own value, as in a small pilot, is a text or an id.
        if len(values) <= MAX_VALUES and 1 < len(values.values) < len(votes.items):
            found[str(field)] = values.in_order()
    return found


def _written(column: "pd.Series[Any]") -> "pd.Series[str]":
    """A row for each value, with its item's code as the index."""
    cells = pd.Series(column.to_numpy(object), dtype=object).explode()
    return cells.where(cells.notna(), "").map(lambda cell: encodable(as_name(cell).strip()))


def _gist(value: str) -> str:
    return comparable(value) or NO_VALUE
