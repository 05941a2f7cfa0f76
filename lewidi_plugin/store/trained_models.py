"""Each control's current model."""

from collections.abc import Collection

import sqlalchemy as sa

from lewidi_plugin.errors import InputError
from lewidi_plugin.logs import warn_once
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import models


class TrainedModels:
    def __init__(self, database: Database) -> None:
        self._database = database

    def versions(self, project: int) -> dict[str, str]:
        query = sa.select(models.c.control, models.c.version).filter_by(project=project)
        with self._database.transaction() as connection:
            return {row.control: row.version for row in connection.execute(query)}

    def retrain_after(self, project: int, control: str) -> float:
        query = sa.select(models.c.retrain_after).filter_by(project=project, control=control)
        with self._database.transaction() as connection:
            return float(connection.scalar(query) or 0)

    def load(self, project: int, control: str) -> TrainedModel | None:
        """None if there is none, or if it is damaged. The next sync then trains it again."""
        query = sa.select(models.c.model).filter_by(project=project, control=control)
        with self._database.transaction() as connection:
            stored = connection.scalar(query)
        try:
            return None if stored is None else TrainedModel.from_bytes(stored)
        except InputError:
            warn_once(f"damaged {project}", f"Project {project}: a stored model is damaged.")
            return None

    def save(self, project: int, model: TrainedModel, retrain_after: float = 0) -> None:
        key = {"project": project, "control": model.header.control}
        values = {
            "version": model.version,
            "model": model.to_bytes(),
            "retrain_after": retrain_after,
        }
        insert = self._database.insert(models).values(key | values)
        with self._database.transaction() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=list(key), set_=values))

    def keep_only(self, project: int, controls: Collection[str]) -> None:
        others = (
            sa.delete(models).filter_by(project=project).where(models.c.control.not_in(controls))
        )
        with self._database.transaction() as connection:
            connection.execute(others)
