"""Each kind of answer as Label Studio's editor makes it, and pre-labels as it shows them."""

from base64 import b64encode
from pathlib import Path

import httpx
import pytest
from matplotlib.image import imsave
from playwright.sync_api import expect
from pytest import approx

from tests.project.test_spans import PAIRS
from tests.support.markup import MARKUP, TAIL
from tests.support.pages import viewed
from tests.support.services import backend
from tests.support.spans import tagger_of
from tests.support.studio import result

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
    submit(page)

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


def test_a_pair_and_rankings_are_read(studio, lewidi, page):
    """One ranking is a plain list, and the other has a bucket."""
    rankers = "".join(
        f'<List name="{field}" value="${field}" title="All"/>'
        f'<Ranker name="{name}" toName="{field}">{bucket}</Ranker>'
        for field, name, bucket in [
            ("abc", "order", ""),
            ("xyz", "sorted", '<Bucket name="good" title="Good"/>'),
        ]
    )
    data = {ids: [{"id": one, "title": f"Entry {one}"} for one in ids] for ids in ("abc", "xyz")}
    data |= {"a": "The first.", "b": "The second."}
    project = studio.project({"data": data}, config=PAIRS.replace("</View>", f"{rankers}</View>"))
    page.goto(f"/projects/{project.id}/data?labeling=1")
    page.get_by_text("The second.").click()
    for entry, key in (("a", "ArrowDown"), ("x", "ArrowRight")):
        page.locator(f"[data-rbd-drag-handle-draggable-id={entry}]").focus()
        for pressed in ("Space", key, "Space"):
            page.keyboard.press(pressed)
            page.wait_for_timeout(500)
    submit(page)

    found = lewidi("aggregate", "--project", project.id, "--json").json
    assert found["controls"]["better"]["items"][0]["hard"]["votes"] == "right"
    order, in_buckets = (found["rankings"][name]["items"][0] for name in ("order", "sorted"))
    assert order["hard"]["votes"] == ["b", "a", "c"]
    assert in_buckets["soft"]["votes"] == {"x": 1, "y": 2.5, "z": 2.5}


def drag(page, over, start, end):
    """From one place on an element to another, each as shares of its width and height."""
    box = over.bounding_box()
    for (across, down), press in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"], steps=5)
        press()


def submit(page):
    with page.expect_response("**/annotations*"):
        page.get_by_test_id("bottombar-submit-button").click()


def test_a_box_on_an_upload_is_read_with_its_choice_and_drawn_on_the_image(studio, lewidi, page):
    config = """<View><Image name="image" value="$image"/>
        <RectangleLabels name="things" toName="image"><Label value="Cat"/></RectangleLabels>
        <Choices name="mood" toName="image" perRegion="true"><Choice value="Calm"/></Choices>
        </View>"""
    project = studio.project(config=config)
    imsave("cat.png", [[(x * y) % 7 for x in range(400)] for y in range(200)])
    httpx.post(
        f"{studio.url}/api/projects/{project.id}/import",
        files={"file": ("cat.png", Path("cat.png").read_bytes())},
        headers={"Authorization": f"Token {studio.owner.token}"},
    ).raise_for_status()
    page.goto(f"/projects/{project.id}/data?labeling=1")
    page.locator(".lsf-label", has_text="Cat").click()
    expect(page.locator(".konvajs-content")).to_be_visible()
    drag(page, page.locator(".lsf-main-view img"), (0.25, 0.2), (0.75, 0.6))
    page.locator(".lsf-outliner-item, .lsf-tree-node-content-wrapper").first.click()
    page.locator("input[name=Calm]").check()
    submit(page)

    for source in (["--project", project.id], [project.export(Path("export.json"))]):
        [item] = lewidi("aggregate", *source, "--json").json["boxes"]["things"]["items"]
        [box] = item["hard"]["votes"]
        assert [box[key] for key in ("x", "y", "width", "height")] == approx(
            [25, 20, 50, 40], abs=1
        )
        assert (box["label"], box["details"]) == ("Cat", [{"control": "mood", "answer": "Calm"}])
    with viewed("--project", str(project.id)) as pages:
        page.goto(pages.address)
        with page.expect_response("**/upload?*") as image:
            page.goto(f"{pages.url}/item?id={item['id']}&votes=1")
        assert image.value.body() == Path("cat.png").read_bytes()


def test_a_range_and_a_text_are_read(studio, lewidi, page):
    config = """<View><Labels name="heard" toName="audio"><Label value="Noise"/></Labels>
        <Audio name="audio" value="$audio"/><TextArea name="said" toName="audio"/></View>"""
    project = studio.project({"data": {"audio": "/static/samples/game.wav"}}, config=config)
    page.goto(f"/projects/{project.id}/data?labeling=1")
    wave = page.locator("#waveform-layer-main")
    expect(page.get_by_test_id("timebox-end-time").locator("input")).not_to_have_value(
        "00:00:00:000"
    )
    page.locator(".lsf-label", has_text="Noise").click()
    drag(page, wave, (0.2, 0.6), (0.6, 0.6))
    page.locator("textarea[name=said], input[name=said]").fill("Ma\u0304ori 😀 words")
    submit(page)

    length = project.tasks()[0]["annotations"][0]["result"][0]["original_length"]
    for source in (["--project", project.id], [project.export(Path("export.json"))]):
        found = lewidi("aggregate", *source, "--control=heard", "--control=said", "--json").json
        [marked] = found["ranges"]["heard"]["items"][0]["hard"]["votes"]
        assert (marked["start"] / length, marked["end"] / length) == approx((0.2, 0.6), abs=0.02)
        assert found["texts"]["said"]["items"][0]["hard"]["votes"] == "Ma\u0304ori 😀 words"


#: The texts that the editor has marked, in its own page and in frames.
HIGHLIGHTED = """(count) => {
    const frames = [...document.querySelectorAll("iframe")].map((one) => one.contentDocument);
    const pages = [document, ...frames];
    const marks = pages.flatMap((one) => [...one.querySelectorAll("[class*=htx-highlight]")]);
    return marks.length >= count && marks.map((one) => one.textContent);
}"""


def test_pre_labels_are_shown_in_their_places_and_submitted_as_they_were(
    studio, lewidi, settings, page
):
    settings(pretrained=tagger_of("target", "Mark"), encoder="tfidf", min_training_votes=20)
    shown = {"Labels": "Text", "HyperTextLabels": "HyperText", "ParagraphLabels": "Paragraphs"}
    tags = "".join(
        f'<{control} name="on{tag}" toName="{tag}"><Label value="Mark" alias="m"/></{control}>'
        f'<{tag} name="{tag}" value="${tag}"/>'
        for control, tag in shown.items()
    )
    tree = '<Choice value="Kind"><Choice value="Very" alias="v"/></Choice><Choice value="Cruel"/>'
    config = f'<View>{tags}<Taxonomy name="tone" toName="Text">{tree}</Taxonomy></View>'

    def lesson(number, word, path):
        votes = [
            {
                "completed_by": studio.owner.id,
                "result": [result("tone", "taxonomy", [path], "Text")],
            }
        ]
        data = {
            "Text": f"{word} {number}",
            "HyperText": "-",
            "Paragraphs": [{"author": "A", "text": "-"}],
        }
        return {"data": data, "annotations": votes}

    turns = [{"author": "A", "text": "😀 one"}, {"author": "B", "text": "Ma\u0304 😀 a target now"}]
    data = {"Text": f"  kind {AWKWARD}", "HyperText": WEB_PAGE + TAIL, "Paragraphs": turns}
    lessons = [
        lesson(n, *own)
        for n in range(12)
        for own in (("kind", ["Kind", "v"]), ("cruel", ["Cruel"]))
    ]
    project = studio.project(*lessons, {"data": data}, config=config, overlap=1)
    assert lewidi("prelabel", project.id, "--json").json["added"] == 1
    [stored] = project.tasks()[-1]["predictions"]
    with backend() as server:
        assert lewidi("connect", project.id, "--url", server.url, "--yes").status == 0
        page.goto(f"/projects/{project.id}/data?labeling=1")
        marks = len(stored["result"]) - 1
        assert page.wait_for_function(HIGHLIGHTED, arg=marks).json_value() == ["target"] * marks
        submit(page)

    found = lewidi("aggregate", "--project", project.id, "--json").json
    assert found["controls"]["tone"]["items"][-1]["hard"]["votes"] == "Kind / Very"
    for tag in shown.values():
        control = found["spans"][f"on{tag}"]
        assert {one["text"] for one in control["items"][-1]["hard"]["votes"]} == {"target"}
        assert control["counts"]["repaired_spans"] == 0
