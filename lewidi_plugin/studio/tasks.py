"""Tasks and their annotations. There can be millions, so they are msgspec's compact structs."""

import sys
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

_NO_IDS = (dict, list)
_SHARED_RESULTS = 4_096


class Annotation(Struct, gc=False):
    """Exports and the API write these fields in several ways, which are made one here."""

    #: As text, or None.
    id: Any = None
    #: A user's id or e-mail address, as text. None once the user is deleted.
    completed_by: Any = None
    #: A list of objects. The API stores any JSON here, and what is no object answers nothing.
    result: Any = None
    was_cancelled: bool | None = False
    ground_truth: bool | None = False
    updated_at: str | float | None = None
    lead_time: str | float | None = None
    created_at: str | float | None = None
    #: Who saved it last, as `completed_by`. None for one that was imported or made in bulk.
    updated_by: Any = None
    #: The id of the prediction that it began as.
    parent_prediction: Any = None
    #: Only in exports: that prediction. It is kept only beside a pairwise choice.
    prediction: Any = None

    def __post_init__(self) -> None:
        person, editor = self.completed_by, self.updated_by
        if type(person) is dict and editor is not None and editor == person.get("id"):
            editor = person
        if type(self.id) in _NO_IDS:
            raise TypeError("An id must be a number or text.")
        self.completed_by = author = _user(person)
        self.updated_by = author if editor == person else _user(editor)
        self.id = None if self.id is None else str(self.id)
        given = self.result if type(self.result) is list else []
        self.result = _shared([entry for entry in given if type(entry) is dict])
        if not self.prediction or not any(one.get("type") == "pairwise" for one in self.result):
            self.prediction = None


def _user(person: Any) -> str | None:
    if type(person) is dict:
        person = person.get("email") or person.get("id")
    if type(person) in _NO_IDS:
        raise TypeError("An id must be a number or text.")
    return None if person is None else sys.intern(str(person))


class Task(Struct, gc=False, kw_only=True):
    """A task as a file has it."""

    id: int | str | None = None
    #: Label Studio writes null for an empty one of these three.
    data: Any = None
    annotations: list[Annotation] = []
    drafts: Any = None

    def __post_init__(self) -> None:
        self.data = self.data or {}
        self.drafts = self.drafts or []
        if type(self.data) is not dict or type(self.drafts) is not list:
            raise TypeError("A task's data must be an object, and its drafts a list.")


class PredictedTask(Task, kw_only=True):
    """Building predictions takes time, so a file is read as these only if they are wanted."""

    #: Whole objects in a file made for import, and only their ids in the usual export.
    predictions: Any = None


class Stamp(Struct, gc=False):
    """Enough of a task on the server to tell whether a copy of it is current."""

    id: int
    updated_at: datetime
    is_labeled: bool
    overlap: int
    total_annotations: int
    cancelled_annotations: int


class Contents(Stamp):
    """With what a write replaces."""

    data: Any = None
    meta: Any = None


class LiveTask(Task, kw_only=True):
    id: int
    updated_at: datetime
    is_labeled: bool
    overlap: int
    total_annotations: int
    cancelled_annotations: int
    meta: Any = None
    total_predictions: int = 0

    def completions(self, skips_count: bool) -> int:
        """What Label Studio compares with the overlap: how many accounts have annotated it."""
        counting = (one for one in self.annotations if skips_count or not one.was_cancelled)
        return len({annotation.completed_by for annotation in counting})


def stamp_of(task: LiveTask | Contents) -> Stamp:
    return Stamp(*(getattr(task, name) for name in Stamp.__struct_fields__))


def _shared(result: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Without the random ids of its parts, a result is mostly one of a few. Holding each only once
    halves the memory of a large project."""
    for part in result:
        part.pop("id", None)
    try:
        first = _first_result(msgspec.json.encode(result))
    except (UnicodeEncodeError, RecursionError):
        return result
    if not first:
        first[:] = result
    return first


@lru_cache(_SHARED_RESULTS)
def _first_result(_: bytes) -> list[dict[str, Any]]:
    """Empty until the caller fills it."""
    return []
