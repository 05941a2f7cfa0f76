"""`lewidi reopen`, the tab of overruled tasks, and the columns."""

import json
import time

import pytest

from lewidi_plugin.project.sync import apply as write_back
from lewidi_plugin.studio.api.client import task_filter

GROUPS = {"community": ["ann3@example.com"]}


def test_a_missing_group_gets_the_tasks_back(studio, lewidi, settings):
    settings(groups=GROUPS, columns=True)
    project = studio.project("pos neg", "pos - neg", "pos pos", overlap=2)
    community, ids = studio.people[2], project.ids
    community.vote(ids[2], "oth", was_cancelled=True)
    lewidi("sync", project.id)
    before, command = project.tasks(), ["reopen", project.id, "--missing-group", "community"]
    assert (lewidi(*command, answer="n\n").status, project.tasks()) == (1, before)
    assert lewidi(*command, "--json", answer="y\n").json["reopened"] == ids[:1]
    task = project.tasks()[0]
    assert (task["meta"], list(task["data"]), project.contested()) == ({}, ["text"], [ids[1]])
    assert task["annotations"] == before[0]["annotations"]
    assert lewidi(*command, "--json").json["reopened"] == []
    assert lewidi("sync", project.id, "--json").json["written"] == 0

    served = community.next_task(project)
    assert (served["id"], served["annotations"]) == (ids[0], [])
    community.vote(ids[0], "neg")
    lewidi("sync", project.id)
    assert project.results()[0]["votes"] == 3
    assert "no group 'other'" in lewidi("reopen", project.id, "--missing-group=other").refusal()


def test_ties_are_reopened_first_and_unanimous_tasks_never(studio, lewidi):
    project = studio.project("pos pos", "pos pos neg", "pos neg", "pos neg neu", overlap=2)
    found = [lewidi("reopen", project.id, "--top", n, "-y", "--json").json for n in (1, 1, 9)]
    assert [one["reopened"] for one in found] == [[project.ids[n]] for n in (3, 2, 1)]


def test_a_reopened_task_stays_without_results_while_any_account_can_get_it(studio, lewidi):
    project = studio.project("pos neg", overlap=2)
    studio.people[2].vote(project.ids[0], "oth", was_cancelled=True)
    # Reopening waits for `quiet_seconds`, which are 0 here.
    time.sleep(0.5)
    assert "1 of them need someone" in lewidi("reopen", project.id, "--top=1", "--yes").err
    assert lewidi("sync", project.id, "--json").json["finished"] == 0


def test_a_reopened_task_is_finished_once_the_one_person_left_skips_it(studio, lewidi):
    project = studio.project("pos neg", overlap=2)
    lewidi("reopen", project.id, "--top=1", "--yes")
    studio.people[2].vote(project.ids[0], "oth", was_cancelled=True)
    for _ in range(2):
        assert lewidi("sync", project.id, "--json").json["finished"] == 1


def test_a_users_own_field_is_not_taken_for_a_column(studio, lewidi):
    data = {"text": "A text.", "lewidi_label": "mine"}
    project = studio.project(studio.task("pos pos neg", "") | {"data": data})
    for command in (["sync"], ["sync"], ["disconnect", "--yes"]):
        assert lewidi(*command, project.id).status == 0
    assert project.tasks()[0]["data"] == data


def test_the_overruled_tab_is_opt_in(studio, lewidi, settings):
    project = studio.project("pos pos neg", "pos neg neg", "pos neg neu")
    titles = []
    for wanted in (False, True, False):
        settings(groups=GROUPS, overruled_tab=wanted, ties="none")
        lewidi("sync", project.id)
        titles.append([view["data"]["title"] for view in project.views()][2:])
        assert not wanted or project.contested("Overruled") == project.ids[:1]
    assert titles == [[], ["Overruled"], []]


@pytest.mark.parametrize("in_bulk", [False, True])
def test_columns_sort_and_filter(studio, lewidi, settings, traffic, monkeypatch, in_bulk):
    monkeypatch.setattr(write_back, "LONG_FILL", 1 if in_bulk else 50)
    project = studio.project("pos pos neg", "neg neg neg", "pos neg neu", "pos")
    lewidi("sync", project.id)
    traffic.clear()
    settings(columns=True, ties="none")
    lewidi("sync", project.id)
    assert len(traffic.written_tasks) == (1 if in_bulk else 3), "the tie changes one task's meta"
    assert [task["data"].get("lewidi_label") for task in project.tasks()] == [
        *("Positive", "Negative", "(tied)", None)
    ]
    unsure = task_filter("data.lewidi_confidence", "less", 0.9)
    query = {
        "filters": {"conjunction": "and", "items": [unsure]},
        "ordering": ["tasks:-data.lewidi_entropy"],
    }
    listed = studio.owner("GET", "tasks/", project=project.id, query=json.dumps(query))["tasks"]
    assert [task["id"] for task in listed if task["is_labeled"]] == project.ids[2::-2]
    traffic.clear()
    lewidi("sync", project.id)
    assert traffic.writes == []
    settings(ties="none")
    lewidi("sync", project.id)
    assert [list(task["data"]) for task in project.tasks()] == [["text"]] * 4
