"""A copy of Label Studio's predictions, of the versions that are model annotators."""

import hashlib
import json

import sqlalchemy as sa
from pydantic import TypeAdapter

from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import predictions
from lewidi_plugin.studio.records import PredictionsByTask

_AS_JSON = TypeAdapter(PredictionsByTask)


class PredictionCopies:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, project: int, by_task: PredictionsByTask) -> None:
        # The json module escapes lone surrogates and NULs, which neither database would store.
        copy = json.dumps(_AS_JSON.dump_python(by_task))
        values = {"digest": hashlib.sha256(copy.encode()).hexdigest(), "by_task": copy}
        if values["digest"] == self.digest(project):
            return
        insert = self._database.insert(predictions).values(project=project, **values)
        with self._database.transaction() as connection:
            connection.execute(
                insert.on_conflict_do_update(index_elements=["project"], set_=values)
            )

    def load(self, project: int) -> PredictionsByTask:
        return _AS_JSON.validate_python(json.loads(self._read(project, "by_task") or "{}"))

    def digest(self, project: int) -> str | None:
        return self._read(project, "digest")

    def _read(self, project: int, column: str) -> str | None:
        query = sa.select(predictions.c[column]).filter_by(project=project)
        with self._database.transaction() as connection:
            value: str | None = connection.scalar(query)
        return value
