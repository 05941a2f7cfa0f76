"""Servers that run for as long as a `with` block, among them a Label Studio of our own.

Label Studio's pins need an environment apart from ours.
"""

import hashlib
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import httpx
import platformdirs
from filelock import FileLock

from lewidi_plugin.errors import InputError, LewidiError
from lewidi_plugin.logs import log

START_SECONDS = 300

EMAIL = "demo@example.com"
#: The newest that Label Studio installs on.
NEWEST_PYTHON = (3, 13)

_PINS = Path(__file__).with_name("label-studio.txt")
_LOGGED_CHARACTERS = 2_000
_DATABASE = "label_studio.sqlite3"
# Nothing else is inherited: a variable such as POSTGRE_HOST would point it at someone's real data.
_INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "SYSTEMROOT", "USERPROFILE")
_SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
    "ML_BLOCK_LOCAL_IP": "false",
    "SSRF_PROTECTION_ENABLED": "false",
    "LOG_LEVEL": "WARNING",
}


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


@dataclass(frozen=True)
class LocalStudio:
    url: str
    password: str
    token: str
    process: "subprocess.Popen[bytes]"


@contextmanager
def local_studio(
    folder: Path, port: int | None = None, settings: Mapping[str, str] | None = None
) -> Iterator[LocalStudio]:
    """A new server on loopback, with its data in `folder` and one account, `EMAIL`."""
    # Label Studio would silently take the next port if this one were busy.
    port = free_port(port)
    home = installed_studio()
    folder.mkdir(parents=True)
    shutil.copy(home / "migrated" / _DATABASE, folder)
    url = f"http://127.0.0.1:{port}"
    password = secrets.token_hex(6)
    token = secrets.token_hex(20)
    environment = _environment(folder) | {
        "LABEL_STUDIO_USERNAME": EMAIL,
        "LABEL_STUDIO_PASSWORD": password,
        "LABEL_STUDIO_USER_TOKEN": token,
    }
    command = [_program(home), "start", "--no-browser", "--enable-legacy-api-token"]
    command += ["--internal-host", "127.0.0.1", "--port", str(port), "--host", url]
    with (
        (folder / "server.log").open("w+b") as output,
        running(command, environment | dict(settings or {}), folder, output) as process,
    ):
        try:
            wait_until_healthy("Label Studio", url, process)
        except LewidiError:
            log.error(
                "%s", (folder / "server.log").read_text(errors="replace")[-_LOGGED_CHARACTERS:]
            )
            raise
        yield LocalStudio(url, password, token, process)


def installed_studio() -> Path:
    """A cached installation, with a migrated database that spares each start most of a minute."""
    version = hashlib.sha256(_PINS.read_bytes() + sys.version.encode()).hexdigest()[:12]
    home = platformdirs.user_cache_path("lewidi", ensure_exists=True) / f"label-studio-{version}"
    with FileLock(f"{home}.lock"):
        if not (home / "ready").exists():
            log.info("Installing Label Studio in %s. This takes a minute or two, once.", home)
            shutil.rmtree(home, ignore_errors=True)
            (home / "migrated").mkdir(parents=True)
            uv = [sys.executable, "-m", "uv", "--no-config"]
            venv = str(home / "venv")
            _run([*uv, "venv", "--python", _python(), venv], os.environ)
            _run(
                [*uv, "pip", "install", "--python", venv, "--no-deps", "-r", str(_PINS)], os.environ
            )
            # Any command migrates the database first.
            _run([_program(home), "version"], _environment(home / "migrated"))
            (home / "ready").touch()
    return home


def _python() -> str:
    """Ours, or else a version for uv to find or download."""
    if sys.version_info[:2] <= NEWEST_PYTHON:
        return sys.executable
    version = ".".join(map(str, NEWEST_PYTHON))
    log.info("Label Studio needs Python %s or older, so uv gives it that.", version)
    return version


def _run(command: list[str], environment: Mapping[str, str]) -> None:
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        log.error("%s", done.stderr[-_LOGGED_CHARACTERS:])
        raise LewidiError("Installing Label Studio failed. See the output above, and try again.")


def _program(home: Path) -> str:
    return str(home / "venv" / ("Scripts" if os.name == "nt" else "bin") / "label-studio")


def _environment(folder: Path) -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return inherited | _SETTINGS | {"LABEL_STUDIO_BASE_DATA_DIR": str(folder)}
