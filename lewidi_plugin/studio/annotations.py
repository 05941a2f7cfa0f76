"""From Label Studio's tasks to `Answers`."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import LABEL, ORIGIN, REASON, Answers, predictions_field
from lewidi_plugin.data.crediting import NOT_THEIR_OWN
from lewidi_plugin.data.memory import without_collection
from lewidi_plugin.data.texts import encodable, field_text
from lewidi_plugin.errors import listing
from lewidi_plugin.kinds import kind_named
from lewidi_plugin.kinds.control import Control, Fields
from lewidi_plugin.settings import Settings
from lewidi_plugin.studio.authorship import Originals, credited
from lewidi_plugin.studio.label_config import RELATIONS, LabelConfig, parse_label_config
from lewidi_plugin.studio.records import Project, StoredPrediction, User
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
    if reasons := config.reasons:
        given = (one for task in tasks for one, _ in credited(task, originals))
        table[REASON] = pd.Series([_reason(one, reasons) for one in given], dtype="str")
    has_regions = any(kind_named(own.question.kind).has_regions for own in controls.values())
    left_out = config.left_out | (RELATIONS if has_regions and _has_relations(tasks) else {})
    return Answers(
        source,
        questions=config.questions,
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
    fields: dict[str, dict[str, Any]] = defaultdict(dict)
    for task, predictions in predicted:
        for prediction in sorted(predictions, key=lambda one: one.id):
            if prediction.model_version not in versions:
                continue
            results = _by_control(prediction.result)
            for name, control in config.controls.items():
                answer = control.reader(task.data)(control.values(results))
                if answer is None and control.question.multiple and prediction.result:
                    answer = frozenset()
                if answer is not None:
                    written = kind_named(control.question.kind).written(answer)
                    fields[predictions_field(prediction.model_version, name)][str(task.id)] = (
                        written
                    )
    columns = {name: pd.Series(own, dtype=object) for name, own in fields.items()}
    return replace(answers, data=answers.data.assign(**columns))


def usable_controls(project: Project, settings: Settings) -> list[str]:
    """The controls that the settings choose. It refuses a project without any."""
    config = parse_label_config(project.label_config)
    answers = task_answers(f"Project {project.id}", [], config)
    return answers.chosen(settings.control)


def controls_read(config: LabelConfig) -> str:
    """For the line on how a source was read."""
    by_kind = defaultdict(list)
    for control in config.controls.values():
        if control.name not in config.reasons:
            by_kind[control.question.kind].append(control)
    parts = [kind_named(kind).reading(controls) for kind, controls in by_kind.items()]
    parts += [f"reasons {listing(config.reasons)}"] if parts and config.reasons else []
    return ", ".join(parts) or "no control"


def user_names(users: Iterable[User]) -> dict[str, str]:
    """User ids and e-mail addresses, each with the name that lewidi uses for the person."""
    names = {}
    for user in users:
        names[str(user.id)] = user.email or str(user.id)
        if user.email:
            names[user.email] = user.email
    return names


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
    readers = [(name, control, control.reader(task.data)) for name, control in controls.items()]
    for annotation, why_not_their_own in credited(task, originals):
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
        results = _by_control(annotation.result)
        for name, control, read in readers:
            own = results.get(name, ())
            answer = read(control.values(results))
            # A string for each vote would outlive the tasks, and pin their memory.
            origin = sys.intern(str(own[-1].get("origin"))) if own and answer is not None else None
            if origin == "prediction" and control.misreports_origin:
                shown = _by_control(_prelabel(annotation, predictions))
                origin = _true_origin(answer, read(control.values(shown)))
            row += (answer, origin)
        yield row


def _reason(annotation: Annotation, boxes: Sequence[str]) -> str:
    """A flat export writes one line as it does a choice."""
    results = _by_control(annotation.result)
    values = (result["value"] for name in boxes for result in results.get(name, ()))
    written = (one.get("text") or one.get("choices") for one in values)
    lines = (line for own in written for line in (own if isinstance(own, list) else [own]))
    return encodable("\n".join(field_text(line) for line in lines if line))


def _prelabel(annotation: Annotation, stored: Sequence[StoredPrediction]) -> list[dict[str, Any]]:
    """The result that the annotation began as, if that is known."""
    if isinstance(annotation.prediction, dict):
        return StoredPrediction(result=annotation.prediction.get("result", [])).result
    return next((one.result for one in stored if one.id == annotation.parent_prediction), [])


def _true_origin(answer: object, shown: object) -> str:
    if answer == shown:
        return "prediction"
    return "prediction-unknown" if shown is None else "prediction-changed"


def _by_control(results: Iterable[Fields]) -> dict[str, list[Fields]]:
    """Those that have a value."""
    found: dict[str, list[Fields]] = {}
    for result in results:
        if isinstance(result.get("value"), dict):
            found.setdefault(str(result.get("from_name")), []).append(result)
    return found
