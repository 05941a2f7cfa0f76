"""Runs the code of an earlier commit, through its command line only."""

import io
import json
import os
import subprocess
import zipfile

from tests.support.services import LEWIDI, ROOT


def is_in_history(commit):
    command = ["git", "cat-file", "-e", commit]
    return subprocess.run(command, cwd=ROOT, capture_output=True).returncode == 0


class Checkout:
    def __init__(self, commit, folder):
        archive = subprocess.check_output(["git", "archive", "--format=zip", commit], cwd=ROOT)
        with zipfile.ZipFile(io.BytesIO(archive)) as files:
            files.extractall(folder)
        self.folder = folder
        #: These make a Python process import this commit's code and not the installed one.
        self.variables = {"PYTHONPATH": str(folder)}

    def output(self, command):
        return subprocess.check_output(command, env=os.environ | self.variables, text=True)

    def lewidi(self, *arguments):
        return self.output([*LEWIDI, *map(str, arguments)])

    def json(self, *arguments):
        return json.loads(self.lewidi(*arguments, "--json"))
