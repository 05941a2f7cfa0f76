"""Plans and the adaptive rule in a live project."""

from tests.project.test_reopen import GROUPS


def test_a_plan_for_a_group_is_stored_and_goes_on_where_someone_else_took_a_task(
    studio, lewidi, settings
):
    settings(groups=GROUPS)
    project = studio.project(*["pos", "neg"] * 8, "pos neg", overlap=1)
    _, colleague, community = studio.people[:3]
    options = ["--budget=11", "--missing-group=community", "--json"]
    planned = lewidi("plan", "--project", project.id, *options).json["items"]
    run = lewidi("reopen", project.id, *options, "--yes")
    assert run.json["reopened"] == sorted(int(one["id"]) for one in planned)
    assert "cannot assign tasks" in run.err

    taken = colleague.next_task(project)["id"]
    colleague.vote(taken, "pos")
    for _ in range(10):
        community.vote(community.next_task(project)["id"], "neg")
    assert "Someone else took 1 of" in " ".join(
        lewidi("aggregate", "--project", project.id).out.split()
    )
    assert lewidi("reopen", project.id, *options, "--yes").json["reopened"] == [taken]
    community.vote(taken, "neg")

    control = lewidi("aggregate", "--project", project.id, "--json").json["controls"]["regard"]
    assert [plan["done"] for plan in control["plans"]] == [11]
    assert control["estimated"]["groups"]["community"]["label_rates"]["Negative"]["value"] > 0.9
    lewidi("sync", project.id)
    description = project.get()["description"]
    assert "estimated as with all votes" in description
    assert "A group has seen only part of the tasks." in description
    assert "community" not in description


def test_a_sync_opens_unsettled_tasks_until_they_are_settled(studio, lewidi, settings, monkeypatch):
    # The lots go by the tasks' ids, which depend on the other tests.
    monkeypatch.setattr("lewidi_plugin.stats.planning.adaptive.ALL_VOTES_CHANCE", 0.0)
    settings(adaptive=3)
    project = studio.project("pos pos", "pos neg", "neg", "pos neg neu", overlap=1)
    _, second, third = studio.people[:3]
    assert lewidi("sync", project.id, "--json").json["finished"] == 2
    assert [task["is_labeled"] for task in project.tasks()] == [True, False, False, True]
    assert lewidi("sync", project.id, "--json").json["written"] == 0

    assert second.next_task(project)["id"] == project.ids[2]
    second.vote(project.ids[2], "pos")
    third.vote(project.ids[1], "neg")
    lewidi("sync", project.id)
    assert [task["is_labeled"] for task in project.tasks()] == [True, True, False, True]
    third.vote(project.ids[2], "pos")
    lewidi("sync", project.id)
    assert [result["votes"] for result in project.results()] == [2, 3, 3, 3]
