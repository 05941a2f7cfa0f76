"""The Data Manager tab that lists the most contested tasks."""

from collections.abc import Sequence

from lewidi_plugin.studio.client import Studio, task_filter
from lewidi_plugin.studio.records import View

TITLE = "Contested"
MAX_TASKS = 100

# A last filter that matches no task. It tells our tab from the user's, as the page drops custom
# keys, and keeps an emptied tab from showing every task.
_SIGNATURE = -1

# A tab made by API shows every column, colleagues' answers among them, unless told otherwise.
# These are the ones that Label Studio's own tabs hide.
_HIDDEN = (
    *("inner_id", "annotations_results", "annotations_ids", "predictions_score"),
    *("predictions_model_versions", "predictions_results", "file_upload", "storage_filename"),
    *("created_at", "updated_at", "updated_by", "avg_lead_time", "draft_exists"),
)
_HIDDEN_WHILE_LABELLING = (
    *_HIDDEN,
    "id",
    "completed_at",
    "cancelled_annotations",
    "total_predictions",
    "annotators",
)


def write_tab(studio: Studio, project: int, tasks: Sequence[int]) -> None:
    views = studio.views(project)
    ours = next((view for view in views if _SIGNATURE in _listed(view)), None)
    ids = [*sorted(tasks[:MAX_TASKS]), _SIGNATURE]
    if (ours is None and not tasks) or (ours is not None and _listed(ours) == ids):
        return
    if not views:
        # The first saved tab replaces the default one.
        studio.save_view(project, None, _new_tab("Default"))
    data = ours.data if ours else _new_tab(TITLE)
    # One saved `in_list` filter would be shorter, and hangs the project's whole Data Manager.
    filters = {"conjunction": "or", "items": [task_filter("id", "equal", task) for task in ids]}
    studio.save_view(project, ours.id if ours else None, data | {"filters": filters})


def _new_tab(title: str) -> dict[str, object]:
    hidden = {"explore": _HIDDEN, "labeling": _HIDDEN_WHILE_LABELLING}
    columns = {mode: [f"tasks:{name}" for name in names] for mode, names in hidden.items()}
    return {"title": title, "type": "list", "target": "tasks", "hiddenColumns": columns}


def _listed(view: View) -> list[object]:
    filters = view.data.get("filters") or {}
    return [
        item.get("value")
        for item in filters.get("items", [])
        if (item.get("filter"), item.get("operator")) == ("filter:tasks:id", "equal")
    ]
