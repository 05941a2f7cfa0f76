"""Plain text for a terminal: blocks, tables and wrapping."""

import io
import textwrap
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from lewidi_plugin.errors import printable
from lewidi_plugin.telling.blocks import Block, Paragraph, Table, plain
from lewidi_plugin.telling.wording import without_isolates

WIDTH = 80

#: A table is as wide as its cells, so that none is cut or wrapped.
_UNLIMITED_WIDTH = 1_000_000


def as_lines(blocks: Iterable[Block], scope: str = "") -> list[str]:
    """Of those blocks that text can show. `scope` stands before each paragraph."""
    lines = []
    for block in blocks:
        if isinstance(block, Table):
            lines += text_table(
                block.headings,
                [[without_isolates(plain(one)) for one in row] for row in block.rows],
            )
        elif isinstance(block, Paragraph) and (text := plain(block.content)):
            lines += wrapped(scope + text, block.max_lines)
    return lines


def wrapped(text: str, max_lines: int | None = None) -> list[str]:
    return textwrap.wrap(
        printable(without_isolates(text)),
        WIDTH,
        subsequent_indent="  ",
        max_lines=max_lines,
        placeholder=" …",
        break_on_hyphens=False,
    )


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Left-aligned lines. A column with nothing under its heading is dropped."""
    table = Grid(box=None, padding=(0, 2, 0, 0), show_header=False)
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
