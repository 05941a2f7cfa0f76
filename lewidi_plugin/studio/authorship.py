"""Whose answer an annotation is.

In Label Studio any account can overwrite any annotation, which keeps its first author's name.
Deleting an account takes that name off, and the Data Manager can turn predictions into annotations.
So before such a change is copied, the earlier version is kept as the annotation's *original*.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from msgspec.structs import replace

from lewidi_plugin.data.crediting import EDITED_BY_OTHERS, FROM_PREDICTIONS
from lewidi_plugin.studio.tasks import Annotation, Task

#: By the annotation's id.
Originals = Mapping[str, Annotation]

#: An annotation's two stamps are taken one after the other. A further request takes longer.
_ONE_SAVE = timedelta(milliseconds=20)
#: What Label Studio clears when an account or a prediction is deleted.
_REFERENCES = ("completed_by", "updated_by", "parent_prediction")


def credited(task: Task, originals: Originals) -> Iterator[tuple[Annotation, str | None]]:
    """Each annotation, and why it is not its author's own answer if it is not.

    One that someone else has overwritten comes after its original, if that is known.
    """
    for annotation in task.annotations:
        original = originals.get(annotation.id)
        if original is None or _is_saved_by_author(annotation):
            yield annotation, _why_not_their_own(annotation)
        elif original.updated_at == annotation.updated_at:
            yield original, _why_not_their_own(original)
        else:
            why_not = _why_not_their_own(original)
            if why_not != EDITED_BY_OTHERS:
                yield replace(original, ground_truth=False), why_not
            yield annotation, EDITED_BY_OTHERS


def author(annotation: Annotation, originals: Originals) -> str | None:
    """Their user id, also if the account has been deleted."""
    known: str | None = (
        annotation.completed_by or originals.get(annotation.id, annotation).completed_by
    )
    return known


def originals_to_keep(old: Task, new: Task, originals: Originals) -> dict[str, Annotation]:
    """Those of a task's annotations of which its newer read has lost something."""
    now = {annotation.id: annotation for annotation in new.annotations}
    return {
        earlier.id: earlier
        for earlier in old.annotations
        if earlier.id in now
        and _has_lost(earlier, now[earlier.id])
        and (earlier.id not in originals or _is_saved_by_author(earlier))
    }


def _has_lost(earlier: Annotation, later: Annotation) -> bool:
    if earlier.updated_at != later.updated_at:
        return not _is_saved_by_author(later)
    return any(
        getattr(later, name) is None and getattr(earlier, name) is not None for name in _REFERENCES
    )


def _is_saved_by_author(annotation: Annotation) -> bool:
    return annotation.updated_by is not None and annotation.updated_by == annotation.completed_by


def _why_not_their_own(annotation: Annotation) -> str | None:
    if annotation.updated_by is None:
        is_copied = annotation.parent_prediction is not None and annotation.lead_time is None
        return FROM_PREDICTIONS if is_copied else None
    if annotation.updated_by == annotation.completed_by:
        return None
    # A script that files an annotation under someone's name is its `updated_by` from the start.
    return EDITED_BY_OTHERS if _was_updated(annotation) else None


def _was_updated(annotation: Annotation) -> bool:
    try:
        created, updated = (
            datetime.fromisoformat(str(at)) for at in (annotation.created_at, annotation.updated_at)
        )
        return updated - created > _ONE_SAVE
    except (TypeError, ValueError):
        return True
