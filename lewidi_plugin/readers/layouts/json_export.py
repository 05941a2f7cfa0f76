"""Label Studio's full JSON export."""

from dataclasses import replace
from itertools import islice

import msgspec

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.limits import check_nesting
from lewidi_plugin.data.memory import without_collection
from lewidi_plugin.errors import Caution, InputError, counted, first_line, listing
from lewidi_plugin.readers.formats.records import JsonText, decode_json
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.settings import ModelKind
from lewidi_plugin.studio.annotations import task_answers, with_predictions
from lewidi_plugin.studio.label_config import infer_label_config
from lewidi_plugin.studio.records import StoredPrediction
from lewidi_plugin.studio.task_meta import RULED_AT, copied_rulings
from lewidi_plugin.studio.tasks import PredictedTask, Task

#: A file is an export if one of its first records is a task.
_RECORDS_SAMPLED = 20

# It skips the fields that a task lacks without building them. Fractions stay as they are written.
_DECODERS = {
    kind: msgspec.json.Decoder(kind, strict=False, float_hook=str) for kind in (Task, PredictedTask)
}


def recognises(file: SourceFile) -> bool:
    records = file.records()
    if records is None:
        # Any other object with `data` only wraps its records.
        return _is_task(file.json) and not {"id", "annotations", "completions"}.isdisjoint(
            file.json
        )
    first = list(islice(records, _RECORDS_SAMPLED))
    if not first:
        return file.config is not None
    return any(map(_is_task, first))


@without_collection()
def read(file: SourceFile) -> Answers:
    tasks: dict[str, Task] = {}
    malformed = []
    email_of: dict[str, str] = {}
    rulings = []
    versions = file.options.settings.models_of(ModelKind.PREDICTIONS)
    kind = PredictedTask if versions else Task
    texts = file.record_texts()
    for position, text in enumerate(
        [msgspec.json.encode(file.json)] if texts is None else texts, start=1
    ):
        task = _usual_task(text, kind) or _unusual_task(text, kind, position, email_of)
        if task is None:
            malformed.append(position)
        elif (earlier := tasks.setdefault(str(task.id), task)) is not task and earlier != task:
            raise InputError(f"two different tasks have the id {task.id}. Keep exports apart.")
        elif RULED_AT.encode() in bytes(text):
            meta = decode_json(bytes(text).decode()).get("meta")
            rulings += copied_rulings(str(task.id), meta, in_aliases=file.config is None)
    found = list(tasks.values())
    check_nesting([task.data for task in found], "a task's data")
    config = file.config or infer_label_config(found)
    answers = replace(task_answers(file.name, found, config, email_of), rulings=rulings)
    if versions:
        predicted = ((task, _predictions(task)) for task in found)
        answers = with_predictions(answers, config, predicted, versions)
    if not malformed:
        return answers
    message = (
        f"{file.name}: left out {counted(len(malformed), 'malformed task')}, "
        f"number {listing(malformed)} in the file."
    )
    return replace(
        answers,
        ignored={**answers.ignored, "malformed_tasks": len(malformed)},
        cautions=(Caution("malformed_tasks", message),),
    )


def _usual_task(text: JsonText, kind: type[Task]) -> Task | None:
    """As today's Label Studio exports one, with an id, data, and users by their numbers."""
    try:
        task = _DECODERS[kind].decode(text)
    except (ValueError, RecursionError):
        return None
    people = [annotation.completed_by or "" for annotation in task.annotations]
    is_usual = task.id is not None and task.data and people and "@" not in "".join(people)
    return task if is_usual else None


def _unusual_task(
    text: JsonText, kind: type[Task], position: int, email_of: dict[str, str]
) -> Task | None:
    """A task without an id is known by its position. `email_of` gains the users that it names."""
    record = decode_json(bytes(text).decode(), f"record {position}")
    if not _is_task(record):
        return None
    annotations = record.get("annotations", record.get("completions")) or []
    try:
        task = msgspec.convert(
            {"id": position} | record | {"annotations": annotations}, kind, strict=False
        )
    except msgspec.ValidationError as error:
        _refuse_lost_annotations(annotations, position, first_line(error))
        return None
    if task.id is None:
        _refuse_lost_annotations(annotations, position, "its id is null")
    for annotation in annotations:
        user = annotation.get("completed_by")
        if isinstance(user, dict) and user.get("email"):
            email_of[str(user.get("id", user["email"]))] = str(user["email"])
    return None if task.id is None else task


def _refuse_lost_annotations(annotations: object, position: int, cause: str) -> None:
    """A malformed entry is left out only if no vote goes with it."""
    if annotations and isinstance(annotations, list | dict | str):
        raise InputError(
            f"record {position} has annotations, but is no valid task ({cause}). Correct or "
            "remove it, or export the project again."
        )


def _predictions(task: Task) -> list[StoredPrediction]:
    given = task.predictions if isinstance(task, PredictedTask) else None
    whole = [one for one in given if isinstance(one, dict)] if isinstance(given, list) else []
    return [
        StoredPrediction(
            id=one["id"] if isinstance(one.get("id"), int) else 0,
            model_version=str(one.get("model_version")),
            result=one.get("result", []),
        )
        for one in whole
    ]


def _is_task(record: object) -> bool:
    if not isinstance(record, dict):
        return False
    if isinstance(record.get("data"), dict):
        return True
    return any(_holds_results(record.get(key)) for key in ("annotations", "completions"))


def _holds_results(annotations: object) -> bool:
    if not isinstance(annotations, list):
        return False
    return any(isinstance(entry, dict) and "result" in entry for entry in annotations)
