"""A table is read rightly or refused, and the command in a refusal works as it is printed."""

import json
import re
import shlex
from itertools import product
from pathlib import Path

import krippendorff
import numpy as np
import pandas as pd
import pytest
from pytest import approx

from lewidi_plugin import InputError, read_votes
from tests.support.asserting import none_of
from tests.support.files import export, read, task

TEXTS = ["Cold soup", "A fine view", "Slow but kind", "Never again", "Good bread", "Loud room"]
LABELS = {
    "ana": ["neg", "pos", "pos", "neg", "pos", "neg"],
    "ben": ["neg", "pos", "neg", "neg", "pos", "pos"],
}
VOTES = pd.DataFrame(
    [(n, TEXTS[n], who, own[n]) for who, own in LABELS.items() for n in range(6)],
    columns=["n", "text", "who", "verdict"],
)
WIDE = pd.DataFrame({"text": TEXTS, "annotator 1": LABELS["ana"], "annotator 2": LABELS["ben"]})
ALPHA = krippendorff.alpha(list(LABELS.values()), level_of_measurement="nominal")


def csv(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def json_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def for_each_person(write, suffix):
    return {f"{who}.{suffix}": write(own) for who, own in VOTES.groupby("who")}


def prodigy(row, **fields):
    own = {"text": row.text, "_input_hash": 100 + row.n, "_annotator_id": row.who}
    return own | {"accept": [row.verdict], "answer": "accept"} | fields


def renamed(**columns):
    return VOTES.rename(columns=columns)


ROWS = list(VOTES.itertuples())
ONE_HOT = pd.get_dummies(VOTES.verdict, dtype=int)
PER_FILE = "--annotator-per-file"

#: What each is → its files, and the options that a user would give first.
READ_AT_ONCE = {
    "a document's id beside each sentence": (
        {
            "v.csv": csv(
                WIDE.rename(columns={"text": "q"}).assign(doc_id=[4, 4, 5, 5, 6, 6]).iloc[:, ::-1]
            )
        },
    ),
    "an id that repeats, and a merged label": (
        {"v.csv": csv(WIDE.assign(id=[4, 4, 5, 5, 6, 6], label=LABELS["ana"]))},
    ),
    "the same, with its annotators named": (
        {"v.csv": csv(WIDE.assign(id=[4, 4, 5, 5, 6, 6]))},
        "--annotators=annotator*",
    ),
    "an item's answers in two rows": (
        {"v.csv": csv(VOTES.pivot(columns="who", values="verdict").assign(id=VOTES.n))},
    ),
    "Prodigy's choices": (
        {
            "v.jsonl": json_lines(
                [
                    *map(prodigy, ROWS),
                    prodigy(ROWS[0], _annotator_id="cai", answer="Reject."),
                    prodigy(ROWS[1], _annotator_id="cai", answer="ignore"),
                ]
            )
        },
    ),
    "Prodigy's yes or no": (
        {
            "v.jsonl": json_lines(
                {"_task_hash": row.n, "_session_id": row.who, "label": "POSITIVE"}
                | {"answer": "accept" if row.verdict == "pos" else "reject"}
                for row in ROWS
            )
        },
    ),
    "a file each, with its own column names": (
        for_each_person(lambda own: csv(own[["n", "verdict"]]), "csv"),
        PER_FILE,
        "--key=n",
    ),
    "lists of one label": (
        for_each_person(
            lambda own: json_lines({"id": r.n, "label": [r.verdict]} for r in own.itertuples()),
            "jsonl",
        ),
        PER_FILE,
    ),
    "a list of annotations in each record": (
        {
            "v.jsonl": json_lines(
                {
                    "id": n,
                    "annotations": [
                        {"id": 7, "annotator_id": who, "tags": [own[n]]}
                        for who, own in LABELS.items()
                    ],
                }
                for n in range(6)
            )
        },
    ),
    "ids in full-width digits": (
        {
            "v.csv": csv(renamed(n="id", who="rater", verdict="label")).replace(
                "\n1,", "\n\uff11,", 1
            )
        },
    ),
    "Windows-1252": (
        {"v.csv": csv(WIDE).replace("soup", "café").encode("cp1252")},
        "--encoding=cp1252",
    ),
    "UTF-16": ({"v.txt": csv(WIDE, sep="\t").encode("utf-16")}, "--encoding=utf-16"),
}

REFUSED_WITH_A_COMMAND = {
    "other names": ({"v.csv": csv(renamed(n="instance_id", who="user_id"))},),
    "other names and numbers throughout": (
        {
            "v.csv": csv(
                VOTES.assign(who=VOTES.index // 6, verdict=ONE_HOT.pos).rename(
                    columns={"who": "user"}
                )
            )
        },
    ),
    "counts": ({"v.csv": ONE_HOT.groupby(VOTES.n.rename("id")).sum().to_csv()},),
    "counts of yes and no": (
        {"v.csv": ONE_HOT.set_axis(["no", "yes"], axis=1).groupby(VOTES.n).sum().to_csv()},
    ),
    "ticks": ({"v.csv": csv(renamed(n="id", who="coder")[["id", "coder"]].join(ONE_HOT))},),
    "crosses": (
        {
            "v.csv": csv(
                renamed(who="coder")[["text", "coder"]].join(ONE_HOT.map(["", "x"].__getitem__))
            )
        },
    ),
    "a survey": (
        {"v.csv": pd.DataFrame(LABELS).T.add_prefix("Q").to_csv(index_label="ResponseId")},
    ),
    "a survey with its own headings": (
        {
            "v.csv": pd.DataFrame(LABELS, list("uvwxyz"))
            .T.add_prefix("pic_")
            .to_csv(index_label="participant")
        },
    ),
    "pandas' index, and a text that repeats": (
        for_each_person(
            lambda own: (
                own.reset_index()[["verdict", "text"]].replace("Loud room", "Good bread").to_csv()
            ),
            "csv",
        ),
        PER_FILE,
    ),
    "a file each, and no key": (
        for_each_person(lambda own: csv(own[["n", "verdict"]]), "csv"),
        PER_FILE,
    ),
    "the right answer in the column label": (
        {
            "v.csv": csv(
                renamed(n="id", who="worker", verdict="answer").assign(label=LABELS["ana"] * 2)
            )
        },
    ),
    "a further rating beside the annotators": (
        {"v.csv": csv(WIDE.assign(sentiment=LABELS["ben"][::-1]))},
    ),
    "two questions for each annotator": (
        {
            "v.csv": csv(
                pd.DataFrame(
                    {
                        f"rater{n}_{q}": own
                        for q in ("tone", "plot")
                        for n, own in enumerate(LABELS.values())
                    }
                )
            )
        },
    ),
}


def arguments(files, *options):
    for name, content in files.items():
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return ["aggregate", *files, *options, "--json"]


def assert_the_twelve_votes(run):
    found = run.json["controls"]["label"]
    assert not found["multiple"]
    assert (found["counts"]["items"], found["counts"]["votes"]) == (6, 12)
    assert found["agreement"]["krippendorff_alpha"]["value"] == approx(ALPHA)
    assert run.err.splitlines()[-1].startswith("Read ")


@pytest.mark.parametrize("table", READ_AT_ONCE)
def test_what_is_clear_is_read(lewidi, table):
    assert_the_twelve_votes(lewidi(*arguments(*READ_AT_ONCE[table])))


@pytest.mark.parametrize("table", REFUSED_WITH_A_COMMAND)
def test_what_is_not_is_refused_with_a_command_that_works(lewidi, table):
    refusal = lewidi(*arguments(*REFUSED_WITH_A_COMMAND[table])).refusal()
    first_command = re.search(r"run `lewidi (.*?)`", refusal)[1]
    assert_the_twelve_votes(lewidi(*shlex.split(first_command)))


def simulated_columns(names, agreement, values=("a", "b", "c"), rows=60):
    random = np.random.default_rng(0)
    truth = random.choice(values, rows)
    table = {
        name: np.where(random.random(rows) < agreement, truth, random.choice(values, rows))
        for name in names
    }
    return pd.DataFrame(table).to_csv(index_label="id")


WORDS = [("pos", "neg", "mixed"), ("yes", "no"), ("bueno", "malo"), ("好", "坏")]
NUMBERS = [(0, 1), (1, 2, 3, 4, 5)]
NAMES = [["Ana", "Ben", "Carl"], ["Hinewai", "Tamatea"], ["王芳", "李明", "张伟"], ["عمر", "ليلى"]]
SERIES = [["coder_a", "coder_b"], ["A1", "A2", "A3"], ["x@example.com", "y@example.com"]]
MEASURES = [["fluency", "coherence"], ["sexist", "racist", "homophobic"], ["Q1", "Q2", "Q3"]]


@pytest.mark.parametrize("agreement", [0, 0.8])
@pytest.mark.parametrize(
    ("names", "values"), [*product(NAMES, WORDS), *product(SERIES, WORDS[:1] + NUMBERS)]
)
def test_a_series_and_columns_that_share_their_words_are_annotators(names, values, agreement):
    assert set(read(simulated_columns(names, agreement, values)).annotators) == set(names)


@pytest.mark.parametrize("agreement", [0, 0.8])
@pytest.mark.parametrize(
    ("names", "values"), [*product(NAMES, NUMBERS), *product(MEASURES, WORDS[:2] + NUMBERS)]
)
def test_other_columns_get_a_question_however_well_they_agree(names, values, agreement):
    with pytest.raises(InputError, match=re.escape(f"add `annotators={names}`")):
        read(simulated_columns(names, agreement, values))


def test_an_annotator_who_joins_late_in_a_long_table_is_found():
    table = pd.DataFrame({"id": range(30_000), "Ana": "pos", "Ben": "pos", "Chen": None})
    table.loc[29_990:, "Chen"] = "pos"
    assert read(csv(table)).annotators == ("Ana", "Ben", "Chen")


def test_the_line_on_how_a_source_was_read_names_its_columns(lewidi):
    Path("v.csv").write_text("Task,Coder,Vote\n1,a,x\n")
    line = "Read 'v.csv' as a long table: item 'Task', annotator 'Coder', label 'Vote'."
    assert lewidi("aggregate", "v.csv").err.splitlines() == [line]
    assert lewidi("aggregate", "v.csv", "--json").json["read_as"] == line


def test_where_chooses_rows(lewidi):
    command = arguments({"v.csv": csv(renamed(n="id", who="WorkerId", verdict="label"))})
    votes = read_votes("v.csv", where=["workerid=ana", "workerid=ben", "id!=0"])
    assert (len(votes), votes.ignored) == (10, {"filtered": 2})
    assert "Correct --where" in lewidi(*command, "--where=label=poss").refusal()


def test_ratings_get_a_hint_at_the_ordinal_scale_with_its_alpha(lewidi):
    ratings = [[1, 2, 3, 4, 5, 6, 7], [2, 1, 4, 5, 4, 7, 6]]
    command = arguments({"v.csv": csv(pd.DataFrame(ratings, ["rater1", "rater2"]).T, index=True)})
    ordinal = krippendorff.alpha(ratings, level_of_measurement="ordinal")
    assert f"add --scale ordinal. Krippendorff's α is then {ordinal:.2f}" in lewidi(*command).err
    assert "--scale" not in lewidi(*command, "--scale=nominal").err


def test_one_persons_labels_draw_no_word_on_dawid_skene(lewidi):
    table = renamed(n="id", who="coder", verdict="label").assign(id=range(12), coder="ana")
    assert "dawid_skene" not in lewidi(*arguments({"v.csv": csv(table)})).err


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("v.csv", "item,annotator,label\n", [], "no rows"),
        ("v.csv", "id,Ana,Ben\n", [], "no rows"),
        ("v.json", "[]", [], "no rows"),
        ("v.csv", "id,Q1\n", ["--items=Q1"], "no rows"),
        ("v.csv", "id,Q1\na,1\nTotal,1\n", ["--items=Q1"], "sums up"),
        ("v.jsonl", json.dumps(prodigy(ROWS[0], answer="fine")), [], "has the answer 'fine'"),
        ("v.csv", "id,a,b\n1,x,y\n", ["--encoding=klingon"], "no encoding 'klingon'"),
        ("v.csv", "id,a,b\n1,2,-1\n", ["--counts=a,b"], "row 2 has '-1' in 'b'"),
        ("v.csv", "id,a,b\n1,2,1e12\n", ["--counts=a,b"], "whole number of votes"),
        ("v.csv", "id,a,b\n1,x,2\n", ["--ticks=a,b"], "row 2 has '2' in 'b'"),
        ("v.csv", "id,a,b\n1,x,y\n", ["--ticks=a", "--counts=b"], "only one of"),
        ("v.jsonl", '{"id": 1, "annotator": [1, 2], "label": [0]}', [], "an answer for each"),
        ("v.csv", "id,Q1\n,How do you feel\na,1\nb,2\n", ["--items=Q1"], "hold the questions"),
        (
            "v.jsonl",
            json.dumps({"id": 1, "a": list(range(600)), "b": [1, 2]}),
            ["--annotators=a,b", "--scale=nominal"],
            "more than 500 options",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read(lewidi, name, content, options, cause):
    assert cause in lewidi(*arguments({name: content}, *options)).refusal()


@pytest.mark.parametrize(("names", "off", "on"), [("0,1", "0", "1"), ("no,maybe", "no", "yes")])
def test_a_label_that_is_spelt_as_no_tick_is_not_ticked_everywhere(lewidi, names, off, on):
    Path("votes.csv").write_text(f"item,annotator,{names}\n1,ana,{on},{off}\n1,ben,{off},{on}\n")
    assert lewidi("aggregate", "votes.csv", "--ticks", names, "-o", "labels.csv").status == 0
    assert pd.read_csv("labels.csv").filter(like="p_").iloc[0].tolist() == [0.5, 0.5]


def test_average_in_the_last_row_can_be_a_label():
    votes = read("rater1,rater2\npoor,poor\ngood,average\ngood,good\naverage,average\n")
    assert len(votes) == 8


def test_a_tables_ticks_are_split_also_beside_an_export(lewidi):
    export("export.json", task(1, "One", "pos", "neg"))
    Path("more.csv").write_text("item,annotator,regard\n2,ana,pos;neg\n2,ben,pos\n")
    options = ["--multiple", "--column=label=regard", "--json"]
    found = lewidi("aggregate", "export.json", "more.csv", *options).json["controls"]["regard"]
    assert none_of(";" in label for label in found["labels"])
