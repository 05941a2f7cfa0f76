"""A project changes under lewidi: its interface, its accounts, its tabs and its overlap."""

import re
import secrets
import sqlite3
import tomllib
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from lewidi_plugin.studio.api.client import task_filter
from tests.support.asserting import none_of
from tests.support.services import backend, no_studio
from tests.support.studio import REGARD, choice, span

TOPICS = """<Choices name="topics" toName="text" choice="multiple">
<Choice value="Work"/><Choice value="Home"/></Choices>"""
WORDS = '<Labels name="words" toName="text"><Label value="Slur"/></Labels>'
STARS = '<Rating name="stars" toName="text"/>'


def with_controls(*tags, config=REGARD):
    return config.replace("</View>", "".join(tags) + "</View>")


@pytest.fixture
def newcomer(studio):
    """An account that is gone again afterwards, so that no other test's task waits for it."""
    account = studio.sign_up(f"new-{secrets.token_hex(3)}@example.com")
    yield account
    if any(user["id"] == account.id for user in studio.owner("GET", "users/")):
        studio.owner("DELETE", f"users/{account.id}/")


@pytest.fixture
def answering(studio):
    """The address of a backend that answers Label Studio, and syncs nothing."""
    with backend(LEWIDI_DATA_DIR="unused", **no_studio()) as server:
        yield server.url


def fresh(lewidi, project, *options):
    return lewidi("aggregate", "--project", project.id, *options, "--json").json


def test_a_renamed_label_freezes_its_control_and_the_others_go_on(studio, lewidi, settings):
    settings(adjudicators=[studio.owner.email], columns=True)
    config = with_controls(STARS)
    project = studio.project("neg neg pos", "pos pos pos", config=config)
    studio.owner.vote(project.ids[0], "neg")
    lewidi("sync", project.id)
    before = project.results()

    project.patch(label_config=config.replace('"Negative" alias="neg"', '"Bad"'))
    [finished] = project.add([{"data": {"text": "Later."}}])
    stars = {"from_name": "stars", "to_name": "text", "type": "rating", "value": {"rating": 2}}
    for person in studio.people:
        person("POST", f"tasks/{finished}/annotations/", {"result": [choice("Bad"), stars]})
    run = lewidi("sync", project.id, "--json")
    line = f'[projects.{project.id}.controls.regard], set renamed_labels = {{ "neg" = "Bad" }}'
    assert line in run.err
    assert line in run.json["withheld"]["regard"]
    assert run.json["finished"] == 3
    assert project.results() == [*before, None]
    assert project.results("stars")[2]["hard"]["votes"] == "2"
    assert project.tasks()[0]["data"]["lewidi_regard_label"] == "Negative"
    assert "regard: withheld" in project.get()["description"]
    assert line in lewidi("doctor", project.id).out

    settings(adjudicators=[studio.owner.email], renamed_labels={"neg": "Bad"})
    lewidi("sync", project.id)
    assert [one["hard"]["final"] for one in project.results()] == ["Bad", "Positive", "Bad"]


def test_annotations_from_before_a_control_or_an_option_are_no_votes_on_it(studio, lewidi):
    project = studio.project("pos pos neg", "neg neg neg", "")
    lewidi("sync", project.id)
    project.patch(label_config=with_controls(TOPICS, WORDS))
    first, *others = studio.people
    marked = [choice("pos"), choice("Work", control="topics"), span(0, 8, "Slur")]
    first("POST", f"tasks/{project.ids[2]}/annotations/", {"result": marked})
    for person in others:
        person.vote(project.ids[2], "pos")

    unsynced = fresh(lewidi, project)
    lewidi("sync", project.id)
    assert fresh(lewidi, project) == unsynced
    for control in (unsynced["controls"]["topics"], unsynced["spans"]["words"]):
        assert (control["counts"]["votes"], control["ignored"]) == (3, {"before_the_control": 6})
    assert [one and one["votes"] for one in project.results("topics")] == [None, None, 3]

    more = TOPICS.replace("</Choices>", '<Choice value="Sport"/></Choices>')
    project.patch(label_config=with_controls(more, WORDS))
    assert "'Sport' came after 3 of its answers" in fresh(lewidi, project)["withheld"]["topics"]


def test_what_people_gave_outlives_edits_by_others_and_their_accounts(
    studio, lewidi, settings, newcomer
):
    settings(adjudicators=[newcomer.email])
    project = studio.project("pos pos neg", "neg neg neg")
    ann1, ann2, _ = studio.people
    ruling = newcomer.vote(project.ids[0], "neu")
    lewidi("sync", project.id)
    before = project.results()

    vote = project.tasks()[1]["annotations"][0]
    ann2("PATCH", f"annotations/{ruling['id']}/", {"result": [choice("oth")]})
    newcomer("PATCH", f"annotations/{vote['id']}/", {"result": [choice("oth")]})
    assert fresh(lewidi, project)["controls"]["regard"]["ignored"] == {"edited_by_others": 2}
    lewidi("sync", project.id)
    assert project.results() == before

    studio.owner("DELETE", f"users/{newcomer.id}/")
    for named in ([newcomer.email], []):
        settings(adjudicators=named)
        assert lewidi("sync", project.id).status == 0
        assert project.results() == before
        ruled = fresh(lewidi, project)["controls"]["regard"]["items"][0]["ruling"]
        assert (ruled["label"], ruled["by"]) == ("Neutral", newcomer.email)

    ann1("PATCH", f"annotations/{vote['id']}/", {"result": [choice("pos")]})
    lewidi("sync", project.id)
    assert project.results()[1]["soft"]["votes"] == {"Negative": 0.6667, "Positive": 0.3333}


def test_a_deleted_members_votes_stay_in_their_group(studio, lewidi, settings, newcomer):
    settings(groups={"community": [newcomer.email]}, write_balanced=True)
    project = studio.project("pos pos")
    newcomer.vote(project.ids[0], "neg")
    lewidi("sync", project.id)
    studio.owner("DELETE", f"users/{newcomer.id}/")
    assert fresh(lewidi, project)["controls"]["regard"]["groups"]["community"]["votes"] == 1
    lewidi("sync", project.id)
    assert project.results()[0]["soft"]["balanced"] == {"Negative": 0.5, "Positive": 0.5}


def test_annotations_made_from_predictions_never_become_votes(studio, lewidi):
    predicted = studio.task("pos pos", "Text.", predictions=[{"result": [choice("neg")]}])
    project = studio.project(predicted)
    everything = {"selectedItems": {"all": True, "excluded": []}}
    for action in ("predictions_to_annotations", "delete_tasks_predictions"):
        studio.people[2]("POST", "dm/actions/", everything, id=action, project=project.id)
        lewidi("sync", project.id)
        assert project.results()[0]["soft"]["votes"] == {"Positive": 1}
        assert fresh(lewidi, project)["controls"]["regard"]["ignored"] == {"from_predictions": 1}


def test_a_new_adjudicators_votes_stay_votes_unless_the_lead_chooses(studio, lewidi, answering):
    project = studio.project("pos pos neg", "pos neg")
    ann3 = studio.people[2]
    connect = ("connect", project.id, "--url", answering)
    assert "stay votes" in lewidi(*connect, "--adjudicator", ann3.email).err
    ann3.vote(project.ids[1], "neu")
    lewidi("sync", project.id)
    counts = fresh(lewidi, project)["controls"]["regard"]["counts"]
    assert (counts["votes"], counts["rulings"]) == (5, 1)
    assert [task["overlap"] for task in project.tasks()] == [3, 4]

    lewidi(*connect, "--earlier-rulings")
    lewidi("sync", project.id)
    assert fresh(lewidi, project)["controls"]["regard"]["counts"]["rulings"] == 2
    assert project.results() == [None, None]

    Path("lewidi.toml").write_text("quiet_seconds = 0\npretrained = 'none'")
    lewidi("sync", project.id)
    assert [one["votes"] for one in project.results()] == [3, 3]
    assert [(one["overlap"], one["is_labeled"]) for one in project.tasks()] == [(3, True)] * 2

    Path("lewidi.toml").write_text(f"quiet_seconds = 0\nadjudicators = ['{ann3.email}']")
    lewidi("sync", project.id)
    assert fresh(lewidi, project)["controls"]["regard"]["counts"]["rulings"] == 2, "as before"
    asked_once = fresh(lewidi, project, "--adjudicator", studio.people[0].email)
    assert asked_once["controls"]["regard"]["counts"]["rulings"] == 2


def test_a_voter_whom_the_file_makes_an_adjudicator(studio, lewidi, settings, monkeypatch):
    project = studio.project("pos pos neg")
    lewidi("sync", project.id)
    settings(adjudicators=[studio.people[2].email])
    assert "earlier annotations stay votes" in lewidi("sync", project.id).err
    before = project.results()
    assert (before[0]["votes"], before[0]["hard"]["final"]) == (3, "Positive")

    line = re.search(r"rulings_since = \{.*\}", lewidi("doctor", project.id).out)[0]
    monkeypatch.setenv("LEWIDI_DATA_DIR", "second")
    assert "depend on `rulings_since`" in lewidi("sync", project.id, "--take-over").refusal()
    settings(adjudicators=[studio.people[2].email], **tomllib.loads(line))
    assert lewidi("sync", project.id, "--take-over").status == 0
    assert project.results() == before


class TestOverlap:
    def test_after_a_reopening_it_reaches_every_task(self, studio, lewidi, settings, answering):
        settings(groups={"g": [studio.people[2].email]}, min_votes=1)
        project = studio.project("pos", "- - neg", "", overlap=1)
        lewidi("reopen", project.id, "--missing-group=g", "--yes")
        project.patch(maximum_annotations=3)
        assert "lower on 2 tasks" in lewidi("doctor", project.id).out
        run = lewidi("connect", project.id, "--url", answering, "--overlap=3", "--yes", "--json")
        assert run.json["reopened"] == 1
        assert [(one["overlap"], one["is_labeled"]) for one in project.tasks()] == [(3, False)] * 3

    def test_a_task_that_one_account_annotated_twice_is_served_and_finishes(
        self, studio, lewidi, settings
    ):
        settings(adjudicators=[studio.owner.email])
        project = studio.project("", overlap=2)
        [task] = project.ids
        for person, label in zip(
            studio.people[:2] + [studio.owner] * 2, ["pos", "neg"] * 2, strict=True
        ):
            person.vote(task, label)
        studio.people[0].vote(task, "neu")
        lewidi("reopen", project.id, "--top=1", "--yes")
        assert studio.people[2].next_task(project)["id"] == task
        studio.people[2].vote(task, "pos")
        lewidi("sync", project.id)
        assert project.results()[0]["votes"] == 3
        assert project.tasks()[0]["is_labeled"]

    def test_a_skip_ends_a_reopening_however_late_the_task_is_stamped(self, studio, lewidi):
        project = studio.project("pos neg", "- neg pos", overlap=2)
        lewidi("reopen", project.id, "--top=2", "--yes")
        studio.people[2].vote(project.ids[0], "pos", was_cancelled=True)
        studio.owner("PATCH", f"tasks/{project.ids[0]}/", {"meta": {"stamped": "later"}})
        lewidi("sync", project.id)
        assert [one and one["votes"] for one in project.results()] == [2, None]

    def test_what_an_import_undoes_under_a_cohort_is_restored(self, studio, lewidi):
        project = studio.project("", "", overlap=2, overlap_cohort_percentage=50)
        task = next(one["id"] for one in project.tasks() if one["overlap"] == 2)
        studio.people[0].vote(task, "pos")
        studio.people[1].vote(task, "neg")
        assert lewidi("reopen", project.id, "--top=1", "--yes", "--json").json["reopened"] == [task]
        project.add([{"data": {"text": "More."}}])

        def state():
            return next((t["overlap"], t["is_labeled"]) for t in project.tasks() if t["id"] == task)

        assert state() == (2, True)
        lewidi("sync", project.id)
        assert state() == (3, False)
        assert none_of(project.results())

    def test_an_overlap_that_the_user_has_set_since_stays(self, studio, lewidi):
        project = studio.project("pos neg", overlap=2)
        lewidi("reopen", project.id, "--top=1", "--yes")
        studio.owner("PATCH", f"tasks/{project.ids[0]}/", {"overlap": 2, "is_labeled": True})
        lewidi("sync", project.id)
        assert project.results()[0]["votes"] == 2


class TestTabs:
    @pytest.mark.parametrize("change", ["disconnect", "no columns", "another control"])
    def test_filters_and_orders_go_with_their_columns(self, studio, lewidi, settings, change):
        settings(columns=True)
        project = studio.project("pos pos neg", "neg neg neg")
        lewidi("sync", project.id)
        on_id = task_filter("id", "greater", 0)
        items = [task_filter("data.lewidi_label", "equal", "Positive", "String"), on_id]
        data = {
            "title": "Mine",
            "filters": {"conjunction": "and", "items": items},
            "ordering": ["-tasks:data.lewidi_entropy"],
        }
        studio.owner("POST", "dm/views/", {"project": project.id, "data": data})
        lewidi("sync", project.id)
        assert project.contested("Mine") == project.ids[:1]

        if change == "no columns":
            settings(columns=False)
        if change == "another control":
            project.patch(label_config=with_controls(STARS))
        lewidi(*(("disconnect", "--yes") if change == "disconnect" else ("sync",)), project.id)
        [mine] = (view["data"] for view in project.views() if view["data"]["title"] == "Mine")
        assert [item["filter"] for item in mine["filters"]["items"]] == [on_id["filter"]]
        assert mine["ordering"] == ["tasks:id"]
        assert project.contested("Mine") == project.ids

    def test_ours_is_known_without_its_mark(self, studio, lewidi):
        project = studio.project("pos pos neg", "pos neg")
        lewidi("sync", project.id)
        view = project.views()[-1]
        del view["data"]["filters"]["items"][1]
        view["data"]["title"] = "Renamed"
        studio.owner("PATCH", f"dm/views/{view['id']}/", {"data": view["data"]})
        studio.people[2].vote(project.ids[1], "pos")
        lewidi("sync", project.id)
        assert [one["data"]["title"] for one in project.views()] == ["Default", "Renamed"]
        assert project.contested("Renamed") == project.ids
        lewidi("disconnect", project.id, "--yes")
        assert project.views() == []


@pytest.mark.parametrize("table", ["project", "task"])
def test_what_is_deleted_during_our_write_stays_deleted(studio, lewidi, traffic, table):
    """Within that request, Label Studio makes the row anew. Here that is done just before it."""
    project = studio.project("pos pos neg")
    row = project.id if table == "project" else project.ids[0]

    def delete_and_make_anew(request):
        if (request.method, request.url.path) != ("PATCH", f"/api/{table}s/{row}/"):
            return
        if table == "project":
            studio.owner("DELETE", f"tasks/{project.ids[0]}/")
        for annotation in (one for task in project.tasks() for one in task["annotations"]):
            studio.owner("DELETE", f"annotations/{annotation['id']}/")
        with closing(sqlite3.connect(studio.database, timeout=60)) as database, database:
            now = datetime.now(UTC).replace(tzinfo=None).isoformat(" ")
            database.execute(f"update {table} set created_at = ? where id = ?", [now, row])

    traffic.before = delete_and_make_anew
    run = lewidi("sync", project.id)
    assert ("has no project" in run.err) == (table == "project")
    with pytest.raises(AssertionError, match="404"):
        studio.owner("GET", f"{table}s/{row}/")
