"""A sync, round by round: pull, findings, changes, apply."""

import math
import time
from dataclasses import dataclass, field, replace

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.basis import Basis, Validity
from lewidi_plugin.findings.findings import Findings
from lewidi_plugin.findings.snapshot import Snapshot
from lewidi_plugin.logs import log, warn_once
from lewidi_plugin.models.text.vectors import OutOfTimeError, TimedCache
from lewidi_plugin.project.failures import recording_sync_failure, recording_training_failure
from lewidi_plugin.project.sync.apply import Applied, Applier
from lewidi_plugin.project.sync.changes import plan_changes, withdrawals
from lewidi_plugin.project.sync.current_state import has_our_columns, read_current_state
from lewidi_plugin.project.sync.desired_state import DesiredState, desired_state
from lewidi_plugin.project.sync.pull import pull
from lewidi_plugin.project.training import may_train, update_models
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.records import Project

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


@dataclass(frozen=True)
class SyncResult:
    rounds: list[Round]
    #: The controls whose model is new.
    trained: list[str]


@dataclass(frozen=True)
class _Computed:
    project: Project
    findings: Findings
    desired: DesiredState
    validity: Validity


class ProjectSync:
    """It keeps a project's findings from round to round, until its votes or settings change."""

    def __init__(self, store: Store, project: int) -> None:
        self._store = store
        self._project = project
        self._computed: _Computed | None = None

    def round(self, studio: Studio, settings: Settings, slice_seconds: float = math.inf) -> Round:
        """The caller holds the project's lock for syncing. Any step can be cut off and done again.

        A pull of all tasks, and a model that reads new texts, each stop after `slice_seconds`.
        """
        store, project = self._store, self._project
        snapshot, copy = pull(studio, store, project, settings, slice_seconds)
        unfinished = Round(tasks=len(copy.tasks), pulled=copy.changes, again_in=0.0)
        if not copy.is_complete:
            return unfinished
        if settings.columns:
            store.projects.update(project, wrote_columns=True)
        state = store.projects.get(project)

        # Reopened tasks lose their results first, as that needs no findings and those can fail.
        applier = Applier(studio, store, snapshot, copy)
        still_open = [copy.tasks[task] for task in snapshot.open_tasks]
        applier.write_tasks(withdrawals(still_open, has_our_columns(settings, state)))
        try:
            computed = self._up_to_date(snapshot, Basis.of(state, settings), slice_seconds)
        except OutOfTimeError:
            # Results without the pretrained model's votes would all have to be written twice.
            return unfinished
        desired = computed.desired
        current = read_current_state(studio, snapshot, state)
        applied = applier.apply(plan_changes(desired, current), desired, current)

        _log_writes(project, applied)
        store.projects.update(project, synced_at=time.time(), failure=None, gone_at=None)
        store.tidy()
        return replace(
            unfinished,
            finished=len(desired.results),
            applied=applied,
            again_in=applied.again_in,
            may_train=may_train(computed.findings),
        )

    def train(self) -> list[str]:
        """Train on the findings of the last round, here and now. Returns the controls trained."""
        assert self._computed is not None
        store = self._store
        with (
            store.lock(Job.TRAINING, self._project, wait=True),
            recording_training_failure(store, self._project),
        ):
            return update_models(
                store, self._computed.project, self._computed.findings, store.vectors
            ).trained

    def _up_to_date(self, snapshot: Snapshot, basis: Basis | None, seconds: float) -> _Computed:
        if self._computed is None or not self._computed.validity.holds_for(basis):
            # The old findings go first, so that a large project never has two in memory.
            self._computed = None
            findings = Findings.of_project(snapshot, TimedCache(self._store.vectors, seconds))
            desired = desired_state(findings)
            validity = Validity.of(basis, findings.lacks_a_model)
            self._computed = _Computed(snapshot.project, findings, desired, validity)
            _log_notes(self._project, findings)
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
        rounds = [sync.round(studio, settings)]
        waits = 0
        while rounds[-1].again_in is not None and waits < MAX_WAITS:
            if rounds[-1].applied.pending:
                time.sleep(rounds[-1].again_in)
            else:
                log.info("Project %d: waiting for tasks that were just touched.", project)
                time.sleep(settings.quiet_seconds)
                waits += 1
            rounds.append(sync.round(studio, settings))
    return SyncResult(rounds, sync.train())


def _log_notes(project: int, findings: Findings) -> None:
    """Log what kinds of things there are to see. The details name groups and people."""
    analyses = findings.analyses
    kinds = {warning.kind for analysis in analyses for warning in analysis.warnings}
    if any(person.flags for analysis in analyses for person in analysis.annotators.values()):
        kinds.add("signs_of_carelessness")
    if findings.answers.left_out:
        kinds.add("controls_left_out")
    message = (
        f"Project {project}: run `lewidi aggregate --project {project}` for notes on "
        f"{', '.join(sorted(kinds)).replace('_', ' ')}."
    )
    warn_once(f"notes {project}", message if kinds else "")


def _log_writes(project: int, applied: Applied) -> None:
    refusal = (
        f"Project {project}: could not write to {counted(applied.refused, 'task')}. Check that "
        "their meta is a JSON object whose key `lewidi` is free, and see Label Studio's log."
    )
    warn_once(f"refused {project}", refusal if applied.refused else "")
    if applied.written:
        left = applied.pending + applied.waiting
        log.info("Project %d: wrote %s, %d to go.", project, counted(applied.written, "task"), left)
