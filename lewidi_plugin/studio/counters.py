"""A task's counters, which a write of the whole row can undo."""

from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.records import Project
from lewidi_plugin.studio.tasks import LiveTask


def mend_counters(
    studio: Studio, project: Project, before: LiveTask, task: LiveTask | None
) -> LiveTask | None:
    """Put right what a write undid if it crossed an annotator's submit."""
    while task is not None and task.annotations != before.annotations:
        skips = len([annotation for annotation in task.annotations if annotation.was_cancelled])
        right = {
            "is_labeled": task.completions(project.skips_count) >= task.overlap,
            "total_annotations": len(task.annotations) - skips,
            "cancelled_annotations": skips,
        }
        if all(getattr(task, name) == value for name, value in right.items()):
            break
        # This write can cross a submit too.
        before = task
        task = studio.update_task(task, **right)
    return task
