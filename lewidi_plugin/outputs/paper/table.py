"""A manuscript's table, as Markdown, LaTeX and CSV."""

import csv
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lewidi_plugin.models.evaluation.cross_validation import Mean
from lewidi_plugin.outputs.files.label_formats import spreadsheet_cell
from lewidi_plugin.outputs.templating import as_markdown
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.telling.wording import interval, number


class PValue(float):
    """Too small a one is shown as a bound, as 0.000 would say that it is zero."""


Value = str | int | float | Mean | Estimate

#: A table with more rows than this may not fit a page.
_PAGE_ROWS = 40
_SMALLEST_P = 0.001
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these would be read as options of the line break before it.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "κ": r"$\kappa$",
        "α": r"$\alpha$",
    }
)


@dataclass(frozen=True)
class PaperTable:
    #: Of its files, without their ending.
    name: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Value]]

    def write(self, folder: Path) -> None:
        for ending, lines in ((".md", self._markdown()), (".tex", self._latex())):
            text = "".join(f"{line}\n" for line in lines)
            (folder / f"{self.name}{ending}").write_text(text, "utf-8", errors="replace")
        self.write_csv(folder)

    def write_csv(self, folder: Path) -> None:
        path = folder / f"{self.name}.csv"
        with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
            csv.writer(file).writerows(map(spreadsheet_cell, row) for row in self._unrounded())

    def _markdown(self) -> Iterator[str]:
        def line(cells: Sequence[Value]) -> str:
            return f"| {' | '.join(as_markdown(_shown(cell)) for cell in cells)} |"

        yield from (as_markdown(self.caption), "", line(self.headings))
        yield f"|{'|'.join('---' if is_text else '---:' for is_text in self._text_columns)}|"
        yield from map(line, self.rows)

    def _latex(self) -> Iterator[str]:
        def line(cells: Sequence[Value]) -> str:
            return " & ".join(as_latex(_shown(cell)) for cell in cells) + r" \\"

        columns = "".join("l" if is_text else "r" for is_text in self._text_columns)
        caption = rf"\caption{{{as_latex(self.caption)}}}\label{{tab:{self.name}}}"
        body = [r"\toprule", line(self.headings), r"\midrule"]
        if len(self.rows) > _PAGE_ROWS:
            yield r"% Needs \usepackage{booktabs,longtable}."
            yield from (r"{\scriptsize", rf"\begin{{longtable}}{{{columns}}}", caption + r" \\")
            yield from (*body, r"\endhead", *map(line, self.rows))
            yield from (r"\bottomrule", r"\end{longtable}}")
        else:
            yield r"% Needs \usepackage{booktabs}."
            yield from (r"\begin{table*}", r"\centering\small", caption)
            yield from (rf"\begin{{tabular}}{{{columns}}}", *body, *map(line, self.rows))
            yield from (r"\bottomrule", r"\end{tabular}", r"\end{table*}")

    def _unrounded(self) -> Iterator[list[object]]:
        """An error, or the ends of an interval, get columns of their own."""
        first = self.rows[0] if self.rows else self.headings
        yield [
            heading + ending
            for heading, cell in zip(self.headings, first, strict=True)
            for ending in _parts(cell)
        ]
        for row in self.rows:
            yield [part for cell in row for part in _parts(cell).values()]

    @property
    def _text_columns(self) -> list[bool]:
        return [isinstance(cell, str) for cell in (self.rows[0] if self.rows else self.headings)]


def as_latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def _shown(value: Value) -> str:
    if isinstance(value, Mean):
        error = "" if value.error is None else f" ± {value.error:.3f}"
        return number(value.mean, 3) + error
    if isinstance(value, Estimate):
        return interval(value)
    if isinstance(value, PValue) and value < _SMALLEST_P:
        return f"< {_SMALLEST_P}"
    return number(value, 3) if isinstance(value, float) else str(value)


def _parts(value: Value) -> dict[str, object]:
    """What follows a column's heading → its cell."""
    if isinstance(value, Mean):
        return {"": value.mean, " (standard error)": value.error}
    if isinstance(value, Estimate):
        return {"": value.value, " (low)": value.low, " (high)": value.high}
    return {"": None if isinstance(value, float) and math.isnan(value) else value}
