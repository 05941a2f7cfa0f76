"""Rewrite the pinned requirements. Run it in .venv after changing a dependency."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TORCH = "torch==2.13.0"
LABEL_STUDIO = "label-studio==1.23.2"

# These come with PyPI's CUDA build of torch, which run.py and the Dockerfile do not install.
CUDA = re.compile(r"(nvidia|cuda|triton)[-=]")


def pin(target: str, wanted: str, *arguments: str) -> None:
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", *arguments, "--quiet"]
    command += ["--universal", "--python-version=3.11", "--no-header", "--no-annotate"]
    # uv keeps the versions of the file that it writes to, so one new package moves no others.
    command += ["--output-file", target]
    subprocess.run(command, input=wanted, text=True, cwd=ROOT, check=True)
    pins = (ROOT / target).read_text(encoding="utf-8").splitlines()
    lines = ["# Written by scripts/pin.py.", *(pin for pin in pins if not CUDA.match(pin))]
    (ROOT / target).write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    pin("requirements/test.txt", TORCH, "pyproject.toml", "--all-extras", "--group=dev")
    extras = [f"--extra={name}" for name in ("pretrained", "postgres")]
    pin("requirements/run.txt", TORCH, "pyproject.toml", *extras)
    pin("lewidi_plugin/demo/label-studio.txt", LABEL_STUDIO)
