"""Checks each link of the chain from the settings to the last sync. A fault names its remedy."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Literal

from lewidi_plugin.data.relabelling import inline_table
from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError, LewidiError, counted
from lewidi_plugin.findings import unapplied_settings
from lewidi_plugin.kinds.control import Control
from lewidi_plugin.models.prediction import Model
from lewidi_plugin.models.predictors import is_trained, predictor_named
from lewidi_plugin.models.spans.tags import SpanModel
from lewidi_plugin.models.text.encoders import encoder_checksum
from lewidi_plugin.project.connect import check_people, overlap_warnings, tasks_short_of_overlap
from lewidi_plugin.project.prelabel.prelabels import can_prelabel, loaded, pretrained_for
from lewidi_plugin.settings import Settings, settings_file
from lewidi_plugin.store.database import DamagedDatabaseError, set_aside
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.annotations import usable_controls
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.api.refusals import LOCAL_ADDRESS
from lewidi_plugin.studio.label_config import parse_label_config
from lewidi_plugin.studio.records import Backend, Project, User
from lewidi_plugin.studio.registration import SECRET_HEADER, is_ours, webhook_url
from lewidi_plugin.study.ownership import refuse_to_overwrite
from lewidi_plugin.study.project_settings import ProjectSettings, project_settings, read_settings
from lewidi_plugin.study.snapshot import Snapshot, stored_ledger
from lewidi_plugin.study.study import Study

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


def check_up(
    environment: Environment, project: int | None, count_workers: Callable[[], int]
) -> Iterator[Check]:
    """Without a project, all that are connected. What depends on a failed check is left out.

    `count_workers` asks Redis, and raises if it cannot be reached.
    """
    with ExitStack() as stack:
        setup = _SetupChecks(environment, stack, count_workers)
        basics = [
            _run("settings", setup.settings),
            _run("database", setup.database),
            _run("token", setup.token),
        ]
        yield from basics
        redis = _run("redis", setup.redis)
        yield redis
        if environment.redis_url and redis.status == "ok":
            yield _run("worker", setup.worker)
        if any(check.status == "failed" for check in basics):
            return
        connected = sorted(state.id for state in setup.store.projects.all() if state.connected)
        if not project and not connected:
            yield Check("project", "warning", "None is connected. Name one: `lewidi doctor ID`.")
        for one in [project] if project else connected:
            yield from _ProjectChecks(environment, setup.studio, setup.store, one).all()


def replace_damaged_database(environment: Environment) -> Path | None:
    """Returns where the file has gone, or None if it is sound and stays."""
    try:
        with closing(Store(environment)) as store:
            store.database.check()
    except DamagedDatabaseError as error:
        return set_aside(error.path)
    return None


def _run(name: str, step: Callable[[], str], project: int | None = None) -> Check:
    """A step returns what it found to be well, or raises."""
    try:
        return Check(name, "ok", step(), project)
    except _DoubtError as doubt:
        return Check(name, "warning", str(doubt), project)
    except LewidiError as error:
        return Check(name, "failed", str(error), project)


class _SetupChecks:
    def __init__(
        self, environment: Environment, stack: ExitStack, count_workers: Callable[[], int]
    ) -> None:
        self._environment = environment
        self._stack = stack
        self._count_workers = cache(count_workers)

    @cached_property
    def store(self) -> Store:
        return self._stack.enter_context(closing(Store(self._environment)))

    @cached_property
    def studio(self) -> Studio:
        return self._stack.enter_context(Studio(self._environment))

    def settings(self) -> str:
        read_settings(self._environment)
        return f"{settings_file(self._environment) or 'There is no lewidi.toml; defaults apply'}."

    def database(self) -> str:
        self.store.database.check()
        return "It opens, and its schema is current."

    def token(self) -> str:
        self.studio.users()
        return f"Label Studio at {self.studio.url} answers, and accepts it."

    def redis(self) -> str:
        if self._environment.redis_url is None:
            return "Not set, so `lewidi serve` runs the jobs itself."
        self._count_workers()
        return "It answers."

    def worker(self) -> str:
        if not self._count_workers():
            raise LewidiError("None is running. Start `lewidi worker` with the same REDIS_URL.")
        return f"{counted(self._count_workers(), 'worker')} running."


class _ProjectChecks:
    def __init__(
        self, environment: Environment, studio: Studio, store: Store, project: int
    ) -> None:
        self._environment = environment
        self._studio = studio
        self._store = store
        self._id = project
        self._state = store.projects.find(project)
        self._connect_command = f"`lewidi connect {project}`"

    def all(self) -> Iterator[Check]:
        run = partial(_run, project=self._id)
        first = {"project": self.project, "config": self.config, "keeper": self.keeper}
        for name, step in first.items():
            check = run(name, step)
            yield check
            if check.status == "failed":
                return
        yield run("groups", self.groups)
        yield run("results", self.results)
        yield run("overlap", self.overlap)
        yield run("local addresses", self.local_addresses)
        backend = run("backend", self.backend)
        yield backend
        if backend.status == "ok":
            yield run("webhook", self.webhook)
            yield run("model version", self.model_version)
        yield run("models", self.models)
        yield run("last sync", self.last_sync)

    @cached_property
    def _own(self) -> ProjectSettings:
        return project_settings(self._environment, self._store, self._id)

    @property
    def _settings(self) -> Settings:
        return self._own.settings

    @cached_property
    def _users(self) -> list[User]:
        return self._studio.users()

    @cached_property
    def _project(self) -> Project:
        return self._studio.project(self._id)

    @cached_property
    def _names(self) -> dict[str, str]:
        return stored_ledger(self._store, self._project).names(self._users)

    @cached_property
    def _backends(self) -> list[Backend]:
        return self._studio.backends(self._id)

    def project(self) -> str:
        return f"{self._project.title}, with {counted(self._project.task_number or 0, 'task')}."

    def keeper(self) -> str:
        refuse_to_overwrite(self._studio, self._store, self._project, self._settings)
        file = self._own.file
        if file and not file.exists():
            raise _DoubtError(
                f"{file} is gone, so the settings of the last sync apply. Restore it."
            )
        return f"This installation, with {file.absolute() if file else 'the default settings'}."

    def config(self) -> str:
        return f"Controls: {', '.join(usable_controls(self._project, self._settings))}."

    def groups(self) -> str:
        groups = self._settings.groups
        members, adjudicators = check_people(self._settings, self._names)
        found = "None is set."
        if members:
            found = f"{counted(len(members), 'account')} in {counted(len(groups), 'group')}."
        return f"{found} {counted(len(adjudicators), 'adjudicator')}." if adjudicators else found

    def results(self) -> str:
        """On the tasks as the last sync pulled them, and the settings as they are now."""
        snapshot = None
        if self._store.projects.find_same(self._project):
            snapshot = Snapshot.stored(self._store, self._id, self._settings)
        if snapshot is None:
            return "No sync has read the votes yet."
        study = Study(snapshot.answers, snapshot.settings)
        if study.withheld:
            raise LewidiError(" ".join(study.withheld.values()))
        if unapplied := unapplied_settings(study):
            raise _DoubtError(" ".join(unapplied))
        if not snapshot.has_settings_of_the_ledger(self._settings):
            return "None is withheld."
        since = snapshot.settings.model_dump(mode="json")["rulings_since"]
        return f"None is withheld. The ledger has rulings_since = {inline_table(since)}."

    def overlap(self) -> str:
        project = self._project
        overlap = project.maximum_annotations
        if short := tasks_short_of_overlap(self._studio, project):
            raise LewidiError(
                f"It is {overlap}, but lower on {counted(short, 'task')}. Run "
                f"`lewidi connect {self._id} --overlap {overlap}`."
            )
        if warnings := overlap_warnings(overlap, self._settings, self._names, self._users):
            raise _DoubtError(" ".join(warnings))
        if project.has_cohort:
            return f"{overlap} people label {project.overlap_cohort_percentage}% of the tasks."
        return f"{overlap} people label each task."

    def local_addresses(self) -> str:
        url = self._backends[0].url if self._backends else self._environment.local_backend_url
        if self._studio.refuses_address(self._id, url):
            raise InputError(LOCAL_ADDRESS)
        return f"Label Studio may call {url}."

    def backend(self) -> str:
        connect = self._connect_command
        if not self._backends:
            raise LewidiError(f"The project has none. Start `lewidi serve`; run {connect}.")
        first = self._backends[0]
        if not first.is_connected:
            raise LewidiError(
                f"Label Studio gets no answer from {first.url}. Start `lewidi serve`; if it runs, "
                f"run {connect} with its --url and its BASIC_AUTH_PASS."
            )
        if not is_ours(first):
            raise LewidiError(
                f"Label Studio calls only its first backend, {first.title!r}. Remove that under "
                f"Settings → Model, and run {connect}."
            )
        return f"Label Studio reaches lewidi at {first.url}."

    def webhook(self) -> str:
        url = webhook_url(self._backends[0])
        hook = next((hook for hook in self._studio.webhooks(self._id) if hook.url == url), None)
        if hook is None or not hook.is_active:
            raise LewidiError(f"It is {'off' if hook else 'missing'}. Run {self._connect_command}.")
        if self._state is None or hook.headers.get(SECRET_HEADER) != self._state.webhook_secret:
            raise LewidiError(
                "Its secret is not the one in this database. Use the LEWIDI_DATA_DIR or "
                f"LEWIDI_DATABASE_URL of `lewidi serve`, and run {self._connect_command}."
            )
        return "It is on, and has its secret."

    def model_version(self) -> str:
        selected = self._project.model_version if self._project.show_collab_predictions else ""
        if selected != self._backends[0].title:
            shown = f"the predictions {selected!r}" if selected else "no pre-labels"
            raise _DoubtError(f"Annotators see {shown}. For lewidi's, run {self._connect_command}.")
        return "lewidi's pre-labels are selected."

    def models(self) -> str:
        settings = self._settings
        if self._state and self._state.training_failure:
            raise LewidiError(f"Training failed: {self._state.training_failure}")
        controls = parse_label_config(self._project.label_config).prelabelled(settings)
        if controls and is_trained(settings.predictor):
            encoder_checksum(settings.encoder)
            predictor_named(settings.predictor).further_inputs(settings)
        served = [f"{self._serving(control).version} for {control.name}" for control in controls]
        return f"{', '.join(served) or 'No control takes pre-labels'}."

    def _serving(self, control: Control) -> Model | SpanModel:
        """Unlike the backend, it loads the pretrained model even behind a trained one."""
        trained = self._store.models.load(self._id, control.name)
        if trained is None and control.name in self._store.models.versions(self._id):
            raise LewidiError(f"The stored one is damaged. Run `lewidi sync {self._id}`.")
        if trained is not None and not can_prelabel(trained, control, self._settings):
            raise _DoubtError(
                f"{control.name} has changed since its model was trained, which is therefore "
                f"not used. Run `lewidi sync {self._id}`."
            )
        pretrained = loaded(pretrained_for(control, self._settings))
        serving = trained or pretrained
        if serving is None:
            raise _DoubtError(
                f"{control.name} gets no pre-labels until a sync finds "
                f"{self._settings.min_training_votes} votes. For some at once, set `pretrained`."
            )
        return serving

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
