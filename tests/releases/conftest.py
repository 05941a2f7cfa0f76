import json
import shutil
import tomllib
from pathlib import Path

import pytest

from tests.releases.record import SAMPLES


class Release:
    """What one release printed and stored. A copy of its samples is the working folder."""

    def __init__(self, commit):
        self.commit = commit
        self.samples = SAMPLES / commit
        self.surface = self._load("surface.json")
        self.commands = self._load("commands.json")
        self.project = self._load("project.json")

    def lines(self, kind, command=""):
        """Its commands with what they printed, but for those that need torch."""
        found = {
            line: printed
            for line, printed in self.commands[kind].items()
            if line.startswith(command) and "finetuned" not in line
        }
        assert found
        return found

    def _load(self, name):
        return json.loads((self.samples / name).read_bytes())

    def install(self):
        """Put its database and settings where lewidi looks for them."""
        Path("data").mkdir()
        shutil.copy(self.samples / "lewidi.sqlite3", "data")
        self.write_settings()

    def write_settings(self):
        """With the changelog's step for those who want balanced labels in their tasks."""
        written = (self.samples / "settings.toml").read_text()
        step = "" if "write_balanced" in tomllib.loads(written) else "write_balanced = true\n"
        Path("lewidi.toml").write_text(step + written)


def releases_with(sample):
    """Marks a test of what only some releases had."""
    commits = sorted(path.parent.name for path in SAMPLES.glob(f"*/{sample}"))
    assert commits, sample
    return pytest.mark.parametrize("release", commits, indirect=True)


@pytest.fixture(params=sorted(folder.name for folder in SAMPLES.iterdir()))
def release(request, own_folder):
    shutil.copytree(SAMPLES / request.param, ".", dirs_exist_ok=True)
    return Release(request.param)
