"""The plans that were carried out on each project. Estimates need their chances."""

import time

import sqlalchemy as sa

from lewidi_plugin.stats.planning.plans import Plan
from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import plans


class StoredPlans:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, project: int, plan: Plan) -> None:
        row = {"project": project, "made_at": time.time(), "plan": plan.model_dump_json()}
        with self._database.transaction() as connection:
            connection.execute(sa.insert(plans), row)

    def count(self, project: int) -> int:
        query = sa.select(sa.func.count()).select_from(plans).filter_by(project=project)
        with self._database.transaction() as connection:
            return connection.execute(query).scalar_one()

    def load(self, project: int) -> list[Plan]:
        """The oldest first."""
        query = sa.select(plans.c.plan).filter_by(project=project).order_by(plans.c.made_at)
        with self._database.transaction() as connection:
            return [Plan.model_validate_json(plan) for plan in connection.scalars(query)]
