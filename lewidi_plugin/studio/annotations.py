"""From Label Studio's tasks to `Answers`."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import LABEL, ORIGIN, SPANS, Answers
from lewidi_plugin.data.crediting import NOT_THEIR_OWN
from lewidi_plugin.data.labels import Answer, WrittenLabel
from lewidi_plugin.data.markings import Marking
from lewidi_plugin.data.memory import without_collection
from lewidi_plugin.data.model_labels import predictions_field
from lewidi_plugin.errors import listing
from lewidi_plugin.settings import Settings
from lewidi_plugin.studio.authorship import Originals, credited
from lewidi_plugin.studio.label_config import RELATIONS, Control, LabelConfig, parse_label_config
from lewidi_plugin.studio.records import Project, StoredPrediction, User
from lewidi_plugin.studio.span_control import SpanControl
from lewidi_plugin.studio.task_data import user_fields
from lewidi_plugin.studio.tasks import Annotation, Task

_COLUMNS = [
    "item",
    "annotator",
    "annotation_id",
    "created_at",
    "updated_at",
    "lead_time",
    "ground_truth",
    "skipped",
    "answered",
    NOT_THEIR_OWN,
]
_NO_ANSWER = (None, None)


@without_collection()
def task_answers(
    source: str,
    tasks: Sequence[Task],
    config: LabelConfig,
    aliases: Mapping[str, str] | None = None,
    originals: Originals | None = None,
    predictions: Mapping[Any, Sequence[StoredPrediction]] | None = None,
) -> Answers:
    """`aliases` gives the name to use for a user id. `predictions` tell whether a pairwise
    pre-label was kept."""
    aliases, originals, predictions = aliases or {}, originals or {}, predictions or {}
    controls = config.controls
    rows = [
        row
        for task in tasks
        for row in _rows(task, controls, aliases, originals, predictions.get(task.id, ()))
    ]
    control_columns = [prefix + name for name in controls for prefix in (LABEL, ORIGIN)]
    items = pd.Index([str(task.id) for task in tasks], dtype="str")
    texts = {name: [own.text(task.data) for task in tasks] for name, own in controls.items()}
    table = pd.DataFrame(rows, columns=_COLUMNS + control_columns, dtype=object)
    for name, control in config.spans.items():
        markings = [
            marking for task in tasks for marking in _markings(task, name, control, originals)
        ]
        table[SPANS + name] = pd.Series(markings, dtype=object)
    left_out = config.left_out | (RELATIONS if config.spans and _has_relations(tasks) else {})
    return Answers(
        source,
        questions=config.questions,
        span_questions={name: control.question for name, control in config.spans.items()},
        rows=table,
        data=pd.DataFrame([user_fields(task.data) for task in tasks], items, dtype=object),
        texts=pd.DataFrame(texts, items),
        aliases=aliases,
        left_out=left_out,
        ignored={"drafts": sum(len(task.drafts) for task in tasks)},
        reading=f"Label Studio's tasks: annotator 'completed_by', {controls_read(config)}",
        has_server_ids=True,
    )


def with_predictions(
    answers: Answers,
    config: LabelConfig,
    predicted: Iterable[tuple[Task, Sequence[StoredPrediction]]],
    versions: Collection[str],
) -> Answers:
    """With a data field for each of those model versions and each control. The latest counts."""
    fields: dict[str, dict[str, WrittenLabel]] = defaultdict(dict)
    for task, predictions in predicted:
        for prediction in sorted(predictions, key=lambda one: one.id):
            if prediction.model_version not in versions:
                continue
            given = _answers(prediction.result, config.controls, _aliases(task, config.controls))
            for name, control in config.controls.items():
                answer, _ = given.get(name, _NO_ANSWER)
                if answer is None and control.question.multiple and prediction.result:
                    answer = frozenset()
                if answer is not None:
                    field = predictions_field(prediction.model_version, name)
                    fields[field][str(task.id)] = (
                        answer if isinstance(answer, str) else sorted(answer)
                    )
    columns = {name: pd.Series(own, dtype=object) for name, own in fields.items()}
    return replace(answers, data=answers.data.assign(**columns))


def usable_controls(project: Project, settings: Settings) -> list[str]:
    """The controls that the settings choose. It refuses a project without any."""
    config = parse_label_config(project.label_config)
    answers = task_answers(f"Project {project.id}", [], config)
    return answers.chosen(settings.control) + answers.chosen_spans(settings.control)


def controls_read(config: LabelConfig) -> str:
    """For the line on how a source was read."""
    parts = [f"labels {listing(config.controls)}"] if config.controls or not config.spans else []
    parts += [f"spans {name!r} on {own.field!r}" for name, own in config.spans.items()]
    return ", ".join(parts)


def user_names(users: Iterable[User]) -> dict[str, str]:
    """User ids and e-mail addresses, each with the name that lewidi uses for the person."""
    names = {}
    for user in users:
        names[str(user.id)] = user.email or str(user.id)
        if user.email:
            names[user.email] = user.email
    return names


def _markings(task: Task, name: str, control: SpanControl, originals: Originals) -> list[Marking]:
    """One for each of the task's rows."""
    values = (
        [
            result["value"]
            for result in annotation.result
            if result.get("from_name") == name and isinstance(result.get("value"), dict)
        ]
        for annotation, _ in credited(task, originals)
    )
    return control.markings(task.data, values)


def _has_relations(tasks: Iterable[Task]) -> bool:
    results = (result for task in tasks for one in task.annotations for result in one.result)
    return any(result.get("type") == "relation" for result in results)


def _rows(
    task: Task,
    controls: Mapping[str, Control],
    names: Mapping[str, str],
    originals: Originals,
    predictions: Sequence[StoredPrediction],
) -> Iterator[list[object]]:
    """For each annotation, the values of `_COLUMNS`, and then each control's answer and origin."""
    item = str(task.id)
    aliases = _aliases(task, controls)
    pairwise = [name for name, control in controls.items() if control.kind == "pairwise"]
    for annotation, why_not_their_own in credited(task, originals):
        given = _answers(annotation.result, controls, aliases)
        if pairwise:
            shown = _answers(_prelabel(annotation, predictions), controls, aliases)
            given |= {
                name: _with_true_origin(*given[name], shown.get(name, _NO_ANSWER)[0])
                for name in pairwise
                if name in given
            }
        author = annotation.completed_by
        row: list[object] = [
            item,
            names.get(author, author) if author else author,
            annotation.id,
            annotation.created_at,
            annotation.updated_at,
            annotation.lead_time,
            annotation.ground_truth,
            annotation.was_cancelled,
            bool(annotation.result),
            why_not_their_own,
        ]
        for name in controls:
            row.extend(given.get(name, _NO_ANSWER))
        yield row


def _prelabel(annotation: Annotation, stored: Sequence[StoredPrediction]) -> list[dict[str, Any]]:
    """The result that the annotation began as, if that is known."""
    if isinstance(annotation.prediction, dict):
        return StoredPrediction(result=annotation.prediction.get("result", [])).result
    return next((one.result for one in stored if one.id == annotation.parent_prediction), [])


def _with_true_origin(answer: Answer, origin: str, shown: Answer | None) -> tuple[Answer, str]:
    """Label Studio calls a pairwise pre-label kept even if it was changed."""
    if origin != "prediction" or answer == shown:
        return answer, origin
    return answer, "prediction-unknown" if shown is None else "prediction-changed"


def _aliases(task: Task, controls: Mapping[str, Control]) -> dict[str, Mapping[str, str]]:
    return {name: control.aliases(task.data) for name, control in controls.items()}


def _answers(
    results: Iterable[Mapping[str, Any]],
    controls: Mapping[str, Control],
    aliases: Mapping[str, Mapping[str, str]],
) -> dict[str, tuple[Answer, str]]:
    """By control, the answer and its origin."""
    given = {}
    for result in results:
        name, value = str(result.get("from_name")), result.get("value")
        if name in controls and isinstance(value, dict):
            answer = controls[name].answer(value, aliases[name])
            if answer is not None:
                # A string for each vote would outlive the tasks, and pin their memory.
                given[name] = answer, sys.intern(str(result.get("origin")))
    return given
