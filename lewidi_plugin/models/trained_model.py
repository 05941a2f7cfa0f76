"""A model that a predictor trained on one control's votes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.data.labels import LabelSet
from lewidi_plugin.models.examples import ALL_VOTES, FOLDS, fits_without, fold_of
from lewidi_plugin.models.header import Header
from lewidi_plugin.models.linear.linear_fit import LinearFit
from lewidi_plugin.models.linear.regression import Link
from lewidi_plugin.models.model_file import Arrays, pack, unpacked
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.models.predictor import Fit, Predictor, favouring_rare_labels
from lewidi_plugin.models.predictors import predictor_named
from lewidi_plugin.models.ruling_shift import RulingShift
from lewidi_plugin.models.text.encoders import require_same_encoder
from lewidi_plugin.models.text.features import EncodedTexts, Features, Featuriser, encode_texts
from lewidi_plugin.models.text.ngrams import count_ngrams
from lewidi_plugin.models.text.vectors import VectorCache

#: Members × texts × labels that are in memory at once.
_CELLS_AT_ONCE = 4_000_000

Part = TypeVar("Part", bound=Featuriser | Fit | RulingShift)


@dataclass(frozen=True)
class TrainedModel:
    header: Header
    featuriser: Featuriser
    #: The first is fitted on all votes, and each further one without a fold of the texts.
    fits: Sequence[Fit]
    #: For each of the header's items, the soft label from the fit that did not see it.
    out_of_fold: Floats
    #: If it has learnt from rulings: how, and the hard labels that go with `out_of_fold`.
    rulings: RulingShift | None = None
    ruled_out_of_fold: Ints | None = None

    @property
    def held_out(self) -> Prediction:
        """For each of the header's items, from the fit that did not see it."""
        hard = self.ruled_out_of_fold
        if hard is None:
            hard = favouring_rare_labels(self.header, self.out_of_fold)
        return Prediction(self.header.labels, self.out_of_fold, hard)

    @property
    def version(self) -> str:
        return self.header.version

    def load(self) -> None:
        require_same_encoder(self.header.encoder, self.header.encoder_checksum)
        self.fits[ALL_VOTES].load()

    def predict(
        self,
        texts: Sequence[str],
        cache: VectorCache | None = None,
        *,
        unseen_as: Sequence[str] | None = None,
        per_member: bool = False,
    ) -> Prediction:
        fit_of_row = self.fits_without(texts, unseen_as) if unseen_as else None
        return self.predict_by(texts, fit_of_row, cache, per_member)

    def fits_without(self, texts: Sequence[str], items: Sequence[str]) -> Ints:
        """For each text, the place of a fit that has not learnt from it. 0 is that of all votes."""
        return fits_without(texts, items, self.header.items, self.header.spellings)

    def predict_by(
        self,
        texts: Sequence[str],
        fit_of_row: Ints | None,
        cache: VectorCache | None,
        per_member: bool = False,
    ) -> Prediction:
        self.load()
        header = self.header
        if not texts:
            return Prediction.likeliest(header.labels, self.out_of_fold[:0], header.multiple)
        if fit_of_row is None:
            fit_of_row = np.full(len(texts), ALL_VOTES)
        encoded = encode_texts(texts, header.encoder, header.fields, cache)
        return self.apply(self.featuriser.features(encoded), fit_of_row, per_member)

    def predict_encoded(self, encoded: EncodedTexts) -> Prediction:
        """For new texts that the caller has encoded already."""
        return self.apply(self.featuriser.features(encoded), np.full(len(encoded), ALL_VOTES))

    def apply(self, features: Features, fit_of_row: Ints, per_member: bool = False) -> Prediction:
        """Predict each row with the fit whose place is given for it."""
        header = self.header
        weights = self._member_weights
        soft = np.zeros((len(fit_of_row), len(header.labels)))
        hard = np.zeros(soft.shape if header.multiple else len(soft), dtype=int)
        members = np.zeros((len(weights), *soft.shape)) if per_member else None
        for fit, rows in self._batches(fit_of_row):
            batch = features if len(rows) == len(soft) else features.rows(rows)
            own = self.fits[fit].members(batch, header.multiple)
            soft[rows] = (weights @ own.reshape(len(weights), -1)).reshape(len(rows), -1)
            if self.rulings is None:
                hard[rows] = self._predictor.hard_labels(header, own, soft[rows])
            else:
                ruled = self.rulings.shifted(soft[rows], batch, fit, header.multiple)
                hard[rows] = favouring_rare_labels(header, ruled)
            if members is not None:
                members[:, rows] = own
        if members is None:
            return Prediction(header.labels, soft, hard)
        groups = {
            name: np.average(members[list(places)], axis=0, weights=weights[list(places)])
            for name, places in header.groups.items()
        }
        by_name = dict(zip(header.members, members, strict=True))
        return Prediction(header.labels, soft, hard, members=by_name, groups=groups)

    def to_bytes(self) -> bytes:
        arrays = _arrays_of("featuriser", self.featuriser)
        for number, fit in enumerate(self.fits):
            arrays |= _arrays_of(str(number), fit)
        arrays["out_of_fold"] = self.out_of_fold
        if self.rulings is not None and self.ruled_out_of_fold is not None:
            arrays |= _arrays_of("rulings", self.rulings)
            arrays["ruled_out_of_fold"] = self.ruled_out_of_fold
        return pack(self.header.model_dump(), arrays)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        with unpacked(stored) as (header, arrays):
            return cls.from_parts(header, arrays)

    @classmethod
    def from_parts(cls, header_fields: dict[str, Any], arrays: Arrays) -> Self:
        header = Header.model_validate(header_fields)
        fit_type = predictor_named(header.predictor).fit_type
        model = cls(
            header=header,
            featuriser=_from_arrays(Featuriser, "featuriser", arrays),
            fits=[_from_arrays(fit_type, str(number), arrays) for number in range(FOLDS + 1)],
            out_of_fold=arrays["out_of_fold"],
        )
        if "ruled_out_of_fold" in arrays:
            rulings = _from_arrays(RulingShift, "rulings", arrays)
            model = replace(model, rulings=rulings, ruled_out_of_fold=arrays["ruled_out_of_fold"])
        model._try_out()
        return model

    def _try_out(self) -> None:
        """Raises unless the parts fit each other, so that a file from anywhere is safe to use."""
        header = self.header
        rows = len(self.fits)
        encoded = EncodedTexts(
            # Blank, so that no large model is loaded to read them.
            texts=[""] * rows,
            embeddings=np.zeros((rows, *self.featuriser.mean.shape), dtype=np.float32),
            ngrams=count_ngrams([["a"] * rows] * header.fields),
        )
        with np.errstate(divide="raise", invalid="raise"):
            features = self.featuriser.features(encoded)
            soft = self.apply(features, np.arange(rows), per_member=True).soft
            favouring_rare_labels(header, soft)
        folds = [fold_of(text_digest) for text_digest in header.items.values()]
        if not np.isfinite(soft).all() or self.out_of_fold.shape != (len(folds), soft.shape[1]):
            raise ValueError

    def _batches(self, fit_of_row: Ints) -> Iterator[tuple[int, Ints]]:
        size = max(1, _CELLS_AT_ONCE // (len(self.header.members) * len(self.header.labels)))
        for number in set(fit_of_row.tolist()):
            rows = np.flatnonzero(fit_of_row == number)
            for start in range(0, len(rows), size):
                yield number, rows[start : start + size]

    @cached_property
    def _predictor(self) -> Predictor:
        return predictor_named(self.header.predictor)

    @cached_property
    def _member_weights(self) -> Floats:
        return np.array(self.header.shares)


def _arrays_of(prefix: str, part: Featuriser | Fit | RulingShift) -> Arrays:
    return {f"{prefix}.{array.name}": getattr(part, array.name) for array in fields(part)}


def _from_arrays(kind: type[Part], prefix: str, arrays: Arrays) -> Part:
    named: dict[str, Any] = {array.name: arrays[f"{prefix}.{array.name}"] for array in fields(kind)}
    return kind(**named)


def suits(model: TrainedModel, labels: LabelSet) -> bool:
    """Whether it was trained for these labels, in this order, as this kind of choice and scale."""
    header, fit = model.header, model.fits[0]
    if (header.labels, header.multiple) != (labels.columns, labels.is_multiple):
        return False
    # The scale shapes a fit only through its basis. A fit without one is the same on any scale.
    if not isinstance(fit, LinearFit):
        return True
    basis = Link.of(labels).basis
    return fit.basis.shape == basis.shape and np.allclose(fit.basis, basis, atol=1e-5)
