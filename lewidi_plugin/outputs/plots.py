"""The report's plots, as SVG images. They are narrow enough for a phone.

No meaning rests on colour alone: series differ in shape too, and cells show their numbers. Text
stays text, so that the browser's fonts and its right-to-left layout apply.
"""

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.errors import printable
from lewidi_plugin.models.evaluation.ranks import Ranking
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.telling.blocks import Crowd, Dots, Matrix, Plot
from lewidi_plugin.telling.wording import SCORES, short, told_apart

WIDTH_INCHES = 4.6
# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#000000", "#e69f00")
_MARKERS = "osD^vP"
# In a matrix of more cells a side, numbers lose their zero, and then their font shrinks.
_ROOMY_MATRIX = 5
_CROWDED_MATRIX = 8
#: Above this value, a cell is so dark that its number is white.
_DARK_CELL = 0.6
#: In characters.
_ROW_WIDTH = 26
_STYLE = {
    "svg.fonttype": "none",
    # Publishers refuse the default, Type 3.
    "pdf.fonttype": 42,
    "svg.hashsalt": "lewidi",
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
}

#: The distance between two bars. That between two names is 1.
_BAR_SPACING = 0.5
#: How far a bar reaches past its first and its last model.
_BAR_OVERHANG = 0.03


@contextmanager
def style() -> Iterator[None]:
    # matplotlib warns of glyphs that its own font lacks, but a browser draws them.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        yield


def figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def image_address(plot: Plot) -> str:
    """The image itself, as an address that a page can hold."""
    svg = io.BytesIO()
    with style():
        match plot:
            case Dots():
                axes = draw_dots(plot.rows, plot.series, plot.axis, plot.percent)
            case Matrix():
                axes = draw_matrix(plot.names, plot.values)
            case Crowd():
                axes = draw_crowd(plot.votes, plot.kappas, plot.flagged)
        metadata = dict.fromkeys(("Date", "Creator", "Type"))
        figure_of(axes).savefig(svg, format="svg", metadata=metadata)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _axes(height: float) -> Axes:
    return Figure((WIDTH_INCHES, height), layout="constrained").subplots()


def _names(names: Sequence[str], width: int = 22) -> list[str]:
    shown = told_apart(map(printable, names), width)
    return [shown[printable(name)] for name in names]


def _row_names(names: Sequence[str]) -> list[str]:
    """A long one takes two lines, and a pair of labels a line for each."""
    if max(map(len, names), default=0) <= _ROW_WIDTH or any("@" in name for name in names):
        return _names(names, _ROW_WIDTH)
    if all(" / " in name and len(name) <= 2 * _ROW_WIDTH + 3 for name in names):
        return [printable(name).replace(" / ", " /\n", 1) for name in names]
    shown = _names(names, width=2 * _ROW_WIDTH - 8)
    return [textwrap.fill(name, _ROW_WIDTH, break_on_hyphens=False) for name in shown]


def draw_dots(
    rows: Sequence[str], series: Mapping[str, Sequence[Estimate]], axis: str, percent: bool = False
) -> Axes:
    """Each series has a value for each row, with its interval if it has one."""
    names = list(series)[: len(_COLOURS)]
    legend_rows = math.ceil(len(names) / 2) if len(names) > 1 else 0
    row_names = _row_names(rows)
    lines = max((name.count("\n") + 1 for name in row_names), default=1)
    row_height = max(0.17 + 0.1 * len(names), 0.06 + 0.16 * lines)
    axes = _axes(height=0.65 + 0.22 * legend_rows + len(rows) * row_height)
    marks = []
    for place, name in enumerate(names):
        # The series stand one below the other, in the middle of their row.
        heights = np.arange(len(rows)) + (place - (len(names) - 1) / 2) * 0.7 / len(names)
        numbers = [(one.value, one.low, one.high) for one in series[name]]
        value, low, high = np.array(numbers, dtype=float).T
        axes.hlines(heights, low, high, color=_COLOURS[place])
        marks += axes.plot(value, heights, _MARKERS[place], color=_COLOURS[place], markersize=5)
    axes.axvline(0, color="#777", linewidth=0.8, zorder=1)
    axes.set_yticks(range(len(rows)), row_names)
    axes.set_yticks(np.arange(len(rows) - 1) + 0.5, minor=True)
    axes.tick_params("y", which="both", length=0)
    axes.set(xlabel=short(printable(axis), 44), ylim=(len(rows) - 0.5, -0.5))
    axes.grid(axis="x")
    axes.grid(axis="y", which="minor")
    axes.locator_params("x", nbins=5)
    if percent:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.locator_params("x", steps=[1, 2, 5, 10])
    if legend_rows:
        # A leading underscore would hide an entry.
        entries = [f" {name}" for name in _names(names)]
        title = f"The first {len(names)} of {len(series)}" if len(series) > len(names) else None
        axes.figure.legend(
            marks, entries, title=title, loc="outside upper center", ncols=2, frameon=False
        )
    return axes


def draw_matrix(names: Sequence[str], values: Floats) -> Axes:
    """The lower triangle of a table of agreement, from 0 to 1."""
    axes = _axes(height=1.0 + min(len(names) * 0.4, 2.9))
    size = len(names) - 1
    lower = np.where(np.tri(size, dtype=bool), values[1:, :-1], np.nan)
    axes.pcolormesh(lower, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for row, column in zip(*np.nonzero(np.isfinite(lower)), strict=True):
        value = lower[row, column]
        text = f"{value:z.2f}"
        if size > _ROOMY_MATRIX:
            text = text.replace("0.", ".")
        font = {
            "color": "w" if value > _DARK_CELL else "k",
            "size": 7 if size >= _CROWDED_MATRIX else 9.5,
        }
        axes.text(column + 0.5, row + 0.5, text, font, ha="center", va="center")
    places = np.arange(size) + 0.5
    shown = _names(names, 14)
    axes.set_xticks(places, shown[:-1], rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(places, shown[1:])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return axes


def draw_crowd(
    votes: Sequence[int], kappas: Sequence[float | None], flagged: Sequence[bool]
) -> Axes:
    """A dot for each of many annotators."""
    axes = _axes(height=2.9)
    marked = np.array(flagged)
    x, y = np.array(votes), np.array(kappas, dtype=float)
    axes.plot(x[~marked], y[~marked], "o", color=_COLOURS[0], markersize=3, alpha=0.5)
    if marked.any():
        axes.plot(x[marked], y[marked], "x", color=_COLOURS[1], label="flagged")
        axes.legend(frameon=False)
    axes.set(xscale="log", xlabel="Votes", ylabel="κ with the others")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()
    axes.grid()
    return axes


def rank_figure(rankings: Mapping[str, Ranking]) -> Figure:
    """A diagram for each score."""
    models = max(len(ranking.ranks) for ranking in rankings.values())
    figure = Figure((9, len(rankings) * (1.5 + 0.19 * models)), layout="constrained")
    for axes, score in zip(figure.subplots(len(rankings)), rankings, strict=True):
        ranking = rankings[score]
        _draw(axes, ranking)
        axes.set_title(
            f"{SCORES[score].title}: mean rank, p = {ranking.p:.2g}. A bar joins models within "
            f"the critical difference, {ranking.critical_difference:.2f}",
            size=10,
        )
    return figure


def _draw(axes: Axes, ranking: Ranking) -> None:
    """The axis of ranks is on top, then come the bars, and then the names on either side."""
    models = len(ranking.ranks)
    bars = _bars(ranking)
    for row, (start, end) in enumerate(bars, start=1):
        ends = [start - _BAR_OVERHANG, end + _BAR_OVERHANG]
        axes.plot(ends, [row * _BAR_SPACING] * 2, color="#0072b2", linewidth=3, zorder=3)
    first_depth = len(bars) * _BAR_SPACING + 1
    for place, (name, rank) in enumerate(ranking.ranks.items()):
        if place < models / 2:
            edge, depth, alignment = 1, first_depth + place, "right"
        else:
            edge, depth, alignment = models, first_depth + models - 1 - place, "left"
        axes.plot([rank, rank, edge], [0, depth, depth], color="#555", linewidth=0.8)
        axes.text(edge, depth, f" {name} ({rank:.1f}) ", ha=alignment, va="center", size=8)
    axes.set(xlim=(0.95, models + 0.05), ylim=(first_depth + models / 2, 0), yticks=[])
    axes.xaxis.tick_top()
    axes.spines[["left", "right", "bottom"]].set_visible(False)


def _bars(ranking: Ranking) -> list[tuple[float, float]]:
    """The first and last rank of each run of models that cannot be told apart."""
    ranks = list(ranking.ranks.values())
    start_of: dict[float, float] = {}
    for start in ranks:
        end = max(rank for rank in ranks if rank <= start + ranking.critical_difference)
        if end > start:
            # Of the bars that end at one model, the first is the longest.
            start_of.setdefault(end, start)
    return [(start, end) for end, start in start_of.items()]
