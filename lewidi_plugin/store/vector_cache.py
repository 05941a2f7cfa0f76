"""Embeddings and pretrained probabilities by text, so that a sync reads only new texts."""

import time
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import vectors

_DIGESTS_AT_ONCE = 500
#: A use is noted at most this often, so that most reads write nothing.
_NOTE_USE_SECONDS = 24 * 3600


class StoredVectors:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, model: str, digests: Sequence[str]) -> dict[str, bytes]:
        query = sa.select(vectors.c.digest, vectors.c.vector, vectors.c.used_at)
        found: dict[str, bytes] = {}
        now = time.time()
        for start in range(0, len(digests), _DIGESTS_AT_ONCE):
            batch = digests[start : start + _DIGESTS_AT_ONCE]
            wanted = (vectors.c.model == model) & vectors.c.digest.in_(batch)
            with self._database.transaction() as connection:
                rows = connection.execute(query.where(wanted)).all()
                if any(row.used_at < now - _NOTE_USE_SECONDS for row in rows):
                    connection.execute(sa.update(vectors).where(wanted).values(used_at=now))
            found |= {row.digest: row.vector for row in rows}
        return found

    def put(self, model: str, computed: Mapping[str, bytes]) -> None:
        shared = {"model": model, "used_at": time.time()}
        rows = [shared | {"digest": key, "vector": computed[key]} for key in sorted(computed)]
        with self._database.transaction() as connection:
            connection.execute(self._database.insert(vectors).on_conflict_do_nothing(), rows)

    def drop_unused(self, since: float) -> None:
        with self._database.transaction() as connection:
            connection.execute(sa.delete(vectors).where(vectors.c.used_at < since))
