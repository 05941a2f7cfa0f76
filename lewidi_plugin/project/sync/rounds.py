"""A sync, round by round: pull, study, changes, apply."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from lewidi_plugin.errors import StudioError
from lewidi_plugin.logs import log
from lewidi_plugin.models.text.vectors import OutOfTimeError, TimedCache
from lewidi_plugin.project.failures import recording_sync_failure, recording_training_failure
from lewidi_plugin.project.model_annotators import fetch_model_labels
from lewidi_plugin.project.sync.apply import Applied, Applier
from lewidi_plugin.project.sync.changes import (
    Cause,
    Changes,
    TaskChange,
    has_our_columns,
    plan_changes,
    read_current_state,
    withdrawals,
)
from lewidi_plugin.project.sync.desired_state import DesiredState, desired_state
from lewidi_plugin.project.sync.notes import (
    log_notes,
    log_unwritable,
    log_withheld,
    log_writes,
    sync_notes,
)
from lewidi_plugin.project.sync.pacing import SyncTiming, drift_due_in, soonest
from lewidi_plugin.project.sync.pull import TaskCopy, pull
from lewidi_plugin.project.training import may_train, update_models
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.projects import ProjectFigures
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.records import Project
from lewidi_plugin.studio.registration import webhook_secret
from lewidi_plugin.study.history import History
from lewidi_plugin.study.snapshot import Snapshot, StudyInputs, Validity
from lewidi_plugin.study.study import Study

#: `sync_to_end` gives up on tasks that people keep touching after this many waits.
MAX_WAITS = 5


@dataclass(frozen=True)
class Round:
    tasks: int
    #: Tasks that were new, changed or deleted.
    pulled: int
    finished: int = 0
    applied: Applied = field(default_factory=Applied)
    #: Seconds until there is more to do, if there is.
    again_in: float | None = None
    #: Whether a control has enough votes for training.
    may_train: bool = False
    #: By control whose results are withheld, why.
    withheld: Mapping[str, str] = field(default_factory=dict)
    #: What else the lead should know of what was written.
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class SyncResult:
    rounds: list[Round]
    #: The controls whose model is new.
    trained: list[str]


@dataclass(frozen=True)
class _Computed:
    project: Project
    study: Study
    desired: DesiredState
    validity: Validity


@dataclass(frozen=True)
class _Unwritten:
    """The changes that a round left, with what it had pulled."""

    changes: Sequence[TaskChange]
    snapshot: Snapshot
    copy: TaskCopy
    pull_mark: object
    settings: Settings


class ProjectSync:
    """It keeps a project's study from round to round, until its votes or settings change.

    `in_background`, it holds back whatever can wait while people are voting.
    """

    def __init__(self, store: Store, project: int, *, in_background: bool = False) -> None:
        self._store = store
        self._project = project
        self._in_background = in_background
        self._computed: _Computed | None = None
        self._unwritten: _Unwritten | None = None
        self.timing = SyncTiming()

    def round(
        self, studio: Studio, as_read: Project, settings: Settings, slice_seconds: float = math.inf
    ) -> Round:
        """The caller holds the project's lock for syncing. Any step can be cut off and done again.

        A pull of all tasks, and a model that reads new texts, each stop after `slice_seconds`.
        """
        store, project = self._store, self._project
        self._unwritten = None
        started = time.monotonic()
        snapshot, copy = pull(studio, store, as_read, settings, slice_seconds)
        unfinished = Round(tasks=len(copy.tasks), pulled=copy.changes, again_in=0.0)
        if not copy.is_complete:
            return unfinished
        if settings.columns:
            store.projects.update(project, wrote_columns=True)
        state = store.projects.get(project)

        # Reopened tasks lose their results first, as that needs no analysis, which can fail.
        applier = Applier(studio, store, snapshot, copy)
        still_open = [copy.tasks[task] for task in snapshot.open_tasks]
        has_columns = has_our_columns(settings, state)
        applier.write_tasks(withdrawals(still_open, has_columns, snapshot.corrected_overlaps))
        try:
            inputs = StudyInputs.of(state, settings, len(snapshot.rulings))
            computed = self._up_to_date(snapshot, inputs, slice_seconds)
        except OutOfTimeError:
            # Results without the pretrained model's votes would all have to be written twice.
            return unfinished
        current = read_current_state(studio, store, snapshot, settings)
        changes, held_for = plan_changes(computed.desired, current), None
        if self._in_background:
            changes, held_for = self._due_now(changes, settings, copy.idle_seconds)
        applied = applier.apply(changes, computed.desired, current)

        self.timing.note_pull(started, unfinished.pulled, unfinished.tasks)
        news = [change for change in applied.left if change.cause is not Cause.DRIFT]
        self._unwritten = _Unwritten(news, snapshot, copy, state.pull_mark, settings)
        notes = sync_notes(snapshot, settings)
        if self._in_background:
            log_withheld(project, [*computed.study.withheld.values(), *notes])
        log_writes(project, applied)
        log_unwritable(project, applied)
        store.projects.update(project, synced_at=time.time(), failure=applied.failure, gone_at=None)
        store.tidy()
        return replace(
            unfinished,
            finished=_finished(snapshot, computed.desired),
            # Callers keep their rounds, which must not hold on to every task's results.
            applied=replace(applied, left=()),
            again_in=soonest(applied.again_in, held_for),
            may_train=may_train(computed.study),
            withheld=computed.study.withheld,
            notes=notes,
        )

    def write_between_pulls(self, studio: Studio, settings: Settings) -> float | None:
        """Write the results whose task has fallen quiet since the last round, and nothing else.

        Returns the seconds until there is more to do, or None if it is time for a whole round.
        """
        unwritten = self._unwritten
        if (
            unwritten is None
            or not self.timing.next_pull_in(settings)
            or settings != unwritten.settings
            or self._store.projects.get(self._project).pull_mark != unwritten.pull_mark
        ):
            return None
        self._unwritten = None
        applier = Applier(studio, self._store, unwritten.snapshot, unwritten.copy)
        applied = applier.write_tasks(unwritten.changes)
        self._unwritten = replace(unwritten, changes=applied.left)
        log_writes(self._project, applied)
        due_in = math.inf if applied.again_in is None else applied.again_in
        return self.timing.next_writes_in(settings, due_in)

    def _due_now(
        self, changes: Changes, settings: Settings, seconds_since_last_vote: float
    ) -> tuple[Changes, float | None]:
        """With them come the seconds until the first of the others is due."""
        waits = []
        news = [change for change in changes.tasks if change.cause is not Cause.DRIFT]
        if len(news) < len(changes.tasks) and (
            wait := drift_due_in(settings, seconds_since_last_vote)
        ):
            changes = replace(changes, tasks=news)
            waits.append(wait)
        if changes.tabs or changes.summary is not None:
            if wait := self.timing.next_overview_in(settings):
                changes = replace(changes, tabs={}, summary=None)
                waits.append(wait)
            else:
                self.timing.overview_written_at = time.monotonic()
        return changes, soonest(*waits)

    def train(self) -> list[str]:
        """Train on the study of the last round, here and now. Returns the controls trained."""
        assert self._computed is not None
        store = self._store
        project, study = self._computed.project, self._computed.study.for_training()
        # Training needs the room that the tasks and their results take.
        self._computed = self._unwritten = None
        store.tasks.forget(self._project)
        with (
            store.lock(Job.TRAINING, self._project, wait=True),
            recording_training_failure(store, self._project),
        ):
            return update_models(store, project, study, store.vectors).trained

    def _up_to_date(
        self, snapshot: Snapshot, inputs: StudyInputs | None, seconds: float
    ) -> _Computed:
        if self._computed is None or not self._computed.validity.holds_for(inputs):
            # The old study goes first, so that a large project never has two in memory.
            self._computed = None
            cache = TimedCache(self._store.vectors, seconds)
            history = History.for_results(self._store, snapshot)
            study = Study.for_jobs(snapshot, cache, history)
            desired = desired_state(study, snapshot.adaptive_overlaps)
            validity = Validity.of(inputs, study.lacks_a_model)
            self._computed = _Computed(snapshot.project, study, desired, validity)
            listed = _figures(study, len(snapshot.tasks), _finished(snapshot, desired))
            self._store.projects.update(self._project, figures=listed.model_dump_json())
            log_notes(self._project, study)
        return self._computed


def sync_to_end(
    studio: Studio, store: Store, project: int, settings: Settings
) -> SyncResult | None:
    """Rounds until nothing is left to write, and then training.

    None if another sync of the project is running.
    """
    sync = ProjectSync(store, project)
    with store.lock(Job.SYNC, project) as is_free, recording_sync_failure(store, project):
        if not is_free:
            return None
        is_new_to_the_database = store.projects.get(project).pulled_at is None
        rounds = [sync.round(studio, studio.project(project), settings)]
        if is_new_to_the_database and (secret := webhook_secret(studio, project)):
            # It was connected, and the database has been lost since.
            store.projects.update(project, webhook_secret=secret, connected=True)
        waits = 0
        while rounds[-1].again_in is not None and waits < MAX_WAITS:
            if rounds[-1].applied.pending:
                time.sleep(rounds[-1].again_in)
            else:
                log.info("Project %d: waiting for tasks that were just touched.", project)
                time.sleep(settings.quiet_seconds)
                waits += 1
            rounds.append(sync.round(studio, studio.project(project), settings))
    trained = sync.train()
    with store.lock(Job.TRAINING, project, wait=True):
        fetch_model_labels(studio, store, project, settings, store.vectors)
    if failure := rounds[-1].applied.failure:
        raise StudioError(failure)
    return SyncResult(rounds, trained)


def _finished(snapshot: Snapshot, desired: DesiredState) -> int:
    """A task whose results are withheld is finished all the same."""
    if desired.withheld:
        return len(snapshot.tasks) - len(snapshot.open_tasks)
    return len(desired.results)


def _figures(study: Study, tasks: int, finished: int) -> ProjectFigures:
    unsettled = study.unsettled_items
    alphas = {name: control.alpha for name, control in study.controls.items()}
    return ProjectFigures(
        tasks=tasks,
        finished=finished,
        unsettled=len(unsettled),
        alphas=alphas,
        withheld=list(study.withheld),
    )
