"""`doctor`, `disconnect`, `sync --dry-run` and the live report."""

import time
from contextlib import closing

import httpx

from lewidi_plugin.environment import Environment
from lewidi_plugin.store.store import Store
from tests.support.services import backend, eventually, redis
from tests.support.studio import choice


def problems(lewidi, project):
    run = lewidi("doctor", project.id, "--json")
    run.status, status = 0, run.status
    found = {c["name"]: c["message"] for c in run.json["checks"] if c["status"] != "ok"}
    assert status == any(check["status"] == "failed" for check in run.json["checks"])
    return found


def test_the_doctor_reports_a_projects_own_wrong_setting(studio, lewidi, settings):
    project = studio.project("pos")
    settings(projects={project.id: {"predictor": "poled"}})
    assert "'poled'" in problems(lewidi, project)["config"]


def test_the_doctor_names_each_fault_and_its_remedy(studio, lewidi, settings, monkeypatch):
    settings(pretrained="./nowhere", poll_seconds=3600)
    project = studio.project("pos", overlap=1)
    found = problems(lewidi, project)
    assert list(found) == ["overlap", "backend", "models", "last sync"]
    assert "--overlap" in found["overlap"]
    assert (
        studio.owner("GET", "ml/", project=project.id),
        studio.owner("GET", "webhooks/", project=project.id),
    ) == ([], [])
    settings(encoder="tfidf", poll_seconds=3600)
    with backend() as server:
        lewidi("connect", project.id, "--url", server.url, "--overlap=2", "--yes")
        eventually(lambda: list(problems(lewidi, project)) == ["models"])
        (hook,) = studio.owner("GET", "webhooks/", project=project.id)
        studio.owner("PATCH", f"webhooks/{hook['id']}/", {"is_active": False})
        project.patch(show_collab_predictions=False)
        assert list(problems(lewidi, project)) == ["webhook", "model version", "models"]
        lewidi("connect", project.id, "--url", server.url, "--yes")
        assert list(problems(lewidi, project)) == ["models"]
    assert "Start `lewidi serve`" in problems(lewidi, project)["backend"]
    with redis() as queue:
        monkeypatch.setenv("REDIS_URL", queue.url)
        assert "`lewidi worker`" in problems(lewidi, project)["worker"]
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "revoked")
    assert list(problems(lewidi, project)) == ["token", "redis"]


def test_disconnect_leaves_the_project_as_it_was(studio, lewidi, settings, word_model):
    settings(
        pretrained=word_model, columns=True, groups={"g": ["ann3@example.com"]}, overruled_tab=True
    )
    theirs = [{"model_version": "old", "result": [choice("neg")]}]
    project = studio.project(
        studio.task("pos pos neg", "One.", meta={"mine": 1}),
        studio.task("", "Two.", predictions=theirs),
        description="Ours.",
    )
    project.patch(model_version="old")
    studio.owner(
        "POST", "webhooks/", {"project": project.id, "url": studio.url, "is_active": False}
    )

    def state():
        keys = ("data", "meta", "annotations", "predictions", "is_labeled")
        return (
            [[task[key] for key in keys] for task in project.tasks()],
            [project.get()[key] for key in ("description", "model_version")],
            [
                studio.owner("GET", path, project=project.id)
                for path in ("ml/", "webhooks/", "dm/views/")
            ],
            [
                column["id"]
                for column in studio.owner("GET", "dm/columns/", project=project.id)["columns"]
            ],
        )

    before = state()
    with backend() as server:
        lewidi("connect", project.id, "--url", server.url, "--yes")
        lewidi("prelabel", project.id)
        eventually(lambda: project.results()[0])
        assert lewidi("disconnect", project.id, answer="n\n").status == 1
        assert lewidi("disconnect", project.id, "--yes", "--json").json["predictions_kept"] == 1
        assert lewidi("disconnect", project.id, "--predictions", "--yes").status == 0
    assert state() == before
    assert "does not list this backend" not in server.log


def test_a_setup_from_before_a_disconnect_does_not_connect_again(studio, lewidi):
    """Listing a project's backends, as `disconnect` does, makes Label Studio call /setup."""
    project, before = studio.project("pos"), time.time()
    assert lewidi("sync", project.id).status == 0
    assert lewidi("disconnect", project.id, "--yes").status == 0
    with closing(Store(Environment.read())) as store:
        for asked_at, connected in ((before, False), (time.time(), True)):
            store.projects.connect(project.id, asked_at, due_at=0)
            assert store.projects.get(project.id).connected is connected


def test_a_dry_run_shows_what_a_sync_then_writes(studio, lewidi, traffic):
    project = studio.project("pos pos neg", "pos")
    found = lewidi("sync", project.id, "--dry-run", "--json").json
    assert "would write 1 task." in lewidi("sync", project.id, "--dry-run").out
    assert traffic.writes == []
    lewidi("sync", project.id)
    assert [task["results"]["regard"] for task in found["tasks"]] == project.results()[:1]
    assert found["tabs"] == {"Contested": project.contested()}
    assert found["summary"] in project.get()["description"]
    again = lewidi("sync", project.id, "--dry-run", "--json").json
    assert (again["tasks"], again["tabs"], again["summary"]) == ([], {}, None)


def test_the_live_report(studio, lewidi, settings, monkeypatch):
    settings(groups={"kaitiaki": ["ann3@example.com"]})
    monkeypatch.setenv("BASIC_AUTH_PASS", "secret")
    project = studio.project("pos pos neg", "pos neg")
    with backend() as server:
        lewidi("connect", project.id, "--url", server.url)
        address = f"{server.url}/report/{project.id}"
        eventually(
            lambda: f"Pages: {server.url}/projects/{project.id}/ " in project.get()["description"]
        )
        (hook,) = studio.owner("GET", "webhooks/", project=project.id)
        for url in (
            address,
            server.url,
            f"{server.url}/projects/",
            f"{server.url}/projects/{project.id}/",
        ):
            assert httpx.get(url, headers=hook["headers"]).status_code == 401

        def after_a_failed_sync():
            lewidi("sync", project.id)
            page = httpx.get(address, auth=("lewidi", "secret"), timeout=60).text
            return "The latest sync failed" in page and page

        monkeypatch.setenv("LABEL_STUDIO_API_KEY", "revoked")
        page = eventually(after_a_failed_sync)
    assert "“kaitiaki” loses" in page
    assert "refused the token" in page
    assert f"{studio.url}/projects/{project.id}/data?task={project.ids[0]}" in page
    assert "Sentence 1." not in page, "its votes are hidden while it is open"
