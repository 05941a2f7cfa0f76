"""Rejected work and marks such as NaN are no votes, in every layout. What is in doubt is asked."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest

from lewidi_plugin import InputError, read_votes
from lewidi_plugin.errors import AmbiguousError
from tests.support.files import export, read, task
from tests.support.studio import REGARD
from tests.support.tables import cast

FLAT = "id,annotator,annotation_id,text,"


def long_table(column, cells):
    """Two people on each item, with a cell of `column` for each vote."""
    rows = [f"{n // 2},{'ab'[n % 2]},{'xy'[n % 3 == 0]},{cell}" for n, cell in enumerate(cells)]
    return "\n".join([f"item,annotator,label,{column}", *rows])


def each_reading(lewidi, table, *options):
    """The labels and the number of votes under each remedy that the refusal offers."""
    Path("v.csv").write_text(table)
    refusal = lewidi("aggregate", "v.csv", *options).refusal()
    found = []
    for command in refusal.split("run `lewidi ")[1:]:
        run = lewidi(*shlex.split(command.partition("`")[0]), "--json")
        [control] = run.json["controls"].values()
        assert "unknown_label" not in control["ignored"]
        found.append((control["labels"], control["counts"]["votes"]))
    return found


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("AssignmentStatus", "Approved", "Rejected"),
        ("assignmentstatus", "Submitted", "Rejected"),
        ("ASSIGNMENT:status", "APPROVED", "EXPIRED"),
        ("Status", "APPROVED", "TIMED-OUT"),
        ("review", "", "rejected"),
        ("worker_status", "ok", " REJECTED "),
        ("_tainted", "false", "true"),
        ("was_cancelled", "0", "1"),
        ("rejected", "", "x"),
    ],
)
def test_rejected_work_is_left_out_unless_it_is_asked_for(column, good, bad):
    votes = read(long_table(column, [good, bad, good, good]))
    assert (len(votes), votes.ignored) == (3, {"rejected": 1})
    assert len(read_votes("votes.csv", where=[f"{column}=*"])) == 4
    assert len(read_votes("votes.csv", where=[f"{column}={bad}"])) == 1


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("id,Ann1,Ann2,annotation_status\n1,x,y,done\n2,x,x,rejected\n", {}),
        ("who,Q1,Q2,Status\na,x,y,APPROVED\nb,x,x,RETURNED\n", {"items": ["Q*"]}),
        ("id,x,y,qa_status\n1,1,1,ok\n2,5,0,discarded\n", {"counts": ["x", "y"]}),
        ("id,coder,x,y,state\n1,a,1,0,ok\n1,b,0,1,ok\n1,c,1,0,draft\n", {"ticks": ["x", "y"]}),
    ],
)
def test_rejected_work_in_other_layouts(table, options):
    votes = read(table, **options)
    assert (votes.counts.sum(axis=0).tolist(), votes.ignored) == ([1, 1], {"rejected": 1})


@pytest.mark.parametrize(
    "table",
    [
        long_table("loan_status", ["rejected", "rejected", "granted", "granted"]),
        long_table("work_permit_status", ["expired", "expired", "valid", "valid"]),
        long_table("decision", ["reject", "", "accept", ""]),
        long_table("post_deleted", [1, 1, 0, 0]),
        long_table("status", ["rejected"] * 6 + ["granted"] * 2),
        "item,annotator,label\n1,a,rejected\n1,b,skipped\n",
        FLAT + "status\n1,1,1,A,rejected\n1,2,2,A,fine\n",
    ],
)
def test_such_a_word_in_the_data_or_the_labels_costs_no_vote(table):
    assert len(read(table)) == len(table.splitlines()) - 1


@pytest.mark.parametrize(
    "table",
    [
        long_table("status", ["rejected", "rejected", "fine", "fine"]),
        long_table("Answer.decision", ["reject", "accept", "accept", "reject"]),
        "id,Ann1,Ann2,status\n1,x,y,done\n2,y,x,rejected\n",
    ],
)
def test_a_status_that_can_be_the_items_is_asked_about(lewidi, table):
    assert [votes for _, votes in each_reading(lewidi, table)] == [2, 4]


def test_a_table_of_rejected_work_alone_is_refused():
    with pytest.raises(InputError, match=r"where=\['AssignmentStatus=\*'\]"):
        read(long_table("AssignmentStatus", ["Rejected"] * 2))


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_marks_are_no_label_item_or_annotator(suffix):
    marks = ["NaN", "nan", "#N/A", "#DIV/0!", "#WERT!", "Err:502", "<NA>"]
    rows = [("1", "Nan", "x"), ("#yes!", "b", "#no?"), ("#REF!", "b", "x"), ("1", "#N/A", "x")]
    rows += [("2", f"p{n}", mark) for n, mark in enumerate(marks)]
    frame = pd.DataFrame(rows, columns=["item", "annotator", "label"])
    save = {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}
    save.get(suffix, lambda path: frame.to_json(path, orient="records", lines=True))(f"v.{suffix}")
    votes = read_votes(f"v.{suffix}")
    assert sorted(cast(votes)) == sorted(rows[:2])
    assert votes.ignored == {"empty": 7, "without_item_or_annotator": 2}


@pytest.mark.parametrize("mark", ["NaN", "#DIV/0!", "NA", "n/a", "-"])
@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("item,annotator,label\n1,a,1\n1,b,2\n2,a,MARK\n", {}),
        ("item,annotator,label\n1,a,1\n1,b,2\n2,a,MARK\n", {"scale": "interval"}),
        ("item,annotator,label\n1,a,1\n1,b,2\n2,a,MARK\n", {"multiple": True}),
        ("item,annotator,label\n1,a,1\n1,b,2\n2,a,MARK\n", {"labels": [1, 2]}),
        ("item,Ann1,Ann2\n1,1,2.0\n2,,MARK\n", {"labels": [1, 2]}),
        ("item,Ann1,Ann2\n1,1,2\n2,,MARK\n", {}),
        ("who,Q1,Q2\na,1,MARK\nb,2,\n", {"items": ["Q*"]}),
        ("id,1,2\n7,1,1\n8,MARK,0\n", {"counts": ["1", "2"]}),
        ("id,coder,1,2\n7,a,1,0\n7,b,0,1\n8,a,1,MARK\n", {"ticks": ["1", "2"]}),
        (FLAT + "stars\n1,1,1,A,1\n1,2,2,A,2\n2,1,3,B,MARK\n", {}),
        (FLAT + 'r\n1,1,1,A,[{"rating":1}]\n1,2,2,A,[{"rating":2}]\n2,1,3,B,MARK\n', {}),
    ],
)
def test_marks_among_numbers_in_every_layout(table, options, mark):
    votes = read(table.replace("MARK", mark), **options)
    assert ([label for *_, label in cast(votes)], votes.ignored) == (["1", "2"], {"empty": 1})


def test_marks_in_lewidi_json_and_in_a_wide_tables_ids():
    document = {"1": {"annotators": "a,b,c", "annotations": "0,nan,1"}}
    assert read(json.dumps(document), "v.json").labels == ("0", "1")
    votes = read("id,Ann1,Ann2\n7,x,y\n#REF!,x,x\nn/a,y,y\n#REF!,y,y\n")
    assert (votes.items, votes.ignored) == (("7",), {"without_item_or_annotator": 6})


def test_a_blank_mark_beside_crosses_is_no_tick():
    table = "id,coder,p,q\n1,a,x,NaN\n1,b,-,x\n1,c,x,#REF!\n"
    assert cast(read(table.replace("a,x", "a,1e0"), ticks=["p", "q"])) == [
        ("1", "a", "p"),
        ("1", "b", "q"),
    ]


@pytest.mark.parametrize("blank", ["NaN", "NA"])
def test_a_flat_export_with_marks_for_its_empty_cells(blank):
    Path("config.xml").write_text(REGARD)
    rows = ["1,1,1,A,pos", "1,_,2,A,neg", "2,_,_,B,NaN"]
    table = "\n".join([FLAT + "regard", *rows]).replace(",_", f",{blank}")
    votes = read(table, label_config="config.xml")
    assert (cast(votes), votes.ignored) == ([("1", None, "Negative"), ("1", "1", "Positive")], {})


def test_what_was_declared_or_picked_is_a_label():
    assert len(read("item,annotator,label\n1,a,nan\n1,b,cmn\n", labels=["nan", "cmn"])) == 2
    assert read("item,annotator,label\n1,a,+\n1,b,-\n1,c,None\n").labels == ("+", "-", "None")
    assert read_votes(export("e.json", task(1, "A.", "N/A", "NaN"))).labels == ("N/A", "NaN")


@pytest.mark.parametrize(
    ("labels", "readings"),
    [
        (["x", "X", "NA"], [(["X"], 2), (["NA", "X"], 3)]),
        (["x", "y", "-"], [(["x", "y"], 2), (["-", "x", "y"], 3)]),
        (["1", "2", "None"], [(["1", "2"], 2), (["1", "2", "None"], 3)]),
        (["x", "y", "x;y"], [(["x", "y"], 3), (["x", "x;y", "y"], 3)]),
        (["1.1", "1.10", "2"], [(["1.1", "2"], 3), (["1.1", "1.10", "2"], 3)]),
        (["['x']", "['y']", "[]"], [(["x", "y"], 2), (["x", "y"], 3)]),
    ],
)
def test_labels_that_can_be_read_in_two_ways_get_a_command_for_each(lewidi, labels, readings):
    table = "item,annotator,label" + "".join(f"\n1,p{n},{one}" for n, one in enumerate(labels))
    assert each_reading(lewidi, table) == readings


def test_one_number_or_option_in_two_spellings_is_one():
    votes = read("item,annotator,label\n1,a,1.0\n1.0,b,1.0\n1,c,1\n")
    assert (votes.items, votes.labels) == (("1",), ("1",))
    ticks = read("item,annotator,label\n1,a,joy;fear\n1,b,Joy\n1,c,joy\n", multiple=True)
    assert ticks.label_set.options == ("fear", "joy")


def test_items_in_two_spellings_are_joined_on_evidence(lewidi):
    assert len(read("item,annotator,label,text\nQ1,a,x,Hi\nq1,b,x,Hi\n").items) == 1
    assert len(read("item,annotator,label,text\nQ1,a,x,Hi\nq1,b,x,Ho\n").items) == 2
    assert len(read("item,annotator,label\nQ1,a,x\nq1,a,x\n").items) == 2
    assert each_reading(lewidi, "item,annotator,label\nQ1,a,x\nq1,b,x\n") == [(["x"], 2)]


def test_different_texts_are_not_one_item(lewidi):
    table = "item,annotator,label,text\n1,a,x,Red\n1,b,y,Blue\n"
    assert each_reading(lewidi, table) == [(["x", "y"], 2)] * 2
    for same in ("red ", "", "#NAME?"):
        assert list(read(table.replace("Blue", same)).text) == ["Red"]
    with pytest.raises(AmbiguousError, match="another text"):
        read(FLAT + "mood\n1,1,1,Red,x\n1,2,2,Blue,y\n")


def test_a_key_that_joins_different_texts_is_refused():
    def merged(*texts):
        for name, own in zip("ab", ["ABC", texts], strict=True):
            rows = (task(n, {"text": text, "doc": n}, "pos") for n, text in enumerate(own))
            export(f"{name}.json", *rows)
        return read_votes(["a.json", "b.json"], key="doc", annotator_per_file=True)

    assert [caution.kind for caution in merged("A", "B", "C!").cautions] == ["merged_texts"]
    with pytest.raises(InputError, match="Change `key`"):
        merged("C", "A", "B")


def test_a_table_joins_the_one_control_of_an_export():
    Path("more.csv").write_text("item,annotator,label\n1,ana,pos\n")
    votes = read_votes([export("e.json", task(1, "A.", "pos", "neg")), "more.csv"])
    assert (votes.name, len(votes)) == ("regard", 3)


def test_the_same_labels_under_two_names_are_asked_about():
    for name in ("mood", "tone"):
        Path(f"{name}.csv").write_text(f"{FLAT}{name}\n1,1,1,A,x\n2,1,2,B,x\n")
    with pytest.raises(InputError, match=r"control=\['mood', 'tone'\]"):
        read_votes(["mood.csv", "tone.csv"], annotator_per_file=True)


def test_a_control_is_not_guessed_beside_a_column_that_can_be_one():
    table = FLAT + "source,score\n1,1,1,A,web,17\n2,1,2,B,web,80\n"
    with pytest.raises(InputError, match="`control`"):
        read(table)
    assert read(FLAT + "mood\n1,1,1,A,x\n2,1,2,B,x\n").cautions == ()
