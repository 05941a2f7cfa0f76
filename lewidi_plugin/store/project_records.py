"""What is recorded of each project beside its tasks: plans, rulings, pre-labels and predictions."""

import hashlib
import json
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager

import sqlalchemy as sa
from pydantic import TypeAdapter

from lewidi_plugin.data.rulings import KeptRuling
from lewidi_plugin.stats.bias.anchoring import PrelabelRecord
from lewidi_plugin.stats.planning.plans import Plan
from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import plans, predictions, prelabels, rulings
from lewidi_plugin.studio.records import PredictionsByTask

_AS_JSON = TypeAdapter(PredictionsByTask)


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


class StoredRulings:
    """They are numbered from 0, and none is ever changed."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def lock(self, project: int) -> AbstractContextManager[object]:
        return self._database.lock(f"rulings-{project}", wait=True)

    def add(self, project: int, entries: Sequence[KeptRuling]) -> None:
        """The caller holds the lock."""
        rows = [
            {"project": project, "number": number, "ruling": json.dumps(vars(entry))}
            for number, entry in enumerate(entries, start=self.count(project))
        ]
        if rows:
            with self._database.transaction() as connection:
                connection.execute(sa.insert(rulings), rows)

    def count(self, project: int) -> int:
        query = sa.select(sa.func.max(rulings.c.number) + 1).where(rulings.c.project == project)
        with self._database.transaction() as connection:
            return int(connection.scalar(query) or 0)

    def load(self, project: int, start: int = 0) -> list[KeptRuling]:
        query = sa.select(rulings.c.ruling).filter_by(project=project).order_by(rulings.c.number)
        with self._database.transaction() as connection:
            found = connection.scalars(query.where(rulings.c.number >= start))
            return [KeptRuling(**json.loads(entry)) for entry in found]


class PrelabelRecords:
    def __init__(self, database: Database) -> None:
        self._database = database
        insert = database.insert(prelabels)
        key = list(prelabels.primary_key)
        new = dict(insert.excluded.items())
        self._replace = insert.on_conflict_do_update(index_elements=key, set_=new)
        # A blind task is asked for on every open. Like a shown one, it keeps its first pre-label.
        unless_still_blind = ~(prelabels.c.blind & insert.excluded.blind)
        self._add = insert.on_conflict_do_update(
            index_elements=key, set_=new, where=unless_still_blind
        )

    def save(self, project: int, records: Sequence[PrelabelRecord], *, anew: bool = False) -> None:
        """With `anew`, a blind task's record is replaced too."""
        if not records:
            return
        shared = {"project": project, "made_at": time.time()}
        rows = [vars(record) | shared | {"label": json.dumps(record.label)} for record in records]
        with self._database.transaction() as connection:
            connection.execute(self._replace if anew else self._add, rows)

    def load(self, project: int) -> list[PrelabelRecord]:
        columns = [column for column in prelabels.c if column.name not in ("project", "made_at")]
        query = sa.select(*columns).filter_by(project=project).order_by(prelabels.c.task)
        with self._database.transaction() as connection:
            rows = connection.execute(query).mappings().all()
        return [PrelabelRecord(**{**row, "label": json.loads(row["label"])}) for row in rows]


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
