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


@dataclass(frozen=True)
class EncodedTexts:
    """What is known of texts before anything is fitted."""

    #: Texts × fields × layers × width. Without an encoder the width is 0.
    embeddings: Floats
    ngrams: NgramCounts

    def __len__(self) -> int:
        return len(self.embeddings)

    def rows(self, rows: Ints) -> "EncodedTexts":
        """Some of the texts. `rows` is sorted."""
        return EncodedTexts(self.embeddings[rows], self.ngrams.of_texts(rows))


def encode_texts(
    texts: Sequence[str], encoder: str, fields: int, cache: VectorCache | None
) -> EncodedTexts:
    by_field = list(zip(*(split_fields(text, fields) for text in texts), strict=True))
    return EncodedTexts(embed_texts(texts, encoder, fields, cache), count_ngrams(by_field))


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
    #: Texts × columns: each field's sentence embedding, side by side.
    sentence: Floats
    #: Texts × fields × layers × width, standardised so that a field has a length of about 1.
    layers: Floats
    #: Texts × n-grams.
    tfidf: sparse.csr_array

    @property
    def dense(self) -> Floats:
        return self.layers.reshape(len(self.layers), -1)

    @cached_property
    def compact(self) -> Floats:
        """A few hundred columns that sum up the rest: enough for one person's deviations."""
        texts, fields = self.layers.shape[:2]
        text = np.repeat(np.arange(texts), np.diff(self.tfidf.indptr))
        # The n-grams are dealt round the columns, with the sign changing at each turn.
        turn, column = np.divmod(self.tfidf.indices, SKETCH_WIDTH)
        signed = np.where(turn % 2, -self.tfidf.data, self.tfidf.data)
        sketch = cross_tabulate(text, column, (texts, SKETCH_WIDTH), signed)
        both = np.hstack([self.layers.sum(axis=(1, 2)), sketch], dtype=np.float32)
        return both / np.float32(np.sqrt(fields))

    def rows(self, rows: Ints) -> "Features":
        return Features(self.sentence[rows], self.layers[rows], self.tfidf[rows])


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
        return cls(
            mean=embeddings.mean(axis=0),
            scale=(embeddings.std(axis=0) + _LEAST_SPREAD) * np.float32(np.sqrt(layers * width)),
            keys=vocabulary.keys,
            idf=vocabulary.idf,
        )

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.keys, self.idf)

    def features(self, encoded: EncodedTexts) -> Features:
        tfidf = self.vocabulary.tfidf(encoded.ngrams)
        layers = encoded.embeddings - self.mean
        layers /= self.scale
        # A copy, as a view would keep all layers' embeddings in memory.
        sentence = encoded.embeddings[:, :, 0].reshape(len(encoded), -1).copy()
        return Features(sentence, layers, tfidf)
