"""Saves a manuscript's figures and its methods, each in both formats."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from lewidi_plugin.outputs.paper.tables import as_latex
from lewidi_plugin.outputs.templating import as_markdown

_FORMATS = ("pdf", "png")
_DOTS_PER_INCH = 200


def save_figure(folder: Path, name: str, figure: Figure) -> None:
    for ending in _FORMATS:
        figure.savefig(folder / f"{name}.{ending}", dpi=_DOTS_PER_INCH)


def save_methods(folder: Path, paragraphs: Sequence[str]) -> None:
    for ending, escaped in (("md", as_markdown), ("tex", as_latex)):
        text = "\n\n".join(map(escaped, paragraphs)) + "\n"
        (folder / f"methods.{ending}").write_text(text, "utf-8", errors="replace")
