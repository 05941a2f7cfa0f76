"""`lewidi connect` without an id, on a terminal, and the flags that answer its questions."""

import os
import pty
import tomllib
from pathlib import Path

import pytest

from lewidi_plugin.project.saved_settings import saving_project_settings
from tests.support.services import backend, no_studio


@pytest.fixture
def on_a_terminal(lewidi, monkeypatch):
    def run(*arguments, answers):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, "".join(f"{answer}\n" for answer in answers).encode() + b"\x04")
        with os.fdopen(terminal) as typed:
            finished = lewidi(*arguments, stdin=typed)
        os.close(keyboard)
        return finished

    return run


@pytest.fixture
def serving(studio, monkeypatch):
    with backend(LEWIDI_DATA_DIR="unused", **no_studio()) as server:
        monkeypatch.setenv("PORT", server.url.rpartition(":")[2])
        yield server


def saved(project):
    return tomllib.loads(Path("lewidi.toml").read_text())["projects"][str(project.id)]


def test_from_the_list_of_projects_to_the_address_of_the_pages(studio, serving, on_a_terminal):
    Path("lewidi.toml").write_text('# Ours.\npretrained = "none"  # for now\n')
    project = studio.project("pos", overlap=1, title="Bias pilot")
    answers = [
        *["0", project.id],
        *["many", ""],
        *["community", "nobody@example.com", studio.people[2].id, ""],
        *["ann3@example.com", studio.owner.id],
        *["y", "y", ""],
        "y",
    ]
    run = on_a_terminal("connect", answers=answers)
    assert run.status == 0, run.err
    for shown in ("Bias pilot (1 task)", "ann2@example.com", "annotators too", "second account"):
        assert shown in run.err
    assert run.out.rstrip().endswith(f"{serving.url}/projects/{project.id}/")
    assert project.get()["maximum_annotations"] == 3
    assert saved(project) == {
        "groups": {"community": ["ann3@example.com"]},
        "adjudicators": [studio.owner.email],
        "columns": True,
        "write_balanced": True,
        "overruled_tab": False,
    }
    assert Path("lewidi.toml").read_text().startswith('# Ours.\npretrained = "none"  # for now\n')

    before = Path("lewidi.toml").read_text()
    assert on_a_terminal("connect", answers=[project.id, "", "", "", ""]).status == 0
    assert Path("lewidi.toml").read_text() == before, "Enter keeps everything"

    assert on_a_terminal("connect", answers=[project.id, "5"]).status == 2
    assert project.get()["maximum_annotations"] == 3, "nothing changes before the last answer"


def test_flags_answer_every_question_and_without_them_no_file_is_written(studio, serving, lewidi):
    Path("lewidi.toml").unlink()
    project = studio.project("pos")
    run = lewidi("connect", project.id)
    assert "a click on a row" in run.err
    assert not Path("lewidi.toml").exists()
    assert "unknown here" in lewidi("connect", project.id, "--adjudicator=nobody").refusal()
    assert not Path("lewidi.toml").exists()

    flags = ["--group=g=ann1@example.com", "--adjudicator=ann2@example.com", "--no-columns"]
    assert lewidi("connect", project.id, *flags).status == 0
    assert saved(project) == {
        "groups": {"g": ["ann1@example.com"]},
        "adjudicators": ["ann2@example.com"],
        "columns": False,
    }

    for flag in ("--group=h=ann3@example.com", "--adjudicator=ann3@example.com"):
        before = saved(project)
        assert "replaces what is saved" in lewidi("connect", project.id, flag, answer="n\n").err
        assert saved(project) == before


def test_the_chain_is_checked_before_any_question_about_people(studio, on_a_terminal, monkeypatch):
    monkeypatch.setenv("PORT", no_studio()["LABEL_STUDIO_URL"].rpartition(":")[2])
    run = on_a_terminal("connect", answers=[studio.project("pos").id])
    assert run.status == 1
    assert "Start `lewidi serve`" in run.err
    assert "The accounts" not in run.err


def test_a_script_without_an_id_is_refused(lewidi):
    assert "Give the project's ID" in lewidi("connect").refusal()


@pytest.mark.parametrize(
    "before",
    [
        "",
        "# A note\nmin_votes = 3 # why",
        "# A note\r\n[projects.3] # why\r\nties = 'none'\r\n",
        "\ufeff# A note\n[projects.3.groups]\nold = ['x'] # why\ng = ['a']\n[projects.4]\n",
        "# A note\n[projects.3.controls.tone]\nthreshold = 2 # why\n[controls.x]\n[projects.4]\n",
        "# A note\n[projects.3]\ngroups.old = ['x'] # why\ngroups.g = ['b']\n",
        "# A note\n[projects.3]\ngroups = { old = ['x'] } # why\n",
        "# A note\n[projects.3]\nadjudicators = [\n  'a', # why\n]\n",
        "# A note\nprojects.3.groups.old = ['x']\nprojects.3.groups.older = ['y'] # why\n",
        "# A note\nprojects = { 4 = { columns = true } } # why\n",
        "# A note\nprojects.3.columns = false # why\n",
        "# A note\n[projects.3]\ngroups.old = ['x']\ncolumns = false # why\n",
    ],
)
def test_saving_keeps_the_comments_and_the_other_keys(before):
    Path("lewidi.toml").write_bytes(before.encode())
    values = {"groups": {"Ngāi Tahu": ["a"], "g": ["a"]}, "adjudicators": ["b"], "columns": True}
    with saving_project_settings(Path("lewidi.toml"), 3, values):
        assert Path("lewidi.toml").read_bytes() == before.encode()
    after = Path("lewidi.toml").read_text("utf-8")
    expected = tomllib.loads(before.removeprefix("\ufeff"))
    expected.setdefault("projects", {}).setdefault("3", {}).update(values)
    assert tomllib.loads(after) == expected
    assert ("# A note" in after) == bool(before)
    assert ("# why" in after) == bool(before)
