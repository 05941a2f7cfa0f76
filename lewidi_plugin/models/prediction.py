"""What every model can do, and what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints
from lewidi_plugin.data.labels import WrittenLabel
from lewidi_plugin.models.text.vectors import VectorCache


@dataclass(frozen=True)
class Prediction:
    labels: tuple[str, ...]
    #: Texts × labels. For a multiple choice, texts × options: the chance of a tick.
    soft: Floats
    #: Label codes. For a multiple choice, texts × options of 0 and 1. -1 where it abstains.
    hard: Ints
    #: The soft labels of each member and of each group, where they were asked for.
    members: Mapping[str, Floats] = field(default_factory=dict)
    groups: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def likeliest(cls, labels: tuple[str, ...], soft: Floats, multiple: bool) -> Self:
        hard = (soft > 0.5).astype(int) if multiple else soft.argmax(axis=1)
        return cls(labels, soft, hard)

    @property
    def is_multiple(self) -> bool:
        return self.hard.ndim > 1

    def abstains(self, row: int) -> bool:
        return bool(np.any(self.hard[row] == MISSING))

    def label(self, row: int) -> WrittenLabel:
        if not self.is_multiple:
            return self.labels[int(self.hard[row])]
        return [self.labels[option] for option in np.flatnonzero(self.hard[row])]

    def score(self, row: int) -> float:
        """The hard label's probability; for a multiple choice, that of its least sure option."""
        soft, hard = self.soft[row], self.hard[row]
        if self.is_multiple:
            return float(np.where(hard, soft, 1 - soft).min())
        return float(soft[hard])


class Model(Protocol):
    """A trained model or a pretrained one."""

    @property
    def version(self) -> str: ...

    def load(self) -> None:
        """Load what predicting needs, which takes seconds the first time."""

    def predict(
        self,
        texts: Sequence[str],
        cache: VectorCache | None = None,
        *,
        unseen_as: Sequence[str] | None = None,
        per_member: bool = False,
    ) -> Prediction:
        """Given the texts' item ids in `unseen_as`, no text is predicted from its own votes."""

    def to_bytes(self) -> bytes: ...
