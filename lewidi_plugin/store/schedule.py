"""When each project's jobs are due."""

from enum import StrEnum

import sqlalchemy as sa

from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import projects


class Job(StrEnum):
    SYNC = "sync"
    TRAINING = "training"


_DUE_AT = {Job.SYNC: projects.c.due_at, Job.TRAINING: projects.c.training_due_at}


class Schedule:
    def __init__(self, database: Database) -> None:
        self._database = database

    def request(self, job: Job, project: int, at: float) -> None:
        """Make the job due by then. Requests collapse into the earliest."""
        due_at = _DUE_AT[job]
        if_later = sa.update(projects).filter_by(id=project).where(due_at.is_(None) | (due_at > at))
        with self._database.transaction() as connection:
            connection.execute(if_later.values({due_at: at}))

    def take_due(self, job: Job, now: float, due_again_at: float | None) -> list[int]:
        """The connected projects whose job is due, the longest waiting first."""
        due_at = _DUE_AT[job]
        due = sa.select(projects.c.id).where(projects.c.connected, due_at <= now).order_by(due_at)
        with self._database.transaction() as connection:
            taken = list(connection.scalars(due))
            if taken:
                postpone = sa.update(projects).where(projects.c.id.in_(taken))
                connection.execute(postpone.values({due_at: due_again_at}))
        return taken
