"""A data set's splits. Different texts are shuffled and cut by size, and copies go together."""

import hashlib
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from lewidi_plugin.data.arrays import divide
from lewidi_plugin.errors import InputError, counted
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.models.text.vectors import text_keys

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Splitting:
    #: The relative sizes of `SPLITS`.
    sizes: Sequence[float]
    seed: int
    #: The votes that an item needs to be in the test split.
    least_test_votes: int = 1

    def draw(self, analyses: Sequence[Analysis]) -> dict[str, str]:
        """Item → split."""
        # The first kind decides where the cuts are, so that other kinds beside it move no item.
        key_of = _text_keys([own for own in analyses if own.votes.kind == analyses[0].votes.kind])
        hash_of = {item: self._hash(key) for item, key in (_text_keys(analyses) | key_of).items()}
        if self.least_test_votes > 1:
            return self._with_a_well_voted_test(hash_of, analyses)
        hashes = sorted(map(self._hash, set(key_of.values())))
        ends = np.rint(np.cumsum(self.sizes) / sum(self.sizes) * len(hashes)).tolist()
        rank_of = {item: max(bisect_right(hashes, own) - 1, 0) for item, own in hash_of.items()}
        return {item: SPLITS[bisect_right(ends, rank)] for item, rank in rank_of.items()}

    def _hash(self, key: str) -> bytes:
        return hashlib.sha256(f"{self.seed} {key!a}".encode()).digest()

    def _with_a_well_voted_test(
        self, hash_of: Mapping[str, bytes], analyses: Sequence[Analysis]
    ) -> dict[str, str]:
        """The test split is drawn first, from the texts whose every item has enough votes."""
        lacking = {
            hash_of[item]
            for analysis in analyses
            for item in compress(analysis.votes.items, analysis.votes.sizes < self.least_test_votes)
        }
        hashes = sorted(set(hash_of.values()))
        train, validation, test = self.sizes
        wanted = round(test / sum(self.sizes) * len(hashes))
        fit_for_test = [own for own in reversed(hashes) if own not in lacking]
        if len(fit_for_test) < wanted:
            raise InputError(
                f"The test split needs {counted(wanted, 'text')}, and {len(fit_for_test):,} have "
                f"{self.least_test_votes} votes. Lower --test-min-votes, or its share in --splits."
            )
        split_of = dict.fromkeys(fit_for_test[:wanted], "test")
        others = [own for own in hashes if own not in split_of]
        in_train = round(float(divide(train, train + validation, 0.0)) * len(others))
        split_of |= dict.fromkeys(others[:in_train], "train")
        split_of |= dict.fromkeys(others[in_train:], "validation")
        return {item: split_of[own] for item, own in hash_of.items()}


def _text_keys(analyses: Sequence[Analysis]) -> dict[str, str]:
    """By item. The first control's text decides, so it is written last."""
    key_of: dict[str, str] = {}
    for votes in reversed([analysis.votes for analysis in analyses]):
        for item, text, key in zip(votes.items, votes.text, text_keys(votes.text), strict=True):
            key_of[item] = key if text.strip() else key_of.get(item, item)
    return key_of
