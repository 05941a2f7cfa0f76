"""The store, on SQLite and on a real PostgreSQL."""

import sys
import time
from contextlib import closing
from datetime import datetime

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from lewidi_plugin import InputError
from lewidi_plugin.environment import Environment
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.bias.anchoring import PrelabelRecord
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.store.tables import metadata
from lewidi_plugin.studio.tasks import LiveTask
from tests.support.asserting import every
from tests.support.services import eventually, started
from tests.support.texts import simulated_votes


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
        id=2**40,
        data={"text": "ā\x00\ud800"},
        updated_at=datetime.fromisoformat("2026-01-01T00:00:00.000001Z"),
        **counters,
    )
    model = Training(simulated_votes(20), Settings(encoder="tfidf")).fit()
    record = PrelabelRecord(task.id, "label", ["x"], "m", False, 0.1, 7)
    for _ in range(2):
        store.tasks.save(1, [task])
        store.models.save(1, model)
        store.prelabels.save(1, [record])
        store.vectors.put("model", {"digest": b"\x00\xff"})
    assert (store.tasks.load(1), store.tasks.load(2)) == ({task.id: task}, {})
    assert store.models.load(1, "label").header == model.header
    assert store.prelabels.load(1) == [record]
    assert store.vectors.get("model", ["digest", "other"]) == {"digest": b"\x00\xff"}
    store.tasks.delete(1, [task.id])
    assert (store.tasks.load(1), store.prelabels.load(1)) == ({}, [])

    store.projects.identify(1, "the first project with this id")
    store.tasks.save(1, [task])
    store.projects.identify(1, "another project with this id")
    assert (store.tasks.load(1), store.models.versions(1)) == ({}, {})


def test_requests_collapse_into_the_earliest(store):
    store.projects.connect(1, asked_at=1, due_at=50)
    store.projects.get(2)
    for at in (10, 30):
        store.schedule.request(Job.SYNC, 1, at)
    assert [store.schedule.take_due(Job.SYNC, now, 99) for now in (9, 10, 30)] == [[], [1], []]


@pytest.mark.slow
def test_a_lock_dies_with_its_process(store):
    def free(project):
        with store.lock(Job.SYNC, project) as taken:
            return taken

    holder = """
import time
from lewidi_plugin.settings import Environment
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
with Store(Environment.read()).lock(Job.SYNC, 1):
    print("locked", flush=True)
    time.sleep(90)
"""
    with started([sys.executable, "-c", holder]) as other:
        eventually(lambda: "locked" in other.log)
        assert (free(1), free(2)) == (False, True)
        other.process.kill()
        eventually(lambda: free(1))


def test_a_blind_task_keeps_its_first_record(store):
    def save(label, blind, **options):
        store.prelabels.save(1, [PrelabelRecord(1, "c", label, "m", blind, 0.5, 0)], **options)
        return store.prelabels.load(1)[0].label

    found = [save("a", True), save("b", True), save("c", True, anew=True), save("d", False)]
    assert found == ["a", "a", "c", "d"]


def test_what_nobody_uses_is_dropped_after_a_month(store, monkeypatch):
    model = Training(simulated_votes(20), Settings(encoder="tfidf")).fit()
    states = {1: {"connected": True}, 2: {}, 3: {"gone_at": time.time()}}
    for project, state in states.items():
        store.projects.get(project)
        store.projects.update(project, pulled_at=time.time(), **state)
        store.models.save(project, model)
        store.prelabels.save(project, [PrelabelRecord(1, "c", "a", "m", True, 0.5, 0)])
    store.vectors.put("model", {"used": b"1", "unused": b"2"})
    store.tidy()
    assert every(map(store.models.versions, states))
    later = time.time() + 31 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    store.vectors.get("model", ["used"])
    store.tidy()
    assert list(store.vectors.get("model", ["used", "unused"])) == ["used"]
    assert [bool(store.models.versions(n)) for n in states] == [True, False, False]
    assert [bool(store.prelabels.load(n)) for n in states] == [True, True, False]


def test_a_model_is_not_saved_for_a_project_that_was_replaced_or_disconnected_meanwhile(store):
    model = Training(simulated_votes(20), Settings(encoder="tfidf")).fit()
    store.projects.identify(1, "new")
    store.projects.update(1, snapshot="[]")
    assert not store.models.save(1, model, identity="old")
    assert store.models.save(1, model, identity="new")
    store.projects.drop_copies(1)
    assert not store.models.save(1, model, identity="new")
    assert store.models.versions(1) == {}


def test_a_damaged_model_loses_its_version_so_that_training_notices(store):
    model = Training(simulated_votes(20), Settings(encoder="tfidf")).fit()
    store.models.save(1, model)
    with store.database.transaction() as connection:
        connection.execute(sa.update(metadata.tables["models"]).values(model=b"damaged"))
    assert store.models.load(1, "label") is None
    assert store.models.versions(1)["label"] != model.version


def test_a_lock_outlasts_postgresqls_limit_on_idle_transactions(postgres, monkeypatch):
    limit = "?options=-c%20idle_in_transaction_session_timeout%3D100"
    monkeypatch.setenv("LEWIDI_DATABASE_URL", postgres + limit)
    with closing(Store(Environment.read())) as store, store.lock(Job.SYNC, 1) as is_free:
        assert is_free
        time.sleep(0.4)
        with store.lock(Job.SYNC, 1) as is_free_again:
            assert not is_free_again
