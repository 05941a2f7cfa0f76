"""The table of `--probabilities`: what the user's own model makes of each item."""

from pathlib import Path

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Floats
from lewidi_plugin.data.names import Spelling, as_number, cell_name
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.kinds.tabulation import PROBABILITY
from lewidi_plugin.readers.source_file import ReadOptions, SourceFile
from lewidi_plugin.readers.sources import naming_the_file
from lewidi_plugin.readers.tables.cells import as_names
from lewidi_plugin.settings import Reading, Settings

#: Rounded probabilities add up to 1 within this.
_TOLERANCE = 0.05


def read_probabilities(path: Path, votes: Votes, settings: Settings) -> Floats:
    """As `probabilities_in`, from a file that has the ids in a column."""
    reading = Reading(encoding=settings.reading.encoding)
    options = ReadOptions(Settings(reading=reading))
    with naming_the_file(path):
        table = SourceFile(path, path.name, options, config=None).table
        named = settings.reading.columns.get("item")
        column = named if isinstance(named, str) and named in table else None
        if (column := column or options.columns.roles(table.columns).get("item")) is None:
            raise InputError(f"it needs a column called item. It has {listing(table.columns)}.")
        return probabilities_in(table.drop(columns=column).set_index(table[column]), votes)


def probabilities_in(table: pd.DataFrame, votes: Votes) -> Floats:
    """Items × labels, with NaN for an item that the table lacks. Its index has the ids, and each
    label's column is called as the label, or so after `p_`. Of two labels, one is enough."""
    columns = _columns_by_label(table, votes)
    cells = table[list(columns.values())].set_axis([cell_name(one).strip() for one in table.index])
    cells = cells.apply(as_names).rename_axis("item").reset_index().drop_duplicates()
    cells = cells.set_index(cells.columns[0])
    if len(twice := cells.index[cells.index.duplicated()]):
        raise InputError(f"The item {twice[0]!r} has two rows of probabilities. Keep one.")
    if not cells.index.isin(list(votes.seeds)).any():
        raise InputError(
            f"The probabilities are of none of the items, such as {listing(votes.items[:3])}. Give "
            "them under the same ids."
        )
    cells = cells.reindex(list(votes.seeds)).fillna("")
    numbers = cells.map(as_number).to_numpy(float)
    found = np.empty((len(cells), len(votes.labels)))
    found[:] = 1 - numbers.sum(axis=1, keepdims=True)
    found[:, list(columns)] = numbers
    is_right = (found >= 0).all(axis=1) & (np.abs(found.sum(axis=1) - 1) < _TOLERANCE)
    if len(wrong := cells.index[~is_right & cells.ne("").any(axis=1)]):
        raise InputError(
            f"The probabilities of the item {wrong[0]!r} are not numbers from 0 to 1 that "
            "add up to "
            "1. Correct them."
        )
    return found


def _columns_by_label(table: pd.DataFrame, votes: Votes) -> dict[int, object]:
    spelling, found = Spelling(votes.labels), dict[int, object]()
    for column in table.columns:
        name = cell_name(column).strip()
        plain = name[len(PROBABILITY) :] if name.lower().startswith(PROBABILITY) else name
        if (code := max(spelling.code(name), spelling.code(plain))) != MISSING:
            found.setdefault(code, column)
    if len(found) < len(votes.labels) - (len(votes.labels) == 2):
        raise InputError(
            f"The probabilities need a column for each of {listing(votes.labels)}, and have "
            f"{listing(map(str, table.columns))}. Name them as the labels."
        )
    return found
