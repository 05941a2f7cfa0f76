"""The rulings that lewidi keeps for a project, with no adjudicator's account."""

from pathlib import Path

import pytest

from lewidi_plugin import load


@pytest.fixture
def project(studio, lewidi):
    project = studio.project("pos pos neg", "neg neg pos")
    lewidi("sync", project.id)
    given = ["--item", project.ids[0], "--label=Neutral", "--note=A hunch", "--author=Mere"]
    assert lewidi("rule", "--project", project.id, *given).status == 0
    return project


def ruling(lewidi, *source, place=0):
    item = lewidi("aggregate", *source, "--json").json["controls"]["regard"]["items"][place]
    return item.get("ruling")


def test_a_copy_reaches_the_task_and_the_export_without_author_or_note(lewidi, project):
    before = [(task["annotations"], task["overlap"]) for task in project.tasks()]
    lewidi("sync", project.id)
    assert [one["hard"]["final"] for one in project.results()] == ["Neutral", "Negative"]
    assert [(task["annotations"], task["overlap"]) for task in project.tasks()] == before
    exported = project.export(Path("export.json"))
    assert "Mere" not in exported.read_text()
    assert "hunch" not in exported.read_text()
    # Without the config, an export has the aliases.
    assert ruling(lewidi, exported)["label"] == "neu"
    assert lewidi("sync", project.id, "--json").json["written"] == 0

    load(project=project.id)["regard"].rule(project.ids[0], None)
    lewidi("sync", project.id)
    assert "ruling" not in project.results()[0]


def test_a_deleted_vote_makes_it_stale(studio, lewidi, project):
    studio.owner("DELETE", f"annotations/{project.tasks()[0]['annotations'][0]['id']}/")
    assert ruling(lewidi, "--project", project.id)["stale"] is True


def test_an_annotator_cannot_rule_by_editing_the_copy(studio, lewidi, project):
    lewidi("sync", project.id)
    meta = project.tasks()[0]["meta"]
    meta["lewidi"]["controls"]["regard"]["ruling"] |= {"label": "Other", "ruled_at": "2099-01-01"}
    for task in project.ids:
        studio.people[0]("PATCH", f"tasks/{task}/", {"meta": meta})
    lewidi("sync", project.id)
    first, second = project.results()
    assert (first["ruling"]["label"], second.get("ruling")) == ("Neutral", None)


def test_disconnect_loses_none(lewidi, project):
    lewidi("sync", project.id)
    assert lewidi("disconnect", project.id, "--yes").status == 0
    assert project.results() == [None, None]
    kept = ruling(lewidi, "--project", project.id)
    assert (kept["label"], kept["by"], kept["note"]) == ("Neutral", "Mere", "A hunch")
    lewidi("sync", project.id)
    assert project.results()[0]["hard"]["final"] == "Neutral"


def test_an_installation_that_takes_over_has_them_from_the_tasks(lewidi, project, monkeypatch):
    lewidi("sync", project.id)
    monkeypatch.setenv("LEWIDI_DATA_DIR", "second")
    refused = lewidi("rule", "--project", project.id, "--item", project.ids[1], "--label=Other")
    assert "another installation" in refused.refusal()
    assert lewidi("sync", project.id, "--take-over", "--json").json["written"] == 0
    assert ruling(lewidi, "--project", project.id)["label"] == "Neutral"
