"""Plain text for a terminal: tables and wrapping."""

import io
import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from lewidi_plugin.errors import printable

WIDTH = 80

#: A table is as wide as its cells, so that none is cut or wrapped.
_UNLIMITED_WIDTH = 1_000_000


def wrapped(text: str, max_lines: int | None = None) -> list[str]:
    return textwrap.wrap(
        printable(text),
        WIDTH,
        subsequent_indent="  ",
        max_lines=max_lines,
        placeholder=" …",
        break_on_hyphens=False,
    )


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Left-aligned lines. A column with nothing under its heading is dropped."""
    table = Table(box=None, padding=(0, 2, 0, 0), show_header=False)
    columns = [cells for cells in zip(header, *rows, strict=True) if any(cells[1:])]
    if not columns:
        return []
    # Rich lays out one cell of many lines far faster than many cells. As Text, nothing is markup.
    table.add_row(*(Text("\n".join(map(printable, cells)), no_wrap=True) for cells in columns))
    output = io.StringIO()
    Console(file=output, width=_UNLIMITED_WIDTH, color_system=None, force_jupyter=False).print(
        table
    )
    return [line.rstrip() for line in output.getvalue().splitlines()]
