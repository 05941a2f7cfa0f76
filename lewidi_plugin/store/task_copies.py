"""The local copy of each project's tasks, which makes pulls incremental."""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import msgspec
import sqlalchemy as sa

from lewidi_plugin.data.memory import without_collection
from lewidi_plugin.store.database import Database
from lewidi_plugin.store.projects import ProjectState
from lewidi_plugin.store.tables import prelabels, projects, tasks
from lewidi_plugin.studio.tasks import LiveTask

PROJECTS_IN_MEMORY = 8


@dataclass(frozen=True)
class _InMemory:
    pull_mark: object
    tasks: dict[int, LiveTask]


class TaskCopies:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._recent: dict[int, _InMemory] = {}

    def remember(self, state: ProjectState, copy: dict[int, LiveTask]) -> None:
        """Keep a copy in memory for the next round. Whoever changes it saves the change too."""
        self._recent[state.id] = _InMemory(state.pull_mark, copy)
        for earlier in list(self._recent)[:-PROJECTS_IN_MEMORY]:
            del self._recent[earlier]

    def forget(self, project: int) -> None:
        """Drop the copy from memory. The stored one stays."""
        self._recent.pop(project, None)

    def recall(self, state: ProjectState) -> dict[int, LiveTask]:
        """From memory, unless another process has pulled since."""
        remembered = self._recent.pop(state.id, None)
        if remembered and remembered.pull_mark == state.pull_mark:
            return remembered.tasks
        return self.load(state.id)

    @without_collection()
    def load(self, project: int) -> dict[int, LiveTask]:
        return {task.id: task for task in self.each(project)}

    def each(self, project: int) -> Iterator[LiveTask]:
        query = sa.select(tasks.c.task).filter_by(project=project)
        with self._database.transaction() as connection:
            for task in connection.scalars(query):
                yield msgspec.convert(json.loads(task), LiveTask, strict=False)

    def save(self, project: int, changed: Sequence[LiveTask], *, same_votes: bool = False) -> None:
        """`same_votes` says that nothing has changed that a figure depends on."""
        if not changed:
            return
        # The json module escapes lone surrogates and NULs, which neither database would store.
        rows = [
            {"project": project, "id": task.id, "task": json.dumps(task, default=_as_json)}
            for task in changed
        ]
        insert = self._database.insert(tasks)
        upsert = insert.on_conflict_do_update(
            index_elements=["project", "id"], set_={"task": insert.excluded.task}
        )
        with self._database.transaction() as connection:
            connection.execute(upsert, rows)
            if not same_votes:
                connection.execute(_new_revision(project))

    def delete(self, project: int, ids: Iterable[int]) -> None:
        rows = [{"task_id": task} for task in ids]
        if not rows:
            return
        task_id = sa.bindparam("task_id", type_=sa.BigInteger)
        with self._database.transaction() as connection:
            connection.execute(sa.delete(tasks).filter_by(project=project, id=task_id), rows)
            connection.execute(sa.delete(prelabels).filter_by(project=project, task=task_id), rows)
            connection.execute(_new_revision(project))


def _new_revision(project: int) -> sa.Update:
    return sa.update(projects).filter_by(id=project).values(votes_revision=secrets.token_hex(8))


def _as_json(value: object) -> object:
    return msgspec.structs.asdict(value) if isinstance(value, msgspec.Struct) else str(value)
