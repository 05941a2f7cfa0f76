import tomllib
from importlib.resources import files

import numpy as np
import pandas as pd

from lewidi_plugin import Votes

ENDINGS = tomllib.loads(files("lewidi_plugin.demo").joinpath("sentences.toml").read_text("utf-8"))


def labelled_texts(number):
    """The demo's invented sentences, by turns negative and positive, each with its alias."""
    pairs = zip(ENDINGS["negative"], ENDINGS["positive"], strict=True)
    texts = [
        (f"The man {e}", label)
        for pair in pairs
        for e, label in zip(pair, ("neg", "pos"), strict=True)
    ]
    return texts[:number]


WORDS = ("cruel", "plain", "kind", "grand", "odd")


def simulated_frame(items, people=3, per_item=3, labels=2, noise=0.15, seed=0):
    """A text's label is the place in WORDS of its one telling word. Some votes are random."""
    random, rows = np.random.default_rng(seed), []
    for item in range(items):
        truth, filler = item % labels, random.integers(40, size=3)
        text = f"He was {WORDS[truth]} at {' '.join(f'w{n}' for n in filler)}."
        for person in random.choice(people, per_item, replace=False):
            label = random.integers(labels) if random.random() < noise else truth
            rows.append((item, f"p{person}", label, text))
    return pd.DataFrame(rows, columns=["item", "annotator", "label", "text"])


def simulated_votes(items, **options):
    return Votes.from_frame(simulated_frame(items, **options))
