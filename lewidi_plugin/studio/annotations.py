"""From Label Studio's tasks to `Answers`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import LABEL, ORIGIN, Answers, Question
from lewidi_plugin.data.labels import Answer, Scale
from lewidi_plugin.data.memory import without_collection
from lewidi_plugin.data.names import as_name, as_number, comparable
from lewidi_plugin.settings import Settings
from lewidi_plugin.studio.columns import with_columns
from lewidi_plugin.studio.label_config import (
    KINDS,
    MAX_DEPTH,
    PATH_SEPARATOR,
    Control,
    LabelConfig,
    Shown,
)
from lewidi_plugin.studio.records import Annotation, LiveTask, Project, Task, User

_COLUMNS = "item annotator annotation_id updated_at lead_time ground_truth skipped answered".split()  # noqa: SIM905
_SCALES: dict[str, Scale] = {"rating": "ordinal", "number": "interval"}
# A value with one of these belongs to a span, a box or a stretch of time.
_REGION_KEYS = frozenset({"start", "x", "points", "rle", "ranges", "sequence", "vertices"})


@without_collection()
def task_answers(
    source: str, tasks: Sequence[Task], config: LabelConfig, people: Mapping[str, str] | None = None
) -> Answers:
    people, controls = people or {}, config.controls
    rows = []
    for task in tasks:
        item = str(task.id)
        aliases = {name: control.aliases(task.data) for name, control in controls.items()}
        for one in task.annotations:
            author = one.completed_by and people.get(one.completed_by, one.completed_by)
            row: list[object] = [item, author, one.id, one.updated_at, one.lead_time]
            row += one.ground_truth, one.was_cancelled, bool(one.result)
            given = _given(one, controls, aliases)
            for name in controls:
                row += given.get(name, (None, None))
            rows.append(row)
    own_columns = [prefix + name for name in controls for prefix in (LABEL, ORIGIN)]
    items = pd.Index([str(task.id) for task in tasks], dtype="str")
    texts = {name: [control.text(t.data) for t in tasks] for name, control in controls.items()}
    return Answers(
        source,
        questions={name: control.question for name, control in controls.items()},
        rows=pd.DataFrame(rows, columns=_COLUMNS + own_columns, dtype=object),
        data=pd.DataFrame(
            [dict(_flattened(with_columns(task.data, {}))) for task in tasks], items, dtype=object
        ),
        texts=pd.DataFrame(texts, items),
        aliases=people,
        left_out=config.left_out,
        ignored={"drafts": sum(len(task.drafts) for task in tasks)},
        has_server_ids=True,
    )


def project_answers(
    project: Project,
    config: LabelConfig,
    tasks: Sequence[LiveTask],
    users: Sequence[User],
    settings: Settings,
) -> Answers:
    """A live project's answers, with people named by e-mail address and open tasks marked."""
    people = user_names(users)
    answers = task_answers(f"Project {project.id}", tasks, config, people)
    active = {a.completed_by for task in tasks for a in task.annotations} & set(people)
    accounts = {str(user.id) for user in users}
    members = {comparable(name) for group in settings.groups.values() for name in group}
    active |= {str(user.id) for user in users if {str(user.id), comparable(user.email)} & members}

    def closed(task: LiveTask) -> bool:
        # An account that is in no group and never labels here counts only where it is needed.
        reopened = task.overlap > project.maximum_annotations
        everyone = accounts if reopened or len(active) < task.overlap else active
        answers_or_skips = task.annotations
        if project.skip_queue == "REQUEUE_FOR_ME":
            answers_or_skips = [a for a in task.annotations if not a.was_cancelled]
        return task.is_labeled or everyone <= {a.completed_by for a in answers_or_skips}

    return replace(answers, open_items=frozenset(str(t.id) for t in tasks if not closed(t)))


def usable_controls(project: Project, config: LabelConfig, settings: Settings) -> list[str]:
    return task_answers(f"Project {project.id}", [], config).chosen(settings.control)


def user_names(users: Iterable[User]) -> dict[str, str]:
    """User ids and e-mail addresses, each with the name that lewidi uses for the person."""
    return {
        alias: user.email or str(user.id)
        for user in users
        for alias in (str(user.id), user.email)
        if alias
    }


def infer_label_config(tasks: Sequence[Task]) -> LabelConfig:
    """The controls that the results show, for an export that comes without its config."""
    config = LabelConfig()
    shown = (Shown(field),) if (field := _text_field(tasks)) else ()
    for result in (r for task in tasks for a in task.annotations for r in a.result):
        name, kind, value = result.get("from_name"), result.get("type"), result.get("value")
        if not (isinstance(name, str) and isinstance(kind, str) and isinstance(value, dict)):
            continue
        if kind not in KINDS:
            config.left_out[name] = kind
        elif _REGION_KEYS & value.keys() or "item_index" in result:
            config.left_out[name] = f"{kind} for each part of a task"
        elif name not in config.controls:
            question = Question(name, scale=_SCALES.get(kind, "nominal"))
            config.controls[name] = Control(question, kind, shown=shown)
    usable = {name: c for name, c in config.controls.items() if name not in config.left_out}
    return LabelConfig(dict(sorted(usable.items())), config.left_out)


def _text_field(tasks: Sequence[Task]) -> str | None:
    """The field `text`, or else the only one that holds words."""
    fields = {
        name
        for task in tasks[:100]
        for name, value in _flattened(with_columns(task.data, {}))
        if name == "text" or (isinstance(value, str) and " " in value.strip())
    }
    if "text" in fields:
        return "$text"
    return f"${fields.pop()}" if len(fields) == 1 else None


def _given(
    annotation: Annotation,
    controls: Mapping[str, Control],
    aliases: Mapping[str, Mapping[str, str]],
) -> dict[str, tuple[Answer, str]]:
    """Each answered control's answer and its origin."""
    found = {}
    for result in annotation.result:
        name, value = str(result.get("from_name")), result.get("value")
        if name in controls and isinstance(value, dict):
            kind = controls[name].kind
            # A control's kind can have been changed since the annotation was made.
            key = kind if kind in value else next((key for key in KINDS if key in value), kind)
            if (answer := _answer(value.get(key), kind, aliases[name])) is not None:
                found[name] = answer, str(result.get("origin"))
    return found


def _answer(given: object, kind: str, aliases: Mapping[str, str]) -> Answer | None:
    if given is None or given in ("", []):
        return None
    if kind in _SCALES:
        number = as_number(str(given))
        # Clearing the stars stores a rating of 0.
        if number is None or (kind == "rating" and number == 0):
            return None
        return as_name(number)
    picks = given if isinstance(given, list) else [given]
    if len(picks) == 1 and isinstance(picks[0], str):
        return aliases.get(picks[0], picks[0])
    paths = (PATH_SEPARATOR.join(map(str, p)) if isinstance(p, list) else str(p) for p in picks)
    labels = frozenset(aliases.get(path, path) for path in paths)
    return next(iter(labels)) if len(labels) == 1 else labels


def _flattened(data: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in data.items():
        if isinstance(value, dict) and value and prefix.count(".") < MAX_DEPTH:
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
