"""A task's data: its fields, and lewidi's columns among them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from lewidi_plugin.kinds import all_kinds
from lewidi_plugin.kinds.control import MAX_DEPTH
from lewidi_plugin.studio.task_meta import CERTAINTY, certainty_moved

#: lewidi's fields in `task.data`, which the Data Manager shows as columns.
TaskColumns = Mapping[str, str | float]

#: How contested a task is: the entropy of its one nominal control, or else a column of its own.
ENTROPY_COLUMN = "lewidi_entropy"
CONTENTION_COLUMN = "lewidi_contention"
#: With adjudicators: the same, but zero once a ruling has settled the task.
UNSETTLED_COLUMN = "lewidi_unsettled"
#: On the tasks of a sample, and on those of a plan for new ones: their turn, the largest first.
#: Unlike the columns, they are no results, and stay until `disconnect`.
SAMPLE_FIELD = "lewidi_sample"
NEXT_FIELD = "lewidi_next"
TURN_FIELDS = (SAMPLE_FIELD, NEXT_FIELD)


def user_fields(data: Mapping[str, Any]) -> dict[str, Any]:
    """Without lewidi's columns, and with a nested field under a name such as `doc.body`."""
    return {
        name: own for name, own in _flattened(with_columns(data, {})) if name not in TURN_FIELDS
    }


def column_prefixes(controls: Sequence[str]) -> dict[str, str]:
    """By control. With several, each has its own columns."""
    if len(controls) == 1:
        return dict.fromkeys(controls, "lewidi_")
    # A dot or a double underscore would be read as a path when the column is filtered.
    names = ["_".join(["lewidi", *re.findall(r"[^\W_]+", control)]) for control in controls]
    if len(set(names)) < len(names):
        names = [f"{name}_{place}" for place, name in enumerate(names, start=1)]
    return {control: f"{name}_" for control, name in zip(controls, names, strict=True)}


def is_our_column(name: str) -> bool:
    return name.startswith("lewidi_") and bool(_column_name().fullmatch(name))


def our_columns(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: data[key] for key in data if is_our_column(key)}


def columns_differ(stored: Mapping[str, Any], wanted: TaskColumns) -> bool:
    """By enough to be worth a write."""
    return stored.keys() != wanted.keys() or any(
        certainty_moved(stored[name], own) if name.endswith(CERTAINTY) else stored[name] != own
        for name, own in wanted.items()
    )


def with_columns(data: Mapping[str, Any], columns: TaskColumns) -> dict[str, Any]:
    """With these in place of the columns that it has."""
    ours = our_columns(data)
    return {key: value for key, value in data.items() if key not in ours} | dict(columns)


@cache
def _column_name() -> re.Pattern[str]:
    own = [name for kind in all_kinds() for name in kind.tabulation.task_column_names]
    return re.compile(rf"lewidi_(\w+_)?(contention|unsettled|certainty|{'|'.join(own)})")


def _flattened(data: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in data.items():
        if isinstance(value, dict) and value and prefix.count(".") < MAX_DEPTH:
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
