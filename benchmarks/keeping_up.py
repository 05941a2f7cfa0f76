"""How soon results follow the votes of a team at work, on a real Label Studio.

python -m benchmarks.keeping_up [TASKS ...]

Four simulated people take tasks from the label stream and finish about one a second: first without
lewidi, and then with `lewidi serve` on its default settings and with pre-labels turned off.
"""

import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.simulation import answer, config, crowd, sentences
from benchmarks.timing import seconds
from lewidi_plugin.demo.servers import free_port, local_studio, running, wait_until_healthy
from lewidi_plugin.settings import Settings
from lewidi_plugin.studio.task_meta import MATERIAL_CHANGE, Place, with_results
from tests.support.studio import Server

CONTROL, LABELS = "tone", ["harsh", "flat", "warm", "odd"]
PEOPLE, OVERLAP = 4, 3
WORK_SECONDS = 120
OPEN_TASKS = 150
LEWIDI = [sys.executable, "-m", "lewidi_plugin"]

# Label Studio's database notes each change of a task's meta, so that watching adds no load.
NOTE_WRITES = """
create table writes (task, at);
create trigger note_write after update of meta on task when old.meta is not new.meta
begin insert into writes values (new.id, (julianday('now') - 2440587.5) * 86400); end;
"""


@dataclass
class Work:
    next_seconds: list[float] = field(default_factory=list)
    submit_seconds: list[float] = field(default_factory=list)
    votes_at: dict[int, list[float]] = field(default_factory=dict)
    failed_requests: int = 0
    ended_at: float = 0.0

    @property
    def finished_at(self):
        return {task: max(times) for task, times in self.votes_at.items() if len(times) >= OVERLAP}


def label(person, project, work, deadline):
    chance = random.Random(person.id)
    while (started := time.time()) < deadline:
        try:
            took, task = seconds(person.next_task, project)
            work.next_seconds.append(took)
            time.sleep(chance.uniform(0.2, 0.6))
            given = LABELS[task["id"] % 4] if chance.random() < 0.6 else chance.choice(LABELS)
            body = {"result": answer(CONTROL, given)}
            took, _ = seconds(person, "POST", f"tasks/{task['id']}/annotations/", body)
            work.submit_seconds.append(took)
            work.votes_at.setdefault(task["id"], []).append(time.time())
        except AssertionError:
            work.failed_requests += 1
        time.sleep(max(0, started + chance.uniform(0.7, 1.3) * PEOPLE / OVERLAP - time.time()))


def team_works(people, project):
    work, deadline = Work(), time.time() + WORK_SECONDS
    with ThreadPoolExecutor(PEOPLE) as pool:
        list(pool.map(lambda person: label(person, project, work, deadline), people))
    work.ended_at = time.time()
    return work


def add_finished_tasks(project, people, count):
    votes = crowd(count, PEOPLE, OVERLAP, len(LABELS)).to_numpy().reshape(count, OVERLAP, 3)
    tasks = [
        {
            "data": {"text": text},
            "annotations": [
                {"completed_by": people[who].id, "result": answer(CONTROL, LABELS[given])}
                for _, who, given in own
            ],
        }
        for text, own in zip(sentences(count), votes, strict=True)
    ]
    for start in range(0, count, 2000):
        project.add(tasks[start : start + 2000])


def add_open_tasks(project):
    return project.add([{"data": {"text": text}} for text in sentences(OPEN_TASKS, seed=1)])


def lewidi(*arguments):
    return json.loads(
        subprocess.check_output([*LEWIDI, *arguments, "--json"], stderr=subprocess.DEVNULL)
    )


def fill(database):
    """The first sync's results go straight into the database, to save the wait."""
    changes = lewidi("sync", "1", "--dry-run")["tasks"]
    results = {one["id"]: {Place("controls", CONTROL): one["results"][CONTROL]} for one in changes}
    rows = [(json.dumps(with_results({}, own)), task) for task, own in results.items()]
    with database:
        database.executemany("update task set meta = ? where id = ?", rows)
    database.executescript(NOTE_WRITES)


def largest_difference(database):
    """Between a stored probability and that of a fresh `aggregate`."""
    items = lewidi("aggregate", "--project", "1")["controls"][CONTROL]["items"]
    fresh = {int(item["id"]): item["soft"] for item in items}
    largest = 0.0
    for task, meta in database.execute("select id, meta from task where is_labeled").fetchall():
        stored = json.loads(meta)["lewidi"]["controls"][CONTROL]["soft"]
        for scheme, soft in fresh[task].items():
            gaps = (abs(soft.get(name, 0) - stored[scheme].get(name, 0)) for name in LABELS)
            largest = max(largest, *gaps)
    return largest


def wait_until_settled(database):
    time.sleep(Settings().drift_seconds + 10)
    while time.time() < database.execute("select max(at) from writes").fetchone()[0] + 10:
        time.sleep(2)


def report(count, alone, work, database, locks):
    writes = database.execute("select task, at from writes order by at").fetchall()
    finished = work.finished_at
    waits = [
        next((at for task, at in writes if task == own and at > voted), np.inf) - voted
        for own, voted in finished.items()
    ]
    # The last results come after the work has ended, and before any drift.
    while_working = [task for task, at in writes if at < work.ended_at + 30]

    def against_alone(name):
        ours, theirs = (np.array(getattr(one, name)) for one in (work, alone))
        return (
            f"median {np.median(ours) * 1000:.0f} ms, {np.median(ours) / np.median(theirs):.2f} of "
            f"that without lewidi (means: {ours.mean() / theirs.mean():.2f})"
        )

    print(
        f"{count:,} tasks; the team finished {len(finished)} ({len(alone.finished_at)} without)\n"
        f"  last vote to result: median {np.median(waits):.1f} s, "
        f"95% within {np.quantile(waits, 0.95):.1f} s\n"
        f"  writes for each finished task: {len(while_working) / len(finished):.2f}, "
        f"and {len(writes) - len(while_working)} writes afterwards\n"
        f"  submit: {against_alone('submit_seconds')}\n"
        f"  next task: {against_alone('next_seconds')}\n"
        f"  'database is locked' in the log: {locks[1]} ({locks[0]} without); failed requests: "
        f"{work.failed_requests} ({alone.failed_requests} without)\n"
        f"  largest difference from a fresh aggregate: {largest_difference(database):.4f} "
        f"(material beyond {MATERIAL_CHANGE})",
        flush=True,
    )


def measure(count):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Server(stack.enter_context(local_studio(folder / "studio"))))
        database = stack.enter_context(
            closing(sqlite3.connect(folder / "studio" / "label_studio.sqlite3", timeout=60))
        )
        people = [*server.people, server.sign_up("ann4@example.com")]
        project = server.project(config=config(CONTROL, LABELS), overlap=OVERLAP)
        add_finished_tasks(project, people, count - OPEN_TASKS)

        def locks_logged():
            return (
                (folder / "studio" / "server.log")
                .read_text()
                .count("OperationalError: database is locked")
            )

        chosen = {"selectedItems": {"all": False, "included": add_open_tasks(project)}}
        alone = team_works(people, project)
        locks_alone = locks_logged()
        server.owner("POST", "dm/actions/", chosen, id="delete_tasks", project=project.id)
        add_open_tasks(project)

        port = free_port()
        os.environ |= {"LABEL_STUDIO_URL": server.url, "LABEL_STUDIO_API_KEY": server.owner.token}
        os.environ |= {"LEWIDI_DATA_DIR": str(folder), "PORT": str(port), "LOG_LEVEL": "WARNING"}
        fill(database)
        backend = stack.enter_context(running([*LEWIDI, "serve"], os.environ, folder))
        wait_until_healthy("lewidi serve", f"http://127.0.0.1:{port}", backend)
        lewidi("connect", "1", "--yes")
        project.patch(show_collab_predictions=False)
        # The first sync ends with the summary.
        while "α" not in project.get()["description"]:
            time.sleep(1)
        locks_before = locks_logged()
        work = team_works(people, project)
        wait_until_settled(database)
        report(count, alone, work, database, (locks_alone, locks_logged() - locks_before))


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (300, 1_000, 10_000)):
        measure(size)
