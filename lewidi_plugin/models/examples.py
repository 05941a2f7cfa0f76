"""What a predictor learns from: the votes on items that have a text."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.data.arrays import MISSING, Floats, Ints, row_sums
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.models.text.vectors import digest

FOLDS = 5


@dataclass(frozen=True)
class Examples:
    votes: Votes
    #: The codes of the items, one for each row of the features.
    items: Ints
    #: For each vote, its row, member and label. The votes of people who are no members have -1.
    row: Ints
    member: Ints
    label: Ints
    members: tuple[str, ...]
    #: For each member, their group and their `weights` setting. The pretrained model's group is -1.
    group: Ints
    weight: Floats

    @classmethod
    def of(cls, votes: Votes, least_votes: int = 1) -> Self:
        """People with `least_votes` are members, and so is a model with a label for each item."""
        readable = np.array([bool(text.strip()) for text in votes.text], dtype=bool)
        readable &= row_sums(votes.counts) > 0
        usable, items = votes.where(readable[votes.item]), np.flatnonzero(readable)
        sizes = np.bincount(usable.annotator + 1, minlength=len(votes.annotators) + 1)[1:]
        people = np.flatnonzero(sizes >= least_votes)
        code = np.full(len(sizes) + 1, MISSING)
        code[people] = np.arange(len(people))
        row, member = np.searchsorted(items, usable.item), code[usable.annotator]
        label, names = usable.label, tuple(votes.annotators[person] for person in people)
        group, weight = votes.team.group_codes[people], votes.team.weights[people]
        if votes.pretrained is not None and len(people):
            label = np.append(label, votes.pretrained[items])
            row = np.append(row, np.arange(len(items)))
            member = np.append(member, np.full(len(items), len(people)))
            names, group = (*names, PRETRAINED_ANNOTATOR), np.append(group, MISSING)
            weight = np.append(weight, 1.0)
        return cls(votes, items, row, member, label, names, group, weight)

    @cached_property
    def texts(self) -> list[str]:
        return [self.votes.text[item] for item in self.items]

    @cached_property
    def digests(self) -> list[str]:
        return [digest(text) for text in self.texts]

    @cached_property
    def fold(self) -> Ints:
        """For each row. It goes by the text, so that copies of one are held out together."""
        return np.array([int(text, 16) % FOLDS for text in self.digests], dtype=int)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.member + 1, minlength=len(self.members) + 1)[1:]

    def shares(self, *, by_votes: bool) -> Floats:
        """Each member's part in a prediction. Groups get the same, and the pretrained model
        1/(n+1) beside n people. Within a group people count once, or as often as they voted."""
        human = self.group != MISSING
        group, weight = self.group[human], (self.weight * (self.sizes if by_votes else 1))[human]
        shares = np.full(len(human), 1 / max(len(human), 1))
        within = weight / np.bincount(group, weight)[group]
        shares[human] *= within * human.sum() / max(len(np.unique(group)), 1)
        return shares
