"""Who agrees less, who drifts, who has passed, and what a model annotator misses."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, recall_score

from benchmarks.simulation import crowd, team
from lewidi_plugin import example_votes, load
from lewidi_plugin.stats.annotators.carelessness import Checks
from lewidi_plugin.stats.annotators.checks import aptitude
from tests.support.tables import frame_of


def figures(frame, **options):
    return load(frame, **options)["label"].to_dict(items=False)


def claims(frame, kind, **options):
    return [one for one in figures(frame, **options)["claims"] if one["kind"] == kind]


@pytest.mark.parametrize(
    ("odd_one", "kind", "least", "most"),
    [
        ("half at random", "agrees_less", 7, 8),
        ("a third at random", "agrees_less", 5, 8),
        ("tires half way", "drift", 7, 8),
        ("half at random", "drift", 0, 0),
        ("shifter", "agrees_less", 0, 0),
    ],
)
def test_inattention_is_named_and_another_threshold_is_not(odd_one, kind, least, most):
    made = [one for seed in range(8) for one in claims(team(odd_one, seed, 500), kind)]
    assert least <= sum("odd" in one["about"] for one in made) <= most


def test_it_says_that_a_view_would_look_the_same():
    frame = team("half at random", 1, 500)
    [claim] = claims(frame, "agrees_less")
    assert "cannot tell carelessness from a view; check items" in claim["text"]
    assert claims(frame, "agrees_less", groups={"community": ["odd"]}) == []


def test_drift_goes_by_the_times_where_there_are_any():
    frame = team("tires half way", 1, 500)
    assert "items by id" in claims(frame, "drift")[0]["text"]
    frame["updated_at"] = pd.Timestamp("2026-03-01") + pd.to_timedelta(frame["item"], "min")
    frame["item"] = frame["item"] * 7 % 500
    assert "last 50% of their votes" in claims(frame, "drift")[0]["text"]
    assert claims(frame.drop(columns="updated_at"), "drift") == []


@pytest.mark.parametrize(
    ("items", "correct", "chance", "questioned", "outcome", "needs"),
    [
        (0, 0, 0.5, 0, "undecided", 8),
        (5, 5, 0.5, 0, "undecided", 3),
        (8, 8, 0.5, 0, "passed", 0),
        (20, 18, 0.5, 0, "passed", 0),
        (10, 5, 0.5, 0, "failed", 0),
        (40, 40, 1.0, 0, "undecided", 1),
        (10, 10, 0.5, 10, "undecided", 10),
    ],
)
def test_the_aptitude_test(items, correct, chance, questioned, outcome, needs):
    checks = Checks(items, correct, correct / max(items, 1), chance, questioned=questioned)
    found = aptitude(checks if items else None, 0.8)
    assert (found.outcome, found.needs) == (outcome, needs)


@pytest.mark.parametrize(("accuracy", "wrongly"), [(0.91, "failed"), (0.61, "passed")])
def test_it_may_be_looked_at_after_every_item(accuracy, wrongly):
    def ever(rights):
        steps = enumerate(np.cumsum(rights).tolist(), start=1)
        outcomes = (aptitude(Checks(n, right, right / n, 0.5), 0.8).outcome for n, right in steps)
        return wrongly in outcomes

    assert np.mean(list(map(ever, np.random.default_rng(0).random((400, 40)) < accuracy))) < 0.06


def test_a_check_item_on_which_a_whole_group_differs_is_not_held_against_it():
    rows = ["aaaaab", "bbbbba"] * 6 + ["aaabba"] * 4
    frame = frame_of(*rows)
    frame["right"] = [rows[int(item) - 1][0] for item in frame["item"]]
    found = figures(frame, checks="right", groups={"community": ["Ann4", "Ann5"]})["aptitude"]
    assert found["questioned"] == [{"item": str(n), "group": "community"} for n in range(13, 17)]
    outcomes = {name: (own["outcome"], own["items"]) for name, own in found["annotators"].items()}
    assert outcomes["Ann4"] == ("passed", 12)
    assert (outcomes["Ann1"], outcomes["Ann6"]) == (("passed", 16), ("failed", 16))
    assert figures(frame, checks="right")["aptitude"]["annotators"]["Ann4"]["items"] == 16


def test_a_models_errors_are_scikit_learns():
    frame = crowd(200, 5, 5, 3)
    frame["machine"] = frame["item"] % 3
    analysis = load(frame, model_annotators=["column:machine"])["label"]
    right = analysis.to_frame().query("not tied").label
    table = analysis.to_frame("model_confusion").set_index("label")
    counts = table[[f"given_{label}" for label in range(3)]].to_numpy()
    assert counts.tolist() == confusion_matrix(right, right.index % 3).tolist()
    assert table.recall.tolist() == recall_score(right, right.index % 3, average=None).tolist()
    assert (
        analysis.to_frame("model_misses")["item"].tolist()
        == right.index[right != right.index % 3].tolist()
    )


def test_the_scheme_that_suits(shared):
    def suited(frame, **options):
        return figures(frame, **options)["suited_scheme"]

    assert suited(example_votes())["scheme"] == "expected"
    assert suited(example_votes(), groups={"community": ["cai"]})["scheme"] == "balanced"
    votes, gold = (pd.read_csv(shared / "gold" / f"{name}.csv") for name in ("duck", "duck_gold"))
    with_checks = suited(votes.merge(gold.head(60), how="left"), checks="gold")
    assert with_checks["scheme"] == "consensus"
    assert "of 60 check items" in with_checks["why"]


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (lambda right, lot: lot, "failed"),
        (lambda right, lot: min(right + 1, 2), "undecided"),
        (lambda right, lot: 2 if lot else right, "undecided"),
        (lambda right, lot: right, "passed"),
    ],
    ids=["guesses", "is harsher by a step", "finds most items harsh", "agrees"],
)
def test_a_group_of_one_fails_only_by_missing_in_every_direction(answer, outcome):
    lots = np.random.default_rng(0).integers(3, size=60)
    rows = [
        (item, name, answer(item % 3, lot) if name == "cai" else item % 3, item % 3)
        for item, lot in enumerate(lots)
        for name in ("ana", "ben", "cai")
    ]
    frame = pd.DataFrame(rows, columns=["item", "annotator", "label", "right"])
    found = figures(frame, checks="right", groups={"community": ["cai"]})
    assert found["aptitude"]["annotators"]["cai"]["outcome"] == outcome
