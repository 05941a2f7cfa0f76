"""After an accident, lewidi goes on or says what to do."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from redis import Redis

from lewidi_plugin.demo.servers import free_port
from lewidi_plugin.environment import Environment
from lewidi_plugin.server.backend import check_setup
from lewidi_plugin.store.store import Store
from lewidi_plugin.workers.redis_queue import RedisRunner
from tests.support.services import LEWIDI, backend, eventually, http_server, redis, started
from tests.support.studio import REGARD

DATABASE = Path("data/lewidi.sqlite3")


def test_a_sync_whose_writes_are_all_refused_fails_with_a_remedy(studio, lewidi, traffic):
    project = studio.project("pos pos neg")

    def forbid(request):
        if request.method == "PATCH" and "/tasks/" in request.url.path:
            return httpx.Response(403, json={"detail": "No."}, request=request)
        return None

    traffic.before = forbid
    run = lewidi("sync", project.id)
    assert run.status == 1
    assert "may edit tasks" in run.err
    assert "It failed: No task could be written" in lewidi("doctor", project.id).out


def test_an_access_token_that_ends_early_is_renewed(studio, lewidi, traffic, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.personal_access_token())
    project, spoilt = studio.project("pos pos neg"), []

    def spoil_the_first_write(request):
        if request.method == "PATCH" and not spoilt:
            spoilt.append(request)
            request.headers["Authorization"] += "x"

    traffic.before = spoil_the_first_write
    assert lewidi("sync", project.id, "--json").json["written"] == 1
    assert spoilt


def test_a_proxy_that_answers_502_does_not_stop_the_start(studio, monkeypatch, caplog):
    with http_server(lambda _: (502, {}, b"<html>Bad gateway</html>")) as proxy:
        monkeypatch.setenv("LABEL_STUDIO_URL", proxy)
        for token in (studio.owner.token, studio.personal_access_token()):
            monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
            check_setup(Environment.read())
    assert caplog.text.count("failed (502)") == 2


def test_a_worker_is_found_again_after_redis_restarts_empty(studio, monkeypatch):
    port = free_port()
    monkeypatch.setenv("REDIS_URL", f"redis://127.0.0.1:{port}")

    def workers():
        with closing(RedisRunner(Environment.read())) as runner:
            return runner.workers()

    with redis(port) as first, started([*LEWIDI, "worker"]):
        eventually(workers)
        with Redis(port=port) as client:
            eventually(
                lambda: any(one["cmd"] in ("blmove", "blpop") for one in client.client_list())
            )
        first.process.terminate()
        first.process.wait()
        with redis(port):
            assert eventually(workers) == 1


def test_a_typing_error_in_the_settings_stops_nothing(
    studio, lewidi, settings, word_model, monkeypatch
):
    settings(pretrained=word_model, groups={"kaitiaki": ["ann3@example.com"]}, write_balanced=True)
    monkeypatch.setenv("BASIC_AUTH_PASS", "secret")
    project = studio.project(studio.task("pos pos", "He was kind."))
    with backend() as server:
        lewidi("connect", project.id, "--url", server.url)
        eventually(lambda: "2 votes" in project.get()["description"])
        Path("lewidi.toml").write_text("min_vots = 3")
        assert len(studio.people[2].next_task(project)["predictions"]) == 1
        studio.people[2].vote(project.ids[0], "neg")
        assert eventually(lambda: project.results()[0])["soft"]["balanced"]["Negative"] == 0.5
        page = httpx.get(f"{server.url}/report/{project.id}", auth=("lewidi", "secret"), timeout=60)
    for shown in (page.text, server.log):
        assert "the last good settings apply" in shown
    assert "min_vots" in lewidi("doctor", project.id).out


def test_the_summary_goes_with_the_last_control(studio, lewidi):
    project = studio.project(description="Ours.")
    lewidi("sync", project.id)
    assert "[lewidi]" in project.get()["description"]
    project.patch(label_config=REGARD.partition("<Choices")[0] + "</View>")
    assert "no control" in lewidi("sync", project.id).refusal()
    assert project.get()["description"] == "Ours."


@pytest.mark.parametrize("page", [0, 1], ids=["header", "page"])
def test_a_damaged_database_is_set_aside_by_the_command_in_the_message(studio, lewidi, page):
    project = studio.project("pos pos neg")
    lewidi("sync", project.id)
    assert "is sound" in lewidi("doctor", "--new-database").refusal()
    with closing(sqlite3.connect(DATABASE)) as database:
        [[root]] = database.execute("select rootpage from sqlite_master where name = 'tasks'")
    with DATABASE.open("r+b") as file:
        file.seek(page * (root - 1) * 4096)
        file.write(b"\xff" * 200)

    message = lewidi("sync", project.id).refusal(1)
    assert "`lewidi doctor --new-database`" in message
    assert "loses your plans" in message
    lewidi("doctor", "--new-database")
    assert any(b"\xff" * 200 in path.read_bytes() for path in DATABASE.parent.glob("*.damaged-*"))
    assert lewidi("sync", project.id, "--json").json["written"] == 0


def test_a_deleted_database_regains_the_webhooks_secret(studio, lewidi, monkeypatch):
    monkeypatch.setenv("BASIC_AUTH_PASS", "secret")
    project, port = studio.project("pos pos"), free_port()

    def secrets_match():
        (hook,) = studio.owner("GET", "webhooks/", project=project.id)
        with closing(Store(Environment.read())) as store:
            return list(hook["headers"].values()) == [store.projects.get(project.id).webhook_secret]

    with backend(port=port) as server:
        lewidi("connect", project.id, "--url", server.url)
    shutil.rmtree("data")
    with backend(port=port):
        studio.people[2].vote(project.ids[0], "neg")
        eventually(lambda: project.results()[0])
    assert secrets_match()
    shutil.rmtree("data")
    lewidi("sync", project.id)
    assert secrets_match()


def test_a_server_in_another_folder_goes_by_the_projects_settings(studio, lewidi, settings):
    settings(groups={"g": ["ann3@example.com"]}, write_balanced=True)
    project = studio.project("pos pos")
    lewidi("sync", project.id)
    Path("elsewhere").mkdir()
    with backend(folder=Path("elsewhere").absolute()) as server:
        lewidi("connect", project.id, "--url", server.url)
        studio.people[2].vote(project.ids[0], "neg")
        result = eventually(lambda: project.results()[0])
    assert result["soft"]["balanced"] == {"Negative": 0.5, "Positive": 0.5}
