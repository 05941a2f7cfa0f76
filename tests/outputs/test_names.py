"""No part of a person's name is left in what is shared, and other values stay."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from lewidi_plugin.study.person_names import PersonNames
from tests.support.texts import simulated_frame

TEAM = {
    "Anna Berg": "A",
    "annotation.team.bruno@example.com": "B",
    "Mark": "M",
    "1": "O",
    "José Núñez": "J",
    "王伟": "W",
    "Eve White": "E",
    "dlopez@example.com": "D",
}
NAMES = re.compile(r"(?i)anna\b|berg|bruno|costa|carla|diaz|dora")


def in_field(title, values):
    names = PersonNames(TEAM, labels=["Anna", "yes"] if title == "gold" else [])
    names.learn_from({title: values})
    new = names.in_field(title, values)
    return [new.get(value, value) for value in values]


@pytest.mark.parametrize(
    ("title", "value", "expected"),
    [
        ("batch", "Anna Berg.xlsx", "A.xlsx"),
        ("batch", "anna.berg", "A"),
        ("batch", "BERG, Anna", "A"),
        ("batch", "AnnaBerg_v2", "A_v2"),
        ("batch", "annaberg2024", "A2024"),
        ("batch", "in/bruno/3.csv", "in/B/3.csv"),
        ("batch", "Bruno Costa", "B"),
        ("batch", "bruno.costa", "B"),
        ("batch", "Mark.xlsx", "M.xlsx"),
        ("batch", "jose_nunez", "J"),
        ("batch", "王伟的批次", "W的批次"),
        ("note", "Ask Anna's boss, or x@y.org", "Ask A's boss, or [e-mail]"),
        ("note", "from Eve White", "from E"),
        ("note", "D. Lopez", "D"),
        ("assigned_to", "Mark", "M"),
        ("assigned_to", "1", "O"),
        ("coders", "1; Mark and aberg", "O; M and A"),
        ("reviewer", "Dora Lead", "person-1"),
        ("reviewer_name", "Zoe Berg", "person-1"),
    ],
)
def test_a_name_in_any_form(title, value, expected):
    assert in_field(title, [value]) == [expected]


@pytest.mark.parametrize(
    ("title", "values"),
    [
        ("topic", ["Mark", "question mark", "Denmark", "benchmark"]),
        ("race", ["White", "Black"]),
        ("topic", ["team sports", "annotation", "example", "Hannah", "iceberg", "savanna"]),
        ("round", ["1", "2", "1_0"]),
        ("reviewer_score", ["1", "2"]),
        ("human", ["1", "2"]),
        ("generated_by", ["gpt2", "llama"]),
        ("translated_to", ["French", "Māori"]),
        ("reviewer", ["none", "unassigned"]),
        ("gold", ["Anna", "yes"]),
    ],
)
def test_ordinary_values_stay(title, values):
    assert in_field(title, values) == values


def test_codes_are_names_only_in_a_field_for_people():
    names = PersonNames({"A": "one", "B": "two", "p1": "three", "p2": "four"})
    assert names.in_field("version", ["A", "B"]) == names.in_field("", ["p1_0", "p2_0"]) == {}
    assert names.in_field("first_coder", ["A", "p1"]) == {"A": "one", "p1": "three"}


def test_a_word_is_a_name_among_names_and_values_stay_apart():
    assert in_field("batch", ["Anna_0", "Mark_1"]) == ["A_0", "M_1"]
    new = in_field("batch", ["Anna", "anna", "Anna Berg", "A", "x@y.org", "z@y.org"])
    assert new[0] == new[1]
    assert len(set(new)) == 5


@pytest.fixture
def source():
    people = ["Anna Berg", "team.bruno@example.com", "Carla Diaz"]
    frame = simulated_frame(30, people=3, labels=3, noise=0.7)
    turn = frame.item % 3
    frame.assign(
        item=turn.map(dict(enumerate(["Anna_", "anna.berg_", "Bruno_"])))
        + (frame.item // 3).map(str),
        annotator=frame.annotator.map({f"p{n}": name for n, name in enumerate(people)}),
        assigned_to=turn.map(dict(enumerate(["Anna", "Bruno Costa", "Dora Lead"]))),
        batch=turn.map(dict(enumerate(["Costa.xlsx", "diaz_c.csv", "pilot"]))),
        notes_carla="fine",
    ).to_csv("Dora's votes.csv", index=False)
    return ["Dora's votes.csv", "--group=anna_alone=Anna Berg", "--ties=group:anna_alone"]


KEEP = ["--keep=assigned_to", "--keep=batch", "--keep=notes_carla"]


def test_no_output_has_a_name(lewidi, source):
    options = [*source, *KEEP, "--with-groups"]
    command = ["aggregate", *options, "--anonymise", "--by=assigned_to"]
    runs = [
        lewidi(*command, "--report=r.html", "-o", "o.csv"),
        lewidi(*command, "--json"),
        lewidi("export", *options, "--splits=1,0,0", "-o", "set"),
    ]
    assert [run.status for run in runs] == [0, 0, 0], runs
    lewidi("aggregate", *source, *KEEP, "-o", "o.json")
    table = pd.read_parquet("set/data/train.parquet")
    files = ["r.html", "o.csv", "o.json", "set/README.md", "set/lewidi.json"]
    texts = [re.sub(r"base64,[^\"]+", "", Path(name).read_text()) for name in files]
    for text in (*texts, table.to_json(), *(run.out + run.err for run in runs)):
        assert NAMES.findall(text.replace("_", " ")) == []
    assert (table.item.nunique(), table.data_assigned_to.nunique()) == (30, 3)
    assert "pilot" in set(table.data_batch)


def test_lewidi_json_has_names_if_asked(lewidi, source):
    lewidi("aggregate", *source, "-o", "o.json", "--with-names")
    assert "Anna Berg" in json.loads(Path("o.json").read_text())["Anna_0"]["annotators"]


def test_the_figures_stay(lewidi, source):
    def figures(*options):
        found = lewidi("aggregate", *source, "--by=batch", "--json", *options).json
        found = found["controls"]["label"]
        shares = [
            own["schemes"]["balanced"]["0"]["value"] for own in found["by"]["values"].values()
        ]
        return [*found["agreement"]["krippendorff_alpha"].values(), *sorted(shares)]

    assert figures("--anonymise", "--with-groups") == pytest.approx(figures())
