"""How much `finetuned`, trained on each corpus's train split, gains over `pooled` on its dev split.

python -m benchmarks.finetuning FOLDER [CORPUS ...]

FOLDER holds the train and dev files of SemEval-2023 Task 11. With "time" as the corpus, it times
the training on 1,000 tweets.
"""

import sys
import time
from contextlib import closing

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.corpora import NAMES, corpus
from benchmarks.prelabels import MULTILINGUAL, cross_entropy, fitted, some_of
from lewidi_plugin.environment import Environment
from lewidi_plugin.models.predictors import predictor_named
from lewidi_plugin.models.text.vectors import MemoryCache
from lewidi_plugin.store.store import Store

SEEDS = {"HS-Brexit": 3, "ArMIS": 3}
SETTINGS = {"ArMIS": {"finetune_from": MULTILINGUAL}}


def gain(folder, name, cache):
    (train, _), (dev, hard) = (corpus(folder, name, split) for split in ("train", "dev"))

    def scores(**settings):
        found = fitted(train, cache, **settings).predict(dev.text, cache)
        return cross_entropy(dev, found.soft), f1_score(hard, found.hard, average="macro")

    by_seed = []
    for seed in range(SEEDS.get(name, 1)):
        predictor_named("finetuned").seed = seed
        by_seed.append(scores(predictor="finetuned", **SETTINGS.get(name, {})))
    (usual_loss, usual_f1), (loss, f1) = scores(), np.mean(by_seed, axis=0)
    print(
        f"{name}: cross-entropy {usual_loss:.4f} → {loss:.4f} ({loss / usual_loss - 1:+.1%}), "
        f"macro-F1 {usual_f1:.3f} → {f1:.3f}; by seed {np.round(by_seed, 4).tolist()}",
        flush=True,
    )


def training_time(folder):
    votes = some_of(corpus(folder, "MD-Agreement", "train")[0], np.arange(1_000))
    seconds = {}
    for predictor in ("pooled", "finetuned"):
        started = time.perf_counter()
        fitted(votes, None, predictor=predictor)
        seconds[predictor] = time.perf_counter() - started
    ratio = seconds["finetuned"] / seconds["pooled"]
    print(f"1,000 tweets: {seconds['finetuned']:.0f} s, {ratio:.0f} times as long as pooled")


if __name__ == "__main__":
    folder, *chosen = sys.argv[1:]
    with closing(Store(Environment.read())) as store:
        for name in chosen or (*NAMES, "time"):
            if name == "time":
                training_time(folder)
            else:
                gain(folder, name, MemoryCache(store.vectors))
