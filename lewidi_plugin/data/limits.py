"""Limits that requests and files share. Each is far above real use."""

from typing import Any

from lewidi_plugin.errors import InputError

MAX_NESTING = 100
MAX_TEXT_CHARACTERS = 10_000_000


def check_nesting(document: Any, what: str) -> None:
    """Refuse decoded JSON that is nested too deeply. `what` opens the message."""
    containers = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_NESTING):
        containers = [
            part
            for container in containers
            for part in (container.values() if type(container) is dict else container)
            if type(part) in (dict, list)
        ]
        if not containers:
            return
    raise too_deep(what)


def too_deep(what: str) -> InputError:
    return InputError(f"{what} is nested more than {MAX_NESTING} deep. Flatten it.")
