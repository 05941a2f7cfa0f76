"""Servers that run for as long as a `with` block."""

import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import httpx

from lewidi_plugin.errors import InputError, LewidiError

START_SECONDS = 300


def free_port(wanted: int | None = None) -> int:
    try:
        with socket.create_server(("127.0.0.1", wanted or 0)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise InputError(f"Cannot use port {wanted}: {error.strerror}. Choose another.") from None


@contextmanager
def running(
    command: Sequence[str | Path],
    environment: Mapping[str, str],
    folder: Path,
    output: IO[bytes] | None = None,
) -> Iterator["subprocess.Popen[bytes]"]:
    # In a session of its own, so that Ctrl-C reaches only us and servers stop in order.
    process = subprocess.Popen(
        command,
        env=environment,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        try:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(15)
        finally:
            process.kill()
            process.wait()


def wait_until_healthy(name: str, url: str, process: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.HTTPError):
                if client.get(f"{url}/health").is_success:
                    return
            time.sleep(0.2)
    raise LewidiError(f"{name} did not start. See its output above, and try again.")
