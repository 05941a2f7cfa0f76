"""A real Label Studio with 10,000 tasks and 50,000 simulated annotations.

python -m benchmarks.live [TASKS]
"""

import gc
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import numpy as np
from label_studio_sdk import LabelStudio

from benchmarks.simulation import answer, config, sentences, studio_tasks
from benchmarks.timing import seconds
from lewidi_plugin.demo.servers import free_port, local_studio, running, wait_until_healthy
from lewidi_plugin.environment import Environment
from lewidi_plugin.project.sync.desired_state import desired_state
from lewidi_plugin.project.sync.pull import pull
from lewidi_plugin.project.sync.rounds import ProjectSync, sync_to_end
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.task_meta import with_results
from lewidi_plugin.study.study import Study

PROJECTS = {1: ("tone", ["harsh", "flat", "warm", "odd"]), 2: ("topic", ["work", "home"])}
TIME_OUTS = {"/health": 1, "/setup": 3, "/webhook": 1}
SETTINGS = Settings(quiet_seconds=0)
LEWIDI = [sys.executable, "-m", "lewidi_plugin"]


def load(post, count):
    people = [{"email": f"{n}@example.com", "username": str(n)} for n in range(5)]
    users = [post("users/", person)["id"] for person in people]
    for (project, question), size in zip(PROJECTS.items(), (count, 60), strict=True):
        post(
            "projects/",
            {"title": "Test", "label_config": config(*question), "maximum_annotations": 5},
        )
        tasks = list(studio_tasks(size, users, *question))
        for start in range(0, size, 2000):
            post(f"projects/{project}/import", tasks[start : start + 2000])


def first_pull(server, studio, store):
    pager = LabelStudio(base_url=server.url, api_key=server.token, timeout=120).tasks.list
    theirs, tasks = seconds(lambda: sum(1 for _ in pager(project=1)))
    ours, (snapshot, _) = seconds(pull, studio, store, 1, SETTINGS)
    assert len(snapshot.tasks) == tasks
    print(
        f"First pull: {ours:.1f} s, {theirs / ours:.1f} times as fast as the SDK's {theirs:.0f} s"
    )
    return ours


def fill(studio, store, database):
    """One slice for real. The rest goes straight into the server's database, to save the wait."""
    sync_to_end(studio, store, 2, SETTINGS)
    took, first = seconds(ProjectSync(store, 1).round, studio, studio.project(1), SETTINGS)
    print(f"The first round writes {first.applied.written} tasks: {took:.0f} s")
    snapshot, _ = pull(studio, store, studio.project(1), SETTINGS)
    results = desired_state(Study.for_jobs(snapshot, store.vectors)).results
    rows = [(json.dumps(with_results({}, own)), task) for task, own in results.items()]
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.executemany("update task set meta = ? where id = ?", rows)
    store.projects.update(1, pulled_whole_at=None)
    assert sync_to_end(studio, store, 1, SETTINGS).rounds[0].applied.written == 0


def ten_annotations(tasks, vote, studio, store, first_seconds):
    def stored():
        return {
            n: task.meta["lewidi"]["controls"]["tone"] for n, task in store.tasks.load(1).items()
        }

    def is_material(old, new):
        moves = (
            abs(p - new["soft"][s].get(k, 0))
            for s in old["soft"]
            for k, p in old["soft"][s].items()
        )
        return (old["votes"], old["hard"]) != (new["votes"], new["hard"]) or max(moves) > 0.009

    before = stored()
    for task in tasks:
        vote(task)
    # What this script has left for the garbage collector is not the sync's to pay for.
    gc.collect()
    pulling, (snapshot, _) = seconds(pull, studio, store, 1, SETTINGS)
    analysing, _ = seconds(lambda: Study.for_jobs(snapshot, store.vectors).analyses)
    share = (pulling + analysing) / first_seconds
    print(
        f"After ten annotations: {pulling:.2f} + {analysing:.2f} s, {share:.3f} of the first pull"
    )
    written = sum(one.applied.written for one in sync_to_end(studio, store, 1, SETTINGS).rounds)
    material = sum(is_material(before[task], new) for task, new in stored().items())
    print(f"{written} tasks written, {material} materially changed")


def predict(url, project, texts):
    tasks = [{"id": 10**6 + n, "data": {"text": text}} for n, text in enumerate(texts)]
    body = {"project": str(project), "label_config": config(*PROJECTS[project]), "tasks": tasks}
    return httpx.post(f"{url}/predict", json=body, timeout=100).json()["results"]


def under_load(url, vote, store):
    """From a new vote until the model that it causes is stored, with batches all the while."""
    version, times = store.models.versions(1), {route: [] for route in TIME_OUTS}
    body = {"project": "1", "schema": config(*PROJECTS[1])}

    def batches():
        while store.models.versions(1) == version:
            assert all(predict(url, 1, sentences(1000, time.monotonic_ns())))

    vote(31)
    with ThreadPoolExecutor() as pool, httpx.Client(headers={"Connection": "close"}) as http:
        predicting = pool.submit(batches)
        while not predicting.done():
            for route, own in times.items():
                method = "GET" if route == "/health" else "POST"
                took, response = seconds(http.request, method, url + route, json=body)
                own.append(took if response.is_success else np.inf)
                time.sleep(0.02)
        predicting.result()
    for route, own in times.items():
        slow = np.quantile(own, 0.99)
        print(f"{route}: {slow * 1000:.0f} ms, {slow / TIME_OUTS[route]:.3f} of it, in {len(own)}")


def two_projects(url):
    def is_right(number):
        (found,) = predict(url, project := number % 2 + 1, sentences(1, number))
        control, labels = PROJECTS[project]
        return found["result"] in [answer(control, label) for label in labels]

    with ThreadPoolExecutor(8) as clients:
        print(f"Eight clients: {sum(clients.map(is_right, range(800)))} of 800 answers are right")


def main(count):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server, port = stack.enter_context(local_studio(folder / "studio")), free_port()
        login = {"Authorization": f"Token {server.token}"}

        def post(path, body):
            response = httpx.post(f"{server.url}/api/{path}", json=body, headers=login, timeout=600)
            return response.raise_for_status().json()

        def vote(task):
            post(f"tasks/{task}/annotations/", {"result": answer("tone", "odd")})

        load(post, count)
        os.environ |= {"LABEL_STUDIO_URL": server.url, "LABEL_STUDIO_API_KEY": server.token}
        os.environ |= {"LEWIDI_DATA_DIR": str(folder), "PORT": str(port), "LOG_LEVEL": "ERROR"}
        studio = stack.enter_context(Studio(Environment.read()))
        store = stack.enter_context(closing(Store(Environment.read())))
        first_seconds = first_pull(server, studio, store)
        fill(studio, store, folder / "studio" / "label_studio.sqlite3")
        for first in (1, 11, 21):
            ten_annotations(range(first, first + 10), vote, studio, store, first_seconds)
        backend = stack.enter_context(running([*LEWIDI, "serve"], os.environ, folder))
        wait_until_healthy("lewidi serve", url := f"http://127.0.0.1:{port}", backend)
        subprocess.run([*LEWIDI, "connect", "1"], check=True, capture_output=True, cwd=folder)
        two_projects(url)
        under_load(url, vote, store)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
