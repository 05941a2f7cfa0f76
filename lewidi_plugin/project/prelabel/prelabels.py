"""From models and tasks to pre-labels, the same way for `/predict` and in bulk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from lewidi_plugin.data.labels import WrittenLabel
from lewidi_plugin.data.limits import MAX_TEXT_CHARACTERS
from lewidi_plugin.data.names import as_name, comparable
from lewidi_plugin.kinds.control import Control, lookup
from lewidi_plugin.logs import warn_once
from lewidi_plugin.models.text.vectors import VectorCache, digest
from lewidi_plugin.project.prelabel.serving import ServedModel
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.bias.anchoring import PrelabelRecord
from lewidi_plugin.studio.records import TaskToLabel
from lewidi_plugin.studio.registration import MODEL_VERSION, is_our_version

#: A digest has 128 bits.
_DIGESTS = 2**128


@dataclass(frozen=True)
class Suggestion:
    """One model's answer to one control."""

    control: Control
    label: WrittenLabel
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
            # A multiple choice with nothing ticked has no result.
            "result": [one.control.result(one.label) for one in self.suggestions if one.label],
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
        place: text for place, text in texts.items() if 0 < len(text) <= MAX_TEXT_CHARACTERS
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
