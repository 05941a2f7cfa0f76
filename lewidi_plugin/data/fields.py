"""Items by the value of a data field."""

from collections import Counter

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import Mask
from lewidi_plugin.data.labels import Spelling, as_name, fold, natural_order
from lewidi_plugin.data.texts import encodable
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing

MAX_VALUES = 30
NO_VALUE = "(none)"


def slices(votes: Votes, field: str | None) -> dict[str, Mask]:
    """Spellings that differ in case or spacing are one value. An item can have a list of values."""
    if not field or not len(votes.items):
        return {}
    if (column := Spelling(list(map(str, votes.data.columns))).code(field)) < 0:
        raise InputError(
            f"No item has the field {field!r}. Give --by one of {listing(votes.data.columns)}."
        )
    cells = pd.Series(votes.data.iloc[:, column].to_numpy(object), dtype=object).explode()
    written = cells.where(cells.notna(), "").map(_name)
    usual: dict[str, str] = {"": NO_VALUE}
    for value, _ in sorted(Counter(written).items(), key=lambda entry: (-entry[1], entry[0])):
        usual.setdefault(fold(value), value)
    if len(usual) - 1 > MAX_VALUES:
        raise InputError(
            f"The field {field!r} has {len(usual) - 1:,} different values. "
            f"Give --by one with at most {MAX_VALUES}."
        )
    named = written.map({value: usual[fold(value)] for value in set(written)})
    every = np.arange(len(votes.items))
    values = sorted(natural_order(named), key=lambda value: value == NO_VALUE)
    return {value: np.isin(every, named.index[named == value]) for value in values}


def _name(value: object) -> str:
    return encodable(as_name(value).strip())
