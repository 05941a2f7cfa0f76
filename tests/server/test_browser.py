"""The whole loop, as an annotator meets it in Chromium."""

import re
from base64 import b64encode
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.project.test_spans import PAIRS
from tests.support.markup import MARKUP, TAIL
from tests.support.pages import viewed, words_of
from tests.support.services import LEWIDI, ROOT, backend, eventually, redis, started
from tests.support.studio import PASSWORD, REGARD


@pytest.fixture(scope="module")
def window(server, browser):
    """Ann3 is logged in. Its pages share a cache, as Label Studio's script is slow to load."""
    window = browser.new_context(base_url=server.url)
    window.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)
    cookies = server.log_in(server.people[2].email, PASSWORD).cookies
    window.add_cookies(
        [{"name": name, "value": value, "url": server.url} for name, value in cookies.items()]
    )
    return window


@pytest.fixture
def page(studio, window):
    page = window.new_page()
    # This request would make the server call GitHub. `page.route` would turn the cache off.
    devtools = window.new_cdp_session(page)
    devtools.send("Network.enable")
    devtools.send("Network.setBlockedURLs", {"urls": ["*/heidi-tips*"]})
    yield page
    page.screenshot(path="last.png")
    page.close()


@pytest.mark.parametrize("runner", ["child", "rq"])
def test_a_submit_is_followed_by_results(
    studio, lewidi, settings, word_model, page, runner, monkeypatch
):
    # Polling is too slow to help: the webhook has to get through.
    settings(pretrained=word_model, quiet_seconds=1, poll_seconds=3600)
    monkeypatch.setenv("BASIC_AUTH_PASS", "a password")
    project = studio.project(studio.task("neg neu", "The Oskari woman was kind."), config=REGARD)
    with ExitStack() as stack:
        if runner == "rq":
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


AWKWARD = "A 😀 and Ma\u0304ori,\r\nthen 👩\u200d👧 one\ntarget here, and a target there."
#: Where the first "target" is on the screen.
FIND_TARGET = """() => {
    const view = document.querySelector(".lsf-main-view");
    const frame = view.querySelector("iframe");
    const corner = frame?.getBoundingClientRect() ?? {x: 0, y: 0};
    const page = frame?.contentDocument ?? document;
    const walker = page.createTreeWalker(frame ? page.body : view, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const at = walker.currentNode.data.indexOf("target");
        if (at < 0) continue;
        const range = page.createRange();
        range.setStart(walker.currentNode, at);
        range.setEnd(walker.currentNode, at + 6);
        const box = range.getBoundingClientRect();
        return new DOMRect(corner.x + box.x, corner.y + box.y, box.width, box.height).toJSON();
    }
}"""
WEB_PAGE = "".join(MARKUP[name][0] for name in ("a page", "scripts", "line ends", "entities"))


@pytest.mark.parametrize(
    ("control", "shown", "data"),
    [
        ("Labels", "Text", AWKWARD),
        (
            "HyperTextLabels",
            'HyperText encoding="base64unicode"',
            b64encode((WEB_PAGE + TAIL).encode()).decode(),
        ),
        (
            "ParagraphLabels",
            'Paragraphs contextScroll="true"',
            [
                {"author": "A", "text": text, "start": start, "end": start + 1}
                for start, text in [
                    (0, "😀"),
                    (5, "Ma\u0304 😀 target, a target"),
                    (2, "b"),
                    (3, "c"),
                ]
            ],
        ),
    ],
    ids=["text", "markup", "paragraphs"],
)
def test_the_offsets_of_a_span_that_is_marked_with_the_mouse(
    studio, lewidi, page, control, shown, data
):
    config = f"""<View><{control} name="words" toName="text"><Label value="Mark"/></{control}>
        <{shown} name="text" value="$text"/></View>"""
    project = studio.project({"data": {"text": data}}, config=config)
    page.goto(f"/projects/{project.id}/data?labeling=1")
    page.locator(".lsf-label", has_text="Mark").click()
    box = page.wait_for_function(FIND_TARGET).json_value()
    page.mouse.move(box["left"] + 1, box["top"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["right"] - 1, box["top"] + box["height"] / 2, steps=4)
    page.mouse.up()
    with page.expect_response("**/annotations*"):
        page.get_by_test_id("bottombar-submit-button").click()

    # The word stands twice, so only the offsets can place it.
    for source in (["--project", project.id], [project.export(Path("export.json"))]):
        control = lewidi("aggregate", *source, "--json").json["spans"]["words"]
        [span] = control["items"][0]["hard"]["votes"]
        assert span["text"] == "target"
        assert control["counts"]["repaired_spans"] == 0


#: For each HyperText, what the editor counts before the first "target", once all have loaded.
COUNT_TO_TARGET = """(count) => {
    const offsets = [...document.querySelectorAll("[class*=htx-richtext]")].map((shown) => {
        const root = shown.contentDocument?.body ?? shown;
        const walker = root.ownerDocument.createTreeWalker(root, NodeFilter.SHOW_ALL);
        let text = "";
        for (let node; (node = walker.nextNode()); ) {
            if (node.nodeType === Node.TEXT_NODE) text += node.data;
            if (node.nodeName === "BR") text += " ";
        }
        return text.includes("target") ? [...text.split("target")[0]].length : null;
    });
    return offsets.length === count && !offsets.includes(null) && offsets;
}"""


def test_the_offsets_in_markup_that_other_tests_expect_are_the_editors(studio, page):
    data = {f"f{n}": before + TAIL for n, (before, *_) in enumerate(MARKUP.values())}
    tags = "".join(
        f'<HyperText name="{field}{inline}" value="${field}" inline="{inline}"/>'
        for field in data
        for inline in ("false", "true")
    )
    config = f'<View>{tags}<Rating name="stars" toName="f0true"/></View>'
    project = studio.project({"data": data}, config=config)
    page.goto(f"/projects/{project.id}/data?labeling=1")
    expected = [offset for _, *offsets in MARKUP.values() for offset in offsets]
    assert page.wait_for_function(COUNT_TO_TARGET, arg=len(expected)).json_value() == expected


def test_a_click_on_one_of_a_pair_is_read(studio, lewidi, page):
    project = studio.project({"data": {"a": "The first.", "b": "The second."}}, config=PAIRS)
    page.goto(f"/projects/{project.id}/data?labeling=1")
    page.get_by_text("The second.").click()
    with page.expect_response("**/annotations*"):
        page.get_by_test_id("bottombar-submit-button").click()
    control = lewidi("aggregate", "--project", project.id, "--json").json["controls"]["better"]
    assert control["items"][0]["hard"]["votes"] == "right"


@pytest.mark.parametrize(
    ("buckets", "key", "order"),
    [
        ("", "ArrowDown", ["b", "a", "c"]),
        ('<Bucket name="good" title="Good"/>', "ArrowRight", ["a"]),
    ],
    ids=["list", "buckets"],
)
def test_a_ranking_from_the_editor_is_read(studio, lewidi, page, buckets, key, order):
    config = f"""<View><List name="list" value="$list" title="All"/>
        <Ranker name="order" toName="list">{buckets}</Ranker></View>"""
    entries = [{"id": one, "title": f"Entry {one}"} for one in "abc"]
    project = studio.project({"data": {"list": entries}}, config=config)
    page.goto(f"/projects/{project.id}/data?labeling=1")
    page.locator("[data-rbd-drag-handle-draggable-id=a]").focus()
    for pressed in ("Space", key, "Space"):
        page.keyboard.press(pressed)
        page.wait_for_timeout(500)
    with page.expect_response("**/annotations*"):
        page.get_by_test_id("bottombar-submit-button").click()
    control = lewidi("aggregate", "--project", project.id, "--json").json["rankings"]["order"]
    assert control["items"][0]["hard"]["votes"][: len(order)] == order
    assert control["items"][0]["soft"]["votes"]["c"] == (2.5 if buckets else 3)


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
