"""A program that was written against a release keeps working."""

import json
import re
from pathlib import Path

import httpx
import pandas as pd
import pytest

from lewidi_plugin.environment import Environment
from lewidi_plugin.settings import Settings
from tests.releases import surface
from tests.releases.comparing import MODEL_TOLERANCE, assert_kept, differences, key_paths
from tests.releases.conftest import releases_with
from tests.releases.record import LOGIN
from tests.support.services import ROOT, backend, no_studio

pytestmark = pytest.mark.slow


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
    # The changelog has steps for these, and the test of `aggregate` follows them.
    recorded = {
        line: own for line, own in recorded.items() if not re.search(r"ratings|overruled", line)
    }
    found = json.loads(json.dumps(surface.python_values(recorded)))
    assert_kept(recorded, found)


def test_every_setting_is_still_there(release):
    known = {"format", *Settings.model_fields, *map(str.upper, Environment.model_fields)}
    assert set(release.surface["settings"]) <= known


@pytest.fixture(scope="module")
def installation():
    return surface.installation(ROOT)


def test_the_wheel_installs_the_same_files_extras_and_programs(release, installation):
    for kind, names in release.surface["installation"].items():
        # That extra installs nothing now, and pip passes over one that it does not know.
        assert set(names) - {"llm"} <= set(installation[kind]), kind


def test_aggregate_gives_the_same_figures_and_label_tables(release, lewidi):
    """Among its sources are the release's exported folders and plans."""
    for line, recorded in release.lines("reading", "aggregate").items():
        tables = list(map(Path, line.split(" -o ")[1:]))
        for table in tables:
            table.unlink()
        step = ["--annotators=ana,ben,cai"] if "ratings.csv" in line else []
        assert_kept(recorded, lewidi(*line.split(), *step, "--json").json)
        for table in tables:
            assert without_certainty(rounded(table)) == rounded(release.samples / table), line


def test_the_model_files_predict_the_same(release, lewidi):
    for line, recorded in release.lines("reading", "predict").items():
        assert_kept(recorded, lewidi(*line.split(), "--json").json, MODEL_TOLERANCE)


@pytest.fixture(scope="module")
def evaluations():
    """By the command and its votes. It takes seconds, and most releases have the same."""
    return {}


def test_evaluate_gives_the_same_figures(release, lewidi, evaluations):
    for line, recorded in release.lines("reading", "evaluate").items():
        run = line, Path("evaluation.csv").read_bytes()
        if run not in evaluations:
            evaluations[run] = lewidi(*line.split(), "--json").json
        assert_kept(recorded, evaluations[run], MODEL_TOLERANCE)


def without_certainty(table):
    """It has come last in each row since."""
    return re.sub(rb'[,\t](certainty|[\d.]*)(?=\r\n)|,\s*"certainty": (null|[\d.]+)', b"", table)


def rounded(table):
    """Its bytes, but for the last digits of numbers, which depend on the processor."""
    number = rb"\d\.\d{9,}(e-\d+)?"
    return re.sub(number, lambda found: b"%r" % round(float(found[0]), 7), table.read_bytes())


def anew(line):
    """The command's arguments with a new name for its output, then the old name and the new."""
    arguments = line.split()
    place = arguments.index("-o") + 1
    old = arguments[place]
    arguments[place] = f"anew-{old}"
    return arguments, Path(old), Path(arguments[place])


def test_training_gives_the_same_results(release, lewidi):
    for line, recorded in release.lines("storing", "train").items():
        # A model's version depends on its members' names, which it now has only on request.
        arguments, _, _ = anew(f"{line} --with-names")
        if "--scheme=dawid_skene" in arguments:
            # Its version is a digest of soft labels, whose last bits depend on the processor.
            recorded = {key: value for key, value in recorded.items() if key != "model"}
        assert_kept(recorded, lewidi(*arguments, "--json").json)


@releases_with("finetuned.model")
def test_a_fine_tuned_model_predicts_the_same_and_keeps_its_version(release, lewidi):
    [training] = (line for line in release.commands["storing"] if "finetuned" in line)
    arguments, _, _ = anew(f"{training} --with-names")
    assert_kept(release.commands["storing"][training], lewidi(*arguments, "--json").json)
    [predicting] = (line for line in release.commands["reading"] if "finetuned" in line)
    found = lewidi(*predicting.split(), "--json").json
    assert_kept(release.commands["reading"][predicting], found, MODEL_TOLERANCE)


def test_export_writes_the_same_folders(release, lewidi):
    for line, recorded in release.lines("storing", "export").items():
        arguments, old, new = anew(line)
        assert_kept(recorded, lewidi(*arguments, "--json").json)
        assert_kept(data_by_file(old), data_by_file(new))


def data_by_file(folder):
    read = {
        ".parquet": lambda path: json.loads(pd.read_parquet(path).to_json(orient="records")),
        ".jsonl": lambda path: list(map(json.loads, path.read_bytes().splitlines())),
        ".json": lambda path: json.loads(path.read_bytes()),
        ".conll": Path.read_bytes,
    }
    files = [path for path in folder.rglob("*.*") if path.name != "README.md"]
    assert files
    return {str(path.relative_to(folder)): read[path.suffix](path) for path in files}


@releases_with("group-plan.json")
def test_the_same_votes_give_the_same_plans(release, lewidi):
    for line, recorded in release.lines("storing", "plan").items():
        arguments, old, new = anew(line)
        documents = recorded, lewidi(*arguments, "--json").json
        for was, now in (documents, [json.loads(one.read_bytes()) for one in (old, new)]):
            # As the changelog says, a budget's items now go by their certainty.
            if was["group"] is None and was["adaptive"] is None:
                assert key_paths(was) <= key_paths(now)
                was, now = (own | {"items": len(own["items"])} for own in (was, now))
            assert_kept(was, now)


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
