"""The local copy of each project's tasks, which makes pulls incremental."""

import json
from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from lewidi_plugin.data.memory import without_collection
from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import prelabels, tasks
from lewidi_plugin.studio.records import LiveTask, Record

PROJECTS_IN_MEMORY = 8


class TaskCopies:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._recent: dict[int, tuple[float, dict[int, LiveTask]]] = {}

    def remember(self, project: int, pulled_at: float, copy: dict[int, LiveTask]) -> None:
        """Keep a copy in memory for the next round. Whoever changes it saves the change too."""
        self._recent[project] = pulled_at, copy
        for earlier in list(self._recent)[:-PROJECTS_IN_MEMORY]:
            del self._recent[earlier]

    def recall(self, project: int, pulled_at: float | None) -> dict[int, LiveTask]:
        """From memory, unless another process has pulled since."""
        remembered_at, copy = self._recent.pop(project, (-1.0, {}))
        return copy if remembered_at == pulled_at else self.load(project)

    @without_collection()
    def load(self, project: int) -> dict[int, LiveTask]:
        with self._database.transaction() as connection:
            rows = connection.execute(
                sa.select(tasks.c.id, tasks.c.task).filter_by(project=project)
            )
            return {id_: LiveTask.model_validate(json.loads(task)) for id_, task in rows}

    def save(self, project: int, changed: Sequence[LiveTask]) -> None:
        # The json module escapes lone surrogates and NULs, which neither database would store.
        rows = [
            {"project": project, "id": task.id, "task": json.dumps(task, default=_plain)}
            for task in changed
        ]
        insert = self._database.insert(tasks)
        upsert = insert.on_conflict_do_update(
            index_elements=["project", "id"], set_={"task": insert.excluded.task}
        )
        if rows:
            with self._database.transaction() as connection:
                connection.execute(upsert, rows)

    def delete(self, project: int, ids: Iterable[int]) -> None:
        if rows := [{"task_id": task} for task in ids]:
            one = sa.delete(tasks).filter_by(project=project, id=sa.bindparam("task_id"))
            record = sa.delete(prelabels).filter_by(project=project, task=sa.bindparam("task_id"))
            with self._database.transaction() as connection:
                connection.execute(one, rows)
                connection.execute(record, rows)


def _plain(value: object) -> object:
    return vars(value) if isinstance(value, Record) else str(value)
