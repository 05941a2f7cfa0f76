"""The alternative annotator test, and a model's agreement with people."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from lewidi_plugin import Votes
from lewidi_plugin.kinds.choices.model_labels import ModelLabels
from lewidi_plugin.stats.model_annotators import Errors, alt_test, assess
from tests.support.texts import simulated_frame

MODELS = ["gemini_flash", "gemini_pro", "gpt-4o", "llama-31", "gpt-4o-mini", "mistral-v03"]


@pytest.mark.parametrize(
    ("file", "options", "winning_rates", "advantages"),
    [
        (
            "lgbteen.csv",
            ["--epsilon=0.2"],
            [0.25, 0, 0.75, 0, 0.75, 0.25],
            [0.71, 0.67, 0.77, 0.72, 0.76, 0.75],
        ),
        (
            "cebab_stars.csv",
            ["--scale=interval"],
            [0.6, 0.8, 0.9, 0.6, 0.9, 0.5],
            [0.82, 0.87, 0.90, 0.85, 0.89, 0.83],
        ),
    ],
)
def test_the_published_figures(lewidi, shared, file, options, winning_rates, advantages):
    """Calderon, Reichart and Dror (2025)."""
    models = [f"--model-annotator=annotator:{name}" for name in MODELS]
    found = lewidi("aggregate", shared / "model_annotators" / file, *models, *options, "--json")
    [control] = found.json["controls"].values()
    tests = [control["model_annotators"][name]["alt_test"] for name in MODELS]
    assert [test["winning_rate"] for test in tests] == approx(winning_rates)
    assert [test["advantage_probability"] for test in tests] == approx(advantages, abs=0.005)
    assert [test["passed"] for test in tests] == [rate >= 0.5 for rate in winning_rates]


def ragged_votes_and_a_model(seed, scale="nominal"):
    """The model leaves some items out, and sometimes gives a 9, which no person does."""
    random = np.random.default_rng(seed)
    frame = simulated_frame(150, people=6, per_item=4, labels=4, noise=0.5, seed=seed)
    frame = frame.sample(frac=0.6, random_state=seed)
    given = {item: random.choice([item % 4, item % 4, 0, 9]) for item in range(140)}
    votes = Votes.from_frame(frame, scale=scale)
    model = ModelLabels.of(votes, {str(item): str(label) for item, label in given.items()})
    return frame, given, votes, model


@pytest.mark.parametrize("scale", ["nominal", "interval"])
@pytest.mark.parametrize("seed", range(3))
def test_it_is_the_test_as_its_authors_state_it(seed, scale):
    frame, given, votes, model = ragged_votes_and_a_model(seed, scale)

    def score(label, others):
        if scale == "nominal":
            return np.mean(others == label)
        return -np.sqrt(np.mean((others - label) ** 2))

    found = alt_test(votes, model, epsilon=0.15)
    assert len(found.annotators) == 6
    for person, own in frame.groupby("annotator"):
        leads = []
        for item, label in zip(own.item, own.label, strict=True):
            others = frame.label[(frame.item == item) & (frame.annotator != person)].to_numpy()
            if len(others) and item in given:
                leads.append(np.sign(score(label, others) - score(given[item], others)))
        tested = found.annotators[person]
        assert tested.items == len(leads)
        assert tested.advantage_probability == approx(np.mean(np.array(leads) <= 0))
        assert tested.p == approx(stats.ttest_1samp(leads, 0.15, alternative="less").pvalue)


@pytest.mark.parametrize("seed", range(3))
def test_kappa_with_each_person_is_scikit_learns(seed):
    frame, given, votes, model = ragged_votes_and_a_model(seed)
    found = assess("column:x", votes, model, 0.1, Errors(None, {}, []))
    for person, own in frame[frame.item.isin(given)].groupby("annotator"):
        theirs = cohen_kappa_score(own.label, own.item.map(given))
        assert found.annotators[person].cohen_kappa.value == approx(theirs)
    assert found.unused_labels == sum(given.get(item) == 9 for item in set(frame.item))


@pytest.mark.parametrize(("items", "passed"), [(29, None), (30, True)])
def test_a_person_is_tested_from_thirty_items(items, passed):
    rows = [(item, person, item % 2) for item in range(items) for person in "ab"]
    votes = Votes.from_frame(pd.DataFrame(rows, columns=["item", "annotator", "label"]))
    model = ModelLabels.of(votes, {str(item): str(item % 2) for item in range(items)})
    assert alt_test(votes, model, 0.1).passed is passed
