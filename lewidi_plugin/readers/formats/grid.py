"""From rows of cells to a table of strings whose index is the row's number in the file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import pandas as pd

from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.tables.columns import HEADER_ROWS, MAX_COLUMNS, Columns, plain

Row = tuple[int, Sequence[str]]

# Larger parts are slower: their rows live long enough to set off full garbage collections.
_ROWS_AT_ONCE = 5_000


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if "".join(row[1]).strip())


def build_table(rows: Iterable[Row], columns: Columns) -> pd.DataFrame:
    """Drops empty rows, whatever stands above the header, and repeats of the header."""
    rows = filled(rows)
    if not (first := list(islice(rows, HEADER_ROWS))):
        raise InputError("it is empty. Give a file with a header row and votes.")
    if max(len(cells) for _, cells in first) > MAX_COLUMNS:
        raise InputError(f"it has more than {MAX_COLUMNS:,} columns. Save it as a long table.")
    place, _ = columns.find_header([cells for _, cells in first])
    header = [" ".join(cell.replace("\ufeff", "").split()) for cell in first[place][1]]
    names = [name or f"Unnamed: {n}" for n, name in enumerate(header)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"the header in row {first[place][0]} has {listing(twice)} twice. Rename one."
        )

    body = _fitted(chain(first[place + 1 :], rows), header)
    parts = []
    while part := list(islice(body, _ROWS_AT_ONCE)):
        numbers, cells = zip(*part, strict=True)
        parts.append(pd.DataFrame(list(cells), pd.Index(numbers), names, dtype="str"))
    table = pd.concat(parts) if parts else pd.DataFrame(columns=names, dtype="str")
    blank = [
        name
        for name, given in zip(names, header, strict=True)
        if not given and table[name].str.strip().eq("").all()
    ]
    return table.drop(columns=blank)


def _fitted(rows: Iterable[Row], header: list[str]) -> Iterator[Row]:
    width, last, folded = len(header), header[-1].casefold(), list(map(plain, header))
    for number, cells in rows:
        if len(cells) != width:
            if "".join(cells[width:]).strip():
                raise InputError(
                    f"row {number} has more cells than the header. "
                    "Put quotes around cells that contain the separator."
                )
            cells = [*cells[:width], *[""] * (width - len(cells))]
        if (
            cells[-1].strip().casefold() != last
            or [plain(c.lstrip("\ufeff")) for c in cells] != folded
        ):
            yield number, tuple(cells)
