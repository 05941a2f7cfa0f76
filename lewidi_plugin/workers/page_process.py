"""Makes the projects' pages in a child process, so that they cannot slow the server's answers.

A request is a line of JSON. A reply is such a line too, and then the bytes of the body.
"""

import json
import subprocess
import sys
import threading
from contextlib import closing, suppress
from typing import IO, Any

from lewidi_plugin.errors import InputError, LewidiError
from lewidi_plugin.logs import configure_logging, log
from lewidi_plugin.outputs.pages.replies import NoSuchPageError, Query, Reply
from lewidi_plugin.settings import Environment
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.workers.child import private_output, start_child, yield_to_the_server

#: The kinds of refusal that the child hands on, the narrowest first.
_REFUSALS = (NoSuchPageError, InputError, LewidiError)
_FAILED = "The page failed. See the log of `lewidi serve`, and try again."


class PageProcess:
    """It is started by the first request, and again if it has died."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()

    def reply(self, path: str, query: Query) -> Reply:
        with self._turn:
            if self._child is None or self._child.poll() is not None:
                self.close()
                self._child = start_child(__name__)
            try:
                answer, body = _exchange(self._child, [path, dict(query)])
            except (OSError, ValueError):
                self.close()
                raise LewidiError(_FAILED) from None
        if "refusal" in answer:
            raise _REFUSALS[answer["refusal"]](answer["message"])
        return Reply(body, answer["status"], answer["headers"])

    def close(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.kill()
            with suppress(OSError, ValueError):
                child.communicate()


def _exchange(child: "subprocess.Popen[bytes]", request: object) -> tuple[dict[str, Any], bytes]:
    assert child.stdin is not None
    assert child.stdout is not None
    _send(child.stdin, request)
    answer = json.loads(child.stdout.readline())
    return answer, child.stdout.read(answer.get("length", 0))


def _send(pipe: IO[bytes], message: object, body: bytes = b"") -> None:
    pipe.write(json.dumps(message).encode() + b"\n" + body)
    pipe.flush()


def _serve_parent() -> None:
    replies = private_output()
    yield_to_the_server(Job.SYNC)
    environment = Environment.read()
    configure_logging(environment.log_level)
    from lewidi_plugin.workers.project_pages import ProjectPages

    with closing(Store(environment)) as store:
        pages = ProjectPages(environment, store)
        for line in sys.stdin:
            try:
                reply = pages.reply(*json.loads(line))
            except LewidiError as error:
                kind = [isinstance(error, kind) for kind in _REFUSALS].index(True)
                _send(replies, {"refusal": kind, "message": error.anonymous})
            except Exception:
                log.exception("A page failed.")
                _send(replies, {"refusal": _REFUSALS.index(LewidiError), "message": _FAILED})
            else:
                answer = {"status": reply.status, "headers": reply.own_headers}
                _send(replies, answer | {"length": len(reply.body)}, reply.body)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        _serve_parent()
