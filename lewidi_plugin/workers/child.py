"""Runs jobs in child processes, so that no job can slow the server's answers, or another kind's.

The parent writes a project's id as a line. The child answers with its log records as JSON lines,
and then an empty line. It ends when its input closes, so it does not outlive the parent.
"""

import io
import json
import logging
import os
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from typing import BinaryIO, TextIO

from lewidi_plugin.logs import configure_logging, log, repeat_filter
from lewidi_plugin.settings import Environment
from lewidi_plugin.store.schedule import Job

#: How far each kind of job yields to the server. Results come before models.
_NICENESS = {Job.SYNC: 10, Job.TRAINING: 15}
_RELAYED_FIELDS = ("name", "levelno", "levelname", "topic")


class ChildRunner:
    """The runner without Redis: each kind of job has a queue and a child of its own."""

    def __init__(self) -> None:
        self._lanes = {job: _Lane(JobProcess(job)) for job in Job}
        # The first sync is never far off, and should not wait for imports.
        self._lanes[Job.SYNC].process.start()

    def submit(self, job: Job, project: int) -> None:
        self._lanes[job].submit(project)

    def close(self) -> None:
        for lane in self._lanes.values():
            lane.close()


class JobProcess:
    """A child for one kind of job. It is started when it is needed, and again if it has died."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._child: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self.is_stopped = False

    def start(self) -> "subprocess.Popen[bytes] | None":
        with self._starting:
            if self._child is None and not self.is_stopped:
                self._child = start_child(__name__, self._job)
            return self._child

    def run(self, project: int) -> None:
        """Returns when the job has ended."""
        child = self.start()
        if child is None or _exchange(child, project):
            return
        self.reap()
        if not self.is_stopped:
            log.warning("The job process ended while on project %d. Starting another.", project)
            self.start()

    def stop(self) -> None:
        """Cut off any job, and start no more. It can be called from another thread."""
        with self._starting:
            self.is_stopped = True
            if self._child is not None:
                self._child.terminate()

    def reap(self) -> None:
        with self._starting:
            child, self._child = self._child, None
        if child is not None:
            child.kill()
            with suppress(OSError):
                child.communicate()


class _Lane:
    def __init__(self, process: JobProcess) -> None:
        self.process = process
        self._queue: queue.Queue[int | None] = queue.Queue()
        self._waiting: set[int] = set()
        self._thread = threading.Thread(target=self._work, name="lewidi jobs", daemon=True)
        self._thread.start()

    def submit(self, project: int) -> None:
        if project not in self._waiting:
            self._waiting.add(project)
            self._queue.put(project)

    def close(self) -> None:
        self.process.stop()
        self._queue.put(None)
        self._thread.join()

    def _work(self) -> None:
        while (project := self._queue.get()) is not None:
            self._waiting.discard(project)
            self.process.run(project)
        self.process.reap()


def _exchange(child: "subprocess.Popen[bytes]", project: int) -> bool:
    """Hand over a job, and log what the child says. Returns whether it lived to the end."""
    assert child.stdin is not None
    assert child.stdout is not None
    with suppress(OSError):
        child.stdin.write(b"%d\n" % project)
        child.stdin.flush()
        for line in child.stdout:
            if line == b"\n":
                return True
            if line.endswith(b"\n"):
                log.handle(logging.makeLogRecord(json.loads(line)))
    return False


def start_child(module: str, *arguments: str) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # So that Ctrl-C reaches only the parent, which stops it.
        start_new_session=True,
    )


def private_output() -> BinaryIO:
    """In a child, the pipe to its parent. Whatever a library prints then goes to the log."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return replies


def yield_to_the_server(job: Job) -> None:
    """Jobs run at a lower priority, so that annotators never wait for a core."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS[job])


class _Relay(logging.Handler):
    """Hands records to the parent, so that a problem which several processes meet is logged
    once."""

    def __init__(self, replies: TextIO) -> None:
        super().__init__()
        self._replies = replies

    def emit(self, record: logging.LogRecord) -> None:
        relayed = {name: getattr(record, name, None) for name in _RELAYED_FIELDS}
        relayed["msg"] = self.format(record)
        print(json.dumps(relayed), file=self._replies, flush=True)


def _serve_parent(job: Job) -> None:
    replies = io.TextIOWrapper(private_output(), encoding="utf-8", newline="\n")
    yield_to_the_server(job)
    configure_logging(Environment.read().log_level)
    log.removeFilter(repeat_filter)
    log.addHandler(_Relay(replies))
    log.propagate = False
    from lewidi_plugin.workers.jobs import run_job

    for line in sys.stdin:
        project = int(line)
        try:
            run_job(job, project)
        except Exception:
            log.exception("The %s of project %d failed. The next poll tries again.", job, project)
        print(file=replies, flush=True)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        _serve_parent(Job(sys.argv[1]))
