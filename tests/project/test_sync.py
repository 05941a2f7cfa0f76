"""`lewidi sync` against a real Label Studio."""

import math
import time
from contextlib import closing
from datetime import datetime

import httpx
from pytest import approx

from lewidi_plugin.demo.servers import free_port
from lewidi_plugin.environment import Environment
from lewidi_plugin.project.sync import apply as write_back
from lewidi_plugin.project.sync import pull
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api import client
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.workers.jobs import BackgroundJobs
from tests.support.asserting import every, none_of
from tests.support.services import LEWIDI, eventually, started
from tests.support.studio import choice


def test_writes_results_a_summary_and_a_tab(studio, lewidi, settings, traffic):
    settings(groups={"community": ["ANN2@example.com"]}, write_balanced=True)
    project = studio.project(
        "pos pos pos", "pos neg pos", "pos neg neu", "pos neg", description="Our [own] words."
    )
    assert lewidi("sync", project.id, "--json").json["written"] == 3

    agreed, outvoted, split, still_open = project.results()
    assert (agreed["entropy"], still_open) == (0, None)
    assert outvoted["soft"]["votes"] == {"Negative": 0.3333, "Positive": 0.6667}
    assert outvoted["soft"]["balanced"] == {"Negative": 0.5, "Positive": 0.5}
    assert (outvoted["hard"]["votes"], "balanced" in outvoted["tied"]) == ("Positive", True)
    assert split["entropy"] == approx(0.7925)
    assert traffic.written_tasks == project.ids[2::-1], "the most contested come first"
    assert project.contested() == project.ids[1:3]
    assert [view["data"]["title"] for view in project.views()] == ["Default", "Contested"]
    description = project.get()["description"]
    assert description.startswith("Our [own] words.\n[lewidi] regard: too few to tell; α ")
    assert "11 votes on 4 tasks." in description


def test_sees_edits_and_deletions_and_pulls_only_those(studio, lewidi, monkeypatch, traffic):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    monkeypatch.setattr(pull, "LOOK_BACK_SECONDS", 0)
    project = studio.project(*["pos pos neg"] * 5)
    assert lewidi("sync", project.id, "--json").json["pulled"] == 5
    lewidi("sync", project.id)
    edited, emptied, deleted, *_ = project.tasks()
    [author] = (one for one in studio.people if one.id == edited["annotations"][0]["completed_by"])
    author("PATCH", f"annotations/{edited['annotations'][0]['id']}/", {"result": [choice("oth")]})
    studio.owner("DELETE", f"annotations/{emptied['annotations'][0]['id']}/")
    studio.owner("DELETE", f"tasks/{deleted['id']}/")
    project.patch(description=f"Before. {project.get()['description']} After.")

    traffic.clear()
    assert lewidi("sync", project.id, "--json").json["pulled"] == 3
    whole = [
        r.url.params["query"]
        for r in traffic
        if "annotations.result" in r.url.params.get("include", "")
    ]
    assert every("updated_at" in query or '"equal"' in query for query in whole)
    results = project.results()
    assert ("Other" in results[0]["soft"]["votes"], results[1]) == (True, None)
    assert project.contested() == [project.ids[0], *project.ids[3:]]
    description = project.get()["description"]
    assert description.startswith("Before. [lewidi]")
    assert description.endswith("11 votes on 4 tasks. [/lewidi] After.")


def test_the_votes_of_a_user_who_was_deleted_before_any_sync_stay_in_the_shares(studio, lewidi):
    leaver, project = studio.sign_up("leaver@example.com"), studio.project("pos pos")
    leaver.vote(project.ids[0], "neg")
    studio.owner("DELETE", f"users/{leaver.id}/")
    lewidi("sync", project.id)
    assert project.results()[0]["soft"]["votes"] == {"Negative": 0.3333, "Positive": 0.6667}
    found = lewidi("aggregate", "--project", project.id, "--json").json
    assert found["controls"]["regard"]["counts"] == {"items": 1, "annotators": 2, "votes": 3}


def test_a_task_is_finished_once_everyone_has_voted_or_skipped(studio, lewidi):
    project = studio.project("pos neg", "pos neg", "pos pos pos")
    studio.people[2].vote(project.ids[0], "oth", was_cancelled=True)
    lewidi("sync", project.id)
    skipped, waiting, _ = project.results()
    assert (skipped["soft"]["votes"], waiting) == ({"Negative": 0.5, "Positive": 0.5}, None)


def test_waits_for_a_task_that_was_just_touched(studio, lewidi, settings):
    lewidi("sync", studio.project().id)
    settings(quiet_seconds=3)
    project = studio.project("pos pos neg")
    touched = datetime.fromisoformat(project.tasks()[0]["updated_at"])
    assert lewidi("sync", project.id, "--json").json["written"] == 1
    assert (datetime.fromisoformat(project.tasks()[0]["updated_at"]) - touched).total_seconds() >= 3


def test_one_bad_task_fails_no_other(studio, lewidi, traffic):
    foreign = studio.task("pos pos neg", "Has a key of that name.", meta={"lewidi": "mine"})
    project = studio.project("pos neg neu", foreign, "pos pos pos", studio.task("pos pos pos", ""))
    failing = f"/api/tasks/{project.ids[0]}/"
    traffic.before = lambda request: httpx.Response(500) if request.url.path == failing else None
    run = lewidi("sync", project.id, "--json")
    assert (run.json["written"], run.json["unwritten"]) == (2, 2)
    assert "could not write to 2 tasks" in run.err
    assert project.tasks()[1]["meta"] == {"lewidi": "mine"}


def test_a_long_fill_shows_progress_in_slices(studio, lewidi, monkeypatch, traffic):
    monkeypatch.setattr(write_back, "SLICE_SECONDS", 0.01)
    monkeypatch.setattr(write_back, "LONG_FILL", 1)
    project = studio.project(*["pos pos neg"] * 3)
    run = lewidi("sync", project.id)
    assert "wrote 1 task, 2 to go" in run.err
    assert any(b"Writing results: 2 tasks to go" in request.content for request in traffic)
    assert "Writing" not in project.get()["description"]
    assert every(project.results())


def test_a_fill_that_fails_does_not_keep_rewriting_the_summary(
    studio, lewidi, monkeypatch, traffic
):
    monkeypatch.setattr(write_back, "LONG_FILL", 1)
    project = studio.project(*["pos pos neg"] * 2)
    traffic.before = lambda request: httpx.Response(500) if b'"meta"' in request.content else None
    lewidi("sync", project.id)
    traffic.clear()
    assert "No task could be written" in lewidi("sync", project.id).refusal(1)
    assert traffic.writes == []


def test_a_local_server_is_not_called_through_a_proxy(studio, lewidi, monkeypatch):
    project = studio.project()
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    assert lewidi("sync", project.id).status == 0


def test_one_sync_at_a_time_and_a_killed_one_leaves_no_lock(studio, lewidi):
    project = studio.project(*["pos pos neg"] * 20)
    with started([*LEWIDI, "sync", str(project.id)]) as first:
        eventually(lambda: any(project.results()))
        first.process.send_signal(19)
        second = lewidi("sync", project.id)
        first.process.kill()
    assert (second.status, second.out) == (
        0,
        f"A sync of project {project.id} is already running.\n",
    )
    time.sleep(1)
    done = sum(map(bool, project.results()))
    assert lewidi("sync", project.id, "--json").json["written"] == 20 - done > 0
    assert every(project.results())


def test_a_users_own_contested_tab_is_left_alone(studio, lewidi):
    project = studio.project("pos pos neg")
    own = studio.owner("POST", "dm/views/", {"project": project.id, "data": {"title": "Contested"}})
    lewidi("sync", project.id)
    assert project.views()[0] == own
    assert len(project.views()) == 2


def test_a_personal_access_token_works_as_well(studio, lewidi, monkeypatch, traffic):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.personal_access_token())
    project = studio.project("pos pos neg")
    assert lewidi("sync", project.id, "--json").json["written"] == 1
    assert traffic[-1].headers["authorization"].startswith("Bearer ")


def test_in_the_background_each_step_goes_in_slices(studio, settings, tiny_bert, monkeypatch):
    """No step has any time, so each takes a round for one page or one batch of texts."""
    monkeypatch.setattr(client, "PAGE_SIZE", 6)
    monkeypatch.setattr("lewidi_plugin.workers.jobs.SLICE_SECONDS", 0)
    monkeypatch.setattr(BackgroundJobs, "_is_registered", lambda *_: True)
    settings(pretrained=tiny_bert, min_training_votes=10)
    project = studio.project(*["pos", "neg"] * 5, "pos pos neg")
    with closing(Store(Environment.read())) as store:
        jobs = BackgroundJobs(Environment.read(), store)
        jobs.sync(project.id)
        assert len(store.tasks.load(project.id)) == 6
        assert store.projects.get(project.id).due_at <= time.time()
        for step in ("the second page", "the end of the pull, and the pretrained model's votes"):
            jobs.sync(project.id)
            assert none_of(project.results()), step
        jobs.sync(project.id)
        assert project.results()[-1]["votes"] == 3

        jobs.train(project.id)
        assert store.models.versions(project.id) == {}, "the encoder has read the texts"
        jobs.train(project.id)
        assert list(store.models.versions(project.id)) == ["regard"]


def test_a_pull_in_slices_sees_what_changes_between_them(studio, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    project = studio.project(*["pos"] * 6)
    first, second, third, *_, last = project.ids
    with Studio(Environment.read()) as api, closing(Store(Environment.read())) as store:

        def pulled(seconds):
            return pull.pull(api, store, api.project(project.id), Settings(), seconds)[1]

        pulled(math.inf)
        store.projects.update(project.id, pulled_whole_at=None)
        for task in (second, last):
            studio.owner("DELETE", f"tasks/{task}/")
        assert list(pulled(0).tasks) == [first, third, *project.ids[3:]]
        studio.people[1].vote(first, "neg")
        assert list(pulled(math.inf).tasks) == [first, third, *project.ids[3:5]]
        assert len(pulled(math.inf).tasks[first].annotations) == 2


def test_drafts_are_counted(studio, lewidi):
    project = studio.project("pos", "pos")
    studio.owner("POST", f"tasks/{project.ids[1]}/drafts", {"result": [choice("neg")]})
    found = lewidi("aggregate", "--project", project.id, "--json").json
    assert found["controls"]["regard"]["ignored"] == {"drafts": 1}


def test_the_tab_follows_the_columns_on_and_off(studio, lewidi, settings):
    project = studio.project("pos pos neg", "pos pos pos", "pos neg neu")
    by_entropy = (True, ["-tasks:data.lewidi_entropy"])
    for columns, ordering in [(False, []), by_entropy, (False, ["tasks:id"]), by_entropy]:
        settings(columns=columns)
        lewidi("sync", project.id)
        _, tab = project.views()
        assert project.contested() == [project.ids[0], project.ids[2]]
        assert tab["data"].get("ordering", []) == ordering
        assert len(tab["data"]["filters"]["items"]) == 2
