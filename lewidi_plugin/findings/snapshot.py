"""A project as it stood at one pull, and its votes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.memory import without_collection
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.findings.pretrained_votes import with_pretrained_model
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.aggregator import Aggregator
from lewidi_plugin.stats.analysis import analyse_as_set
from lewidi_plugin.stats.results import Analysis
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.annotations import open_tasks, task_answers, user_names
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.label_config import LabelConfig, parse_label_config
from lewidi_plugin.studio.records import LiveTask, Project, User


@dataclass(frozen=True)
class Snapshot:
    project: Project
    users: list[User]
    tasks: Mapping[int, LiveTask]
    settings: Settings

    @classmethod
    @without_collection()
    def read(cls, studio: Studio, project: int, settings: Settings) -> Self:
        """Straight from Label Studio, leaving no trace."""
        found, users = studio.project(project), studio.users()
        tasks, drafts = (
            [t for page in studio.task_pages(project) for t in page],
            studio.drafts(project),
        )
        for task in tasks:
            task.drafts = drafts.get(task.id, [])
        return cls(found, users, {task.id: task for task in tasks}, settings)

    @classmethod
    def stored(cls, store: Store, project: int, settings: Settings) -> Self | None:
        """As the last sync left it."""
        state = store.projects.find(project)
        if state is None or state.pulled is None:
            return None
        tasks = store.tasks.load(project)
        return cls(*state.pulled, tasks, settings)

    def store(self, store: Store) -> None:
        """The tasks are stored as they are pulled."""
        store.projects.save_pulled(self.project, self.users)

    @property
    def config(self) -> LabelConfig:
        return parse_label_config(self.project.label_config)

    @cached_property
    def open_tasks(self) -> set[int]:
        return open_tasks(self.project, self.tasks.values(), self.users, self.settings)

    @cached_property
    def answers(self) -> Answers:
        answers = task_answers(
            f"Project {self.project.id}",
            list(self.tasks.values()),
            self.config,
            user_names(self.users),
        )
        return replace(answers, open_items=frozenset(map(str, self.open_tasks)))

    @cached_property
    def votes(self) -> dict[str, Votes]:
        names = self.answers.chosen(self.settings.control)
        return {name: self.answers.votes(name, self.settings) for name in names}

    def pretrained_votes(self, cache: VectorCache) -> dict[str, Votes]:
        """An entry for each control that can be predicted."""
        return {
            control.name: with_pretrained_model(self.votes[control.name], self.settings, cache)
            for control in self.config.prelabelled(self.settings)
        }

    def analyses(self, pretrained: Mapping[str, Votes]) -> list[Analysis]:
        return [
            analyse_as_set(
                Aggregator.as_set(pretrained.get(v.name, v), self.settings), self.settings
            )
            for v in self.votes.values()
        ]
