"""The only module that calls Label Studio. It has no way to touch an annotation."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, Self, TypeVar

import httpx
from pydantic import ValidationError

from lewidi_plugin.errors import InputError, LewidiError, StudioError, UnknownProjectError
from lewidi_plugin.settings import Environment
from lewidi_plugin.studio.records import (
    Annotation,
    Backend,
    LiveTask,
    Project,
    Stamp,
    TaskToLabel,
    User,
    View,
    Webhook,
)
from lewidi_plugin.studio.refusals import explain

PAGE_SIZE = 1_000

_NO_PROXY = {"all://127.0.0.1": None, "all://localhost": None}

Filter = dict[str, object]
TaskPart = TypeVar("TaskPart", Stamp, LiveTask, TaskToLabel)


def task_filter(column: str, operator: str, value: object, kind: str = "Number") -> Filter:
    return {"filter": f"filter:tasks:{column}", "operator": operator, "type": kind, "value": value}


class Studio:
    def __init__(self, environment: Environment) -> None:
        if environment.label_studio_api_key is None:
            raise InputError(
                "Set LABEL_STUDIO_API_KEY to a token from Account & Settings in Label Studio."
            )
        try:
            url = httpx.URL(environment.label_studio_url.strip())
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise InputError("Set LABEL_STUDIO_URL to an address such as http://localhost:8080.")
        self.url = environment.studio_url
        self._clock_offset = 0.0
        from label_studio_sdk import LabelStudio

        # Redirects would lead to other addresses than the configured one.
        self._http = httpx.Client(
            follow_redirects=False, mounts=_NO_PROXY, event_hooks={"response": [self._observe]}
        )
        if url.scheme == "http":
            # Label Studio's built-in server stalls 40 ms on each request of a kept connection.
            self._http.headers["Connection"] = "close"
        token = environment.label_studio_api_key.get_secret_value().strip()
        with self._calling():
            # No retries: a repeated write would carry a stale read. The next sync tries again.
            self._sdk: Any = LabelStudio(
                base_url=self.url,
                api_key=token,
                httpx_client=self._http,
                timeout=120,
                max_retries=0,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def now(self) -> datetime:
        """The time on the server's clock, which stamps the tasks."""
        return datetime.now(UTC) + timedelta(seconds=self._clock_offset)

    def project(self, project: int) -> Project:
        with self._calling():
            try:
                return Project.model_validate(self._sdk.projects.get(project))
            except self._api_error as error:
                if error.status_code != 404 or not isinstance(error.body, dict):
                    raise
                raise UnknownProjectError(
                    f"Label Studio at {self.url} has no project {project}. "
                    "Use the number after /projects/ in the project's address."
                ) from None

    def update_project(self, project: int, **fields: object) -> None:
        with self._calling():
            self._sdk.projects.update(project, **fields)

    def users(self) -> list[User]:
        with self._calling():
            return [User.model_validate(user) for user in self._sdk.users.list()]

    def task_pages(
        self, project: int, changed_since: datetime | None = None
    ) -> Iterator[list[LiveTask]]:
        filters = []
        if changed_since is not None:
            since = changed_since.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            filters.append(task_filter("updated_at", "greater", since, "Datetime"))
        return self._pages(project, LiveTask, filters)

    def stamps(self, project: int) -> list[Stamp]:
        return [stamp for page in self._pages(project, Stamp, []) for stamp in page]

    def tasks(self, project: int, ids: Sequence[int]) -> list[LiveTask]:
        """Up to 100 tasks by id. Reading them singly would make Label Studio ask for pre-labels."""
        filters = [task_filter("id", "equal", task) for task in ids]
        with self._calling():
            listed = self._list(project, _included(LiveTask), "or", filters, len(ids))
            return [LiveTask.model_validate(task) for task in listed.items]

    def task(self, project: int, task: int) -> LiveTask | None:
        return next(iter(self.tasks(project, [task])), None)

    def update_task(self, task: int, **fields: object) -> LiveTask:
        with self._calling():
            return LiveTask.model_validate(self._sdk.tasks.update(task, **fields))

    def prediction_holders(self, project: int, first: int, last: int) -> Iterator[TaskToLabel]:
        """The tasks in a range of ids, with their predictions."""
        ids = [
            task_filter("id", "greater_or_equal", first),
            task_filter("id", "less_or_equal", last),
        ]
        return (task for page in self._pages(project, TaskToLabel, ids) for task in page)

    def import_predictions(self, project: int, predictions: Sequence[Mapping[str, object]]) -> None:
        if not predictions:
            return
        with self._calling():
            created = self._sdk.projects.import_predictions(project, request=predictions).created
        if created != len(predictions):
            raise StudioError(
                f"Label Studio stored {created} of {len(predictions)} pre-labels. "
                "If the labelling interface was just changed, try again."
            )

    def update_prediction(self, prediction: int, **fields: object) -> None:
        with self._calling():
            self._sdk.predictions.update(prediction, **fields)

    def views(self, project: int) -> list[View]:
        with self._calling():
            return [View.model_validate(view) for view in self._sdk.views.list(project=project)]

    def save_view(self, project: int, view: int | None, data: Mapping[str, object]) -> None:
        with self._calling():
            if view is None:
                self._sdk.views.create(project=project, data=data)
            else:
                self._sdk.views.update(view, project=project, data=data)

    def backends(self, project: int) -> list[Backend]:
        """Oldest first. Label Studio calls only that one."""
        with self._calling():
            found = [Backend.model_validate(b) for b in self._sdk.ml.list(project=project)]
            return sorted(found, key=lambda backend: backend.id)

    def save_backend(self, project: int, backend: int | None, **fields: object) -> Backend:
        with self._calling():
            if backend is None:
                return Backend.model_validate(self._sdk.ml.create(project=project, **fields))
            return Backend.model_validate(self._sdk.ml.update(backend, project=project, **fields))

    def webhooks(self, project: int) -> list[Webhook]:
        with self._calling():
            return [Webhook.model_validate(h) for h in self._sdk.webhooks.list(project=project)]

    def save_webhook(self, project: int, webhook: int | None, **fields: object) -> None:
        with self._calling():
            if webhook is None:
                self._sdk.webhooks.create(project=project, send_for_all_actions=True, **fields)
            else:
                self._sdk.webhooks.update(webhook, **fields)

    def _pages(
        self, project: int, part: type[TaskPart], filters: list[Filter]
    ) -> Iterator[list[TaskPart]]:
        # Paging by id: a task deleted meanwhile would shift numbered pages and hide another.
        last, remaining = 0, True
        while remaining:
            after = [*filters, task_filter("id", "greater", last)]
            with self._calling():
                listed = self._list(project, _included(part), "and", after, PAGE_SIZE)
                page = [part.model_validate(task) for task in listed.items]
            if not page:
                return
            last, remaining = page[-1].id, listed.response.total > len(page)
            yield page

    def _list(
        self, project: int, include: str, conjunction: str, filters: list[Filter], size: int
    ) -> Any:
        query = {
            "filters": {"conjunction": conjunction, "items": filters},
            "ordering": ["tasks:id"],
        }
        return self._sdk.tasks.list(
            project=project,
            fields="all",
            include=include,
            query=json.dumps(query, separators=(",", ":")),
            page_size=size,
            resolve_uri=False,
            # Without it, a project that retrieves predictions automatically does so for each task.
            review=True,
        )

    def _observe(self, response: httpx.Response) -> None:
        if "date" in response.headers:
            offset = parsedate_to_datetime(response.headers["date"]).timestamp() - time.time()
            # The header drops fractions of a second, so a small offset is no clock error.
            self._clock_offset = offset if abs(offset + 0.5) > 1.5 else 0.0

    @property
    def _api_error(self) -> Any:
        from label_studio_sdk.core.api_error import ApiError

        return ApiError

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """Turns each way that a call fails into one line without the token in it."""
        from label_studio_sdk.core.parse_error import ParsingError

        try:
            yield
        except LewidiError:
            raise
        except self._api_error as error:
            raise explain(self.url, error.status_code, error.body) from None
        except (httpx.LocalProtocolError, UnicodeEncodeError):
            raise explain(self.url, 401, None) from None
        except httpx.HTTPError as error:
            raise StudioError(
                f"Cannot reach Label Studio at {self.url} ({type(error).__name__}). "
                "Start it, or correct LABEL_STUDIO_URL."
            ) from None
        except (ValidationError, ParsingError, json.JSONDecodeError):
            raise InputError(
                f"{self.url} does not answer as Label Studio does. Correct LABEL_STUDIO_URL."
            ) from None


def _included(part: type[TaskPart]) -> str:
    # The server applies this list to the annotations inside a task too.
    nested = Annotation.model_fields if part is LiveTask else ()
    return ",".join({**part.model_fields, **dict.fromkeys(nested)})
