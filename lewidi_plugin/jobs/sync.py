"""One round of a project's sync: pull, analyse, train, write back."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lewidi_plugin.errors import InputError, ModelError, counted
from lewidi_plugin.jobs.analysing import analyse_control, pretrained_labels, report_unusable
from lewidi_plugin.jobs.pull import pull
from lewidi_plugin.jobs.write_back import WriteBack, Written
from lewidi_plugin.logs import log, warn_once
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import Environment, Settings, load_settings, settings_file
from lewidi_plugin.stats.results import Analysis
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.annotations import project_answers, usable_controls
from lewidi_plugin.studio.client import Studio
from lewidi_plugin.studio.label_config import parse_label_config
from lewidi_plugin.votes import Votes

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
    project, users = studio.project(project_id), studio.users()
    config = parse_label_config(project.label_config)
    names = usable_controls(project, config, settings)
    copy = pull(studio, store, project, users)
    pulled = copy.changes
    answers = project_answers(project, config, list(copy.tasks.values()), users, settings)
    write_back = WriteBack(studio, store, project, copy, settings)
    write_back.withdraw(answers.open_items)
    votes = {name: answers.votes(name, settings) for name in names}
    pretrained = {
        name: pretrained_labels(votes[name], settings, store.vectors)
        for name in names
        if config.controls[name].predictable
    }
    analyses = [analyse_control(votes[name], settings, pretrained.get(name)) for name in names]
    _announce(project_id, analyses, answers.left_out)
    trained = _train(store, project_id, votes, pretrained, settings)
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


def _train(
    store: Store,
    project: int,
    votes: Mapping[str, Votes],
    pretrained: Mapping[str, Mapping[str, str] | None],
    settings: Settings,
) -> list[str]:
    """Retrain where the votes or settings changed, and drop models that have lost their basis."""
    trainings = {
        name: Training(votes[name], settings, labels) for name, labels in pretrained.items()
    }
    ready = {name: training for name, training in trainings.items() if not training.shortfall}
    ready = ready if settings.predictor == "ensemble" else {}
    stored, trained = store.models.versions(project), []
    if stored.keys() - ready.keys():
        store.models.keep_only(project, ready)
    for name, training in ready.items():
        try:
            if (version := training.version()) != stored.get(name):
                store.models.save(project, training.fit(store.vectors, hold_out=True))
                log.info("Project %d: trained %s for %r.", project, version, name)
                trained.append(name)
        except ModelError as error:
            report_unusable(error)
    return trained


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
