"""lewidi's fields in `task.data`, which the Data Manager shows as columns."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_NAME = re.compile(r"lewidi_(\w+_)?(label|confidence|entropy)")

Columns = Mapping[str, str | float]


def column_prefixes(controls: Sequence[str]) -> list[str]:
    """With several controls, each has its own columns."""
    if len(controls) == 1:
        return ["lewidi_"]
    # A dot or a double underscore would be read as a path when the column is filtered.
    names = ["_".join(["lewidi", *re.findall(r"[^\W_]+", control)]) for control in controls]
    distinct = len(set(names)) == len(names)
    return [f"{name}_" if distinct else f"{name}_{n}_" for n, name in enumerate(names, start=1)]


def our_columns(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: data[key] for key in data if key.startswith("lewidi_") and _NAME.fullmatch(key)}


def with_columns(data: Mapping[str, Any], columns: Columns) -> dict[str, Any]:
    ours = our_columns(data)
    return {key: value for key, value in data.items() if key not in ours} | dict(columns)
