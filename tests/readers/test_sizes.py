"""What is large is read at a cost that grows with it, or refused at once."""

import csv
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from lewidi_plugin import InputError, Votes, analyse, read_votes
from lewidi_plugin.data import labels, limits
from lewidi_plugin.readers.tables import cells, columns
from lewidi_plugin.stats.agreement import annotator_pairs, coefficients
from tests.support.files import export, read


def saved(frame, suffix):
    save = {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}
    if suffix in save:
        save[suffix](f"v.{suffix}", index=False)
    else:
        frame.to_json(f"v.{suffix}", orient="records", lines=True)
    return f"v.{suffix}"


def test_a_multiple_choice_can_have_more_sets_than_a_choice_has_labels(monkeypatch):
    table = "item,annotator,label\n1,a,x\n1,b,x;y\n2,a,y;z\n2,b,z\n3,a,x;z\n3,b,x;z\n"
    at_once = analyse(read(table, multiple=True)).alpha
    monkeypatch.setattr(labels, "MAX_LABELS", 3)
    monkeypatch.setattr(coefficients, "_SETS_AT_A_TIME", 2)
    assert analyse(read(table, multiple=True)).alpha == at_once
    monkeypatch.setattr(labels, "MAX_TICK_SETS", 4)
    with pytest.raises(InputError, match="4 different sets"):
        read(table, multiple=True)


@pytest.mark.parametrize("people", [25, 70])
@pytest.mark.slow
def test_a_crowds_pairs_come_out_the_same_in_batches(monkeypatch, people):
    random = np.random.default_rng(0)
    rows = [
        (item, person, random.integers(3))
        for item in range(30)
        for person in random.choice(people, 20, replace=False)
    ]
    frame = pd.DataFrame(rows, columns=["item", "annotator", "label"])
    votes = Votes.from_frame(frame, scale="ordinal")
    at_once = analyse(votes)
    monkeypatch.setattr(annotator_pairs, "_VOTE_PAIRS_AT_A_TIME", 2_000)
    in_batches = analyse(votes)
    assert in_batches.annotator_pairs == at_once.annotator_pairs
    assert len(at_once.annotator_pairs) == annotator_pairs.MAX_LISTED_PAIRS
    for name, estimate in at_once.agreement.items():
        assert astuple(in_batches.agreement[name])[:3] == approx(astuple(estimate)[:3])


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_TABLE_CELLS", 179, "179 cells"),
        ("MAX_ANSWERS", 59, "59 rows"),
        ("MAX_ANSWERS", 119, "119 votes"),
    ],
)
def test_each_format_has_the_limits_of_a_table(monkeypatch, suffix, limit, value, cause):
    path = saved(pd.DataFrame({"id": range(60), "Ana": "pos", "Ben": "pos"}), suffix)
    monkeypatch.setattr(limits, "usable_memory", lambda: 4_000_000_000)
    monkeypatch.setattr(cells if "votes" in cause else limits, limit, value)
    with pytest.raises(InputError, match=cause):
        read_votes(path)
    monkeypatch.setattr(limits, "usable_memory", lambda: 8_000_000_000)
    assert len(read_votes(path)) == 120


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_very_many_columns_are_read_only_as_told(monkeypatch, suffix):
    path = saved(pd.DataFrame([[1, "Hi", *"xyx"]], columns=["n", "text", *"abc"]), suffix)
    monkeypatch.setattr(columns, "MAX_GUESSED_COLUMNS", 4)
    with pytest.raises(InputError, match=r"annotators=\['\*'\]"):
        read_votes(path)
    assert read_votes(path, annotators=["*"]).annotators == ("a", "b", "c")


def test_a_long_text_stands_once_beside_its_spans(lewidi):
    text = "word " * 200
    values = [{"start": n, "end": n + 4, "labels": ["x"]} for n in range(0, len(text), 10)]
    results = [{"from_name": "words", "type": "labels", "value": value} for value in values]
    annotations = [{"completed_by": 1, "result": results}]
    export("e.json", {"data": {"text": text, "kind": "k"}, "annotations": annotations})
    lewidi("aggregate", "e.json", "--scheme=votes", "--keep=text", "--keep=kind", "-o", "o.csv")
    rows = list(csv.DictReader(Path("o.csv").read_text("utf-8-sig").splitlines()))
    assert [row["data.text"] for row in rows] == [text, *[""] * 99]
    assert {row["kind"] for row in rows} == {"k"}
