"""Limits that requests and files share. Each is far above real use."""

from typing import Any

from lewidi_plugin.errors import InputError

MAX_NESTING = 100
MAX_TEXT_CHARACTERS = 10_000_000


def check_nesting(document: Any, what: str) -> Any:
    """Returns the decoded JSON, unless it is nested too deeply."""
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_NESTING):
        parts = (part for one in level for part in (one.values() if type(one) is dict else one))
        if not (level := [part for part in parts if type(part) in (dict, list)]):
            return document
    raise too_deep(what)


def too_deep(what: str) -> InputError:
    return InputError(f"{what} is nested more than {MAX_NESTING} deep. Flatten it.")
