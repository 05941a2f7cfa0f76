"""From rows of cells to a table of strings whose index is the row's number in the file."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice

import pandas as pd
import pyarrow as pa

from lewidi_plugin.data.limits import check_table_size
from lewidi_plugin.data.memory import without_collection
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.tables.columns import HEADER_ROWS, ColumnChoices, column_key

Cells = Sequence[str]

_ROWS_AT_ONCE = 10_000
_CELLS_AT_ONCE = 5_000_000
_BYTE_ORDER_MARK = "\ufeff"


def filled_rows(rows: Iterable[Cells]) -> Iterator[Cells]:
    return filter(_is_filled, rows)


@without_collection()
def build_table(rows: Iterable[Cells], columns: ColumnChoices) -> pd.DataFrame:
    """Drops empty rows, whatever stands above the header, and repeats of the header."""
    rows = iter(rows)
    numbered = ((number, cells) for number, cells in enumerate(rows, start=1) if _is_filled(cells))
    first_rows = dict(islice(numbered, HEADER_ROWS))
    if not first_rows:
        raise InputError("it is empty. Give a file with a header row and votes.")
    check_table_size(len(first_rows), max(map(len, first_rows.values())))
    header_number = list(first_rows)[columns.find_header(list(first_rows.values()))]
    header = [
        " ".join(cell.replace(_BYTE_ORDER_MARK, "").split()) for cell in first_rows[header_number]
    ]
    names = [name or f"Unnamed: {column}" for column, name in enumerate(header)]
    below_header = {number: cells for number, cells in first_rows.items() if number > header_number}
    if not (columns.has_layout or columns.roles(header)) and _is_data(
        header, below_header.values()
    ):
        raise InputError(
            f"the header is missing, as row {header_number} is like the rows below it. Put the "
            "columns' names in a row above it, such as item,annotator,label."
        )
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"the header in row {header_number} has {listing(twice)} twice. Rename one."
        )
    columns.refuse_long_guess(
        [name for name, written in zip(names, header, strict=True) if written]
    )

    parts = [_part(list(below_header.values()), list(below_header), names)]
    number = max(first_rows) + 1
    filled = len(below_header)
    while part := list(islice(rows, min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // len(names)))):
        parts.append(_part(part, range(number, number + len(part)), names))
        filled += len(parts[-1])
        check_table_size(filled, len(names))
        number += len(part)
    table = _without_repeats_of(header, _without_empty_rows(pd.concat(parts)))
    unnamed = [name for name, written in zip(names, header, strict=True) if not written]
    return table.drop(columns=[name for name in unnamed if table[name].str.strip().eq("").all()])


def _is_data(first: Cells, others: Collection[Cells]) -> bool:
    """Whether most of its cells stand below it again, and no word heads a column of numbers."""
    for place, cell in enumerate(first):
        below = [cells[place] for cells in others if place < len(cells)]
        if not cell.isdigit() and below and all(map(str.isdigit, below)):
            return False
    filled = [cell for cell in first if cell]
    again = {cell for cells in others for cell in cells}
    return sum(cell in again for cell in filled) * 2 > len(filled)


def _is_filled(cells: Cells) -> bool:
    return bool("".join(cells).strip())


def _part(rows: Sequence[Cells], numbers: Sequence[int], names: list[str]) -> pd.DataFrame:
    width = len(names)
    if set(map(len, rows)) - {width}:
        # Empty rows go before they are padded, as a file can hold millions.
        filled = {
            number: cells for number, cells in zip(numbers, rows, strict=True) if _is_filled(cells)
        }
        numbers = list(filled)
        rows = [_with_width(cells, width, number) for number, cells in filled.items()]
    # Arrow takes all cells at once in half the time that pandas needs for the rows.
    cells = pd.array(pa.array(list(chain.from_iterable(rows)), pa.large_string()), dtype="str")
    columns = {name: cells[place::width] for place, name in enumerate(names)}
    return pd.DataFrame(columns, pd.Index(numbers, dtype=int))


def _with_width(cells: Cells, width: int, number: int) -> Cells:
    if _is_filled(cells[width:]):
        raise InputError(
            f"row {number} has more cells than the header. "
            "Put quotes around cells that contain the separator."
        )
    return [*cells[:width], *[""] * (width - len(cells))]


def _without_empty_rows(table: pd.DataFrame) -> pd.DataFrame:
    suspects = table[table.iloc[:, 0].str.strip().eq("")]
    is_empty = [not _is_filled(cells) for cells in suspects.to_numpy(object).tolist()]
    return table.drop(index=suspects.index[is_empty]) if any(is_empty) else table


def _without_repeats_of(header: Cells, table: pd.DataFrame) -> pd.DataFrame:
    keys = [column_key(name) for name in header]
    suspects = table[table.iloc[:, -1].str.strip().str.lower().eq(header[-1].lower())]
    is_repeat = [
        [column_key(cell.lstrip(_BYTE_ORDER_MARK)) for cell in cells] == keys
        for cells in suspects.to_numpy(object).tolist()
    ]
    return table.drop(index=suspects.index[is_repeat]) if any(is_repeat) else table
