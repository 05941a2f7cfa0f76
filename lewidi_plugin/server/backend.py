"""What the backend does for each call, whichever web framework takes it."""

import re
import time
from collections.abc import Sequence
from typing import Any

from lewidi_plugin.errors import InputError, LewidiError, StudioError
from lewidi_plugin.logs import log, warn_once
from lewidi_plugin.project.prelabel.prelabels import Predictors, choose, prelabel
from lewidi_plugin.server.access import Access, AccessError
from lewidi_plugin.server.payloads import Call, Event, parse, readable_task
from lewidi_plugin.server.served_models import Asked, ServedPredictors
from lewidi_plugin.settings import Environment, load_settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.label_config import parse_label_config
from lewidi_plugin.studio.records import TaskToLabel
from lewidi_plugin.workers.live_report import live_report
from lewidi_plugin.workers.scheduler import Scheduler, make_runner

#: How long a batch may take of the 100 seconds that Label Studio allows. The rest comes later.
BATCH_SECONDS = 70.0

REPORT_HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY"}

_TASKS_AT_ONCE = 16

#: A prediction, or [] to abstain.
Result = dict[str, Any] | list[None]


def check_setup(environment: Environment) -> None:
    """Wrong settings and a wrong token stop the start. Label Studio may come up later."""
    load_settings(environment)
    try:
        with Studio(environment) as studio:
            studio.users()
    except StudioError as error:
        log.warning("%s", error)


class BackendService:
    def __init__(self, environment: Environment) -> None:
        self._environment, self._store = environment, Store(environment)
        self._predictors = ServedPredictors(self._store)
        self._scheduler = Scheduler(self._store, make_runner(environment))
        self.access = Access(environment, self._store)

    def setup(self, call: Call) -> None:
        """Runs before every task in the label stream, so it only sets things going."""
        if not parse_label_config(call.label_config).controls:
            message = (
                f"Project {call.project} has no Choices, Rating, Number or Taxonomy control. "
                "Add one to its labelling interface."
            )
            # Label Studio shows only the status code.
            warn_once(f"setup {call.project}", message)
            raise InputError(message)
        self._scheduler.connect(call.project)
        try:
            self._predictors.prepare(self._asked(call))
        except LewidiError as error:
            _report(call.project, error)

    def predict(self, call: Call, tasks: Sequence[object]) -> list[Result]:
        """Exactly one result for each task."""
        deadline, project = time.monotonic() + BATCH_SECONDS, call.project
        parse_label_config(call.label_config)
        readable = [(n, task) for n, task in enumerate(map(readable_task, tasks)) if task]
        if len(readable) < len(tasks):
            log.warning("Project %d: tasks without an id and data get no pre-label.", project)
        results: list[Result] = [[] for _ in tasks]
        try:
            asked = self._asked(call)
            predictors = self._predictors.get(asked)
            for start in range(0, len(readable) if predictors else 0, _TASKS_AT_ONCE):
                if time.monotonic() > deadline:
                    raise TimeoutError
                places, batch = zip(*readable[start : start + _TASKS_AT_ONCE], strict=True)
                for place, result in zip(
                    places, self._batch(asked, predictors, batch), strict=True
                ):
                    results[place] = result
            warn_once(f"predict {project}", "")
        except TimeoutError:
            log.info("Project %d: the model was not ready in time for some tasks.", project)
        except LewidiError as error:
            _report(project, error)
        return results

    def webhook(self, body: bytes, scope: int | None) -> None:
        # An import sends all its tasks, and the secret already tells the project.
        unread = scope is not None and len(body) > 1_000_000
        project = scope if scope and unread else parse(Event, body).project
        if scope not in (None, project):
            raise AccessError(
                "This secret is another project's. Run `lewidi connect` for this one."
            )
        self._scheduler.request_sync(project)

    def report(self, project: str, by: str | None) -> bytes:
        if not re.fullmatch(r"[0-9]{1,18}", project):
            raise InputError("Ask for /report/ID, with the project's number.")
        return live_report(int(project), by or None)

    def close(self) -> None:
        self._scheduler.close()
        self._store.close()

    def _asked(self, call: Call) -> Asked:
        settings = load_settings(self._environment, call.project)
        return Asked(call.project, call.created, parse_label_config(call.label_config), settings)

    def _batch(
        self, asked: Asked, predictors: Predictors, tasks: Sequence[TaskToLabel]
    ) -> list[Result]:
        choices = choose(asked.project, predictors, tasks, asked.settings)
        made = [prelabel(*both, asked.settings) for both in zip(tasks, choices, strict=True)]
        try:
            self._store.prelabels.save(asked.project, [r for one in made for r in one.records()])
        except LewidiError as error:
            warn_once("records", f"Pre-labels are served, but not recorded. {error}")
        return [one.prediction() or [] for one in made]


def _report(project: int, error: LewidiError) -> None:
    warn_once(f"predict {project}", f"Project {project} gets no pre-labels. {error.anonymous}")
