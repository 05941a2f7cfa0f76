"""A project's settings hold in every folder, and one installation keeps it."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from lewidi_plugin.demo.servers import free_port
from lewidi_plugin.environment import Environment
from lewidi_plugin.stats.planning.plans import Plan
from lewidi_plugin.store.store import Store
from tests.support.services import LEWIDI, started


@pytest.fixture
def project(studio, lewidi, settings):
    groups = {"kaitiaki": [studio.people[2].email]}
    settings(groups=groups, adjudicators=[studio.owner.email], write_balanced=True)
    project = studio.project("pos pos neg", "neg neg pos")
    studio.owner.vote(project.ids[0], "neu")
    assert lewidi("sync", project.id).status == 0
    return project


@pytest.fixture
def elsewhere(project, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")


def regard(lewidi, project, *options):
    return lewidi("aggregate", "--project", project.id, *options, "--json").json["controls"][
        "regard"
    ]


def test_the_settings_hold_in_another_folder(lewidi, project, elsewhere, tmp_path, monkeypatch):
    before = project.tasks()

    def assert_they_hold():
        found = regard(lewidi, project)
        assert (list(found["groups"]), found["counts"]["rulings"]) == (["kaitiaki", "rest"], 1)
        assert lewidi("sync", project.id, "--json").json["written"] == 0

    assert_they_hold()
    Path("lewidi.toml").write_text("min_votes = 2")
    for command in (["sync"], ["aggregate", "--project"], ["export", "-o", "out", "--project"]):
        assert (
            "differs from that in `adjudicators`, `groups`"
            in lewidi(*command, project.id).refusal()
        )
    Path("lewidi.toml").unlink()

    Path("try.toml").write_text("groups = {}\nadjudicators = []")
    with monkeypatch.context() as patch:
        patch.setenv("LEWIDI_CONFIG", "try.toml")
        assert regard(lewidi, project)["groups"] == {}
    (tmp_path / "lewidi.toml").unlink()
    assert_they_hold()
    assert "is gone, so the settings of the last sync apply" in lewidi("doctor", project.id).out
    assert project.tasks() == before


def test_a_second_installation_writes_nothing_until_it_takes_over(
    lewidi, project, elsewhere, tmp_path, monkeypatch, traffic
):
    monkeypatch.setenv("LEWIDI_DATA_DIR", "second")
    traffic.clear()
    for command in (
        "sync",
        "reopen --top=1 -y",
        "prelabel",
        "disconnect -y",
        "connect",
    ):
        refusal = lewidi(*command.split(), project.id).refusal()
        assert "LEWIDI_DATA_DIR" in refusal
        assert f"lewidi sync {project.id} --take-over" in refusal
    assert traffic.writes == []
    assert "groups and adjudicators" in lewidi("aggregate", "--project", project.id).refusal()
    assert "kaitiaki" not in project.get()["description"]

    shutil.copy(tmp_path / "lewidi.toml", ".")
    assert regard(lewidi, project)["counts"]["rulings"] == 1
    assert lewidi("sync", project.id).status == 2
    assert lewidi("sync", project.id, "--take-over", "--json").json["written"] == 0
    assert lewidi("sync", project.id).status == 0

    monkeypatch.setenv("LEWIDI_DATA_DIR", str(tmp_path / "data"))
    assert "Another installation" in lewidi("sync", project.id).refusal()


def test_nobody_else_estimates_without_the_plans(studio, lewidi, monkeypatch):
    project = studio.project("pos neg", "pos neg", overlap=2)
    lewidi("reopen", project.id, "--budget=1", "--yes")
    monkeypatch.setenv("LEWIDI_DATA_DIR", "second")
    assert "depend on rulings, plans" in lewidi("aggregate", "--project", project.id).refusal()


def test_a_moved_database_is_the_same_and_a_lost_one_needs_the_settings(
    lewidi, project, tmp_path, monkeypatch
):
    shutil.move("data", "moved")
    with monkeypatch.context() as patch:
        patch.setenv("LEWIDI_DATA_DIR", str(tmp_path / "moved"))
        assert lewidi("sync", project.id).status == 0
    shutil.move("lewidi.toml", "aside.toml")
    assert "This database has lost project" in lewidi("sync", project.id).refusal()
    shutil.move("aside.toml", "lewidi.toml")
    assert lewidi("sync", project.id, "--json").json["written"] == 0


def test_two_reopenings_at_once_store_one_plan(studio, lewidi, monkeypatch):
    project = studio.project(*["pos neg"] * 4, overlap=2)

    def let_another_come_first(_):
        with started([*LEWIDI, "reopen", str(project.id), "--budget=2", "--yes"]) as other:
            assert other.process.wait(120) == 0

    monkeypatch.setattr("lewidi_plugin.cli.reopen.confirm", let_another_come_first)
    assert "has just made a plan" in lewidi("reopen", project.id, "--budget=2").err
    with closing(Store(Environment.read())) as store:
        assert store.plans.count(project.id) == 1
    assert sorted(task["overlap"] for task in project.tasks()) == [2, 2, 3, 3]


def test_a_failed_connect_changes_nothing(studio, lewidi):
    project = studio.project("pos")
    before = Path("lewidi.toml").read_text()
    nobody = f"http://127.0.0.1:{free_port()}"
    run = lewidi("connect", project.id, "--url", nobody, "--group=g=ann1@example.com", "--yes")
    assert "cannot reach the backend" in run.err
    assert Path("lewidi.toml").read_text() == before
    assert studio.owner("GET", "ml/", project=project.id) == []


def test_another_servers_project_of_the_same_id_costs_no_plan():
    plan = Plan(control="label", items=[])
    with closing(Store(Environment.read())) as store:
        store.projects.identify(3, "1000")
        store.plans.add(3, plan)
        store.projects.identify(3, "2000")
        assert store.plans.load(3) == []
        store.projects.identify(3, "1000")
        assert store.plans.load(3) == [plan]


def test_a_table_of_people_in_the_settings_makes_a_projects_groups(
    studio, lewidi, settings, tmp_path, monkeypatch
):
    def write_people(*sides):
        rows = (f"{one.email},{side}\n" for one, side in zip(studio.people, sides, strict=False))
        (tmp_path / "people.csv").write_text("annotator,side\n" + "".join(rows))

    def balanced():
        assert lewidi("sync", project.id).status == 0
        return project.results()[0]["soft"]["balanced"]["Negative"]

    write_people("out", "out", "in")
    settings(people="people.csv", group_by="side", write_balanced=True)
    project = studio.project("pos pos neg")
    assert balanced() == 0.5

    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert regard(lewidi, project)["groups"]["in"]["members"] == [studio.people[2].email]
    write_people("out", "in", "in")
    assert balanced() == 0.25
    assert "`group_by` makes" in lewidi("connect", project.id, "--group=g=1").refusal()
