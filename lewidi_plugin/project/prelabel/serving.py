"""Which model pre-labels a control."""

from dataclasses import dataclass

from lewidi_plugin.data.labels import build_label_set
from lewidi_plugin.errors import InputError, ModelError
from lewidi_plugin.kinds.control import Control
from lewidi_plugin.models.external.pretrained import chosen_pretrained
from lewidi_plugin.models.prediction import Model
from lewidi_plugin.models.suitability import suits
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.settings import Settings
from lewidi_plugin.study.pretrained_annotator import report_unusable


@dataclass(frozen=True)
class ServedModel:
    control: Control
    model: Model


def pretrained_for(control: Control, settings: Settings) -> Model | None:
    question = control.question
    return chosen_pretrained(settings, control.name, question.labels or (), bool(question.multiple))


def serving_model(
    control: Control, trained: TrainedModel | None, settings: Settings
) -> Model | None:
    """The trained model if there is one and it loads, or else the pretrained model, if one is set.

    It raises a ModelError if the last of them does not load.
    """
    pretrained = pretrained_for(control, settings)
    if trained is not None:
        try:
            trained.load()
        except ModelError as error:
            if pretrained is None:
                raise
            report_unusable(error)
        else:
            return trained
    if pretrained is not None:
        pretrained.load()
    return pretrained


def can_prelabel(model: TrainedModel, control: Control, settings: Settings) -> bool:
    """Between a change to the control or its settings and the next training, it cannot."""
    question, own = control.question, settings.for_control(control.name)
    offered = question.labels or ()
    try:
        labels = build_label_set(
            (), own.labels or offered, own.scale or question.scale, bool(question.multiple)
        )
    except InputError:
        # The sync reports a scale that does not go with the labels.
        return False
    return (
        suits(model, labels)
        and set(labels.columns) <= set(offered)
        and model.header.text_fields == tuple(own.text_fields)
    )
