"""The critical-difference plot (Demšar, 2006)."""

from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lewidi_plugin.models.evaluation.ranks import Ranking
from lewidi_plugin.telling.wording import SCORES

#: The distance between two bars. That between two names is 1.
_BAR_SPACING = 0.5
#: How far a bar reaches past its first and its last model.
_BAR_OVERHANG = 0.03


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
