"""Items by the value of a data field."""

from collections import Counter

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Mask
from lewidi_plugin.data.names import Spelling, as_name, comparable, natural_order
from lewidi_plugin.data.texts import encodable
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing

MAX_VALUES = 30
NO_VALUE = "(none)"


def items_by_value(votes: Votes, field: str | None) -> dict[str, Mask]:
    """Each value of the field → which items have it. An item can have a list of values.

    Spellings that differ in case or spacing are one value, under the most frequent of them.
    """
    if not field or not len(votes.items):
        return {}
    column = Spelling([str(name) for name in votes.data.columns]).code(field)
    if column == MISSING:
        raise InputError(
            f"No item has the field {field!r}. Give --by one of {listing(votes.data.columns)}."
        )
    cells = pd.Series(votes.data.iloc[:, column].to_numpy(object), dtype=object).explode()
    written = cells.where(cells.notna(), "").map(lambda cell: encodable(as_name(cell).strip()))

    counts = Counter(written)
    usual: dict[str, str] = {}
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        if spelling:
            usual.setdefault(comparable(spelling), spelling)
    if len(usual) > MAX_VALUES:
        raise InputError(
            f"The field {field!r} has {len(usual):,} different values. "
            f"Give --by one with at most {MAX_VALUES}."
        )
    value_of = written.map({one: usual.get(comparable(one), NO_VALUE) for one in counts})
    blank_last = sorted(natural_order(value_of), key=lambda value: value == NO_VALUE)
    items = np.arange(len(votes.items))
    return {value: np.isin(items, value_of.index[value_of == value]) for value in blank_last}
