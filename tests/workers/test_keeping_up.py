"""While people vote, their results come first and little else is written."""

import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from pytest import approx

from lewidi_plugin.environment import Environment
from lewidi_plugin.project.sync.pacing import SyncTiming
from lewidi_plugin.project.sync.task_writer import TaskWriter
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api import sdk
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.api.sdk import Sdk
from lewidi_plugin.workers.jobs import BackgroundJobs
from tests.support.services import backend, no_studio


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
    monkeypatch.setattr("lewidi_plugin.project.sync.pacing.MAX_PULL_GAP_SECONDS", 600)
    ahead = [0]
    monkeypatch.setattr(Sdk, "now", lambda _: datetime.now(UTC) + timedelta(seconds=ahead[0]))
    settings(quiet_seconds=600, poll_seconds=3600)
    project = studio.project("pos pos neg")
    assert 300 < sync(project) <= 600
    assert project.results() == [None]
    ahead[0] = 601
    traffic.clear()
    sync(project)
    assert project.results()[0]["votes"] == 3
    assert [request.method for request in traffic] == ["GET", "PATCH"]


def test_a_vote_during_a_pull_causes_no_sweep_of_all_tasks(studio, sync, traffic, monkeypatch):
    project = studio.project("pos pos", "neg neg")
    sync(project)
    studio.people[2].vote(project.ids[0], "pos")
    pages = Studio.task_pages

    def pages_and_then_a_vote(*arguments):
        yield from pages(*arguments)
        studio.people[2].vote(project.ids[1], "neg")

    with monkeypatch.context() as patch:
        patch.setattr(Studio, "task_pages", pages_and_then_a_vote)
        patch.setattr(Studio, "stamps", lambda *_: pytest.fail("all tasks were swept"))
        studio.people[0].vote(project.ids[0], "neg")
        sync(project)
    sync(project)
    assert [result["votes"] for result in project.results()] == [3, 3]


def test_a_busy_team_is_polled_with_its_webhook_muted(studio, settings, lewidi):
    settings(poll_seconds=3600)
    project = studio.project(*["pos pos"] * 3)
    with (
        backend(LEWIDI_DATA_DIR="unused", **no_studio()) as server,
        closing(Store(Environment.read())) as store,
    ):
        assert lewidi("connect", project.id, "--url", server.url, "--yes").status == 0
        jobs = BackgroundJobs(Environment.read(), store)

        def after_a_round():
            jobs.sync(project.id)
            (hook,) = studio.owner("GET", "webhooks/", project=project.id)
            comes_back_soon = store.projects.get(project.id).due_at < time.time() + 60
            return {"muted": not hook["send_for_all_actions"], "soon": comes_back_soon}

        assert after_a_round() == {"muted": False, "soon": False}
        for task in project.ids:
            studio.people[2].vote(task, "neg")
        assert after_a_round() == {"muted": False, "soon": True}
        assert after_a_round() == {"muted": True, "soon": True}
        assert after_a_round() == {"muted": False, "soon": False}


@pytest.mark.parametrize(("answer_takes", "writes_a_minute"), [(0.05, 300), (0.5, 30)])
def test_the_slower_the_server_answers_the_longer_writes_wait(
    monkeypatch, answer_takes, writes_a_minute
):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(sdk, "time", SimpleNamespace(monotonic=lambda: clock.now))
    ours, writes = sdk.Load(), 0
    while clock.now < 600:
        clock.now += ours.pause() + answer_takes
        ours.add(answer_takes)
        writes += 1
    assert writes / 10 == approx(writes_a_minute, rel=0.05)


def test_writes_wait_only_while_people_are_at_work(studio, settings, lewidi, monkeypatch):
    pauses = []
    monkeypatch.setattr(sdk.Load, "pause", lambda _: pauses.append(1) or 0)
    monkeypatch.setattr(TaskWriter, "wait_for", lambda *_: 0)
    for quiet_seconds, expected in [(0, 0), (600, 2)]:
        settings(quiet_seconds=quiet_seconds)
        project = studio.project("pos pos neg", "neg neg neg")
        assert lewidi("sync", project.id, "--json").json["written"] == 2
        assert len(pauses) == expected


def test_a_large_project_is_pulled_less_often_while_its_team_is_busy():
    def gap(tasks, changed):
        timing = SyncTiming(pulled_at=0.0)
        timing.note_pull(time.monotonic(), changed, tasks)
        return timing.next_pull_in(Settings())

    gaps = [gap(1_000, 50), gap(7_000, 50), gap(100_000, 50), gap(100_000, 1)]
    assert gaps == approx([7, 14, 20, 7], abs=2)
