"""Install the pinned requirements into .venv, then run the demo or the checks and tests.

    python scripts/run.py demo [options of `lewidi demo`]
    python scripts/run.py test [options of pytest]
    python scripts/run.py quick [options of pytest]    only the tests that need no service

It needs nothing but Python 3.11 or newer.
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
TOOLS = VENV / ("Scripts" if os.name == "nt" else "bin")
CPU_WHEELS = "https://download.pytorch.org/whl/cpu"
INSTALL_LABEL_STUDIO = "from lewidi_plugin.demo.servers import installed_studio; installed_studio()"


def run(tool: str, *arguments: str) -> None:
    if status := subprocess.call([str(TOOLS / tool), *arguments], cwd=ROOT):
        sys.exit(status)


def install(requirements: Path) -> None:
    wanted = requirements.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    installed, digest = VENV / "installed", hashlib.sha256(wanted + bytes(ROOT)).digest()
    if installed.exists() and installed.read_bytes() == digest:
        return
    print(f"Installing {requirements.relative_to(ROOT)} into .venv", flush=True)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    lines = requirements.read_text(encoding="utf-8").splitlines()
    pins = {line.partition("==")[0]: line for line in lines}
    pip = ("-m", "pip", "install", "--quiet", "--no-compile")
    run("python", *pip, pins["uv"])
    if sys.platform == "linux" and not {"PIP_INDEX_URL", "PIP_FIND_LINKS"} & set(os.environ):
        # PyPI's torch for Linux brings gigabytes of CUDA.
        run("python", *pip, "--no-deps", "--index-url", CPU_WHEELS, pins["torch"])
    else:
        run("python", *pip, "--constraint", str(requirements), pins["torch"])
    uv = ("pip", "install", "--quiet", "--no-deps", "--python", str(VENV))
    run("uv", *uv, "--requirements", str(requirements), "--editable", ".")
    installed.write_bytes(digest)


def check_and_test(pytest_options: list[str]) -> None:
    install(ROOT / "requirements" / "test.txt")
    # On a new machine this takes a minute or two, which the checks need not wait for.
    installing = subprocess.Popen([TOOLS / "python", "-c", INSTALL_LABEL_STUDIO], cwd=ROOT)
    with installing:
        run("ruff", "check")
        run("ruff", "format", "--check")
        run("mypy")
        run("lint-imports")
    run("pytest", "--numprocesses=3", "--dist=worksteal", *pytest_options)


def test_quickly(pytest_options: list[str]) -> None:
    install(ROOT / "requirements" / "test.txt")
    run("ruff", "check")
    run("pytest", "--numprocesses=2", "--dist=worksteal", "-m", "not slow", *pytest_options)


def demo(options: list[str]) -> None:
    install(ROOT / "requirements" / "run.txt")
    with subprocess.Popen([TOOLS / "lewidi", "demo", *options]) as process:

        def pass_on(*_: object) -> None:
            # Windows sends Ctrl-C to the demo itself, and would kill it before it has tidied up.
            if os.name != "nt":
                process.terminate()

        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, pass_on)
    sys.exit(process.returncode)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("lewidi needs Python 3.11 or newer.")
    # The installs leave compiling to the first import, which must be allowed to save its work.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if "PIP_INDEX_URL" in os.environ:
        os.environ.setdefault("UV_DEFAULT_INDEX", os.environ["PIP_INDEX_URL"])
    commands = {"demo": demo, "test": check_and_test, "quick": test_quickly}
    if not arguments or arguments[0] not in commands:
        sys.exit(__doc__)
    commands[arguments[0]](arguments[1:])


if __name__ == "__main__":
    main(sys.argv[1:])
