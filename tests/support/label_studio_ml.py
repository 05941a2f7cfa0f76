"""Installs label-studio-ml 2, which is not on PyPI and needs a newer Flask than version 1."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs
import pytest
from filelock import FileLock

#: What it needs that the tests' own environment lacks, or has in an older version.
PINS = [
    "blinker==1.9.0",
    "flask==3.1.3",
    "itsdangerous==2.2.0",
    "jinja2==3.1.6",
    "semver==3.0.4",
    "werkzeug==3.1.9",
]


def installed_version_2(source):
    """A cached folder for PYTHONPATH, with the command in its `bin`."""
    if not source.is_dir():
        pytest.skip(f"label-studio-ml 2 is not in {source}")
    code = [path.read_bytes() for path in sorted(source.rglob("*.py"))]
    version = hashlib.sha256(repr([code, PINS, sys.executable]).encode()).hexdigest()[:12]
    home = platformdirs.user_cache_path("lewidi", ensure_exists=True) / f"label-studio-ml-{version}"
    with FileLock(f"{home}.lock"), tempfile.TemporaryDirectory() as scratch:
        if not (home / "ready").exists():
            shutil.rmtree(home, ignore_errors=True)
            # Building writes into the source's folder.
            copy = shutil.copytree(source, Path(scratch, "source"))
            install = [sys.executable, "-m", "uv", "--no-config", "pip", "install", "--no-deps"]
            where = ["--python", sys.executable, "--target", home]
            subprocess.run([*install, *where, *PINS, copy], check=True)
            (home / "ready").touch()
    return home
