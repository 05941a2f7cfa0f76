"""What a sync should write, worked out without a server."""

import random

import pytest
from msgspec.structs import replace

from lewidi_plugin.models.text.vectors import MemoryCache
from lewidi_plugin.project.sync.changes import Cause, CurrentState, plan_changes
from lewidi_plugin.project.sync.desired_state import desired_state
from lewidi_plugin.studio.api.client import task_filter
from lewidi_plugin.studio.description import with_summary
from lewidi_plugin.studio.records import User, View
from lewidi_plugin.study.study import Study
from tests.support.snapshots import USERS, live_task, snapshot_of
from tests.support.studio import REGARD

COMMUNITY = {"community": ["ann3@example.com"]}


def desired_for(snapshot):
    return desired_state(Study.for_jobs(snapshot, MemoryCache()))


def changes_for(snapshot, **current):
    current.setdefault("has_our_columns", snapshot.settings.columns)
    current.setdefault("corrected_overlaps", snapshot.corrected_overlaps)
    current.setdefault("open_tasks", snapshot.open_tasks)
    return plan_changes(desired_for(snapshot), CurrentState(snapshot.tasks, **current))


def written_ids(changes):
    return [change.task for change in changes.tasks]


def synced_tasks(snapshot):
    """The tasks as they are once the changes are applied."""
    tasks = dict(snapshot.tasks)
    for change in changes_for(snapshot).tasks:
        tasks[change.task] = replace(tasks[change.task], **change.fields(tasks[change.task]))
    return list(tasks.values())


def tab(*ids, signature=-1, **data):
    annotations = ",".join(str(task * 10 + 1) for task in ids)
    items = [
        task_filter("annotations_ids", "contains", annotations, "String"),
        task_filter("id", "not_equal", signature),
    ]
    filters = {"conjunction": "and", "items": items}
    return View(id=-signature, data={"title": "Renamed", "filters": filters} | data)


def tabs_for(snapshot, **current):
    return {
        title: tab and tab.tasks for title, tab in changes_for(snapshot, **current).tabs.items()
    }


class TestTasks:
    def test_only_finished_tasks_get_results(self):
        assert written_ids(changes_for(snapshot_of("pos pos neg", "pos neg", ""))) == [1]

    def test_the_most_contested_come_first(self):
        snapshot = snapshot_of("pos pos pos", "pos pos neg", "pos neg neu", "neg pos neg")
        assert written_ids(changes_for(snapshot)) == [3, 2, 4, 1]

    def test_new_votes_come_before_a_backlog_and_drift_comes_last(self):
        [stale] = synced_tasks(snapshot_of("pos neg neu"))
        just_voted = live_task(3, "pos pos pos", updated_at="2026-02-01T00:00:00Z")
        snapshot = snapshot_of(stale, "pos pos neg", just_voted)
        changes = changes_for(snapshot, read_whole_at=just_voted.updated_at.timestamp() - 60)
        assert [(change.task, change.cause) for change in changes.tasks] == [
            (3, Cause.NEW_VOTES),
            (2, Cause.BACKLOG),
            (1, Cause.DRIFT),
        ]

    def test_results_stay_while_the_pretrained_model_is_unavailable(self, word_model):
        tasks = synced_tasks(snapshot_of("pos pos neg", pretrained=str(word_model)))
        assert written_ids(
            changes_for(snapshot_of(*tasks, "neg neg neg", pretrained="./gone"))
        ) == [2]
        assert written_ids(changes_for(snapshot_of(*tasks, pretrained="none"))) == [1]

    def test_results_stand_while_a_renamed_labels_votes_are_left_out(self):
        tasks = synced_tasks(snapshot_of("pos pos neg", "neg neg neg", "pos pos neu"))

        def renamed(**settings):
            snapshot = snapshot_of(*tasks, **settings)
            snapshot.project.label_config = REGARD.replace('"Negative" alias="neg"', '"Bad"')
            return snapshot

        assert changes_for(renamed()).tasks == []
        why = Study.for_jobs(renamed(), MemoryCache()).withheld["regard"]
        assert "some answers have 'neg'" in why
        mapped = {
            one.task: one.results
            for one in changes_for(renamed(renamed_labels={"neg": "Bad"})).tasks
        }
        assert mapped[2]["controls", "regard"]["soft"]["votes"] == {"Bad": 1}

    def test_a_task_with_fewer_than_min_votes_gets_none(self):
        assert changes_for(snapshot_of("pos neg", overlap=2, min_votes=3)).tasks == []

    def test_a_task_is_finished_once_everyone_has_voted_or_skipped(self):
        [change] = changes_for(snapshot_of("pos neg skip", "pos neg", "pos")).tasks
        assert change.task == 1
        assert change.results["controls", "regard"]["soft"]["votes"] == {
            "Negative": 0.5,
            "Positive": 0.5,
        }

    def test_a_task_stays_open_for_a_group_member_who_has_not_begun(self):
        users = [*USERS, User(id=4, email="late@example.com")]
        assert written_ids(changes_for(snapshot_of("pos neg skip", users=users))) == [1]
        waiting = snapshot_of("pos neg skip", users=users, groups={"g": ["late@example.com"]})
        assert changes_for(waiting).tasks == []

    def test_a_reopened_task_loses_its_results_before_any_other_is_written(self):
        _, finished = synced_tasks(snapshot_of("", "pos neg", overlap=2))
        reopened = replace(finished, overlap=3, is_labeled=False)
        withdrawal, other = changes_for(snapshot_of("pos neg neu", reopened)).tasks
        assert withdrawal.fields(reopened) == {"meta": {}}
        assert other.task == 1

    def test_a_changed_vote_is_written_though_the_shares_stay(self):
        [before] = synced_tasks(snapshot_of("pos neg neu"))
        swapped = live_task(1, "neg pos neu", meta=before.meta)
        assert written_ids(changes_for(snapshot_of(swapped))) == [1]

    def test_results_are_merged_into_the_task_as_it_is_when_it_is_written(self):
        [change] = changes_for(snapshot_of("pos pos neg")).tasks
        fresh = live_task(1, "pos pos neg", meta={"added meanwhile": 1})
        assert list(change.fields(fresh)["meta"]) == ["added meanwhile", "lewidi"]

    def test_a_users_own_value_under_our_key_blocks_the_task(self):
        changes = changes_for(snapshot_of(live_task(1, "pos pos neg", meta={"lewidi": "mine"})))
        assert changes.tasks == []
        assert changes.blocked == [1]

    def test_no_group_or_person_is_named(self):
        changes = changes_for(snapshot_of("pos pos neg", groups=COMMUNITY, columns=True))
        assert "community" not in repr(changes)
        assert "ann3" not in repr(changes)

    def test_without_write_balanced_a_tie_does_not_show_a_groups_vote(self):
        settings = {"groups": COMMUNITY, "ties": "group:community", "write_balanced": False}
        [change] = changes_for(snapshot_of("pos neg neu", **settings)).tasks
        assert list(change.results["controls", "regard"]["soft"]) == ["votes", "dawid_skene"]
        assert change.results["controls", "regard"]["hard"]["votes"] is None

    @pytest.mark.parametrize("seed", range(10))
    def test_once_applied_nothing_is_left_to_write(self, seed):
        chance = random.Random(seed)
        labels = [
            " ".join(chance.choices(["pos", "neg", "neu", "-", "skip"], k=3)) for _ in range(20)
        ]
        settings = {"groups": COMMUNITY, "columns": True, "overlap": 2}
        first = snapshot_of(*labels, **settings)
        assert changes_for(first).tasks
        assert changes_for(snapshot_of(*synced_tasks(first), **settings)).tasks == []


class TestColumns:
    def test_they_stand_beside_the_users_data(self):
        [task] = synced_tasks(snapshot_of("pos pos neg", columns=True))
        assert task.data == {
            "text": "Sentence 1.",
            "lewidi_label": "Positive",
            "lewidi_confidence": 0.67,
            "lewidi_entropy": 0.46,
            "lewidi_certainty": 0.73,
        }

    def test_they_go_when_they_are_turned_off(self):
        [task] = synced_tasks(snapshot_of("pos pos neg", columns=True))
        [change] = changes_for(snapshot_of(task), has_our_columns=True).tasks
        assert change.fields(task)["data"] == {"text": "Sentence 1."}

    def test_a_field_of_that_name_is_the_users_if_they_were_never_on(self):
        task = live_task(1, "pos pos neg", data={"text": "A text.", "lewidi_label": "mine"})
        [change] = changes_for(snapshot_of(task)).tasks
        assert "data" not in change.fields(task)


class TestTabs:
    def test_contested_lists_finished_tasks_with_any_disagreement(self):
        snapshot = snapshot_of("pos pos pos", "pos pos neg", "pos neg")
        assert tabs_for(snapshot) == {"Contested": [2]}

    def test_it_lists_the_hundred_most_contested(self):
        snapshot = snapshot_of(*["pos pos neg"] * 100, "pos neg neu")
        assert tabs_for(snapshot) == {"Contested": [*range(1, 100), 101]}

    def test_one_that_would_begin_empty_is_not_made(self):
        assert tabs_for(snapshot_of("pos pos pos")) == {}

    def test_one_that_exists_is_emptied(self):
        assert tabs_for(snapshot_of("pos pos pos"), views=[tab(1)]) == {"Contested": []}

    def test_one_that_is_right_stays_even_if_it_was_renamed(self):
        assert tabs_for(snapshot_of("pos pos neg"), views=[tab(1)]) == {}

    def test_one_that_the_user_has_sorted_stays(self):
        views = [tab(1, ordering=["-tasks:id"])]
        assert tabs_for(snapshot_of("pos pos neg"), views=views) == {}

    def test_one_with_a_filter_for_each_task_is_replaced(self):
        items = [task_filter("id", "equal", task) for task in (1, -1)]
        old = View(id=1, data={"filters": {"conjunction": "or", "items": items}})
        assert tabs_for(snapshot_of("pos pos neg"), views=[old]) == {"Contested": [1]}

    def test_with_columns_it_is_a_filter_on_them_and_has_no_limit(self):
        snapshot = snapshot_of(*["pos pos neg"] * 120, columns=True)
        contested = changes_for(snapshot, views=[tab(1)]).tabs["Contested"]
        assert contested.selection == task_filter("data.lewidi_entropy", "greater", 0)
        assert len(contested.tasks) == 120

    def test_on_an_ordered_scale_it_is_sorted_by_distance(self):
        snapshot = snapshot_of("neg neg neu", "neg neg oth", columns=True, scale="ordinal")
        assert changes_for(snapshot).tabs["Contested"].sorted_by == "lewidi_contention"
        near, far = (task.data["lewidi_contention"] for task in synced_tasks(snapshot))
        assert 0 < near < far

    def test_overruled_lists_where_the_majority_goes_against_a_group(self):
        tasks = ("pos pos neg", "pos neg neg", "pos neg neu")
        snapshot = snapshot_of(*tasks, groups=COMMUNITY, overruled_tab=True)
        assert tabs_for(snapshot)["Overruled"] == [1, 3], "the third is a tie that the group lost"

    def test_overruled_goes_when_it_is_turned_off(self):
        views = [tab(1), tab(1, signature=-2)]
        assert tabs_for(snapshot_of("pos pos neg"), views=views) == {"Overruled": None}


class TestSummary:
    def test_it_begins_with_the_address_of_the_pages(self):
        summary = changes_for(
            snapshot_of("pos pos neg"), pages_address="http://b/projects/1/"
        ).summary
        assert summary.startswith("Pages: http://b/projects/1/ regard: too few to tell; α")

    def test_one_that_is_right_stays(self):
        snapshot = snapshot_of("pos pos neg")
        description = with_summary("Ours.", changes_for(snapshot).summary)
        assert changes_for(snapshot, description=description).summary is None
