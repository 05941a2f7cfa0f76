"""Sublinear TF-IDF over word 1-2-grams and character 2-5-grams, which suits any language.

An n-gram is known by a 31-bit key: its block and a hash. Each field of the text has two blocks,
one for characters and one for words. Hashing in numpy is several times faster than scikit-learn's
vectorisers, and no word ends up in a model file.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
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
_BLOCKS_PER_FIELD = 2
_BLOCKS = _BLOCKS_PER_FIELD * MAX_FIELDS
_KEYS = _BLOCKS << _HASH_BITS
#: A rolling hash is multiplied by this before its next character or word is added.
_STEP = np.uint64(0x9E3779B97F4A7C15)
_WORD = re.compile(r"\w+")
_TEXTS_AT_ONCE = 1_000


@dataclass(frozen=True)
class NgramCounts:
    #: For each text, how many distinct n-grams it has.
    sizes: Ints
    #: For each of those, sorted by text and key.
    key: Ints
    count: Ints

    @property
    def texts(self) -> int:
        return len(self.sizes)

    def of_texts(self, texts: Ints) -> "NgramCounts":
        """Those of some texts. `texts` is sorted."""
        kept = np.repeat(np.isin(np.arange(self.texts), texts), self.sizes)
        return NgramCounts(self.sizes[texts], self.key[kept], self.count[kept])

    def in_parts(self) -> Iterator["NgramCounts"]:
        """A thousand texts at a time."""
        end = 0
        for first in range(0, self.texts, _TEXTS_AT_ONCE):
            sizes = self.sizes[first : first + _TEXTS_AT_ONCE]
            start, end = end, end + int(sizes.sum())
            yield NgramCounts(sizes, self.key[start:end], self.count[start:end])


def count_ngrams(fields: Sequence[Sequence[str]]) -> NgramCounts:
    """`fields` holds, for each field, its value in every text."""
    sizes, key, counts = [], [], []
    for start in range(0, len(fields[0]), _TEXTS_AT_ONCE):
        batch = [values[start : start + _TEXTS_AT_ONCE] for values in fields]
        found, count = np.unique(_texts_and_keys(batch), return_counts=True)
        sizes.append(np.bincount(found // _KEYS, minlength=len(batch[0])))
        key.append((found % _KEYS).astype(np.int32))
        # No n-gram occurs more often than a field has characters.
        counts.append(count.astype(np.uint16))
    return NgramCounts(np.concatenate(sizes), np.concatenate(key), np.concatenate(counts))


def _texts_and_keys(fields: Sequence[Sequence[str]]) -> Ints:
    """One number for each occurrence of an n-gram: its text's place × _KEYS + its key."""
    numbers = []
    for place, values in enumerate(fields):
        texts = [normalised(value[:CHARACTERS_COUNTED]).lower() for value in values]
        for kind, find in enumerate((_character_ngrams, _word_ngrams)):
            text, hashes = find(texts)
            block = place * _BLOCKS_PER_FIELD + kind
            short_hashes = (scramble(hashes) >> np.uint64(64 - _HASH_BITS)).astype(np.int64)
            numbers.append(text * _KEYS + (block << _HASH_BITS) + short_hashes)
    return np.concatenate(numbers)


def _character_ngrams(texts: Sequence[str]) -> tuple[Ints, Hashes]:
    """The text and the hash of each. They lie within words, with a space on either side."""
    padded = [f" {'  '.join(text.split())} " for text in texts]
    characters = np.frombuffer("".join(padded).encode("utf-32-le"), "<u4").astype(np.uint64)
    text = np.repeat(np.arange(len(texts)), [len(one) for one in padded])
    is_letter = characters != ord(" ")

    hashes = characters[:-1] * _STEP + characters[1:]
    in_one_word = is_letter[:-1] | is_letter[1:]
    found_texts = [text[:-1][in_one_word]]
    found_hashes = [hashes[in_one_word]]
    # Each turn makes the n-grams one character longer.
    for last in (2, 3, 4):
        hashes = hashes[:-1] * _STEP + characters[last:]
        in_one_word = in_one_word[:-1] & is_letter[last - 1 : -1]
        found_texts.append(text[:-last][in_one_word])
        found_hashes.append(hashes[in_one_word])
    return np.concatenate(found_texts), np.concatenate(found_hashes)


def _word_ngrams(texts: Sequence[str]) -> tuple[Ints, Hashes]:
    """The text and the hash of each word, and of each pair of neighbours."""
    words = [_WORD.findall(text) for text in texts]
    text = np.repeat(np.arange(len(texts)), [len(own) for own in words])
    hashes = np.array([zlib.crc32(word.encode()) for own in words for word in own], dtype=np.uint64)
    in_one_text = text[:-1] == text[1:]
    pairs = (hashes[:-1] * _STEP + hashes[1:])[in_one_text]
    return np.concatenate([text, text[1:][in_one_text]]), np.concatenate([hashes, pairs])


@dataclass(frozen=True)
class Vocabulary:
    keys: Ints
    idf: Floats

    @classmethod
    def of(cls, counts: NgramCounts, max_size: int) -> Self:
        """The n-grams that occur in two texts or more; of too many, the most common."""
        keys, texts_with_it = np.unique(counts.key, return_counts=True)
        size = min(max_size, int(np.count_nonzero(texts_with_it > 1)))
        kept = np.sort(np.argsort(-texts_with_it, kind="stable")[:size])
        idf = np.log((1 + counts.texts) / (1 + texts_with_it[kept])) + 1
        return cls(keys[kept], idf.astype(np.float32))

    def field_slices(self, fields: int) -> list[slice]:
        """The columns of each field's n-grams."""
        first_keys = np.arange(fields + 1) * (_BLOCKS_PER_FIELD << _HASH_BITS)
        bounds = np.searchsorted(self.keys, first_keys).tolist()
        return [slice(start, end) for start, end in pairwise(bounds)]

    def tfidf(self, counts: NgramCounts) -> sparse.csr_array:
        """Texts × n-grams: (1 + log count) × idf, with each block scaled to its length."""
        # Each part is put in its place at once, so that no second copy of all is held.
        values = np.empty(len(counts.key), dtype=np.float32)
        columns = np.empty(len(counts.key), dtype=np.int32)
        starts, filled = [np.zeros(1, dtype=np.int32)], 0
        for part in map(self._tfidf, counts.in_parts()):
            own = slice(filled, filled + part.nnz)
            values[own], columns[own] = part.data, part.indices
            starts.append(part.indptr[1:] + filled)
            filled = own.stop
        arrays = (values[:filled], columns[:filled], np.concatenate(starts))
        return sparse.csr_array(arrays, (counts.texts, len(self.keys)))

    def _tfidf(self, counts: NgramCounts) -> sparse.csr_array:
        column = np.searchsorted(self.keys, counts.key)
        known = column < len(self.keys)
        known[known] = self.keys[column[known]] == counts.key[known]
        column = column[known]
        text = np.repeat(np.arange(counts.texts), counts.sizes)[known]
        block = counts.key[known] >> _HASH_BITS

        values = (1 + np.log(counts.count[known], dtype=np.float32)) * self.idf[column]
        text_and_block = text * _BLOCKS + block
        values /= np.sqrt(np.bincount(text_and_block, values**2))[text_and_block]
        values[block % _BLOCKS_PER_FIELD == 1] *= WORD_WEIGHT
        starts = np.searchsorted(text, np.arange(counts.texts + 1)).astype(np.int32)
        shape = (counts.texts, len(self.keys))
        return sparse.csr_array((values, column.astype(np.int32), starts), shape)
