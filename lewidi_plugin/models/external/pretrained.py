"""A ready model acting as an annotator, with its labels turned into a control's."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from lewidi_plugin.data.arrays import MISSING, Floats, shares
from lewidi_plugin.data.names import Spelling, comparable
from lewidi_plugin.data.texts import split_fields
from lewidi_plugin.errors import ModelError, listing
from lewidi_plugin.models.external.classifiers import Classifier
from lewidi_plugin.models.external.masking import mask
from lewidi_plugin.models.hub import Loaded
from lewidi_plugin.models.model_file import pack, unpacked
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.models.predictors import NO_TRAINING
from lewidi_plugin.models.text.vectors import MAX_CHARACTERS, VectorCache, digest, vectors
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.settings import Settings

REGARD_MODEL = "sasha/regardv3"
REGARD_LABELS = frozenset({"negative", "neutral", "positive", "other"})


def _load(name: str) -> Classifier | TrainedModel:
    path = Path(name).expanduser()
    return TrainedModel.from_bytes(path.read_bytes()) if path.is_file() else Classifier(name)


load_pretrained = Loaded(
    "pretrained model",
    _load,
    'Set `pretrained` to another classifier, to a folder that holds it, or to "none".',
)


class Pretrained(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    labels: tuple[str, ...] = Field(min_length=1)
    multiple: bool = False
    label_map: Mapping[str, str] = {}
    mask_terms: tuple[str, ...] = ()
    hypothesis: str = "{}"

    @classmethod
    def chosen(
        cls, settings: Settings, labels: Sequence[str], multiple: bool = False
    ) -> Self | None:
        name = settings.pretrained
        if (
            name is None
            and {comparable(label) for label in labels} == REGARD_LABELS
            and not multiple
        ):
            name = REGARD_MODEL
        if name is None or name.lower() == "none" or not labels:
            return None
        return cls(
            name=name,
            labels=tuple(labels),
            multiple=multiple,
            label_map=settings.label_map,
            mask_terms=tuple(settings.mask_terms),
            hypothesis=settings.hypothesis,
        )

    @property
    def version(self) -> str:
        return self.name

    def load(self) -> None:
        self.predict([])

    def predict(
        self,
        texts: Sequence[str],
        cache: VectorCache | None = None,
        *,
        unseen_as: Sequence[str] | None = None,
        per_member: bool = False,
    ) -> Prediction:
        model = load_pretrained(self.name)
        if isinstance(model, TrainedModel):
            # Its item ids are another source's, so only the text tells what it has seen.
            theirs = model.predict(texts, cache, unseen_as=[""] * len(texts)).soft
            names: Sequence[str] = model.header.labels
        else:
            names, theirs = self._classify(model, texts, cache)
        soft: Floats = theirs.reshape(len(texts), len(names)) @ self._to_ours(names)
        soft = np.minimum(soft, 1) if self.multiple else shares(soft)
        return Prediction.likeliest(self.labels, soft, self.multiple)

    def label(
        self, items: Sequence[str], texts: Sequence[str], cache: VectorCache | None = None
    ) -> dict[str, str]:
        """Its vote on each item that has a text."""
        readable = {item: text for item, text in zip(items, texts, strict=True) if text.strip()}
        codes = self.predict(list(readable.values()), cache).soft.argmax(axis=1)
        return {item: self.labels[code] for item, code in zip(readable, codes, strict=True)}

    def to_bytes(self) -> bytes:
        return pack({"predictor": NO_TRAINING, **self.model_dump()}, {})

    def _classify(
        self, model: Classifier, texts: Sequence[str], cache: VectorCache | None
    ) -> tuple[Sequence[str], Floats]:
        masked = [mask(split_fields(t[:MAX_CHARACTERS], 2)[0], self.mask_terms) for t in texts]
        if model.entailment is None or "entailment" in map(comparable, self.labels):
            self._to_ours(model.labels)
            return model.labels, vectors(model.version, model.probabilities, masked, cache)
        described = {comparable(label) for label in self.label_map.values()}
        names = [*self.label_map, *(k for k in self.labels if comparable(k) not in described)]
        hypotheses = [self.hypothesis.replace("{}", name) for name in names]
        compute = partial(model.zero_shot, hypotheses=hypotheses, multiple=self.multiple)
        version = f"{model.version} {digest(ascii([self.multiple, *map(digest, hypotheses)]))}"
        return names, vectors(version, compute, masked, cache)

    def _to_ours(self, theirs: Sequence[str]) -> Floats:
        renamed = {comparable(label): ours for label, ours in self.label_map.items()}
        codes = [
            Spelling(self.labels).code(renamed.get(comparable(label), label)) for label in theirs
        ]
        if unmatched := [t for t, code in zip(theirs, codes, strict=True) if code == MISSING]:
            raise ModelError(
                f"The pretrained model {self.name} gives {listing(unmatched)}, which is not among "
                f"{listing(self.labels)}. Map each of its labels to one of those in `label_map`."
            )
        return np.eye(len(self.labels))[codes]


def read_model(stored: bytes) -> TrainedModel | Pretrained:
    """Whatever `lewidi train` wrote."""
    with unpacked(stored) as (header, arrays):
        if header["predictor"] == NO_TRAINING:
            return Pretrained.model_validate(header)
        return TrainedModel.from_parts(header, arrays)
