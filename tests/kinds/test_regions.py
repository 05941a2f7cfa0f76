"""What is particular to boxes and ranges."""

from pathlib import Path

import krippendorff
import numpy as np
import pytest
from pycocotools import mask
from pycocotools.coco import COCO
from pytest import approx

from benchmarks.kinds import SORTS, against_the_expert, analysed, as_boxes, simulated, some_boxes
from lewidi_plugin.kinds.regions.shapes import overlaps
from lewidi_plugin.outputs.pages.review_page import Desk
from tests.outputs.test_pages import site_of
from tests.support.files import export
from tests.support.kinds import box, heard
from tests.support.pages import Site

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def drawn(*votes, image="a.png"):
    annotations = [{"completed_by": at, "result": own} for at, own in enumerate(votes, start=1)]
    return {"data": {"image": image}, "annotations": annotations}


def said_of(region, control, **answer):
    """A result of a control for each region."""
    place = {key: own for key, own in region["value"].items() if not key.endswith("labels")}
    kind = {"text": "textarea"}.get(*[next(iter(answer))] * 2)
    return region | {"from_name": control, "type": kind, "value": place | answer}


@pytest.fixture
def figures(lewidi):
    def of(*tasks, options=()):
        found = lewidi("aggregate", export("e.json", *tasks), *options, "--json").json
        return (found["boxes"] | found["ranges"])["words"]

    return of


def merged(found, *keys, scheme="votes"):
    return [[one.get(key) for key in keys] for one in found["items"][0]["hard"][scheme]]


def test_a_crowds_merged_boxes_are_near_the_experts(shared):
    assert min(against_the_expert(shared / "kinds", "boxes")) >= 0.78


@pytest.mark.parametrize("sort", SORTS)
def test_careful_people_score_high_and_random_ones_near_zero(sort):
    assert analysed(simulated(SORTS[sort], 100))[0] > 0.8
    assert analysed(simulated(SORTS[sort], 100, at_random=True))[0] == approx(0, abs=0.09)


def test_the_overlap_is_that_of_pycocotools():
    boxes = some_boxes(np.random.default_rng(0), 0, count=5)
    edges = np.stack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], axis=1)
    assert overlaps(edges, edges) == approx(mask.iou(boxes, boxes, [0] * len(boxes)))


def test_where_only_the_label_varies_alpha_is_the_nominal_one(figures):
    labels = np.random.default_rng(0).choice(3, (30, 3), p=[0.6, 0.3, 0.1])
    labels[:20] = labels[:20, :1]
    found = figures(*(drawn(*([box(10, label="ABC"[one])] for one in own)) for own in labels))
    theirs = krippendorff.alpha(labels.T, level_of_measurement="nominal")
    assert found["agreement"]["krippendorff_alpha"]["value"] == approx(theirs)


def test_boxes_are_matched_one_to_one(figures):
    found = figures(drawn([box(10), box(11)], [box(10)]), drawn([box(10)], [box(18)]))
    assert found["agreement"]["f1"]["value"] == approx((2 / 3 + 0) / 2)


def test_one_loose_hand_moves_nothing_and_a_lone_box_is_left_out(figures):
    found = figures(drawn([box(10), box(60)], [box(11)], [box(16, label="B")]))
    assert merged(found, "x", "label", "support") == [[11, "A", 0.6667]]
    soft = [(one["x"], one["label"]) for one in found["items"][0]["soft"]["votes"]]
    assert soft == [(11, "A"), (11, "B"), (60, "A")]


def test_a_group_of_one_keeps_its_box(figures):
    found = figures(drawn([], [], [], [box(60)]), options=["--group=community=4"])
    assert merged(found, "x") == []
    assert merged(found, "x", "support", scheme="balanced") == [[60, 0.5]]


def test_a_turned_box_counts_as_the_upright_one_around_it(figures):
    found = figures(drawn([box(50, 20, width=30, height=20, rotation=90)]))
    assert merged(found, "x", "y", "width", "height") == [[35, 20, 15, 40]]


def test_boxes_on_different_pages_do_not_match(figures):
    found = figures(
        drawn(*([box(10) | {"item_index": page}] for page in (0, 1)), image=["a.png", "b.png"])
    )
    assert found["agreement"]["f1"]["value"] == 0


@pytest.mark.parametrize("wrong", [{"width": 0}, {"x": None}, {"x": 900}, {"y": "top"}])
def test_a_box_without_a_place_is_counted_and_left_out(figures, wrong):
    found = figures(drawn([box(10), box(**{"x": 50} | wrong)], [box(10)]))
    assert (found["ignored"], merged(found, "x")) == ({"misplaced_boxes": 1}, [[10]])


def test_what_is_said_of_a_region_goes_with_it(figures):
    def vote(first, second, shift):
        near, far = box(10 + shift), box(60 + shift)
        return [
            near,
            far,
            said_of(far, "mood", choices=[second]),
            said_of(near, "mood", choices=[first]),
            said_of(near, "name", text=["Tom"]),
        ]

    found = figures(
        drawn(vote("calm", "cross", 0), vote("calm", "cross", 1), vote("cross", "calm", 2))
    )
    details = [
        {one["control"]: one["answer"] for one in own} for (own,) in merged(found, "details")
    ]
    assert details == [{"mood": "calm", "name": "Tom"}, {"mood": "cross"}]
    assert found["agreement"]["f1"]["value"] == 1
    assert found["items"][0]["contention"] > 0.1


def test_a_plain_rectangle_takes_the_label_that_stands_beside_it(figures):
    plain = said_of(box(10), "words", rectangle=None) | {"type": "rectangle"}
    del plain["value"]["rectangle"]
    vote = [plain, said_of(plain, "label", labels=["Print"])]
    assert merged(figures(drawn(vote, vote)), "label") == [["Print"]]


def test_the_export_has_coco_in_pixels(lewidi):
    tasks = [
        drawn(
            [box(10, label="B")],
            [box(10, label="B")],
            image=f"https://x.test/get?key=secret&id={n}",
        )
        for n in range(9)
    ]
    assert (
        lewidi(
            "export", export("e.json", *tasks, drawn([], [])), "--splits=1,0,0", "-o", "set"
        ).status
        == 0
    )
    coco = COCO("set/boxes/train.coco.json")
    assert (len(coco.imgs), len(coco.anns)) == (10, 9)
    assert (coco.anns[1]["bbox"], coco.cats[coco.anns[1]["category_id"]]["name"]) == (
        [64, 48, 128, 96],
        "B",
    )
    assert coco.imgs[1]["file_name"] == "https://x.test/get?id=0"
    assert coco.imgs[10]["width"] is None


def test_many_boxes_on_one_item_are_all_matched():
    crowded = simulated((lambda *given: some_boxes(*given, count=500), as_boxes), 1, people=5)
    site = site_of(Path(export("e.json", *crowded)))
    assert site.html("item?id=1").count("<rect") > 2_500


@pytest.mark.parametrize(
    ("address", "is_fetched"),
    [
        ("/data/upload/1/a.png", True),
        ("upload/1/a.png", True),
        ("https://elsewhere.test/data/upload/1/a.png", False),
        ("//elsewhere.test/upload/1/a.png", False),
        ("/data/upload/1/../../api/users", False),
        ("/data/local-files/?d=upload/1/a.png", False),
    ],
)
def test_only_an_items_upload_is_fetched(address, is_fetched):
    asked = []
    study = site_of(Path(export("e.json", drawn([box(10)], image=address)))).pages._study
    site = Site(study, Desk(upload=lambda path: asked.append(path) or PNG))
    for path in ("upload/1/a.png", "upload/2/other.png", address):
        site.get(f"upload?path={path}")
    assert set(asked) == ({"upload/1/a.png"} if is_fetched else set())
    assert "elsewhere.test/" not in "".join(
        part for part in site.html("item?id=1").split('"') if part.startswith(("http", "//"))
    )


def series(start, end, **further):
    value = {"start": start, "end": end, "timeserieslabels": ["A"]} | further
    return {"from_name": "words", "type": "timeserieslabels", "value": value}


def frames(*ranges):
    value = {
        "ranges": [{"start": start, "end": end} for start, end in ranges],
        "timelinelabels": ["A"],
    }
    return {"from_name": "words", "type": "timelinelabels", "value": value}


@pytest.mark.parametrize(
    ("one", "other", "f1"),
    [
        ([heard(0, 10)], [heard(2, 11)], 1),
        ([heard(0, 10)], [heard(6, 16)], 0),
        ([heard(0, 10)], [heard(0, 10, "B")], 0),
        (
            [series("2026-01-01 10:00:00", "2026-01-01 11:00:00")],
            [series("2026-01-01T10:10", "2026-01-01T11:00Z")],
            1,
        ),
        ([series(10, 10, instant=True), series(90, 90)], [series(11, 11), series(60, 60)], 0.5),
        ([frames((5, 5), (20, 29))], [frames((5, 5))], 2 / 3),
        ([frames((5, 5))], [frames((6, 6))], 0),
    ],
)
def test_ranges_match_from_an_overlap_of_half(figures, one, other, f1):
    assert figures(drawn(one, other))["agreement"]["f1"]["value"] == approx(f1)


def test_times_in_the_configs_own_form_need_the_config(lewidi, figures):
    vote = [series("31/01/2026 10:00", "01/02/2026 10:00")]
    Path(
        "config.xml"
    ).write_text("""<View><TimeSeries name="s" value="$image" timeFormat="%d/%m/%Y %H:%M"/>
        <TimeSeriesLabels name="words" toName="s"><Label value="A"/></TimeSeriesLabels></View>""")
    [[start, end]] = merged(
        figures(drawn(vote, vote), options=["--label-config=config.xml"]), "start", "end"
    )
    assert end - start == 86_400
    assert "--label-config" in lewidi("aggregate", "e.json").refusal()


def test_two_things_in_one_place_keep_their_labels(figures):
    votes = [box(10), box(11, label="B")], [box(11), box(10, label="B")], [box(10, label="B")]
    assert sorted(merged(figures(drawn(*votes)), "label", "support")) == [["A", 0.6667], ["B", 1]]


def test_a_table_cannot_say_which_image_a_box_is_on(lewidi):
    rows = [
        {
            "id": 1,
            "image": ["a.png", "b.png"],
            "annotator": at,
            "annotation_id": at,
            "words": [box(10)["value"]],
        }
        for at in (1, 2)
    ]
    assert "which of a task's images" in lewidi("aggregate", export("min.json", *rows)).refusal()


def test_what_is_written_on_a_region_loses_addresses_and_names_are_warned_of(lewidi):
    vote = [box(10), said_of(box(10), "note", text=["Anna Berg says so, ask ben.ott@example.com"])]
    task = drawn(vote, vote)
    for annotation, who in zip(task["annotations"], ("anna.berg", "ben.ott"), strict=True):
        annotation["completed_by"] = f"{who}@example.com"
    run = lewidi("export", export("e.json", task), "-o", "set")
    assert "may name one of them" in run.err
    assert "@" not in Path("set/boxes/train.coco.json").read_text()


def test_dates_that_are_digits_and_the_tolerance_for_instants(figures):
    Path("config.xml").write_text("""<View><TimeSeries name="s" value="$image" timeFormat="%Y%m%d"/>
        <TimeSeriesLabels name="words" toName="s"><Label value="A"/></TimeSeriesLabels></View>""")
    task = drawn([series("20260131", "20260131")], [series("20260201", "20260201")])
    options = ["--label-config=config.xml"]
    found = figures(task, options=options)
    assert (found["agreement"]["f1"]["value"], "instants" in str(found["warnings"])) == (0, True)
    Path("lewidi.toml").write_text(f"instant_length = {3 * 86_400}")
    assert figures(task, options=options)["agreement"]["f1"]["value"] == 1
