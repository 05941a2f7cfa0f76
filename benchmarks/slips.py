"""How well `suspects` finds planted slips, beside cleanlab, and whether it leaves views alone.

    python -m benchmarks.slips FOLDER

FOLDER holds the corpora of SemEval-2023 Task 11.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import cross_val_predict

from benchmarks.corpora import NAMES, corpus
from benchmarks.sureness import first
from lewidi_plugin.stats.annotators.slips import slips

SEEDS = 5


def flipped(votes, seed, share=0.1):
    random = np.random.default_rng([seed, 7])
    is_flipped = random.random(len(votes)) < share
    label = votes.label + is_flipped * random.integers(1, len(votes.labels), len(votes))
    return replace(votes, label=(label % len(votes.labels)).astype(np.int32)), is_flipped


def chances(votes, probabilities=None):
    found = np.zeros(len(votes))
    for slip in slips(votes, probabilities):
        found[slip.vote] = slip.chance
    return found


def beside_cleanlab(votes, is_flipped, probabilities):
    """For both: the flips' share of as many first votes as cleanlab lists, and its list's F1."""
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    is_listed = find_label_issues(votes.label, probabilities, n_jobs=1)
    theirs = 1 - get_label_quality_scores(votes.label, probabilities)
    ours, size = chances(votes, probabilities), max(is_listed.sum(), 1)
    return {
        "first, ours": (is_flipped & (ours > 0))[np.argsort(-ours)[:size]].mean(),
        "first, cleanlab": is_flipped[np.argsort(-theirs * is_listed)[:size]].mean(),
        "F1, ours": f1_score(is_flipped, ours > 0),
        "F1, cleanlab": f1_score(is_flipped, is_listed),
        "mean chance": ours[ours > 0].mean() if ours.any() else np.nan,
        "flipped, of ours": is_flipped[ours > 0].mean() if ours.any() else np.nan,
    }


def single_votes(votes, seed):
    one, is_flipped = flipped(votes.where(first(votes, 1, seed)), seed)
    words = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=2).fit_transform(
        one.text
    )
    model = LogisticRegression(C=2, max_iter=300)
    return beside_cleanlab(
        one, is_flipped, cross_val_predict(model, words, one.label, method="predict_proba")
    )


def all_votes(votes, seed):
    changed, is_flipped = flipped(votes, seed, 0.05)
    found = chances(changed)
    return {
        "flipped, of ours": is_flipped[found > 0].mean(),
        "found": (found[is_flipped] > 0).mean(),
        "average precision": average_precision_score(is_flipped, found),
    }


def views(votes):
    """On HS-Brexit, by person, the votes listed of those that the majority is against."""
    against = votes.counts[votes.item, votes.label] < 3
    for groups in ({"target": ["Ann1", "Ann2", "Ann3"]}, {"community": ["Ann5"]}):
        is_listed = chances(votes.grouped(groups, {})) > 0
        both = zip(
            *(np.bincount(votes.annotator, own).astype(int) for own in (is_listed, against)),
            strict=True,
        )
        print(groups, "listed, and outvoted:", [f"{listed}/{lost}" for listed, lost in both])


def main(folder):
    for name in NAMES:
        votes = corpus(folder, name, "train")[0]
        for measure in (single_votes, all_votes):
            means = pd.DataFrame(measure(votes, seed) for seed in range(SEEDS)).mean()
            print(name, measure.__name__, means.round(2).to_dict(), flush=True)
    views(corpus(folder, "HS-Brexit", "train")[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
