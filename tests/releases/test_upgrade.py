"""The release's own code connects and syncs a project, and today's takes over."""

import json
import shutil

import pytest

from tests.releases import scenario
from tests.releases.checkout import Checkout, is_in_history
from tests.releases.comparing import assert_kept, key_paths
from tests.support.services import backend, no_studio


def test_a_project_goes_on_with_nothing_lost_or_retrained(
    release, studio, lewidi, traffic, tmp_path
):
    if not is_in_history(release.commit):
        pytest.skip("this copy of the project lacks the release's commit")
    old = Checkout(release.commit, tmp_path / "old")
    shutil.copy("settings.toml", "lewidi.toml")
    project = studio.project(*scenario.studio_tasks(studio.people), config=scenario.CONFIG)
    # This backend only answers Label Studio. It cannot call back, so it syncs nothing.
    with backend(LEWIDI_DATA_DIR="unused", **no_studio()) as server:
        old.lewidi("connect", project.id, "--url", server.url, "--yes")
        assert old.json("sync", project.id)["written"] > 0

        before, listed = project.tasks(), project.contested()
        taken_over = lewidi("sync", project.id, "--json").json
        assert taken_over["trained"] == []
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


def without_stamps(tasks):
    kept = ("id", "data", "meta", "annotations", "overlap", "is_labeled")
    return [{key: task[key] for key in kept} for task in tasks]


def stable_keys(document):
    """Which tasks are blind goes by their ids, and so does whether anchoring can be measured."""
    return {path for path in key_paths(document) if ".anchoring" not in path}
