"""`lewidi connect`, and what every live command says to bad input."""

import pytest

from lewidi_plugin.demo.servers import free_port, local_studio
from lewidi_plugin.project.connect import overlap_warnings
from lewidi_plugin.settings import Settings
from lewidi_plugin.studio.annotations import user_names
from tests.support.services import backend, http_server, no_studio
from tests.support.snapshots import USERS
from tests.support.studio import Server, choice


@pytest.fixture(scope="module")
def url(server, tmp_path_factory):
    """A backend that answers Label Studio. Its jobs go nowhere, so they change no project."""
    folder = tmp_path_factory.mktemp("backend")
    (folder / "lewidi.toml").write_text('pretrained = "none"')
    with backend(folder=folder, LEWIDI_DATA_DIR=str(folder), **no_studio()) as running:
        yield running.url


def backends(project):
    return project.api("GET", "ml/", project=project.id)


def test_connecting_twice_or_at_a_new_address_leaves_one_backend(studio, lewidi, url):
    project = studio.project(overlap=1)
    first = lewidi("connect", project.id, "--url", url, "--json")
    assert (first.json["controls"], first.json["selected"]) == (["regard"], True)
    assert "connect --overlap" in first.err
    moved = url.replace("127.0.0.1", "localhost")
    assert [lewidi("connect", project.id, "--url", u).status for u in (url, moved)] == [0, 0]
    (hook,) = studio.owner("GET", "webhooks/", project=project.id)
    assert (hook["url"], list(hook["headers"])) == (f"{moved}/webhook", ["X-Lewidi-Secret"])
    assert [(b["url"], b["state"]) for b in backends(project)] == [(moved, "CO")]
    assert project.get()["model_version"] == "lewidi"


def test_overlap_says_what_reopens_asks_and_can_be_undone(studio, lewidi, settings, url):
    settings(groups={"community": ["ann2@example.com"]})
    project = studio.project("pos", "pos neg", "pos neg neu", "", overlap=1)
    command = ("connect", project.id, "--url", url, "--overlap", 3)
    assert [lewidi(*command, answer=answer).status for answer in ("", "n\n")] == [2, 1]
    assert (backends(project), project.get()["maximum_annotations"]) == ([], 1)

    run = lewidi(*command, answer="y\n")
    assert "reopens 2 finished tasks" in run.err
    assert "outside 'community' can finish tasks without it" in run.err
    assert "only if you connect with --write-balanced" in run.err
    assert [task["is_labeled"] for task in project.tasks()] == [False, False, True, False]
    undo = run.err.partition("To undo it: lewidi ")[2].splitlines()[0]
    assert lewidi(*undo.split()).status == 0
    assert [task["is_labeled"] for task in project.tasks()] == [True, True, True, False]


def test_an_overlap_that_the_accounts_cannot_reach_is_named():
    [warning] = overlap_warnings(3, Settings(), user_names(USERS[:2]), USERS[:2])
    assert "only 2 accounts can vote" in warning


def test_asks_before_replacing_selected_predictions(studio, lewidi, url):
    project = studio.project(
        {
            "data": {"text": "x"},
            "predictions": [{"model_version": "old", "result": [choice("pos")]}],
        }
    )
    project.patch(model_version="old")
    declined = lewidi("connect", project.id, "--url", url, answer="no\n")
    assert "now see the predictions 'old'" in declined.err
    assert (declined.status, project.get()["model_version"]) == (0, "old")
    lewidi("connect", project.id, "--url", url, "--yes")
    assert project.get()["model_version"] == "lewidi"
    assert len(project.tasks()[0]["predictions"]) == 1


def test_names_a_backend_that_is_in_the_way(studio, lewidi, url):
    project = studio.project()
    with http_server(lambda _: (200, {}, b'{"model_version": "theirs"}')) as other:
        studio.owner("POST", "ml/", {"project": project.id, "url": other, "title": "Old model"})
        assert (
            "'Old model' is in the way"
            in lewidi("connect", project.id, "--url", url, "--yes").refusal()
        )
    assert len(backends(project)) == 1


def test_a_backend_that_is_not_running(studio, lewidi):
    run = lewidi("connect", studio.project().id, "--url", f"http://127.0.0.1:{free_port()}")
    assert "Start `lewidi serve`" in run.refusal()


def test_a_backend_refused_as_a_local_address(studio, lewidi, url, tmp_path, monkeypatch):
    defaults = {"ML_BLOCK_LOCAL_IP": "true", "SSRF_PROTECTION_ENABLED": "true"}
    with local_studio(tmp_path / "strict", settings=defaults) as local, Server(local) as strict:
        monkeypatch.setenv("LABEL_STUDIO_URL", strict.url)
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", strict.owner.token)
        project = strict.project("pos", overlap=1)
        asked_nothing = lewidi("connect", project.id, "--url", url, "--overlap=3").refusal()
        assert "ML_BLOCK_LOCAL_IP=false" in asked_nothing
        assert "ML_BLOCK_LOCAL_IP=false" in lewidi("doctor", project.id).out
        assert backends(project) == []


@pytest.mark.parametrize("command", [["connect"], ["sync"], ["aggregate", "--project"]])
def test_bad_input_gets_one_line_and_changes_nothing(
    studio, lewidi, settings, command, monkeypatch, traffic
):
    project = studio.project("pos pos neg")
    polygons = studio.project(
        config='<View><Image name="t" value="$t"/><Polygon name="area" toName="t"/></View>'
    )
    assert "has no project 99999" in lewidi(*command, 99999).refusal()
    assert "no control that lewidi can read" in lewidi(*command, polygons.id).refusal()
    settings(groups={"community": ["nobody@example.com"]})
    assert "names 'nobody@example.com', who is unknown" in lewidi(*command, project.id).refusal()
    for token in ("wrong-token", "wröng\ntoken"):
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
        assert "Set LABEL_STUDIO_API_KEY" in (line := lewidi(*command, project.id).refusal())
        assert token not in line
    monkeypatch.setenv("LABEL_STUDIO_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "token")
    assert "Start it, or correct LABEL_STUDIO_URL" in lewidi(*command, project.id).refusal(1)
    with http_server(lambda _: (200, {}, b"<html>")) as other:
        monkeypatch.setenv("LABEL_STUDIO_URL", other)
        assert "LABEL_STUDIO_URL" in lewidi(*command, project.id).refusal()
    assert traffic.writes == []
