"""From rows of cells to a table of strings whose index is the row's number in the file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import pandas as pd

from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.tables.columns import HEADER_ROWS, MAX_COLUMNS, ColumnChoices, column_key

#: A row's number in the file, and its cells.
Row = tuple[int, Sequence[str]]

# Larger parts are slower: their rows live long enough to set off full garbage collections.
_ROWS_AT_ONCE = 5_000
_BYTE_ORDER_MARK = "\ufeff"


def filled_rows(rows: Iterable[Row]) -> Iterator[Row]:
    return ((number, cells) for number, cells in rows if "".join(cells).strip())


def build_table(rows: Iterable[Row], columns: ColumnChoices) -> pd.DataFrame:
    """Drops empty rows, whatever stands above the header, and repeats of the header."""
    rows = filled_rows(rows)
    first_rows = list(islice(rows, HEADER_ROWS))
    if not first_rows:
        raise InputError("it is empty. Give a file with a header row and votes.")
    if max(len(cells) for _, cells in first_rows) > MAX_COLUMNS:
        raise InputError(f"it has more than {MAX_COLUMNS:,} columns. Save it as a long table.")
    place = columns.find_header([cells for _, cells in first_rows])
    header_number, header_cells = first_rows[place]
    header = [" ".join(cell.replace(_BYTE_ORDER_MARK, "").split()) for cell in header_cells]
    names = [name or f"Unnamed: {column}" for column, name in enumerate(header)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"the header in row {header_number} has {listing(twice)} twice. Rename one."
        )

    body = _body_rows(chain(first_rows[place + 1 :], rows), header)
    parts = []
    while part := list(islice(body, _ROWS_AT_ONCE)):
        numbers, cells = zip(*part, strict=True)
        parts.append(pd.DataFrame(list(cells), pd.Index(numbers), names, dtype="str"))
    table = pd.concat(parts) if parts else pd.DataFrame(columns=names, dtype="str")
    unnamed = [name for name, written in zip(names, header, strict=True) if not written]
    return table.drop(columns=[name for name in unnamed if table[name].str.strip().eq("").all()])


def _body_rows(rows: Iterable[Row], header: list[str]) -> Iterator[Row]:
    """Each with as many cells as the header."""
    width = len(header)
    last_name = header[-1].casefold()
    header_keys = [column_key(name) for name in header]
    for row_number, cells in rows:
        if len(cells) != width:
            if "".join(cells[width:]).strip():
                raise InputError(
                    f"row {row_number} has more cells than the header. "
                    "Put quotes around cells that contain the separator."
                )
            cells = [*cells[:width], *[""] * (width - len(cells))]
        # The last cell is a quick first test.
        repeats_header = cells[-1].strip().casefold() == last_name and header_keys == [
            column_key(cell.lstrip(_BYTE_ORDER_MARK)) for cell in cells
        ]
        if not repeats_header:
            yield row_number, tuple(cells)
