"""Input that could be read in two ways is read rightly, or the result says what was assumed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lewidi_plugin import InputError, Votes, analyse, dawid_skene, read_votes
from tests.support.files import export, read, task
from tests.support.studio import choice
from tests.support.tables import frame_of, votes_of


def warnings_of(votes):
    return {warning.kind for warning in analyse(votes).warnings}


def test_a_source_without_a_multiple_choice_casts_no_empty_votes_on_it():
    for name in ("topics", "topic"):
        ticks = {"completed_by": 1, "result": [choice("a", "b", control=name)]}
        export(f"{name}.json", {"data": {"text": "A."}, "annotations": [ticks]})
    votes = read_votes(["topics.json", "topic.json"], control="topics", annotator_per_file=True)
    assert (votes.labels, votes.ignored) == (("a + b",), {})
    assert "merged_controls" in warnings_of(votes)


def test_ids_that_mean_other_items_are_caught_on_any_field():
    Path("a.csv").write_text("id,tweet,note,label\n1,red,hm,x\n2,blue,,y\n")
    Path("b.csv").write_text("id,tweet,note,label\n1,blue,ok,y\n2,red,,x\n")
    with pytest.raises(InputError, match="key='tweet'"):
        read_votes(["a.csv", "b.csv"], annotator_per_file=True)
    Path("b.csv").write_text("id,tweet,note,label\n1,red,ok,y\n2,blue,,x\n")
    assert len(read_votes(["a.csv", "b.csv"], annotator_per_file=True)) == 4
    exports = [
        export(f"{field}.json", task(1, {field: "x.jpg"}, "pos")) for field in ("img", "image")
    ]
    with pytest.raises(InputError, match="key='id'"):
        read_votes(exports, annotator_per_file=True)


def test_labels_in_another_case_are_one_across_exports():
    files = [export(f"{n}.json", task(1, "A.", label)) for n, label in enumerate(["pos", "Pos"])]
    assert len(read_votes(files, annotator_per_file=True).labels) == 1


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_wide_table_that_pandas_saved_with_a_gap(suffix):
    frame = pd.DataFrame({"item": [1, 2, 3], "coder1": [1, 0, 1], "coder2": [1, 0, None]})
    save = {"csv": frame.to_csv, "parquet": frame.to_parquet}
    save.get(suffix, lambda path: frame.to_json(path, orient="records", lines=True))(f"v.{suffix}")
    assert read_votes(f"v.{suffix}").labels == ("0", "1")


@pytest.mark.parametrize("lists", [(["x", "y"], ["y", "x"]), ([1, 2], [2, 1])])
def test_lists_as_python_and_numpy_print_them(lists):
    frame_of([lists[0], np.array(lists[1])]).to_csv("v.csv")
    assert read_votes("v.csv").counts.tolist() == [[2]]
    assert read("item,annotator,label\n1,a,[unclear]\n").labels == ("[unclear]",)


@pytest.mark.parametrize(
    ("table", "kind"),
    [
        ("item,annotator,label\n1,a,1\n1,b,1.0\n", "spelling"),
        ("item,annotator,label,updated_at\n1,a,x,\n1,a,y,\n", "repeats"),
        (
            "item,annotator,label,annotation_id"
            + "".join(f"\n{n // 2},a,x,{n}" for n in range(20)),
            "many_repeats",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::lewidi_plugin.LewidiWarning")
def test_what_was_assumed_is_said(table, kind):
    assert kind in warnings_of(read(table))


def test_the_text_can_be_the_item():
    votes = read("item,annotator,label,text\n1,a,x,Red\n2,b,x,Red\n", columns={"item": "text"})
    assert (votes.items, list(votes.text), len(votes)) == (("Red",), ["Red"], 2)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('item\tannotator\ttext\tlabel\n1\ta\t"Hi\tx\n1\tb\tno"\ty\n', "row 2 .* run on"),
        ("item,annotator,label\r\r\n1,a,x\r\r\n2,,y\r\r\n", "row 3 has"),
        ("ana,bob,cy\n1,1,2\n2,2,2\n3,3,3\n4,4,5\n", "can be people, or labels"),
        ("item,ana,bob,cy\n1,1,1,1\n2,2,2,2\n3,1,2,5\n4,2,1,5\n5,1,1,4\n", "'ana', 'bob', 'cy'"),
    ],
)
def test_what_cannot_be_told_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        read(table)


def test_a_column_called_label_is_a_person_only_beside_label2():
    assert len(read("item,label,label2\n1,pos,pos\n").annotators) == 2
    assert read("item,label,a,b\n1,pos,pos,pos\n").annotators == ("a", "b")


def test_the_declared_order_of_numbers_holds_on_an_ordinal_scale():
    votes = votes_of("91", "13", labels=[9, 1, 2, 3], scale="ordinal")
    assert (votes.labels, analyse(votes).mean.tolist()) == (("9", "1", "2", "3"), [1.5, 3])


def test_the_tables_mean_and_median_are_those_of_the_rows_scheme(lewidi):
    frame_of("155").to_csv("v.csv")
    schemes = ["--scheme=votes", "--scheme=balanced"]
    lewidi("aggregate", "v.csv", "--scale=interval", "--group=g=Ann1", *schemes, "-o", "o.csv")
    assert pd.read_csv("o.csv")[["mean", "median"]].to_numpy() == pytest.approx(
        np.array([[11 / 3, 5], [3, 3]])
    )


def test_options_that_fit_no_answer_write_nothing(lewidi):
    Path("c.xml").write_text('<View><Rating name="stars" toName="t"/></View>')
    export("e.json", task(1, "A.", "pos"))
    for option in ("--labels=p,q", "--label-config=c.xml"):
        assert "No answer fits" in lewidi("aggregate", "e.json", option, "-o", "o.csv").refusal()
    assert not Path("o.csv").exists()


def test_python_callers_slips():
    votes = votes_of([0, 1], [1, 1])
    assert analyse(votes, threshold=1, positive=0).schemes["threshold"].hard.tolist() == [0, 1]
    assert analyse(votes, groups={"g": np.array(["Ann1", "Ann2"])}).groups["g"].votes == 4
    slips = {
        "Votes.from_frame": lambda: dawid_skene(frame_of("ab")),
        "as a list": lambda: Votes.from_frame(frame_of("ab"), labels="a,b"),
        "none of the items": lambda: analyse(votes, pretrained={"zz": "1"}),
        "from 1e-6 to 1e6": lambda: analyse(votes, weights={"Ann1": 1e308}),
    }
    for advice, slip in slips.items():
        with pytest.raises(InputError, match=advice):
            slip()
