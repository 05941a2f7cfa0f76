"""The table of `--probabilities`: what the user's own model makes of each item."""

from pathlib import Path

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Floats
from lewidi_plugin.data.names import Spelling, as_number, cell_name, name_gist
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.kinds.tabulation import PROBABILITY
from lewidi_plugin.readers.source_file import ReadOptions, SourceFile
from lewidi_plugin.readers.sources import naming_the_file
from lewidi_plugin.readers.tables.cells import as_names
from lewidi_plugin.settings import Reading, Settings

#: Each probability may be rounded by this much.
_ROUNDING = 0.0501


def read_probabilities(path: Path, votes: Votes, settings: Settings) -> Floats:
    """As `probabilities_in`, from a file that has the ids in a column."""
    reading = Reading(encoding=settings.reading.encoding)
    options = ReadOptions(Settings(reading=reading))
    with naming_the_file(path):
        table = SourceFile(path, path.name, options, config=None).table
        named = settings.reading.columns.get("item")
        column = named if isinstance(named, str) and named in table else None
        column = column or options.columns.roles(table.columns).get("item")
        if column is None and _is_unnamed(table.columns[0]):
            column = table.columns[0]
        if column is None:
            raise InputError(f"it needs a column called item. It has {listing(table.columns)}.")
        return probabilities_in(table.drop(columns=column).set_index(table[column]), votes)


def _is_unnamed(column: str) -> bool:
    """As pandas writes a frame's index."""
    return not column.strip() or column.startswith("Unnamed: ")


def probabilities_in(table: pd.DataFrame, votes: Votes) -> Floats:
    """Items × labels, with NaN for an item that the table lacks. Its index has the ids, and each
    label's column is called as the label, or so after `p_`. Of two labels, one is enough."""
    columns = _columns_by_label(table, votes)
    known = {name_gist(one): one for one in votes.seeds} | {one: one for one in votes.seeds}
    ids = (cell_name(one).strip() for one in table.index)
    names = [known.get(one) or known.get(name_gist(one), one) for one in ids]
    cells = table[list(columns.values())].set_axis(names)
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
    numbers = cells.map(lambda cell: as_number(cell.replace(",", "."))).to_numpy(float)
    found = np.empty((len(cells), len(votes.labels)))
    found[:] = 1 - numbers.sum(axis=1, keepdims=True)
    found[:, list(columns)] = numbers
    is_right = (found >= 0).all(axis=1) & (
        np.abs(found.sum(axis=1) - 1) < min(_ROUNDING * len(columns), 0.25)
    )
    if len(wrong := cells.index[~is_right & cells.ne("").any(axis=1)]):
        raise InputError(
            f"The probabilities of the item {wrong[0]!r} are not numbers from 0 to 1 that "
            "add up to "
            "1. Correct them."
        )
    if np.isin(found[is_right], (0, 1)).all():
        raise InputError(
            "The probabilities are all 0 or 1, so they cannot tell a slip from the model's own "
            "error. Give those of predict_proba."
        )
    return np.asarray(found / found.sum(axis=1, keepdims=True))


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
