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
        insert, key = database.insert(prelabels), list(prelabels.primary_key)
        new = dict(insert.excluded.items())
        self._replace = insert.on_conflict_do_update(index_elements=key, set_=new)
        # A blind task is asked for on every open. Like a shown one, it keeps its first pre-label.
        changed = ~(prelabels.c.blind & insert.excluded.blind)
        self._add = insert.on_conflict_do_update(index_elements=key, set_=new, where=changed)

    def save(self, project: int, records: Sequence[PrelabelRecord], *, anew: bool = False) -> None:
        shared = {"project": project, "made_at": time.time()}
        if rows := [vars(one) | shared | {"label": json.dumps(one.label)} for one in records]:
            with self._database.transaction() as connection:
                connection.execute(self._replace if anew else self._add, rows)

    def load(self, project: int) -> list[PrelabelRecord]:
        columns = [column for column in prelabels.c if column.name not in ("project", "made_at")]
        query = sa.select(*columns).filter_by(project=project).order_by(prelabels.c.task)
        with self._database.transaction() as connection:
            rows = connection.execute(query).mappings().all()
        return [PrelabelRecord(**{**row, "label": json.loads(row["label"])}) for row in rows]
