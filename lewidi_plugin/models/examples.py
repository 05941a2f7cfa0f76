"""What a predictor learns from: the votes on items that have a text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lewidi_plugin.data.annotators import Annotator, Role
from lewidi_plugin.data.arrays import MISSING, Floats, Ints, shares
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.models.text.vectors import digest, text_keys

FOLDS = 5
#: The place of the fit of all votes. Those without each fold follow it.
ALL_VOTES = 0
MIN_TEXTS = 10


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
    #: For each member, their group's code and their weight. A model's group is -1.
    group: Ints
    weight: Floats

    @classmethod
    def of(cls, votes: Votes, least_votes: int = 1) -> Self:
        """People with `least_votes` are members, and so is each model in the team."""
        has_text = np.array([bool(text.strip()) for text in votes.text], dtype=bool)
        items = np.flatnonzero(has_text & (votes.sizes > 0))
        usable = votes.where(has_text[votes.item])
        people = np.flatnonzero(_count(usable.annotator, len(votes.annotators)) >= least_votes)
        member_of = np.full(len(votes.annotators) + 1, MISSING)
        member_of[people] = np.arange(len(people))
        examples = cls(
            votes=votes,
            items=items,
            row=np.searchsorted(items, usable.item),
            member=member_of[usable.annotator],
            label=usable.label,
            members=tuple(votes.annotators[person] for person in people),
            group=votes.team.group_codes[people],
            weight=votes.team.weights[people],
        )
        if len(people):
            for model in votes.team.with_role(Role.MODEL):
                examples = examples._with_model(model)
        return examples

    @cached_property
    def texts(self) -> list[str]:
        return [self.votes.text[item] for item in self.items]

    @cached_property
    def keys(self) -> list[str]:
        return text_keys(self.texts)

    @cached_property
    def digests(self) -> list[str]:
        return common_digests(self.texts)

    @cached_property
    def fold(self) -> Ints:
        """For each row. It goes by the text, so that copies of one are held out together."""
        return np.array([fold_of(text_digest) for text_digest in self.digests], dtype=int)

    @cached_property
    def sizes(self) -> Ints:
        """Each member's number of votes."""
        return _count(self.member, len(self.members))

    def member_shares(self, *, by_votes: bool) -> Floats:
        """Each member's part in a prediction.

        Groups get the same, and a model 1/(n+1) beside n people. Within a group people count once,
        or as often as they voted.
        """
        is_person = self.group != MISSING
        group = self.group[is_person]
        weight = (self.weight * self.sizes if by_votes else self.weight)[is_person]
        within_group = weight / np.bincount(group, weight)[group]
        parts = np.full(len(is_person), 1 / max(len(is_person), 1))
        parts[is_person] *= within_group * is_person.sum() / max(len(np.unique(group)), 1)
        return parts

    def _with_model(self, model: Annotator) -> Self:
        labels = self.votes.other_labels[model.name][self.items]
        rows = np.flatnonzero(labels != MISSING)
        return replace(
            self,
            row=np.append(self.row, rows),
            member=np.append(self.member, np.full(len(rows), len(self.members))),
            label=np.append(self.label, labels[rows]),
            members=(*self.members, model.name),
            group=np.append(self.group, MISSING),
            weight=np.append(self.weight, model.weight),
        )


def common_digests(texts: Sequence[str]) -> list[str]:
    """Texts that differ only in case and spacing all have the least of their digests."""
    keys, least = text_keys(texts), dict[str, str]()
    for key, own in zip(keys, map(digest, texts), strict=True):
        least[key] = min(own, least.get(key, own))
    return [least[key] for key in keys]


def fits_without(
    texts: Sequence[str],
    items: Sequence[str],
    learnt: Mapping[str, str],
    spellings: Mapping[str, str],
) -> Ints:
    """For each text, the place of a fit that has not learnt from it. The mappings are a
    header's."""
    fit_of_row, digests = np.full(len(texts), ALL_VOTES), set(learnt.values())
    for row, (item, key) in enumerate(zip(items, text_keys(texts), strict=True)):
        text_digest = learnt.get(item) or spellings.get(key) or digest(texts[row])
        if text_digest in digests:
            fit_of_row[row] = fold_of(text_digest) + 1
    return fit_of_row


def fold_of(text_digest: str) -> int:
    return int(text_digest, 16) % FOLDS


def label_rates(votes: Votes) -> Floats:
    """The prediction that ignores the text: the mean of the items' vote shares."""
    rates = shares(votes.counts).mean(axis=0, keepdims=True) @ votes.label_set.outcomes
    return np.asarray(smoothed(rates, len(votes.items), votes.label_set.is_multiple)[0])


def smoothed(soft: Floats, items: float, multiple: bool) -> Floats:
    """As if one more item had evenly spread votes, so that an unused label stays possible."""
    outcomes = 2 if multiple else soft.shape[1]
    return (soft * items + 1 / outcomes) / (items + 1)


def _count(codes: Ints, size: int) -> Ints:
    return np.bincount(codes[codes != MISSING], minlength=size)
