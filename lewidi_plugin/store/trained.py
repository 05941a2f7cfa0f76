"""Each control's current model, and the record of which model made each pre-label."""

import time
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from lewidi_plugin.models.model import Model
from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import models, prelabels


class TrainedModels:
    def __init__(self, database: Database) -> None:
        self._database = database

    def versions(self, project: int) -> dict[str, str]:
        query = sa.select(models.c.control, models.c.version).filter_by(project=project)
        with self._database.transaction() as connection:
            return {row.control: row.version for row in connection.execute(query)}

    def load(self, project: int, control: str) -> Model | None:
        query = sa.select(models.c.model).filter_by(project=project, control=control)
        with self._database.transaction() as connection:
            stored = connection.scalar(query)
        return None if stored is None else Model.from_bytes(stored)

    def save(self, project: int, model: Model) -> None:
        key = {"project": project, "control": model.header.control}
        values = {"version": model.header.version, "model": model.to_bytes()}
        insert = self._database.insert(models).values(key | values)
        with self._database.transaction() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=list(key), set_=values))

    def keep_only(self, project: int, controls: Collection[str]) -> None:
        others = (
            sa.delete(models).filter_by(project=project).where(models.c.control.not_in(controls))
        )
        with self._database.transaction() as connection:
            connection.execute(others)

    def record_prelabels(self, project: int, model: Model, labels: Mapping[int, str]) -> None:
        made = {
            "control": model.header.control,
            "model": model.header.version,
            "made_at": time.time(),
        }
        if rows := [made | {"project": project, "task": t, "label": labels[t]} for t in labels]:
            with self._database.transaction() as connection:
                connection.execute(sa.insert(prelabels), rows)
