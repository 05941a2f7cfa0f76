"""What is known of each project: whether it is connected, when it is due, how far it is pulled."""

import hashlib
import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import sqlalchemy as sa
from pydantic import BaseModel, TypeAdapter

from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import (
    ledgers,
    models,
    originals,
    plans,
    predictions,
    prelabels,
    projects,
    reopenings,
    rulings,
    tasks,
)
from lewidi_plugin.studio.records import Project, User

_PULLED = TypeAdapter(tuple[Project, list[User]])
#: What another sync can make again, and what nothing can.
_COPIES = (tasks, models, predictions)
_RECORDS = (prelabels, plans, rulings, ledgers, originals, reopenings)
#: The columns that describe the copy of the tasks, and go with it.
_ABOUT_THE_COPY = (
    "circumstances",
    "pulled_at",
    "pulled_whole_at",
    "unfinished_pull",
    "votes_revision",
    "writing",
    "snapshot",
    "figures",
)


class ProjectFigures(BaseModel):
    """What the list of projects shows of one."""

    tasks: int = 0
    finished: int = 0
    unsettled: int = 0
    #: By control.
    alphas: dict[str, Estimate] = {}
    #: The controls whose results are withheld.
    withheld: list[str] = []


@dataclass(frozen=True)
class ProjectState:
    id: int
    webhook_secret: str
    #: Whether `lewidi serve` keeps it in sync.
    connected: bool
    #: When the next sync is due.
    due_at: float
    #: The settings file of the last sync.
    settings_file: str | None
    #: `Project.identity`, as of the last pull.
    identity: str | None
    #: What changes tasks without stamping them, such as the overlap and the set of users.
    circumstances: str | None
    #: On the server's clock, when the last pull and the last whole pull began.
    pulled_at: float | None
    pulled_whole_at: float | None
    #: The task that is being written, in case the sync is cut off before it can check it.
    writing: int | None
    #: Whether `columns` was ever on, so that data fields with their names are ours.
    wrote_columns: bool | None
    #: Where Label Studio reaches the backend.
    backend_url: str | None
    #: JSON: the project and its users as last pulled.
    snapshot: str | None
    #: JSON: which pre-labels the project showed before `connect`.
    earlier_selection: str | None
    #: When a sync last went through, and why the latest one failed if it did.
    synced_at: float | None
    failure: str | None
    #: Since when Label Studio says that there is no such project.
    gone_at: float | None
    #: When training is due, if it is, and why the latest one failed if it did.
    training_due_at: float | None
    training_failure: str | None
    #: A token that changes whenever the copy's votes or data do.
    votes_revision: str | None
    #: JSON: how far a pull of all tasks has come, between its slices.
    unfinished_pull: str | None
    #: JSON: the settings of the last sync, which serve on if the file gains an error.
    good_settings: str | None
    #: JSON: its `ProjectFigures` at the last sync.
    figures: str | None
    #: When `lewidi disconnect` last removed the backend.
    disconnected_at: float | None
    #: JSON: the ids of our tabs, by title.
    tabs: str | None

    @property
    def tab_ids(self) -> dict[str, int]:
        return dict(json.loads(self.tabs or "{}"))

    @cached_property
    def pulled(self) -> tuple[Project, list[User]] | None:
        return None if self.snapshot is None else _PULLED.validate_json(self.snapshot)

    @property
    def listed(self) -> ProjectFigures | None:
        return None if self.figures is None else ProjectFigures.model_validate_json(self.figures)

    @property
    def pull_mark(self) -> object:
        """Changes with every pull."""
        return (self.pulled_at, self.unfinished_pull)


class Projects:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, project: int) -> ProjectState | None:
        with self._database.transaction() as connection:
            row = connection.execute(sa.select(projects).filter_by(id=project)).first()
        return None if row is None else ProjectState(**row._asdict())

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

    def postpone(self, project: int, due_at: float) -> None:
        self.update(self.get(project).id, due_at=due_at)

    def save_pulled(self, project: Project, users: list[User]) -> None:
        self.update(project.id, snapshot=_PULLED.dump_json((project, users)).decode())

    def connect(self, project: int, asked_at: float, due_at: float) -> None:
        """Unless it has been disconnected since it asked."""
        state = self.get(project)
        if not state.connected and asked_at > (state.disconnected_at or 0):
            self.update(project, connected=True, due_at=due_at)

    def all(self) -> list[ProjectState]:
        with self._database.transaction() as connection:
            return [
                ProjectState(**row._asdict()) for row in connection.execute(sa.select(projects))
            ]

    def find_same(self, project: Project) -> ProjectState | None:
        """None if what is stored under its id is another Label Studio's project."""
        state = self.find(project.id)
        return state if state and state.identity in (None, project.identity) else None

    def identify(self, project: int, identity: str) -> None:
        """If another project had this id before, set its records aside until it is back."""
        before = self.get(project).identity
        if before == identity:
            return
        if before is not None:
            self._clear(project, _COPIES, earlier_selection=None, wrote_columns=False, tabs=None)
        with self._database.transaction() as connection:
            moves = [(project, _shelf(project, before)), (_shelf(project, identity), project)]
            for table in _RECORDS if before else ():
                for origin, target in moves:
                    connection.execute(
                        sa.update(table).filter_by(project=origin).values(project=target)
                    )
            connection.execute(sa.update(projects).filter_by(id=project).values(identity=identity))

    def drop_copies(self, project: int) -> None:
        self._clear(project, _COPIES)

    def delete(self, project: int) -> None:
        self._clear(project, (*_COPIES, *_RECORDS))
        with self._database.transaction() as connection:
            connection.execute(sa.delete(projects).filter_by(id=project))

    def _clear(self, project: int, tables: Sequence[sa.Table], **values: object) -> None:
        with self._database.transaction() as connection:
            # The project's row comes first, as a model is saved only while it holds that row.
            changes = dict.fromkeys(_ABOUT_THE_COPY) | values
            connection.execute(sa.update(projects).filter_by(id=project).values(changes))
            for table in tables:
                connection.execute(sa.delete(table).filter_by(project=project))


def _shelf(project: int, identity: str | None) -> int:
    """A number under which no project is stored."""
    return -int.from_bytes(hashlib.sha256(f"{project} {identity}".encode()).digest()[:7])
