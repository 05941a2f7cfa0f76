"""After each fault, a project ends as after a clean run, with every annotation untouched."""

import sqlite3
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import httpx
import pytest

from lewidi_plugin.demo.servers import free_port
from lewidi_plugin.environment import Environment
from lewidi_plugin.models.text.vectors import MemoryCache
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api import client, sdk
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.study.project_settings import project_settings
from lewidi_plugin.study.snapshot import Snapshot
from lewidi_plugin.study.study import Study
from lewidi_plugin.workers.jobs import BackgroundJobs
from tests.support.asserting import every
from tests.support.services import LEWIDI, backend, eventually, redis, started
from tests.support.studio import REGARD

SETTINGS = {"encoder": "tfidf", "min_training_votes": 10, "poll_seconds": 2}


class Watched:
    """A project of ten tasks, of which four are finished."""

    def __init__(self, studio, lewidi):
        self._lewidi = lewidi
        votes = ["pos pos neg", "neg neg neg"] * 2 + ["pos", "neg"] * 3
        words = ["kind", "cruel"] * 5
        self.project = studio.project(*map(studio.task, votes, map("{} {}".format, words, count())))
        self.id, self.ids = self.project.id, self.project.ids
        self.remember()

    def remember(self):
        self._annotations = [task["annotations"] for task in self.project.tasks()]

    def sync(self):
        return self._lewidi("sync", self.id)

    def model(self):
        with closing(Store(Environment.read())) as store:
            model = store.models.load(self.id, "regard")
        return model and model.to_bytes()

    def is_clean(self):
        """Whether a sync that reads the whole project anew would write nothing."""
        found = self._lewidi("sync", self.id, "--dry-run", "--json").json
        return not (found["tasks"] or found["tabs"] or found["summary"])

    def assert_clean(self):
        assert self.is_clean()
        model = self.model()
        with closing(Store(Environment.read())) as store:
            settings = project_settings(Environment.read(), store, self.id).settings
            with Studio(Environment.read()) as api:
                snapshot = Snapshot.read(api, store, self.id, settings)
        training = Study.for_jobs(snapshot, MemoryCache()).controls["regard"].training
        assert model == training.fit().to_bytes()
        assert [task["annotations"] for task in self.project.tasks()] == self._annotations

    def prelabel(self, server, project=None):
        tasks = [{"id": 10**9, "data": {"text": "So cruel"}}]
        body = {"project": project or self.id, "label_config": REGARD, "tasks": tasks}
        (found,) = httpx.post(f"{server.url}/predict", json=body, timeout=60).json()["results"]
        return found and found["result"][0]["value"]["choices"]


@pytest.fixture
def watched(studio, lewidi, settings, monkeypatch):
    settings(**SETTINGS)
    monkeypatch.setattr(sdk, "RETRY_SECONDS", (0, 0))
    return Watched(studio, lewidi)


@pytest.mark.parametrize(
    "step",
    [
        ("project.sync.pull", "TaskCopy.update"),
        ("models.training", "Training.fit"),
        ("studio.api.client", "Studio.update_task"),
    ],
    ids=["pull", "training", "write-back"],
)
def test_a_worker_is_killed(studio, watched, lewidi, monkeypatch, patched_processes, step):
    watched.sync()
    first_model = watched.model()
    studio.people[0].vote(watched.ids[0], "neu")
    watched.remember()
    with redis() as queue:
        monkeypatch.setenv("REDIS_URL", queue.url)
        with backend() as server:
            with started([*LEWIDI, "worker"], **patched_processes(*step, "die()")):
                lewidi("connect", watched.id, "--url", server.url)
                eventually(Path("killed").exists)
            assert watched.prelabel(server) == ["neg"]
            with started([*LEWIDI, "worker"]):
                eventually(watched.is_clean)
                eventually(lambda: watched.model() != first_model)
    watched.assert_clean()


def test_two_workers_on_postgres_and_a_redis_that_restarts_empty(
    studio, watched, lewidi, monkeypatch, postgres
):
    port, other = free_port(), Watched(studio, lewidi)
    monkeypatch.setenv("REDIS_URL", f"redis://127.0.0.1:{port}")
    monkeypatch.setenv("LEWIDI_DATABASE_URL", postgres)
    with ExitStack() as stack:
        with redis(port):
            # Each has a folder of its own, so they share no disk.
            server = stack.enter_context(backend(LEWIDI_DATA_DIR="server"))
            workers = [
                stack.enter_context(started([*LEWIDI, "worker"], LEWIDI_DATA_DIR=name))
                for name in "ab"
            ]
            for one in (watched, other):
                lewidi("connect", one.id, "--url", server.url)
            eventually(lambda: watched.is_clean() and other.is_clean())
            eventually(lambda: all("Waiting for jobs" in worker.log for worker in workers))
            first_model = eventually(watched.model)
        studio.people[0].vote(watched.ids[0], "neu")
        watched.remember()
        eventually(lambda: "Cannot use Redis" in server.log)
        assert watched.prelabel(server) == ["neg"]
        with redis(port):
            eventually(watched.is_clean)
            eventually(lambda: watched.model() != first_model)
            assert [worker.process.poll() for worker in workers] == [None, None]
    watched.assert_clean()
    assert [worker.process.returncode for worker in workers] == [0, 0], [w.log for w in workers]


@pytest.mark.parametrize("fault", [429, 500, 404, 401, httpx.ConnectError, httpx.ReadTimeout])
def test_label_studio_fails_in_mid_page(watched, traffic, monkeypatch, lewidi, fault):
    monkeypatch.setattr(client, "PAGE_SIZE", 4)
    pages = count()

    def fail(request):
        if request.url.path != "/api/tasks/" or not next(pages):
            return None
        if isinstance(fault, int):
            return httpx.Response(fault, json={"detail": "No."}, request=request)
        raise fault("No.")

    traffic.before = fail
    assert watched.sync().refusal(2 if fault == 401 else 1)
    assert traffic.writes == []
    traffic.before = lambda _: None
    assert "It failed" in lewidi("doctor", watched.id).out
    watched.sync()
    watched.assert_clean()


def test_a_passing_fault_is_waited_out(watched, traffic):
    statuses = [429, 404]
    traffic.before = lambda request: (
        statuses
        and request.url.path == "/api/tasks/"
        and httpx.Response(statuses.pop(), request=request)
    )
    assert (watched.sync().status, statuses) == (0, [])
    watched.assert_clean()


def test_things_are_deleted_and_a_label_is_renamed(studio, watched):
    visitor = studio.owner(
        "POST", "users/", {"email": f"{watched.id}@example.com", "username": "v"}
    )
    studio.owner.vote(watched.ids[1], "pos", completed_by=visitor["id"])
    watched.project.add([studio.task("pos pos neg", f"More {n}") for n in range(2)])
    watched.sync()
    annotation = watched.project.tasks()[2]["annotations"][0]
    for change in (
        lambda: studio.owner("DELETE", f"tasks/{watched.ids[0]}/"),
        lambda: studio.owner("DELETE", f"annotations/{annotation['id']}/"),
        lambda: studio.owner("DELETE", f"users/{visitor['id']}/"),
        lambda: watched.project.patch(label_config=REGARD.replace("Negative", "Bad")),
    ):
        change()
        watched.remember()
        assert watched.sync().status == 0
        watched.assert_clean()
    assert watched.project.results()[0]["hard"]["votes"] == "Bad"


def test_two_syncs_at_once_while_annotators_submit(studio, watched, settings):
    settings(**SETTINGS, quiet_seconds=1)
    with ExitStack() as stack:
        syncs = [stack.enter_context(started([*LEWIDI, "sync", str(watched.id)])) for _ in "ab"]
        eventually(lambda: any(watched.project.results()))
        votes = [(person, task) for task in watched.ids[4:] for person in studio.people[1:]]
        submitted = [person.vote(task, "neu")["id"] for person, task in votes]
        assert [sync.process.wait(90) for sync in syncs] == [0, 0]
    watched.remember()
    watched.sync()
    watched.assert_clean()
    tasks = watched.project.tasks()
    assert {a["id"] for task in tasks for a in task["annotations"]} > set(submitted)
    assert every(task["is_labeled"] and task["total_annotations"] == 3 for task in tasks)


def test_the_backend_outlives_webhook_faults_a_corrupt_model_and_a_deleted_project(
    studio, watched, lewidi
):
    with backend() as server:
        lewidi("connect", watched.id, "--url", server.url)
        eventually(watched.is_clean)
        assert eventually(lambda: watched.prelabel(server)) == ["neg"]
        (hook,) = studio.owner("GET", "webhooks/", project=watched.id)
        studio.owner("DELETE", f"webhooks/{hook['id']}/")
        studio.people[0].vote(watched.ids[0], "neu")
        watched.remember()
        eventually(watched.is_clean)
        with closing(sqlite3.connect("data/lewidi.sqlite3", timeout=30)) as database, database:
            database.execute("update models set version = 'new', model = x'00'")
        for _ in range(20):
            httpx.post(hook["url"], json={"project": {"id": watched.id}})
            assert watched.prelabel(server) == ["neg"]
        eventually(watched.model)
        watched.assert_clean()
        studio.owner("DELETE", f"projects/{watched.id}/")
        # Label Studio deletes a project's backends first, so a sync can see either state.
        eventually(lambda: "has no project" in server.log or "does not list this" in server.log)
        assert watched.prelabel(server) == ["neg"]
    assert "Traceback" not in server.log


@pytest.mark.parametrize("backends", [None, []], ids=["before the request", "during it"])
def test_a_project_that_is_deleted_in_mid_round_is_reported_as_gone(
    studio, traffic, caplog, backends
):
    project = studio.project()

    def delete(request):
        if not request.url.path.startswith("/api/ml"):
            return None
        traffic.before = lambda _: None
        studio.owner("DELETE", f"projects/{project.id}/")
        return None if backends is None else httpx.Response(200, json=backends, request=request)

    traffic.before = delete
    with closing(Store(Environment.read())) as store:
        BackgroundJobs(Environment.read(), store).sync(project.id)
    assert f"has no project {project.id}" in caplog.text
    assert "does not list this backend" not in caplog.text


def test_a_reinstalled_server_repeats_a_projects_id(studio, watched, lewidi, monkeypatch):
    """The database is made to hold an older project under a new project's id."""
    watched.sync()
    new = Watched(studio, lewidi)
    with closing(sqlite3.connect("data/lewidi.sqlite3")) as database, database:
        database.execute("update projects set id = ?, identity = '1700000000'", [new.id])
        for table in ("tasks", "models"):
            database.execute(f"update {table} set project = ?", [new.id])
    with backend() as server:
        assert new.prelabel(server, f"{new.id}.1700000000") == ["neg"]
        assert new.prelabel(server, f"{new.id}.1798000000") == []
    new.sync()
    new.assert_clean()
