"""The default job runner: one child process, so that no job can slow the server's answers.

The parent writes a project's id as a line. The child answers with its log records as JSON lines,
and then an empty line. It ends when its input closes, so it does not outlive the parent.
"""

import json
import logging
import os
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from typing import TextIO

from lewidi_plugin.logs import configure_logging, log, news
from lewidi_plugin.settings import Environment


class ChildRunner:
    def __init__(self) -> None:
        self._queue: queue.Queue[int | None] = queue.Queue()
        self._queued: set[int] = set()
        self._closing = False
        self._child = _start()
        self._thread = threading.Thread(target=self._work, name="lewidi jobs", daemon=True)
        self._thread.start()

    def submit(self, project: int) -> None:
        if project not in self._queued:
            self._queued.add(project)
            self._queue.put(project)

    def close(self) -> None:
        self._closing = True
        self._queue.put(None)
        self._child.terminate()
        self._thread.join()

    def _work(self) -> None:
        while (project := self._queue.get()) is not None and not self._closing:
            self._queued.discard(project)
            if not self._run(project) and not self._closing:
                log.warning("The job process ended while on project %d. Starting another.", project)
                self._reap()
                self._child = _start()
        self._reap()

    def _run(self, project: int) -> bool:
        requests, replies = self._child.stdin, self._child.stdout
        assert requests is not None
        assert replies is not None
        with suppress(OSError):
            print(project, file=requests, flush=True)
            for line in replies:
                if line == "\n":
                    return True
                if line.endswith("\n"):
                    log.handle(logging.makeLogRecord(json.loads(line)))
        return False

    def _reap(self) -> None:
        self._child.kill()
        with suppress(OSError):
            self._child.communicate()


def _start() -> "subprocess.Popen[str]":
    command = [sys.executable, "-P", "-m", __name__]
    pipe = subprocess.PIPE
    # In a session of its own, so that Ctrl-C reaches only the parent, which stops it.
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, start_new_session=True)


class _Relay(logging.Handler):
    """Hands records to the parent, so that a problem which both processes meet is logged once."""

    def __init__(self, replies: TextIO) -> None:
        super().__init__()
        self._replies = replies

    def emit(self, record: logging.LogRecord) -> None:
        kept = {
            key: getattr(record, key, None) for key in ("name", "levelno", "levelname", "topic")
        }
        print(json.dumps(kept | {"msg": self.format(record)}), file=self._replies, flush=True)


def yield_to_the_server() -> None:
    """Jobs run at a lower priority, so that annotators never wait for a core."""
    if hasattr(os, "nice"):
        os.nice(10)


def _serve_parent() -> None:
    # Whatever a library prints must not end up among the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    yield_to_the_server()
    configure_logging(Environment.read().log_level)
    log.removeFilter(news)
    log.addHandler(_Relay(replies))
    log.propagate = False
    from lewidi_plugin.workers.jobs import run

    for line in sys.stdin:
        try:
            run(int(line))
        except Exception:
            log.exception("The sync of project %d failed. The next poll tries again.", int(line))
        print(file=replies, flush=True)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        _serve_parent()
