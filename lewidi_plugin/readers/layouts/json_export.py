"""Label Studio's full JSON export."""

from dataclasses import replace
from itertools import islice
from typing import Any

from pydantic import ValidationError

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.errors import Caution, InputError, counted, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.studio.annotations import task_answers
from lewidi_plugin.studio.inferred_config import infer_label_config
from lewidi_plugin.studio.records import Task

#: A file is an export if one of its first records is a task.
_RECORDS_SAMPLED = 20


def recognises(file: SourceFile) -> bool:
    records = file.records()
    if records is None:
        return _is_task(file.json)
    first = list(islice(records, _RECORDS_SAMPLED))
    if not first:
        return file.config is not None
    return any(map(_is_task, first))


def read(file: SourceFile) -> Answers:
    tasks: dict[str, Task] = {}
    malformed = []
    email_of: dict[str, str] = {}
    for position, record in enumerate(file.records() or [file.json], start=1):
        task = _as_task(record, position)
        if task is None:
            malformed.append(position)
            continue
        if tasks.setdefault(str(task.id), task) != task:
            raise InputError(f"two different tasks have the id {task.id}. Keep exports apart.")
        for annotation in record.get("annotations") or ():
            user = annotation.get("completed_by")
            if isinstance(user, dict) and user.get("email"):
                email_of[str(user.get("id", user["email"]))] = str(user["email"])
    found = list(tasks.values())
    answers = task_answers(file.name, found, file.config or infer_label_config(found), email_of)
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


def _as_task(record: Any, position: int) -> Task | None:
    """A task without an id is known by its position."""
    if not _is_task(record):
        return None
    try:
        return Task.model_validate({"id": position} | record)
    except ValidationError:
        return None


def _is_task(record: object) -> bool:
    if not isinstance(record, dict):
        return False
    if isinstance(record.get("data"), dict):
        return True
    return any(_holds_objects(record.get(key)) for key in ("annotations", "completions"))


def _holds_objects(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(entry, dict) for entry in value)
