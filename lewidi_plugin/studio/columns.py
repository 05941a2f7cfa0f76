"""lewidi's fields in `task.data`, which the Data Manager shows as columns."""

import re
from collections.abc import Mapping
from typing import Any

_NAME = re.compile(r"lewidi_(\w+_)?(label|confidence|entropy)")

Columns = Mapping[str, str | float]


def column_name(part: str, control: str | None) -> str:
    """With several controls, each has its own columns."""
    # A dot or a double underscore would be read as a path when the column is filtered.
    words = ["lewidi", *re.findall(r"[^\W_]+", control or ""), part]
    return "_".join(words)


def our_columns(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: data[key] for key in data if key.startswith("lewidi_") and _NAME.fullmatch(key)}


def with_columns(data: Mapping[str, Any], columns: Columns) -> dict[str, Any]:
    ours = our_columns(data)
    return {key: value for key, value in data.items() if key not in ours} | dict(columns)
