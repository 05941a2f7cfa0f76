"""CSV and TSV."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd

from lewidi_plugin.errors import InputError
from lewidi_plugin.readers.formats.grid import Cells, build_table, filled_rows
from lewidi_plugin.readers.tables.columns import HEADER_ROWS, ColumnChoices, HeaderEvidence

SEPARATORS = ",\t;|"
MAX_CELL_CHARACTERS = 10_000_000


def read_delimited(
    path: Path, encoding: str, columns: ColumnChoices, keeps_spaces: bool = False
) -> pd.DataFrame:
    """With `keeps_spaces`, those that begin a cell are its own, unless the first line has any."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    with path.open(encoding=encoding, newline="") as file:

        def evidence_for(separator: str) -> HeaderEvidence:
            file.seek(0)
            first = []
            # Under the wrong separator, quotes can seem to be broken.
            with suppress(InputError):
                for cells in islice(filled_rows(_rows(file, separator)), HEADER_ROWS):
                    first.append(cells)
            return columns.evidence(first)

        separator = max(SEPARATORS, key=evidence_for)
        file.seek(0)
        skips_spaces = not keeps_spaces or f"{separator} " in file.readline()
        file.seek(0)
        return build_table(_rows(file, separator, skips_spaces), columns)


def _rows(lines: Iterable[str], separator: str, skips_spaces: bool = True) -> Iterator[Cells]:
    # Strict, or a stray quote would swallow the rows after it unseen.
    reader = csv.reader(
        _without_doubled_ends(lines),
        delimiter=separator,
        skipinitialspace=skips_spaces,
        strict=True,
    )
    number = 1
    try:
        for cells in reader:
            if separator == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("a quote in it seems to run on into later rows")
            yield cells
            number += 1
    except csv.Error as error:
        raise InputError(
            f"row {number} cannot be read ({error}). Close its quotes, and double those "
            "inside a cell."
        ) from None


def _without_doubled_ends(lines: Iterable[str]) -> Iterator[str]:
    """CR CR LF ends one row, and would otherwise count as two."""
    previous = ""
    for line in lines:
        if line != "\r\n" or not previous.endswith("\r"):
            yield line
        previous = line
