"""A program that was written against a release keeps working."""

import json
import re
from pathlib import Path

import httpx
import pytest

from lewidi_plugin.settings import Environment, Settings
from tests.releases import surface
from tests.releases.comparing import assert_kept, differences
from tests.releases.record import LOGIN
from tests.support.services import ROOT, backend, no_studio

#: Models compute in single precision, and the default encoder with 8-bit integers, so their
#: figures differ a little between processors.
MODEL_TOLERANCE = 0.02


def test_the_comparison_notices_what_is_lost_and_allows_what_is_added():
    recorded = {"kept": 1.0, "moved": [0.5], "renamed": "a"}
    found = {"kept": 1.0, "moved": [0.6], "new": "a"}
    assert list(differences(recorded, found)) == [
        ".moved[0] was 0.5, and is 0.6",
        ".renamed is gone",
    ]


def test_every_command_and_flag_is_still_there(release, lewidi):
    found = surface.flags_by_command(lambda *command: lewidi(*command, "--help").out)
    for command, flags in release.surface["flags"].items():
        assert set(flags) <= set(found[command]), command


def test_every_python_name_takes_the_same_arguments(release):
    assert_kept(release.surface["python"]["signatures"], surface.python_signatures())


def test_python_gives_the_same_figures(release):
    recorded = release.surface["python"]["values"]
    found = json.loads(json.dumps(surface.python_values(recorded)))
    assert_kept(recorded, found)


def test_every_setting_is_still_there(release):
    known = {"format", *Settings.model_fields, *map(str.upper, Environment.model_fields)}
    assert set(release.surface["settings"]) <= known


def test_the_wheel_installs_the_same_files_extras_and_programs(release):
    found = surface.installation(ROOT)
    for kind, names in release.surface["installation"].items():
        assert set(names) <= set(found[kind]), kind


@pytest.mark.parametrize("command", ["aggregate", "predict", "evaluate"])
def test_commands_give_the_same_figures(release, lewidi, command):
    """Among their sources are the release's exported folder and its model files."""
    tolerance = 1e-6 if command == "aggregate" else MODEL_TOLERANCE
    lines = [line for line in release.commands["reading"] if line.startswith(command)]
    assert lines
    for line in lines:
        found = lewidi(*line.split(), "--json").json
        assert_kept(release.commands["reading"][line], found, tolerance)


def test_label_tables_are_the_same(release, lewidi):
    lines = [line for line in release.commands["reading"] if " -o " in line]
    assert lines
    for line in lines:
        table = Path(line.split()[-1])
        table.unlink()
        lewidi(*line.split())
        assert rounded(table) == rounded(release.samples / table), line


def rounded(table):
    """Its bytes, but for the last digits of numbers, which depend on the processor."""
    number = rb"\d\.\d{9,}(e-\d+)?"
    return re.sub(number, lambda found: b"%r" % round(float(found[0]), 7), table.read_bytes())


def test_training_and_export_give_the_same_results(release, lewidi):
    for line, recorded in release.commands["storing"].items():
        arguments = line.split()
        arguments[arguments.index("-o") + 1] += "-anew"
        if "--scheme=dawid_skene" in arguments:
            # Its version is a digest of soft labels, whose last bits depend on the processor.
            recorded = {key: value for key, value in recorded.items() if key != "model"}
        assert_kept(recorded, lewidi(*arguments, "--json").json)


def test_every_route_answers_the_same_from_the_stored_database(release):
    release.install()
    with (
        backend(BASIC_AUTH_PASS=LOGIN[1], **no_studio()) as server,
        httpx.Client(base_url=server.url, auth=LOGIN, timeout=60) as http,
    ):
        for call in release.project["calls"]:
            response = http.request(**call["request"])
            assert response.status_code == 200, call["request"]["url"]
            if call["answer"] is not None:
                assert_kept(call["answer"], response.json(), MODEL_TOLERANCE)
