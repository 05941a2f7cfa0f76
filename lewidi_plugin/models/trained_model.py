"""A predictor that was trained on one control's votes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import BaseModel, Field

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.errors import ModelError
from lewidi_plugin.models.examples import FOLDS
from lewidi_plugin.models.model_file import Arrays, pack, unpacked
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.models.predictors.ensemble import Ensemble, majority
from lewidi_plugin.models.predictors.pooled import Pooled
from lewidi_plugin.models.text.encoders import load_encoder
from lewidi_plugin.models.text.features import Features, Featuriser, Reading
from lewidi_plugin.models.text.ngrams import MAX_FIELDS, count_ngrams
from lewidi_plugin.models.text.vectors import VectorCache, digest
from lewidi_plugin.settings import NO_ENCODER

#: Members × texts × labels that are in memory at once.
_CELLS_AT_ONCE = 4_000_000

#: A hard label has the highest probability ÷ rate to this power. At 0, rare labels are hardly
#: ever proposed. Chosen by cross-validated macro-F1 on the benchmark's train splits.
RARE_LABEL_BOOST = 0.3

Part = TypeVar("Part", Featuriser, Pooled, Ensemble)


class Header(BaseModel):
    predictor: Literal["pooled", "single", "ensemble"]
    #: Equal for equal votes and settings.
    version: str
    control: str
    #: For a multiple choice, its options.
    labels: tuple[str, ...] = Field(min_length=1)
    multiple: bool
    encoder: str
    encoder_checksum: str
    fields: int = Field(ge=1, le=MAX_FIELDS)
    text_fields: tuple[str, ...]
    members: tuple[str, ...] = Field(min_length=1)
    #: Each member's part in a prediction, and each group's members by their place.
    shares: tuple[float, ...]
    groups: dict[str, tuple[int, ...]]
    #: The mean soft label of the items that it learnt from.
    rates: tuple[Annotated[float, Field(gt=0, le=1)], ...]
    #: The digest of the text of each item that it learnt from.
    items: dict[str, str]


@dataclass(frozen=True)
class Model:
    header: Header
    featuriser: Featuriser
    #: The first is fitted on all votes, and each further one without a fold of the texts.
    fits: Sequence[Pooled | Ensemble]
    #: For each of the header's items, the soft label from the fit that did not see it.
    out_of_fold: Floats

    @property
    def version(self) -> str:
        return self.header.version

    def load(self) -> None:
        if encoder_checksum(self.header.encoder) != self.header.encoder_checksum:
            raise ModelError(
                f"The encoder {self.header.encoder} has changed since training. Train again."
            )

    def predict(
        self,
        texts: Sequence[str],
        cache: VectorCache | None = None,
        *,
        unseen_as: Sequence[str] | None = None,
        per_member: bool = False,
    ) -> Prediction:
        self.load()
        header = self.header
        if not texts:
            return Prediction.likeliest(header.labels, self.out_of_fold[:0], header.multiple)
        reading = Reading.of(texts, header.encoder, header.fields, cache)
        chosen = np.zeros(len(texts), dtype=int)
        for row, item in enumerate(unseen_as or ()):
            if (text := header.items.get(item) or digest(texts[row])) in self._learnt:
                chosen[row] = int(text, 16) % FOLDS + 1
        return self.apply(self.featuriser.features(reading), chosen, per_member)

    def apply(self, features: Features, chosen: Ints, per_member: bool = False) -> Prediction:
        """Predict each row with the fit that is chosen for it."""
        header, shares = self.header, self._shares
        soft, votes = np.zeros((len(chosen), len(header.labels))), np.zeros_like(chosen)
        members = np.zeros((len(shares) if per_member else 0, *soft.shape))
        for fit, rows in self._batches(chosen):
            own = fit.members(
                features if len(rows) == len(chosen) else features.rows(rows), header.multiple
            )
            soft[rows] = (shares @ own.reshape(len(shares), -1)).reshape(len(rows), -1)
            members[:, rows] = own[: len(members)]
            if isinstance(fit, Ensemble):
                votes[rows] = majority(own, shares, soft[rows])
        hard = votes if header.predictor == "ensemble" else self.decide(soft)
        prediction = Prediction(header.labels, soft, hard)
        if not per_member:
            return prediction
        groups = {
            name: np.average(members[list(own)], axis=0, weights=shares[list(own)])
            for name, own in header.groups.items()
        }
        named = dict(zip(header.members, members, strict=True))
        return replace(prediction, members=named, groups=groups)

    def decide(self, soft: Floats) -> Ints:
        rates = np.array(self.header.rates)
        merit = soft / rates**RARE_LABEL_BOOST
        if self.header.multiple:
            return np.asarray(merit * (1 - rates) ** RARE_LABEL_BOOST > 1 - soft, dtype=int)
        return np.asarray(merit.argmax(axis=1))

    def _batches(self, chosen: Ints) -> Iterator[tuple[Pooled | Ensemble, Ints]]:
        size = max(1, _CELLS_AT_ONCE // (len(self.header.members) * len(self.header.labels)))
        for number in set(chosen.tolist()):
            rows = np.flatnonzero(chosen == number)
            for start in range(0, len(rows), size):
                yield self.fits[number], rows[start : start + size]

    @cached_property
    def _shares(self) -> Floats:
        return np.array(self.header.shares)

    @cached_property
    def _learnt(self) -> frozenset[str]:
        return frozenset(self.header.items.values())

    def to_bytes(self) -> bytes:
        parts = {"featuriser": self.featuriser} | dict(enumerate(self.fits))
        arrays = {f"{k}.{name}": a for k, part in parts.items() for name, a in vars(part).items()}
        return pack(self.header.model_dump(), arrays | {"out_of_fold": self.out_of_fold})

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        with unpacked(stored) as parts:
            return cls.from_parts(*parts)

    @classmethod
    def from_parts(cls, plain: dict[str, Any], arrays: Arrays) -> Self:
        header = Header.model_validate(plain)
        fits: list[Pooled | Ensemble] = [
            _part(Ensemble, n, arrays)
            if header.predictor == "ensemble"
            else _part(Pooled, n, arrays)
            for n in range(FOLDS + 1)
        ]
        model = cls(header, _part(Featuriser, "featuriser", arrays), fits, arrays["out_of_fold"])
        model._try_out()
        return model

    def _try_out(self) -> None:
        """Raises unless the parts fit each other, so that a file from anywhere is safe to use."""
        header, count = self.header, len(self.fits)
        blank = np.zeros((count, *self.featuriser.mean.shape), dtype=np.float32)
        reading = Reading(blank, count_ngrams([["a"] * count] * header.fields))
        with np.errstate(divide="raise", invalid="raise"):
            soft = self.apply(self.featuriser.features(reading), np.arange(count), True).soft
        folds = [int(text, 16) for text in header.items.values()]
        if not np.isfinite(soft).all() or self.out_of_fold.shape != (len(folds), soft.shape[1]):
            raise ValueError


def encoder_checksum(name: str) -> str:
    return "" if name == NO_ENCODER else load_encoder(name).checksum


def _part(kind: type[Part], prefix: object, arrays: Arrays) -> Part:
    return kind(*(arrays[f"{prefix}.{part.name}"] for part in fields(kind)))
