"""A model annotator's labels. They stand beside the votes, and count in none of their figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask
from lewidi_plugin.data.labels import Answer, label_name
from lewidi_plugin.data.names import as_number
from lewidi_plugin.data.votes import Votes


@dataclass(frozen=True)
class ModelLabels:
    #: The control's labels, and after them any others that the model gave.
    names: tuple[str, ...]
    #: For each item, its label's place in `names`, or -1. It is that of a vote for the same label.
    label: Ints
    #: How often a chat model refused, or answered with none of the labels.
    no_vote: int = 0

    @classmethod
    def of(cls, votes: Votes, answer_by_item: Mapping[str, Answer], no_vote: int = 0) -> Self:
        given = [answer_by_item.get(item) for item in votes.items]
        answers = [answer for answer in dict.fromkeys(given) if answer is not None]
        names = list(votes.labels)
        code_of: dict[Answer | None, int] = {None: MISSING}
        for answer, code in zip(answers, votes.label_set.codes(answers), strict=True):
            code_of[answer] = len(names) if code == MISSING else code
            if code == MISSING:
                names.append(answer if isinstance(answer, str) else label_name(sorted(answer)))
        return cls(tuple(names), np.array([code_of[answer] for answer in given], int), no_vote)

    @cached_property
    def is_given(self) -> Mask:
        return np.asarray(self.label != MISSING)

    @cached_property
    def numbers(self) -> Floats:
        """For each item, its label as a number. NaN where it has none, or that is no number."""
        by_label = np.array([*map(as_number, self.names), None], dtype=float)
        return by_label[self.label]


def predictions_field(version: str, control: str) -> str:
    """The data field in which a source holds its stored predictions of a version."""
    return f"predictions:{version}:{control}"
