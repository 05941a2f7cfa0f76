"""`final` and `balanced` are the same everywhere, or absent."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from lewidi_plugin import Votes, analyse
from tests.support.pages import words_of
from tests.support.texts import simulated_frame

SOURCE = ["votes.csv", "--adjudicator=lead"]
GROUP = "--group=kaitiaki=p0"
BY_AGE = ["--people=people.csv", "--group-by=age"]


@pytest.fixture(autouse=True)
def frame(own_folder):
    frame = simulated_frame(40, people=6, per_item=4, labels=3, noise=0.6)
    rulings = frame.drop_duplicates("item").head(5).assign(annotator="lead")
    frame = pd.concat([frame, rulings]).assign(kind=lambda rows: rows.item % 2)
    frame.to_csv("votes.csv", index=False)
    ages = "".join(f"p{n},{'abbccc'[n]}\n" for n in range(6))
    Path("people.csv").write_text(f"annotator,age\n{ages}")
    return frame


def control(lewidi, *arguments):
    return lewidi("aggregate", *arguments, "--json").json["controls"]["label"]


def exported(lewidi, *options):
    run = lewidi("export", *SOURCE, *options, "--splits=1,0,0", "-o", "set")
    assert run.status == 0, run.err
    return pd.read_parquet("set/data/train.parquet")


def assert_has_neither(document):
    assert not re.search(r'"(balanced\w*|final)"', json.dumps(document))
    assert [one for one in document["warnings"] if "no balanced or final" in one["message"]]


@pytest.mark.parametrize("option", [GROUP, "--weight=p0=3", "--ties=annotator:p0"])
def test_export_asks_what_to_publish(lewidi, option):
    refusal = lewidi("export", *SOURCE, option, "-o", "set").refusal()
    assert re.findall(r"set (--[\w-]+)`", refusal) == [
        "--with-groups",
        "--with-balanced",
        "--without-groups",
    ]
    assert not Path("set").exists()


@pytest.mark.parametrize(
    "options",
    [
        [],
        [GROUP, "--with-groups"],
        [GROUP, "--ties=group:kaitiaki", "--with-balanced"],
        ["--weight=p0=3", "--with-balanced"],
        [*BY_AGE, "--with-balanced"],
    ],
    ids=" ".join,
)
def test_a_final_that_is_published_is_the_real_one(lewidi, options):
    items = control(lewidi, *SOURCE, *options[:-1])["items"]
    assert exported(lewidi, *options).hard_final.tolist() == [one["hard"]["final"] for one in items]
    again = control(lewidi, "set")
    if "--with-balanced" in options:
        assert_has_neither(again)
        assert "kaitiaki" not in Path("set/README.md").read_text()
    else:
        assert [one["hard"] for one in again["items"]] == [one["hard"] for one in items]


@pytest.mark.parametrize(
    "options",
    [
        [GROUP, "--without-groups"],
        ["--weight=p0=3", "--without-groups"],
        ["--ties=annotator:p0", "--without-groups"],
        [*BY_AGE, "--with-groups"],
    ],
    ids=" ".join,
)
def test_a_final_that_would_differ_is_absent(lewidi, options):
    assert [name for name in exported(lewidi, *options) if re.search("final|balanced", name)] == []
    assert_has_neither(control(lewidi, "set"))
    assert "cannot be written" in lewidi("aggregate", "set", "--scheme=final").refusal()
    assert lewidi("export", "set", options[-1], "-o", "second").status == 0
    assert_has_neither(control(lewidi, "second"))
    assert_has_neither(control(lewidi, *SOURCE, *options, "--anonymise"))


@pytest.mark.parametrize("options", [[GROUP, "--without-groups"], [*BY_AGE, "--with-groups"]])
def test_nor_do_the_summary_the_report_and_the_table_speak_of_it(lewidi, options):
    anonymous = [*SOURCE, *options, "--anonymise"]
    run = lewidi("aggregate", *anonymous, "--by=kind", "-o", "labels.csv", "--report=r.html")
    assert set(pd.read_csv("labels.csv").scheme) == {"votes"}
    for text in (" ".join(run.out.split()), words_of(Path("r.html").read_text())):
        assert (
            re.findall(
                r".{0,30}(?<!with-)(?:balanced|final)", text.replace("balanced or final", "")
            )
            == []
        )


def test_an_anonymous_label_table_asks_too(lewidi):
    refusal = lewidi("aggregate", *SOURCE, GROUP, "--anonymise", "-o", "labels.csv").refusal()
    assert "--with-groups" in refusal
    assert "--without-groups" in refusal


def test_a_reader_of_the_folder_can_name_groups(lewidi):
    exported(lewidi, GROUP, "--without-groups")
    assert "balanced" in control(lewidi, "set", "--group=one=annotator-1")["ties"]


@pytest.mark.parametrize(
    ("options", "has_final"),
    [({}, True), ({"groups": {"one": ["p0"]}}, False), ({"weights": {"p0": 2}}, False)],
)
def test_hiding_the_groups_keeps_only_a_final_that_shows_none(frame, options, has_final):
    analysis = analyse(Votes.from_frame(frame, adjudicators=["lead"]), **options)
    assert (
        list(analysis.hiding_groups().schemes) == ["votes", "dawid_skene", "final"][: 2 + has_final]
    )


def test_the_breakdown_in_the_json_has_neither(lewidi):
    assert_has_neither(control(lewidi, *SOURCE, GROUP, "--anonymise", "--by=kind"))
