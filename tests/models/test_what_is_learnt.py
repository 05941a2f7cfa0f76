"""What a model may have seen of a text, and how much a pretrained one counts."""

import numpy as np
import pandas as pd
import pytest

from lewidi_plugin import Votes
from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.models.evaluation.scores import cross_entropy
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import Settings
from tests.support.texts import simulated_frame, simulated_votes

SETTINGS = Settings(encoder="tfidf")


def test_texts_that_differ_in_case_or_spacing_are_held_out_together():
    frame = simulated_frame(30)
    copies = frame.assign(item=frame.item + 30, text=frame.text.str.upper().str.replace(" ", "  "))
    training = Training(Votes.from_frame(pd.concat([frame, copies])), SETTINGS)
    folds = training.examples.fold
    assert (folds[:30] == folds[30:]).all()
    assert len(set(folds)) == 5

    # N-grams ignore case, so only the choice of the fit can tell these apart.
    text = frame.text[0]
    own, respelled = training.fit().predict([text, text.title()], unseen_as=["0", "new"]).soft
    assert respelled == pytest.approx(own)


def test_a_poor_pretrained_model_gets_no_say_and_does_no_harm():
    votes = simulated_votes(120, noise=0.1)
    wrong = {item: str(1 - int(item) % 2) for item in votes.items}
    alone = Training(votes, SETTINGS).fit()
    with_poor = Training(votes.with_model(PRETRAINED_ANNOTATOR, wrong), SETTINGS).fit()
    assert with_poor.header.pretrained_share == 0
    losses = [cross_entropy(votes.weighted_shares(), one.out_of_fold) for one in (alone, with_poor)]
    assert losses[1] < losses[0] + 0.01


def test_train_says_how_much_the_pretrained_model_counts(lewidi, word_model):
    frame = simulated_frame(40, labels=4)
    names = np.array(["negative", "neutral", "positive", "other"])
    frame.assign(label=names[frame.label]).to_csv("votes.csv", index=False)
    command = ["train", "votes.csv", "--encoder=tfidf", "--pretrained", word_model, "-o", "model"]
    share = lewidi(*command, "--json").json["pretrained_share"]
    assert 0 <= share <= 1 / 4
    assert f"has {share:.0%} of the say" in lewidi(*command).out
