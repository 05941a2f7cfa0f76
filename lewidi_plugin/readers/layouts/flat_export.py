"""Label Studio's CSV, TSV and JSON-MIN exports: one row for each annotation.

They mix data fields and controls in one row, and do not say which is which.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.missing_marks import BLANKS, MARKS, doubtful_marks
from lewidi_plugin.data.names import name_gist
from lewidi_plugin.errors import AmbiguousError, Caution, InputError, Remedy, listing
from lewidi_plugin.kinds import all_kinds
from lewidi_plugin.readers.formats.records import decode_json
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.cells import as_names, as_seconds, without_marks
from lewidi_plugin.readers.tables.column_names import is_identifier
from lewidi_plugin.readers.tables.columns import column_key
from lewidi_plugin.readers.tables.plain_table import refuse_several_texts
from lewidi_plugin.studio.annotations import controls_read, task_answers
from lewidi_plugin.studio.label_config import LabelConfig, infer_label_config
from lewidi_plugin.studio.tasks import Annotation, Task

_DETAILS = ("annotation_id", "created_at", "updated_at", "lead_time")
_OWN_COLUMNS = ("id", "annotator", *_DETAILS)
_ENTERPRISE_COLUMNS = ("agreement", "history")
#: A column with more different values, most of them unique, is free text.
_MAX_CHOICES = 20
_MAX_OFFERED = 3
#: By the type of a result, the key under which its value holds the answer.
_VALUE_KEYS = {tag: key for kind in all_kinds() for tag, key in kind.tags.items() if key}
#: How a cell begins that holds a result as JSON, such as [{"rating": 4}], or a list of regions.
_RESULT_START = (
    rf"""\[?\{{\s*["'](?:{"|".join(_VALUE_KEYS.values())})["']"""
    r"""|\[\{[\s\S]*["'][a-z]*labels["']:"""
)


def recognises(file: SourceFile) -> bool:
    keys = {column_key(name) for name in file.table.columns}
    has_its_columns = {"id", "annotator", "annotationid"} <= keys
    has_other_item_column = bool({"item", "task", "taskid"} & keys)
    return has_its_columns and not has_other_item_column and not file.options.columns.has_layout


def read(file: SourceFile) -> Answers:
    config = file.config
    named = file.options.settings.control
    declared = [*config.controls, *config.left_out, *config.companions] if config else named
    table = _without_blank_marks(_tidied(file.table, declared), file)
    if "text" in table and "text" not in declared:
        refuse_several_texts(file, table["id"], table["text"], column=None)
    others = [
        name
        for name in table.columns
        if name not in _OWN_COLUMNS and (name not in _ENTERPRISE_COLUMNS or name in declared)
    ]
    cautions: list[Caution] = []
    if config is None:
        candidates = [name for name in others if name not in file.options.data_fields]
        controls, cautions = _find_controls(table, candidates, named)
    else:
        controls = [name for name in others if name in declared]
        cautions = _about_lost_companions(
            [name for name in config.companions if name in table], table
        )
    for name in controls:
        _refuse_damaged_results(table[name], name)
    tasks = _tasks(table, controls, data_fields=[name for name in others if name not in controls])
    if config is None:
        config = _inferred(tasks, table, named)
    for name, control in config.controls.items():
        is_read = name in table and name in (named or [name])
        lacks = (control.lacks_in_a_table(task.data) for task in tasks)
        if is_read and (lack := next(filter(None, lacks), None)):
            raise InputError(f"this format does not say of {name!r} {lack}. Export as JSON.")
    answers = _with_offered_marks(task_answers(file.name, tasks, config), config, tasks)
    reading = f"a Label Studio export: item 'id', annotator 'annotator', {controls_read(config)}"
    return replace(answers, cautions=tuple(cautions), has_typed_names=True, reading=reading)


def _inferred(tasks: Sequence[Task], table: pd.DataFrame, named: Sequence[str]) -> LabelConfig:
    """A line of text is written as a choice is, and is told by how seldom it repeats."""
    results = [result for task in tasks for one in task.annotations for result in one.result]
    controls = {result["from_name"] for result in results}
    free = {name for name in controls if name not in named and _is_free_text(table[name])}
    for result in results:
        if result["from_name"] in free:
            result["type"] = "textarea"
    config = infer_label_config(tasks)
    for name in list(config.controls):
        if any(map(_lists_several_results, table[name])):
            del config.controls[name]
            config.left_out[name] = "an answer for each region, or several texts"
    return config


def _about_lost_companions(names: Sequence[str], table: pd.DataFrame) -> list[Caution]:
    """Bare choices and texts have lost the region that they are about."""
    values = {
        name: (one["value"] for cell in table[name] for one in _results(name, cell))
        for name in names
    }
    lost = [name for name in names if any({"x", "start"}.isdisjoint(one) for one in values[name])]
    message = (
        f"Left out {listing(lost)}, as this format does not say which region an answer is about. "
        "Export as JSON."
    )
    return [Caution("malformed_tasks", message)] if lost else []


def _with_offered_marks(answers: Answers, config: LabelConfig, tasks: Sequence[Task]) -> Answers:
    """A label such as NA is meant if a task has it among its own choices."""
    questions = dict(answers.questions)
    for name, control in config.controls.items():
        offered = {label for task in tasks for label in control.offered(task.data)}
        meant = {mark: mark for mark in doubtful_marks(offered)}
        questions[name] = replace(questions[name], aliases=meant | dict(questions[name].aliases))
    return replace(answers, questions=questions)


def _tidied(table: pd.DataFrame, declared: Sequence[str]) -> pd.DataFrame:
    """With the known columns spelled as Label Studio does, and their cells as names or seconds."""
    spelling = {column_key(name): name for name in (*_OWN_COLUMNS, "text", *declared)}
    respelled = {
        name: spelling.get(column_key(name), name) for name in table.columns if name not in declared
    }
    table = table.rename(columns=respelled)
    if not table.columns.is_unique:
        raise InputError("two columns differ only in case or spacing. Rename one.")
    table = table.assign(**{name: as_names(table[name]) for name in _OWN_COLUMNS if name in table})
    if "lead_time" in table:
        table["lead_time"] = as_seconds(table["lead_time"])
    if len(nameless := table.index[table["id"].eq("")]):
        raise InputError(f"row {nameless[0]} has no task id. Fill it in, or remove the row.")
    return table


def _without_blank_marks(table: pd.DataFrame, file: SourceFile) -> pd.DataFrame:
    """An export that has been through R or pandas has NA or NaN for its many empty cells."""
    questions = file.config.questions if file.config else {}
    mended = {}
    for name in table.columns.drop(["id", "lead_time"], errors="ignore"):
        column = table[name]
        cells = column.unique() if column.dtype == "str" else column
        seen = {cell for cell in cells.tolist() if isinstance(cell, str)}
        marks = seen & (MARKS if name == "text" else BLANKS)
        if name in _DETAILS:
            marks |= seen & {*MARKS, "NA"}
        elif any(map(_holds_no_choice, seen)):
            marks |= (seen & MARKS).union(doubtful_marks(seen))
        marks -= set(file.options.settings.for_control(name).labels or ())
        if name in questions:
            marks -= set(questions[name].labels or ())
        if marks:
            mended[name] = column.mask(column.isin(marks), "")
    return table.assign(**mended)


def _holds_no_choice(cell: str) -> bool:
    """Whether it is a result such as a rating or regions, beside which no cell is a bare label."""
    return cell.startswith("[{") and bool(re.match(_RESULT_START, cell))


def _find_controls(
    table: pd.DataFrame, candidates: Sequence[str], named: Sequence[str]
) -> tuple[list[str], list[Caution]]:
    cells = table[candidates].astype("str").apply(lambda column: without_marks(column.str.strip()))
    is_unlabelled = table["annotation_id"].eq("") & table["annotator"].eq("")
    is_known = ~table[candidates].isin(MARKS) & ~table[["id"]].isin(MARKS).to_numpy()
    varies_within_a_task = (
        cells.map(cache(name_gist)).where(is_known).groupby(table["id"]).nunique().gt(1).any()
    )

    def is_surely_control(name: str) -> bool:
        holds_results = cells[name].str.match(_RESULT_START).any()
        varies = varies_within_a_task[name] and name != "text"
        return bool(name in named or holds_results or varies)

    def could_be_control(name: str) -> bool:
        column = cells[name]
        is_filled_only_by_annotators = column[is_unlabelled].eq("").all() and column.ne("").any()
        has_repeats = column.nunique() < max(len(cells), 2)
        return bool(is_filled_only_by_annotators and has_repeats and not _is_free_text(column))

    sure = [name for name in candidates if is_surely_control(name)]
    unsure = [name for name in candidates if name not in (*sure, "text") and could_be_control(name)]
    if not sure and len(unsure) == 1:
        # A task has some data, and a task without annotations has nothing else.
        rivals = [name for name in candidates if cells[name][is_unlabelled].eq("").all()]
        rivals = [name for name in rivals if not is_identifier(name) and cells[name].ne("").any()]
        if len(rivals) <= (1 if is_unlabelled.any() else 2):
            return unsure, []
    if not sure:
        raise AmbiguousError(
            f"it does not show which of {listing(candidates)} are controls. "
            "Say so with --control NAME or --label-config FILE.xml.",
            [Remedy(f"{name!r} is one", ["--control", name]) for name in unsure[:_MAX_OFFERED]],
        )
    if unsure and not named:
        message = f"Read {listing(unsure)} as task data. If that is a control, use --control."
        return sure, [Caution("guessed_control", message)]
    return sure, []


def _refuse_damaged_results(column: "pd.Series[Any]", name: str) -> None:
    """Such as one that a spreadsheet has cut short. It would be read as a label."""
    # JSON-MIN holds results as objects, which cannot be damaged.
    cells = column[[isinstance(cell, str) for cell in column]].astype("str").str.strip()
    is_result = cells.str.match(_RESULT_START)
    are_regions = bool((is_result & cells.str.contains('"(?:start|width)"')).any())
    suspects = cells[~cells.isin(["", "[]"])] if are_regions else cells[is_result]
    for row, cell in suspects.drop_duplicates().items():
        if isinstance(_decoded(cell), str):
            raise InputError(
                f"row {row} of the column {name!r} is not as Label Studio wrote it: "
                f"{listing([cell])}. Export it again, best as JSON."
            )


def _lists_several_results(cell: object) -> bool:
    """The ticks of one result stand in an object, so a plain list has a result in each entry."""
    entries = _decoded(cell)
    return isinstance(entries, list) and not all(isinstance(one, dict) for one in entries)


def _is_free_text(column: "pd.Series[Any]") -> bool:
    words = [cell for cell in column if isinstance(cell, str) and cell and cell[0] not in "[{"]
    return len(set(words)) > max(_MAX_CHOICES, len(words) / 2)


def _tasks(table: pd.DataFrame, controls: Sequence[str], data_fields: Sequence[str]) -> list[Task]:
    tasks: dict[str, Task] = {}
    for row in table.to_dict("records"):
        if row["id"] not in tasks:
            data = {name: _decoded(row[name]) for name in data_fields if row[name] != ""}
            tasks[row["id"]] = Task(id=row["id"], data=data)
        results = [result for name in controls for result in _results(name, row[name])]
        if results or row["annotation_id"] or row["annotator"]:
            annotation = Annotation(
                id=row["annotation_id"] or None,
                completed_by=row["annotator"] or None,
                result=results,
                created_at=row.get("created_at"),
                updated_at=row.get("updated_at"),
                lead_time=row.get("lead_time"),
            )
            tasks[row["id"]].annotations.append(annotation)
    return list(tasks.values())


def _results(name: str, cell: object) -> Iterator[dict[str, Any]]:
    """Undoes the export's shortening: a single choice is bare, and other results are in a list."""
    decoded = _decoded(cell)
    if isinstance(decoded, list) and all(isinstance(part, dict) for part in decoded):
        values = decoded
    elif isinstance(decoded, dict):
        values = [decoded]
    else:
        pick = decoded.strip() if isinstance(decoded, str) else decoded
        values = [] if pick in ("", "[]") else [{"choices": [pick]}]
    for value in values:
        kinds = [kind for kind, key in _VALUE_KEYS.items() if key in value]
        kinds += [key for key in value if key.endswith("labels")]
        kind = kinds[0] if kinds else "another kind"
        yield {"from_name": name, "type": kind, "value": value}


def _decoded(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(('{"', "[{", '["')):
        with suppress(InputError):
            return decode_json(cell)
    return cell
