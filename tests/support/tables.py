import numpy as np
import pandas as pd

from lewidi_plugin import Votes


def frame_of(*items, people=None):
    """One argument for each item, holding Ann1's, Ann2's, ... label, or None for no vote."""
    rows = [
        (str(item), people[n] if people else f"Ann{n + 1}", label)
        for item, labels in enumerate(items, start=1)
        for n, label in enumerate(labels)
        if label is not None
    ]
    return pd.DataFrame(rows, columns=["item", "annotator", "label"], dtype=object)


def votes_of(*items, **options):
    return Votes.from_frame(frame_of(*items), **options)


def random_frame(seed, complete=False):
    """A small table of any shape, in which every label occurs."""
    random = np.random.default_rng(seed)
    items, people, labels = random.integers(20, 60), random.integers(2, 7), random.integers(2, 6)
    truth = random.integers(labels, size=(items, 1))
    given = np.where(
        random.random((items, people)) < 0.6, truth, random.integers(labels, size=(items, people))
    )
    given[:labels] = np.arange(labels)[:, None]
    voted = random.random((items, people)) < (1 if complete else 0.75)
    voted[:labels] = True
    item, person = np.nonzero(voted)
    return pd.DataFrame({"item": item, "annotator": person, "label": given[voted] ** 2 + 1})


def cast(votes):
    """The votes as (item, annotator, label) names."""
    people = (*votes.annotators, None)
    return [
        (votes.items[i], people[a], votes.labels[k])
        for i, a, k in zip(votes.item, votes.annotator, votes.label, strict=True)
    ]
