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
from lewidi_plugin.models.text.ngrams import Counts, Vocabulary, count_ngrams
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.settings import NO_ENCODER

Matrix = Floats | sparse.csr_array

SKETCH_WIDTH = 256


@dataclass(frozen=True)
class Reading:
    """What is known of texts before anything is fitted."""

    #: Texts × fields × layers × width. Without an encoder the width is 0.
    embeddings: Floats
    counts: Counts

    @classmethod
    def of(cls, texts: Sequence[str], encoder: str, fields: int, cache: VectorCache | None) -> Self:
        split = [split_fields(text, fields) for text in texts]
        embeddings: Floats = np.zeros((len(texts) * fields, 1, 0), dtype=np.float32)
        if encoder != NO_ENCODER:
            embeddings = load_encoder(encoder).encode([f for own in split for f in own], cache)
        shape = (len(texts), fields, *embeddings.shape[1:])
        return cls(embeddings.reshape(shape), count_ngrams(list(zip(*split, strict=True))))


@dataclass(frozen=True)
class Features:
    #: Each field's sentence embedding, side by side.
    sentence: Floats
    #: Texts × fields × layers × width, standardised so that a field has a length of about 1.
    layers: Floats
    tfidf: sparse.csr_array

    @property
    def dense(self) -> Floats:
        return self.layers.reshape(len(self.layers), -1)

    @cached_property
    def compact(self) -> Floats:
        """A few hundred columns that sum up the rest: enough for one person's deviations."""
        text = np.repeat(np.arange(len(self.layers)), np.diff(self.tfidf.indptr))
        turn, column = np.divmod(self.tfidf.indices, SKETCH_WIDTH)
        signed = np.where(turn % 2, -self.tfidf.data, self.tfidf.data)
        sketch = cross_tabulate(text, column, (len(self.layers), SKETCH_WIDTH), signed)
        both = np.hstack([self.layers.sum(axis=(1, 2)), sketch], dtype=np.float32)
        return both / np.float32(np.sqrt(self.layers.shape[1]))

    def rows(self, rows: Ints) -> "Features":
        return Features(self.sentence[rows], self.layers[rows], self.tfidf[rows])


@dataclass(frozen=True)
class Featuriser:
    """What the training texts decide, whatever their labels."""

    mean: Floats
    scale: Floats
    keys: Ints
    idf: Floats

    @classmethod
    def fit(cls, reading: Reading, most_ngrams: int) -> Self:
        embeddings, vocabulary = reading.embeddings, Vocabulary.of(reading.counts, most_ngrams)
        _, _, layers, width = embeddings.shape
        scale = (embeddings.std(axis=0) + 1e-3) * np.float32(np.sqrt(layers * width))
        return cls(embeddings.mean(axis=0), scale, vocabulary.keys, vocabulary.idf)

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.keys, self.idf)

    def features(self, reading: Reading) -> Features:
        embeddings = reading.embeddings
        return Features(
            embeddings[:, :, 0].reshape(len(embeddings), -1),
            (embeddings - self.mean) / self.scale,
            self.vocabulary.tfidf(reading.counts),
        )
