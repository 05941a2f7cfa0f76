"""Hashes of items, annotators and labels that depend on the votes and on no name.

Whatever is seeded takes its order from them, so that replacing names with pseudonyms before
publishing changes no number.
"""

from dataclasses import dataclass

import numpy as np

from lewidi_plugin.data.arrays import Hashes, Ints, scramble
from lewidi_plugin.data.votes import Votes

_REFINEMENTS = 3


@dataclass(frozen=True)
class Fingerprints:
    items: Hashes
    annotators: Hashes
    labels: Hashes


def fingerprints(votes: Votes) -> Fingerprints:
    """Colour refinement: each thing is hashed from the hashes of the votes that it is part of."""
    items = np.zeros(len(votes.items), dtype=np.uint64)
    # One more for deleted users, whose code is -1.
    annotators = np.zeros(len(votes.annotators) + 1, dtype=np.uint64)
    labels = np.zeros(len(votes.labels), dtype=np.uint64)
    item, annotator, label = (
        own.astype(np.intp) for own in (votes.item, votes.annotator, votes.label)
    )

    vote_hashes = np.ones(len(votes), dtype=np.uint64)
    for refinement in range(_REFINEMENTS):
        if refinement:
            vote_hashes = scramble(items[item] + annotators[annotator] + labels[label])
        items = _absorb(items, item, vote_hashes, salt=0)
        annotators = _absorb(annotators, annotator, vote_hashes, salt=1)
        labels = _absorb(labels, label, vote_hashes, salt=2)
    return Fingerprints(items, annotators[:-1], labels)


def _absorb(hashes: Hashes, owner: Ints, vote_hashes: Hashes, salt: int) -> Hashes:
    np.add.at(hashes, owner, vote_hashes)
    return scramble(hashes + np.uint64(salt))
