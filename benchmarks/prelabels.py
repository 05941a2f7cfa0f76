"""How well the predictors, trained on each corpus's train split, predict its dev split's votes.

python -m benchmarks.prelabels FOLDER

FOLDER holds the train and dev files of SemEval-2023 Task 11. All settings are the defaults.
"""

import sys
import time
from contextlib import closing

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from benchmarks.corpora import NAMES, corpus
from lewidi_plugin.data.arrays import shares
from lewidi_plugin.environment import Environment
from lewidi_plugin.models.text.vectors import MemoryCache
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SETTINGS = {
    "pooled": {},
    "pooled, TF-IDF alone": {"encoder": "tfidf"},
    "single": {"predictor": "single"},
    "ensemble": {"predictor": "ensemble"},
}


def cross_entropy(votes, soft):
    return -(shares(votes.counts) * np.log(soft)).sum(axis=1).mean()


def example_backend(train, texts):
    """Label Studio's example: word 1-3-grams, C=10, and a row for each annotation."""
    rows, words = [train.text[item] for item in train.item], TfidfVectorizer(ngram_range=(1, 3))
    model = LogisticRegression(C=10, max_iter=1000).fit(words.fit_transform(rows), train.label)
    return model.predict_proba(words.transform(texts))


def fitted(votes, cache, **settings):
    return Training(votes, Settings(**settings)).fit(cache, hold_out=False)


def some_of(votes, items):
    return votes.of_items(np.isin(np.arange(len(votes.items)), items))


def quality(folder, cache):
    for name in NAMES:
        (train, _), (dev, hard) = (corpus(folder, name, split) for split in ("train", "dev"))
        theirs = example_backend(train, dev.text)
        found = {"Label Studio's example": (theirs, theirs.argmax(axis=1))}
        extra = {"pooled, multilingual": {"encoder": MULTILINGUAL}} if name == "ArMIS" else {}
        for title, settings in (SETTINGS | extra).items():
            prediction = fitted(train, cache, **settings).predict(dev.text, cache)
            found[title] = prediction.soft, prediction.hard
        for title, (soft, labels) in found.items():
            macro = f1_score(hard, labels, average="macro")
            print(f"{name}, {title}: {cross_entropy(dev, soft):.4f} / {macro:.3f}", flush=True)


def small_projects(folder, cache):
    (train, _), (dev, _) = (corpus(folder, "HS-Brexit", split) for split in ("train", "dev"))
    for size in (30, 100, 285):
        losses = []
        for seed in range(10):
            items = np.random.default_rng(seed).permutation(len(train.items))[:size]
            few = some_of(train, items)
            models = (fitted(few, cache, predictor=name) for name in ("pooled", "ensemble"))
            soft = [model.predict(dev.text, cache).soft for model in models]
            prior = shares(few.counts).mean(axis=0)
            losses.append([cross_entropy(dev, one) for one in (*soft, prior)])
        means = np.mean(losses, axis=0)
        print("{} items: pooled {:.4f}, ensemble {:.4f}, prior {:.4f}".format(size, *means))


def training_time(folder, cache):
    train, _ = corpus(folder, "MD-Agreement", "train")

    def seconds(votes, predictor):
        started = time.perf_counter()
        fitted(votes, cache, predictor=predictor)
        return time.perf_counter() - started

    pooled, ensemble = (min(seconds(train, p) for _ in range(2)) for p in ("pooled", "ensemble"))
    print(f"MD-Agreement: pooled {pooled:.1f} s, {pooled / ensemble:.2f} of the ensemble's time")
    for part in (2, 4):
        some = seconds(some_of(train, np.arange(0, len(train.items), part)), "pooled")
        print(f"1/{part} of the items: {some / pooled:.2f} of pooled's time")


if __name__ == "__main__":
    with closing(Store(Environment.read())) as store:
        cache = MemoryCache(store.vectors)
        for part in (quality, small_projects, training_time):
            part(sys.argv[1], cache)
