"""Label Studio's exports, and merging them."""

import json
from pathlib import Path

import pandas as pd
import pytest

from lewidi_plugin import InputError, analyse, read_votes
from lewidi_plugin.studio.label_config import parse_label_config
from tests.support.files import export, task
from tests.support.studio import REGARD, choice, result
from tests.support.tables import cast

FORMATS = ["json", "min.json", "csv", "tsv"]


@pytest.mark.parametrize("with_config", [True, False])
def test_the_four_formats_agree(lewidi, shared, with_config):
    folder = shared / "exports"
    options = ["--label-config", folder / "three_controls.xml"] * with_config
    runs = [
        lewidi("aggregate", folder / f"three_controls.{f}", *options, "--json").json
        for f in FORMATS
    ]
    for run in runs:
        assert run["controls"].keys() == {"regard", "fluency", "topics"}
        for name, control in run["controls"].items():
            assert control["counts"] == {"items": 6, "annotators": 3, "votes": 16}
            for key in ("labels", "scale", "agreement", "items"):
                assert control[key] == runs[0]["controls"][name][key]
    regard = runs[0]["controls"]["regard"]
    assert regard["ignored"] == {"skipped": 1, "empty": 1, "superseded": 1}
    if with_config:
        assert regard["labels"] == ["Negative", "Neutral", "Positive", "Other"]
        assert runs[0]["left_out"] == {"note": "TextArea"}


def test_a_flat_export_that_has_been_through_pandas(shared):
    original = shared / "exports" / "three_controls.csv"
    pd.read_csv(original).to_csv("saved.csv", sep=";")
    assert cast(read_votes("saved.csv", control="regard")) == cast(
        read_votes(original, control="regard")
    )


def test_json_min_with_its_keys_sorted(lewidi, shared):
    records = json.loads((shared / "exports" / "three_controls.min.json").read_bytes())
    Path("sorted.json").write_text(json.dumps(records, sort_keys=True))
    assert list(lewidi("aggregate", "sorted.json", "--json").json["controls"]) == [
        "fluency",
        "regard",
        "topics",
    ]


def test_other_peoples_exports(lewidi, shared):
    assert (
        len(
            lewidi("aggregate", shared / "exports" / "many_controls.json", "--json").json[
                "controls"
            ]
        )
        >= 12
    )
    assert (
        len(lewidi("aggregate", shared / "exports" / "many_controls.json").out.splitlines()) <= 24
    )
    votes = read_votes(shared / "exports" / "enterprise_history.json")
    assert cast(votes) == [("6141", "annotator@example.com", "Positive")]
    assert analyse(votes, groups={"by id": [14]}).groups["by id"].votes == 1


def test_half_an_emoji_in_one_text_fails_nothing(lewidi):
    export("e.json", task(1, "Cut off \ud83d", "pos", "neg"))
    assert lewidi("aggregate", "e.json", "--keep=text", "-o", "out.csv").status == 0


def test_what_is_no_vote_is_counted_by_kind():
    answers = [
        {
            "completed_by": 1,
            "id": 2,
            "updated_at": "2026-01-01T00:00:00Z",
            "result": [choice("neg")],
        },
        {
            "completed_by": 1,
            "id": 1,
            "updated_at": "2026-01-02T00:00:00Z",
            "result": [choice("pos")],
            "ground_truth": True,
        },
        {
            "completed_by": 1,
            "id": 3,
            "updated_at": "2026-01-03T00:00:00Z",
            "result": [choice("oth")],
            "was_cancelled": True,
        },
        {"completed_by": 2, "result": []},
        {"completed_by": 3, "result": [choice("retired")]},
        {"completed_by": 4, "result": [choice("pos", "neg")]},
        {"completed_by": 5, "result": [choice("pos")]},
        {"completed_by": None, "result": [choice("neu")]},
        {"completed_by": None, "result": [choice("neu")]},
    ]
    export(
        "e.json",
        {"id": 1, "data": {}, "annotations": answers, "drafts": [7]},
        "junk",
        {"data": {}, "annotations": 3},
    )
    Path("config.xml").write_text(REGARD)
    votes = read_votes(
        "e.json",
        label_config="config.xml",
        exclude=[5],
        dropped_labels=["retired", "Negative + Positive"],
    )
    assert cast(votes) == [("1", None, "Neutral"), ("1", None, "Neutral"), ("1", "1", "Positive")]
    assert votes.ignored == {
        **dict.fromkeys(("drafts", "skipped", "excluded", "empty", "superseded"), 1),
        "unknown_label": 2,
        "malformed_tasks": 2,
    }
    assert votes.check.tolist() == [-1], "ground_truth marks no check item unless asked"


def test_a_malformed_task_with_annotations_is_refused():
    broken = task(2, "B.", "pos", "neg")
    broken["annotations"][1] = "cut off"
    with pytest.raises(InputError, match="record 2 has annotations"):
        read_votes(export("e.json", task(1, "A.", "pos"), broken))


def test_ground_truth_marks_checks_on_request_and_does_not_test_its_author():
    marked = task(1, "A.", "pos", "neg", "pos")
    marked["annotations"][0]["ground_truth"] = True
    votes = read_votes(export("e.json", marked, task(2, "B.", "pos", "pos")), checks="ground_truth")
    checks = {name: p.checks and p.checks.correct for name, p in analyse(votes).annotators.items()}
    assert (len(votes), checks) == (5, {"1": None, "2": 0, "3": 1})


def test_several_taxonomy_paths_make_a_set_and_regions_are_left_out(lewidi):
    region = result("span", "choices", ["x"])
    region["value"] |= {"start": 0, "end": 2}
    paths = result("kind", "taxonomy", [["A", "B"], ["C"]])
    export("e.json", {"data": {}, "annotations": [{"completed_by": 1, "result": [paths, region]}]})
    found = lewidi("aggregate", "e.json", "--json").json
    assert found["controls"]["kind"]["items"][0]["hard"]["votes"] == ["A / B", "C"]
    assert list(found["left_out"]) == ["span"]


def test_a_flat_export_that_does_not_show_its_controls_asks(lewidi):
    rows = [f"{n},1,{n},{source},{label}" for n, (source, label) in enumerate(["ax", "ay", "bx"])]
    Path("e.csv").write_text("\n".join(["annotation_id,annotator,id,source,mood", *rows]))
    assert "--control NAME or --label-config" in lewidi("aggregate", "e.csv").refusal()
    assert read_votes("e.csv", control="mood").labels == ("x", "y")


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ("<View>", "Correct the label config"),
        ('<!DOCTYPE v [<!ENTITY a "aa">]><View>&a;</View>', "Correct the label config"),
        ('<View><Rating name="r" toName="t" maxRating="99999"/></View>', "maxRating"),
        (f'<Taxonomy name="k" toName="t">{"<Choice>" * 99}{"</Choice>" * 99}</Taxonomy>', "nested"),
    ],
    ids=["unclosed", "entities", "huge", "deep"],
)
def test_bad_label_configs(xml, cause):
    with pytest.raises(InputError, match=cause):
        parse_label_config(xml)


@pytest.mark.parametrize(
    ("tag", "data", "text"),
    [
        (
            '<Text name="t" value="$doc.pages[1].body"/>',
            {"doc": {"pages": [0, {"body": "Hi"}]}},
            "Hi",
        ),
        ('<Text name="t" value="Q: $q A: $a"/>', {"q": "Why?", "a": 42}, "Why?\n42"),
        ('<HyperText name="t" value="$x"/>', {"x": "<b>A &amp; B</b>"}, "A & B"),
        ('<Paragraphs name="t" value="$x"/>', {"x": [{"author": "A", "text": "Hi"}]}, "Hi"),
        ('<Text name="t" value="$x" valueType="url"/>', {"x": "http://example.com"}, ""),
        ('<Image name="t" value="$x"/>', {"x": "cat.jpg"}, ""),
        ('<Text name="t" value="$x"/>', {"x": None}, ""),
    ],
)
def test_a_tasks_text(tag, data, text):
    config = parse_label_config(f'<View>{tag}<Rating name="r" toName="t"/></View>')
    assert config.controls["r"].text(data) == text


class TestMerging:
    def test_one_file_for_each_person_with_uploaded_images(self):
        header = "annotation_id,annotator,id,image,pet\r\r\n"
        Path("Ana.csv").write_bytes(
            f"{header}1,1,1,/data/upload/1/0a1b2c3d-a.jpg,cat\r\r\n2,1,2,/data/upload/1/11112222-b.jpg,dog\r\r\n".encode()
        )
        Path("Ben.csv").write_bytes(
            f"{header}1,1,1,/data/upload/7/ffffeeee-b.jpg,cat\r\r\n2,1,2,/data/upload/7/99998888-a.jpg,cat\r\r\n".encode()
        )
        files = ["Ana.csv", "Ben.csv"]
        with pytest.raises(InputError, match=r"different items .*`key='image"):
            read_votes(files, control="pet", annotator_per_file=True)
        with pytest.raises(InputError, match="add `annotator_per_file=True`"):
            read_votes(files, control="pet", key="image")
        assert cast(read_votes(files, control="pet", key="image", annotator_per_file=True)) == [
            ("a.jpg", "Ana", "cat"),
            ("a.jpg", "Ben", "cat"),
            ("b.jpg", "Ana", "dog"),
            ("b.jpg", "Ben", "cat"),
        ]

    def test_texts_match_across_line_ends_and_unicode_forms(self):
        files = [
            export("a/export.json", task(1, "Whānau\r\r\nok", "pos")),
            export("b/export.json", task(9, "Wha\u0304nau\nok ", "neg")),
        ]
        votes = read_votes(files, key="text", annotator_per_file=True)
        assert (votes.items, votes.annotators) == (("Whānau ok",), ("a/export", "b/export"))

    def test_files_whose_names_differ_after_a_dot_are_two_people(self):
        files = [export(f"round.{name}.json", task(1, "A.", "pos")) for name in ("ana", "ben")]
        assert read_votes(files, annotator_per_file=True).annotators == ("round.ana", "round.ben")

    def test_tables_of_one_person_each(self):
        Path("a.csv").write_text("text,label\nA.,Pos\nB.,Pos\n")
        Path("b.tsv").write_text("Text\tLabel\nB.\tpos\n")
        votes = read_votes(["a.csv", "b.tsv"], key="text", annotator_per_file=True)
        assert cast(votes) == [("A.", "a", "Pos"), ("B.", "a", "Pos"), ("B.", "b", "Pos")]

    def test_two_exports_of_one_project_count_each_vote_once(self):
        files = [
            export("old.json", task(1, "A.", "pos")),
            export("new.json", task(1, "A.", "pos", "neg")),
        ]
        assert len(read_votes(files)) == 2

    @pytest.mark.parametrize(
        ("tasks", "options", "advice"),
        [
            ([task(2, "A.", "pos", person=2)], {}, "same items under different ids"),
            ([task(2, "B.", "pos"), task(3, "B.", "neg")], {"key": "text"}, "field that is unique"),
            ([task(2, "", "pos")], {"key": "text"}, "have no 'text'"),
            ([task(2, "B.", "pos")], {"key": "uid"}, "Give `key` one of 'text'"),
            ([task(1, "A.", "pos", "neg")], {"annotator_per_file": True}, "several annotators"),
        ],
    )
    def test_an_ambiguous_merge_is_refused(self, tasks, options, advice):
        with pytest.raises(InputError, match=advice):
            read_votes(
                [export("a.json", task(1, "A.", "pos")), export("b.json", *tasks)], **options
            )
