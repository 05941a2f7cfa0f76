"""Plain text for a terminal: columns, wrapping, and names that cannot act as escape codes."""

import textwrap
from collections.abc import Sequence

WIDTH = 80
#: The version of every command's JSON.
JSON_FORMAT = 1


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def short(text: str, width: int = 24) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def wrapped(text: str, most_lines: int | None = None) -> list[str]:
    return textwrap.wrap(
        printable(text),
        WIDTH,
        subsequent_indent="  ",
        max_lines=most_lines,
        placeholder=" …",
        break_on_hyphens=False,
    )


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Left-aligned. The first row is the header, and a column with nothing under it is dropped."""
    from rich.cells import cell_len

    filled = [
        [printable(cell) for cell in column]
        for column in zip(*rows, strict=True)
        if any(column[1:])
    ]
    widths = [max(map(cell_len, column)) for column in filled]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in zip(*filled, strict=True)
    ]
