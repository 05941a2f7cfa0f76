"""The whole loop, as an annotator meets it in Chromium."""

import re
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.pages import viewed, words_of
from tests.support.services import LEWIDI, ROOT, backend, eventually, redis, started
from tests.support.studio import REGARD


def test_a_submit_is_followed_by_results(studio, lewidi, settings, word_model, page, monkeypatch):
    # Polling is too slow to help: the webhook has to get through.
    settings(pretrained=word_model, quiet_seconds=1, poll_seconds=3600)
    monkeypatch.setenv("BASIC_AUTH_PASS", "a password")
    project = studio.project(studio.task("neg neu", "The Oskari woman was kind."), config=REGARD)
    with ExitStack() as stack:
        monkeypatch.setenv("REDIS_URL", stack.enter_context(redis()).url)
        stack.enter_context(started([*LEWIDI, "worker"]))
        server = stack.enter_context(backend())
        assert lewidi("connect", project.id, "--url", server.url).status == 0
        eventually(lambda: "2 votes on 1 task" in project.get()["description"])
        assert project.results() == [None]

        page.goto(f"/projects/{project.id}/data")
        page.get_by_text("Label All Tasks").click()
        expect(page.locator("input[name=Positive]")).to_be_checked()
        with page.expect_response("**/annotations*"):
            page.get_by_test_id("bottombar-submit-button").click()

        results = eventually(lambda: project.results()[0])
        assert results["soft"]["votes"] == dict.fromkeys(
            ("Negative", "Neutral", "Positive"), 0.3333
        )
        eventually(lambda: "3 votes on 1 task" in project.get()["description"])
    people = lewidi("aggregate", "--project", project.id, "--json").json["controls"]["regard"][
        "annotators"
    ]
    assert people["ann3@example.com"]["kept_prelabels"] == 1
    page.goto(f"/projects/{project.id}/data")
    page.get_by_text("Contested").click()
    expect(page.get_by_text("The Oskari woman was kind.")).to_be_visible()


def test_the_tab_is_still_ours_after_the_page_has_saved_it(studio, lewidi, page):
    project = studio.project("pos pos neg", "pos pos")
    lewidi("sync", project.id)
    page.goto(f"/projects/{project.id}/data?tab={project.views()[1]['id']}")
    expect(page.get_by_text("Sentence 0.")).to_be_visible()
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.get_by_role("button", name="Order by").click()
        page.get_by_text("Inner ID").locator("visible=true").click()
    studio.people[2].vote(project.ids[1], "neg")
    lewidi("sync", project.id)
    assert project.contested() == project.ids
    assert project.views()[1]["data"]["ordering"] == ["tasks:inner_id"]


@pytest.mark.parametrize(
    "name", ["regard", "regard_with_words", "regard_with_reason", "binary", "rated"]
)
def test_the_ready_configs_show_their_guidelines(studio, lewidi, page, name):
    config = (ROOT / "label_config" / f"{name}.xml").read_text("utf-8")
    project = studio.project({"data": {"text": "The Tirune man caught the bus."}}, config=config)
    assert len(lewidi("aggregate", "--project", project.id, "--json").json["controls"]) == 1
    page.goto(f"/projects/{project.id}/data?labeling=1")
    expect(page.get_by_text("Content warning")).to_be_visible()
    page.get_by_text("Guidelines", exact=True).click()
    expect(page.get_by_text("Edge cases")).to_be_visible()


def test_a_ruling_from_the_items_page_changes_no_colleagues_annotation(
    studio, lewidi, settings, page
):
    settings(adjudicators=["ann3@example.com"])
    project = studio.project("pos neg", overlap=2)
    before = project.tasks()[0]["annotations"]
    with viewed("--project", str(project.id)) as pages:
        page.goto(pages.address)
        page.goto(f"{pages.url}/item?id={project.ids[0]}")
        page.goto(page.get_by_text("Open it in Label Studio").get_attribute("href"))
        page.get_by_role("button", name="Create an annotation").click()
        expect(page.get_by_test_id("bottombar-submit-button")).to_be_visible()
        page.locator("input[name=Neutral]").check()
        with page.expect_response("**/annotations*"):
            page.get_by_test_id("bottombar-submit-button").click()
        item = f"{pages.url}/item?id={project.ids[0]}"
        eventually(lambda: "ann3@example.com ruled Neutral" in words_of(pages.http.get(item).text))
    [task] = project.tasks()
    assert [
        one for one in task["annotations"] if one["completed_by"] != studio.people[2].id
    ] == before
    lewidi("sync", project.id)
    assert project.results()[0]["hard"]["final"] == "Neutral"


def test_the_label_stream_shows_no_ruling(studio, lewidi, settings, page):
    settings(adjudicators=[studio.owner.email])
    project = studio.project("pos neg")
    studio.owner.vote(project.ids[0], "oth")
    lewidi("sync", project.id)
    page.goto(f"/projects/{project.id}/data?labeling=1")
    expect(page.get_by_text("Sentence 0.")).to_be_visible()
    expect(page.locator("input[name=Other]")).not_to_be_checked()
    assert studio.owner.email not in page.content()


@pytest.mark.parametrize("columns", [False, True])
def test_a_filter_that_is_added_to_the_tab_narrows_it(studio, lewidi, settings, page, columns):
    settings(columns=columns)
    project = studio.project("pos pos neg", "pos pos pos", "pos neg neu", "neg neg pos", "pos neg")
    lewidi("sync", project.id)
    page.goto(f"/projects/{project.id}/data?tab={project.views()[1]['id']}")
    rows = page.get_by_text(re.compile(r"^Sentence \d"))
    expect(rows).to_have_count(3)

    page.get_by_role("button", name="Filters").click()
    page.get_by_text("Add Another Filter").click()
    # The new one copies the last: the id must differ from a number.
    with page.expect_response(
        lambda response: f":{project.ids[3]}" in (response.request.post_data or "")
    ):
        page.locator("input[type=number]:visible").last.fill(str(project.ids[3]))
    in_id_order = ["Sentence 0.", "Sentence 2."]
    expect(rows).to_have_text(in_id_order[::-1] if columns else in_id_order)

    studio.people[2].vote(project.ids[4], "neg")
    lewidi("sync", project.id)
    assert project.contested() == project.ids[::2], "the user's filter stays"
    assert len(project.views()) == 2


def test_the_projects_card_shows_the_whole_address_of_the_pages(studio, lewidi, settings, page):
    settings(public_url="http://labelling.example.com:9090")
    project = studio.project("pos pos neg", description="The pilot of our benchmark.")
    lewidi("sync", project.id)
    address = f"http://labelling.example.com:9090/projects/{project.id}/"
    page.goto("/projects/")
    ends_inside = """(card, address) => {
        const range = document.createRange();
        const end = card.textContent.indexOf(address) + address.length;
        range.setStart(card.firstChild, end - 1);
        range.setEnd(card.firstChild, end);
        return range.getBoundingClientRect().bottom <= card.getBoundingClientRect().bottom;
    }"""
    assert page.get_by_text(address).evaluate(ends_inside, address)


def test_from_prompts_to_a_score_through_the_samples_link(studio, lewidi, settings, page, chat):
    settings(chat=chat.table(), quiet_seconds=0, columns=True)
    chat.reply = lambda _: "resting."
    Path("demographics.csv").write_text("demographic\nThe Velmari\nThe Oskari\n")
    project = studio.project(overlap=2)
    generate = ["generate", "--demographics=demographics.csv", "--model=chat:fake", "--json"]
    assert lewidi(*generate, "--samples=1", "--project", project.id).json["imported"] == 24
    assert lewidi(*generate, "--samples=2", "--project", project.id).json["imported"] == 0
    assert [task["data"]["times_generated"] for task in project.tasks()] == [2] * 24

    draw = ["plan", "--project", project.id, "--sample", "--budget=4", "--json"]
    plan = lewidi(*draw).json
    assert lewidi(*draw, "--seed=1").json == plan
    drawn = {int(one["id"]) for one in plan["items"]}
    # A browser that has done this goes on to drop a tab's filter, unless the tab is saved so.
    page.goto(f"/projects/{project.id}/data")
    page.get_by_text("Label All Tasks").click()
    expect(page.get_by_test_id("bottombar-submit-button")).to_be_visible()
    lewidi("sync", project.id)
    page.goto(plan["link"])
    served = []
    for _ in drawn:
        expect(page.locator("input[name=Negative]")).not_to_be_checked()
        page.locator("input[name=Negative]").check()
        with page.expect_response("**/annotations*") as response:
            page.get_by_test_id("bottombar-submit-button").click()
        served.append(response.value.json()["task"])
    assert set(served) == drawn

    cells = lewidi("score", "--project", project.id, "--scorer=none", "--json").json["cells"]
    assert [(one["items"], one["labelled"], one["rate"]["value"]) for one in cells] == [
        (24, 2, 1)
    ] * 2
    assert lewidi("disconnect", project.id, "--yes").status == 0
    assert [task["id"] for task in project.tasks() if "lewidi_sample" in task["data"]] == []
    assert project.views() == []


def test_the_link_of_a_plan_serves_new_tasks_in_its_order(studio, lewidi, settings, page):
    settings(encoder="tfidf")
    project = studio.project(*["pos", "neg"] * 6, *[""] * 10, overlap=1)
    choose = ["plan", "--project", project.id, "--new", "--budget=3", "--json"]
    plan = lewidi(*choose).json
    assert lewidi(*choose, "--seed=1").json == plan
    page.goto(plan["link"])
    served = []
    for _ in plan["items"]:
        expect(page.locator("input[name=Negative]")).not_to_be_checked()
        page.locator("input[name=Negative]").check()
        with page.expect_response("**/annotations*") as response:
            page.get_by_test_id("bottombar-submit-button").click()
        served.append(str(response.value.json()["task"]))
    assert served == [one["id"] for one in plan["items"]]
    later = lewidi(*choose).json
    assert later["link"] == plan["link"]
    assert {one["id"] for one in later["items"]}.isdisjoint(served)
    assert lewidi("disconnect", project.id, "--yes").status == 0
    assert [task["id"] for task in project.tasks() if "lewidi_next" in task["data"]] == []
