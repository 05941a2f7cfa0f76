"""Results in `task.meta["lewidi"]`, and when they need writing."""

from collections.abc import Mapping
from typing import Any

KEY = "lewidi"
FORMAT = 1
#: A probability that moves by no more than this is not worth a write.
MATERIAL_CHANGE = 0.01

#: Control → its results on one task. Empty for a task that should show none.
Results = Mapping[str, Mapping[str, Any]]


def has_room(meta: Any) -> bool:
    """False if `meta` is no object, or our key holds someone else's value or a newer format."""
    if not isinstance(meta, dict):
        return not meta
    if KEY not in meta:
        return True
    return isinstance(meta[KEY], dict) and meta[KEY].get("format") == FORMAT


def stored_results(meta: Any) -> Results:
    """Without whatever someone has edited out of shape."""
    controls = meta[KEY].get("controls") if meta and has_room(meta) and KEY in meta else None
    if not isinstance(controls, dict):
        return {}
    return {
        name: own
        for name, own in controls.items()
        if isinstance(own, dict) and isinstance(own.get("soft"), dict)
    }


def needs_writing(meta: Any, results: Results) -> bool:
    """Whether the results are a material change from those stored."""
    if not has_room(meta):
        return False
    if not meta or KEY not in meta:
        return bool(results)
    stored = meta[KEY].get("controls")
    if not results or not _same_keys(stored, results):
        return True
    return any(_differs(stored[name], wanted) for name, wanted in results.items())


def _differs(stored: Any, wanted: Mapping[str, Any]) -> bool:
    if not _same_keys(stored, wanted) or not _same_keys(stored["soft"], wanted["soft"]):
        return True
    if any(stored[key] != value for key, value in wanted.items() if key != "soft"):
        return True
    return any(_moved(stored["soft"][scheme], soft) for scheme, soft in wanted["soft"].items())


def _same_keys(stored: object, wanted: Mapping[str, Any]) -> bool:
    return isinstance(stored, dict) and stored.keys() == wanted.keys()


def _moved(stored: object, wanted: Mapping[str, float]) -> bool:
    if not isinstance(stored, dict):
        return True
    if not all(isinstance(probability, int | float) for probability in stored.values()):
        return True
    changes = (abs(stored.get(label, 0) - wanted.get(label, 0)) for label in {*stored, *wanted})
    return any(change > MATERIAL_CHANGE for change in changes)


def with_results(meta: Any, results: Results) -> dict[str, Any]:
    others = {key: value for key, value in (meta or {}).items() if key != KEY}
    if not results:
        return others
    return others | {KEY: {"format": FORMAT, "controls": results}}
