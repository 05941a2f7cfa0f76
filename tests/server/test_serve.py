"""`lewidi serve` and `label-studio-ml start backend`, called by a real Label Studio."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from lewidi_plugin.demo.session import SENTIMENT_MODEL
from tests.support.label_studio_ml import installed_version_2
from tests.support.services import ROOT, backend, eventually, http_server, started
from tests.support.studio import REGARD
from tests.support.texts import labelled_texts


def prelabels(task):
    return [prediction["result"][0]["value"] for prediction in task["predictions"]]


def makers():
    with closing(sqlite3.connect("data/lewidi.sqlite3")) as database:
        return [
            model for (model,) in database.execute("select model from prelabels order by made_at")
        ]


def test_the_trained_model_takes_over_and_a_task_keeps_its_one_prelabel(
    studio, lewidi, settings, tiny_bert
):
    settings(pretrained=tiny_bert, mask_terms=["Velmari"], min_training_votes=20, poll_seconds=3)
    project = studio.project(
        studio.task("", "A velmari."), studio.task("", "He was a wise, kind hero.")
    )
    first, second, third = studio.people
    with backend() as server:
        lewidi("connect", project.id, "--url", server.url)
        # Until the model has loaded, a task comes without a pre-label.
        shown = eventually(lambda: prelabels(first.next_task(project)))
        assert shown == [{"choices": ["oth"]}], "the term is masked"
        first.vote(project.ids[0], "neu")
        assert second.next_task(project)["id"] == project.ids[0]

        added = project.add(
            [studio.task(f"- {label} {label}", text) for text, label in labelled_texts(30)]
        )
        eventually(lambda: "trained pooled" in server.log)
        opened = studio.owner("GET", f"tasks/{project.ids[0]}/")
        selected = {"selectedItems": {"all": False, "included": project.ids[:1]}}
        streamed = third("POST", "dm/actions/", selected, id="next_task", project=project.id)
        for task in (opened, streamed, project.tasks()[0]):
            assert (task["id"], prelabels(task)) == (project.ids[0], [{"choices": ["oth"]}])

        assert prelabels(studio.owner("GET", f"tasks/{project.ids[1]}/")) == [{"choices": ["pos"]}]
        second.vote(project.ids[0], "neg")
        eventually(lambda: server.log.count("trained pooled") == 2)
        studio.owner("GET", f"tasks/{added[0]}/")
    pretrained, trained, retrained = makers()
    assert pretrained == str(tiny_bert)
    assert trained.startswith("pooled-")
    assert retrained not in (pretrained, trained)


def test_many_projects_with_a_pasted_url_and_polling(studio, settings, word_model):
    other = """<View><Text name="t" value="$doc.body"/><Choices name="mood" toName="t">
        <Choice value="bad"/><Choice value="good"/></Choices></View>"""
    regard = studio.project(studio.task("pos pos", "He was cruel."))
    mood = studio.project({"data": {"doc": {"body": "What a lovely day!"}}}, config=other)
    own = {"pretrained": SENTIMENT_MODEL, "label_map": {"NEGATIVE": "bad", "POSITIVE": "good"}}
    settings(pretrained=word_model, poll_seconds=2, projects={mood.id: own})
    with backend(BASIC_AUTH_PASS="secret") as server:
        login = {
            "auth_method": "BASIC_AUTH",
            "basic_auth_user": "lewidi",
            "basic_auth_pass": "secret",
        }
        ids = [
            studio.owner(
                "POST", "ml/", {"project": p.id, "url": server.url, "title": "Pasted"} | login
            )["id"]
            for p in (regard, mood)
        ]
        assert eventually(lambda: prelabels(studio.people[2].next_task(regard))) == [
            {"choices": ["neg"]}
        ]
        assert eventually(lambda: prelabels(studio.people[2].next_task(mood))) == [
            {"choices": ["good"]}
        ]

        hook = eventually(
            lambda: [h for h in studio.owner("GET", "webhooks/", project=regard.id) if h["headers"]]
        )
        studio.owner("DELETE", f"webhooks/{hook[0]['id']}/")
        studio.people[2].vote(regard.ids[0], "neg")
        assert "votes_pretrained" in eventually(lambda: regard.results()[0])["soft"]

        studio.owner("DELETE", f"ml/{ids[0]}")
        eventually(lambda: "does not list this backend" in server.log)


def test_without_the_regard_model_it_says_why_once_and_abstains(studio, lewidi, settings):
    settings(pretrained=None)
    project, asked = studio.project("pos neg", "pos pos neg"), []
    with (
        http_server(lambda path: asked.append(path) or (403, {}, b"")) as hub,
        backend(HF_ENDPOINT=hub, HF_HOME="empty", HF_HUB_CACHE="empty") as server,
    ):
        lewidi("connect", project.id, "--url", server.url)
        for _ in range(3):
            assert studio.people[2].next_task(project)["predictions"] == []
        eventually(lambda: project.results()[1])
    assert "sasha/regardv3" in asked[0]
    assert (
        server.log.count(
            "Cannot load the pretrained model sasha/regardv3: the model hub answered 403"
        )
        == 1
    )


def test_a_long_fill_holds_up_neither_training_nor_another_project(
    studio, lewidi, settings, patched_processes
):
    settings(min_training_votes=20, encoder="tfidf")
    texts = labelled_texts(40) * 2
    slowed = patched_processes("studio.api.client", "Studio.users", "shorten_slices()")
    large = studio.project(*[studio.task(f"{label} {label} neu", text) for text, label in texts])
    small = studio.project("pos pos neg")
    with backend(**slowed) as server:
        lewidi("connect", large.id, "--url", server.url)
        eventually(lambda: "Writing results" in large.get()["description"])
        eventually(lambda: "trained pooled" in server.log)
        lewidi("connect", small.id, "--url", server.url)
        eventually(lambda: all(small.results()))
        assert not all(large.results())


def test_a_project_that_does_not_list_the_backend_is_not_written_to(studio):
    project = studio.project("pos pos neg")
    with backend() as server:
        httpx.post(f"{server.url}/setup", json={"project": f"{project.id}.1", "schema": REGARD})
        eventually(lambda: "does not list this backend" in server.log)
    assert (project.results(), project.get()["description"]) == ([None], "")


@pytest.fixture(params=["1.0.9", "2"])
def label_studio_ml(request):
    """The variables under which `label-studio-ml` is that version."""
    tools = [Path(sys.executable).parent]
    if request.param == "1.0.9":
        return {"PATH": os.pathsep.join([*map(str, tools), os.environ["PATH"]])}
    folder = installed_version_2(request.getfixturevalue("shared").parent / "label-studio-ml-2")
    return {
        "PATH": os.pathsep.join(map(str, [folder / "bin", *tools, os.environ["PATH"]])),
        "PYTHONPATH": os.pathsep.join(map(str, [folder, ROOT])),
    }


def test_under_label_studio_ml(studio, lewidi, settings, word_model, monkeypatch, label_studio_ml):
    settings(pretrained=word_model, poll_seconds=3600)
    monkeypatch.setenv("BASIC_AUTH_PASS", "secret")
    project = studio.project(studio.task("pos neu", "He was cruel."))
    with (
        backend(["label-studio-ml", "start", ROOT / "backend"], **label_studio_ml) as server,
        httpx.Client(base_url=server.url, timeout=60) as stranger,
        httpx.Client(base_url=server.url, timeout=60, auth=("lewidi", "secret")) as lead,
    ):
        is_version_2 = "PYTHONPATH" in label_studio_ml
        model_class = stranger.get("/health").json().get("model_class")
        assert model_class == ("LewidiModel" if is_version_2 else None)

        assert lewidi("connect", project.id, "--url", server.url).status == 0
        eventually(lambda: "2 votes" in project.get()["description"])
        for _ in range(3):
            assert prelabels(studio.people[2].next_task(project)) == [{"choices": ["neg"]}]
        studio.people[2].vote(project.ids[0], "neg")
        assert eventually(lambda: project.results()[0])["votes"] == 3
        assert len(project.tasks()[0]["predictions"]) == 1

        other = {
            "project": project.id + 1000,
            "label_config": REGARD.replace('alias="neg"', 'alias="bad"'),
            "tasks": [{"id": 1, "data": {"text": "cruel"}}, None],
            "params": None,
        }
        answered, abstained = lead.post("/predict", json=other).json()["results"]
        assert (answered["result"][0]["value"], abstained) == ({"choices": ["bad"]}, [])

        for path in ("/setup", "/predict", "/webhook"):
            assert stranger.post(path, json=other).status_code == 401
        page = f"/projects/{project.id}/"
        assert (stranger.get(page).status_code, lead.get(page).status_code) == (401, 200)
        for path, body, cause in [
            ("/setup", other | {"schema": "<View/>"}, "Add one to its labelling interface"),
            ("/predict", other | {"label_config": "<"}, "Correct the label config"),
            ("/predict", [], "Correct the request"),
        ]:
            refused = lead.post(path, json=body)
            assert refused.status_code == 400
            assert cause in refused.json()["detail"]
    assert "Traceback" not in server.log
    assert not Path("cache.db").exists()


@pytest.mark.slow
def test_a_cache_that_another_backend_uses_stays():
    with closing(sqlite3.connect("cache.db")) as database:
        database.executescript(
            "create table cache (project_id, key, value); insert into cache values (1, 2, 3)"
        )
    with started([sys.executable, ROOT / "backend/_wsgi.py", "--help"]) as script:
        assert script.process.wait(60) == 0
    assert Path("cache.db").exists()
