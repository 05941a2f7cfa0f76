"""`Store`: the database's parts behind one handle."""

import hashlib
import platform
import time
import uuid
from contextlib import AbstractContextManager
from functools import cached_property

import sqlalchemy as sa

from lewidi_plugin.environment import Environment
from lewidi_plugin.store.database import Database
from lewidi_plugin.store.ledgers import Ledgers
from lewidi_plugin.store.models import StoredVectors, TrainedModels
from lewidi_plugin.store.project_records import (
    PredictionCopies,
    PrelabelRecords,
    StoredPlans,
    StoredRulings,
)
from lewidi_plugin.store.projects import Projects
from lewidi_plugin.store.schedule import Job, Schedule
from lewidi_plugin.store.tables import installation
from lewidi_plugin.store.task_copies import TaskCopies

#: How long unused vectors stay, and the copy of a project that is deleted or no longer synced.
KEEP_SECONDS = 30 * 24 * 3600
TIDY_EVERY_SECONDS = 24 * 3600


class Store:
    def __init__(self, environment: Environment) -> None:
        self.database = Database(environment)
        self.projects = Projects(self.database)
        self.schedule = Schedule(self.database)
        self.tasks = TaskCopies(self.database)
        self.ledgers = Ledgers(self.database)
        self.models = TrainedModels(self.database)
        self.prelabels = PrelabelRecords(self.database)
        self.plans = StoredPlans(self.database)
        self.rulings = StoredRulings(self.database)
        self.predictions = PredictionCopies(self.database)
        self.vectors = StoredVectors(self.database)
        self._tidy_at = 0.0

    @cached_property
    def installation(self) -> str:
        """Tells this database from others, also after it has been moved.

        It is made from where the database first stood, so that one which replaces a lost database
        is known as its heir.
        """
        with self.database.lock("schema", wait=True), self.database.transaction() as connection:
            name: str | None = connection.scalar(sa.select(installation.c.id))
            if name is None:
                place = f"{platform.node()} {uuid.getnode()} {self.database.place}"
                name = hashlib.sha256(place.encode(errors="replace")).hexdigest()[:8]
                connection.execute(sa.insert(installation).values(id=name))
        return name

    def lock(self, job: Job, project: int, *, wait: bool = False) -> AbstractContextManager[bool]:
        """Yields False if another process is doing that job for the project."""
        return self.database.lock(f"{job}-{project}", wait=wait)

    def tidy(self) -> None:
        """Drop what nobody has used for long. Once a day is enough, and at once after a start."""
        if time.time() < self._tidy_at:
            return
        self._tidy_at = time.time() + TIDY_EVERY_SECONDS
        old = time.time() - KEEP_SECONDS
        self.vectors.drop_unused(old)
        for project in self.projects.all():
            if project.gone_at and project.gone_at < old:
                self.projects.delete(project.id)
            elif not project.connected and project.pulled_at and project.pulled_at < old:
                self.projects.drop_copies(project.id)

    def close(self) -> None:
        self.database.close()
