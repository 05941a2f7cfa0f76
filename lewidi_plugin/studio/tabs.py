"""lewidi's tabs in the Data Manager.

One filter selects a tab's tasks, so that those which a user adds narrow it down. It is on one of
our columns, or else it lists an annotation of each task: a list of task ids hangs the Data Manager,
and a filter for each id freezes it.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from lewidi_plugin.studio.api.client import Filter, Studio, task_filter
from lewidi_plugin.studio.records import View
from lewidi_plugin.studio.task_data import CONTENTION_COLUMN, ENTROPY_COLUMN, is_our_column
from lewidi_plugin.studio.tasks import LiveTask

CONTESTED = "Contested"
OVERRULED = "Overruled"
SAMPLE = "Sample"
NEXT = "Label next"
MAX_LISTED_TASKS = 100

# A filter that lets every task through tells our tab from the user's. The page drops custom keys.
_SIGNATURES = {CONTESTED: -1, OVERRULED: -2, SAMPLE: -3, NEXT: -4}
_ID = "filter:tasks:id"
_ANNOTATION_IDS = "filter:tasks:annotations_ids"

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
_BY_ID = "tasks:id"
_BOOKKEEPING = ("completed_at", "cancelled_annotations", "total_predictions", "annotators")

# Widths in pixels. A column of numbers is as wide as its name and its controls.
_TEXT_WIDTH = 420
_CONTROLS_WIDTH = 90
_LETTER_WIDTH = 8


@dataclass(frozen=True)
class Tab:
    #: The tasks that it shows, by id.
    tasks: list[int]
    selection: Filter
    #: The column that it is sorted by, with the largest first.
    sorted_by: str | None = None
    #: All of our columns that the project has.
    columns: frozenset[str] = frozenset()

    @classmethod
    def listing(cls, tasks: Sequence[LiveTask]) -> Self:
        """The first of the tasks."""
        listed = sorted(tasks[:MAX_LISTED_TASKS], key=lambda task: task.id)
        annotations = [min(int(one.id) for one in task.annotations) for task in listed]
        return cls([task.id for task in listed], _listing(annotations))

    @classmethod
    def above_zero(cls, column: str, tasks: Sequence[int]) -> Self:
        """`tasks` are those on which the column is above zero."""
        return cls(sorted(tasks), task_filter(f"data.{column}", "greater", 0))


#: By title. None for one that is removed.
Tabs = Mapping[str, Tab | None]


def outdated_tabs(views: Sequence[View], tabs: Tabs) -> dict[str, Tab | None]:
    """Those that the project does not have in this form. One that would begin empty is not made."""
    outdated = {}
    for title, tab in tabs.items():
        ours = _find(views, title)
        if ours is None:
            is_outdated = tab is not None and bool(tab.tasks)
        else:
            is_outdated = tab is None or not _is_current(ours.data, tab)
        if is_outdated:
            outdated[title] = tab
    return outdated


def read_views(studio: Studio, project: int, ids: Mapping[str, int]) -> list[View]:
    """The tabs with these ids are known as ours even if someone has removed their mark."""

    def marked(view: View) -> View:
        title = next((title for title, known in ids.items() if known == view.id), None)
        if title is None or _find([view], title):
            return view
        return _with_filters(view, [*_filters(view.data), _signature(title)])

    return list(map(marked, studio.views(project)))


def save_tabs(
    studio: Studio,
    project: int,
    views: Sequence[View],
    outdated: Tabs,
    number_columns: Collection[str] = (),
) -> dict[str, int]:
    """Returns the ids of our tabs, by title. They take `number_columns` as numbers."""
    ids = {title: known.id for title in _SIGNATURES if (known := _find(views, title))}
    if outdated and not views:
        # The first saved tab replaces the default one.
        studio.save_view(project, None, _tab("Default", _HIDDEN))
    for title, tab in outdated.items():
        ours = _find(views, title)
        if tab is not None:
            view, data = (ours.id, ours.data) if ours else (None, _new_tab(title))
            ids[title] = studio.save_view(project, view, _updated(data, title, tab, number_columns))
        elif ours is not None:
            studio.delete(ours)
            del ids[title]
    return ids


def drop_from_tabs(
    studio: Studio, project: int, views: Sequence[View], tasks: Collection[LiveTask]
) -> None:
    """From those that list them. A tab that goes by a column loses a task with its results."""
    dropped = {int(annotation.id) for task in tasks for annotation in task.annotations}
    for ours in filter(None, (_find(views, title) for title in _SIGNATURES)):
        items = [
            _listing(sorted(_listed(item) - dropped)) if _is_listing(item) else item
            for item in _filters(ours.data)
        ]
        if items != _filters(ours.data):
            studio.save_view(project, ours.id, _with_filters(ours, items).data)


def without_lost_columns(views: Sequence[View], columns: Collection[str]) -> list[View]:
    """The user's tabs that filter or sort by one of our columns but these, without doing so.

    Label Studio would hide such a filter and go on applying it, and the project would look empty.
    """

    def is_lost(key: object) -> bool:
        return _is_on_our_column(key) and _column_of(key) not in columns

    ours = [_find(views, title) for title in _SIGNATURES]
    mended = []
    for view in views:
        filters, ordering = _filters(view.data), view.data.get("ordering") or []
        kept = [item for item in filters if not is_lost(item.get("filter"))]
        if view in ours or (kept == filters and not any(map(is_lost, ordering))):
            continue
        # Label Studio takes an empty ordering to mean that it stays as it is.
        order = [key for key in ordering if not is_lost(key)] or [_BY_ID] * bool(ordering)
        mended.append(View(id=view.id, data=_with_filters(view, kept).data | {"ordering": order}))
    return mended


def our_tabs(views: Sequence[View]) -> list[View]:
    """With the default tab that we made, if it is untouched and would be left alone."""
    ours = [view for title in _SIGNATURES if (view := _find(views, title))]
    others = [view for view in views if view not in ours]
    if len(others) == 1:
        what_is_set = {key: value for key, value in others[0].data.items() if value}
        if what_is_set == _tab("Default", _HIDDEN):
            return ours + others
    return ours


def _is_current(data: Mapping[str, Any], tab: Tab) -> bool:
    selection, *others = _filters(data)
    # On a column, the user may have raised the bar.
    has_selection = selection.get("filter") == tab.selection["filter"] and (
        not _is_listing(selection) or _listed(selection) == _listed(tab.selection)
    )
    return (
        has_selection
        and data["filters"].get("conjunction") == "and"
        and all(_exists(item.get("filter"), tab) for item in others)
        and (data.get("ordering") or []) == _ordering(data, tab)
    )


def _ordering(data: Mapping[str, Any], tab: Tab) -> list[str]:
    """The user's, if they have chosen one."""
    current = data.get("ordering") or []
    # Those by how contested a task is are ours, from before it had another column to go by.
    ours = [_BY_ID, *(f"-tasks:data.{name}" for name in (ENTROPY_COLUMN, CONTENTION_COLUMN))]
    if chosen := [key for key in current if _exists(key, tab) and key not in ours]:
        return chosen
    if tab.sorted_by:
        return [f"-tasks:data.{tab.sorted_by}"]
    # Label Studio takes an empty ordering to mean that it stays as it is.
    return [_BY_ID] if current else []


def _exists(key: object, tab: Tab) -> bool:
    """False for one of our columns that the project does not have."""
    return not _is_on_our_column(key) or _column_of(key) in tab.columns


def _updated(
    data: dict[str, Any], title: str, tab: Tab, number_columns: Collection[str]
) -> dict[str, Any]:
    """What the user has added or restyled stays."""
    signature = _signature(title)
    items = [tab.selection, signature]
    for place, item in enumerate(_filters(data)):
        key = item.get("filter")
        is_selection = _is_listing(item) or (
            place == 0 and (_is_on_our_column(key) or key == tab.selection["filter"])
        )
        # The first release had a filter "id equal" for each task.
        is_our_id = key == _ID and (
            item.get("operator") == "equal" or item.get("value") == signature["value"]
        )
        if _exists(key, tab) and not is_selection and not is_our_id:
            items.append(item)
    widths = {
        f"tasks:data.{name}": _CONTROLS_WIDTH + _LETTER_WIDTH * len(name) for name in number_columns
    }
    return data | {
        **_showing_the_order(data, tab),
        "filters": {"conjunction": "and", "items": items},
        "ordering": _ordering(data, tab),
        "columnsDisplayType": (data.get("columnsDisplayType") or {})
        | dict.fromkeys(widths, "Number"),
        "columnsWidth": widths | (data.get("columnsWidth") or {}),
    }


def _showing_the_order(data: Mapping[str, Any], tab: Tab) -> dict[str, Any]:
    """When it gets a new order, hide enough of our columns for the deciding one to be seen."""
    if tab.sorted_by is None or (data.get("ordering") or []) == _ordering(data, tab):
        return {}
    hidden = data.get("hiddenColumns") or {}
    ours = {f"tasks:data.{name}": name for name in sorted(tab.columns)}
    explore = [key for key in hidden.get("explore") or () if key not in ours]
    explore += [
        key for key, name in ours.items() if name != tab.sorted_by and not name.endswith("_label")
    ]
    return {"hiddenColumns": hidden | {"explore": explore}}


def _new_tab(title: str) -> dict[str, Any]:
    widths = {"columnsWidth": {"tasks:data.text": _TEXT_WIDTH}}
    # Without this, a browser that has once pressed "Label All Tasks" drops the filter.
    queue = {"selected": {"all": True, "list": []}} if title in (SAMPLE, NEXT) else {}
    return _tab(title, (*_HIDDEN, *_BOOKKEEPING)) | widths | queue


def _tab(title: str, hidden: Sequence[str]) -> dict[str, object]:
    hidden_columns = {
        "explore": [f"tasks:{name}" for name in hidden],
        "labeling": [f"tasks:{name}" for name in (*_HIDDEN, "id", *_BOOKKEEPING)],
    }
    return {"title": title, "type": "list", "target": "tasks", "hiddenColumns": hidden_columns}


def _signature(title: str) -> Filter:
    return task_filter("id", "not_equal", _SIGNATURES[title])


def _with_filters(view: View, items: Sequence[Filter]) -> View:
    filters = {"conjunction": "and"} | (view.data.get("filters") or {}) | {"items": list(items)}
    return View(id=view.id, data=view.data | {"filters": filters})


def _find(views: Sequence[View], title: str) -> View | None:
    for view in views:
        for item in _filters(view.data):
            if item.get("filter") == _ID and item.get("value") == _SIGNATURES[title]:
                return view
    return None


def _filters(data: Mapping[str, Any]) -> list[Filter]:
    return list((data.get("filters") or {}).get("items") or ())


def _listing(annotations: Sequence[int]) -> Filter:
    # An empty value would be no filter at all, and no annotation has the id 0.
    ids = ",".join(map(str, sorted(annotations))) or "0"
    return task_filter("annotations_ids", "contains", ids, "String")


def _is_listing(item: Filter) -> bool:
    return item.get("filter") == _ANNOTATION_IDS


def _listed(item: Filter) -> set[int]:
    return set(map(int, re.findall(r"[0-9]+", str(item.get("value"))))) - {0}


def _is_on_our_column(key: object) -> bool:
    return is_our_column(_column_of(key))


def _column_of(key: object) -> str:
    """The data field of a filter's or an ordering's key, such as "-tasks:data.lewidi_entropy"."""
    return str(key).partition("tasks:data.")[2]
