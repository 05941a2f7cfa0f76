"""Rulings in a project. The owner's account adjudicates."""

import pytest
from msgspec.structs import replace

from lewidi_plugin.studio.records import User
from tests.project.test_changes import COMMUNITY, changes_for, synced_tasks, tabs_for
from tests.support.snapshots import USERS, live_task, snapshot_of

LEAD = User(id=9, email="lead@example.com")
SECOND_LEAD = User(id=10, email="lead2@example.com")
ANN1, ANN2, ANN3 = USERS
ANN4 = User(id=4, email="ann4@example.com")


def ruled_snapshot(*tasks, **settings):
    users = [*USERS, ANN4, LEAD, SECOND_LEAD]
    adjudicators = [LEAD.email, SECOND_LEAD.email]
    return snapshot_of(*tasks, users=users, adjudicators=adjudicators, **settings)


def task_by(*users, overlap=3, id_=1):
    labels = " ".join("neu" if user in (LEAD, SECOND_LEAD) else "pos" for user in users)
    return live_task(id_, labels, overlap, users)


@pytest.mark.parametrize(
    ("users", "overlap", "raised"),
    [
        ([LEAD], 3, 4),
        ([ANN1, LEAD], 3, 4),
        ([ANN1, ANN2, LEAD], 3, 4),
        ([ANN1, LEAD, ANN2], 3, 4),
        ([ANN1, ANN2, LEAD, SECOND_LEAD], 3, 5),
        ([ANN1, ANN2, LEAD, SECOND_LEAD], 4, 5),
        ([ANN1, ANN2, ANN3, LEAD], 4, 5),
        ([ANN1, ANN2, ANN3, LEAD, SECOND_LEAD], 5, 6),
    ],
)
def test_a_ruling_on_an_open_task_takes_no_place_of_a_vote(users, overlap, raised):
    task = task_by(*users, overlap=overlap)
    [change] = changes_for(ruled_snapshot(task)).tasks
    assert change.fields(task) == {"meta": {}, "overlap": raised, "is_labeled": False}
    assert changes_for(ruled_snapshot(replace(task, **change.fields(task)))).tasks == []


@pytest.mark.parametrize(
    ("users", "overlap"),
    [
        ([ANN1, ANN2, ANN3, LEAD], 3),
        ([ANN1, ANN2, ANN3, LEAD, SECOND_LEAD], 3),
        ([ANN1, ANN2, LEAD, ANN3], 4),
        ([ANN1, ANN2, LEAD, ANN3], 3),
        ([ANN1, ANN2, ANN3, LEAD, ANN4], 5),
    ],
)
def test_a_task_with_all_its_votes_is_finished(users, overlap):
    [change] = changes_for(ruled_snapshot(task_by(*users, overlap=overlap))).tasks
    assert change.overlap is None
    assert change.results["controls", "regard"]["hard"]["final"] == "Neutral"


def test_no_task_waits_for_an_adjudicators_vote():
    snapshot = snapshot_of(
        "pos neg skip", users=[*USERS, LEAD], overlap=4, adjudicators=[LEAD.email]
    )
    assert [change.task for change in changes_for(snapshot).tasks if change.results] == [1]


@pytest.mark.parametrize("write_balanced", [None, False])
def test_where_balanced_labels_are_withheld_only_a_ruling_is_final(write_balanced):
    settings = {"groups": COMMUNITY, "write_balanced": write_balanced, "columns": True}
    ruled = live_task(2, "pos pos neg neu", users=[*USERS, LEAD])
    task, ruled = synced_tasks(ruled_snapshot("pos pos neg", ruled, **settings))
    result = task.meta["lewidi"]["controls"]["regard"]
    assert set(result["soft"]) == set(result["hard"]) == {"votes", "dawid_skene"}
    assert task.data["lewidi_decided_by"] == "votes"
    assert ruled.meta["lewidi"]["controls"]["regard"]["hard"]["final"] == "Neutral"
    assert ruled.data["lewidi_label"] == "Neutral"


def test_unsettled_tasks_fill_the_tab_first():
    users = [*USERS, LEAD]
    settled = [live_task(n, "pos neg neu neu", users=users) for n in range(1, 101)]
    assert tabs_for(ruled_snapshot(*settled, "pos pos neg"))["Contested"] == [101]

    with_columns = ruled_snapshot(*settled[:2], "pos pos neg", columns=True)
    assert changes_for(with_columns).tabs["Contested"].sorted_by == "lewidi_unsettled"
    assert [task.data["lewidi_unsettled"] > 0 for task in synced_tasks(with_columns)] == [0, 0, 1]


def test_from_a_ruling_to_stale_and_back(studio, lewidi, settings, traffic):
    settings(adjudicators=[studio.owner.email], columns=True)
    project = studio.project("pos pos neg", "pos neg")
    finished, still_open = project.ids
    lewidi("sync", project.id)
    ruling = studio.owner.vote(finished, "neg")
    studio.owner.vote(still_open, "neu")
    assert project.tasks()[1]["is_labeled"]
    assert "overlap raised to 4" in lewidi("sync", project.id, "--dry-run").out

    lewidi("sync", project.id)
    ruled, withheld = project.results()
    assert ruled["votes"] == 3
    assert ruled["ruling"] == {"label": "Negative", "stale": False}
    assert studio.owner.email not in str(ruled)
    assert project.tasks()[0]["data"]["lewidi_label"] == "Negative"
    assert withheld is None
    served = studio.people[2].next_task(project)
    assert (served["id"], served["annotations"], served["meta"]) == (still_open, [], {})
    traffic.clear()
    lewidi("sync", project.id)
    assert traffic.writes == []

    studio.people[2].vote(still_open, "pos")
    lewidi("sync", project.id)
    assert project.results()[1]["ruling"] == {"label": "Neutral", "stale": True}
    assert project.tasks()[1]["data"]["lewidi_decided_by"] == "ruling (stale)"
    assert project.tasks()[1]["is_labeled"]

    studio.owner("DELETE", f"annotations/{ruling['id']}/")
    lewidi("sync", project.id)
    assert "ruling" not in project.results()[0]


def test_reopen_passes_over_settled_tasks_and_waits_for_no_adjudicator(studio, lewidi, settings):
    settings(adjudicators=[studio.owner.email])
    project = studio.project("pos neg", "pos neg", overlap=2)
    studio.owner.vote(project.ids[0], "neg")
    reopened = lewidi("reopen", project.id, "--top=5", "--yes", "--json").json["reopened"]
    assert reopened == [project.ids[1]]
    studio.owner.vote(project.ids[1], "neg")
    lewidi("sync", project.id)
    assert studio.people[2].next_task(project)["id"] == project.ids[1]
