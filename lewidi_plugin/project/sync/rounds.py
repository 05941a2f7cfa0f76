"""One round of a project's sync: pull, analyse, train, write back."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.snapshot import Snapshot
from lewidi_plugin.logs import log, warn_once
from lewidi_plugin.models.text.vectors import OutOfTimeError, TimedCache
from lewidi_plugin.project.failures import recording_sync_failure, recording_training_failure
from lewidi_plugin.project.sync.apply import SLICE_SECONDS, WriteBack, Written
from lewidi_plugin.project.sync.pull import pull
from lewidi_plugin.project.training import ready_trainings, update_models
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.results import Analysis
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio

#: `sync_to_end` gives up on tasks that people keep touching after this many waits.
MAX_WAITS = 5


@dataclass(frozen=True)
class Round:
    tasks: int
    #: Tasks that were new, changed or deleted, and controls whose model is new.
    pulled: int
    may_train: bool
    written: Written
    #: Seconds until there is more to do, if there is.
    again_in: float | None


def sync_round(
    studio: Studio, store: Store, project: int, settings: Settings, *, in_background: bool = False
) -> Round:
    """The caller holds the project's lock. Each step can be cut off and is then done again.

    In the background, models read new texts only for a slice of time, and slow ones rest.
    """
    snapshot, copy = pull(
        studio, store, project, settings, SLICE_SECONDS if in_background else math.inf
    )
    pulled = copy.changes
    unfinished = Round(len(copy.tasks), pulled, False, Written("", 0, 0, 0, 0, 0, None), 0.0)
    if not copy.is_complete:
        return unfinished
    write_back = WriteBack(studio, store, snapshot.project, copy, settings)
    write_back.withdraw(snapshot.answers.open_items)
    cache = TimedCache(store.vectors, SLICE_SECONDS if in_background else math.inf)
    try:
        pretrained = snapshot.pretrained_votes(cache)
    except OutOfTimeError:
        # Results without the pretrained model's votes would all have to be written twice.
        return unfinished
    analyses = snapshot.analyses(pretrained)
    _announce(project, analyses, snapshot.answers.left_out)
    written = write_back.publish(analyses)
    if written.written:
        left = written.pending + written.waiting
        log.info("Project %d: wrote %s, %d to go.", project, counted(written.written, "task"), left)
    store.projects.update(project, synced_at=time.time(), failure=None, gone_at=None)
    store.tidy()
    may_train = any(len(votes) >= settings.min_training_votes for votes in pretrained.values())
    return Round(len(copy.tasks), pulled, may_train, written, written.again_in)


def sync_to_end(
    studio: Studio, store: Store, project: int, settings: Settings
) -> tuple[list[Round], list[str]] | None:
    """Rounds until nothing is left to write. None if another sync of the project is running."""
    with store.lock(Job.SYNC, project) as free, recording_sync_failure(store, project):
        if not free:
            return None
        rounds, waits = [sync_round(studio, store, project, settings)], 0
        while (again_in := rounds[-1].again_in) is not None and waits < MAX_WAITS:
            if not rounds[-1].written.pending:
                log.info("Project %d: waiting for tasks that were just touched.", project)
                again_in, waits = settings.quiet_seconds, waits + 1
            time.sleep(again_in)
            rounds.append(sync_round(studio, store, project, settings))
    with store.lock(Job.TRAINING, project, wait=True), recording_training_failure(store, project):
        snapshot = Snapshot.stored(store, project, settings)
        assert snapshot is not None
        trainings = ready_trainings(snapshot.pretrained_votes(store.vectors), settings)
        return rounds, update_models(store, snapshot.project, trainings, store.vectors).trained


def _announce(project: int, analyses: Sequence[Analysis], left_out: Mapping[str, str]) -> None:
    """Logs what kinds of things there are to see. The details name groups and people."""
    kinds = {warning.kind for analysis in analyses for warning in analysis.warnings}
    if any(person.flags for analysis in analyses for person in analysis.annotators.values()):
        kinds.add("signs_of_carelessness")
    kinds |= {"controls_left_out"} if left_out else set()
    message = (
        f"Project {project}: run `lewidi aggregate --project {project}` for notes on "
        f"{', '.join(sorted(kinds)).replace('_', ' ')}."
    )
    warn_once(f"notes {project}", message if kinds else "")
