"""The same votes in many layouts, with duplicates, blanks, extra columns and any order of columns.

Each is read rightly, or refused with commands that all run and of which one is right.
"""

import json
import os
import pty
import random
import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from tests.support.services import LEWIDI

ITEMS = 30
NAMES = [["Ana", "Ben", "Carl"], ["Hinewai", "Wiremu", "Aroha"], ["rater1", "rater2", "rater3"]]
LABELS = [["pos", "neg"], ["low", "mid", "high"], ["1", "2", "3", "4"]]


def simulated(chance):
    """A long table, in which two items have the same text and some votes are missing."""
    people, labels = chance.choice(NAMES), chance.choice(LABELS)
    rows = []
    for item in range(ITEMS):
        true = chance.choice(labels)
        absent = chance.choice([*people, *[None] * 9])
        text = f"Sentence number {max(item, 1)} is here."
        for who in people:
            label = true if chance.random() < 0.7 else chance.choice(labels)
            rows += [(f"s{item}", text, who, label)] * (who != absent)
    return pd.DataFrame(rows, columns=["id", "text", "who", "label"])


def wide(votes):
    table = votes.pivot(index=["id", "text"], columns="who", values="label").reset_index()
    return table.rename_axis(columns=None)


def in_parts(votes):
    number = votes["id"].str[1:].astype(int)
    return votes.assign(doc=number // 5, line=number % 5).drop(columns=["id", "text"])


def in_splits(votes):
    parts = in_parts(votes).rename(columns={"doc": "id", "line": "split", "who": "coder"})
    return parts.assign(coder=parts["coder"] + parts["split"].mod(2).astype(str))


def in_slots(votes):
    table = votes.assign(slot=votes.groupby("id").cumcount() + 1).rename(columns={"who": "worker"})
    table = table.pivot(index="id", columns="slot", values=["worker", "label"])
    return table.set_axis([f"{name}_{slot}" for name, slot in table], axis=1).reset_index()


def joined(votes):
    lists = votes.groupby("id")[["who", "label"]].agg(",".join)
    return lists.set_axis(["annotators", "annotations"], axis=1).reset_index()


def counts(votes):
    table = pd.crosstab(votes["id"], "n_" + votes["label"]).rename_axis(columns=None)
    return table.assign(total=table.sum(axis=1)).reset_index()


def ticks(votes):
    boxes = pd.get_dummies(votes["label"], prefix="tone", prefix_sep=".", dtype=int)
    return votes.drop(columns="label").rename(columns={"who": "coder"}).join(boxes)


def records(votes, fields):
    return [
        {"id": item, "fields": {"text": own["text"].iloc[0]}} | fields(own)
        for item, own in votes.groupby("id")
    ]


def responses(own):
    pairs = zip(own["who"], own["label"], strict=True)
    return {"responses": {"tone": [{"value": label, "user_id": who} for who, label in pairs]}}


TABLES = {
    "long": lambda votes: votes.rename(columns={"who": "annotator"}),
    "long, in other words": lambda votes: votes.set_axis(["uid", "post", "user", "tone"], axis=1),
    "long ids": lambda votes: votes.assign(who=votes["who"].factorize()[0] + 2**62).set_axis(
        ["HITId", "post", "WorkerId", "tone"], axis=1
    ),
    "long, without names": lambda votes: votes.drop(columns="who"),
    "an item in two columns": lambda votes: in_parts(votes).rename(columns={"who": "worker"}),
    "ids that start again in each split": in_splits,
    "another id, and texts that repeat": lambda votes: votes.rename(
        columns={"id": "post_id", "who": "coder"}
    ),
    "an id for each vote": lambda votes: votes.rename(
        columns={"id": "post_id", "who": "coder"}
    ).assign(id=votes.index),
    "a person beside each label": in_slots,
    "lists between commas": joined,
    "wide": wide,
    "wide, with a document's id": lambda votes: wide(votes).assign(id=[*range(6)] * 5),
    "wide, with a verdict": lambda votes: wide(votes).assign(gold=votes["label"][:ITEMS]),
    "counts": counts,
    "ticks": ticks,
}
DOCUMENTS = {
    "objects in a list": lambda votes: records(votes, responses),
    "lists side by side": lambda votes: records(
        votes, lambda own: {"annotators": [*own["who"]], "answers": [*own["label"]]}
    ),
    "a list of votes": lambda votes: records(
        votes, lambda own: {"annotator_labels": [*own["label"]]}
    ),
    "wrapped": lambda votes: {"version": 2, "data": records(votes, responses)},
    "wrapped twice": lambda votes: {"train": records(votes, responses), "notes": [{"a": 1}]},
    "by id": lambda votes: {one.pop("id"): one for one in records(votes, responses)},
}


def saved(layout, votes, chance):
    if layout in DOCUMENTS:
        Path("v.json").write_text(json.dumps(DOCUMENTS[layout](votes)))
        return "v.json"
    table = TABLES[layout](votes)
    extras = {
        "source": "web",
        "notes": "",
        "seconds": [chance.randrange(5, 900) for _ in table.index],
    }
    table = table.assign(**dict(chance.sample(sorted(extras.items()), chance.randrange(4))))
    table = table[chance.sample(list(table), len(table.columns))]
    table.sample(frac=1, random_state=chance.randrange(99)).to_csv("v.csv", index=False)
    return "v.csv"


def tallies(control):
    """For each item, how its votes divide, whatever the labels are called."""
    return Counter(
        tuple(sorted(round(share * item["votes"]) for share in item["soft"]["votes"].values()))
        for item in control["items"]
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("LEWIDI_TEST_SEEDS", "2"))))
@pytest.mark.parametrize("layout", [*TABLES, *DOCUMENTS])
def test_it_is_read_rightly_or_every_advised_command_runs_and_one_is_right(lewidi, layout, seed):
    chance = random.Random(f"{layout} {seed}")
    votes = simulated(chance)
    right = Counter(tuple(sorted(own.value_counts())) for _, own in votes.groupby("id")["label"])
    runs = [lewidi("aggregate", saved(layout, votes, chance), "--json")]
    if runs[0].status:
        commands = re.findall(r"run `lewidi (.*?)`", runs[0].refusal())
        assert commands, runs[0].err
        runs = [lewidi(*shlex.split(command)) for command in commands]
    controls = [run.json["controls"]["label"] for run in runs]
    assert right in map(tallies, controls)
    for control in controls:
        assert control["counts"]["votes"] >= max(ITEMS, sum(control["ignored"].values()))


@pytest.mark.parametrize(
    ("arguments", "advised", "votes", "alpha"),
    [
        ("repeating_id.csv", "", 120, None),
        ("surname_gold.csv", "--annotators 'Ana,Ben,Rachel Gold'", 180, None),
        ("three_categories.csv", "--ticks sexist,racist,homophobic", 60, None),
        ("maori_names.csv", "", 36, None),
        ("wide_two_responses.csv", "", 120, 0.744),
        ("wide_gold_majority.csv", "", 120, 0.330),
        ("wide_gold_majority.csv --annotators=label_*", "", 120, 0.330),
        ("ticks_minus_one.csv --ticks=score*", "", 8, 0.667),
        ("counts_with_total.csv", "--counts calm,tense,flat", 120, 0.662),
        ("anonymous_ratings.csv", "--column label=V --unnamed-votes", 160, 0.477),
        ("mturk_two_answers.csv", "--column item=HITId --column label=Answer.best", 120, 0.438),
        ("ticks_two_questions.csv", "--ticks rude.1,rude.0,rude.-1 --column item=user", 120, 0.696),
        ("ticks_on_lines.csv", "--multiple", 120, 0.452),
        ("prodigy_sessions_ana.jsonl prodigy_sessions_ben.jsonl", "", 80, 0.650),
        ("argilla_flat.jsonl", "", 120, 0.504),
        ("argilla_nested.json", "", 120, 0.504),
        ("items_by_id.json", "", 120, 0.504),
        ("vote_lists.jsonl", "--unnamed-votes", 120, 0.504),
    ],
)
def test_tables_like_published_ones(lewidi, shared, arguments, advised, votes, alpha):
    given = [one if one[0] == "-" else shared / "tables" / one for one in arguments.split()]
    if advised:
        assert f" {advised}`" in lewidi("aggregate", *given).refusal()
    control = lewidi("aggregate", *given, *shlex.split(advised), "--json").json["controls"]["label"]
    assert control["counts"]["votes"] == votes
    found = control["agreement"]["krippendorff_alpha"]["value"]
    assert alpha is None or found == pytest.approx(alpha, abs=5e-4)


@pytest.mark.parametrize("how", ["--annotator-per-file", "--unnamed-votes"])
def test_offsets_beside_a_text_are_spans(lewidi, shared, how):
    files = sorted((shared / "tables").glob("doccano_spans_*.jsonl"))
    assert "--annotator-per-file`" in lewidi("aggregate", *files).refusal()
    spans = lewidi("aggregate", *files, how, "--json").json["spans"]["label"]
    assert spans["counts"]["votes"] == 80
    assert spans["agreement"]["exact_f1"]["value"] == pytest.approx(0.75)


@pytest.mark.parametrize(
    "cell",
    ["[[1, 2], [3, 4]]", '{"x": 1}', "{'x': 1}", "(1, 2)", "[8, 14, 'PER']", "['O', 'O', 'B']"],
)
def test_a_structure_is_never_a_label(lewidi, cell):
    table = pd.DataFrame({"item": 1, "annotator": ["ana", "ben"], "label": ["pos", cell]})
    table.to_csv("v.csv", index=False)
    assert "That is a structure" in lewidi("aggregate", "v.csv").refusal()


def test_no_option_makes_most_rows_go_in_silence(lewidi):
    votes = simulated(random.Random(0)).rename(columns={"who": "annotator"})
    votes.assign(id=votes.index // 18).drop(columns="text").to_csv("v.csv", index=False)
    for options in ([], ["--repeats=last"]):
        refusal = lewidi("aggregate", "v.csv", *options).refusal()
        assert "would replace an earlier one" in refusal
        assert "--repeats last" not in refusal


@pytest.mark.slow
def test_on_a_terminal_it_asks_and_gives_the_command_for_next_time():
    Path("v.csv").write_text("id,Ana,Ben\n1,0,1\n2,1,1\n3,0,0\n")
    ours, theirs = pty.openpty()
    os.write(ours, b"1\n")
    command = [*LEWIDI, "aggregate", "v.csv", "--json"]
    done = subprocess.run(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, check=True)
    said = os.read(ours, 10_000).decode()
    assert "2. 'Ana' (0, 1), 'Ben' are labels to tick." in said
    assert "Next time, run `lewidi aggregate v.csv --json --annotators Ana,Ben`." in said
    assert json.loads(done.stdout)["controls"]["label"]["counts"]["votes"] == 6
