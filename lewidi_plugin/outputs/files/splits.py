"""Which items go into train, validation and test."""

import hashlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lewidi_plugin.data.arrays import divide
from lewidi_plugin.data.fields import FieldValues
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
    #: The field whose values each get their part of every split.
    stratify: str | None = None
    #: The field whose values each stay within one split.
    cluster: str | None = None

    def draw(self, analyses: Sequence[Analysis]) -> dict[str, str]:
        """Item → split."""
        # The first kind decides where the cuts are, so that other kinds beside it move no item.
        leading = _text_keys([own for own in analyses if own.votes.kind == analyses[0].votes.kind])
        key_of = _text_keys(analyses) | leading
        if self.cluster:
            key_of = _joined(key_of, _codes(analyses, self.cluster))
        split_of: dict[str, str] = {}
        for items in self._strata(key_of, analyses):
            own = {item: key_of[item] for item in items}
            deciding = {own[item] for item in items if item in leading} or set(own.values())
            split_of |= self._cut(own, deciding, analyses)
        return split_of

    def _strata(self, key_of: Mapping[str, str], analyses: Sequence[Analysis]) -> list[list[str]]:
        """What stays together and has several of the field's values is a stratum of its own."""
        values, strata = defaultdict(set), defaultdict(list)
        for item, value in (_codes(analyses, self.stratify) if self.stratify else {}).items():
            values[key_of[item]].add(value)
        for item, key in key_of.items():
            strata[min(values[key]) if len(values[key]) == 1 else None].append(item)
        return list(strata.values())

    def _cut(
        self, key_of: Mapping[str, str], deciding: set[str], analyses: Sequence[Analysis]
    ) -> dict[str, str]:
        hash_of = {item: self._hash(key) for item, key in key_of.items()}
        if self.least_test_votes > 1:
            return self._with_a_well_voted_test(hash_of, analyses)
        hashes = sorted(map(self._hash, deciding))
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
            hash_of.get(item)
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


def _codes(analyses: Sequence[Analysis], field: str) -> dict[str, int]:
    """By item, its value of the field."""
    data = pd.concat(own.votes.data.set_axis(list(own.votes.items)) for own in analyses)
    data = data[~data.index.duplicated()]
    return dict(zip(data.index, FieldValues(data, field).clusters.tolist(), strict=True))


def _joined(key_of: Mapping[str, str], cluster_of: Mapping[str, int]) -> dict[str, str]:
    """One key for all that share a text or a cluster."""
    texts, clusters = (
        pd.factorize(pd.Series(key_of))[0],
        np.array([cluster_of[one] for one in key_of]),
    )
    size = len(key_of) + clusters.max() + 1
    links = sparse.coo_array((np.ones(len(texts)), (texts, len(texts) + clusters)), (size, size))
    parts = connected_components(links, directed=False)[1][texts]
    return dict(pd.Series(key_of).groupby(parts).transform("min").items())  # type: ignore[arg-type]
