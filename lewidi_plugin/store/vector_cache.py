"""Embeddings and pretrained probabilities by text, so that a sync reads only new texts."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import vectors

_AT_ONCE = 500


class StoredVectors:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, model: str, digests: Sequence[str]) -> dict[str, bytes]:
        query = sa.select(vectors.c.digest, vectors.c.vector).filter_by(model=model)
        found: dict[str, bytes] = {}
        with self._database.transaction() as connection:
            for start in range(0, len(digests), _AT_ONCE):
                part = query.where(vectors.c.digest.in_(digests[start : start + _AT_ONCE]))
                found |= {row.digest: row.vector for row in connection.execute(part)}
        return found

    def put(self, model: str, computed: Mapping[str, bytes]) -> None:
        rows = [
            {"model": model, "digest": key, "vector": vector} for key, vector in computed.items()
        ]
        with self._database.transaction() as connection:
            connection.execute(self._database.insert(vectors).on_conflict_do_nothing(), rows)
