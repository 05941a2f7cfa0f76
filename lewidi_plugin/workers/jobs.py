"""The background jobs. Child processes and the RQ worker both call `run_job`."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial

from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import LewidiError
from lewidi_plugin.logs import end_warning, warn_once
from lewidi_plugin.models.text.vectors import OutOfTimeError, TimedCache
from lewidi_plugin.project.failures import recording_sync_failure, recording_training_failure
from lewidi_plugin.project.model_annotators import fetch_model_labels, has_labels_to_fetch
from lewidi_plugin.project.sync.apply import SLICE_SECONDS
from lewidi_plugin.project.sync.pacing import soonest
from lewidi_plugin.project.sync.rounds import ProjectSync
from lewidi_plugin.project.training import update_models
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.store.task_copies import PROJECTS_IN_MEMORY
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.registration import is_ours, secure_webhook
from lewidi_plugin.study.ownership import refuse_to_overwrite
from lewidi_plugin.study.project_settings import serving_settings
from lewidi_plugin.study.snapshot import Snapshot, StudyInputs, Validity
from lewidi_plugin.study.study import Study

RETRY_SECONDS = 30
#: How soon a job comes back if another process is doing the same.
BUSY_SECONDS = 3
#: One 404 can be a proxy's or a restart's. A project counts as deleted after this long.
GONE_SECONDS = 3600
#: Fetching the labels of model annotators rests this many times as long as it took.
FETCH_REST_FACTOR = 20


def run_job(job: str, project: int) -> None:
    """One slice of the job, and a request for the next."""
    if job == Job.SYNC:
        _jobs().sync(project)
    else:
        _jobs().train(project)


@cache
def _jobs() -> "BackgroundJobs":
    environment = Environment.read()
    return BackgroundJobs(environment, Store(environment))


@dataclass(frozen=True)
class _Trained:
    """How a project's last training left things."""

    validity: Validity
    versions: Mapping[str, str]


class BackgroundJobs:
    """It lives as long as its process, and so remembers what it need not do again."""

    def __init__(self, environment: Environment, store: Store) -> None:
        self._environment = environment
        self._store = store
        self._sync_of = lru_cache(PROJECTS_IN_MEMORY)(
            partial(ProjectSync, store, in_background=True)
        )
        self._trained: dict[int, _Trained] = {}
        self._muted_until: dict[int, float] = {}
        self._fetch_after: dict[int, float] = {}

    @cached_property
    def _studio(self) -> Studio:
        """One for all rounds, so that each need not fetch an access token."""
        return Studio(self._environment)

    def sync(self, project: int) -> None:
        store = self._store
        try:
            with store.lock(Job.SYNC, project) as is_free:
                again_in = self._sync(project) if is_free else BUSY_SECONDS
        except LewidiError as error:
            warn_once(f"sync {project}", f"Project {project} is not in sync. {error.anonymous}")
            again_in = RETRY_SECONDS
            gone_at = store.projects.get(project).gone_at
            if gone_at and time.time() > gone_at + GONE_SECONDS:
                store.projects.update(project, connected=False)
        store.schedule.request(Job.SYNC, project, time.time() + again_in)

    def train(self, project: int) -> None:
        """After a failure, or if it is lost, the next sync asks for it again."""
        store = self._store
        try:
            with (
                store.lock(Job.TRAINING, project) as is_free,
                recording_training_failure(store, project),
            ):
                again_in: float | None = BUSY_SECONDS
                if is_free:
                    again_in = soonest(self._train(project), self._fetch_model_labels(project))
            end_warning(f"training {project}")
        except LewidiError as error:
            warn_once(
                f"training {project}", f"Project {project} has no new model. {error.anonymous}"
            )
            return
        if again_in is not None:
            store.schedule.request(Job.TRAINING, project, time.time() + again_in)

    def _sync(self, project: int) -> float:
        """Returns the seconds until the next round."""
        store = self._store
        sync = self._sync_of(project)
        with recording_sync_failure(store, project):
            studio = self._studio
            serving = serving_settings(self._environment, store, project)
            settings = serving.settings
            # This round answers all requests so far. Should it be killed, the next poll takes over.
            store.projects.postpone(project, time.time() + settings.poll_seconds)
            if (again_in := sync.write_between_pulls(studio, settings)) is not None:
                return again_in
            is_muted = sync.timing.is_busy
            as_read = studio.project(project)
            refuse_to_overwrite(studio, store, as_read, settings)
            serving.adopt(store, project)
            if self._must_check(project, is_muted, settings) and not self._is_registered(
                studio, project, is_muted
            ):
                return settings.poll_seconds
            done = sync.round(studio, as_read, settings, SLICE_SECONDS)
        if serving.fault:
            store.projects.update(project, failure=serving.fault)
        fault = serving.fault or done.applied.failure
        warn_once(f"sync {project}", f"Project {project}: {fault}" if fault else "")
        has_model = bool(store.models.versions(project))
        if (
            done.may_train
            or has_model
            or has_labels_to_fetch(store.projects.get(project), settings)
        ):
            # Training takes a core, which a busy team's Label Studio may share.
            wait = settings.poll_seconds if has_model and sync.timing.is_busy else 0
            store.schedule.request(Job.TRAINING, project, time.time() + wait)
        due_in = math.inf if done.again_in is None else done.again_in
        if is_muted or sync.timing.is_busy:
            due_in = sync.timing.next_writes_in(settings, due_in)
        return min(due_in, settings.poll_seconds)

    def _must_check(self, project: int, muted: bool, settings: Settings) -> bool:
        """A busy team's server is asked for the backend and the webhook only once a poll."""
        is_connected = self._store.projects.get(project).connected
        if is_connected and muted and time.monotonic() < self._muted_until.get(project, 0):
            return False
        self._muted_until[project] = time.monotonic() + settings.poll_seconds if muted else 0
        return True

    def _is_registered(self, studio: Studio, project: int, muted: bool) -> bool:
        """Whether the project lists this backend. If so, its webhook is given the secret."""
        projects = self._store.projects
        backend = next(filter(is_ours, studio.backends(project)), None)
        if backend is None:
            # So does a project that is deleted while the server answers. For one, this raises.
            studio.project(project)
            # After `lewidi disconnect`, a last job can still be on its way.
            if projects.get(project).connected:
                warn_once(
                    f"unlisted {project}",
                    f"Project {project} at {studio.url} does not list this backend, so it is left "
                    "alone. If it should, check LABEL_STUDIO_URL and run `lewidi connect`.",
                )
            projects.update(project, connected=False, backend_url=None)
            return False
        projects.update(project, backend_url=backend.address)
        secure_webhook(studio, project, backend, projects.get(project).webhook_secret, muted=muted)
        return True

    def _fetch_model_labels(self, project: int) -> float | None:
        """Returns 0 if it has more to do. Otherwise, a later sync asks for it again."""
        started = time.time()
        settings = serving_settings(self._environment, self._store, project).settings
        state = self._store.projects.get(project)
        if not has_labels_to_fetch(state, settings) or started < self._fetch_after.get(project, 0):
            return None
        cache = TimedCache(self._store.vectors, SLICE_SECONDS)
        try:
            fetch_model_labels(self._studio, self._store, project, settings, cache)
        except OutOfTimeError:
            return 0.0
        # It reads all tasks, which a large project's server should not be asked for often.
        rest = max(settings.poll_seconds, (time.time() - started) * FETCH_REST_FACTOR)
        self._fetch_after[project] = started + rest
        return None

    def _train(self, project: int) -> float | None:
        """From the stored copy. Returns the seconds until there is more to do, if there is."""
        store = self._store
        if (rest := store.models.retrain_after(project) - time.time()) > 0:
            return rest
        state = store.projects.get(project)
        settings = serving_settings(self._environment, store, project).settings
        inputs = StudyInputs.of(state, settings, store.rulings.count(project))
        last = self._trained.get(project)
        if (
            last
            and last.validity.holds_for(inputs)
            and last.versions == store.models.versions(project)
        ):
            return None
        snapshot = Snapshot.stored(store, project, settings)
        if snapshot is None:
            return None
        cache = TimedCache(store.vectors, SLICE_SECONDS)
        pulled, study = snapshot.project, Study.for_jobs(snapshot, cache).for_training()
        # Training needs the room that the tasks take.
        del snapshot
        try:
            result = update_models(store, pulled, study, cache)
        except OutOfTimeError:
            return 0.0
        validity = Validity.of(inputs, result.lacks_a_model)
        self._trained[project] = _Trained(validity, store.models.versions(project))
        return None
