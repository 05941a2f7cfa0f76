"""The design's seven promises, in its order."""

import json
import socket
from contextlib import closing
from itertools import count

import httpx
import numpy as np
import pytest

from lewidi_plugin.environment import Environment
from lewidi_plugin.store.store import Store
from tests.support.asserting import every, none_of
from tests.support.services import backend, eventually, http_server
from tests.support.studio import REGARD, choice
from tests.support.texts import labelled_texts


def is_task_write(request):
    return request.method == "PATCH" and request.url.path.startswith("/api/tasks/")


def training_project(studio, *more):
    tasks = [studio.task(f"{label} {label}", text) for text, label in labelled_texts(20)]
    return studio.project(*tasks, *more)


def stored_model(project):
    with closing(Store(Environment.read())) as store:
        return store.models.load(project.id, "regard")


def test_1_annotations_data_and_other_metadata_are_untouched(studio, lewidi, traffic):
    meta = {"mine": {"nothing": None, "list": [1.0, "ā"]}}
    project = studio.project(studio.task("pos pos neg", "Kia ora.", meta=meta), "pos neg")
    before = project.tasks()
    lewidi("sync", project.id)
    after = project.tasks()
    assert after[0]["meta"].pop("lewidi")["format"] == 1
    for key in ("annotations", "data", "meta", "is_labeled", "overlap"):
        assert [task[key] for task in after] == [task[key] for task in before]
    assert none_of("annotation" in request.url.path for request in traffic)


def test_1_a_change_after_the_pull_survives(studio, lewidi, traffic):
    project = studio.project("pos pos neg")

    def edit_once_pulled(request):
        if request.url.path == "/api/dm/views/" and not traffic.writes:
            studio.owner("PATCH", f"tasks/{project.ids[0]}/", {"meta": {"late": True}})

    traffic.before = edit_once_pulled
    lewidi("sync", project.id)
    assert project.tasks()[0]["meta"].keys() == {"late", "lewidi"}


@pytest.mark.parametrize("cut_off", [False, True])
def test_1_is_labeled_is_mended_if_a_write_crosses_a_submit(studio, lewidi, traffic, cut_off):
    project = studio.project("pos pos neg")
    lewidi("sync", project.id)
    project.patch(maximum_annotations=4)

    def submit_and_be_overwritten(request):
        if is_task_write(request):
            traffic.before = lambda _: None
            studio.owner.vote(project.ids[0], "neu")
            # What saving the row as it was read before the submit leaves behind.
            studio.owner(
                "PATCH", f"tasks/{project.ids[0]}/", {"is_labeled": False, "total_annotations": 3}
            )
            if cut_off:
                raise KeyboardInterrupt

    traffic.before = submit_and_be_overwritten
    lewidi("sync", project.id)
    lewidi("sync", project.id)
    (task,) = project.tasks()
    assert (task["is_labeled"], task["total_annotations"]) == (True, 4)
    assert project.results()[0]["votes"] == 4


def test_2_results_are_withdrawn_from_reopened_tasks(studio, lewidi):
    project = studio.project("pos neg", "pos neg neu", overlap=2)
    lewidi("sync", project.id)
    assert every(project.results())
    project.patch(maximum_annotations=3)
    lewidi("sync", project.id)
    assert project.tasks()[0]["meta"] == {}
    assert project.contested() == project.ids[1:]
    assert [task["predictions"] for task in project.tasks()] == [[], []]
    for view in project.views():
        assert every(
            "tasks:annotations_results" in hidden
            for hidden in view["data"]["hiddenColumns"].values()
        )


def test_2_results_are_withdrawn_even_if_the_analysis_fails(studio, lewidi, settings):
    project = studio.project("pos neg", overlap=2)
    lewidi("sync", project.id)
    project.patch(maximum_annotations=3)
    settings(groups={"community": ["gone@example.com"]})
    assert (lewidi("sync", project.id).status, project.results()) == (2, [None])


def test_2_a_task_stays_open_for_a_group_member_who_has_not_begun(studio, lewidi, settings):
    settings(groups={"community": [studio.owner.email]})
    project = studio.project("pos neg")
    studio.people[2].vote(project.ids[0], "oth", was_cancelled=True)
    assert lewidi("sync", project.id, "--json").json["finished"] == 0


def uncalibrated(parts, *_):
    return np.ones(len(parts)), np.zeros(parts[0].shape[1])


def test_2_a_prelabel_does_not_depend_on_the_tasks_own_votes(studio, lewidi, settings, monkeypatch):
    """test_registries.py holds every predictor to this, without a server."""
    # Tuning and calibration may see every vote, so they are held still.
    monkeypatch.setattr("lewidi_plugin.models.learners.STRENGTHS", (100.0,))
    for module in ("shared_model", "deviations"):
        monkeypatch.setattr(f"lewidi_plugin.models.linear.{module}.calibrate", uncalibrated)
    settings(min_training_votes=20)
    project = training_project(studio, studio.task("neg neg", "A zeppelin landed."))
    task = project.tasks()[-1]

    def prelabels():
        lewidi("sync", project.id)
        texts = [task["data"]["text"]] * 2 + ["A zeppelin landed!"]
        return stored_model(project).predict(texts, unseen_as=[str(task["id"]), "0", "0"]).soft

    before = prelabels()
    for annotation in task["annotations"]:
        [author] = (one for one in studio.people if one.id == annotation["completed_by"])
        author("PATCH", f"annotations/{annotation['id']}/", {"result": [choice("pos")]})
    own, copy, similar = np.abs(prelabels() - before).max(axis=1)
    assert max(own, copy) < 1e-6
    assert similar > 0.05, "other tasks do learn from those votes"


def test_3_groups_reach_neither_label_studio_nor_a_log(
    studio, lewidi, settings, traffic, monkeypatch
):
    monkeypatch.setenv("LOG_LEVEL", "debug")
    groups = {"kaitiaki": ["ann2@example.com"]}
    settings(groups=groups, ties="group:kaitiaki")
    outvoted = ["pos neg pos"] * 21 + ["pos pos pos", "neg neg neg"] * 10
    project = studio.project(*outvoted, "pos neg neu", overlap=4)
    studio.owner.vote(project.ids[-1], "oth")
    run = lewidi("sync", project.id)
    assert "sides with group" in run.err
    sent = "".join(f"{request.url} {request.content}" for request in traffic)
    for secret in ("kaitiaki", "ann2", studio.owner.token):
        assert secret not in sent + run.out + run.err
    assert "balanced" not in json.dumps(project.results())
    assert project.results()[-1]["hard"]["votes"] is None
    assert f"set write_balanced = true under [projects.{project.id}]" in run.err

    settings(groups=groups, ties="group:kaitiaki", write_balanced=True)
    assert "write_balanced" not in lewidi("sync", project.id).err
    assert project.results()[-1]["hard"]["votes"] == "Negative"
    assert "balanced" in project.results()[-1]["hard"]


def test_3_the_webhooks_secret_opens_nothing_else(studio, lewidi, settings, monkeypatch):
    monkeypatch.setenv("BASIC_AUTH_PASS", "pässword-of-the-backend")
    project = studio.project("pos pos neg")
    with backend(LOG_LEVEL="DEBUG") as server:
        assert lewidi("connect", project.id, "--url", server.url).status == 0
        (hook,) = studio.people[0]("GET", "webhooks/", project=project.id)
        assert "sword" not in json.dumps([hook, studio.people[0]("GET", "ml/", project=project.id)])
        body = {"project": project.id, "schema": REGARD, "label_config": REGARD, "tasks": []}

        def status(route, **changes):
            return httpx.post(
                f"{server.url}/{route}", json=body | changes, headers=hook["headers"]
            ).status_code

        assert [status(route) for route in ("webhook", "setup", "predict")] == [200, 401, 401]
        assert status("webhook", project=project.id + 1) == 401
        settings(groups={"kaitiaki": ["misspelt@example.com"]}, poll_seconds=1)
        status("webhook")
        eventually(lambda: "whom Label Studio does not know" in server.log)
    for secret in ("kaitiaki", "misspelt", "sword", studio.owner.token, *hook["headers"].values()):
        assert secret not in server.log


def test_4_the_same_votes_give_the_same_analysis_and_model(studio, lewidi, settings, monkeypatch):
    settings(min_training_votes=20)
    project, models, analyses = training_project(studio), [], []
    for folder in ("one", "two"):
        monkeypatch.setenv("LEWIDI_DATA_DIR", folder)
        assert lewidi("sync", project.id, "--json").json["trained"] == ["regard"]
        models.append(stored_model(project).to_bytes())
        analyses.append(lewidi("aggregate", "--project", project.id, "--json").out)
    assert models[0] == models[1]
    assert analyses[0] == analyses[1]


def test_5_a_sync_with_nothing_new_writes_nothing(studio, lewidi, settings, traffic, monkeypatch):
    settings(min_training_votes=20)
    project = training_project(studio, "pos pos neg", "pos neg neu")
    lewidi("sync", project.id)
    assert traffic.writes
    traffic.clear()
    assert lewidi("sync", project.id, "--json").json["trained"] == []
    monkeypatch.setenv("LEWIDI_DATA_DIR", "a new database")
    assert lewidi("sync", project.id, "--json").json["written"] == 0
    assert traffic.writes == []


def test_5_a_sync_cut_off_at_any_request_is_finished_by_the_next(studio, lewidi, traffic):
    def state(project):
        tab = [project.ids.index(task) for task in project.contested()]
        return project.results(), project.get()["description"], len(project.views()), tab

    whole = studio.project("pos pos neg")
    lewidi("sync", whole.id)
    for last in range(2, len(traffic)):
        project, calls = studio.project("pos pos neg"), count()

        def go_down(_, calls=calls, last=last):
            if next(calls) >= last:
                raise httpx.ConnectError("cut off")

        traffic.before = go_down
        assert lewidi("sync", project.id).status == 1
        traffic.before = lambda _: None
        assert lewidi("sync", project.id).status == 0
        assert state(project) == state(whole)


def test_6_the_quick_routes_answer_while_all_heavy_work_is_stuck(studio, lewidi, settings):
    settings(pretrained="some/model")
    with (
        socket.create_server(("127.0.0.1", 0)) as hub,
        backend(HF_ENDPOINT=f"http://127.0.0.1:{hub.getsockname()[1]}") as server,
    ):
        # This hub never answers, so the job and every prediction hang on it.
        project = studio.project("pos pos neg")
        body = {"project": project.id, "schema": REGARD, "label_config": REGARD}
        body["tasks"] = [{"id": 1, "data": {"text": "A text."}}]
        lewidi("connect", project.id, "--url", server.url)
        waiting = [
            socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) for _ in range(60)
        ]
        text = json.dumps(body)
        request = f"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Length: {len(text)}\r\n\r\n{text}"
        for connection in waiting:
            connection.sendall(request.encode())
        hub.settimeout(60)
        stuck = [hub.accept()[0] for _ in ("the server", "the job")]
        assert httpx.get(f"{server.url}/health").json() == {"status": "UP"}
        assert httpx.post(f"{server.url}/setup", json=body).json() == {"model_version": "lewidi"}
        assert httpx.post(f"{server.url}/webhook", json=body).status_code == 200
        assert project.results() == [None]
        hub.close()
        for connection in waiting + stuck:
            connection.close()


def test_7_no_address_from_a_request_or_a_task_is_called(studio, lewidi, settings, word_model):
    settings(pretrained=word_model)
    with socket.create_server(("127.0.0.1", 0)) as trap, backend() as server:
        url = f"http://127.0.0.1:{trap.getsockname()[1]}/text.txt"
        config = REGARD.replace('value="$text"', 'value="$text" valueType="url"')
        project = studio.project(studio.task("pos pos neg", url), config=config)
        body = {"project": project.id, "schema": config, "label_config": config, "hostname": url}
        body |= {"access_token": "x", "extra_params": {"url": url}, "tasks": project.tasks()}
        lewidi("connect", project.id, "--url", server.url)
        httpx.post(f"{server.url}/setup", json=body)
        assert httpx.post(f"{server.url}/predict", json=body, timeout=60).json()["results"] == [[]]
        eventually(lambda: all(project.results()))
        trap.setblocking(False)
        with pytest.raises(BlockingIOError):
            trap.accept()


def test_7_a_redirect_is_not_followed(studio, lewidi, monkeypatch):
    with http_server(lambda path: (302, {"Location": studio.url + path}, b"")) as url:
        monkeypatch.setenv("LABEL_STUDIO_URL", url)
        assert "answered 302" in lewidi("sync", studio.project().id).refusal()
