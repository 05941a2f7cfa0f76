"""Real programs that tests start, on loopback."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from lewidi_plugin.demo.servers import free_port, running, wait_until_healthy

ROOT = Path(__file__).resolve().parents[2]
LEWIDI = [sys.executable, "-m", "lewidi_plugin"]


def program(*names, folders=()):
    """The program's path. Without it the test is skipped, except under CI."""
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    if found := next(filter(None, (shutil.which(name, path=path) for name in names)), None):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")


def no_studio():
    """The variables of a Label Studio that is not there."""
    return {"LABEL_STUDIO_URL": f"http://127.0.0.1:{free_port()}", "LABEL_STUDIO_API_KEY": "x"}


def eventually(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while True:
        asked_at = time.monotonic()
        if result := condition():
            return result
        assert asked_at < deadline, "the condition never came true"
        # A costly question is asked less often, which leaves the cores to what it waits for.
        time.sleep(min(0.1 + 2 * (time.monotonic() - asked_at), 1.5))


class Process:
    def __init__(self, process, log, url=None):
        self.process, self._log, self.url = process, log, url

    @property
    def log(self):
        return self._log.read_text()


@contextmanager
def started(command, folder=None, **variables):
    folder = folder or Path.cwd()
    log = folder / f"process-{time.monotonic_ns()}.log"
    with (
        log.open("wb") as output,
        running(command, os.environ | variables, folder, output) as process,
    ):
        try:
            yield Process(process, log)
        finally:
            # What it started goes too: it leads a process group of its own.
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, 9)
            print(log.read_text())


@contextmanager
def backend(command=(*LEWIDI, "serve"), folder=None, port=None, **variables):
    port = port or free_port()
    with started([*command, "--port", str(port)], folder, **variables) as server:
        server.url = f"http://127.0.0.1:{port}"
        wait_until_healthy("the backend", server.url, server.process)
        yield server


@contextmanager
def redis(port=None):
    port = port or free_port()
    with started(
        [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    ) as server:
        eventually(lambda: "Ready to accept" in server.log)
        server.url = f"redis://127.0.0.1:{port}"
        yield server


@contextmanager
def postgres():
    tools = Path(program("initdb", folders=Path("/usr/lib/postgresql").glob("*/bin"))).parent
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(tool, *arguments):
            subprocess.run(
                [tools / tool, "-D", "db", *arguments], user=user, cwd=folder, check=True
            )

        run("initdb", "--username=lewidi", "--auth=trust", "--encoding=UTF8", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "start")
        try:
            yield f"postgresql://lewidi@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@contextmanager
def http_server(respond, respond_to_post=None):
    """Answers each request with respond(path), which gives status, headers and body.

    If given, respond_to_post(headers, body) answers the POSTs.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(*respond(self.path))

        def answer(self, status, headers, body):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if respond_to_post:
                self.answer(*respond_to_post(self.headers, body))
            else:
                self.do_GET()

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
