"""The paper's experiment: every model on the same ten folds, scored and ranked."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.fields import items_by_value
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError
from lewidi_plugin.kinds.choices.results import ChoiceAnalysis
from lewidi_plugin.models.evaluation.compared_models import (
    ComparedModel,
    compared_models,
)
from lewidi_plugin.models.evaluation.folds import (
    EVALUATION_FOLDS,
    Corpus,
    Fold,
    TooLittleDataError,
    assign_folds,
)
from lewidi_plugin.models.evaluation.ranks import Ranking, rank_by_question, rank_models
from lewidi_plugin.models.evaluation.scores import Scores, ScoreSheet, score_predictions
from lewidi_plugin.models.pretrained import chosen_pretrained
from lewidi_plugin.models.text.vectors import VectorCache, text_keys
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME

TEXTS_NEEDED = 20
#: The quick run takes a sample of this many different texts.
QUICK_TEXTS = 2_000
MAX_PROCESSES = 8


@dataclass(frozen=True)
class Mean:
    """Over the folds where a score is defined, with its standard error."""

    mean: float | None
    error: float | None


@dataclass(frozen=True)
class Evaluation:
    control: str
    items: int
    #: Those that were scored.
    models: list[ComparedModel]
    #: Each model's scores in each fold, and over all.
    by_fold: dict[str, list[ScoreSheet[float]]]
    scores: dict[str, ScoreSheet[Mean]]
    #: Of all models at once, by the name of the score that they go by.
    rankings: dict[str, Ranking]
    #: The same for each question apart.
    questions: dict[str, dict[str, Ranking]]
    #: The models that had too little to learn from, and why.
    skipped: dict[str, str]
    #: None if none of the models can be served.
    recommended: ComparedModel | None


def sample_items(votes: Votes, full: bool) -> Votes:
    """The items that take part."""
    keys = text_keys(votes.text)
    texts = sorted({key for key, text in zip(keys, votes.text, strict=True) if text.strip()})
    if len(texts) < TEXTS_NEEDED:
        raise InputError(
            f"Evaluating needs votes on {TEXTS_NEEDED} different texts, and has {len(texts)}. "
            "Label more, or name the text's field with --text."
        )
    return votes.of_items(np.isin(keys, texts if full else texts[:QUICK_TEXTS]))


def cross_validate(
    analysis: ChoiceAnalysis,
    settings: Settings,
    cache: VectorCache | None,
    *,
    full: bool,
    chosen: Sequence[str] = (),
    progress: Callable[[int, int], None] = lambda done, folds: None,
) -> Evaluation:
    """`analysis` is of `sample_items`. `progress` is told how many folds are done, of how many."""
    import sklearn.ensemble  # noqa: F401  The limit on threads only reaches what is loaded.

    votes = analysis.votes
    by_value = items_by_value(votes, settings.by)
    pretrained = None
    if votes.pretrained is not None:
        pretrained = chosen_pretrained(settings, votes.name, votes.labels)
    models = compared_models(settings, pretrained, full, chosen)
    if votes.label_set.is_multiple and any(model.cell for model in models):
        raise InputError("LR and RF take no multiple choice. Leave out --full, and those --models.")
    fold_of_item = assign_folds(votes, EVALUATION_FOLDS)
    corpus = Corpus(votes.text, cache)

    sheets: dict[str, list[ScoreSheet[float]]] = {model.name: [] for model in models}
    skipped: dict[str, str] = {}
    with threadpool_limits(1), joblib.parallel_config("loky", inner_max_num_threads=1):
        for number in range(EVALUATION_FOLDS):
            fold = Fold(analysis, fold_of_item == number, settings, corpus)
            progress(number, EVALUATION_FOLDS)
            _learn_side_by_side(models, fold)
            for model in models:
                try:
                    found = model.predict(fold)
                except TooLittleDataError as error:
                    skipped[model.name] = str(error)
                    continue
                sheet = score_predictions(
                    analysis, fold.test_items, found.soft, found.hard, by_value
                )
                sheets[model.name].append(sheet)
    if models[0].name in skipped:
        raise InputError(f"Cannot evaluate: in one fold, {skipped[models[0].name]}.")

    models = [model for model in models if model.name not in skipped]
    names = [model.name for model in models]
    losses = _losses([sheets[name] for name in names])
    return Evaluation(
        control=votes.name,
        items=len(votes.items),
        models=models,
        by_fold={name: sheets[name] for name in names},
        questions=rank_by_question(models, losses),
        scores={name: _over_folds(sheets[name]) for name in names},
        rankings={score: rank_models(names, np.nan_to_num(own)) for score, own in losses.items()},
        skipped=skipped,
        recommended=recommend(models, losses["cross_entropy"]),
    )


def _learn_side_by_side(models: Sequence[ComparedModel], fold: Fold) -> None:
    """Fit the grid's classifiers on all cores. The fold keeps them for the models."""
    jobs = []
    for model in models:
        with suppress(TooLittleDataError):
            jobs += model.cell.jobs(fold) if model.cell else []
    fold.learn(jobs, min(joblib.cpu_count(), MAX_PROCESSES) if jobs else 1)


def recommend(models: Sequence[ComparedModel], losses: Floats) -> ComparedModel | None:
    """The first model, unless one that can be served beats it by more than a standard error.

    `losses` is folds × models.
    """
    servable = [place for place, model in enumerate(models) if model.settings]
    if not servable:
        return None
    best = min(servable, key=lambda place: losses[:, place].mean())
    gain = _mean(losses[:, 0] - losses[:, best])
    is_clearly_better = (gain.mean or 0) > (gain.error or 0)
    return models[best] if is_clearly_better else models[0]


def _losses(by_model: Sequence[Sequence[ScoreSheet[float]]]) -> dict[str, Floats]:
    """For each score that models are ranked by, folds × models. Lower is better."""

    def table(scheme: str, score: str) -> Floats:
        return np.array([[sheet.schemes[scheme][score] for sheet in own] for own in by_model]).T

    return {
        "cross_entropy": table(BALANCED_SCHEME, "cross_entropy"),
        "macro_f1": -table(MAJORITY_SCHEME, "macro_f1"),
        "micro_f1": -table(MAJORITY_SCHEME, "micro_f1"),
    }


def _over_folds(sheets: Sequence[ScoreSheet[float]]) -> ScoreSheet[Mean]:
    def means(by_fold: Sequence[Mapping[str, Scores]]) -> dict[str, dict[str, Mean]]:
        return {
            name: {
                score: _mean(np.array([own[name][score] for own in by_fold])) for score in scores
            }
            for name, scores in by_fold[0].items()
        }

    return ScoreSheet(
        schemes=means([sheet.schemes for sheet in sheets]),
        groups=means([sheet.groups for sheet in sheets]),
        by=means([sheet.by for sheet in sheets]),
    )


def _mean(values: Floats) -> Mean:
    values = values[np.isfinite(values)]
    if not len(values):
        return Mean(None, None)
    if len(values) == 1:
        return Mean(float(values[0]), None)
    return Mean(float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values))))
