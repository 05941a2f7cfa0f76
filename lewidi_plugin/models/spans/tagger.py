"""A model that has learnt to mark spans: a logistic regression for each token's tag."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, Field

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.models.examples import ALL_VOTES, FOLDS, fits_without
from lewidi_plugin.models.linear.regression import probabilities
from lewidi_plugin.models.model_file import Arrays, pack
from lewidi_plugin.models.spans.features import COLUMNS, Tokens
from lewidi_plugin.models.spans.tags import SpanPrediction, marked
from lewidi_plugin.models.text.encoders import require_same_encoder
from lewidi_plugin.models.text.vectors import VectorCache

#: What its file has in the place of a predictor's name.
TAGGER = "tagger"
#: People miss more spans than they make up, and a wrong one is deleted sooner than a missing one
#: is drawn. So a token is marked from a chance of about 0.3.
READINESS = 0.9


class TaggerHeader(BaseModel):
    predictor: str = TAGGER
    #: Equal for equal votes and settings.
    version: str
    control: str
    labels: tuple[str, ...] = Field(min_length=1)
    encoder: str
    encoder_checksum: str
    #: As in `Header`.
    items: dict[str, str]
    spellings: dict[str, str]
    #: The exact F1 between the votes and the spans of the fits that did not see them.
    held_out_f1: float = 0.0


@dataclass(frozen=True)
class Tagger:
    header: TaggerHeader
    #: The columns of the traits that it knows.
    columns: Ints
    #: Fits × (those columns, the encoder's width, and a constant) × tags. The first is fitted on
    #: all votes, and each further one without a fold of the texts.
    weights: Floats

    @property
    def version(self) -> str:
        return self.header.version

    def load(self) -> None:
        require_same_encoder(self.header.encoder, self.header.encoder_checksum)

    def predict(
        self,
        texts: Sequence[str],
        cache: VectorCache | None = None,
        *,
        unseen_as: Sequence[str] | None = None,
    ) -> SpanPrediction:
        self.load()
        header, fits = self.header, [ALL_VOTES] * len(texts)
        if unseen_as:
            fits = fits_without(texts, unseen_as, header.items, header.spellings).tolist()
        return SpanPrediction.of(
            self.mark(text, Tokens.of(text, header.encoder), fit)
            for text, fit in zip(texts, fits, strict=True)
        )

    def mark(self, text: str, tokens: Tokens, fit: int) -> tuple[list[dict[str, Any]], float]:
        weights, known = self.weights[fit], len(self.columns)
        # Only the rows of the traits that occur are touched, so that a short text is quick.
        traits = tokens.traits
        row = self.columns.searchsorted(traits.indices).clip(max=known - 1)
        values = traits.data * (self.columns[row] == traits.indices)
        own = type(traits)((values, row, traits.indptr), (traits.shape[0], known))
        logits = own @ weights[:known] + tokens.vectors @ weights[known:-1] + weights[-1]
        soft = probabilities(logits, multiple=False)
        return marked(text, tokens.offsets, soft, self.header.labels, READINESS)

    def to_bytes(self) -> bytes:
        return pack(self.header.model_dump(), {"columns": self.columns, "weights": self.weights})

    @classmethod
    def from_parts(cls, header_fields: dict[str, Any], arrays: Arrays) -> Self:
        """Raises unless the parts fit each other, so that a file from anywhere is safe to use."""
        model = cls(
            TaggerHeader.model_validate(header_fields), arrays["columns"], arrays["weights"]
        )
        fits, rows, tags = model.weights.shape
        is_whole = (fits, tags) == (FOLDS + 1, 2 * len(model.header.labels) + 1)
        if not (
            is_whole
            and np.isfinite(model.weights).all()
            and 0 < len(model.columns) < min(rows, COLUMNS + 1)
        ):
            raise ValueError
        if model.columns.ndim != 1 or not all(
            int(one, 16) >= 0 for one in model.header.items.values()
        ):
            raise ValueError
        return model
