"""Each control's current model, and what models have made of each text, so that it is made once."""

import time
from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from lewidi_plugin.errors import InputError
from lewidi_plugin.logs import warn_once
from lewidi_plugin.models.pretrained import Trained, read_trained
from lewidi_plugin.models.text.vectors import CHAT_REPLIES
from lewidi_plugin.store.database import Database
from lewidi_plugin.store.tables import models, projects, vectors

_DIGESTS_AT_ONCE = 500
#: A use is noted at most this often, so that most reads write nothing.
_NOTE_USE_SECONDS = 24 * 3600
#: As a range of keys, which the index serves. A digest follows the prefix.
_IS_CHAT_REPLY = vectors.c.model.between(CHAT_REPLIES + "0" * 32, CHAT_REPLIES + "f" * 32)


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

    def load(self, project: int, control: str) -> Trained | None:
        """None if there is none, or if it is damaged. It is then trained again."""
        query = sa.select(models.c.model).filter_by(project=project, control=control)
        with self._database.transaction() as connection:
            stored = connection.scalar(query)
        if stored is None:
            return None
        try:
            return read_trained(stored)
        except InputError:
            warn_once(f"damaged {project}", f"Project {project}: a stored model is damaged.")
            self._forget_version(project, control, stored)
            return None

    def save(
        self,
        project: int,
        model: Trained,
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
