"""Writes a project's settings into `lewidi.toml`, and keeps the rest of the file as it is."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from lewidi_plugin.errors import InputError
from lewidi_plugin.outputs.files.atomic import replacing

#: The group is a line's comment: what follows the first # outside a string.
_COMMENT = re.compile(r"""(?:[^#"']|"(?:\\.|[^"\\])*"|'[^']*')*(#.*)""")


@contextmanager
def saving_project_settings(
    path: Path | None, project: int, values: Mapping[str, object]
) -> Iterator[None]:
    """Under `[projects.ID]`, if the block succeeds. It is not entered if they cannot be saved."""
    if path is None or not values:
        yield
        return
    before = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
    document = tomlkit.parse(before)
    projects = document.setdefault("projects", tomlkit.table(is_super_table=True))
    empty = tomlkit.inline_table() if isinstance(projects, InlineTable) else tomlkit.table()
    own = projects.setdefault(str(project), empty)
    for key, value in values.items():
        _set(own, key, value)
    after = _with_comments_of(before, tomlkit.dumps(document))
    if not _differs_only_in(before, after, project, values):
        raise InputError(
            f"{path} is laid out in a way that cannot be edited safely. Set {', '.join(values)} "
            f"under [projects.{project}] yourself, and connect again."
        )
    with replacing(path) as file:
        file.write(after.encode())
        file.flush()
        yield


def _set(table: Any, key: str, value: object) -> None:
    """What is right already stays untouched, with its comments."""
    if table.get(key) == value:
        return
    if not isinstance(value, dict):
        table[key] = value
        return
    old_names = list(table.setdefault(key, tomlkit.inline_table()))
    # tomlkit's view of dotted keys does not outlast a deletion, so it is looked up each time.
    for name, part in value.items():
        _set(table[key], name, part)
    for name in old_names:
        if name not in value:
            del table[key][name]


def _with_comments_of(before: str, after: str) -> str:
    """Those that went with a replaced value come at the end."""
    comments = (found[1] for line in before.splitlines() if (found := _COMMENT.match(line)))
    lost = [comment for comment in comments if comment not in after]
    return "\n".join([after.rstrip("\n"), *lost, ""]) if lost else after


def _differs_only_in(before: str, after: str, project: int, values: Mapping[str, object]) -> bool:
    wanted = tomllib.loads(before)
    wanted.setdefault("projects", {}).setdefault(str(project), {}).update(values)
    try:
        return tomllib.loads(after) == wanted
    except tomllib.TOMLDecodeError:
        return False
