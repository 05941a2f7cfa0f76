"""Install the pinned requirements into .venv, then run the demo or the checks and tests.

    python scripts/run.py demo [options of `lewidi demo`]
    python scripts/run.py test [options of pytest]

It needs nothing but Python 3.11 or newer.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
TOOLS = VENV / ("Scripts" if os.name == "nt" else "bin")
CPU_WHEELS = "https://download.pytorch.org/whl/cpu"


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


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("lewidi needs Python 3.11 or newer.")
    # The installs leave compiling to the first import, which must be allowed to save its work.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if "PIP_INDEX_URL" in os.environ:
        os.environ.setdefault("UV_DEFAULT_INDEX", os.environ["PIP_INDEX_URL"])
    if arguments[:1] == ["demo"]:
        install(ROOT / "requirements" / "run.txt")
        os.execv(TOOLS / "lewidi", ["lewidi", *arguments])
    elif arguments[:1] == ["test"]:
        install(ROOT / "requirements" / "test.txt")
        run("ruff", "check")
        run("ruff", "format", "--check")
        run("mypy")
        run("lint-imports")
        run("pytest", "--numprocesses=2", "--dist=worksteal", *arguments[1:])
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
