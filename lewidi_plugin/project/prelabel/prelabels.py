"""From models and tasks to pre-labels, the same way for `/predict` and in bulk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from lewidi_plugin.data.labels import build_label_set
from lewidi_plugin.data.limits import MAX_TEXT_CHARACTERS
from lewidi_plugin.data.names import as_name, comparable
from lewidi_plugin.errors import InputError, ModelError, OtherKindError
from lewidi_plugin.kinds.control import Control, lookup
from lewidi_plugin.kinds.spans.control import SPANS
from lewidi_plugin.logs import warn_once
from lewidi_plugin.models.prediction import Model
from lewidi_plugin.models.pretrained import Trained, chosen_pretrained
from lewidi_plugin.models.spans.pretrained import PretrainedTagger
from lewidi_plugin.models.spans.tagger import Tagger
from lewidi_plugin.models.spans.tags import SpanModel
from lewidi_plugin.models.text.vectors import VectorCache, digest
from lewidi_plugin.models.trained_model import suits
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.bias.anchoring import PrelabelRecord
from lewidi_plugin.studio.records import TaskToLabel
from lewidi_plugin.studio.registration import MODEL_VERSION, is_our_version
from lewidi_plugin.study.model_annotators import report_unusable

#: A digest has 128 bits.
_DIGESTS = 2**128


@dataclass(frozen=True)
class ServedModel:
    control: Control
    model: Model | SpanModel


@dataclass(frozen=True)
class Suggestion:
    """One model's answer to one control."""

    control: Control
    #: As the control's kind writes it.
    label: Any
    score: float
    model_version: str


@dataclass(frozen=True)
class Prelabel:
    task: TaskToLabel
    suggestions: Sequence[Suggestion]
    #: The chance that it is withheld, to measure anchoring.
    blind_chance: float

    @classmethod
    def of(cls, task: TaskToLabel, suggestions: Sequence[Suggestion], settings: Settings) -> Self:
        """Quick View shows any stored prediction, so a task with someone else's cannot be blind."""
        all_are_ours = all(is_our_version(stored.model_version) for stored in task.predictions)
        return cls(task, suggestions, settings.blind_fraction if all_are_ours else 0.0)

    @property
    def blind(self) -> bool:
        return is_blind(self.task.id, self.blind_chance)

    def prediction(self, version: str = MODEL_VERSION) -> dict[str, Any] | None:
        """As Label Studio stores it, or None to abstain."""
        if self.blind or not self.suggestions:
            return None
        return {
            "model_version": version,
            "result": [
                result
                for one in self.suggestions
                for result in one.control.results(one.label, self.task.data)
            ],
            "score": min(one.score for one in self.suggestions),
        }

    def records(self) -> list[PrelabelRecord]:
        return [
            PrelabelRecord(
                task=self.task.id,
                control=suggestion.control.name,
                label=suggestion.label,
                model=suggestion.model_version,
                blind=self.blind,
                blind_chance=self.blind_chance,
                after_annotation=self.task.last_annotation,
            )
            for suggestion in self.suggestions
        ]


def is_blind(task: int, chance: float) -> bool:
    """The draw goes by a hash of the id, so it is the same whoever asks."""
    return int(digest(str(task)), 16) / _DIGESTS < chance


def suggest(
    project: int,
    models: Sequence[ServedModel],
    tasks: Sequence[TaskToLabel],
    settings: Settings,
    cache: VectorCache | None = None,
) -> list[list[Suggestion]]:
    """For each task, the answers that the models are sure enough of."""
    suggestions: list[list[Suggestion]] = [[] for _ in tasks]
    wanted = {place: task for place, task in enumerate(tasks) if _is_wanted(task, settings)}
    for served in models:
        control, model = served.control, served.model
        texts = _texts(project, control, wanted, settings)
        items = [str(tasks[place].id) for place in texts]
        prediction = model.predict(list(texts.values()), cache, unseen_as=items)
        for row, place in enumerate(texts):
            score = prediction.score(row)
            if score >= settings.min_confidence and not prediction.abstains(row):
                suggestions[place].append(
                    Suggestion(control, prediction.label(row), score, model.version)
                )
    return suggestions


def _texts(
    project: int, control: Control, tasks: Mapping[int, TaskToLabel], settings: Settings
) -> dict[int, str]:
    """Under the same keys as the tasks, for those that have a text that a model can read."""
    fields = settings.for_control(control.name).text_fields
    texts = {place: control.text(task.data, fields) for place, task in tasks.items()}
    readable = {
        place: text
        for place, text in texts.items()
        if text.strip() and len(text) <= MAX_TEXT_CHARACTERS
    }
    if len(readable) < len(texts):
        warn_once(
            f"no text {project} {control.name}",
            f"Project {project}: tasks without text in "
            f"{', '.join(fields) or control.shown[0].template} get no pre-label, nor do those "
            f"with more than {MAX_TEXT_CHARACTERS:,} characters.",
        )
    return readable


def _is_wanted(task: TaskToLabel, settings: Settings) -> bool:
    # Looking at a finished task asks for one too, and must not change what its voters were shown.
    return not task.is_labeled and all(
        _as_names(lookup(task.data, field)) & _as_names(wanted)
        for field, wanted in settings.prelabel_where.items()
    )


def _as_names(value: object) -> set[str]:
    values = value if isinstance(value, list) else [value]
    return {comparable(as_name(one)) for one in values}


def pretrained_for(control: Control, settings: Settings) -> Model | SpanModel | None:
    question = control.question
    if question.kind == SPANS:
        return PretrainedTagger.chosen(settings, question.labels or ())
    return chosen_pretrained(settings, control.name, question.labels or (), bool(question.multiple))


def serving_model(
    control: Control, trained: Trained | None, settings: Settings
) -> Model | SpanModel | None:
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
    return loaded(pretrained)


def loaded(pretrained: Model | SpanModel | None) -> Model | SpanModel | None:
    """One setting names the pretrained model, which serves the choices or else the spans."""
    try:
        if pretrained is not None:
            pretrained.load()
    except OtherKindError:
        return None
    return pretrained


def can_prelabel(model: Trained, control: Control, settings: Settings) -> bool:
    """Between a change to the control or its settings and the next training, it cannot."""
    question, own = control.question, settings.for_control(control.name)
    offered = question.labels or ()
    if isinstance(model, Tagger) or question.kind == SPANS:
        labels_fit = model.header.labels == tuple(own.labels or offered) and set(
            model.header.labels
        ) <= set(offered)
        return labels_fit and isinstance(model, Tagger) and question.kind == SPANS
    # Only the answers to a taxonomy tell whether it is a multiple choice.
    multiple = model.header.multiple if question.multiple is None else question.multiple
    try:
        labels = build_label_set((), own.labels or offered, own.scale or question.scale, multiple)
    except InputError:
        # The sync reports a scale that does not go with the labels.
        return False
    return (
        suits(model, labels)
        and set(labels.columns) <= set(offered)
        and model.header.text_fields == tuple(own.text_fields)
    )
