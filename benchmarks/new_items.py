"""Replays `plan --new` against a random choice, on the corpora of SemEval-2023 Task 11.

    python -m benchmarks.new_items FOLDER [ENCODER]

Both start from the same random items, and then label more in rounds. After each, the default
predictor is scored on the dev split.
"""

import sys

import numpy as np
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

from benchmarks.corpora import NAMES, corpus
from lewidi_plugin.data.arrays import shares
from lewidi_plugin.models.evaluation.scores import cross_entropy
from lewidi_plugin.models.text.features import encode_texts
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import DEFAULT_ENCODER, Settings
from lewidi_plugin.stats.planning.new_items import choose_new
from lewidi_plugin.study.new_items import doubt_in

SEEDS, STEP, ROUNDS, MOST_ITEMS = 8, 75, 5, 2_500


def replay(votes, encoded, dev, encoder, seed, is_planned):
    """After each round, macro-F1 and cross-entropy."""
    random, (dev_votes, dev_labels, dev_encoded) = np.random.default_rng(seed), dev
    is_labelled, scores = random.permutation(len(votes.items)) < STEP, []
    for _ in range(ROUNDS):
        training = Training(votes.of_items(is_labelled), Settings(encoder=encoder))
        model = training.fit_encoded(encoded.rows(np.flatnonzero(is_labelled)), hold_out=False)
        found = model.predict_encoded(dev_encoded)
        loss = cross_entropy(shares(dev_votes.counts), found.soft)
        scores.append((f1_score(dev_labels, found.hard, average="macro"), loss))
        free = np.flatnonzero(~is_labelled)
        chosen = random.choice(free, STEP, replace=False)
        if is_planned:
            features = model.featuriser.features(encoded.rows(free))
            doubts = doubt_in(model.apply(features, np.zeros(len(free), int)).soft, False)
            plan = choose_new(list(map(str, free)), features.compact(), doubts, STEP, seed)
            chosen = [int(one.id) for one in plan]
        is_labelled[chosen] = True
    return scores


def main(folder, encoder=DEFAULT_ENCODER):
    for name in NAMES:
        votes, (dev_votes, dev_labels) = (
            corpus(folder, name, "train")[0],
            corpus(folder, name, "dev"),
        )
        votes = votes.of_items(np.random.default_rng(0).permutation(len(votes.items)) < MOST_ITEMS)
        encoded, of_dev = (encode_texts(own.text, encoder, 1, None) for own in (votes, dev_votes))
        dev = dev_votes, dev_labels, of_dev
        by_lot, planned = (
            np.mean(
                [replay(votes, encoded, dev, encoder, seed, way) for seed in range(SEEDS)], axis=0
            )
            for way in (False, True)
        )
        print(name, f"macro-F1 and cross-entropy after each {STEP} items")
        print("  random: ", by_lot.T.round(3).tolist())
        print("  planned:", planned.T.round(3).tolist(), flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
