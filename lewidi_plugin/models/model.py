"""A trained predictor for one control, and its file format.

A model file is safetensors: the ensembles' arrays, and a JSON header with the rest.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel

from lewidi_plugin.arrays import Floats, Ints
from lewidi_plugin.errors import InputError, ModelError
from lewidi_plugin.models.encoder import load_encoder
from lewidi_plugin.models.ensemble import Ensemble
from lewidi_plugin.models.pretrained import Pretrained
from lewidi_plugin.models.vectors import digest

FORMAT = 1
PRETRAINED_MEMBER = "(pretrained)"


class Header(BaseModel):
    format: int = FORMAT
    #: Equal for equal votes and settings.
    version: str
    control: str
    labels: tuple[str, ...]
    #: Set if the model is the predictor `pretrained`. The rest describes an ensemble.
    pretrained: Pretrained | None = None
    encoder: str = ""
    encoder_checksum: str = ""
    members: tuple[str, ...] = ()
    #: For each item and each text digest that it learnt from, the ensemble that did not.
    held_out_items: dict[str, int] = {}
    held_out_texts: dict[str, int] = {}


@dataclass(frozen=True)
class Prediction:
    soft: Floats
    hard: Ints
    #: Member → texts × labels.
    members: dict[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Model:
    header: Header
    #: The first is fitted on all votes. Each further one is fitted without a part of the items.
    ensembles: Sequence[Ensemble] = ()

    @classmethod
    def of_pretrained(cls, control: str, pretrained: Pretrained) -> Self:
        labels = pretrained.labels
        return cls(
            Header(version=pretrained.name, control=control, labels=labels, pretrained=pretrained)
        )

    def load(self) -> None:
        """Load what predicting needs, which takes seconds the first time."""
        if self.header.pretrained is not None:
            self.header.pretrained.load()
        elif load_encoder(self.header.encoder).checksum != self.header.encoder_checksum:
            raise ModelError(
                f"The encoder {self.header.encoder} has changed since training. Train again."
            )

    def predict(self, texts: Sequence[str], unseen_as: Sequence[str] | None = None) -> Prediction:
        """Given the texts' item ids in `unseen_as`, each is predicted by an ensemble that was
        fitted without that item's votes."""
        self.load()
        header = self.header
        if header.pretrained is not None:
            soft = header.pretrained.predict(texts)
            return Prediction(soft, soft.argmax(axis=1))
        embeddings = load_encoder(header.encoder).encode(texts)
        chosen = np.zeros(len(texts), dtype=int)
        for n, item in enumerate(unseen_as or ()):
            chosen[n] = header.held_out_items.get(item) or header.held_out_texts.get(
                digest(texts[n]), 0
            )
        members = np.zeros((len(header.members), len(texts), len(header.labels)))
        for n in np.unique(chosen):
            members[:, chosen == n] = self.ensembles[n].member_probabilities(
                embeddings[chosen == n]
            )
        soft, hard = self.ensembles[0].combine(members)
        return Prediction(soft, hard, dict(zip(header.members, members, strict=True)))

    def to_bytes(self) -> bytes:
        arrays = {
            f"{n}.{name}": array
            for n, ensemble in enumerate(self.ensembles)
            for name, array in vars(ensemble).items()
        }
        header = np.frombuffer(self.header.model_dump_json().encode(), dtype=np.uint8)
        return safetensors.numpy.save(arrays | {"header": header})

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        try:
            arrays = safetensors.numpy.load(stored)
            header = json.loads(arrays.pop("header").tobytes())
            newer = header["format"] > FORMAT
            if not newer:
                names = [part.name for part in fields(Ensemble)]
                ensembles = [
                    Ensemble(*(arrays[f"{n}.{name}"] for name in names))
                    for n in range(len(arrays) // len(names))
                ]
                return cls(Header.model_validate(header), ensembles)
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
            raise InputError("This is no lewidi model. Make one with `lewidi train`.") from None
        raise InputError("A newer lewidi wrote this model. Upgrade to read it.")
