"""A project as it stood at one pull."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import compress
from typing import Self

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.memory import without_collection
from lewidi_plugin.settings import ModelKind, Settings
from lewidi_plugin.stats.planning.adaptive import wants_a_vote
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.annotations import task_answers, user_names, with_predictions
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.label_config import LabelConfig, parse_label_config
from lewidi_plugin.studio.overlap import Overlaps
from lewidi_plugin.studio.records import PredictionsByTask, Project, User
from lewidi_plugin.studio.tasks import LiveTask


@dataclass(frozen=True)
class Snapshot:
    project: Project
    users: list[User]
    tasks: Mapping[int, LiveTask]
    settings: Settings
    #: Those of the model annotators. A sync has no use for them.
    predictions: PredictionsByTask = field(default_factory=dict)

    @classmethod
    @without_collection()
    def read(cls, studio: Studio, project_id: int, settings: Settings) -> Self:
        """Straight from Label Studio, leaving no trace."""
        project = studio.project(project_id)
        users = studio.users()
        tasks = {task.id: task for page in studio.task_pages(project_id) for task in page}
        for task, drafts in studio.drafts(project_id).items():
            if task in tasks:
                tasks[task].drafts = drafts
        versions = settings.models_of(ModelKind.PREDICTIONS)
        predictions = studio.predictions(project_id, versions) if versions else {}
        return cls(project, users, tasks, settings, predictions)

    @classmethod
    def stored(cls, store: Store, project_id: int, settings: Settings) -> Self | None:
        """As the last sync left it, or None if there has been none."""
        state = store.projects.find(project_id)
        if state is None or state.pulled is None:
            return None
        project, users = state.pulled
        tasks, predictions = store.tasks.load(project_id), store.predictions.load(project_id)
        return cls(project, users, tasks, settings, predictions)

    @property
    def settings_with_guidelines(self) -> Settings:
        return self.settings.with_guidelines(self.project.guidelines)

    @property
    def config(self) -> LabelConfig:
        return parse_label_config(self.project.label_config)

    @cached_property
    def overlaps(self) -> Overlaps:
        return Overlaps(self.project, self.users, self.settings)

    @cached_property
    def open_tasks(self) -> set[int]:
        return self.overlaps.open_tasks(self.tasks.values())

    @cached_property
    def raised_overlaps(self) -> dict[int, int]:
        """By open task, the overlap that keeps it open although it has a ruling."""
        return self.overlaps.to_raise(self.tasks[task] for task in self.open_tasks)

    @property
    def last_vote_at(self) -> datetime | None:
        # One server's stamps sort as text.
        stamps = (
            str(one.updated_at or "") for task in self.tasks.values() for one in task.annotations
        )
        latest = max(stamps, default="")
        return datetime.fromisoformat(latest) if latest else None

    @cached_property
    def answers(self) -> Answers:
        """With people named by their e-mail addresses, and open tasks marked."""
        open_items = frozenset(map(str, [*self.open_tasks, *self.adaptive_overlaps]))
        return replace(self._given_answers, open_items=open_items)

    @cached_property
    def adaptive_overlaps(self) -> dict[int, int]:
        """By task that the adaptive rule opens again, its new overlap."""
        settings, wanting = self.settings, set[int]()
        if settings.adaptive is None:
            return {}
        for name in self._given_answers.chosen(settings.control):
            votes = self._given_answers.votes(name, settings)
            wants = wants_a_vote(votes, settings.adaptive, settings.min_votes)
            wanting.update(map(int, compress(votes.items, wants)))
        tasks = (self.tasks[task] for task in wanting)
        return self.overlaps.for_one_more_vote(tasks, self.tasks.values(), settings.adaptive)

    @cached_property
    def _given_answers(self) -> Answers:
        source, tasks = f"Project {self.project.id}", list(self.tasks.values())
        answers = task_answers(source, tasks, self.config, user_names(self.users))
        if not self.predictions:
            return answers
        predicted = ((task, self.predictions.get(task.id, ())) for task in tasks)
        versions = self.settings.models_of(ModelKind.PREDICTIONS)
        return with_predictions(answers, self.config, predicted, versions)
