"""The release's own code connects and syncs a project, and today's takes over."""

import json
from pathlib import Path

import pytest

from tests.releases import scenario
from tests.releases.checkout import Checkout, is_in_history
from tests.releases.comparing import assert_kept, key_paths
from tests.releases.record import new_project
from tests.support.services import backend, no_studio


def test_a_project_goes_on_with_nothing_lost_or_retrained(
    release, studio, lewidi, traffic, tmp_path
):
    if not is_in_history(release.commit):
        pytest.skip("this copy of the project lacks the release's commit")
    old = Checkout(release.commit, tmp_path / "old")
    release.write_settings()
    config, set_up = Path("config.xml").read_text(), release.project.get("set_up", {})
    project = new_project(studio, exported_tasks(), config, **set_up)
    # This backend only answers Label Studio. It cannot call back, so it syncs nothing.
    with backend(LEWIDI_DATA_DIR="unused", **no_studio()) as server:
        old.lewidi("connect", project.id, "--url", server.url, "--yes")
        if plan := release.project.get("plan"):
            scenario.carry_out_live_plan(old, plan, project, studio.people[2])
        assert old.json("sync", project.id)["written"] > 0

        before, listed = project.tasks(), project.contested()
        taken_over = lewidi("sync", project.id, "--json").json
        assert taken_over["trained"] in ([], ["words"]), "no release has trained on spans"
        assert_kept(without_stamps(before), without_stamps(project.tasks()))
        assert project.contested() == listed
        assert len(project.views()) == 3, "the tabs are known again"
        traffic.clear()
        lewidi("sync", project.id)
        assert traffic.writes == []

        for line, recorded in release.project["commands"].items():
            arguments = line.format(project=project.id, backend=server.url).split()
            run = lewidi(*arguments, "--json")
            assert stable_keys(recorded) <= stable_keys(json.loads(run.out)), line


def exported_tasks():
    """To import again. On every test server, the first accounts have the same ids."""
    return [
        {
            "data": task["data"],
            "annotations": [
                {key: annotation[key] for key in ("completed_by", "result")}
                for annotation in sorted(task["annotations"], key=lambda one: one["id"])
            ],
        }
        for task in json.loads(Path("export.json").read_bytes())
    ]


def without_stamps(tasks):
    kept = ("id", "data", "meta", "annotations", "overlap", "is_labeled")
    return [{key: task[key] for key in kept} for task in tasks]


def stable_keys(document):
    """Which tasks are blind goes by their ids, and so does whether anchoring can be measured."""
    return {path for path in key_paths(document) if ".anchoring" not in path}
