"""The models that `evaluate` compares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lewidi_plugin.data.names import comparable
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.models.evaluation.folds import Fold, TooLittleDataError
from lewidi_plugin.models.evaluation.grid import Cell, grid
from lewidi_plugin.models.examples import label_rates
from lewidi_plugin.models.prediction import Model, Prediction
from lewidi_plugin.models.predictors import NO_TRAINING, TRAINED_PREDICTORS, predictor_named
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import DEFAULT_PREDICTOR, NO_ENCODER, Settings

PRIOR = "class prior"

_LISTED_NAMES = 20


@dataclass(frozen=True)
class ComparedModel:
    name: str
    predict: Callable[[Fold], Prediction]
    #: The settings that make the backend serve it, if any do.
    settings: Mapping[str, str] | None = None
    #: Its place in the paper's grid, if it has one.
    cell: Cell | None = None
    #: Whether it takes so long that it is compared only on request.
    is_slow: bool = False


def compared_models(
    settings: Settings, pretrained: Model | None, full: bool, chosen: Sequence[str] = ()
) -> list[ComparedModel]:
    """The default comes first, and the class prior last. `full` adds the paper's grid.

    `chosen` are the values of --models. Each names some models, in place of the usual ones.
    """
    has_encoder = settings.encoder != NO_ENCODER
    servable = [_predictor(name, settings) for name in TRAINED_PREDICTORS]
    if has_encoder:
        changes = {"predictor": DEFAULT_PREDICTOR, "encoder": NO_ENCODER}
        name = f"{DEFAULT_PREDICTOR}, TF-IDF alone"
        servable.append(ComparedModel(name, partial(_train_and_predict, changes), changes))
    if pretrained:
        predict = partial(_pretrained_prediction, pretrained)
        changes = {"predictor": NO_TRAINING} | _given(settings, "pretrained")
        servable.append(ComparedModel(NO_TRAINING, predict, changes))
    cells = grid(has_encoder, has_pretrained=pretrained is not None)
    of_the_grid = [ComparedModel(cell.name, cell.predict, cell=cell) for cell in cells]

    if chosen:
        names = {name for words in chosen for name in _named(words, servable, cells)}
        models = [model for model in (*servable, *of_the_grid) if model.name in names]
    else:
        models = [model for model in servable if not model.is_slow] + (of_the_grid if full else [])
    return [*models, ComparedModel(PRIOR, _class_prior)]


def _named(written: str, servable: Sequence[ComparedModel], cells: Sequence[Cell]) -> list[str]:
    """Predictors by their names, or the grid's models by parts of theirs, as in "LR,TF-IDF"."""
    words = {comparable(word) for word in written.split(",")} - {"", PRIOR}
    for model in servable:
        if words == set(map(comparable, model.name.split(","))):
            return [model.name]
    predictors = {comparable(model.name.split(", ")[-1]): model.name for model in servable}
    if words and words <= predictors.keys():
        return [predictors[word] for word in words]

    parts = dict.fromkeys(part for cell in cells for part in _parts_of(cell))
    if words and words <= parts.keys():
        return _cells_named(words, cells)
    unknown = words.difference(predictors, parts)
    if words and not unknown:
        raise InputError("Give --models once for the predictors, and once for LR or RF.")
    raise InputError(
        f"--models names {listing(sorted(unknown))}. "
        f"Here it takes {listing(predictors | parts, _LISTED_NAMES)}."
    )


def _cells_named(words: set[str], cells: Sequence[Cell]) -> list[str]:
    """Where no learner is named, all are taken. So it is with the features and the ways."""
    for place in range(len(_parts_of(cells[0]))):
        cells = [cell for cell in cells if _parts_of(cell)[place] in words] or cells
    return [cell.name for cell in cells]


def _parts_of(cell: Cell) -> list[str]:
    return [comparable(part) for part in (cell.learner, cell.features, cell.way.name)]


def _given(settings: Settings, *keys: str) -> dict[str, str]:
    """Those of the settings that the user has set."""
    return {key: getattr(settings, key) for key in keys if key in settings.model_fields_set}


def _predictor(name: str, settings: Settings) -> ComparedModel:
    """To set one of a slow predictor's own settings is to ask for it."""
    predictor = predictor_named(name)
    own = _given(settings, *predictor.own_settings)
    changes = {"predictor": name} | own | _given(settings, "encoder", "pretrained")
    is_slow = predictor.is_slow and not own and settings.predictor != name
    return ComparedModel(name, partial(_train_and_predict, changes), changes, is_slow=is_slow)


def _train_and_predict(changes: Mapping[str, str], fold: Fold) -> Prediction:
    training = Training(fold.votes, fold.settings.overridden(**changes))
    if shortfall := training.shortfall():
        raise TooLittleDataError(shortfall)
    encoded = fold.corpus.encoded(training.header.encoder, training.header.fields)
    learnt_items = fold.train_items[training.examples.items]
    model = training.fit_encoded(encoded.rows(learnt_items), hold_out=False)
    return model.predict_encoded(encoded.rows(fold.test_items))


def _pretrained_prediction(pretrained: Model, fold: Fold) -> Prediction:
    return pretrained.predict(fold.texts, fold.corpus.cache)


def _class_prior(fold: Fold) -> Prediction:
    return fold.prediction(np.tile(label_rates(fold.votes), (len(fold.texts), 1)))
