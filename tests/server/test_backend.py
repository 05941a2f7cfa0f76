"""The backend's routes and its job runners, with no Label Studio behind them."""

import json
import os
import socket
import subprocess
import threading
import time
import zlib
from concurrent.futures import Future
from contextlib import closing

import httpx
import pytest
from redis import Redis

from lewidi_plugin.demo.servers import free_port
from lewidi_plugin.environment import Environment
from lewidi_plugin.server import served_models as predictors
from lewidi_plugin.server.served_models import ProjectSetup, ServedModels
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.label_config import parse_label_config
from lewidi_plugin.workers.redis_queue import RedisRunner
from lewidi_plugin.workers.scheduler import Scheduler
from tests.support.asserting import every, none_of
from tests.support.services import backend, eventually, no_studio, redis
from tests.support.studio import REGARD


@pytest.fixture(scope="module")
def server(tmp_path_factory, word_model):
    folder = tmp_path_factory.mktemp("backend")
    (folder / "lewidi.toml").write_text(
        f"pretrained = '{word_model}'\n"
        "[projects.2]\npretrained = 'none'\n"
        "[projects.3]\nprelabel_where = { language = 'en' }\nblind_fraction = 0.25\n"
        "[projects.4]\nmin_confidence = 1.0\n"
    )
    with backend(folder=folder, LEWIDI_DATA_DIR=str(folder), **no_studio()) as running:
        yield running


def predict(server, tasks, project="1.1798185781"):
    body = {"project": project, "label_config": REGARD, "tasks": tasks}
    return httpx.post(f"{server.url}/predict", json=body, timeout=60).json()["results"]


def test_one_bad_task_never_fails_a_batch(server):
    texts = [None, "", ["x"], "\x00" + "very long " * 100_000, "He was kind."]
    tasks = [None, {"id": "x"}, {"id": 1, "data": {}}]
    results = predict(server, tasks + [{"id": n, "data": {"text": t}} for n, t in enumerate(texts)])
    assert [bool(result) for result in results] == [False] * 5 + [True] * 3
    assert results[:5] == [[]] * 5
    assert results[-1]["model_version"] == "lewidi"
    assert results[-1]["result"] == [
        {"from_name": "regard", "to_name": "text", "type": "choices", "value": {"choices": ["pos"]}}
    ]
    assert server.log.count("tasks without text in $text") == 1


def test_with_no_model_it_abstains(server):
    assert predict(server, [{"id": 1, "data": {"text": "Kind."}}], "2.5") == [[]]


def test_it_abstains_below_the_confidence_threshold(server):
    assert predict(server, [{"id": 1, "data": {"text": "Kind."}}], "4") == [[]]


def test_a_task_with_someone_elses_prediction_is_not_blind(server):
    task = {"data": {"text": "Kind.", "language": "en"}, "predictions": [{"model_version": "v1"}]}
    assert every(predict(server, [task | {"id": n} for n in range(40)], "3"))


def test_some_tasks_can_be_kept_from_prelabels(server):
    tasks = [
        {"id": n, "data": {"text": "Kind.", "language": ["EN", "mi", ["en"], []][n % 4]}}
        for n in range(400)
    ]
    labelled = [bool(result) for result in predict(server, tasks, "3")]
    assert none_of(labelled[1::2])
    assert 130 < sum(labelled) < 170
    assert [bool(result) for result in predict(server, tasks[::-1], "3")] == labelled[::-1]


@pytest.mark.parametrize(
    ("route", "body", "advice"),
    [
        ("predict", b"{oops", "as a JSON object"),
        ("predict", b"[" * 100_000, "nested more than 100 deep"),
        ("predict", b"[" * 101 + b"]" * 101, "nested more than 100 deep"),
        ("predict", b'{"project": "1", "label_config": "<View/>"}', "tasks: Field required"),
        ("predict", b'{"project": "1", "label_config": "<", "tasks": []}', "label config's XML"),
        ("setup", b'{"project": "one", "schema": ""}', "project: Input should be a valid integer"),
        ("setup", b'{"project": "1", "schema": "<View/>"}', "Add one to its labelling interface"),
        ("webhook", b'{"action": "TASKS_CREATED"}', "project: Field required"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_malformed_requests(server, route, body, advice):
    response = httpx.post(f"{server.url}/{route}", content=body)
    assert (response.status_code, advice in response.json()["detail"]) == (400, True)


def test_an_oversized_request_is_refused_unread(server):
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as connection:
        connection.sendall(
            b"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Length: 200000000\r\n\r\n"
        )
        assert b" 413 " in connection.recv(100)


def test_a_killed_job_process_is_replaced(server):
    def children():
        return subprocess.run(
            ["pgrep", "-P", str(server.process.pid)], capture_output=True
        ).stdout.split()

    def down_for(project):
        httpx.post(f"{server.url}/webhook", json={"project": {"id": project}})
        return f"Project {project} is not in sync. Cannot reach Label Studio" in server.log

    (child,) = children()
    os.kill(int(child), 9)
    eventually(lambda: down_for(8))
    assert len(children()) == 1


def test_what_stops_the_start(lewidi, monkeypatch):
    assert "Set BASIC_AUTH_PASS" in lewidi("serve", "--host", "0.0.0.0").refusal()
    assert "Set LABEL_STUDIO_API_KEY" in lewidi("serve").refusal()
    assert "Set REDIS_URL" in lewidi("worker").refusal()
    monkeypatch.setenv("REDIS_URL", f"redis://:hunter2@127.0.0.1:{free_port()}")
    assert (
        lewidi("worker").refusal(1).endswith("(ConnectionError). Start it, or correct REDIS_URL.")
    )
    for name, value in no_studio().items():
        monkeypatch.setenv(name, value)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = lewidi("serve", "--port", taken.getsockname()[1])
    assert (run.status, "Choose another --port" in run.err) == (2, True)


def test_once_a_model_has_been_slow_to_load_nobody_waits_for_it(monkeypatch):
    loaded, waits = threading.Event(), []
    monkeypatch.setattr(predictors, "LOADING_SECONDS", 0.05)
    monkeypatch.setattr(ServedModels, "_load", lambda *_: loaded.wait())
    result = Future.result
    monkeypatch.setattr(
        Future, "result", lambda self, wait: waits.append(wait) or result(self, wait)
    )
    served = ServedModels(None)
    for _ in range(2):
        with pytest.raises(TimeoutError):
            served.get(ProjectSetup(1, None, parse_label_config(REGARD), Settings()))
    loaded.set()
    assert waits[1] == 0


@pytest.mark.slow
def test_a_burst_of_events_is_one_job():
    class Runner(list):
        def submit(self, job, project):
            self.append(project)

        def close(self):
            pass

    jobs = Runner()
    with closing(Store(Environment.read())) as store, closing(Scheduler(store, jobs)) as scheduler:
        time.sleep(0.6)
        for _ in range(500):
            scheduler.request_sync(1)
            scheduler.request_sync(2)
        eventually(lambda: len(jobs) >= 2)
        time.sleep(1.5)
    assert sorted(jobs) == [1, 2]


def test_redis_holds_one_waiting_job_for_each_project_as_json(monkeypatch):
    with redis() as running, Redis.from_url(running.url) as client:
        monkeypatch.setenv("REDIS_URL", running.url)
        with closing(RedisRunner(Environment.read())) as runner:
            for project in (1, 11, 1, 11):
                runner.submit(Job.SYNC, project)
        jobs = [
            client.hget(b"rq:job:" + job, "data") for job in client.lrange("rq:queue:lewidi", 0, -1)
        ]
    assert [json.loads(zlib.decompress(job))[2] for job in jobs] == [[1], [11]]
