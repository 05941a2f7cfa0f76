"""Sublinear TF-IDF over word 1-2-grams and character 2-5-grams, which suits any language.

An n-gram is known by a 31-bit key: its field, whether it is made of words, and a hash. Hashing in
numpy is several times faster than scikit-learn's vectorisers, and no word ends up in a model file.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from lewidi_plugin.data.arrays import Floats, Hashes, Ints, scramble
from lewidi_plugin.models.text.vectors import normalised

MAX_FIELDS = 4
CHARACTERS_COUNTED = 3_000
#: The length of a text's vector of words, beside a length of 1 for its characters.
WORD_WEIGHT = 0.4

_HASH_BITS = 28
_KEYS = 2 * MAX_FIELDS << _HASH_BITS
_STEP = np.uint64(0x9E3779B97F4A7C15)
_WORD = re.compile(r"\w+")
_TEXTS_AT_ONCE = 1_000


@dataclass(frozen=True)
class Counts:
    """One entry for each distinct n-gram of each text, sorted by text and key."""

    texts: int
    text: Ints
    key: Ints
    count: Ints


def count_ngrams(fields: Sequence[Sequence[str]]) -> Counts:
    """`fields` holds, for each field, its value in every text."""
    parts = []
    for start in range(0, len(fields[0]), _TEXTS_AT_ONCE):
        entries = []
        for field, values in enumerate(fields):
            texts = [
                normalised(v[:CHARACTERS_COUNTED]).lower() for v in values[start:][:_TEXTS_AT_ONCE]
            ]
            for block, find in enumerate((_character_ngrams, _word_ngrams), start=2 * field):
                text, hashes = find(texts)
                keys = (scramble(hashes) >> np.uint64(64 - _HASH_BITS)).astype(np.int64)
                entries.append((text + start) * _KEYS + (block << _HASH_BITS) + keys)
        found, count = np.unique(np.concatenate(entries), return_counts=True)
        parts.append(np.array([found // _KEYS, found % _KEYS, count], dtype=np.int32))
    return Counts(len(fields[0]), *np.hstack(parts))


def _character_ngrams(texts: Sequence[str]) -> tuple[Ints, Hashes]:
    """Within words, each of which has a space on either side."""
    padded = [f" {'  '.join(text.split())} " for text in texts]
    characters = np.frombuffer("".join(padded).encode("utf-32-le"), "<u4").astype(np.uint64)
    text = np.repeat(np.arange(len(texts)), [len(one) for one in padded])
    letter = characters != ord(" ")
    hashes, within = characters[:-1] * _STEP + characters[1:], letter[:-1] | letter[1:]
    found = [(text[:-1][within], hashes[within])]
    for last in (2, 3, 4):
        hashes = hashes[:-1] * _STEP + characters[last:]
        within = within[:-1] & letter[last - 1 : -1]
        found.append((text[:-last][within], hashes[within]))
    return np.concatenate([rows for rows, _ in found]), np.concatenate([h for _, h in found])


def _word_ngrams(texts: Sequence[str]) -> tuple[Ints, Hashes]:
    words = [_WORD.findall(text) for text in texts]
    text = np.repeat(np.arange(len(texts)), [len(own) for own in words])
    hashes = np.array([zlib.crc32(w.encode()) for own in words for w in own], dtype=np.uint64)
    adjacent = text[:-1] == text[1:]
    pairs = (hashes[:-1] * _STEP + hashes[1:])[adjacent]
    return np.concatenate([text, text[1:][adjacent]]), np.concatenate([hashes, pairs])


@dataclass(frozen=True)
class Vocabulary:
    keys: Ints
    idf: Floats

    @classmethod
    def of(cls, counts: Counts, most: int) -> Self:
        """The n-grams that occur in two texts or more; of too many, the most common."""
        keys, texts = np.unique(counts.key, return_counts=True)
        kept = np.sort(np.argsort(-texts, kind="stable")[: min(most, int((texts > 1).sum()))])
        idf = np.log((1 + counts.texts) / (1 + texts[kept])) + 1
        return cls(keys[kept], idf.astype(np.float32))

    def field_slices(self, fields: int) -> list[slice]:
        ends = np.searchsorted(self.keys, np.arange(fields + 1) * (2 << _HASH_BITS)).tolist()
        return list(map(slice, ends[:-1], ends[1:]))

    def tfidf(self, counts: Counts) -> sparse.csr_array:
        column = np.searchsorted(self.keys, counts.key)
        known = column < len(self.keys)
        known[known] = self.keys[column[known]] == counts.key[known]
        text, column, block = counts.text[known], column[known], counts.key[known] >> _HASH_BITS
        values = (1 + np.log(counts.count[known], dtype=np.float32)) * self.idf[column]
        vector = text * (2 * MAX_FIELDS) + block
        values /= np.sqrt(np.bincount(vector, values**2))[vector]
        values[block % 2 == 1] *= WORD_WEIGHT
        starts = np.searchsorted(text, np.arange(counts.texts + 1)).astype(np.int32)
        shape = (counts.texts, len(self.keys))
        return sparse.csr_array((values, column.astype(np.int32), starts), shape)
