"""Writes the folder of `lewidi evaluate --paper`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lewidi_plugin.kinds.choices.results import ChoiceAnalysis
from lewidi_plugin.kinds.choices.telling import kappa_matrix
from lewidi_plugin.models.evaluation.cross_validation import Evaluation, Mean
from lewidi_plugin.models.evaluation.folds import EVALUATION_FOLDS
from lewidi_plugin.models.learners import LEAF_SIZES, STRENGTHS, TREES
from lewidi_plugin.models.pretrained import chosen_pretrained
from lewidi_plugin.outputs import plots
from lewidi_plugin.outputs.files.data_card import model_name
from lewidi_plugin.outputs.paper import tables
from lewidi_plugin.outputs.paper.saving import save_figure, save_methods
from lewidi_plugin.outputs.plots import rank_figure
from lewidi_plugin.outputs.templating import load_template
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.agreement.annotator_pairs import PairAgreement
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.estimation.estimated import Estimated
from lewidi_plugin.telling.wording import SCORES

_MAX_SHOWN_LABELS = 6


def write_paper(
    folder: Path,
    analysis: ChoiceAnalysis,
    evaluation: Evaluation,
    settings: Settings,
    estimated: Estimated | None,
) -> None:
    """`estimated` is there if plans chose which items got more votes."""
    pairs = tables.pairs_with_pretrained(analysis)
    for table in (
        tables.agreement_table(pairs),
        tables.distribution_table(analysis),
        *tables.score_tables(evaluation),
        *tables.rank_tables(evaluation),
        tables.fold_table(evaluation),
    ):
        table.write(folder)
    tables.fold_table_by_scheme(evaluation).write_csv(folder)
    write_figures(folder, analysis, pairs, evaluation)
    save_methods(folder, _methods(analysis, evaluation, settings, estimated).split("\n\n"))


def _methods(
    analysis: ChoiceAnalysis,
    evaluation: Evaluation,
    settings: Settings,
    estimated: Estimated | None,
) -> str:
    """Plain text, in paragraphs. It tells only of what this run did."""
    votes = analysis.votes
    cells = [model.cell for model in evaluation.models if model.cell]
    pretrained = chosen_pretrained(settings, votes.name, votes.labels)
    has_labels = votes.pretrained is not None
    return load_template("methods.txt").render(
        analysis=analysis,
        votes=votes,
        estimated=estimated,
        evaluation=evaluation,
        learners={cell.learner for cell in cells},
        features={cell.features for cell in cells},
        ways=list(dict.fromkeys(cell.way.title for cell in cells)),
        encoder=model_name(settings.encoder),
        pretrained=model_name(pretrained.version) if pretrained and has_labels else None,
        ties=settings.ties,
        folds=EVALUATION_FOLDS,
        strengths=STRENGTHS,
        leaf_sizes=LEAF_SIZES,
        trees=TREES,
        version=version("lewidi"),
    )


def write_figures(
    folder: Path, analysis: ChoiceAnalysis, pairs: Sequence[PairAgreement], evaluation: Evaluation
) -> None:
    with plots.style():
        for name, figure in _figures(analysis, pairs, evaluation):
            save_figure(folder, name, figure)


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
