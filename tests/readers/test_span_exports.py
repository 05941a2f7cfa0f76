"""Spans and pairwise choices in exports."""

import json
from pathlib import Path

import pandas as pd
import pytest

from lewidi_plugin.kinds.spans.markings import GivenSpan, Marking
from tests.support.files import export
from tests.support.spans import marked_task
from tests.support.studio import choice

TEXT = "😀 so so rude\nand loud"


@pytest.mark.parametrize(
    ("given", "spans", "repaired"),
    [
        ((8, 12, "rude"), [(8, 12)], 0),
        ((8, 12, None), [(8, 12)], 0),
        ((7, 13, " rude\n"), [(8, 12)], 0),
        ((8, 16, "rude\\nand"), [(8, 16)], 0),
        ((0, 4, "rude"), [(8, 12)], 1),
        ((None, None, "loud"), [(17, 21)], 1),
        ((17, 99, "loud"), [(17, 21)], 1),
        ((6, 8, "so"), [(5, 7)], 1),
        ((15, 17, "so"), [], 0),
        ((0, 4, "kind"), [], 0),
        ((50, 60, ""), [], 0),
        ((-3, 2, None), [], 0),
        ((7, 8, " "), [], 0),
    ],
)
def test_a_span_is_fitted_to_its_text_or_left_out(given, spans, repaired):
    marking = Marking.of(TEXT, [GivenSpan(*given, "A")])
    assert [span[:2] for span in marking.spans] == spans
    assert marking.repaired == repaired
    assert marking.misplaced == 1 - len(spans)


def test_skips_are_no_votes_and_an_empty_annotation_is_one_for_none(lewidi):
    task = marked_task("So rude.", ["rude:A"], [], ["So:A"])
    task["annotations"][2]["was_cancelled"] = True
    found = lewidi("aggregate", export("e.json", task), "--json").json
    assert found["controls"] == {}
    assert found["spans"]["words"]["counts"]["votes"] == 2
    assert found["spans"]["words"]["ignored"] == {"skipped": 1}


def test_one_span_control_in_each_file_is_the_same_whatever_the_names_and_spacing(lewidi):
    export("ana.json", marked_task("So rude.", ["rude:A"]))
    ben = json.dumps(marked_task("So   rude.", ["rude:A"])).replace('"words"', '"ner"')
    export("ben.json", json.loads(ben))
    options = ["--annotator-per-file", "--key=text", "--json"]
    [control] = lewidi("aggregate", "ana.json", "ben.json", *options).json["spans"].values()
    assert list(control["annotators"]) == ["ana", "ben"]
    assert control["agreement"]["exact_f1"]["value"] == 1


def test_a_csv_for_each_person(lewidi, shared):
    files = [shared / f"ordinary/spans_{name}.csv" for name in ("ana", "ben")]
    control = lewidi("aggregate", *files, "--annotator-per-file", "--json").json["spans"]["label"]
    assert control["agreement"]["exact_f1"]["value"] == pytest.approx(1 / 3)
    assert control["agreement"]["overlap_f1"]["value"] == 1


def test_an_empty_list_in_a_csv_is_no_label(lewidi):
    span = json.dumps([{"start": 3, "end": 7, "text": "rude", "labels": ["A"]}])
    rows = {"id": 1, "text": "So rude.", "annotator": [1, 2], "annotation_id": [1, 2]}
    pd.DataFrame(rows | {"label": [span, "[]"]}).to_csv("export.csv", index=False)
    found = lewidi("aggregate", "export.csv", "--json").json
    assert found["controls"] == {}
    assert found["spans"]["label"]["counts"]["votes"] == 2


def test_spans_past_the_end_of_their_text_are_counted(lewidi, shared):
    [control] = lewidi("aggregate", shared / "spans/toxic.json", "--json").json["spans"].values()
    assert control["ignored"] == {"misplaced_spans": 5}
    assert control["counts"]["repaired_spans"] == 1


def test_the_text_is_the_field_that_the_spans_fit(lewidi):
    task = marked_task("So rude.", ["rude:A"])
    task["data"] = {"text": "A title of some length.", "body": "So rude."}
    assert "spans 'words' on 'body'" in lewidi("aggregate", export("e.json", task)).err


def test_polygons_and_relations_are_named(lewidi):
    task = marked_task("So rude.", ["rude:A"])
    task["annotations"][0]["result"] += [
        {"from_name": "area", "type": "polygonlabels", "value": {"points": [[1, 2]]}},
        {"from_id": "a", "to_id": "b", "type": "relation"},
    ]
    left_out = lewidi("aggregate", export("e.json", task), "--json").json["left_out"]
    assert left_out == {"area": "polygonlabels", "relations": "Relations"}


def pair(side):
    return {"from_name": "better", "to_name": "a", "type": "pairwise", "value": {"selected": side}}


def test_beside_a_choice_spans_and_pairs_change_no_default(lewidi):
    def write(with_others):
        task = marked_task("So rude.", ["rude:A"], ["So:A"])
        for annotation in task["annotations"]:
            others = [*annotation["result"], pair("left")] if with_others else []
            annotation["result"] = [choice("neg"), *others]
        export("e.json", task)
        found = lewidi("aggregate", "e.json", "-o", "labels.csv", "--json").json
        return found, Path("labels.csv").read_bytes()

    (plain, plain_table), (mixed, mixed_table) = write(False), write(True)
    assert mixed["controls"] == plain["controls"]
    assert mixed_table == plain_table
    assert list(mixed["spans"]) == ["words"]
    assert mixed["left_out"] == {"better": "Pairwise"}

    better = lewidi("aggregate", "e.json", "--control=better", "--json").json
    assert better["controls"]["better"]["items"][0]["hard"]["votes"] == "left"
    assert better["spans"] == {}
    both = ["--control=regard", "--control=words", "-o", "labels.csv"]
    assert "not both" in lewidi("aggregate", "e.json", *both).refusal()
    assert "takes a choice" in lewidi("evaluate", "e.json", "--control=words").refusal()


@pytest.mark.parametrize("damaged", ['[{"start": 0, "end": 2, "te', "rude"])
def test_a_damaged_cell_of_spans_is_refused_and_not_read_as_a_label(lewidi, damaged):
    whole = json.dumps([{"start": 0, "end": 2, "text": "So", "labels": ["A"]}])
    rows = {"id": 1, "annotator": [1, 2], "annotation_id": [1, 2], "words": [whole, damaged]}
    pd.DataFrame(rows).assign(text="So rude.").to_csv("e.csv", index=False)
    assert "row 3 of the column 'words'" in lewidi("aggregate", "e.csv").refusal()
