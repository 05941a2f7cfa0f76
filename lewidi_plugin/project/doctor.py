"""Checks each link of the chain from the settings to the last sync. A fault names its remedy."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from lewidi_plugin.data.annotators import group_members
from lewidi_plugin.errors import InputError, LewidiError, counted
from lewidi_plugin.findings.project_settings import check_settings_file
from lewidi_plugin.models.predictors import is_trained
from lewidi_plugin.models.text.encoders import encoder_checksum
from lewidi_plugin.project.connect import overlap_warnings
from lewidi_plugin.project.prelabel.prelabels import pretrained_for
from lewidi_plugin.settings import Environment, load_settings, settings_file
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.annotations import usable_controls, user_names
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.api.refusals import LOCAL_ADDRESS
from lewidi_plugin.studio.label_config import parse_label_config
from lewidi_plugin.studio.records import Backend
from lewidi_plugin.studio.registration import SECRET_HEADER, is_ours, webhook_url

#: A connected project is behind once it has gone this much longer than a poll without a sync.
LATE_SECONDS = 600


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "failed"]
    message: str
    project: int | None = None


class _DoubtError(LewidiError):
    """It works, but probably not as the user wants."""


def check_up(environment: Environment, project: int | None) -> Iterator[Check]:
    """Without a project, all that are connected. What depends on a failed check is left out."""
    with ExitStack() as stack:
        setup = _Setup(environment, stack)
        needed = [_run(step) for step in (setup.settings, setup.database, setup.token)]
        yield from needed
        yield (redis := _run(setup.redis))
        if environment.redis_url and redis.status == "ok":
            yield _run(setup.worker)
        if any(check.status == "failed" for check in needed):
            return
        connected = [state.id for state in setup.store.projects.all() if state.connected]
        if not (projects := [project] if project else sorted(connected)):
            yield Check("project", "warning", "None is connected. Name one: `lewidi doctor ID`.")
        for one in projects:
            yield from _Project(environment, setup.studio, setup.store, one).checks()


def _run(step: Callable[[], str], project: int | None = None) -> Check:
    name = step.__name__.replace("_", " ")
    try:
        return Check(name, "ok", step(), project)
    except LewidiError as error:
        status: Literal["warning", "failed"] = (
            "warning" if isinstance(error, _DoubtError) else "failed"
        )
        return Check(name, status, str(error), project)


class _Setup:
    def __init__(self, environment: Environment, stack: ExitStack) -> None:
        self._environment, self._stack = environment, stack

    def settings(self) -> str:
        load_settings(self._environment)
        return f"{settings_file(self._environment) or 'There is no lewidi.toml; defaults apply'}."

    def database(self) -> str:
        self.store = self._stack.enter_context(closing(Store(self._environment)))
        return "It opens, and its schema is current."

    def token(self) -> str:
        self.studio = self._stack.enter_context(Studio(self._environment))
        self.studio.users()
        return f"Label Studio at {self.studio.url} answers, and accepts it."

    def redis(self) -> str:
        if self._environment.redis_url is None:
            return "Not set, so `lewidi serve` runs the jobs itself."
        from lewidi_plugin.workers.redis_queue import RedisRunner

        self._runner = self._stack.enter_context(closing(RedisRunner(self._environment)))
        return "It answers."

    def worker(self) -> str:
        if not (workers := self._runner.workers()):
            raise LewidiError("None is running. Start `lewidi worker` with the same REDIS_URL.")
        return f"{counted(workers, 'worker')} running."


class _Project:
    def __init__(self, environment: Environment, studio: Studio, store: Store, id_: int) -> None:
        self._environment, self._studio, self._store, self._id = environment, studio, store, id_
        self._settings, self._state = load_settings(environment, id_), store.projects.find(id_)
        self._connect = f"`lewidi connect {id_}`"

    def checks(self) -> Iterator[Check]:
        for step in (self.project, self.config):
            yield (check := _run(step, self._id))
            if check.status == "failed":
                return
        steps = [self.groups, self.overlap, self.local_addresses, self.backend]
        yield from (checks := [_run(step, self._id) for step in steps])
        steps = [self.webhook, self.model_version] if checks[-1].status == "ok" else []
        yield from (_run(step, self._id) for step in (*steps, self.models, self.last_sync))

    def project(self) -> str:
        self._project = self._studio.project(self._id)
        return f"{self._project.title}, with {counted(self._project.task_number or 0, 'task')}."

    def config(self) -> str:
        self._config = parse_label_config(self._project.label_config)
        return f"Controls: {', '.join(usable_controls(self._project, self._settings))}."

    def groups(self) -> str:
        check_settings_file(self._environment, self._state)
        if not (members := group_members(self._settings.groups, self._people)):
            return "None is set."
        return (
            f"{counted(len(members), 'account')} in {counted(len(self._settings.groups), 'group')}."
        )

    def overlap(self) -> str:
        overlap = self._project.maximum_annotations
        if warnings := overlap_warnings(overlap, self._settings, self._people):
            raise _DoubtError(" ".join(warnings))
        return f"{overlap} people label each task."

    @cached_property
    def _people(self) -> dict[str, str]:
        return user_names(self._studio.users())

    @cached_property
    def _backends(self) -> list[Backend]:
        return self._studio.backends(self._id)

    def local_addresses(self) -> str:
        url = (
            self._backends[0].url
            if self._backends
            else f"http://127.0.0.1:{self._environment.port}"
        )
        if self._studio.refuses_address(self._id, url):
            raise InputError(LOCAL_ADDRESS)
        return f"Label Studio may call {url}."

    def backend(self) -> str:
        if not self._backends:
            raise LewidiError(f"The project has none. Start `lewidi serve`; run {self._connect}.")
        first = self._backends[0]
        if first.state != "CO":
            raise LewidiError(
                f"Label Studio gets no answer from {first.url}. Start `lewidi serve`; if it runs, "
                f"run {self._connect} with its --url and its BASIC_AUTH_PASS."
            )
        if not is_ours(first):
            raise LewidiError(
                f"Label Studio calls only its first backend, {first.title!r}. Remove that under "
                f"Settings → Model, and run {self._connect}."
            )
        return f"Label Studio reaches lewidi at {first.url}."

    def webhook(self) -> str:
        url, hooks = webhook_url(self._backends[0]), self._studio.webhooks(self._id)
        hook = next((hook for hook in hooks if hook.url == url), None)
        if hook is None or not hook.is_active:
            raise LewidiError(f"It is {'off' if hook else 'missing'}. Run {self._connect}.")
        if self._state is None or hook.headers.get(SECRET_HEADER) != self._state.webhook_secret:
            raise LewidiError(
                "Its secret is not the one in this database. Use the LEWIDI_DATA_DIR or "
                f"LEWIDI_DATABASE_URL of `lewidi serve`, and run {self._connect}."
            )
        return "It is on, and has its secret."

    def model_version(self) -> str:
        selected = self._project.model_version if self._project.show_collab_predictions else ""
        if selected != self._backends[0].title:
            shown = f"the predictions {selected!r}" if selected else "no pre-labels"
            raise _DoubtError(f"Annotators see {shown}. For lewidi's, run {self._connect}.")
        return "lewidi's pre-labels are selected."

    def models(self) -> str:
        if self._state and self._state.training_failure:
            raise LewidiError(f"Training failed: {self._state.training_failure}")
        settings, found = self._settings, []
        controls = self._config.prelabelled(settings)
        if controls and is_trained(settings.predictor):
            encoder_checksum(settings.encoder)
        for control in controls:
            trained = self._store.models.load(self._id, control.name)
            if trained is None and control.name in self._store.models.versions(self._id):
                raise LewidiError(f"The stored one is damaged. Run `lewidi sync {self._id}`.")
            if pretrained := pretrained_for(control, settings):
                pretrained.load()
            if (serving := trained or pretrained) is None:
                raise _DoubtError(
                    f"{control.name} gets no pre-labels until a sync finds "
                    f"{settings.min_training_votes} votes. For some at once, set `pretrained`."
                )
            found.append(f"{serving.version} for {control.name}")
        return f"{', '.join(found) or 'No control takes pre-labels'}."

    def last_sync(self) -> str:
        state = self._state
        if state and state.failure:
            raise LewidiError(f"It failed: {state.failure}")
        if state is None or state.synced_at is None:
            raise _DoubtError(f"None has ended yet. Run `lewidi sync {self._id}`, or wait for it.")
        age = time.time() - state.synced_at
        ago = f"It went through {counted(math.ceil(age / 60), 'minute')} ago."
        if state.connected and age > self._settings.poll_seconds + LATE_SECONDS:
            raise LewidiError(
                f"{ago} Check that `lewidi serve` and any worker run, and their logs."
            )
        return ago
