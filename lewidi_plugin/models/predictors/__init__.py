"""The predictors: ways to train a model on a control's votes."""

from importlib import import_module
from typing import TYPE_CHECKING

from lewidi_plugin.errors import InputError, listing

if TYPE_CHECKING:
    from lewidi_plugin.models.predictor import Predictor

#: Each is a module of this package that defines `PREDICTOR`. It is imported on first use.
TRAINED_PREDICTORS = (
    "pooled",
    "single",
    "ensemble",
    "finetuned",
)
#: With this in their place, nothing is trained and the pretrained model serves.
NO_TRAINING = "pretrained"
PREDICTOR_NAMES = (*TRAINED_PREDICTORS, NO_TRAINING)


def is_trained(name: str) -> bool:
    return name in TRAINED_PREDICTORS


def check_predictor(name: str) -> None:
    if name not in PREDICTOR_NAMES:
        raise InputError(
            f"Correct `predictor`: use one of {listing(PREDICTOR_NAMES)}, not {name!r}."
        )


def predictor_named(name: str) -> "Predictor":
    if not is_trained(name):
        raise LookupError(name)
    predictor: Predictor = import_module(f"{__name__}.{name}").PREDICTOR
    return predictor
