"""From soft labels to hard ones, and what to do when the largest entries are equal."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from lewidi_plugin.data.annotators import REST, find_person
from lewidi_plugin.data.arrays import MISSING, Floats, Hashes, Ints, Mask, row_sums, scramble
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Labels:
    """One scheme's result for every item."""

    #: Items × labels. For a multiple choice, items × options: the chance of a tick.
    soft: Floats
    #: Label codes, -1 for a tie left unbroken. For a multiple choice, items × options of 0, 1, -1.
    hard: Ints
    tied: Mask


def leaders(scores: Floats) -> Mask:
    """Which entries of each row are the largest."""
    best = reduce(np.maximum, scores.T, np.full(len(scores), -np.inf))
    leading: Mask = scores >= best[:, None] - _ROUNDING
    return leading


def sole_leader(scores: Floats) -> Ints:
    """Each row's largest entry, or MISSING where there are several or the row is empty."""
    leading = (leaders(scores) & (scores > 0)).astype(float)
    code = (leading @ np.arange(scores.shape[1])).astype(np.int32)
    return np.where(row_sums(leading) == 1, code, MISSING)


class TieRule:
    """Applies "random", "none", "pretrained", "group:NAME" or "annotator:NAME".

    A tie that the named voice cannot settle is broken at random. The draw is seeded by the names
    of the item and the labels, so it is the same in every run and under every scheme.
    """

    def __init__(self, rule: str, votes: Votes) -> None:
        self._votes, self._breaks = votes, rule != "none"
        self._preference = _preference(rule, votes)

    def decide(self, soft: Floats) -> Labels:
        hard = sole_leader(soft)
        tied = hard == MISSING
        if self._breaks and (items := np.flatnonzero(tied)).size:
            open_to = leaders(soft[items])
            if self._preference is not None:
                open_to &= leaders(np.where(open_to, self._preference[items], -1))
            names = self._votes.items
            seeds = scramble(_hashes(names[item] for item in items.tolist()))
            draws = scramble(seeds[:, None] + _hashes(self._votes.labels)) | np.uint64(1)
            hard[items] = (draws * open_to).argmax(axis=1)
        return Labels(soft, hard, tied)


def _preference(rule: str, votes: Votes) -> Floats | None:
    pretrained, groups = votes.pretrained, votes.by_group or {REST: votes}
    kind, _, name = rule.partition(":")
    if rule in ("random", "none"):
        return None
    if rule == "pretrained":
        if pretrained is None:
            return None
        return np.equal.outer(pretrained, np.arange(len(votes.labels))).astype(float)
    if kind == "group":
        if name not in groups:
            raise InputError(
                f"The tie rule names the group {name!r}. Use one of {listing(groups)}.",
                anonymous="The setting `ties` names a group that `groups` lacks. Correct it.",
            )
        return groups[name].weighted_shares()
    if kind == "annotator":
        person = find_person(name, votes.team.known_names, "The tie rule")
        is_person = np.array([*(known == person for known in votes.annotators), False])
        return votes.tally(is_person[votes.annotator].astype(float))
    raise InputError(
        f"{rule!r} is no tie rule. Use random, none, pretrained, group:NAME or annotator:NAME.",
        anonymous="Set `ties` to random, none, pretrained, group:NAME or annotator:NAME.",
    )


def _hashes(names: Iterable[str]) -> Hashes:
    return np.array([zlib.crc32(name.encode(errors="replace")) for name in names], dtype=np.uint64)
