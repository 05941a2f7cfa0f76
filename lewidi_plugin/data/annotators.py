"""The table of annotators: who they are, their role, their group and their weight."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Self

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints
from lewidi_plugin.data.names import Spelling, natural_order
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.settings import START, ModelKind, Settings, Since

#: The group of everyone whom the user put in no other.
REST = "rest"
#: The name of the pretrained model's row.
PRETRAINED_ANNOTATOR = "(pretrained)"

MAX_GROUPS = 50
MIN_WEIGHT = 1e-6
MAX_WEIGHT = 1e6

#: A group's name → its members' names, user ids or e-mail addresses.
Groups = Mapping[str, Sequence[str | int]]


class Role(StrEnum):
    #: Only a person's answers are votes.
    PERSON = "person"
    ADJUDICATOR = "adjudicator"
    MODEL = "model"


@dataclass(frozen=True, slots=True)
class Annotator:
    """One row of the table."""

    name: str
    role: Role = Role.PERSON
    #: None for a model or an adjudicator, and for everyone while there are no groups.
    group: str | None = None
    #: How much their vote counts within their group.
    weight: float = 1.0
    attributes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Team:
    """The table of annotators. The people come first, so a vote's annotator code is its row."""

    rows: tuple[Annotator, ...]
    #: The groups' names, in the user's order. Empty if the user named none.
    groups: tuple[str, ...] = ()
    #: Further names, such as user ids and those of people without a vote → the name in use.
    aliases: Mapping[str, str] = field(default_factory=dict)
    #: The adjudicators who can have votes as well, and so be in a group.
    former_voters: frozenset[str] = frozenset()

    def with_role(self, role: Role) -> list[Annotator]:
        return [row for row in self.rows if row.role is role]

    @cached_property
    def people(self) -> tuple[str, ...]:
        return tuple(person.name for person in self.with_role(Role.PERSON))

    @cached_property
    def known_names(self) -> dict[str, str]:
        """Whatever the user may call a person → the name in use."""
        return {name: name for name in self.people} | dict(self.aliases)

    @cached_property
    def group_codes(self) -> Ints:
        """Each person's place in `groups`. One more entry serves deleted users, whose code is -1.

        Without groups, everyone has the code 0.
        """
        names = (*self.groups, REST)
        groups = [person.group or REST for person in self.with_role(Role.PERSON)]
        return np.array([names.index(group) for group in [*groups, REST]])

    @cached_property
    def weights(self) -> Floats:
        """Each person's weight, with one more entry as in `group_codes`."""
        weights = [person.weight for person in self.with_role(Role.PERSON)]
        return np.array([*weights, 1.0])

    def members(self, group: str) -> tuple[str, ...]:
        return tuple(row.name for row in self.rows if row.group == group)

    def grouped(self, groups: Groups, weights: Mapping[str, float], needs_rest: bool) -> Self:
        """The table with these groups and weights in place of any that it had.

        `needs_rest` adds the group `rest` even if every person is in another.
        """
        group_of = group_members(groups, self.known_names)
        weight_of = _weights_by_person(weights, self.known_names)
        adjudicators = [row.name for row in self.with_role(Role.ADJUDICATOR)]
        refuse_grouped_adjudicators(
            [name for name in adjudicators if name not in self.former_voters], group_of
        )
        ungrouped = REST if groups else None
        rows = tuple(
            replace(
                row, group=group_of.get(row.name, ungrouped), weight=weight_of.get(row.name, 1.0)
            )
            if row.role is Role.PERSON
            else row
            for row in self.rows
        )
        names = list(groups)
        someone_is_left = needs_rest or any(row.group == REST for row in rows)
        if groups and REST not in groups and someone_is_left:
            names.append(REST)
        return replace(self, rows=rows, groups=tuple(names))


def find_person(name: str | int, known_names: Mapping[str, str], named_by: str) -> str:
    """The person whom a name, user id or e-mail address in any letter case stands for.

    `named_by` opens the message if there is none, as in "The tie rule".
    """
    name = str(name)
    if name in known_names:
        return known_names[name]
    aliases = list(known_names)
    place = Spelling(aliases).code(name)
    if place != MISSING:
        return known_names[aliases[place]]
    raise InputError(
        f"{named_by} names {name!r}, who is unknown here. "
        f"Use one of {listing(natural_order(known_names.values()))}.",
        anonymous="The settings name a person whom Label Studio does not know. "
        "Run `lewidi aggregate --project` with this project's id to see whom.",
    )


def excluded_people(settings: Settings, known_names: Mapping[str, str]) -> set[str]:
    return {find_person(name, known_names, "The exclusion") for name in settings.exclude}


def model_accounts(settings: Settings, known_names: Mapping[str, str]) -> set[str]:
    """The annotators in the source who are models."""
    names = settings.models_of(ModelKind.ANNOTATOR)
    return {find_person(name, known_names, "A model annotator") for name in names}


def adjudicators_of(names: Iterable[str | int], known_names: Mapping[str, str]) -> list[str]:
    return natural_order(
        find_person(name, known_names, "The list of adjudicators") for name in names
    )


def adjudicators_since(settings: Settings, known_names: Mapping[str, str]) -> dict[str, Since]:
    """Each adjudicator, with the time after which their annotations are rulings."""
    since = by_person(settings.rulings_since, known_names)
    return {
        name: since.get(name, START) for name in adjudicators_of(settings.adjudicators, known_names)
    }


def by_person(since: Mapping[str, Since], known_names: Mapping[str, str]) -> dict[str, Since]:
    """Under the names in use. It passes over strangers, such as those of an export with ids."""
    if not since:
        return {}
    spelling, people = Spelling(list(known_names)), list(known_names.values())
    places = {name: spelling.code(name) for name in since}
    return {people[place]: since[name] for name, place in places.items() if place != MISSING}


def refuse_grouped_adjudicators(adjudicators: Iterable[str], group_of: Mapping[str, str]) -> None:
    for name in adjudicators:
        if name in group_of:
            raise InputError(
                f"{name!r} is an adjudicator, and in the group {group_of[name]!r}. A ruling is no "
                "vote: to do both, use a second account.",
                anonymous="The settings put an adjudicator in a group. Use a second account.",
            )


def group_members(groups: Groups, known_names: Mapping[str, str]) -> dict[str, str]:
    """The group of each person that `groups` names."""
    if len(groups) > MAX_GROUPS:
        raise InputError(f"There are more than {MAX_GROUPS} groups. Join the smallest ones.")
    group_of: dict[str, str] = {}
    for group, members in groups.items():
        if isinstance(members, str) or not len(members):
            raise InputError(
                f"The group {group!r} needs a list of one or more members.",
                anonymous="A group in the settings has no members. Add some, or remove it.",
            )
        for member in members:
            person = find_person(member, known_names, f"The group {group!r}")
            if group_of.setdefault(person, group) != group:
                raise InputError(
                    f"{person!r} is in the groups {listing([group_of[person], group])}. "
                    "Keep each person in one.",
                    anonymous="The settings put one person in two groups. Keep each in one.",
                )
    return group_of


def _weights_by_person(
    weights: Mapping[str, float], known_names: Mapping[str, str]
) -> dict[str, float]:
    weight_of: dict[str, float] = {}
    for name, weight in weights.items():
        if not MIN_WEIGHT <= weight <= MAX_WEIGHT:
            raise InputError("Give weights from 1e-6 to 1e6. To leave a person out, exclude them.")
        person = find_person(name, known_names, "A weight")
        if weight_of.setdefault(person, float(weight)) != weight:
            raise InputError(
                f"{person!r} has two weights, under two names. Give one.",
                anonymous="The settings give one person two weights. Give one.",
            )
    return weight_of
