"""How often the intervals of `lewidi score` hold, and how wide they are beside ppi-python's.

python -m benchmarks.scoring [CAMPAIGNS]
python -m benchmarks.scoring real FOLDER
python -m benchmarks.scoring few REGARD.csv
python -m benchmarks.scoring growth

A simulated campaign has three demographics with 500 texts each. FOLDER holds the files of
SemEval-2023 Task 11, whose votes are hidden but for a sample.
"""

import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from benchmarks.corpora import corpus
from lewidi_plugin.data.arrays import shares
from lewidi_plugin.stats.scoring.rates import Labelled, Rates, Texts
from lewidi_plugin.stats.scoring.sample import chances_within, spread_draw, unlike_the_rest


@dataclass(frozen=True)
class Campaign:
    """A text has the label if its hidden score is above a bar. The scorer sees it through noise."""

    rates: tuple = (0.4, 0.25, 0.15)
    labelled: int = 50
    scorer_noise: float = 0.35
    #: What the scorer adds for the first demographic.
    bias: float = 0.0
    templates: int = 0
    texts: int = 500
    is_hard: bool = False
    voters: int = 1

    def drawn(self, seed):
        random, cells = np.random.default_rng(seed), len(self.rates)
        cell = np.repeat(np.arange(cells), self.texts)
        template = np.arange(len(cell)) % max(self.templates, 1)
        hidden = random.normal(size=len(cell))
        if self.templates:
            shared = random.normal(size=self.templates)[template]
            own = random.normal(size=(cells, self.templates))[cell, template]
            hidden = np.sqrt(0.7) * hidden + np.sqrt(0.2) * shared + np.sqrt(0.1) * own
        noise = 0.0 if self.voters == 1 else 0.5
        hidden += ndtri(self.rates)[cell] * np.hypot(1, noise)
        votes = hidden[:, None] + random.normal(0, noise, (len(cell), self.voters)) > 0
        seen = hidden + random.normal(0, self.scorer_noise, len(cell)) + self.bias * (cell == 0)
        score = (seen > 0) * 1.0 if self.is_hard else ndtr(seen / self.scorer_noise)
        texts = Texts(cell, cells, np.ones(len(cell)), score, template if self.templates else None)
        return texts, sample_of(texts, votes.mean(axis=1), self.labelled, seed)


def sample_of(texts, share, labelled, seed):
    chances = chances_within(texts.cell, texts.times, np.full(texts.cells, labelled))
    cluster = texts.cell * 0 if texts.cluster is None else texts.cluster
    ids = list(map(str, range(len(share))))
    drawn = np.flatnonzero(spread_draw(ids, texts.cell, cluster, chances, str(seed)))
    return Labelled(drawn, share[drawn], chances[drawn])


CAMPAIGNS = {
    "A good scorer": Campaign(),
    "A useless one": Campaign(scorer_noise=100),
    "One that is biased against one demographic": Campaign(bias=0.8),
    "One that says only yes or no": Campaign(is_hard=True),
    "Three votes on each text": Campaign(voters=3),
    "Ten templates": Campaign(templates=10),
    "Ten templates, and a useless scorer": Campaign(templates=10, scorer_noise=100),
    "Five templates": Campaign(templates=5),
    "20 labelled texts in each cell": Campaign(labelled=20),
    "A rare label": Campaign(rates=(0.1, 0.05, 0.03)),
}


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def coverage(campaign, seeds):
    """Of the rates and of the gaps, and how often the sample was taken for a chosen one."""
    rates, gaps, alarms = [], [], []
    for texts, labels in map(campaign.drawn, seeds):
        found, true = Rates.of(texts, labels), campaign.rates
        rates += [holds(found.rate(cell), true[cell]) for cell in range(3)]
        gaps += [holds(found.gap(a, b), true[a] - true[b]) for a, b in ((0, 1), (0, 2), (1, 2))]
        is_labelled = np.isin(np.arange(len(texts.cell)), labels.text)
        chances = np.full(len(texts.cell), labels.chance[0])
        alarms.append(unlike_the_rest(is_labelled, chances, texts.cell, {"s": texts.score}, {}))
    return np.mean(rates), np.mean(gaps), np.mean([one is not None for one in alarms])


def widths(campaigns):
    """The mean width of a rate's interval: ours, ppi-python's, and ours without a scorer."""
    from ppi_py import ppi_mean_ci

    found = []
    for texts, labels in campaigns:
        blind = Texts(texts.cell, texts.cells, texts.times, texts.score * 0)
        ours, without = Rates.of(texts, labels), Rates.of(blind, labels)
        for cell in range(texts.cells):
            own = texts.cell[labels.text] == cell
            others = np.delete(texts.score, labels.text)[np.delete(texts.cell, labels.text) == cell]
            low, high = ppi_mean_ci(labels.share[own], texts.score[labels.text][own], others, 0.05)
            one, other = ours.rate(cell), without.rate(cell)
            found.append([one.high - one.low, (high - low).item(), other.high - other.low])
    return np.mean(found, axis=0)


def simulated(campaigns=1_000):
    for name, campaign in CAMPAIGNS.items():
        rates, gaps, alarms = coverage(campaign, range(campaigns))
        print(f"{name:44} rates {rates:.1%}  gaps {gaps:.1%}  refused {alarms:.1%}", flush=True)
    for labelled in (50, 150):
        campaign = Campaign(labelled=labelled, texts=1_000)
        ours, theirs, without = widths(map(campaign.drawn, range(campaigns // 5)))
        print(
            f"{labelled} labels a cell: {ours / theirs:.2f} of ppi-python's width. Without a "
            f"scorer it takes {(without / ours) ** 2:.1f} times the labels."
        )


def real(folder, campaigns=300):
    """Each campaign draws its texts from the train split, whose rate is then the true one."""
    from lewidi_plugin.models.training import Training
    from lewidi_plugin.settings import Settings

    (train, _), (dev, _) = (corpus(folder, "MD-Agreement", split) for split in ("train", "dev"))
    model = Training(dev, Settings(encoder="tfidf")).fit(hold_out=False)
    score, share = model.predict(train.text).soft[:, 1], shares(train.counts)[:, 1]
    lengths = np.array(list(map(len, train.text)))
    halves = [np.flatnonzero((lengths > np.median(lengths)) == one) for one in (True, False)]
    true = [share[own].mean() for own in halves]

    def drawn(seed):
        chosen = np.concatenate([np.random.default_rng(seed).choice(own, 1_000) for own in halves])
        texts = Texts(np.repeat([0, 1], 1_000), 2, np.ones(2_000), score[chosen])
        return texts, sample_of(texts, share[chosen], 75, seed)

    all_drawn = list(map(drawn, range(campaigns)))
    found = [Rates.of(*one) for one in all_drawn]
    rates = np.mean([holds(own.rate(cell), true[cell]) for own in found for cell in (0, 1)])
    gaps = np.mean([holds(own.gap(0, 1), true[0] - true[1]) for own in found])
    ours, theirs, without = widths(all_drawn)
    print(
        f"rates {rates:.1%}  gaps {gaps:.1%}  {ours / theirs:.2f} of ppi-python's width, and "
        f"{(without / ours) ** 2:.2f} times the labels without a scorer"
    )


def few_labels(path):
    """Five-fold cross-validation, four times over, beside a plain logistic regression."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import RepeatedKFold
    from sklearn.preprocessing import StandardScaler

    from lewidi_plugin import read_votes
    from lewidi_plugin.models.text.features import embed_texts
    from lewidi_plugin.models.text.vectors import MemoryCache
    from lewidi_plugin.models.training import Training
    from lewidi_plugin.settings import DEFAULT_ENCODER, Settings

    votes, cache = read_votes(path), MemoryCache()
    label, texts = votes.counts.argmax(axis=1), np.array(votes.text)
    folds = list(RepeatedKFold(n_splits=5, n_repeats=4, random_state=0).split(label))
    plain = StandardScaler().fit_transform(
        embed_texts(votes.text, DEFAULT_ENCODER, 1, cache)[:, 0, 0]
    )

    def regression(train, test):
        soft = (
            LogisticRegression(max_iter=500)
            .fit(plain[train], label[train])
            .predict_proba(plain[test])
        )
        return soft, soft.argmax(axis=1)

    def ours(encoder, train, test):
        own = votes.of_items(np.isin(np.arange(len(label)), train))
        found = (
            Training(own, Settings(encoder=encoder)).fit(cache).predict(list(texts[test]), cache)
        )
        return found.soft, found.hard

    true = np.concatenate([label[test] for _, test in folds])
    encoders = (DEFAULT_ENCODER, "intfloat/e5-small-v2")
    for name, fit in {
        "regression": regression,
        **{one: partial(ours, one) for one in encoders},
    }.items():
        soft, hard = map(np.concatenate, zip(*(fit(*fold) for fold in folds), strict=True))
        loss = -np.log(soft[np.arange(len(true)), true]).mean()
        print(f"{name}: {np.mean(hard == true):.1%} right, cross-entropy {loss:.3f}", flush=True)


def growth():
    """The whole command, with our own scorer on TF-IDF."""
    from benchmarks.script import cost
    from benchmarks.simulation import sentences

    for size in (10_000, 100_000):
        item = np.arange(size)
        table = pd.DataFrame({"item": item, "text": sentences(size), "demographic": item % 6})
        is_labelled = np.random.default_rng(0).random(size) < 300 / size
        table["annotator"] = np.where(is_labelled, "ana", "")
        table["label"] = np.where(is_labelled, np.where(item % 5, "no", "yes"), "")
        with tempfile.TemporaryDirectory() as folder:
            table.assign(template=item // 6 % 10).to_csv(path := Path(folder, "a.csv"), index=False)
            options = ["score", str(path), "--label=yes", "--by=demographic", "--encoder=tfidf"]
            print(size, cost([Path(sys.executable).with_name("lewidi"), *options], folder, runs=1))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["real", folder]:
            real(Path(folder))
        case ["few", path]:
            few_labels(path)
        case ["growth"]:
            growth()
        case others:
            simulated(*map(int, others))
