"""What the backend does for each call, whichever web framework takes it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError, LewidiError, StudioError
from lewidi_plugin.kinds import all_kinds
from lewidi_plugin.logs import end_warning, log, warn_once
from lewidi_plugin.outputs.pages.replies import Query, Reply, error_page, redirect
from lewidi_plugin.project.prelabel.prelabels import Prelabel, suggest
from lewidi_plugin.server.access import LOGIN_HEADERS, Access, AccessError
from lewidi_plugin.server.forms import read_form
from lewidi_plugin.server.payloads import BareEvent, Call, Event, parse_payload, readable_task
from lewidi_plugin.server.served_models import ProjectSetup, ServedModels
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.label_config import parse_label_config
from lewidi_plugin.studio.records import TaskToLabel
from lewidi_plugin.study.project_settings import project_settings, read_settings, serving_settings
from lewidi_plugin.workers.child import Child
from lewidi_plugin.workers.scheduler import Scheduler, make_runner

#: How long a batch may take of the 100 seconds that Label Studio allows. The rest comes later.
BATCH_SECONDS = 70.0

_TASKS_AT_ONCE = 16
#: An import sends all its tasks. A larger event is not read if its secret tells the project.
_MAX_READ_EVENT_BYTES = 1_000_000

#: A prediction, or [] to abstain.
Result = dict[str, Any] | list[None]


def is_browser(accept: str | None) -> bool:
    return "text/html" in (accept or "")


def check_setup(environment: Environment) -> None:
    """Wrong settings and a wrong token stop the start. Label Studio may come up later."""
    read_settings(environment)
    try:
        with Studio(environment) as studio:
            studio.users()
    except StudioError as error:
        log.warning("%s", error)
    with closing(Store(environment)) as store:
        for state in store.projects.all():
            if state.connected:
                project_settings(environment, store, state.id)


class BackendService:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._store = Store(environment)
        self._models = ServedModels(self._store)
        self._scheduler = Scheduler(self._store, make_runner(environment))
        self._pages = Child("lewidi_plugin.workers.project_pages:make_page")
        # Imported now, so that the first call of /setup is as quick as the others.
        all_kinds()
        self.access = Access(environment, self._store, self._scheduler.request_sync)

    def setup(self, call: Call) -> None:
        """Runs before every task in the label stream, so it only sets things going."""
        config = parse_label_config(call.label_config)
        if not config.controls:
            message = (
                f"Project {call.project} has no control that lewidi can read, such as Choices. "
                "Add one to its labelling interface."
            )
            # Label Studio shows only the status code.
            warn_once(f"setup {call.project}", message)
            raise InputError(message)
        self._scheduler.connect(call.project)
        try:
            self._models.prepare(self._project_setup(call))
        except LewidiError as error:
            _log_no_prelabels(call.project, error)

    def predict(self, call: Call, tasks: Sequence[object]) -> list[Result]:
        """Exactly one result for each task. Only a broken label config is refused."""
        parse_label_config(call.label_config)
        readable = {place: task for place, task in enumerate(map(readable_task, tasks)) if task}
        if len(readable) < len(tasks):
            log.warning("Project %d: tasks without an id and data get no pre-label.", call.project)
        results: list[Result] = [[] for _ in tasks]
        try:
            predictions = self._predictions(call, list(readable.values()))
            for place, prediction in zip(readable, predictions, strict=False):
                results[place] = prediction
            end_warning(f"predict {call.project}")
        except TimeoutError:
            log.info("Project %d: the model was not ready in time for some tasks.", call.project)
        except LewidiError as error:
            _log_no_prelabels(call.project, error)
        return results

    def webhook(self, body: bytes, scope: int | None) -> None:
        """`scope` is the one project that the caller may have synced, or None for any."""
        if scope is None:
            project = parse_payload(Event, body).project
        elif len(body) > _MAX_READ_EVENT_BYTES:
            project = scope
        else:
            project = parse_payload(BareEvent, body).project or scope
        if scope is not None and scope != project:
            raise AccessError(
                "This secret is another project's. Run `lewidi connect` for this one."
            )
        self._scheduler.request_sync(project)

    def page(
        self, path: str, query: Query, headers: Mapping[str, str], body: bytes | None = None
    ) -> Reply:
        """`headers` are in lower case, and `body` is a form's. A refusal is a page too, except for
        a program that asks for a report."""
        authorization, accept = headers.get("authorization"), headers.get("accept")
        try:
            self.access.require_set_password(authorization)
            if path == "/":
                return redirect("projects/")
            form = None if body is None else read_form(body, headers)
            (status, own_headers), content = self._pages.ask(path, dict(query), form)
            return Reply(content, status, own_headers)
        except LewidiError as error:
            if path.startswith("/report/") and not is_browser(accept):
                raise
            if isinstance(error, AccessError):
                message = "Log in with the BASIC_AUTH_USER and BASIC_AUTH_PASS of `lewidi serve`."
                page = error_page(message, error.status, home=None)
                return replace(page, own_headers=LOGIN_HEADERS)
            home = "../" * (path.count("/") - 1) + "projects/"
            return error_page(error.anonymous, error.status, home)

    def close(self) -> None:
        self._pages.stop()
        self._scheduler.close()
        self._store.close()

    def _project_setup(self, call: Call) -> ProjectSetup:
        serving = serving_settings(self._environment, self._store, call.project)
        warn_once("settings", serving.fault or "")
        settings = serving.settings
        state = self._store.projects.find(call.project) if settings.pretrained_chat else None
        if state and state.pulled:
            settings = settings.with_guidelines(state.pulled[0].guidelines)
        return ProjectSetup(
            call.project, call.created, parse_label_config(call.label_config), settings
        )

    def _predictions(self, call: Call, tasks: Sequence[TaskToLabel]) -> Iterator[Result]:
        """One for each task in turn, until the time is up. None at all without a model."""
        deadline = time.monotonic() + BATCH_SECONDS
        setup = self._project_setup(call)
        models = self._models.get(setup)
        if not models:
            return
        # Only a chat model is slower than the database.
        cache = self._store.vectors if setup.settings.pretrained_chat else None
        for start in range(0, len(tasks), _TASKS_AT_ONCE):
            if time.monotonic() > deadline:
                raise TimeoutError
            batch = tasks[start : start + _TASKS_AT_ONCE]
            suggestions = suggest(setup.project, models, batch, setup.settings, cache)
            prelabels = [
                Prelabel.of(task, own, setup.settings)
                for task, own in zip(batch, suggestions, strict=True)
            ]
            self._record(setup.project, prelabels)
            for prelabel in prelabels:
                yield prelabel.prediction() or []

    def _record(self, project: int, prelabels: Sequence[Prelabel]) -> None:
        records = [record for prelabel in prelabels for record in prelabel.records()]
        try:
            self._store.prelabels.save(project, records)
        except LewidiError as error:
            warn_once("records", f"Pre-labels are served, but not recorded. {error}")


def _log_no_prelabels(project: int, error: LewidiError) -> None:
    warn_once(f"predict {project}", f"Project {project} gets no pre-labels. {error.anonymous}")
