"""From soft labels to hard ones, and what to do when the largest entries are equal."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from lewidi_plugin.data.annotators import REST, find_person
from lewidi_plugin.data.arrays import (
    MISSING,
    ROUNDING_ERROR,
    Floats,
    Hashes,
    Ints,
    Mask,
    row_sums,
    scramble,
    shares,
)
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing

#: The tie rule that follows the pretrained model.
PRETRAINED_TIES = "pretrained"


@dataclass(frozen=True)
class Labels:
    """One scheme's result for every item.

    Attributes
    ----------
    soft : ndarray of shape (n_items, n_labels)
        Each label's probability. For a multiple choice, the chance of a tick on each option.
    hard : ndarray of shape (n_items,)
        The place of the likeliest label, or -1 for a tie left unbroken. For a multiple choice,
        items × options of 1, 0 and -1.
    tied : ndarray of shape (n_items,)
        Whether several labels were the likeliest.
    """

    soft: Floats
    hard: Ints
    tied: Mask

    def unbroken(self) -> "Labels":
        """With no hard label where there is a tie."""
        is_tied = self.tied.reshape(-1, *[1] * (self.hard.ndim - 1))
        return Labels(self.soft, np.where(is_tied, MISSING, self.hard), self.tied)


def leaders(scores: Floats) -> Mask:
    """Which entries of each row are the largest."""
    # Column by column is faster than max(axis=1) on tall, narrow matrices.
    best = reduce(np.maximum, scores.T, np.full(len(scores), -np.inf))
    leading: Mask = scores >= best[:, None] - ROUNDING_ERROR
    return leading


def sole_leader(scores: Floats) -> Ints:
    """The place of each row's largest entry, or MISSING if there are several or the row is
    empty."""
    leading = (leaders(scores) & (scores > 0)).astype(float)
    place = (leading @ np.arange(scores.shape[1])).astype(np.int32)
    return np.where(row_sums(leading) == 1, place, MISSING)


class TieRule:
    """Applies "random", "none", "pretrained", "group:NAME" or "annotator:NAME".

    A tie that the named voice cannot settle is broken at random. The draw is seeded by the names
    of the item and the labels, so it is the same in every run and under every scheme.
    """

    def __init__(self, rule: str, votes: Votes) -> None:
        self._votes = votes
        self._breaks_ties = rule != "none"
        self._preference = _preference(rule, votes)

    def decide(self, soft: Floats) -> Labels:
        hard = sole_leader(soft)
        tied = hard == MISSING
        if self._breaks_ties and tied.any():
            items = np.flatnonzero(tied)
            candidates = leaders(soft[items])
            if self._preference is not None:
                candidates &= leaders(np.where(candidates, self._preference[items], -1))
            hard[items] = (self._draws(items) * candidates).argmax(axis=1)
        return Labels(soft, hard, tied)

    def _draws(self, items: Ints) -> Hashes:
        """Items × labels: random numbers above zero."""
        names = self._votes.seeds
        seeds = scramble(_hashes(names[item] for item in items.tolist()))
        return scramble(seeds[:, None] + _hashes(self._votes.labels)) | np.uint64(1)


def _preference(rule: str, votes: Votes) -> Floats | None:
    """Items × labels: how much the voice that the rule names favours each label."""
    if rule == PRETRAINED_TIES and votes.pretrained is not None:
        return np.equal.outer(votes.pretrained, np.arange(len(votes.labels))).astype(float)
    favoured = favoured_votes(rule, votes)
    return None if favoured is None else shares(votes.tally(favoured))


def favoured_votes(rule: str, votes: Votes) -> Floats | None:
    """Each vote's say in a tie, under a rule that names a group or a person."""
    kind, _, name = rule.partition(":")
    if rule in ("random", "none", PRETRAINED_TIES):
        return None
    if kind == "group":
        groups = votes.team.groups or (REST,)
        if name not in groups:
            raise InputError(
                f"The tie rule names the group {name!r}. Use one of {listing(groups)}.",
                anonymous="The setting `ties` names a group that `groups` lacks. Correct it.",
            )
        is_member = votes.team.group_codes == groups.index(name)
        return np.asarray(votes.team.weights * is_member)[votes.annotator]
    if kind == "annotator":
        person = find_person(name, votes.team.known_names, "The tie rule")
        # The last entry is a deleted user's.
        is_person = np.array([*(known == person for known in votes.annotators), False])
        return is_person[votes.annotator].astype(float)
    raise InputError(
        f"{rule!r} is no tie rule. Use random, none, pretrained, group:NAME or annotator:NAME.",
        anonymous="Set `ties` to random, none, pretrained, group:NAME or annotator:NAME.",
    )


def _hashes(names: Iterable[str]) -> Hashes:
    return np.array([zlib.crc32(name.encode(errors="replace")) for name in names], dtype=np.uint64)
