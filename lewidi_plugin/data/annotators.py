"""Who belongs to which group, and how much each person weighs within it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, shares
from lewidi_plugin.data.names import find_person
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing

REST = "rest"
MAX_GROUPS = 50

Groups = Mapping[str, Sequence[str | int]]


@dataclass(frozen=True)
class Team:
    groups: tuple[str, ...]
    #: By annotator code. The extra last entry serves deleted users, whose code is -1.
    group: Ints
    weight: Floats
    #: Whether the user named any group. Otherwise there is only `rest`.
    grouped: bool

    @classmethod
    def of(cls, votes: Votes, groups: Groups | None, weights: Mapping[str, float] | None) -> "Team":
        groups = groups or {}
        codes = {name: code for code, name in enumerate(votes.annotators)}
        people = votes.everyone
        membership = group_members(groups, people)
        names = list(dict.fromkeys([*groups, REST]))
        group = np.array([names.index(membership.get(name, REST)) for name in [*codes, ""]])
        if REST not in groups and groups and names.index(REST) not in group[votes.annotator]:
            names.pop()
        weight = np.ones(len(codes) + 1)
        for name, value in (weights or {}).items():
            if not 1e-6 <= value <= 1e6:
                raise InputError(
                    "Give weights from 1e-6 to 1e6. To leave a person out, exclude them."
                )
            if (person := find_person(name, people, "A weight")) in codes:
                weight[codes[person]] = value
        return cls(tuple(names), group, weight, bool(groups))

    def split(self, votes: Votes) -> dict[str, Votes]:
        """Each group's votes."""
        if not self.grouped:
            return {REST: votes}
        group = self.group[votes.annotator]
        return {name: votes.where(group == code) for code, name in enumerate(self.groups)}

    def shares(self, votes: Votes) -> Floats:
        """Vote shares by item, with each person's weight."""
        weighted = (self.weight != 1).any()
        return shares(votes.tally(self.weight[votes.annotator]) if weighted else votes.counts)

    def members(self, votes: Votes, group: str) -> tuple[str, ...]:
        codes = np.flatnonzero(self.group[:MISSING] == self.groups.index(group))
        return tuple(votes.annotators[code] for code in codes)


def group_members(groups: Groups, people: Mapping[str, str]) -> dict[str, str]:
    """The group of each person that `groups` names."""
    if len(groups) > MAX_GROUPS:
        raise InputError(f"There are more than {MAX_GROUPS} groups. Join the smallest ones.")
    membership: dict[str, str] = {}
    for group, members in groups.items():
        if isinstance(members, str) or not len(members):
            raise InputError(
                f"The group {group!r} needs a list of one or more members.",
                anonymous="A group in the settings has no members. Add some, or remove it.",
            )
        for member in members:
            person = find_person(member, people, f"The group {group!r}")
            if membership.setdefault(person, group) != group:
                raise InputError(
                    f"{person!r} is in the groups {listing([membership[person], group])}. "
                    "Keep each person in one.",
                    anonymous="The settings put one person in two groups. Keep each in one.",
                )
    return membership
