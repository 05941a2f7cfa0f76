"""Adds a release to the tests of what stays compatible.

    .venv/bin/python -m tests.releases.record COMMIT

It runs that commit's code against a real Label Studio and Redis, and keeps what it printed and
stored in tests/releases/samples/COMMIT.
"""

import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import ExitStack, chdir, closing
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

import httpx
from redis import Redis

from lewidi_plugin.demo.servers import local_studio
from tests.releases import scenario, surface
from tests.releases.checkout import Checkout
from tests.releases.scenario import write_json
from tests.support import services
from tests.support.chat import fake_chat
from tests.support.studio import Server

SAMPLES = Path(__file__).with_name("samples")
LOGIN = ("lewidi", "secret")


def record(commit):
    samples = SAMPLES / commit
    samples.mkdir(parents=True)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(chdir(samples))
        release = Checkout(commit, scratch / "code")
        studio = stack.enter_context(Server(stack.enter_context(local_studio(scratch / "ls"))))
        os.environ["LEWIDI_DATA_DIR"] = str(scratch / "data")
        os.environ["LABEL_STUDIO_URL"] = studio.url
        os.environ["LABEL_STUDIO_API_KEY"] = studio.owner.token
        os.environ["BASIC_AUTH_PASS"] = LOGIN[1]

        scenario.write_inputs()
        tasks = scenario.studio_tasks(studio.people, studio.owner)
        set_up = {"overlap": scenario.OVERLAP, "predictions": scenario.predictions()}
        project = new_project(studio, tasks, scenario.CONFIG, **set_up)
        project.export(samples / "export.json")
        project.export(samples / "export.csv", "CSV")

        stored = {command: release.json(*command.split()) for command in scenario.STORING}
        scenario.carry_out_plan_files()
        record_chat_replies(release)
        with chdir(scratch):
            live = record_live_project(release, studio, project, samples)
        write_json("project.json", live | {"set_up": set_up, "plan": scenario.LIVE_PLAN})
        read = {command: release.json(*command.split()) for command in scenario.READING}
        write_json("commands.json", {"storing": stored, "reading": read})
        record_surface(release)


def new_project(studio, tasks, config, overlap=3, predictions=()):
    for task, prediction in zip(tasks, predictions, strict=False):
        task["predictions"] = [prediction]
    return studio.project(*tasks, config=config, overlap=overlap)


def record_surface(release):
    found = {
        "flags": surface.flags_by_command(lambda *command: release.lewidi(*command, "--help")),
        "python": json.loads(release.output([sys.executable, "-P", surface.__file__])),
        "settings": surface.documented_settings(release.folder),
        "installation": surface.installation(release.folder),
    }
    write_json("surface.json", found)


def record_chat_replies(release):
    with fake_chat() as chat, patch.dict(os.environ, LEWIDI_CONFIG="chat.toml"):
        chat.reply = scenario.chat_reply
        Path("chat.toml").write_text(scenario.CHAT_SETTINGS.format(url=chat.url))
        release.lewidi("aggregate", "votes.csv")


def record_live_project(release, studio, project, samples):
    Path("lewidi.toml").write_text(scenario.SETTINGS)
    shutil.copy("lewidi.toml", samples / "settings.toml")
    printed = {}
    with (
        services.redis() as queue,
        # With Redis and no worker, the server's jobs stay queued.
        services.backend(REDIS_URL=queue.url, **release.variables) as server,
    ):
        for command in scenario.LIVE:
            if command.startswith("reopen"):
                shown = record_what_is_stored(project, server, queue, samples)
            arguments = command.format(project=project.id, backend=server.url).split()
            printed[command] = release.json(*arguments)
            if command.startswith("connect"):
                scenario.carry_out_live_plan(release, scenario.LIVE_PLAN, project, studio.people[2])
    return shown | {"commands": printed}


def record_what_is_stored(project, server, queue, samples):
    created = datetime.fromisoformat(project.get()["created_at"])
    calls = []
    for request in scenario.requests(f"{project.id}.{int(created.timestamp())}"):
        with httpx.Client(base_url=server.url, auth=LOGIN, timeout=60) as http:
            response = http.request(**request).raise_for_status()
        is_json = "json" in response.headers["content-type"]
        calls.append({"request": request, "answer": response.json() if is_json else None})
    with closing(sqlite3.connect("data/lewidi.sqlite3")) as database:
        database.execute("vacuum into ?", [str(samples / "lewidi.sqlite3")])
        # As a worker does at the end of a sync. The server then queues the training.
        database.execute("update projects set training_due_at = 0")
        database.commit()
    with Redis.from_url(queue.url) as redis:
        (job,) = services.eventually(lambda: redis.lrange("rq:queue:lewidi", 0, -1))
        fields = redis.hgetall(b"rq:job:" + job)
        trainings = services.eventually(
            lambda: redis.zrange("lewidi:training", 0, -1, withscores=True)
        )
    return {
        "id": project.id,
        "meta": {task["id"]: task["meta"] for task in project.tasks()},
        "views": [{"id": view["id"], "data": view["data"]} for view in project.views()],
        "calls": calls,
        "job": {"id": job.decode(), "fields": {k.decode(): v.hex() for k, v in fields.items()}},
        "sorted_sets": {"lewidi:training": {name.decode(): at for name, at in trainings}},
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    record(sys.argv[1])
