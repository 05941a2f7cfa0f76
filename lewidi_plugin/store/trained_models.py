"""Each control's current model."""

from collections.abc import Collection

import sqlalchemy as sa

from lewidi_plugin.errors import InputError
from lewidi_plugin.logs import warn_once
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import models, projects


class TrainedModels:
    def __init__(self, database: Database) -> None:
        self._database = database

    def versions(self, project: int) -> dict[str, str]:
        query = sa.select(models.c.control, models.c.version).filter_by(project=project)
        with self._database.transaction() as connection:
            return {row.control: row.version for row in connection.execute(query)}

    def retrain_after(self, project: int) -> float:
        """The time until which the project's training rests."""
        query = sa.select(sa.func.max(models.c.retrain_after)).filter_by(project=project)
        with self._database.transaction() as connection:
            return float(connection.scalar(query) or 0)

    def load(self, project: int, control: str) -> TrainedModel | None:
        """None if there is none, or if it is damaged. It is then trained again."""
        query = sa.select(models.c.model).filter_by(project=project, control=control)
        with self._database.transaction() as connection:
            stored = connection.scalar(query)
        if stored is None:
            return None
        try:
            return TrainedModel.from_bytes(stored)
        except InputError:
            warn_once(f"damaged {project}", f"Project {project}: a stored model is damaged.")
            self._forget_version(project, control, stored)
            return None

    def save(
        self,
        project: int,
        model: TrainedModel,
        retrain_after: float = 0,
        identity: str | None = None,
    ) -> bool:
        """Given the `identity` of the project that it was trained for, the model is saved only if
        that project has not been replaced or disconnected meanwhile. Returns whether it was."""
        key = {"project": project, "control": model.header.control}
        values = {
            "version": model.version,
            "model": model.to_bytes(),
            "retrain_after": retrain_after,
        }
        insert = self._database.insert(models).values(key | values)
        # An update that changes nothing holds the project's row until the model is saved.
        hold = (
            sa.update(projects).filter_by(id=project, identity=identity).values(identity=identity)
        )
        hold = hold.where(projects.c.snapshot.is_not(None))
        with self._database.transaction() as connection:
            if identity is not None and not connection.execute(hold).rowcount:
                return False
            connection.execute(insert.on_conflict_do_update(index_elements=list(key), set_=values))
        return True

    def keep_only(self, project: int, controls: Collection[str]) -> None:
        of_project = sa.delete(models).filter_by(project=project)
        with self._database.transaction() as connection:
            connection.execute(of_project.where(models.c.control.not_in(controls)))

    def _forget_version(self, project: int, control: str, damaged: bytes) -> None:
        """Training goes by the versions, and so learns of damage that another process has met."""
        if_unchanged = sa.update(models).filter_by(project=project, control=control, model=damaged)
        with self._database.transaction() as connection:
            connection.execute(if_unchanged.values(version="damaged", retrain_after=0))
