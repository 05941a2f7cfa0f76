"""The record of each pre-label: what it was or would have been, and which model made it."""

import json
import time
from collections.abc import Sequence

import sqlalchemy as sa

from lewidi_plugin.stats.bias.anchoring import PrelabelRecord
from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import prelabels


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
