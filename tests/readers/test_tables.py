"""Tables as people save them give the clean table's votes, or a message that names the cause."""

import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from lewidi_plugin import InputError, LewidiWarning, Votes, analyse, read_votes
from lewidi_plugin.readers import source_file
from tests.support.files import read
from tests.support.tables import cast

LONG = "item,annotator,label\n1,Ann1,pos\n1,Ann2,neg\n2,Ann1,pos\n"
VOTES = [("1", "Ann1", "pos"), ("1", "Ann2", "neg"), ("2", "Ann1", "pos")]
WIDE = pd.DataFrame({"item": [1, 2], "Ann1": ["pos", "pos"], "Ann2": ["neg", None]})


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


SAVED = {
    "semicolons": LONG.replace(",", ";"),
    "tabs": LONG.replace(",", "\t"),
    "a byte-order mark and CR LF": "\ufeff" + LONG.replace("\n", "\r\n"),
    "CR CR LF": LONG.replace("\n", "\r\r\n"),
    "CR": LONG.replace("\n", "\r"),
    "spaces": LONG.replace(",", " , "),
    "a title": "Round 2, final\n\nTask,sentiment\n" + LONG,
    "Excel's hint": "sep=;\n" + LONG.replace(",", ";"),
    "empty rows": LONG.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in LONG.splitlines()),
    "a repeated header": LONG.replace("2,Ann1", "ITEM,annotator,label\n2,Ann1"),
    "a footer": LONG + "Exported on Friday\n",
    "other names": LONG.replace("item,annotator,label", "Task ID,Worker,LABEL"),
    "crowd-kit's names": LONG.replace("item,annotator", "task,worker"),
    "letter case": LONG + "2,ANN1,Pos\n",
    "a full stop and wide letters": LONG + "2,\uff21nn1,pos.\n",
    "ids that were floats": LONG.replace("\n1,", "\n1.0,").replace("\n2,", "\n2.0,"),
    "wide": "item,Ann1,Ann2\n1,pos,neg\n2,pos,\n",
    "wide with a title": "Votes;;\nid;Ann1;Ann2\n1;pos;neg\n2;pos\n",
    "wide with an index": ",Ann1,Ann2\n1,pos,neg\n2,pos,\n",
    "wide without ids": "Ann1,Ann2\npos,neg\npos,\n",
    "wide with data": "no,text,Ann1,Ann2,Gold,notes\n1,a,pos,neg,pos,hard\n2,b,pos,,neg,\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms(form):
    assert cast(read(SAVED[form], repeats="last")) == VOTES


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"])
@pytest.mark.parametrize(
    "frame", [pd.DataFrame(VOTES, columns=["task", "worker", "label"]), WIDE], ids=["long", "wide"]
)
def test_every_format(frame, suffix):
    writers = {
        "csv": frame.to_csv,
        "tsv": lambda path: frame.to_csv(path, sep="\t", index=False),
        "jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
        "json": lambda path: frame.to_json(path, orient="records"),
        "parquet": frame.set_index(frame.columns[0]).to_parquet,
        "xlsx": frame.to_excel,
    }
    writers[suffix](f"votes.{suffix}")
    assert cast(read_votes(f"votes.{suffix}")) == VOTES


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_labels_and_ids_survive_as_what_they_are(suffix):
    names = ["NA", "None", "01", "1", "1.0", "null", "TRUE", "1e3"]
    frame = pd.DataFrame({"item": names, "annotator": names, "label": names})
    save = {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}
    save.get(suffix, lambda path: frame.to_json(path, orient="records", lines=True))(f"v.{suffix}")
    votes = read_votes(f"v.{suffix}", labels=names)
    assert sorted(label for *_, label in cast(votes)) == sorted(names)
    assert set(votes.items) == {*votes.annotators, "1.0"} == set(names)


def test_json_numbers_stay_as_written():
    lines = "".join(
        f'{{"item": 1, "annotator": {n}, "label": {v}}}\n'
        for n, v in enumerate(["1", "1.0", "null"])
    )
    assert read(lines, "votes.jsonl", labels=["1", "1.0"]).counts.tolist() == [[1, 1]]


def test_declared_labels_may_differ_in_case_alone():
    assert len(read(LONG.replace("neg", "POS"), labels=["pos", "POS"]).counts[0].nonzero()[0]) == 2


def test_numbers_on_a_scale():
    votes = read("item;annotator;label\n1;a;10\n1;b;2,5\n2;a;2.50\n2;b;-1\n", scale="interval")
    assert votes.label_set.values == (-1, 2.5, 10)
    with pytest.raises(InputError, match="not: '1,000'"):
        read("item;annotator;label\n1;a;1,000\n", scale="interval")


def test_named_labels_need_an_order_to_be_ordinal():
    with pytest.raises(InputError, match="in order with `labels`"):
        read(LONG, scale="ordinal")
    assert analyse(read(LONG, scale="ordinal", labels=["neg", "neu", "pos"])).mean.tolist() == [
        2,
        3,
    ]


def test_lists_are_a_multiple_choice():
    votes = read('item,annotator,label\n1,a,"[""x"", ""y""]"\n1,b,[]\n1,c,x\n1,d,\n')
    assert (votes.label_set.options, votes.labels) == (("x", "y"), ("(none)", "x", "x + y"))


def test_columns_can_be_named():
    table = LONG.replace("item,annotator,label", "sentence_no,who,verdict")
    with pytest.raises(InputError, match="'item': 'sentence_no'"):
        read(table)
    assert (
        cast(read(table, columns={"item": "sentence_no", "annotator": "who", "label": "Verdict"}))
        == VOTES
    )
    assert (
        cast(read("item,Ann1,Ann2,old\n1,pos,neg,pos\n2,pos,,pos\n", annotators=["ann1", "Ann2"]))
        == VOTES
    )


def test_a_wide_table_says_whom_it_took_for_annotators():
    votes = read("item,Goldie,Ben,source,majority\n1,x,y,web,x\n2,y,x,book,y\n")
    assert (
        "'Goldie', 'Ben' as annotators, and 'source', 'majority' as data"
        in votes.cautions[0].message
    )


def test_repeats_without_a_time_keep_the_last_row_and_warn():
    with pytest.warns(LewidiWarning, match="last row counts"):
        votes = read(LONG + "1,Ann1,oth\n")
    assert (cast(votes)[0][2], votes.ignored) == ("oth", {"superseded": 1})
    assert len(read_votes("votes.csv", repeats="all")) == 4
    with pytest.warns(LewidiWarning):
        Votes.from_frame(pd.read_csv("votes.csv"))


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("2026-02-01T10:00:00Z", "2026-02-01T12:00:00+03:00"),
        ("2026-02-01", "2026-01-31 23:59"),
        ("01/02/2026 09:00", "31/01/2026 10:00"),
        ("2/1/2026 1:00 PM", "1/31/2026 9:00 AM"),
        ("01.02.2026 10:00", "01.02.2026 09:00"),
        ("1 Feb 2026", "2 Jan 2026"),
        ("46054.5", "9999"),
        ("2026-02-01", ""),
    ],
)
def test_the_latest_answer_counts(later, earlier):
    votes = read(f"item,annotator,label,Updated At\n1,a,new,{later}\n1,a,old,{earlier}\n")
    assert votes.labels == ("new",)


def test_equal_times_go_by_annotation_id():
    table = "item,annotator,label,updated_at,annotation_id\n1,a,new,2026,10\n1,a,old,2026,9\n"
    assert read(table).labels == ("new",)


REFUSED = {
    "it is empty": "\n\n",
    "not UTF-8": LONG.encode("utf-16"),
    "Save it as UTF-8": LONG.replace("pos", "pösitiv").encode("cp1252"),
    "row 3 has more cells": LONG.replace("neg", "neg, sort of"),
    "row 4 has a label but no item": LONG.replace("2,Ann1", ",Ann1"),
    "row 3 has a label but no annotator": LONG.replace("Ann2", ""),
    "row 3 cannot be read": LONG.replace("neg", '"neg'),
    "'label' twice": "item,annotator,label,label\n1,a,x,y\n",
    "could both be the label": "item,annotator,label,Label\n1,a,x,y\n",
    "--column label=regard": LONG.replace("label", "regard"),
    "the header is missing": LONG.partition("\n")[2],
    "row 1 is like the rows below it": "1,pos,neg\n2,neg,pos\n3,pos,pos\n",
    "several sets of its columns": "item,a,b,c,d\n1,x,x,p,p\n2,y,x,q,q\n",
    "row 4 sums up": "item,a,b\n1,1,0\n2,1,1\nTotal,2,1\n",
    "repeats the item '1'": "item,a,b\n1,x,y\n1,y,x\n",
    "--annotator-per-file": "item,label\n1,pos\n",
    "day or the month first": "item,annotator,label,updated_at\n1,a,x,1/2/26\n1,a,y,2/1/26\n",
    "'soon' in updated_at": "item,annotator,label,updated_at\n1,a,x,soon\n1,a,y,2026-01-01\n",
    "lead_time in row 2": "item,annotator,label,lead_time\n1,a,x,1:30\n",
    "labels of its own": LONG + "".join(f"{n},b,text {n}\n" for n in range(200)),
    "2,000 different labels": LONG + "".join(f"{n},b,text {n // 2}\n" for n in range(4000)),
    "too many for so many annotators": LONG
    + "".join(f"{n % 9},p{n},{n % 1900}\n" for n in range(16_000)),
    "20,000 annotators": LONG + "".join(f"{n},p{n},pos\n" for n in range(20_000)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_cause(lewidi, cause):
    content = REFUSED[cause]
    Path("votes.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert cause in lewidi("aggregate", "votes.csv").refusal()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("v.json", "[{", "not valid JSON"),
        ("v.json", "[" * 100_000, "nested more than 100"),
        ("v.json", '{"a": 1}', "give a Label Studio export"),
        ("v.json", "[1]", "record 1 is no JSON object"),
        (
            "v.json",
            json.dumps({"1": {"annotators": "a,b", "annotations": "1"}}),
            "2 annotators and 1",
        ),
        ("v.jsonl", '{"item": 1}\n{oops}', "line 2 is not valid JSON"),
        ("v.parquet", LONG, "no readable Parquet"),
        ("v.xlsx", LONG, "no readable workbook"),
        ("v.xls", LONG, "ends in one of"),
    ],
    ids=lambda value: value[:20],
)
def test_damaged_files(lewidi, name, content, cause):
    Path(name).write_text(content)
    assert cause in lewidi("aggregate", name).refusal()


def test_a_missing_or_oversized_file(lewidi, monkeypatch):
    assert "No such file" in lewidi("aggregate", "votes.csv").refusal()
    monkeypatch.setattr(source_file, "MAX_FILE_BYTES", 0)
    with pytest.raises(InputError, match="bytes, too many"):
        read(LONG)


def test_a_workbook_with_a_cover_sheet_a_title_and_formatted_numbers():
    rows = [
        ["Our votes"],
        [],
        ["Item", "Annotator", "Label"],
        [1, "a", 1],
        [1.0, "b", 1],
        [2, "a", 1],
    ]
    book = workbook(Cover=[["Read me"]], Votes=rows)
    book["Votes"]["C4"].number_format, book["Votes"]["C5"].number_format = "00", "0.0"
    book.save("votes.xlsx")
    votes = read_votes("votes.xlsx", labels=["01", "1.0", "1"])
    assert cast(votes) == [("1", "a", "01"), ("1", "b", "1.0"), ("2", "a", "1")]


def test_two_sheets_of_votes_need_a_choice():
    header = ["item", "annotator", "label"]
    workbook(One=[header, [1, "a", "x"]], Two=[header, [1, "a", "y"]]).save("votes.xlsx")
    with pytest.raises(InputError, match="`sheet`"):
        read_votes("votes.xlsx")
    assert read_votes("votes.xlsx", sheet="two").labels == ("y",)
