"""A predictor's hard label learns from rulings. The annotators' models do not."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from lewidi_plugin import Votes
from lewidi_plugin.models.predictors import TRAINED_PREDICTORS
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import Settings
from tests.support.texts import simulated_frame

NEW_TEXTS = [
    f"He was {word} at w{n} w{n + 7}." for word in ("cruel", "plain", "odd") for n in range(5)
]


def frame_with_rulings(ruled):
    """On 40 texts with "odd", two say 0 and one says 1. The first of those are ruled 1."""
    rows = []
    for number in range(40):
        item, text = 1000 + number, f"He was odd at w{number} w{(number * 7) % 40}."
        rows += [(item, person, int(person == "p2"), text) for person in ("p0", "p1", "p2")]
        rows.append((item, "lead", 1 if number < ruled else None, text))
    others = simulated_frame(120, noise=0.05)
    return pd.concat([others, pd.DataFrame(rows, columns=others.columns)])


def trained(frame, **settings):
    votes = Votes.from_frame(frame, adjudicators=["lead"])
    return Training(votes, Settings(encoder="tfidf", **settings)).fit()


@pytest.mark.parametrize("predictor", TRAINED_PREDICTORS)
def test_similar_texts_get_the_ruled_label_and_no_probability_moves(predictor, tiny_bert):
    settings = {"predictor": predictor, "finetune_from": str(tiny_bert), "finetune_steps": 8}
    plain, ruled = (trained(frame_with_rulings(count), **settings) for count in (0, 20))
    stored = TrainedModel.from_bytes(ruled.to_bytes())
    before, after = (model.predict(NEW_TEXTS, per_member=True) for model in (plain, stored))
    assert before.hard.tolist() == [0] * 5 + [1] * 5 + [0] * 5
    assert after.hard.tolist() == [0] * 5 + [1] * 5 + [1] * 5
    assert after.soft == approx(before.soft)
    assert list(after.members) == ["p0", "p1", "p2"]
    for name, soft in before.members.items():
        assert after.members[name] == approx(soft)
    assert stored.version != plain.version


def test_a_prelabel_does_not_depend_on_the_items_own_ruling():
    frame = frame_with_rulings(1)
    text = frame.text[frame.item == 1000].iloc[0]
    model = trained(frame)
    assert model.predict([text]).label(0) == "1"
    assert model.predict([text], unseen_as=["1000"]).label(0) == "0"


def test_a_multiple_choice_learns_too():
    frame = frame_with_rulings(20).dropna()
    frame["label"] = [["x"] if label else [] for label in frame.label]
    ticks = trained(frame).predict(NEW_TEXTS).hard[:, 0]
    assert np.array_equal(ticks, [0] * 5 + [1] * 10)
