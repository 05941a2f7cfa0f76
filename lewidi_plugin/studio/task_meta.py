"""Results in `task.meta["lewidi"]`: when to write them, and how to lose nothing by it."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from lewidi_plugin.errors import LewidiError
from lewidi_plugin.studio.client import Studio
from lewidi_plugin.studio.records import LiveTask, Project

KEY = "lewidi"
FORMAT = 1
MATERIAL_CHANGE = 0.01

#: Control → its results on one task. Empty for a task that should show none.
Results = Mapping[str, Mapping[str, Any]]


class Outcome(Enum):
    WRITTEN = auto()
    #: The task changed since it was pulled, so the results may be out of date.
    CHANGED = auto()
    REFUSED = auto()


def has_room(meta: Any) -> bool:
    """False if `meta` is no object, or our key holds someone else's value or a newer format."""
    if not isinstance(meta, dict):
        return not meta
    return KEY not in meta or (isinstance(meta[KEY], dict) and meta[KEY].get("format") == FORMAT)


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
    if not isinstance(stored, dict) or not all(isinstance(p, int | float) for p in stored.values()):
        return True
    changes = (abs(stored.get(label, 0) - wanted.get(label, 0)) for label in {*stored, *wanted})
    return any(change > MATERIAL_CHANGE for change in changes)


def write_results(
    studio: Studio, project: Project, pulled: LiveTask, results: Results
) -> tuple[Outcome, LiveTask | None]:
    """Merge the results into a fresh read of the task. Returns the task as it now stands.

    A PATCH replaces the whole `meta` and saves the whole row, and there is no conditional write.
    """
    fresh = studio.task(project.id, pulled.id)
    if fresh is None or fresh.stamp() != pulled.stamp():
        return Outcome.CHANGED, fresh
    meta = {key: value for key, value in (fresh.meta or {}).items() if key != KEY}
    if results:
        meta[KEY] = {"format": FORMAT, "controls": results}
    written: LiveTask | None
    try:
        outcome, written = Outcome.WRITTEN, studio.update_task(fresh.id, meta=meta)
        written.drafts = fresh.drafts
    except LewidiError:
        # If more than this one task is at fault, reading it fails too.
        outcome, written = Outcome.REFUSED, studio.task(project.id, fresh.id)
    return outcome, written and mend_counters(studio, project, fresh, written)


def mend_counters(studio: Studio, project: Project, before: LiveTask, task: LiveTask) -> LiveTask:
    """Put right what a write undid if it crossed an annotator's submit."""
    while task.annotations != before.annotations:
        skips = sum(annotation.was_cancelled for annotation in task.annotations)
        right = {
            "is_labeled": task.completions(project.skips_count) >= task.overlap,
            "total_annotations": len(task.annotations) - skips,
            "cancelled_annotations": skips,
        }
        if task.model_dump(include=set(right)) == right:
            break
        before, task = task, studio.update_task(task.id, **right)
    return task
