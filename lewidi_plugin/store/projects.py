"""What is known of each project: whether it is connected, when it is due, how far it is pulled."""

import secrets
from dataclasses import dataclass

import sqlalchemy as sa

from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import models, projects, tasks


@dataclass(frozen=True)
class ProjectState:
    id: int
    webhook_secret: str
    #: Whether `lewidi serve` keeps it in sync.
    connected: bool
    due_at: float
    #: The settings file of the last sync.
    settings_file: str | None
    #: Tells the project from an earlier one of the same id, as on a server that was set up anew.
    identity: str | None
    #: What changes tasks without stamping them: the overlap and the set of users.
    circumstances: str | None
    #: On the server's clock, when the last pull and the last whole pull began.
    pulled_at: float | None
    pulled_whole_at: float | None
    #: The task that is being written, in case the sync is cut off before it can check it.
    writing: int | None


class Projects:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, project: int) -> ProjectState | None:
        with self._database.transaction() as connection:
            row = connection.execute(sa.select(projects).filter_by(id=project)).first()
        return None if row is None else ProjectState(*row)

    def get(self, project: int) -> ProjectState:
        """The project's state, which begins as not connected."""
        while (state := self.find(project)) is None:
            new = self._database.insert(projects).values(
                id=project,
                webhook_secret=f"{project}.{secrets.token_urlsafe(24)}",
                connected=False,
                due_at=0,
            )
            with self._database.transaction() as connection:
                connection.execute(new.on_conflict_do_nothing())
        return state

    def update(self, project: int, **values: object) -> None:
        with self._database.transaction() as connection:
            connection.execute(sa.update(projects).filter_by(id=project).values(values))

    def connect(self, project: int, due_at: float) -> None:
        if not self.get(project).connected:
            self.update(project, connected=True, due_at=due_at)

    def start_anew(self, project: int, identity: str) -> None:
        """Forget the tasks and models of an earlier project with this id."""
        blank = dict.fromkeys(("circumstances", "pulled_at", "pulled_whole_at", "writing"))
        with self._database.transaction() as connection:
            for table in (tasks, models):
                connection.execute(sa.delete(table).filter_by(project=project))
            connection.execute(
                sa.update(projects).filter_by(id=project).values(identity=identity, **blank)
            )

    def request_sync(self, project: int, at: float) -> None:
        """Make the project due by then. Requests collapse into the earliest."""
        sooner = sa.update(projects).filter_by(id=project).where(projects.c.due_at > at)
        with self._database.transaction() as connection:
            connection.execute(sooner.values(due_at=at))

    def take_due(self, now: float, due_again_at: float) -> list[int]:
        due = sa.select(projects.c.id).where(projects.c.connected, projects.c.due_at <= now)
        with self._database.transaction() as connection:
            taken = list(connection.scalars(due.order_by(projects.c.due_at)))
        for project in taken:
            self.update(project, due_at=due_again_at)
        return taken
