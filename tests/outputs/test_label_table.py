"""What `lewidi aggregate` writes and prints."""

import csv
import json
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.simulation import crowd, team
from lewidi_plugin import read_votes
from lewidi_plugin.outputs.files import label_formats as writing
from tests.support.asserting import every
from tests.support.tables import cast

FIXED = [
    "item",
    "control",
    "scheme",
    "label",
    "votes",
    "finished",
    "tied",
    "entropy",
    "mean",
    "median",
    "soft",
]


@pytest.fixture(autouse=True)
def votes(own_folder):
    Path("votes.csv").write_text(
        "item,annotator,label,text\n1,a,-1,=1+1\n1,b,-1,\n1,c,@x,\n2,a,@x,whānau\n2,b,-1,\n3,a,@x,\t+cmd\n",
        encoding="utf-8",
    )


def rows(path="out.csv"):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_csv_is_safe_in_a_spreadsheet(lewidi):
    lewidi("aggregate", "votes.csv", "-o", "out.csv", "--keep", "text", "--ties", "none")
    assert list(rows()[0]) == [*FIXED, "text", "certainty"]
    assert [[row[c] for c in ("label", "votes", "finished", "tied", "text")] for row in rows()] == [
        ["-1", "3", "true", "false", "'=1+1"],
        ["", "2", "true", "true", "whānau"],
        ["'@x", "1", "false", "false", "'\t+cmd"],
    ]


def test_the_columns_do_not_depend_on_the_votes(lewidi):
    Path("none.csv").write_text("item,annotator,label,text\n1,a,,Not labelled yet.\n")
    for source in ("votes", "none"):
        options = ["--labels=-1,@x,z", "--keep=text"]
        for suffix in ("csv", "parquet"):
            assert (
                lewidi(
                    "aggregate", f"{source}.csv", "-o", f"out-{source}.{suffix}", *options
                ).status
                == 0
            )
        assert list(pd.read_csv(f"out-{source}.csv")) == [
            *FIXED,
            "p_-1",
            "p_@x",
            "p_z",
            "text",
            "certainty",
        ]
    assert pd.read_parquet("out-none.parquet").dtypes.equals(
        pd.read_parquet("out-votes.parquet").dtypes
    )


def test_the_formats_hold_the_same_labels(lewidi):
    options = ["--scheme=votes", "--scheme=balanced", "--group=g=c", "--min-votes=3"]
    for suffix in ("csv", "jsonl", "parquet"):
        lewidi("aggregate", "votes.csv", "-o", f"out.{suffix}", *options)
    lines = [json.loads(line) for line in Path("out.jsonl").read_text("utf-8").splitlines()]
    assert [(r["item"], r["scheme"], r["soft"]["@x"], r["tied"]) for r in lines] == [
        ("1", "votes", 1 / 3, False),
        ("1", "balanced", 1 / 2, True),
    ]
    for table in (rows(), pd.read_parquet("out.parquet").to_dict("records")):
        assert [json.loads(row["soft"]) for row in table] == [line["soft"] for line in lines]


@pytest.mark.parametrize("label", ["plain", '"with, comma"', '"[""x"", ""y""]"'])
def test_lewidi_json_reads_back(lewidi, label):
    Path("v.csv").write_text(f"item,annotator,label,text\n1,a,{label},Hi\n1,b,x,\n2,b,x,\n")
    lewidi("aggregate", "v.csv", "-o", "out.json", "--with-names")
    assert cast(read_votes("out.json")) == cast(read_votes("v.csv"))
    entry = json.loads(Path("out.json").read_bytes())["1"]
    assert (entry["text"], entry["number of annotations"], entry["other_info"]["finished"]) == (
        "Hi",
        2,
        True,
    )


def test_lewidi_json_gives_back_the_published_soft_labels(lewidi, shared):
    source = shared / "lewidi" / "ArMIS_dev.json"
    lewidi("aggregate", source, "-o", "out.json", "--with-names")
    ours, theirs = (json.loads(Path(path).read_bytes()) for path in ("out.json", source))
    for item, entry in theirs.items():
        assert ours[item]["soft_label"] == pytest.approx(entry["soft_label"], abs=0.005)
        assert (ours[item]["hard_label"], ours[item]["annotations"]) == (
            entry["hard_label"],
            entry["annotations"],
        )


def test_a_failed_write_leaves_last_nights_file(lewidi, monkeypatch):
    def fill_the_disk(value):
        raise OSError(28, "No space left on device")

    Path("out.csv").write_text("last night")
    monkeypatch.setattr(writing, "spreadsheet_cell", fill_the_disk)
    assert "No space left" in lewidi("aggregate", "votes.csv", "-oout.csv", "--force").refusal()
    assert sorted(path.name for path in Path().iterdir()) == ["out.csv", "votes.csv"]
    assert Path("out.csv").read_text() == "last night"


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ("-o ./votes.csv", "is an input"),
        ("-o out.xls", "ends in one of"),
        ("-o nowhere/out.csv", "Cannot write"),
        ("-o out.csv --keep age", "Give --keep one of 'text'"),
        ("--group a,b", "Write --group as"),
        ("--weight a=heavy", "weights.a"),
        ("--scale big", "`scale`"),
        ("--control mood", "It has 'label'"),
        ("--scheme threshold", "--threshold N"),
        ("--scheme votes_pretrained", "--pretrained"),
        ("--anchor", "--checks"),
        ("votes.csv", "named twice"),
    ],
)
def test_wrong_options(lewidi, options, advice):
    assert advice in lewidi("aggregate", "votes.csv", *options.split()).refusal()


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (
            team("clicker", 0).assign(lead_time=3.0),
            ["--group=community=colleague1", "--scale=ordinal"],
        ),
        (crowd(500, 200, 3, 12), []),
        (crowd(200, 8, 8, 2), [f"--group=g{n}={n}" for n in range(8)]),
    ],
    ids=["team", "crowd", "many groups"],
)
def test_the_summary_fits_a_screen_and_names_the_annotators(lewidi, frame, options):
    frame.to_csv("many.csv", index=False)
    summary = lewidi("aggregate", "many.csv", *options).out
    assert len(summary.splitlines()) <= 32
    assert max(map(len, summary.splitlines())) <= 80
    assert every(name in summary for name in read_votes("many.csv").annotators[:20])


def test_names_cannot_drive_the_terminal(lewidi):
    Path("v.csv").write_text("item,annotator,label\n1,\x1b[2Ja,\x07x\n")
    summary = lewidi("aggregate", "v.csv").out
    assert "\\x1b[2Ja" in summary
    assert summary.replace("\n", "").isprintable()
