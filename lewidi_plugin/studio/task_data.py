"""A task's data: its fields, nested ones too, and lewidi's columns among them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

#: A variable in a label config, such as $doc.pages[0].body. The group is its path.
VARIABLE_PATTERN = r"\$(\w+(?:\.\w+|\[\d+\])*)"
#: How deep a label config, a task's choices and its data are read.
MAX_DEPTH = 50

#: lewidi's fields in `task.data`, which the Data Manager shows as columns.
TaskColumns = Mapping[str, str | float]

#: How contested a task is: the entropy of its one nominal control, or else a column of its own.
ENTROPY_COLUMN = "lewidi_entropy"
CONTENTION_COLUMN = "lewidi_contention"
#: With adjudicators: the same, but zero once a ruling has settled the task.
UNSETTLED_COLUMN = "lewidi_unsettled"

_COLUMN_NAME = re.compile(
    r"lewidi_(\w+_)?(label|confidence|entropy|decided_by|contention|unsettled|spans)"
)


def lookup(data: Mapping[str, Any], path: str) -> Any:
    """The value at a path such as `doc.pages[0].body`, or None."""
    if path in data:
        return data[path]
    value: Any = data
    for step in re.findall(r"[^.\[\]]+", path):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict):
            value = value.get(step)
        else:
            return None
    return value


def user_fields(data: Mapping[str, Any]) -> dict[str, Any]:
    """Without lewidi's columns, and with a nested field under a name such as `doc.body`."""
    return dict(_flattened(with_columns(data, {})))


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
    return name.startswith("lewidi_") and bool(_COLUMN_NAME.fullmatch(name))


def our_columns(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: data[key] for key in data if is_our_column(key)}


def with_columns(data: Mapping[str, Any], columns: TaskColumns) -> dict[str, Any]:
    """With these in place of the columns that it has."""
    ours = our_columns(data)
    return {key: value for key, value in data.items() if key not in ours} | dict(columns)


def _flattened(data: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in data.items():
        if isinstance(value, dict) and value and prefix.count(".") < MAX_DEPTH:
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
