"""How well `expected` foretells votes that are hidden from it, and `consensus` the right answers,
and whether labels stand as often as their certainty says.

python -m benchmarks.sureness opinions SEMEVAL_FOLDER POPQUORN.csv
python -m benchmarks.sureness facts FOLDER
python -m benchmarks.sureness texts SEMEVAL_FOLDER
python -m benchmarks.sureness certainty FOLDER SEMEVAL_FOLDER POPQUORN.csv

FOLDER holds NAME.csv with a crowd's votes, and NAME_gold.csv with the columns item and gold.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.stats import dirichlet_multinomial

from benchmarks.campaigns import simulated
from benchmarks.corpora import corpus
from lewidi_plugin import read_votes
from lewidi_plugin.data.arrays import distinct_rows, shares
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.aggregator import Aggregator
from lewidi_plugin.stats.aggregation.scheme import SchemeOptions
from lewidi_plugin.stats.aggregation.ties import leaders
from lewidi_plugin.stats.certainty import Prior, certainty

DRAWS = 3


def first(votes, count, seed):
    """Which votes are among each item's first, in a random order."""
    order = np.lexsort((np.random.default_rng(seed).random(len(votes)), votes.item))
    return np.argsort(order) - votes.starts[votes.item] < count


def soft(votes, scheme, from_text=None):
    return Aggregator(votes, SchemeOptions(from_text=from_text)).labels(scheme).soft


def dirichlet(votes, prior):
    """The posterior mean, under a prior of the strength that fits best."""
    counts, sizes = votes.counts.astype(int), votes.sizes.astype(int)
    best = minimize_scalar(
        lambda log: -dirichlet_multinomial.logpmf(counts, np.exp(log) * prior, sizes).sum(),
        bounds=(-3, 6),
    )
    return shares(counts + np.exp(best.x) * prior)


def brier(found, hidden):
    return float(
        ((found[hidden.item] - np.eye(found.shape[1])[hidden.label]) ** 2).sum(axis=1).mean()
    )


def opinions(folder, popquorn):
    corpora = {name: corpus(folder, name, "train")[0] for name in ("MD-Agreement", "HS-Brexit")}
    for name, votes in (corpora | {"POPQUORN": read_votes(popquorn, scale="ordinal")}).items():
        scores = []
        for seed in range(DRAWS):
            two, hidden = votes.where(kept := first(votes, 2, seed)), votes.where(~kept)
            model = Training(two, Settings(encoder="tfidf")).fit()
            text = model.predict(two.text, unseen_as=two.items).soft
            found = {
                "two as counted": shares(two.counts),
                "a Dirichlet prior": dirichlet(two, shares(two.counts.sum(axis=0, keepdims=True))),
                "that from TF-IDF": dirichlet(two, text),
                "expected": soft(two, "expected"),
                "expected_with_text": soft(two, "expected_with_text", text),
            }
            scores.append({title: brier(own, hidden) for title, own in found.items()})
        means = pd.DataFrame(scores).mean()
        # The shares of n votes score d · (1 + 1/n), where d is how often two votes differ.
        differing = means["two as counted"] / 1.5
        worth = differing / (means["expected"] - differing)
        print(name, means.round(3).to_dict(), f"worth {worth:.1f} counted votes", flush=True)


def peers(votes):
    from crowdkit.aggregation import GLAD

    frame = pd.DataFrame({"task": votes.item, "worker": votes.annotator, "label": votes.label})
    glad = GLAD().fit_predict_proba(frame).sort_index().sort_index(axis=1).to_numpy()
    return {"GLAD": glad, "MACE": soft(votes, "mace")}


def facts(folder, with_peers=True):
    for answers in sorted(Path(folder).glob("*_gold.csv")):
        votes = read_votes(answers.with_name(answers.name.replace("_gold", "")))
        gold = pd.read_csv(answers, dtype=str).set_index("item").gold[list(votes.items)]
        right = np.array([votes.labels.index(label) for label in gold])
        schemes = ("votes", "dawid_skene", "consensus")
        found = {name: soft(votes, name) for name in schemes} | (peers(votes) if with_peers else {})
        for name, own in found.items():
            is_sure = own.max(axis=1) > 0.99
            print(
                f"{answers.stem:10} {name:12} {accuracy(own, right):.3f}, log-loss "
                f"{-np.log(own[np.arange(len(right)), right].clip(1e-9)).mean():.2f}, wrong "
                f"{np.sum(own.argmax(axis=1)[is_sure] != right[is_sure])} of "
                f"{is_sure.sum()} above 99%"
            )
        few = [votes.where(first(votes, 3, seed)) for seed in range(10)]
        means = {
            name: np.mean([accuracy(soft(one, name), right) for one in few]) for name in schemes
        }
        print("  with three votes:", pd.Series(means).round(3).to_dict(), flush=True)


def texts(folder):
    """No crowd here has both texts and right answers, so the hidden votes' majority stands in."""
    from cleanlab.multiannotator import get_label_quality_multiannotator

    for name, kept in (("HS-Brexit", 3), ("MD-Agreement", 2)):
        votes, scores = corpus(folder, name, "train")[0], []
        for seed in range(DRAWS):
            few, hidden = votes.where(is_kept := first(votes, kept, seed)), votes.where(~is_kept)
            model = Training(few, Settings(encoder="tfidf")).fit()
            text, right = (
                model.predict(few.text, unseen_as=few.items).soft,
                hidden.counts.argmax(axis=1),
            )
            frame = pd.DataFrame({"item": few.item, "person": few.annotator, "label": few.label})
            wide = frame.pivot_table("label", "item", "person")
            theirs = get_label_quality_multiannotator(
                wide,
                text,
                return_detailed_quality=False,
                return_annotator_stats=False,
                verbose=False,
            )["label_quality"]
            label, sure = (
                theirs.consensus_label.to_numpy(),
                theirs.consensus_quality_score.to_numpy(),
            )
            of_one = np.where(label == 1, sure, 1 - sure)
            found = {
                one: soft(few, one, text) for one in ("votes", "consensus", "expected_with_text")
            }
            found["CROWDLAB"] = np.column_stack([1 - of_one, of_one])
            scores.append(
                {(one, "accuracy"): accuracy(own, right) for one, own in found.items()}
                | {(one, "Brier"): brier(own, hidden) for one, own in found.items()}
            )
        print(name, pd.DataFrame(scores).mean().round(3).to_dict(), flush=True)


def standing(votes, kept, draws=5):
    """Each label's certainty from a few votes, whether it is that of all votes, and whether it
    would be if the others were drawn from the model behind the certainty."""
    of_all = soft(votes, "balanced")
    found = []
    for seed in range(draws):
        few = votes.where(first(votes, kept, seed))
        hard = Aggregator(few, SchemeOptions()).labels("balanced").hard
        outcomes = (
            shares(leaders(one) * 1.0)[np.arange(len(hard)), hard]
            for one in (of_all, continued(few, votes.sizes, seed))
        )
        found.append((certainty(few, hard), *outcomes))
    return np.hstack(found)


def continued(votes, sizes, seed):
    """Each item's counts, after the model has added votes up to its size."""
    random, counts = np.random.default_rng(seed), votes.counts.astype(float)
    patterns, pattern = distinct_rows(counts)
    prior = Prior.fitted(votes.decisions[0], patterns[:, None], np.bincount(pattern))
    while (is_short := counts.sum(axis=1) < sizes).any():
        counts[is_short] += random.multinomial(1, prior.next_vote(counts[is_short]))
    return counts


def calibration(gold, folder, popquorn):
    random = np.random.default_rng(0)
    sets = {name: read_votes(Path(gold, f"{name}.csv")) for name in ("duck", "dog", "rte")}
    sets["POPQUORN"] = read_votes(popquorn, scale="ordinal")
    sets["MD-Agreement"] = corpus(folder, "MD-Agreement", "train")[0]
    sets["simulated"] = simulated(random, 1_500, 100, 60)
    sets["in two groups"] = sets["simulated"].grouped({"some": list(map(str, range(25)))}, {})
    sets["on a scale"] = simulated(random, 1_500, 100, 60, cuts=(-0.6, 0.3, 1.1), scale="ordinal")
    for name, votes in sets.items():
        figures = standing(votes, 3)
        band = np.digitize(figures[0], [0.7, 0.9])
        means = (
            figures[: 2 if votes.by_group else 3, band == one].mean(axis=1) for one in set(band)
        )
        told = " | ".join(" / ".join(f"{mean:.2f}" for mean in own) for own in means)
        print(f"{name}: said, stood and foretold for so many votes: {told}", flush=True)


def accuracy(found, right):
    """A tie counts in part."""
    return shares(np.isclose(found, found.max(axis=1, keepdims=True)) * 1.0)[
        np.arange(len(right)), right
    ].mean()


if __name__ == "__main__":
    {"opinions": opinions, "facts": facts, "texts": texts, "certainty": calibration}[sys.argv[1]](
        *sys.argv[2:]
    )
