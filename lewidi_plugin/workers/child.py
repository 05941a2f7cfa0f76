"""A child process that answers its parent's requests, so that no job or page slows the server.

Each message is a line of JSON. A request holds the arguments of the child's function. The child
sends its log records, and then a refusal or an answer, which the bytes of a body follow. It ends
when its input closes, so it does not outlive the parent.
"""

import gc
import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import LewidiError
from lewidi_plugin.logs import configure_logging, log, repeat_filter

#: What can be sent as JSON, and a body.
Answer = tuple[Any, bytes]

#: How far a process yields to the server. Results and pages come before models.
NICENESS = 10
TRAINING_NICENESS = 15

_FAILED = "It failed. The log of `lewidi serve` says why."
_RELAYED_FIELDS = ("name", "levelno", "levelname", "topic")


class ChildEndedError(LewidiError):
    """The child ended before it had answered."""


class Child:
    """It is started when it is needed, and again if it has died.

    `function` is named as "module:name". Only the child imports it.
    """

    def __init__(self, function: str, niceness: int = NICENESS) -> None:
        self._command = [sys.executable, "-P", "-m", __name__, function, str(niceness)]
        self._process: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self._turn = threading.Lock()
        self.is_stopped = False

    def start(self) -> "subprocess.Popen[bytes] | None":
        with self._starting:
            if self._process is None and not self.is_stopped:
                # In a session of its own, so that Ctrl-C reaches only the parent, which stops it.
                self._process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    start_new_session=True,
                )
            return self._process

    def ask(self, *arguments: object) -> Answer:
        """Logs what the child logs, and raises what it refuses with."""
        with self._turn:
            if self._process is not None and self._process.poll() is not None:
                self._reap()
            with suppress(OSError):
                if (process := self.start()) and (answer := _exchange(process, arguments)):
                    return answer
            self._reap()
        raise ChildEndedError(_FAILED)

    def stop(self) -> None:
        """Cut off any request, and start no more. It can be called from another thread."""
        with self._starting:
            self.is_stopped = True
            if self._process is not None:
                self._process.terminate()
        with self._turn:
            self._reap()

    def _reap(self) -> None:
        with self._starting:
            process, self._process = self._process, None
        if process is not None:
            process.kill()
            with suppress(OSError, ValueError):
                process.communicate()


def yield_to_the_server(niceness: int = NICENESS) -> int:
    """Lower the priority, so that annotators never wait for a core. Returns by how much."""
    if not hasattr(os, "nice"):
        return 0
    before = os.nice(0)
    return os.nice(niceness) - before


def _exchange(process: "subprocess.Popen[bytes]", arguments: object) -> Answer | None:
    """None if the child has ended."""
    assert process.stdin is not None
    assert process.stdout is not None
    _send(process.stdin, arguments)
    while (line := process.stdout.readline()).endswith(b"\n"):
        message = json.loads(line)
        if "record" in message:
            log.handle(logging.makeLogRecord(message["record"]))
        elif "refusal" in message:
            error = LewidiError(message["refusal"])
            error.status = HTTPStatus(message["status"])
            raise error
        else:
            body = process.stdout.read(message["length"])
            return (message["answer"], body) if len(body) == message["length"] else None
    return None


def _send(pipe: IO[bytes], message: object, body: bytes = b"") -> None:
    pipe.write(json.dumps(message).encode() + b"\n" + body)
    pipe.flush()


class _Relay(logging.Handler):
    """Hands records to the parent, so that a problem which several processes meet is logged
    once."""

    def __init__(self, replies: IO[bytes]) -> None:
        super().__init__()
        self._replies = replies

    def emit(self, record: logging.LogRecord) -> None:
        relayed = {name: getattr(record, name, None) for name in _RELAYED_FIELDS}
        _send(self._replies, {"record": relayed | {"msg": self.format(record)}})


def _answer_parent(function_name: str, niceness: int) -> None:
    # Whatever a library prints goes to the log, and not into the pipe.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    yielded = yield_to_the_server(niceness)
    # Linux shares the cores among sessions first, and the child has one of its own.
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(yielded), encoding="ascii")
    configure_logging(Environment.read().log_level)
    log.removeFilter(repeat_filter)
    log.addHandler(_Relay(replies))
    log.propagate = False
    module, _, name = function_name.partition(":")
    function: Callable[..., Answer | None] = getattr(import_module(module), name)

    for line in sys.stdin:
        try:
            answer, body = function(*json.loads(line)) or (None, b"")
        except LewidiError as error:
            _send(replies, {"refusal": error.anonymous, "status": error.status})
        except Exception:
            log.exception("%s failed.", name)
            _send(replies, {"refusal": _FAILED, "status": LewidiError.status})
        else:
            _send(replies, {"answer": answer, "length": len(body)}, body)


if __name__ == "__main__":
    # As for a command: imports make many objects, and no cycles to collect.
    gc.set_threshold(100_000)
    with suppress(BrokenPipeError):
        _answer_parent(sys.argv[1], int(sys.argv[2]))
