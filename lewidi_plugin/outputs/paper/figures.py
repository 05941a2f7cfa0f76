"""A manuscript's figures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lewidi_plugin.kinds.choices.results import ChoiceAnalysis
from lewidi_plugin.kinds.choices.telling import kappa_matrix
from lewidi_plugin.models.evaluation.cross_validation import Evaluation, Mean
from lewidi_plugin.outputs import plots
from lewidi_plugin.outputs.files.rank_plot import rank_figure
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.agreement.annotator_pairs import PairAgreement
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.telling.wording import SCORES

_FORMATS = ("pdf", "png")
_DOTS_PER_INCH = 200
_MAX_SHOWN_LABELS = 6


def write_figures(
    folder: Path, analysis: ChoiceAnalysis, pairs: Sequence[PairAgreement], evaluation: Evaluation
) -> None:
    with plots.style():
        for name, figure in _figures(analysis, pairs, evaluation):
            for ending in _FORMATS:
                figure.savefig(folder / f"{name}.{ending}", dpi=_DOTS_PER_INCH)


def _figures(
    analysis: ChoiceAnalysis, pairs: Sequence[PairAgreement], evaluation: Evaluation
) -> Iterator[tuple[str, Figure]]:
    names, kappas = kappa_matrix(pairs, analysis)
    if np.isfinite(kappas).any():
        yield "agreement", plots.figure_of(plots.draw_matrix(names, kappas))
    yield "label_distribution", plots.figure_of(_distribution(analysis))
    if any(model.cell for model in evaluation.models):
        yield "f1", plots.figure_of(_by_way(evaluation, MAJORITY_SCHEME, "macro_f1"))
        soft = _by_way(evaluation, BALANCED_SCHEME, "cross_entropy")
        yield "soft_metrics", plots.figure_of(soft)
    for question, rankings in evaluation.questions.items():
        yield f"critical_difference_{question}", rank_figure(rankings)


def _distribution(analysis: ChoiceAnalysis) -> Axes:
    commonest = np.argsort(-analysis.votes.counts.sum(axis=0), kind="stable")[:_MAX_SHOWN_LABELS]
    series = {
        analysis.labels[code]: [
            Estimate(float(np.mean(own.hard == code))) for own in analysis.schemes.values()
        ]
        for code in sorted(commonest)
    }
    return plots.draw_dots(list(analysis.schemes), series, "Share of the items", percent=True)


def _by_way(evaluation: Evaluation, scheme: str, score: str) -> Axes:
    by_classifier: dict[str, dict[str, Estimate]] = defaultdict(dict)
    for model in evaluation.models:
        if model.cell:
            mean = evaluation.scores[model.name].schemes[scheme][score]
            by_classifier[model.cell.classifier][model.cell.way.title] = _with_error(mean)
    ways = list(dict.fromkeys(way for own in by_classifier.values() for way in own))
    series = {
        name: [own.get(way, Estimate(None)) for way in ways] for name, own in by_classifier.items()
    }
    return plots.draw_dots(ways, series, f"{SCORES[score].title} ± standard error")


def _with_error(score: Mean) -> Estimate:
    if score.mean is None or score.error is None:
        return Estimate(score.mean)
    return Estimate(score.mean, score.mean - score.error, score.mean + score.error)
