"""The paper's experiment: every contender on the same ten folds, scored and ranked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from lewidi_plugin.data.arrays import Floats, Ints, divide
from lewidi_plugin.data.fields import items_by_value
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError
from lewidi_plugin.models.evaluation.compared_models import (
    Contender,
    Fold,
    TooLittleDataError,
    contenders,
)
from lewidi_plugin.models.evaluation.ranks import Ranking, rank
from lewidi_plugin.models.evaluation.scores import Scores, score
from lewidi_plugin.models.external.pretrained import Pretrained
from lewidi_plugin.models.text.vectors import VectorCache, text_keys
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.analysis import analyse_as_set

FOLDS = 10
TEXTS_NEEDED = 20
#: The quick run takes a sample of this many different texts.
QUICK_TEXTS = 2_000

#: What models are ranked by: the scheme that each score is taken against, and its sign as a loss.
RANKED = {"cross_entropy": ("balanced", 1), "macro_f1": ("votes", -1), "micro_f1": ("votes", -1)}


class Mean(NamedTuple):
    """Over the folds where a score is defined, with its standard error."""

    mean: float | None
    error: float | None


@dataclass(frozen=True)
class Evaluation:
    control: str
    items: int
    #: How many items with a text the quick run's sample left out.
    left_out: int
    #: For each model, as `Scores`.
    scores: dict[str, dict[str, dict[str, dict[str, Mean]]]]
    rankings: dict[str, Ranking]
    #: The models that had too little to learn from, and why.
    skipped: dict[str, str]
    recommended: Contender


def sample(votes: Votes, full: bool) -> Votes:
    """The items that take part."""
    keys = text_keys(votes.text)
    texts = sorted({key for key, text in zip(keys, votes.text, strict=True) if text.strip()})
    if len(texts) < TEXTS_NEEDED:
        raise InputError(
            f"Evaluating needs votes on {TEXTS_NEEDED} different texts, and has {len(texts)}. "
            "Label more, or name the text's field with --text."
        )
    if full and votes.label_set.is_multiple:
        raise InputError("The paper's grid takes no multiple choice. Run it without --full.")
    return votes.of_items(np.isin(keys, texts if full else texts[:QUICK_TEXTS]))


def evaluate(
    votes: Votes,
    settings: Settings,
    cache: VectorCache,
    *,
    full: bool,
    progress: Callable[[int, int], None],
    left_out: int = 0,
) -> Evaluation:
    """`votes` come from `sample`."""
    import sklearn.ensemble  # noqa: F401  The limit on threads only reaches what is loaded.

    analysis, parts = analyse_as_set(votes, settings), items_by_value(votes, settings.by)
    model = Pretrained.chosen(settings, votes.labels) if votes.pretrained is not None else None
    entered, fold_of = contenders(settings, model, full), folds(votes)
    results: dict[str, list[Scores]] = {contender.name: [] for contender in entered}
    skipped: dict[str, str] = {}
    for number in range(FOLDS):
        fold = Fold(analysis, fold_of == number, settings, cache)
        for done, contender in enumerate(entered, start=number * len(entered)):
            progress(done, FOLDS * len(entered))
            try:
                with threadpool_limits(1):
                    found = contender.predict(fold)
            except TooLittleDataError as error:
                skipped[contender.name] = str(error)
                continue
            held = np.flatnonzero(fold.held)
            results[contender.name].append(score(analysis, held, found.soft, found.hard, parts))
    if entered[0].name in skipped:
        raise InputError(f"Cannot evaluate: in one fold, {skipped[entered[0].name]}.")
    entered = [contender for contender in entered if contender.name not in skipped]
    names = [contender.name for contender in entered]
    losses = {
        measure: sign
        * np.array([[s["schemes"][scheme][measure] for s in results[n]] for n in names]).T
        for measure, (scheme, sign) in RANKED.items()
    }
    return Evaluation(
        votes.name,
        len(votes.items),
        left_out,
        {name: _summed_up(results[name]) for name in names},
        {measure: rank(names, np.nan_to_num(loss)) for measure, loss in losses.items()},
        skipped,
        _recommended(entered, losses["cross_entropy"]),
    )


def folds(votes: Votes) -> Ints:
    """Different texts are dealt out in turn, label by label, and copies follow the first."""
    _, first, text = np.unique(text_keys(votes.text), return_index=True, return_inverse=True)
    order = np.argsort(votes.counts[first].argmax(axis=1), kind="stable")
    fold: Ints = (np.argsort(order) % FOLDS)[text]
    return fold


def _summed_up(by_fold: Sequence[Scores]) -> dict[str, dict[str, dict[str, Mean]]]:
    return {
        kind: {
            name: {key: _mean(np.array([s[kind][name][key] for s in by_fold])) for key in scores}
            for name, scores in named.items()
        }
        for kind, named in by_fold[0].items()
    }


def _mean(values: Floats) -> Mean:
    values = values[np.isfinite(values)]
    error = float(divide(values.std(ddof=1), np.sqrt(len(values)))) if len(values) > 1 else None
    return Mean(float(values.mean()) if len(values) else None, error)


def _recommended(entered: Sequence[Contender], losses: Floats) -> Contender:
    """The default, unless a model that can be served beats it by more than a standard error."""
    servable = [n for n, contender in enumerate(entered) if contender.settings]
    best = min(servable, key=lambda n: losses[:, n].mean())
    gain = _mean(losses[:, 0] - losses[:, best])
    return entered[best if (gain.mean or 0) > (gain.error or 0) else 0]
