"""Label Studio's CSV, TSV and JSON-MIN exports: one row for each annotation.

They mix data fields and controls in one row, and do not say which is which.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.errors import Caution, InputError, listing
from lewidi_plugin.readers.formats.records import decode_json
from lewidi_plugin.readers.spelling import gist
from lewidi_plugin.readers.tables.cells import as_names, as_seconds
from lewidi_plugin.readers.tables.columns import plain
from lewidi_plugin.studio.annotations import infer_label_config, task_answers
from lewidi_plugin.studio.label_config import KINDS, LabelConfig
from lewidi_plugin.studio.records import Annotation, Task

_OWN = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")
_ENTERPRISE = ("agreement", "history")
#: A column with more different values, most of them unique, is free text.
_MAX_CHOICES = 20
_RESULT = rf"""\[?\{{\s*["']({"|".join(KINDS)})["']"""


def is_flat_export(table: pd.DataFrame) -> bool:
    names = {plain(name) for name in table.columns}
    return {"id", "annotator", "annotationid"} <= names and not {"item", "task", "taskid"} & names


def flat_answers(
    source: str,
    table: pd.DataFrame,
    config: LabelConfig | None,
    named: Sequence[str],
    fields: Sequence[str],
) -> Answers:
    """`named` are columns that the user calls controls, and `fields` those they call data."""
    declared = [*config.controls, *config.left_out] if config else named
    spelling = {plain(name): name for name in (*_OWN, "text", *declared)}
    table = table.rename(columns=lambda c: c if c in declared else spelling.get(plain(c), c))
    if not table.columns.is_unique:
        raise InputError("two columns differ only in case or spacing. Rename one.")
    table = table.assign(**{name: as_names(table[name]) for name in _OWN if name in table})
    if "lead_time" in table:
        table["lead_time"] = as_seconds(table["lead_time"])
    if len(nameless := table.index[table["id"].eq("")]):
        raise InputError(f"row {nameless[0]} has no task id. Fill it in, or remove the row.")
    others = [c for c in table.columns if c not in _OWN and (c not in _ENTERPRISE or c in declared)]
    cautions: list[Caution] = []
    if config is not None:
        controls = [name for name in others if name in declared]
    else:
        controls = _find_controls(table, [c for c in others if c not in fields], named, cautions)
    tasks = _tasks(table, controls, [name for name in others if name not in controls])
    if config is None:
        config = infer_label_config(tasks)
        for name in set(config.controls) - set(named):
            if _is_free_text(table[name]):
                del config.controls[name]
                config.left_out[name] = "free text"
    return replace(task_answers(source, tasks, config), cautions=tuple(cautions))


def _find_controls(
    table: pd.DataFrame, candidates: Sequence[str], named: Sequence[str], cautions: list[Caution]
) -> list[str]:
    cells = table[candidates].astype("str").apply(lambda column: column.str.strip())
    unlabelled = table["annotation_id"].eq("") & table["annotator"].eq("")
    varies = cells.map(gist).groupby(table["id"]).nunique().gt(1).any()
    sure = [
        name
        for name in candidates
        if name in named
        or cells[name].str.match(_RESULT).any()
        or (varies[name] and name != "text")
    ]
    unsure = [
        name
        for name in candidates
        if name not in (*sure, "text")
        and cells[name][unlabelled].eq("").all()
        and cells[name].ne("").any()
        and not _is_free_text(cells[name])
        and cells[name].nunique() < max(len(cells), 2)
    ]
    if not sure and len(unsure) == 1:
        message = f"Took the column {listing(unsure)} for the control. Confirm it with --control."
        cautions.append(Caution("guessed_control", message))
        return unsure
    if not sure:
        raise InputError(
            f"it does not show which of {listing(candidates)} are controls. "
            "Say so with --control NAME or --label-config FILE.xml."
        )
    if unsure and not named:
        message = f"Read {listing(unsure)} as task data. If that is a control, use --control."
        cautions.append(Caution("guessed_control", message))
    return sure


def _is_free_text(column: "pd.Series[Any]") -> bool:
    words = pd.Series([cell for cell in column if isinstance(cell, str) and cell[:1] not in "[{"])
    return words.nunique() > max(_MAX_CHOICES, len(words) / 2)


def _tasks(table: pd.DataFrame, controls: Sequence[str], fields: Sequence[str]) -> list[Task]:
    tasks: dict[str, Task] = {}
    for row in table.to_dict("records"):
        if row["id"] not in tasks:
            data = {name: _decoded(row[name]) for name in fields if row[name] != ""}
            tasks[row["id"]] = Task(id=row["id"], data=data)
        results = [result for name in controls for result in _results(name, row[name])]
        if results or row["annotation_id"] or row["annotator"]:
            annotation = Annotation(
                id=row["annotation_id"] or None,
                completed_by=row["annotator"] or None,
                result=results,
                updated_at=row.get("updated_at"),
                lead_time=row.get("lead_time"),
            )
            tasks[row["id"]].annotations.append(annotation)
    return list(tasks.values())


def _results(name: str, cell: object) -> Iterator[dict[str, Any]]:
    """Undoes the export's shortening: a single choice is bare, and other results are in a list."""
    value = _decoded(cell)
    if isinstance(value, list) and all(isinstance(part, dict) for part in value):
        values = value
    elif isinstance(value, dict):
        values = [value]
    else:
        pick = value.strip() if isinstance(value, str) else value
        values = [{"choices": [pick]}] if pick != "" else []
    for given in values:
        kind = next((kind for kind in KINDS if kind in given), "another kind")
        yield {"from_name": name, "type": kind, "value": given}


def _decoded(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(('{"', "[{", '["')):
        with suppress(InputError):
            return decode_json(cell)
    return cell
