"""Joins groups that are too small to hide a person."""

from collections import Counter
from collections.abc import Mapping, Sequence

from lewidi_plugin.data.annotators import REST
from lewidi_plugin.settings import Settings

#: In a group with fewer people, each of them is easy to identify.
SMALL_GROUP = 5
POOLED = "(pooled)"


def pooled(value_of: Mapping[str, str]) -> dict[str, str]:
    """By person. The rarest values become one, until that and all others have enough people."""
    sizes = Counter(value_of.values())
    joined: set[str] = set()
    in_pool = 0
    for value in sorted(sizes, key=lambda value: (sizes[value], value)):
        if sizes[value] < SMALL_GROUP or 0 < in_pool < SMALL_GROUP:
            joined.add(value)
            in_pool += sizes[value]
    return {person: POOLED if value in joined else value for person, value in value_of.items()}


def pooled_attributes(attributes: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for name in dict.fromkeys(name for own in attributes.values() for name in own):
        # Those without a value could be told by what is left over, so they are a value too.
        values = pooled({person: own.get(name, "") for person, own in attributes.items()})
        for person, value in values.items():
            if value:
                found.setdefault(person, {})[name] = value
    return found


def with_pooled_groups(settings: Settings, people: Sequence[str]) -> Settings:
    group_of = {person: name for name, members in settings.groups.items() for person in members}
    groups: dict[str, list[str]] = {name: [] for name in settings.groups}
    for person, name in pooled({person: group_of.get(person, REST) for person in people}).items():
        groups.setdefault(name, []).append(person)
    groups = {name: members for name, members in groups.items() if members}
    kind, _, favoured = settings.ties.partition(":")
    ties = "random" if kind == "group" and favoured not in groups else settings.ties
    return settings.overridden(groups=groups, ties=ties)
