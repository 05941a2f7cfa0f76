"""While people vote, their results come first and little else is written."""

import time
from contextlib import closing

import pytest

from lewidi_plugin.settings import Environment
from lewidi_plugin.store.store import Store
from lewidi_plugin.workers.jobs import BackgroundJobs


@pytest.fixture
def sync(studio, monkeypatch):
    """Runs one background job, and returns the seconds until it asks for the next."""
    monkeypatch.setattr(BackgroundJobs, "_is_registered", lambda *_: True)
    with closing(Store(Environment.read())) as store:
        jobs = BackgroundJobs(Environment.read(), store)

        def run(project):
            jobs.sync(project.id)
            return store.projects.get(project.id).due_at - time.time()

        yield run


def test_drift_waits_until_the_votes_have_stopped(studio, settings, sync, traffic, lewidi):
    settings(drift_seconds=600, poll_seconds=3600)
    finished = ["pos pos neg", "neg neg neg", "pos pos pos", "neg pos neg", "pos neg neg"]
    project = studio.project(*finished, "neg pos")
    sync(project)
    traffic.clear()
    studio.people[2].vote(project.ids[-1], "pos")
    assert 500 < sync(project) <= 600
    assert traffic.written_tasks == project.ids[-1:]
    assert lewidi("sync", project.id, "--dry-run", "--json").json["tasks"]

    settings(drift_seconds=0)
    sync(project)
    assert lewidi("sync", project.id, "--dry-run", "--json").json["tasks"] == []


def test_a_result_is_written_when_its_task_falls_quiet_with_no_further_pull(
    studio, settings, sync, traffic, monkeypatch
):
    monkeypatch.setattr("lewidi_plugin.project.sync.pacing.PULL_GAP", 100)
    sync(studio.project())
    settings(quiet_seconds=3)
    project = studio.project("pos pos neg")
    wait = sync(project)
    assert project.results() == [None]
    time.sleep(wait + 0.05)
    traffic.clear()
    sync(project)
    assert project.results()[0]["votes"] == 3
    assert [request.method for request in traffic] == ["GET", "PATCH"]
