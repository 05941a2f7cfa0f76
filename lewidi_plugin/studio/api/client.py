"""Every call that lewidi makes to Label Studio. None of them can touch an annotation."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import count
from typing import Self, TypeVar

import msgspec

from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError, StudioError, UnknownProjectError
from lewidi_plugin.studio.api.refusals import LOCAL_ADDRESS
from lewidi_plugin.studio.api.sdk import Sdk
from lewidi_plugin.studio.records import (
    Backend,
    Drafted,
    ListedProject,
    Page,
    Predicted,
    PredictionsByTask,
    Project,
    Record,
    TaskToLabel,
    User,
    View,
    Webhook,
)
from lewidi_plugin.studio.tasks import Annotation, Contents, LiveTask, Stamp, stamp_of

PAGE_SIZE = 1_000
MAX_UPLOAD_BYTES = 50_000_000

_PROJECTS_A_PAGE = 100
_BULK_ACTION = "add_data_field"

Filter = dict[str, object]
TaskPart = TypeVar("TaskPart", Stamp, Contents, LiveTask, TaskToLabel, Drafted, Predicted)


def task_filter(column: str, operator: str, value: object, kind: str = "Number") -> Filter:
    return {"filter": f"filter:tasks:{column}", "operator": operator, "type": kind, "value": value}


class Studio:
    def __init__(self, environment: Environment) -> None:
        self._sdk = Sdk(environment)
        self.url = self._sdk.url
        self.now = self._sdk.now
        self.load = self._sdk.load
        self._calling = self._sdk.calling

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._sdk.close()

    def project(self, project: int) -> Project:
        with self._calling(self._no_such(project)) as sdk:
            return Project.model_validate(sdk.projects.get(project))

    def upload(self, path: str) -> bytes | None:
        """A file that was uploaded to it, by the path that `upload_in` gives."""
        return self._sdk.download(f"data/{path}", MAX_UPLOAD_BYTES)

    def projects(self) -> list[ListedProject]:
        """The newest first."""
        include = ",".join(ListedProject.model_fields)
        found: list[ListedProject] = []
        with self._calling():
            for page in count(1):
                query = {"include": include, "page": page, "page_size": _PROJECTS_A_PAGE}
                answer = self._sdk.read("api/projects/", query)
                found += map(ListedProject.model_validate, answer["results"])
                if not answer["next"]:
                    break
        return sorted(found, key=lambda project: -project.id)

    def _no_such(self, project: int) -> UnknownProjectError:
        return UnknownProjectError(
            f"Label Studio at {self.url} has no project {project}. "
            "Use the number after /projects/ in the project's address."
        )

    def update_project(self, project: Project, **fields: object) -> None:
        """Label Studio saves the whole row. If the project is being deleted, that makes an empty
        one anew, which is deleted again here."""
        with self._calling(self._no_such(project.id)) as sdk:
            if sdk.projects.update(project.id, **fields).created_at == project.created_at:
                return
            if not self.project(project.id).task_number:
                sdk.projects.delete(project.id)
        raise self._no_such(project.id)

    def users(self) -> list[User]:
        with self._calling() as sdk:
            return [User.model_validate(user) for user in sdk.users.list()]

    def task_pages(
        self, project: int, changed_since: datetime | None = None, after_id: int = 0
    ) -> Iterator[list[LiveTask]]:
        filters = []
        if changed_since is not None:
            since = changed_since.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            filters.append(task_filter("updated_at", "greater", since, "Datetime"))
        return self._pages(project, LiveTask, filters, after_id)

    def stamps(self, project: int) -> list[Stamp]:
        return [stamp for page in self._pages(project, Stamp, []) for stamp in page]

    def latest_change(self, project: int) -> tuple[int, list[Stamp]]:
        """How many tasks there are, and the one that changed last. Any vote changes this."""
        found, total = self._list(project, Stamp, "and", [], 1, order="-tasks:updated_at")
        return total, found

    def drafts(self, project: int) -> dict[int, list[object]]:
        """By task. The server shows only those of the token's owner."""
        has_draft = task_filter("draft_exists", "equal", True, "Boolean")
        pages = self._pages(project, Drafted, [has_draft])
        return {task.id: task.drafts for page in pages for task in page}

    def tasks(self, project: int, ids: Sequence[int]) -> list[LiveTask]:
        """Up to 100 tasks by id. Reading them singly would make Label Studio ask for pre-labels."""
        filters = [task_filter("id", "equal", task) for task in ids]
        found, _ = self._list(project, LiveTask, "or", filters, len(ids))
        return found

    def task(self, project: int, task: int) -> LiveTask | None:
        return next(iter(self.tasks(project, [task])), None)

    def reread(self, project: int, task: LiveTask) -> LiveTask | None:
        """As `task`, but quicker for the server while no annotation has changed."""
        found, _ = self._list(project, Contents, "and", [task_filter("id", "equal", task.id)], 1)
        if not found or stamp_of(found[0]) != stamp_of(task):
            return self.task(project, task.id)
        return msgspec.structs.replace(task, data=found[0].data or {}, meta=found[0].meta)

    def update_task(self, task: LiveTask, **fields: object) -> LiveTask | None:
        """None if it was being deleted. As in `update_project`, that is then finished."""
        with self._calling() as sdk:
            # Without `review`, the server works out every column of the Data Manager, twice.
            answer = self._sdk.patch(f"api/tasks/{task.id}/", {"review": True}, fields)
            saved = _checked(answer, LiveTask)
            if saved.annotations or datetime.fromisoformat(answer["created_at"]) <= task.updated_at:
                return saved
            sdk.tasks.delete(task.id)
        return None

    def can_set_fields(self, project: int) -> bool:
        """Only a server with EXPERIMENTAL_FEATURES=true can."""
        listed = self._sdk.read("api/dm/actions/", {"project": project})
        return any(action.get("id") == _BULK_ACTION for action in listed)

    def set_field(self, project: int, tasks: Sequence[int], key: str, value: str | float) -> None:
        """One data field on many tasks. It leaves their time stamps as they are."""
        kind = "String" if isinstance(value, str) else "Number"
        body = {"value_name": key, "value_type": kind, "value": value}
        with self._calling() as sdk:
            sdk.actions.create(
                id=_BULK_ACTION,
                project=project,
                selected_items={"all": False, "included": list(tasks)},
                request_options={"additional_body_parameters": body},
            )

    def with_predictions(self, project: int, first: int, last: int) -> Iterator[TaskToLabel]:
        """The tasks in a range of ids."""
        ids = [task_filter("id", "greater", first - 1), task_filter("id", "less", last + 1)]
        return (task for page in self._pages(project, TaskToLabel, ids) for task in page)

    def predictions(self, project: int, versions: Collection[str] | None) -> PredictionsByTask:
        """Of the tasks that have any of these model versions, or any at all."""
        by_task = {
            task.id: [
                one for one in task.predictions if versions is None or one.model_version in versions
            ]
            for page in self._pages(project, Predicted, [])
            for task in page
        }
        return {task: own for task, own in by_task.items() if own}

    def import_tasks(self, project: int, data: Sequence[Mapping[str, object]]) -> None:
        with self._calling() as sdk:
            sdk.projects.import_tasks(project, request=[{"data": own} for own in data])

    def import_predictions(self, project: int, predictions: Sequence[Mapping[str, object]]) -> None:
        if not predictions:
            return
        with self._calling() as sdk:
            created = sdk.projects.import_predictions(project, request=predictions).created
        if created != len(predictions):
            raise StudioError(
                f"Label Studio stored {created} of {len(predictions)} pre-labels. "
                "If the labelling interface was just changed, try again."
            )

    def update_prediction(self, prediction: int, **fields: object) -> None:
        with self._calling() as sdk:
            sdk.predictions.update(prediction, **fields)

    def delete(self, thing: Backend | Webhook | View) -> None:
        with self._calling() as sdk:
            endpoint_of = {Backend: sdk.ml, Webhook: sdk.webhooks, View: sdk.views}
            endpoint_of[type(thing)].delete(thing.id)

    def delete_prediction(self, prediction: int) -> None:
        with self._calling() as sdk:
            sdk.predictions.delete(prediction)

    def views(self, project: int) -> list[View]:
        with self._calling() as sdk:
            return [View.model_validate(view) for view in sdk.views.list(project=project)]

    def save_view(self, project: int, view: int | None, data: Mapping[str, object]) -> int:
        """Returns its id."""
        with self._calling() as sdk:
            if view is None:
                return int(sdk.views.create(project=project, data=data).id)
            sdk.views.update(view, project=project, data=data)
            return view

    def backends(self, project: int) -> list[Backend]:
        """Oldest first. Label Studio calls only that one, and checks each as it lists them."""
        with self._calling(self._no_such(project)) as sdk:
            found = [Backend.model_validate(one) for one in sdk.ml.list(project=project)]
            return sorted(found, key=lambda backend: backend.id)

    def save_backend(self, project: int, backend: int | None, **fields: object) -> Backend:
        with self._calling() as sdk:
            if backend is None:
                return Backend.model_validate(sdk.ml.create(project=project, **fields))
            return Backend.model_validate(sdk.ml.update(backend, project=project, **fields))

    def refuses_address(self, project: int, url: str) -> bool:
        """Asks with two requests that are invalid in another field, so that nothing is saved."""
        refusals = []
        for attempt in (
            lambda: self.save_backend(project, None, url=url, auth_method="invalid"),
            lambda: self.save_webhook(project, None, url=url, actions=["invalid"]),
        ):
            try:
                attempt()
            except InputError as error:
                refusals.append(str(error))
        return LOCAL_ADDRESS in refusals

    def webhooks(self, project: int) -> list[Webhook]:
        with self._calling() as sdk:
            return [Webhook.model_validate(hook) for hook in sdk.webhooks.list(project=project)]

    def save_webhook(self, project: int, webhook: int | None, **fields: object) -> None:
        with self._calling() as sdk:
            if webhook is None:
                sdk.webhooks.create(project=project, send_for_all_actions=True, **fields)
            else:
                sdk.webhooks.update(webhook, **fields)

    def _pages(
        self, project: int, part: type[TaskPart], filters: list[Filter], after_id: int = 0
    ) -> Iterator[list[TaskPart]]:
        # Paging by id: a task deleted meanwhile would shift numbered pages and hide another.
        def after(last: int) -> tuple[list[TaskPart], int]:
            conditions = [*filters, task_filter("id", "greater", last)]
            return self._list(project, part, "and", conditions, PAGE_SIZE)

        page, remaining = after(after_id)
        with ThreadPoolExecutor(1) as ahead:
            while page and remaining > len(page):
                # The server works on the next page while the caller stores this one.
                following = ahead.submit(after, page[-1].id)
                yield page
                page, remaining = following.result()
        if page:
            yield page

    def _list(
        self,
        project: int,
        part: type[TaskPart],
        conjunction: str,
        filters: list[Filter],
        size: int,
        order: str = "tasks:id",
    ) -> tuple[list[TaskPart], int]:
        """The first `size` tasks that pass the filters, and how many pass in all."""
        query = {
            "filters": {"conjunction": conjunction, "items": filters},
            "ordering": [order],
        }
        parameters = {
            "project": project,
            "fields": "all",
            "include": _included(part),
            # The server then builds the annotations' serialiser once, and not for each task.
            "expand": "annotations" if "annotations" in _fields_of(part) else None,
            "query": json.dumps(query, separators=(",", ":")),
            "page_size": size,
            "resolve_uri": False,
            # Without it, a project that retrieves predictions automatically does so for each task.
            "review": True,
        }
        with self._calling():
            page = Page.model_validate(self._sdk.read("api/tasks/", parameters))
            return [_checked(task, part) for task in page.tasks], page.total


def _checked(task: object, part: type[TaskPart]) -> TaskPart:
    if issubclass(part, Record):
        return part.model_validate(task)
    return msgspec.convert(task, part, strict=False)


def _fields_of(part: type[TaskPart]) -> list[str]:
    return list(part.model_fields if issubclass(part, Record) else part.__struct_fields__)


def _included(part: type[TaskPart]) -> str:
    """The fields to ask for: those of the record, and of its annotations."""
    names: list[str] = _fields_of(part)
    if part is LiveTask:
        # Drafts cost the server a query for each task.
        names.remove("drafts")
        names += [f"annotations.{name}" for name in Annotation.__struct_fields__]
    if part is TaskToLabel:
        names.append("annotations.id")
    return ",".join(names)
