"""How a whole first sync grows with the tasks, against a fake server, and how fast lewidi starts.

python -m benchmarks.growth [TASKS ...]
"""

import json
import os
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import httpx

from benchmarks.simulation import config, studio_tasks
from benchmarks.timing import seconds
from lewidi_plugin.environment import Environment
from lewidi_plugin.project.sync.rounds import sync_to_end
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio

QUESTION = "tone", ["harsh", "flat", "warm", "odd"]
USERS = range(1, 6)
FIRST_STAMP = "2026-01-01T00:00:00.000000Z"


class FakeStudio:
    """Only what a sync calls. Tasks are kept on disk, so that they add nothing to the memory."""

    def __init__(self, count):
        self.views = []
        self._tasks = sqlite3.connect("", check_same_thread=False)
        self._tasks.execute("create table tasks (id integer primary key, stamp, task)")
        fixed = {
            "is_labeled": True,
            "overlap": 5,
            "total_annotations": 5,
            "cancelled_annotations": 0,
            "total_predictions": 0,
        }
        for number, task in enumerate(studio_tasks(count, USERS, *QUESTION), start=1):
            for place, annotation in enumerate(task["annotations"]):
                annotation |= {"id": number * 5 + place, "updated_at": FIRST_STAMP}
                annotation |= {"created_at": FIRST_STAMP, "updated_by": annotation["completed_by"]}
            self.save(task | fixed | {"id": number, "meta": {}, "updated_at": FIRST_STAMP})
        self.project = {
            **dict.fromkeys(("title", "description", "model_version", "skip_queue"), ""),
            **dict.fromkeys(("task_number", "finished_task_number"), count),
            "id": 1,
            "label_config": config(*QUESTION),
            "created_at": FIRST_STAMP,
            "maximum_annotations": 5,
            "total_annotations_number": count * 5,
            "skipped_annotations_number": 0,
            "show_collab_predictions": True,
        }

    def __call__(self, request):
        kind, _, number = request.url.path.removeprefix("/api/").strip("/").rpartition("/")
        body = json.loads(request.read() or "{}")
        if kind == "tasks":
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            self.save(found := self.task(int(number)) | body | {"updated_at": now})
        elif kind == "projects":
            found = self.project = self.project | body
        elif body:
            self.views.append(found := body | {"id": len(self.views)})
        elif number == "tasks":
            found = self.page(json.loads(request.url.params["query"])["filters"]["items"])
        else:
            users = [{"id": user, "email": f"{user}@example.com"} for user in USERS]
            found = {"users": users, "webhooks": []}.get(number, self.views)
        return httpx.Response(200, json=found)

    def save(self, task):
        self._tasks.execute(
            "replace into tasks values (?, ?, ?)",
            [task["id"], task["updated_at"], json.dumps(task)],
        )

    def task(self, number):
        [(stored,)] = self._tasks.execute("select task from tasks where id = ?", [number])
        return json.loads(stored)

    def page(self, filters):
        ids = [one["value"] for one in filters]
        if filters[0]["operator"] != "equal":
            since = ids[0] if len(ids) > 1 else ""
            query = "select id from tasks where id > ? and stamp > ? order by id"
            ids = [number for (number,) in self._tasks.execute(query, [ids[-1], since])]
        return {"tasks": [self.task(number) for number in ids[:1000]], "total": len(ids)}


def first_sync(count):
    server = FakeStudio(count)
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("httpx.HTTPTransport.handle_request", lambda _, request: server(request)),
        closing(
            Store(environment := Environment(lewidi_data_dir=folder, label_studio_api_key="x"))
        ) as store,
        Studio(environment) as studio,
    ):
        started = time.process_time()
        rounds = sync_to_end(studio, store, 1, Settings(quiet_seconds=0)).rounds
        assert sum(one.applied.written for one in rounds) == count
        return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def start_up():
    commands = (
        [Path(sys.executable).with_name("lewidi"), "--help"],
        [sys.executable, "-c", "import numpy"],
    )
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    ours, theirs = (
        min(seconds(subprocess.run, command, capture_output=True)[0] for _ in range(20))
        for command in commands
    )
    print(f"lewidi --help: {ours * 1000:.0f} ms, {ours / theirs:.2f} of importing numpy")


if __name__ == "__main__":
    start_up()
    for size in map(int, sys.argv[1:] or (10_000, 100_000)):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            took, kilobytes = fresh.submit(first_sync, size).result()
        print(
            f"{size:,} tasks: {took / size * 1000:.1f} ms a task, {kilobytes / 1e6:.2f} GB",
            flush=True,
        )
