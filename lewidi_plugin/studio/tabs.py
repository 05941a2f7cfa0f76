"""lewidi's tabs in the Data Manager, each of which lists tasks by id."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from lewidi_plugin.studio.api.client import Studio, task_filter
from lewidi_plugin.studio.records import View

CONTESTED, OVERRULED = "Contested", "Overruled"
MAX_TASKS = 100

# A last filter that matches no task. It tells our tab from the user's, as the page drops custom
# keys, and keeps an emptied tab from showing every task.
_SIGNATURES = {CONTESTED: -1, OVERRULED: -2}

# A tab made by API shows every column, colleagues' answers among them, unless told otherwise.
# These are the ones that Label Studio's own tabs hide.
_HIDDEN = (
    *("inner_id", "annotations_results", "annotations_ids", "predictions_score"),
    *("predictions_model_versions", "predictions_results", "file_upload", "storage_filename"),
    *("created_at", "updated_at", "updated_by", "avg_lead_time", "draft_exists"),
)
_BOOKKEEPING = ("completed_at", "cancelled_annotations", "total_predictions", "annotators")

#: A tab's title → the tasks that it should list, most important first, or None to remove it.
Lists = Mapping[str, Sequence[int] | None]


def outdated_tabs(views: Sequence[View], lists: Lists) -> dict[str, list[int] | None]:
    """The tabs that differ from what is wanted. One that would begin empty is not made."""
    outdated: dict[str, list[int] | None] = {}
    for title, tasks in lists.items():
        ours, wanted = _find(views, title), None if tasks is None else sorted(tasks[:MAX_TASKS])
        if (wanted is None or _listed(ours) != [*wanted, _SIGNATURES[title]]) if ours else wanted:
            outdated[title] = wanted
    return outdated


def write_tabs(studio: Studio, project: int, lists: Lists, numbers: Collection[str] = ()) -> None:
    """A new tab sorts and filters the data fields in `numbers` as numbers."""
    views = studio.views(project)
    outdated = outdated_tabs(views, lists)
    if outdated and not views:
        # The first saved tab replaces the default one.
        studio.save_view(project, None, _new_tab("Default", _HIDDEN))
    for title, tasks in outdated.items():
        ours = _find(views, title)
        if tasks is not None:
            types = {"columnsDisplayType": {f"tasks:data.{name}": "Number" for name in numbers}}
            widths = {f"tasks:data.{name}": 90 + 8 * len(name) for name in numbers}
            looks = types | {"columnsWidth": widths | {"tasks:data.text": 420}}
            data = ours.data if ours else _new_tab(title, (*_HIDDEN, *_BOOKKEEPING)) | looks
            # A saved `in_list` filter would be shorter, and hangs the project's whole Data Manager.
            items = [task_filter("id", "equal", task) for task in (*tasks, _SIGNATURES[title])]
            filters = {"conjunction": "or", "items": items}
            studio.save_view(project, ours.id if ours else None, data | {"filters": filters})
        elif ours:
            studio.delete(ours)


def drop_from_tabs(studio: Studio, project: int, tasks: Collection[int]) -> None:
    views = studio.views(project)
    lists = {
        title: [task for task in _listed(ours)[:-1] if task not in tasks]
        for title in _SIGNATURES
        if (ours := _find(views, title))
    }
    write_tabs(studio, project, lists)


def our_tabs(views: Sequence[View]) -> list[View]:
    """With the default tab that we made, if it is untouched and would be left alone."""
    ours = [view for title in _SIGNATURES if (view := _find(views, title))]
    others = [view for view in views if view not in ours]
    made = _new_tab("Default", _HIDDEN)
    untouched = len(others) == 1 and {k: v for k, v in others[0].data.items() if v} == made
    return ours + others if untouched else ours


def _new_tab(title: str, hidden: Sequence[str]) -> dict[str, object]:
    modes = {"explore": hidden, "labeling": (*_HIDDEN, "id", *_BOOKKEEPING)}
    columns = {mode: [f"tasks:{name}" for name in names] for mode, names in modes.items()}
    return {"title": title, "type": "list", "target": "tasks", "hiddenColumns": columns}


def _find(views: Sequence[View], title: str) -> View | None:
    return next((view for view in views if _SIGNATURES[title] in _listed(view)), None)


def _listed(view: View) -> list[Any]:
    filters = view.data.get("filters") or {}
    return [
        item.get("value")
        for item in filters.get("items", [])
        if (item.get("filter"), item.get("operator")) == ("filter:tasks:id", "equal")
    ]
