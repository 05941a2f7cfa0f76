"""The store, on SQLite and on a real PostgreSQL."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from lewidi_plugin import InputError
from lewidi_plugin.demo.processes import free_port
from lewidi_plugin.models.model import Model
from lewidi_plugin.models.pretrained import Pretrained
from lewidi_plugin.settings import Environment
from lewidi_plugin.store.store import Store
from lewidi_plugin.store.tables import metadata
from lewidi_plugin.studio.records import LiveTask
from tests.support.services import eventually, program, started


@pytest.fixture(scope="module")
def postgres():
    tools = Path(program("initdb", folders=Path("/usr/lib/postgresql").glob("*/bin"))).parent
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(tool, *arguments):
            subprocess.run(
                [tools / tool, "-D", "db", *arguments], user=user, cwd=folder, check=True
            )

        run("initdb", "--username=lewidi", "--auth=trust", "--encoding=UTF8", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "start")
        yield f"postgresql://lewidi@127.0.0.1:{port}/postgres"
        run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, monkeypatch):
    if request.param == "postgres":
        monkeypatch.setenv("LEWIDI_DATABASE_URL", request.getfixturevalue("postgres"))
    with closing(Store(Environment.read())) as opened:
        yield opened
        with opened.database.transaction() as connection:
            metadata.drop_all(connection)
            connection.execute(sa.text("drop table alembic_version"))


def test_the_migrations_give_the_current_schema(store):
    with store.database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_newer_database_is_refused(store):
    with store.database.transaction() as connection:
        connection.execute(sa.text("update alembic_version set version_num = '99'"))
    with pytest.raises(InputError, match="newer lewidi"):
        Store(Environment.read())


def test_what_is_stored_comes_back(store):
    counters = {
        "is_labeled": True,
        "overlap": 1,
        "total_annotations": 0,
        "cancelled_annotations": 0,
    }
    task = LiveTask(
        id=2**40, data={"text": "ā\x00\ud800"}, updated_at="2026-01-01T00:00:00.000001Z", **counters
    )
    model = Model.of_pretrained("regard", Pretrained(name="a/b", labels=("x", "y")))
    for _ in range(2):
        store.tasks.save(1, [task])
        store.models.save(1, model)
        store.models.record_prelabels(1, model, {task.id: "x"})
        store.vectors.put("model", {"digest": b"\x00\xff"})
    assert (store.tasks.load(1), store.tasks.load(2)) == ({task.id: task}, {})
    assert store.models.load(1, "regard").header == model.header
    assert store.vectors.get("model", ["digest", "other"]) == {"digest": b"\x00\xff"}
    store.tasks.delete(1, [task.id])
    assert store.tasks.load(1) == {}

    store.tasks.save(1, [task])
    store.projects.start_anew(1, "another project with this id")
    assert (store.tasks.load(1), store.models.versions(1)) == ({}, {})


def test_requests_collapse_into_the_earliest(store):
    store.projects.connect(1, due_at=50)
    store.projects.get(2)
    for at in (10, 30):
        store.projects.request_sync(1, at)
    assert [store.projects.take_due(now, 99) for now in (9, 10, 30)] == [[], [1], []]


def test_a_lock_dies_with_its_process(store):
    def free(project):
        with store.sync_lock(project) as taken:
            return taken

    holder = """
import time
from lewidi_plugin.settings import Environment
from lewidi_plugin.store.store import Store
with Store(Environment.read()).sync_lock(1):
    print("locked", flush=True)
    time.sleep(90)
"""
    with started([sys.executable, "-c", holder]) as other:
        eventually(lambda: "locked" in other.log)
        assert (free(1), free(2)) == (False, True)
        other.process.kill()
        eventually(lambda: free(1))
