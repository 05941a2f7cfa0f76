"""Embeddings, pretrained probabilities and chat replies by text, so that each is made once."""

import time
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from lewidi_plugin.models.text.vectors import CHAT_REPLIES
from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import vectors

_DIGESTS_AT_ONCE = 500
#: A use is noted at most this often, so that most reads write nothing.
_NOTE_USE_SECONDS = 24 * 3600
#: As a range of keys, which the index serves. A digest follows the prefix.
_IS_CHAT_REPLY = vectors.c.model.between(CHAT_REPLIES + "0" * 32, CHAT_REPLIES + "f" * 32)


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

    def count_chat_replies(self) -> int:
        query = sa.select(sa.func.count()).select_from(vectors).where(_IS_CHAT_REPLY)
        with self._database.transaction() as connection:
            return connection.execute(query).scalar_one()

    def drop_unused(self, since: float) -> None:
        """Chat replies stay: they may have been paid for, and may not come out the same again."""
        with self._database.transaction() as connection:
            connection.execute(sa.delete(vectors).where(vectors.c.used_at < since, ~_IS_CHAT_REPLY))
