"""An item's text, which can consist of several fields."""

import math
import re
from collections.abc import Iterable, Mapping

# INVISIBLE SEPARATOR. After a line break, it lets the fields read as lines wherever they are shown.
_MARK = "\u2063"


def encodable(text: str) -> str:
    """JSON can hold half of an emoji, as in a truncated tweet, and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def join_fields(fields: Iterable[str]) -> str:
    """One text that keeps the fields apart. It is empty if they all are."""
    parts = [field.replace(_MARK, "").strip() for field in fields]
    return encodable(f"\n{_MARK}".join(parts)) if any(parts) else ""


def count_fields(text: str) -> int:
    return text.count(_MARK) + 1


def split_fields(text: str, count: int) -> list[str]:
    """Exactly `count` fields: missing ones are empty, and further ones join the last."""
    parts = [part.replace(_MARK, "").strip() for part in text.split(_MARK, count - 1)]
    return parts + [""] * (count - len(parts))


def field_text(value: object) -> str:
    """The text in a data field, which can also hold a number or the turns of a dialogue."""
    if isinstance(value, list):
        turns = (_turn_text(turn) if isinstance(turn, dict) else turn for turn in value)
        return "\n".join(turn for turn in turns if isinstance(turn, str))
    if isinstance(value, float) and math.isnan(value):
        return ""
    return str(value) if isinstance(value, str | int | float) else ""


def spoken(speaker: object, words: object) -> str:
    """A turn of a dialogue, after the name of its speaker if it has one."""
    name, text = field_text(speaker), field_text(words)
    return f"{name}: {text}" if name else text


def _turn_text(turn: Mapping[str, object]) -> object:
    """With Label Studio's default key, or else with those of a chat's messages."""
    if "text" in turn or not isinstance(turn.get("content"), str):
        return turn.get("text")
    return spoken(turn.get("role"), turn["content"])


def turn_keys(cell: object) -> list[str]:
    """Empty unless it is a dialogue."""
    return list(cell[0]) if isinstance(cell, list) and cell and isinstance(cell[0], dict) else []


_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def without_formula(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would run."""
    return f"'{cell}" if _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell) else cell


def as_it_was(cell: str) -> str:
    """Undoes `without_formula`."""
    return cell[1:] if without_formula(cell[1:]) == cell != cell[1:] else cell
