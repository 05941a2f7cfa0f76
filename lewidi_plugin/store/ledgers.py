"""Each project's `Ledger`. Its long lists have a row for each entry."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime

import msgspec
import sqlalchemy as sa

from lewidi_plugin.store.database import Database
from lewidi_plugin.store.projects import ProjectState
from lewidi_plugin.store.tables import ledgers, originals, reopenings
from lewidi_plugin.studio.authorship import Originals
from lewidi_plugin.studio.ledger import Ledger, Reopening


class Ledgers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, state: ProjectState) -> Ledger:
        def entries(key: sa.Column[object], value: sa.Column[str]) -> dict[object, object]:
            rows = connection.execute(sa.select(key, value).filter_by(project=state.id))
            return {name: json.loads(entry) for name, entry in rows}

        with self._database.transaction() as connection:
            stored = entries(ledgers.c.project, ledgers.c.ledger).get(state.id)
            lists = {
                "originals": entries(originals.c.id, originals.c.annotation),
                "reopenings": entries(reopenings.c.task, reopenings.c.reopening),
            }
        if isinstance(stored, dict):
            return msgspec.convert(stored | lists, Ledger, strict=False)
        ledger = msgspec.convert(lists, Ledger, strict=False)
        if state.pulled is None:
            return ledger
        # A database from before there were ledgers knows the project as it was last pulled.
        return ledger.seeing_config(
            *state.pulled, datetime.fromtimestamp(state.pulled_at or 0, UTC)
        )

    def save(self, project: int, ledger: Ledger) -> None:
        """All but its long lists."""
        self._put(
            ledgers,
            project,
            {project: msgspec.structs.replace(ledger, originals={}, reopenings={})},
        )

    def keep_originals(self, project: int, kept: Originals) -> None:
        self._put(originals, project, kept)

    def note_reopening(self, project: int, task: int, reopening: Reopening) -> None:
        self._put(reopenings, project, {task: reopening})

    def _put(
        self, table: sa.Table, project: int, entries: Mapping[int, object] | Mapping[str, object]
    ) -> None:
        """A table's last column holds the entry, and the one before it the entry's key."""
        if not entries:
            return
        *_, key, value = table.columns.keys()
        # The json module escapes lone surrogates and NULs, which neither database would store.
        rows = [
            {"project": project, key: name, value: json.dumps(msgspec.to_builtins(entry))}
            for name, entry in entries.items()
        ]
        insert = self._database.insert(table)
        upsert = insert.on_conflict_do_update(
            index_elements=list(table.primary_key), set_={value: insert.excluded[value]}
        )
        with self._database.transaction() as connection:
            connection.execute(upsert, rows)
