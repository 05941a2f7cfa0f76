"""Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd

from lewidi_plugin.data.limits import MAX_FILE_BYTES, check_size
from lewidi_plugin.data.names import as_name, comparable
from lewidi_plugin.errors import InputError, LewidiError, first_line, listing
from lewidi_plugin.readers.formats.grid import Cells, build_table, filled_rows
from lewidi_plugin.readers.tables.columns import HEADER_ROWS, ColumnChoices


def read_workbook(path: Path, columns: ColumnChoices, sheet: str | None) -> pd.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(
                sum(entry.file_size for entry in archive.infolist()),
                MAX_FILE_BYTES,
                "bytes of contents",
            )
        # openpyxl warns about styles and extensions, which do not matter here.
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,
            closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
        ):
            return build_table(_rows(_choose(book.worksheets, columns, sheet)), columns)
    except (LewidiError, MemoryError, OSError):
        raise
    except Exception as error:  # A damaged file fails in zipfile, XML parsing or openpyxl.
        raise InputError(
            f"it is no readable workbook ({first_line(error)}). Save it anew."
        ) from None


def _choose(sheets: list[Any], columns: ColumnChoices, wanted: str | None) -> Any:
    titles = listing(sheet.title for sheet in sheets)
    if wanted is not None:
        named = [sheet for sheet in sheets if comparable(sheet.title) == comparable(wanted)]
        if not named:
            raise InputError(f"it has no sheet {wanted!r}. Give --sheet one of {titles}.")
        return named[0]

    def merit(sheet: Any) -> tuple[bool, bool]:
        """Whether it has a known column, and whether it has rows under its header."""
        first = list(islice(filled_rows(_rows(sheet)), HEADER_ROWS))
        evidence = columns.evidence(first)
        return evidence.known_names > 0, evidence.rows_alike > 1

    merits = [merit(sheet) for sheet in sheets]
    best = max(merits)
    if any(best) and merits.count(best) > 1:
        raise InputError(f"several sheets hold a table. Choose one of {titles} with --sheet.")
    return sheets[merits.index(best)]


def _rows(sheet: Any) -> Iterator[Cells]:
    # The size that a sheet states is often wrong.
    sheet.reset_dimensions()
    size = 0
    for cells in sheet.iter_rows():
        shown = [_shown(cell) for cell in cells]
        # A text that many cells share is stored once.
        size += sum(map(len, shown))
        check_size(size, MAX_FILE_BYTES, "bytes of contents")
        yield shown


def _shown(cell: Any) -> str:
    """The cell as text. A whole number keeps the zeros that its format shows, as in 01 or 1.0."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    zeros = re.fullmatch(r"(0+)(\.0+)?", cell.number_format or "")
    if zeros and isinstance(value, int | float) and float(value).is_integer():
        return str(int(value)).zfill(len(zeros[1])) + (zeros[2] or "")
    return as_name(value)
