"""One round of a project's sync: pull, analyse, train, write back."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lewidi_plugin.errors import InputError, counted
from lewidi_plugin.jobs.pull import pull
from lewidi_plugin.jobs.retraining import Retraining
from lewidi_plugin.jobs.write_back import WriteBack, Written
from lewidi_plugin.logs import log, warn_once
from lewidi_plugin.settings import Environment, Settings, load_settings, settings_file
from lewidi_plugin.stats.analysis import analyse_as_set
from lewidi_plugin.stats.results import Analysis
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.client import Studio

#: `sync_to_end` gives up on tasks that people keep touching after this many waits.
MAX_WAITS = 5


@dataclass(frozen=True)
class Round:
    tasks: int
    #: Tasks that were new, changed or deleted, and controls whose model is new.
    pulled: int
    trained: list[str]
    written: Written


def sync_settings(environment: Environment, store: Store, project: int) -> Settings:
    """The project's settings. A sync from a folder without them would undo the groups."""
    path, last = settings_file(environment), store.projects.get(project).settings_file
    if path is None and last is not None and Path(last).exists():
        raise InputError(
            f"Project {project} was last synced with {last}, and there is no lewidi.toml here. "
            "Set LEWIDI_CONFIG to that file."
        )
    if (current := str(path.absolute()) if path else None) != last:
        store.projects.update(project, settings_file=current)
    return load_settings(environment, project)


def sync_round(studio: Studio, store: Store, project_id: int, settings: Settings) -> Round:
    """The caller holds the project's lock. Each step can be cut off and is then done again."""
    snapshot, copy = pull(studio, store, project_id, settings)
    pulled = copy.changes
    write_back = WriteBack(studio, store, snapshot.project, copy, settings)
    write_back.withdraw(snapshot.answers.open_items)
    votes, pretrained = snapshot.votes, snapshot.pretrained_votes(store.vectors)
    analyses = [analyse_as_set(votes[name], settings, pretrained.get(name)) for name in votes]
    _announce(project_id, analyses, snapshot.answers.left_out)
    trained = Retraining(store, project_id, votes, pretrained, settings).run(store.vectors)
    written = write_back.publish(analyses)
    if written.written:
        left = written.pending + written.waiting
        log.info(
            "Project %d: wrote %s, %d to go.", project_id, counted(written.written, "task"), left
        )
    return Round(len(copy.tasks), pulled, trained, written)


def sync_to_end(
    studio: Studio, store: Store, project: int, settings: Settings
) -> list[Round] | None:
    """Rounds until nothing is left to write. None if another sync of the project is running."""
    with store.sync_lock(project) as free:
        if not free:
            return None
        rounds, waits = [sync_round(studio, store, project, settings)], 0
        while (again_in := rounds[-1].written.again_in) is not None and waits < MAX_WAITS:
            if not rounds[-1].written.pending:
                log.info("Project %d: waiting for tasks that were just touched.", project)
                again_in, waits = settings.quiet_seconds, waits + 1
            time.sleep(again_in)
            rounds.append(sync_round(studio, store, project, settings))
        return rounds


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
