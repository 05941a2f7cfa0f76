"""Hashes of items, annotators and labels that depend on the votes and on no name.

Whatever is seeded takes its order from them, so that replacing names with pseudonyms before
publishing changes no number.
"""

from typing import NamedTuple

import numpy as np

from lewidi_plugin.data.arrays import Hashes, scramble
from lewidi_plugin.data.votes import Votes


class Fingerprints(NamedTuple):
    items: Hashes
    annotators: Hashes
    labels: Hashes


def fingerprints(votes: Votes) -> Fingerprints:
    """Colour refinement: each thing is hashed from the hashes of the votes that it is part of."""
    sizes = (len(votes.items), len(votes.annotators) + 1, len(votes.labels))
    hashes = [np.zeros(size, dtype=np.uint64) for size in sizes]
    parts = [codes.astype(np.intp) for codes in (votes.item, votes.annotator, votes.label)]
    vote = np.ones(len(votes), dtype=np.uint64)
    for remaining in (2, 1, 0):
        for role, codes in enumerate(parts):
            np.add.at(hashes[role], codes, vote)
            hashes[role] = scramble(hashes[role] + np.uint64(role))
        if remaining:
            vote = scramble(hashes[0][parts[0]] + hashes[1][parts[1]] + hashes[2][parts[2]])
    return Fingerprints(hashes[0], hashes[1][:-1], hashes[2])
