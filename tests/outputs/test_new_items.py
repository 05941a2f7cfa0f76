"""`plan --new`."""

import numpy as np
import pandas as pd
import pytest

from lewidi_plugin import load
from lewidi_plugin.stats.planning.new_items import choose_new

NEW = ["plan", "votes.csv", "--new", "--encoder=tfidf"]


@pytest.fixture(autouse=True)
def frame():
    """The first 60 have votes. Of the others, every fifth has a word that nobody has labelled."""
    rows = []
    for item in range(260):
        word = "odd" if item >= 60 and item % 5 == 0 else ("kind", "rude")[item % 2]
        voters = ("ana", "ben") if item < 60 else (None,)
        rows += [(item, name, name and word, f"Cook {item} was {word}.") for name in voters]
    frame = pd.DataFrame(rows, columns=["item", "annotator", "label", "text"])
    frame.to_csv("votes.csv", index=False)
    return frame


def test_it_takes_what_the_model_does_not_know_and_some_by_lot(lewidi, frame):
    plan = lewidi(*NEW, "--budget=20", "--json").json
    by_reason = pd.DataFrame(plan["items"]).astype({"id": int}).groupby("reason").id.agg(list)
    assert [len(by_reason[why]) for why in ("model_unsure", "random")] == [15, 5]
    assert sum(item % 5 == 0 for item in by_reason["model_unsure"]) >= 9
    assert min(map(min, by_reason)) >= 60
    assert "random" in [one["reason"] for one in plan["items"][:4]]
    in_python = load(frame, encoder="tfidf")["label"].plan(20, new=True).to_frame()
    assert in_python.index.tolist() == [int(one["id"]) for one in plan["items"]]


def test_equally_doubtful_texts_are_taken_from_every_topic():
    vectors = np.eye(6)[np.arange(18) % 6]
    plan = choose_new(list(map(str, range(18))), vectors, np.ones(18), 8, seed=0)
    assert sorted(int(one.id) % 6 for one in plan if one.reason != "random") == list(range(6))


def test_it_needs_no_vote_and_takes_no_more_than_there_is(lewidi, frame):
    frame.drop_duplicates("item")[["item", "text"]].head(12).to_csv("votes.csv", index=False)
    plan = lewidi(*NEW, "--budget=50", "--json").json["items"]
    assert len({one["id"] for one in plan}) == len(plan) == 12
    assert {one["reason"] for one in plan} == {"variety", "random"}


def test_picked_items_stand_for_no_others_in_a_score(lewidi, frame):
    plan = lewidi(*NEW, "--budget=40", "-o", "plan.json", "--json").json["items"]
    second = lewidi(*NEW, "--budget=40", "--plan=plan.json", "--json").json["items"]
    assert {one["id"] for one in plan}.isdisjoint(one["id"] for one in second)
    for one in plan:
        label = "kind" if one["reason"] == "random" else "rude"
        frame.loc[frame["item"] == int(one["id"]), ["annotator", "label"]] = ["ana", label]
    frame[frame["item"] >= 60].to_csv("votes.csv", index=False)
    flags = ["votes.csv", "--plan=plan.json"]
    [cell] = lewidi("score", *flags, "--label=rude", "--scorer=none", "--json").json["cells"]
    assert cell["rate"]["value"] == pytest.approx(30 / 200, abs=0.01)
    assert "A plan picked 30 of the items" in lewidi("aggregate", *flags).out


@pytest.mark.parametrize("options", [[], ["--budget=5", "--sample"], ["--adaptive=3"]])
def test_options_that_do_not_go_with_it_are_refused(lewidi, options):
    assert "--new" in lewidi(*NEW, *options).refusal()
