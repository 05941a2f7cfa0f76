"""From predictors and tasks to pre-labels, the same way for `/predict` and in bulk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from lewidi_plugin.data.limits import MAX_TEXT_CHARACTERS
from lewidi_plugin.data.names import as_name, comparable
from lewidi_plugin.logs import warn_once
from lewidi_plugin.models.external.pretrained import Pretrained
from lewidi_plugin.models.prediction import Model
from lewidi_plugin.models.text.vectors import VectorCache, digest
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.bias.anchoring import PrelabelRecord
from lewidi_plugin.studio.label_config import Control
from lewidi_plugin.studio.records import TaskToLabel
from lewidi_plugin.studio.registration import MODEL_VERSION, is_our_version
from lewidi_plugin.studio.task_data import lookup

Predictors = Sequence[tuple[Control, Model]]


class Choice(NamedTuple):
    """One predictor's answer to one control."""

    control: Control
    label: str | list[str]
    score: float
    model: str


@dataclass(frozen=True)
class Prelabel:
    task: TaskToLabel
    choices: Sequence[Choice]
    #: The chance that it is withheld, to measure anchoring.
    blind_chance: float

    @property
    def blind(self) -> bool:
        return int(digest(str(self.task.id)), 16) / 2**128 < self.blind_chance

    def prediction(self, version: str = MODEL_VERSION) -> dict[str, Any] | None:
        """As Label Studio stores it, or None to abstain."""
        if self.blind or not self.choices:
            return None
        return {
            "model_version": version,
            "result": [
                choice.control.result(choice.label) for choice in self.choices if choice.label
            ],
            "score": min(choice.score for choice in self.choices),
        }

    def records(self) -> list[PrelabelRecord]:
        draw = self.blind, self.blind_chance, self.task.last_annotation
        return [
            PrelabelRecord(self.task.id, choice.control.name, choice.label, choice.model, *draw)
            for choice in self.choices
        ]


def pretrained_for(control: Control, settings: Settings) -> Pretrained | None:
    question = control.question
    return Pretrained.chosen(settings, question.labels or (), bool(question.multiple))


def choose(
    project: int,
    predictors: Predictors,
    tasks: Sequence[TaskToLabel],
    settings: Settings,
    cache: VectorCache | None = None,
) -> list[list[Choice]]:
    """For each task, the answers that the predictors are sure enough of."""
    found: list[list[Choice]] = [[] for _ in tasks]
    wanted = [n for n, task in enumerate(tasks) if _is_wanted(task, settings)]
    for control, predictor in predictors:
        fields = settings.for_control(control.name).text_fields
        texts = {n: text for n in wanted if (text := control.text(tasks[n].data, fields))}
        texts = {n: text for n, text in texts.items() if len(text) <= MAX_TEXT_CHARACTERS}
        if len(texts) < len(wanted):
            warn_once(
                f"no text {project} {control.name}",
                f"Project {project}: tasks without text in "
                f"{', '.join(fields) or control.shown[0].template} get no pre-label, nor do those "
                f"with more than {MAX_TEXT_CHARACTERS:,} characters.",
            )
        items = [str(tasks[n].id) for n in texts]
        prediction = predictor.predict(list(texts.values()), cache, unseen_as=items)
        for row, n in enumerate(texts):
            if (score := prediction.score(row)) >= settings.min_confidence:
                found[n].append(Choice(control, prediction.label(row), score, predictor.version))
    return found


def prelabel(task: TaskToLabel, choices: Sequence[Choice], settings: Settings) -> Prelabel:
    """Quick View shows any stored prediction, so a task with someone else's cannot be blind."""
    foreign = not all(is_our_version(stored.model_version) for stored in task.predictions)
    return Prelabel(task, choices, 0.0 if foreign else settings.blind_fraction)


def _is_wanted(task: TaskToLabel, settings: Settings) -> bool:
    def names(value: object) -> set[str]:
        return {comparable(as_name(one)) for one in (value if isinstance(value, list) else [value])}

    where = settings.prelabel_where.items()
    return all(names(lookup(task.data, field)) & names(wanted) for field, wanted in where)
