"""The schemes `expected` and `consensus`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import check_grad

from benchmarks.sureness import accuracy, brier, dirichlet, first, soft
from lewidi_plugin import Votes, analyse, load, read_votes
from lewidi_plugin.data.arrays import shares
from lewidi_plugin.stats.aggregation.opinions import _Fit, _Question
from tests.support.texts import simulated_frame

NEW = ["expected", "consensus"]


def opinions(steps, scale="ordinal", items=300, people=12):
    """Everyone rates every item, each with a leaning."""
    random = np.random.default_rng(steps)
    seen = (
        random.normal(size=(items, 1))
        + random.normal(0, 0.6, people)
        + random.normal(size=(items, people))
    )
    labels = np.digitize(seen, np.quantile(seen, np.arange(1, steps) / steps))
    frame = (
        pd.DataFrame(labels)
        .rename_axis("item")
        .reset_index()
        .melt("item", var_name="annotator", value_name="label")
    )
    return Votes.from_frame(frame, scale=scale)


@pytest.mark.parametrize(("steps", "scale"), [(2, "nominal"), (3, "nominal"), (5, "ordinal")])
def test_two_votes_foretell_the_others_better_than_under_a_dirichlet_prior(steps, scale):
    votes = opinions(steps, scale)
    two, hidden = votes.where(kept := first(votes, 2, 0)), votes.where(~kept)
    prior = shares(two.counts.sum(axis=0, keepdims=True))
    ours, theirs, counted = (
        brier(one, hidden)
        for one in (soft(two, "expected"), dirichlet(two, prior), shares(two.counts))
    )
    assert ours < theirs < counted


def test_the_gradient_is_that_of_the_loss():
    votes, random = opinions(4, items=40, people=3), np.random.default_rng(0)
    question = _Question.of(votes, np.arange(4), random.dirichlet(np.ones(4), 40))
    parts = (lambda values, part=part: _Fit(question, values).loss()[part] for part in (0, 1))
    assert check_grad(*parts, random.uniform(0, 0.5, 7)) < 1e-3


def test_a_group_of_one_keeps_half_of_the_say():
    labels = ["fine"] * 20 + ["harmful"] * 10
    table = pd.DataFrame(
        dict.fromkeys(["ana", "ben", "dev", "eli"], labels + ["fine"] * 10)
    ).assign(cai=labels + ["harmful"] * 10)
    rows = table.reset_index(names="item").melt("item", var_name="annotator", value_name="label")
    last = analyse(Votes.from_frame(rows), groups={"community": ["cai"]}, schemes=NEW).item(39)
    assert last["soft"]["expected"]["harmful"] == approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    ("name", "least", "loss"), [("duck", 0.888, 0.32), ("dog", 0.833, 0.48), ("rte", 0.917, 0.21)]
)
def test_consensus_on_crowds_with_known_answers(shared, name, least, loss):
    votes = read_votes(shared / f"gold/{name}.csv")
    gold = pd.read_csv(shared / f"gold/{name}_gold.csv", dtype=str).set_index("item").gold
    right, found = (
        [votes.labels.index(gold[item]) for item in votes.items],
        soft(votes, "consensus"),
    )
    assert accuracy(found, right) >= least
    assert -np.log(found[np.arange(len(right)), right]).mean() <= loss


def test_check_items_show_consensus_whom_to_believe():
    right = np.random.default_rng(0).integers(2, size=80)
    guesses = np.where(np.random.default_rng(1).random(80) < 0.5, right, 1 - right)
    table = pd.DataFrame({"ana": right, "ben": guesses, "cai": guesses, "item": range(80)})
    table["answer"] = pd.Series(right[:50]).astype(str)
    rows = table.melt(["item", "answer"], var_name="annotator", value_name="label")
    alone, anchored = (
        load(rows, checks=checks)["label"].to_frame(scheme="consensus").label
        for checks in (None, "answer")
    )
    assert (alone.sort_index() == right)[50:].mean() < 0.7
    assert (anchored.sort_index() == right)[50:].mean() > 0.9


@pytest.mark.parametrize(
    "rows",
    [
        [(1, "a", "x")],
        [(1, "a", "x"), (1, "b", "x"), (2, "a", "x")],
        [(1, "a", "x"), (2, "b", "y"), (3, None, "z")],
        [(1, "a", ["x", "y"]), (1, "b", ["y"]), (2, "a", [])],
    ],
)
def test_a_few_votes_of_any_sort_give_probabilities(rows):
    votes = Votes.from_frame(pd.DataFrame(rows, columns=["item", "annotator", "label"]))
    for name in NEW:
        found = analyse(votes, groups={"one": ["a"]}, schemes=[name]).schemes[name].soft
        assert ((found >= 0) & (found <= 1 + 1e-9)).all()


def test_they_are_written_and_exported_but_go_into_no_gap(lewidi, settings):
    schemes = [*NEW, "expected_with_text"]
    settings(encoder="tfidf", schemes=schemes)
    frame = simulated_frame(60)
    frame.assign(kind=frame.item % 2).to_csv("votes.csv", index=False)
    control = lewidi("aggregate", "votes.csv", "--by=kind", "--json").json["controls"]["label"]
    first_item = control["items"][0]["soft"]
    assert first_item["expected"] != first_item["expected_with_text"]
    assert control["by"]["gaps"][0]["schemes"].keys().isdisjoint(schemes)
    for options, kept in (([], schemes), (["--group=one=p0", "--without-groups"], ["consensus"])):
        lewidi("export", "votes.csv", *options, "-o", folder := Path(str(len(options))))
        columns = pd.read_parquet(folder / "data/train.parquet").columns
        assert [name for name in schemes if f"soft_{name}" in columns] == kept


def test_without_texts_the_scheme_that_needs_them_says_so(lewidi):
    simulated_frame(30).drop(columns="text").to_csv("votes.csv", index=False)
    assert (
        "use `expected`"
        in lewidi("aggregate", "votes.csv", "--scheme=expected_with_text").refusal()
    )


@pytest.mark.parametrize("scheme", NEW)
def test_soft_labels_come_as_a_frame(scheme):
    frame = pd.DataFrame(
        {"item": list("112233"), "annotator": list("xy") * 3, "label": list("aaabbb")}
    )
    found = load(frame, schemes=[scheme])["label"].to_frame("soft", scheme=scheme)
    assert found.sum(axis=1).tolist() == approx([1, 1, 1])
    assert found["a"].is_monotonic_decreasing
