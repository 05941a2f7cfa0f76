"""A project as it stood at one pull."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Self

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.memory import without_collection
from lewidi_plugin.data.rulings import KeptRuling
from lewidi_plugin.errors import InputError, WithheldError
from lewidi_plugin.kinds.counting import count
from lewidi_plugin.models.hub import RETRY_LOADING_SECONDS
from lewidi_plugin.readers.people import with_people
from lewidi_plugin.settings import ModelKind, Settings
from lewidi_plugin.stats.planning.adaptive import wants_a_vote
from lewidi_plugin.store.projects import ProjectState
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.annotations import task_answers, with_predictions
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.authorship import originals_to_keep
from lewidi_plugin.studio.label_config import LabelConfig, parse_label_config
from lewidi_plugin.studio.ledger import Ledger
from lewidi_plugin.studio.overlap import Overlap, Overlaps
from lewidi_plugin.studio.records import PredictionsByTask, Project, User
from lewidi_plugin.studio.task_meta import copied_rulings
from lewidi_plugin.studio.tasks import LiveTask


@dataclass(frozen=True)
class Snapshot:
    project: Project
    users: list[User]
    tasks: Mapping[int, LiveTask]
    #: With what the ledger and the table of people add to them.
    settings: Settings
    ledger: Ledger = field(default_factory=Ledger)
    #: Those that `wanted_predictions` gives. A sync has no use for them.
    predictions: PredictionsByTask = field(default_factory=dict)
    rulings: Sequence[KeptRuling] = ()

    @classmethod
    def of(
        cls,
        project: Project,
        users: list[User],
        tasks: Mapping[int, LiveTask],
        settings: Settings,
        ledger: Ledger,
        rulings: Sequence[KeptRuling] = (),
    ) -> Self:
        """`ledger` is as of the pull before."""
        ledger = ledger.seeing(project, users, tasks.values(), settings)
        snapshot = cls(project, users, tasks, ledger.completing(settings), ledger, rulings=rulings)
        return (
            replace(snapshot, settings=snapshot._with_people[1]) if settings.group_by else snapshot
        )

    @classmethod
    @without_collection()
    def read(cls, studio: Studio, store: Store, project_id: int, settings: Settings) -> Self:
        """Straight from Label Studio, as a sync would see it now, but leaving no trace."""
        project = studio.project(project_id)
        users = studio.users()
        tasks = {task.id: task for page in studio.task_pages(project_id) for task in page}
        for task, drafts in studio.drafts(project_id).items():
            if task in tasks:
                tasks[task].drafts = drafts

        ledger = stored_ledger(store, project)
        for copy in store.tasks.each(project_id) if store.projects.find_same(project) else ():
            now = tasks.get(copy.id, copy)
            ledger.originals.update(originals_to_keep(copy, now, ledger.originals))
        state = store.projects.find_same(project)
        rulings = store.rulings.load(project_id) if state else []
        if not (state and state.pulled):
            rulings += newer_copies(tasks.values(), rulings)
        snapshot = cls.of(project, users, tasks, settings, ledger, rulings)
        return replace(snapshot, predictions=wanted_predictions(studio, project, settings))

    @classmethod
    def stored(cls, store: Store, project_id: int, settings: Settings) -> Self | None:
        """As the last sync left it, or None if there has been none."""
        state = store.projects.find(project_id)
        if state is None or state.pulled is None:
            return None
        tasks = store.tasks.load(project_id)
        ledger, rulings = store.ledgers.load(state), store.rulings.load(project_id)
        snapshot = cls.of(*state.pulled, tasks, settings, ledger, rulings)
        return replace(snapshot, predictions=store.predictions.load(project_id))

    @property
    def settings_with_guidelines(self) -> Settings:
        return self.settings.with_guidelines(self.project.guidelines)

    def has_settings_of_the_ledger(self, written: Settings) -> bool:
        return self.settings.model_dump(exclude={"groups"}) != written.model_dump(
            exclude={"groups"}
        )

    @property
    def config(self) -> LabelConfig:
        return parse_label_config(self.project.label_config)

    @cached_property
    def names(self) -> dict[str, str]:
        """User ids and e-mail addresses, of deleted accounts too → the name in use."""
        return self.ledger.names(self.users)

    @cached_property
    def overlaps(self) -> Overlaps:
        return Overlaps(self.project, self.users, self.settings, self.ledger)

    @cached_property
    def open_tasks(self) -> set[int]:
        return self.overlaps.open_tasks(self.tasks.values(), self._corrections)

    @cached_property
    def corrected_overlaps(self) -> dict[int, Overlap]:
        """By task, what keeps it open for the votes that it lacks, or closes it after them."""
        return {
            task: overlap
            for task, overlap in self._corrections.items()
            if overlap.is_labeled or task in self.open_tasks
        }

    @cached_property
    def answers(self) -> Answers:
        """With people named by their e-mail addresses, and open tasks marked."""
        open_items = frozenset(map(str, [*self.open_tasks, *self.adaptive_overlaps]))
        return replace(self._given_answers, open_items=open_items)

    @cached_property
    def adaptive_overlaps(self) -> dict[int, Overlap]:
        """By task that the adaptive rule opens again, its new overlap."""
        settings, wanting = self.settings, set[int]()
        if settings.adaptive is None:
            return {}
        for name in self._given_answers.leading(settings.control):
            with suppress(WithheldError):
                votes = count(self._given_answers, name, settings)
                wants = wants_a_vote(votes, settings.adaptive, settings.min_votes)
                wanting.update(map(int, compress(votes.items, wants)))
        tasks = (self.tasks[task] for task in wanting)
        labelled = (task for task in tasks if self._corrections.get(task.id, task).is_labeled)
        return self.overlaps.for_one_more_vote(labelled, self.tasks.values(), settings.adaptive)

    @cached_property
    def _corrections(self) -> dict[int, Overlap]:
        return self.overlaps.corrections(self.tasks.values())

    @property
    def _given_answers(self) -> Answers:
        return self._with_people[0]

    @cached_property
    def _with_people(self) -> tuple[Answers, Settings]:
        answers = self._read_answers()
        if not len(answers.rows):
            return answers, self.settings
        try:
            return with_people(answers, self.settings)
        except InputError as error:
            hidden = "The table of `people` cannot be used. Run `lewidi sync` to see why."
            raise InputError(str(error), anonymous=hidden) from None

    def _read_answers(self) -> Answers:
        source, tasks = f"Project {self.project.id}", list(self.tasks.values())
        answers = task_answers(
            source, tasks, self.config, self.names, self.ledger.originals, self.predictions
        )
        answers = replace(self.ledger.dating(answers, self.project.id), rulings=self.rulings)
        versions = self.settings.models_of(ModelKind.PREDICTIONS)
        if not versions:
            return answers
        predicted = ((task, self.predictions.get(task.id, ())) for task in tasks)
        return with_predictions(answers, self.config, predicted, versions)


def newer_copies(tasks: Iterable[LiveTask], known: Sequence[KeptRuling]) -> list[KeptRuling]:
    """For a database that is new to the project. Later on, the copies on the tasks count for
    nothing, as any annotator can edit them."""
    latest = {(one.control, one.item): one.at for one in known}
    copies = (one for task in tasks for one in copied_rulings(str(task.id), task.meta))
    return [one for one in copies if one.at > latest.get((one.control, one.item), "")]


def stored_ledger(store: Store, project: Project) -> Ledger:
    state = store.projects.find_same(project)
    return store.ledgers.load(state) if state else Ledger()


def wants_predictions(project: Project, settings: Settings) -> bool:
    return _misreports_origins(project) or bool(settings.models_of(ModelKind.PREDICTIONS))


def wanted_predictions(studio: Studio, project: Project, settings: Settings) -> PredictionsByTask:
    """Those of model annotators, and all where only they tell whether a pre-label was kept."""
    if not wants_predictions(project, settings):
        return {}
    versions = None if _misreports_origins(project) else settings.models_of(ModelKind.PREDICTIONS)
    return studio.predictions(project.id, versions)


def _misreports_origins(project: Project) -> bool:
    controls = parse_label_config(project.label_config).controls.values()
    return any(control.misreports_origin for control in controls)


@dataclass(frozen=True)
class StudyInputs:
    votes_revision: str | None
    identity: str
    label_config: str
    guidelines: str
    overlap: int
    skip_queue: str
    users: Sequence[User]
    settings: Settings
    people_changed_at: int | None
    #: How many entries the book has.
    rulings: int

    @classmethod
    def of(cls, state: ProjectState, settings: Settings, rulings: int) -> Self | None:
        """As of the last pull, or None if there has been none. It reads no task."""
        if state.pulled is None:
            return None
        project, users = state.pulled
        return cls(
            votes_revision=state.votes_revision,
            identity=project.identity,
            label_config=project.label_config,
            guidelines=project.guidelines,
            overlap=project.maximum_annotations,
            skip_queue=project.skip_queue,
            users=users,
            settings=settings,
            people_changed_at=changed_at(settings.people),
            rulings=rulings,
        )


@dataclass(frozen=True)
class Validity:
    """How long something that was computed can be used."""

    inputs: StudyInputs | None
    until: float

    @classmethod
    def of(cls, inputs: StudyInputs | None, lacks_a_model: bool) -> Self:
        """What was computed without a model that failed to load lasts until that is tried again."""
        return cls(inputs, time.time() + RETRY_LOADING_SECONDS if lacks_a_model else math.inf)

    def holds_for(self, inputs: StudyInputs | None) -> bool:
        return inputs == self.inputs and time.time() < self.until


def changed_at(path: Path | None) -> int | None:
    return path.stat().st_mtime_ns if path and path.exists() else None
