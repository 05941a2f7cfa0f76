"""Label Studio's full JSON export."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.errors import Caution, InputError, counted, listing
from lewidi_plugin.studio.annotations import infer_label_config, task_answers
from lewidi_plugin.studio.label_config import LabelConfig
from lewidi_plugin.studio.records import Task


def is_task(record: object) -> bool:
    return isinstance(record, dict) and (
        isinstance(record.get("data"), dict)
        or any(_holds_objects(record.get(key)) for key in ("annotations", "completions"))
    )


def _holds_objects(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(entry, dict) for entry in value)


def export_answers(source: str, records: Sequence[Any], config: LabelConfig | None) -> Answers:
    tasks: dict[str, Task] = {}
    malformed, people = [], {}
    for number, record in enumerate(records, start=1):
        try:
            task = Task.model_validate({"id": number} | record if is_task(record) else None)
        except ValidationError:
            malformed.append(number)
            continue
        if tasks.setdefault(str(task.id), task) != task:
            raise InputError(f"two different tasks have the id {task.id}. Keep exports apart.")
        for annotation in record.get("annotations") or ():
            if isinstance(user := annotation.get("completed_by"), dict) and user.get("email"):
                people[str(user.get("id", user["email"]))] = str(user["email"])
    found = list(tasks.values())
    answers = task_answers(source, found, config or infer_label_config(found), people)
    if not malformed:
        return answers
    message = (
        f"{source}: left out {counted(len(malformed), 'malformed task')}, "
        f"number {listing(malformed)} in the file."
    )
    return replace(
        answers,
        ignored={**answers.ignored, "malformed_tasks": len(malformed)},
        cautions=(Caution("malformed_tasks", message),),
    )
