"""The critical-difference plot (Demšar, 2006)."""

from collections.abc import Mapping
from typing import BinaryIO

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lewidi_plugin.models.evaluation.ranks import Ranking
from lewidi_plugin.outputs.wording import SCORES


def write_rank_plot(file: BinaryIO, kind: str, rankings: Mapping[str, Ranking]) -> None:
    models = len(next(iter(rankings.values())).ranks)
    figure = Figure((9, len(rankings) * (1.5 + 0.19 * models)), layout="constrained")
    for axes, (measure, ranking) in zip(
        figure.subplots(len(rankings)), rankings.items(), strict=True
    ):
        _draw(axes, ranking)
        axes.set_title(
            f"{SCORES[measure].title}: mean rank, p = {ranking.p:.2g}. "
            f"A bar joins models within the critical difference, {ranking.critical_difference:.2f}",
            size=10,
        )
    figure.savefig(file, format=kind, dpi=150)


def _draw(axes: Axes, ranking: Ranking) -> None:
    ranks, count = list(ranking.ranks.values()), len(ranking.ranks)
    ends = [max(r for r in ranks if r <= rank + ranking.critical_difference) for rank in ranks]
    # Of the bars that end at one model, the longest is enough.
    bars = {
        end: start for start, end in reversed(list(zip(ranks, ends, strict=True))) if end > start
    }
    for row, (end, start) in enumerate(sorted(bars.items()), start=1):
        axes.plot([start - 0.03, end + 0.03], [row / 2] * 2, color="#0072b2", linewidth=3, zorder=3)
    for place, (name, rank) in enumerate(ranking.ranks.items()):
        left = place < count / 2
        depth, edge = len(bars) / 2 + 1 + (place if left else count - 1 - place), (count, 1)[left]
        axes.plot([rank, rank, edge], [0, depth, depth], color="#555", linewidth=0.8)
        side, label = "right" if left else "left", f" {name} ({rank:.1f}) "
        axes.text(edge, depth, label, ha=side, va="center", size=8)
    axes.set(xlim=(0.95, count + 0.05), ylim=(len(bars) / 2 + count / 2 + 1, 0), yticks=[])
    axes.xaxis.tick_top()
    axes.spines[["left", "right", "bottom"]].set_visible(False)
