"""What a compared model gets to see of the votes, one fold at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import joblib
import numpy as np

from lewidi_plugin.data.arrays import Floats, Ints, Mask
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.kinds.choices.results import ChoiceAnalysis
from lewidi_plugin.models.learners import Learner
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.models.text.features import (
    EncodedTexts,
    Features,
    Featuriser,
    embed_texts,
    encode_texts,
)
from lewidi_plugin.models.text.vectors import VectorCache, text_keys
from lewidi_plugin.models.training import usual_fields
from lewidi_plugin.settings import Settings

EVALUATION_FOLDS = 10
GRID_NGRAMS = 20_000

FeatureKind = Literal["TF-IDF", "embeddings"]


class TooLittleDataError(Exception):
    """A model cannot learn from a fold. It says why."""


@dataclass(frozen=True)
class FitJob:
    """What one classifier learns from: some rows of the training items, and their labels."""

    learner: Learner
    features: FeatureKind
    rows: Ints
    labels: Ints

    @property
    def key(self) -> object:
        labels = self.labels.astype(int)
        return self.learner, self.features, self.rows.astype(int).tobytes(), labels.tobytes()


def assign_folds(votes: Votes, folds: int) -> Ints:
    """Each item's fold. Different texts are dealt out label by label, and copies go together."""
    _, first_copy, text = np.unique(text_keys(votes.text), return_index=True, return_inverse=True)
    by_label = np.argsort(votes.counts[first_copy].argmax(axis=1), kind="stable")
    fold_of_text: Ints = np.argsort(by_label) % folds
    return fold_of_text[text]


class Corpus:
    """All items' texts. They are encoded once, whatever number of folds and models read them."""

    def __init__(self, texts: Sequence[str], cache: VectorCache | None) -> None:
        self.texts = texts
        self.cache = cache
        self._encoded: dict[tuple[str, int], EncodedTexts] = {}

    def encoded(self, encoder: str, fields: int) -> EncodedTexts:
        if (encoder, fields) not in self._encoded:
            self._encoded[encoder, fields] = self._encode(encoder, fields)
        return self._encoded[encoder, fields]

    def _encode(self, encoder: str, fields: int) -> EncodedTexts:
        # The n-grams are the same whatever the encoder.
        for (_, known_fields), known in self._encoded.items():
            if known_fields == fields:
                embeddings = embed_texts(self.texts, encoder, fields, self.cache)
                return EncodedTexts(self.texts, embeddings, known.ngrams)
        return encode_texts(self.texts, encoder, fields, self.cache)


class Fold:
    """The votes outside the fold, to learn from, and the texts in it, to predict."""

    def __init__(
        self, analysis: ChoiceAnalysis, held: Mask, settings: Settings, corpus: Corpus
    ) -> None:
        self.analysis = analysis
        self.settings = settings
        self.corpus = corpus
        #: The codes of the items outside the fold, and of those in it.
        self.train_items = np.flatnonzero(~held)
        self.test_items = np.flatnonzero(held)
        self.votes = analysis.votes.of_items(~held)
        self.texts = [corpus.texts[item] for item in self.test_items.tolist()]
        self._learnt: dict[object, Floats] = {}

    def learn(self, jobs: Sequence[FitJob], processes: int = 1) -> list[Floats]:
        """The fold's soft labels from each job. Models that share one, as ensembles do, share
        its fit."""
        new = {job.key: job for job in jobs if job.key not in self._learnt}
        fits = joblib.Parallel(processes, max_nbytes=None)(map(self._fitting, new.values()))
        self._learnt.update(zip(new, fits, strict=True))
        return [self._learnt[job.key] for job in jobs]

    def prediction(self, soft: Floats) -> Prediction:
        labels = self.votes.label_set
        return Prediction.likeliest(labels.columns, soft, labels.is_multiple)

    def _fitting(self, job: FitJob) -> object:
        is_tfidf = job.features == "TF-IDF"
        kept, held = (own.tfidf if is_tfidf else own.sentence for own in self._features)
        labels = len(self.votes.labels)
        return joblib.delayed(job.learner)(kept[job.rows], job.labels, labels, held)

    @cached_property
    def _features(self) -> tuple[Features, Features]:
        """Outside the fold and in it. The vocabulary is fitted outside."""
        encoded = self.corpus.encoded(self.settings.encoder, usual_fields(self.votes.text))
        kept = encoded.rows(self.train_items)
        featuriser = Featuriser.fit(kept, GRID_NGRAMS)
        return featuriser.features(kept), featuriser.features(encoded.rows(self.test_items))
