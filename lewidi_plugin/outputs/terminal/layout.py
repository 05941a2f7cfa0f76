"""Plain text for a terminal: tables, wrapping and the lines that all summaries have."""

import io
import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from lewidi_plugin.data.names import natural_order
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted, printable

WIDTH = 80
MAX_ROWS = 6
MAX_GROUPS = 4

#: A page needs the marks that isolate right-to-left text. A terminal would print them.
_WITHOUT_ISOLATES = str.maketrans("", "", "\u2068\u2069")
#: A table is as wide as its cells, so that none is cut or wrapped.
_UNLIMITED_WIDTH = 1_000_000


def wrapped(text: str, max_lines: int | None = None) -> list[str]:
    return textwrap.wrap(
        printable(text.translate(_WITHOUT_ISOLATES)),
        WIDTH,
        subsequent_indent="  ",
        max_lines=max_lines,
        placeholder=" …",
        break_on_hyphens=False,
    )


def headline(votes: Votes, kind: str) -> str:
    line = (
        f"{votes.name} ({kind}): {counted(len(votes.items), 'item')}, "
        f"{counted(len(votes.annotators), 'annotator')}, {counted(len(votes), 'vote')}"
    )
    if ignored := [f"{count:,} {why.replace('_', ' ')}" for why, count in votes.ignored.items()]:
        line += f"; ignored {', '.join(ignored)}"
    return line


def names_line(names: Sequence[str]) -> list[str]:
    return wrapped(f"Annotators: {', '.join(natural_order(names)) or 'none'}", max_lines=5)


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
