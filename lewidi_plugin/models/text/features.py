"""From texts to the matrices that predictors learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from lewidi_plugin.data.arrays import Floats, Ints, cross_tabulate
from lewidi_plugin.data.texts import split_fields
from lewidi_plugin.models.text.encoders import load_encoder
from lewidi_plugin.models.text.ngrams import NgramCounts, Vocabulary, count_ngrams
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.settings import NO_ENCODER

Matrix = Floats | sparse.csr_array

#: The n-grams are summed up in this many columns for the compact features.
SKETCH_WIDTH = 256
#: Keeps a column that hardly varies from being blown up.
_LEAST_SPREAD = 1e-3
_ROWS_AT_ONCE = 1_000


@dataclass(frozen=True)
class EncodedTexts:
    """What is known of texts before anything is fitted."""

    texts: Sequence[str]
    #: Texts × fields × layers × width. Without an encoder the width is 0.
    embeddings: Floats
    ngrams: NgramCounts

    def __len__(self) -> int:
        return len(self.embeddings)

    def rows(self, rows: Ints) -> "EncodedTexts":
        """Some of the texts. `rows` is sorted."""
        texts = [self.texts[row] for row in rows.tolist()]
        return EncodedTexts(texts, self.embeddings[rows], self.ngrams.of_texts(rows))


def encode_texts(
    texts: Sequence[str], encoder: str, fields: int, cache: VectorCache | None
) -> EncodedTexts:
    by_field = list(zip(*(split_fields(text, fields) for text in texts), strict=True))
    return EncodedTexts(texts, embed_texts(texts, encoder, fields, cache), count_ngrams(by_field))


def embed_texts(
    texts: Sequence[str], encoder: str, fields: int, cache: VectorCache | None
) -> Floats:
    if encoder == NO_ENCODER:
        return np.zeros((len(texts), fields, 1, 0), dtype=np.float32)
    parts = [part for text in texts for part in split_fields(text, fields)]
    embeddings = load_encoder(encoder).encode(parts, cache)
    return embeddings.reshape(len(texts), fields, *embeddings.shape[1:])


@dataclass(frozen=True)
class Features:
    #: For a predictor that reads them in its own way.
    texts: Sequence[str]
    #: Texts × fields × layers × width, standardised so that a field has a length of about 1.
    layers: Floats
    #: Texts × n-grams.
    tfidf: sparse.csr_array
    #: What standardised them.
    featuriser: "Featuriser"

    @cached_property
    def sentence(self) -> Floats:
        """Texts × columns: each field's sentence embedding as the encoder gave it, side by side."""
        mean, scale = self.featuriser.mean[:, 0], self.featuriser.scale[:, 0]
        return (self.layers[:, :, 0] * scale + mean).reshape(len(self.layers), -1)

    @property
    def dense(self) -> Floats:
        return self.layers.reshape(len(self.layers), -1)

    @property
    def compact_width(self) -> int:
        return int(self.layers.shape[3]) + SKETCH_WIDTH

    def compact(self) -> Floats:
        """A few hundred columns that sum up the rest: enough for one person's deviations."""
        texts, fields, _, _ = self.layers.shape
        both = np.empty((texts, self.compact_width), dtype=np.float32)
        for start in range(0, texts, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            both[rows] = np.hstack([self.layers[rows].sum(axis=(1, 2)), _sketch(self.tfidf[rows])])
        both /= np.float32(np.sqrt(fields))
        return both

    def rows(self, rows: Ints) -> "Features":
        texts = [self.texts[row] for row in rows.tolist()]
        return Features(texts, self.layers[rows], self.tfidf[rows], self.featuriser)


def _sketch(tfidf: sparse.csr_array) -> Floats:
    """The n-grams are dealt round the columns, with the sign changing at each turn."""
    texts = tfidf.shape[0]
    text = np.repeat(np.arange(texts), np.diff(tfidf.indptr))
    turn, column = np.divmod(tfidf.indices, SKETCH_WIDTH)
    signed = np.where(turn % 2, -tfidf.data, tfidf.data)
    return cross_tabulate(text, column, (texts, SKETCH_WIDTH), signed)


@dataclass(frozen=True)
class Featuriser:
    """What the training texts decide, whatever their labels."""

    #: What standardises the embeddings.
    mean: Floats
    scale: Floats
    #: The vocabulary of n-grams.
    keys: Ints
    idf: Floats

    @classmethod
    def fit(cls, encoded: EncodedTexts, max_ngrams: int) -> Self:
        embeddings = encoded.embeddings
        _, _, layers, width = embeddings.shape
        vocabulary = Vocabulary.of(encoded.ngrams, max_ngrams)
        # One layer at a time, as numpy would work on a copy of all.
        spread = np.stack([embeddings[:, :, layer].std(axis=0) for layer in range(layers)], axis=1)
        return cls(
            mean=embeddings.mean(axis=0),
            scale=(spread + _LEAST_SPREAD) * np.float32(np.sqrt(layers * width)),
            keys=vocabulary.keys,
            idf=vocabulary.idf,
        )

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.keys, self.idf)

    def features(self, encoded: EncodedTexts, *, in_place: bool = False) -> Features:
        """`in_place` overwrites the embeddings, for a caller that has no more use for them."""
        tfidf = self.vocabulary.tfidf(encoded.ngrams)
        layers = encoded.embeddings if in_place else encoded.embeddings.copy()
        layers -= self.mean
        layers /= self.scale
        return Features(encoded.texts, layers, tfidf, self)
