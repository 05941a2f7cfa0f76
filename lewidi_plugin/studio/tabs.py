"""lewidi's tabs in the Data Manager, each of which lists tasks by id."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from lewidi_plugin.studio.api.client import Studio, task_filter
from lewidi_plugin.studio.records import View

CONTESTED = "Contested"
OVERRULED = "Overruled"
MAX_TAB_TASKS = 100

#: A tab's title → the tasks that it should list, most important first, or None to remove it.
TabLists = Mapping[str, Sequence[int] | None]

# A last filter that matches no task. It tells our tab from the user's, as the page drops custom
# keys, and keeps an emptied tab from showing every task.
_SIGNATURES = {CONTESTED: -1, OVERRULED: -2}

# A tab made by API shows every column, colleagues' answers among them, unless told otherwise.
# These are the ones that Label Studio's own tabs hide.
_HIDDEN = (
    "inner_id",
    "annotations_results",
    "annotations_ids",
    "predictions_score",
    "predictions_model_versions",
    "predictions_results",
    "file_upload",
    "storage_filename",
    "created_at",
    "updated_at",
    "updated_by",
    "avg_lead_time",
    "draft_exists",
)
_BOOKKEEPING = ("completed_at", "cancelled_annotations", "total_predictions", "annotators")

# Widths in pixels. A column of numbers is as wide as its name and its controls.
_TEXT_WIDTH = 420
_CONTROLS_WIDTH = 90
_LETTER_WIDTH = 8


def outdated_tabs(views: Sequence[View], lists: TabLists) -> dict[str, list[int] | None]:
    """The tabs that differ from what they should list. One that would begin empty is not made."""
    outdated: dict[str, list[int] | None] = {}
    for title, tasks in lists.items():
        ours = _find(views, title)
        if tasks is None:
            if ours is not None:
                outdated[title] = None
            continue
        wanted = sorted(tasks[:MAX_TAB_TASKS])
        listed = _listed_ids(ours) if ours else [_SIGNATURES[title]]
        if listed != [*wanted, _SIGNATURES[title]]:
            outdated[title] = wanted
    return outdated


def save_tabs(
    studio: Studio,
    project: int,
    views: Sequence[View],
    outdated: TabLists,
    number_columns: Collection[str] = (),
) -> None:
    """A new tab sorts and filters the data fields in `number_columns` as numbers."""
    if outdated and not views:
        # The first saved tab replaces the default one.
        studio.save_view(project, None, _tab("Default", _HIDDEN))
    for title, tasks in outdated.items():
        ours = _find(views, title)
        if tasks is None:
            if ours is not None:
                studio.delete(ours)
            continue
        # A saved `in_list` filter would be shorter, and hangs the project's whole Data Manager.
        items = [task_filter("id", "equal", task) for task in (*tasks, _SIGNATURES[title])]
        filters = {"filters": {"conjunction": "or", "items": items}}
        if ours is None:
            studio.save_view(project, None, _new_list_tab(title, number_columns) | filters)
        else:
            studio.save_view(project, ours.id, ours.data | filters)


def drop_from_tabs(studio: Studio, project: int, tasks: Collection[int]) -> None:
    views = studio.views(project)
    lists = {}
    for title in _SIGNATURES:
        if ours := _find(views, title):
            *listed, _signature = _listed_ids(ours)
            lists[title] = [task for task in listed if task not in tasks]
    save_tabs(studio, project, views, outdated_tabs(views, lists))


def our_tabs(views: Sequence[View]) -> list[View]:
    """With the default tab that we made, if it is untouched and would be left alone."""
    ours = [view for title in _SIGNATURES if (view := _find(views, title))]
    others = [view for view in views if view not in ours]
    if len(others) == 1:
        what_is_set = {key: value for key, value in others[0].data.items() if value}
        if what_is_set == _tab("Default", _HIDDEN):
            return ours + others
    return ours


def _new_list_tab(title: str, number_columns: Collection[str]) -> dict[str, object]:
    widths = {
        f"tasks:data.{name}": _CONTROLS_WIDTH + _LETTER_WIDTH * len(name) for name in number_columns
    }
    return _tab(title, (*_HIDDEN, *_BOOKKEEPING)) | {
        "columnsDisplayType": dict.fromkeys(widths, "Number"),
        "columnsWidth": widths | {"tasks:data.text": _TEXT_WIDTH},
    }


def _tab(title: str, hidden: Sequence[str]) -> dict[str, object]:
    hidden_columns = {
        "explore": [f"tasks:{name}" for name in hidden],
        "labeling": [f"tasks:{name}" for name in (*_HIDDEN, "id", *_BOOKKEEPING)],
    }
    return {"title": title, "type": "list", "target": "tasks", "hiddenColumns": hidden_columns}


def _find(views: Sequence[View], title: str) -> View | None:
    return next((view for view in views if _SIGNATURES[title] in _listed_ids(view)), None)


def _listed_ids(view: View) -> list[Any]:
    filters = view.data.get("filters") or {}
    return [
        item.get("value")
        for item in filters.get("items", [])
        if item.get("filter") == "filter:tasks:id" and item.get("operator") == "equal"
    ]
