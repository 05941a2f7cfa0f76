"""One person's ranking, and how a Ranker's results hold it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate, chain
from typing import Any, Self
from xml.etree.ElementTree import Element

import numpy as np

from lewidi_plugin.data.names import as_name, natural_order
from lewidi_plugin.data.questions import Question
from lewidi_plugin.errors import InputError
from lewidi_plugin.kinds.control import (
    AnswerReader,
    Control,
    Fields,
    Interface,
    ShownText,
    lookup,
    only_variable,
)
from lewidi_plugin.kinds.kind import Sample

RANKINGS = "rankings"
#: The control's tag, the type of its results, and the key of their value.
RANKER = "ranker"
MAX_RANKED = 500

#: The column of what was put in no bucket.
_UNPLACED = "_"


@dataclass(frozen=True, order=True)
class Ranking:
    #: The best first. The ids within one are tied.
    tiers: tuple[tuple[str, ...], ...]
    #: Whether nothing was moved. Label Studio submits such a list all the same.
    is_as_shown: bool = field(default=False, compare=False)
    #: Buckets that the control no longer has, so that their ids have no place.
    lost_buckets: frozenset[str] = field(default=frozenset(), compare=False)

    @classmethod
    def of(cls, tiers: Iterable[Iterable[object]]) -> Self:
        """An id that stands twice keeps its better place."""
        seen: set[str] = set()
        kept = []
        for tier in tiers:
            if ids := set(map(as_name, tier)) - seen:
                kept.append(tuple(natural_order(ids)))
                seen |= ids
        if len(seen) > MAX_RANKED:
            raise InputError(f"A ranking has more than {MAX_RANKED} entries. Rank fewer at a time.")
        return cls(tuple(kept))

    def completed(self, ids: Iterable[str]) -> Self:
        """With those of the ids that it lacks in the last place."""
        if lacking := set(ids).difference(self.places):
            return replace(self, tiers=self.of([*self.tiers, lacking]).tiers)
        return self

    def __str__(self) -> str:
        return " > ".join(" = ".join(tier) for tier in self.tiers)

    @cached_property
    def places(self) -> dict[str, float]:
        """From 1, by id in the order of the ids. Tied ids share the mean of their places."""
        before = [0, *accumulate(map(len, self.tiers))]
        found = {
            one: ahead + (len(tier) + 1) / 2
            for tier, ahead in zip(self.tiers, before, strict=False)
            for one in tier
        }
        return {one: found[one] for one in natural_order(found)}

    def distance(self, other: "Ranking") -> float:
        """Kendall's: the share of the pairs of ids that the two put in opposite orders. A pair that
        only one of them has tied counts half (Kemeny and Snell, 1962).

        Rankings of different things, which chance agreement compares, go by the order of their ids.
        """
        shared = [one for one in self.places if one in other.places]
        if len(shared) > 1:
            mine, theirs = ([own.places[one] for one in shared] for own in (self, other))
        else:
            size = min(len(self.places), len(other.places))
            mine, theirs = (list(own.places.values())[:size] for own in (self, other))
        differences = np.sign(np.subtract.outer(mine, mine)) - np.sign(
            np.subtract.outer(theirs, theirs)
        )
        return float(np.abs(differences).sum()) / max(2 * len(mine) * (len(mine) - 1), 1)


@dataclass(frozen=True)
class RankerControl(Control):
    #: The data field with the list, if that is known.
    field: str | None
    #: The best first.
    buckets: tuple[str, ...] = ()

    def reader(self, data: Fields) -> AnswerReader:
        return partial(self._ranking, _ids(lookup(data, self.field)) if self.field else [])

    def _ranking(self, shown: list[str], values: Sequence[Fields]) -> Ranking | None:
        columns = _columns(values[-1]) if values else {}
        if self.name not in columns or self.name in self.buckets:
            return self._in_buckets(shown, columns) if any(columns.values()) else None
        ids = list(map(as_name, columns[self.name]))
        ranking = Ranking.of([one] for one in ids).completed(shown)
        return replace(ranking, is_as_shown=ids == shown) if ids else None

    def _in_buckets(self, shown: list[str], columns: dict[str, list[Any]]) -> Ranking:
        known = (*self.buckets, _UNPLACED)
        lost = frozenset(name for name, ids in columns.items() if ids and name not in known)
        placed = (columns.get(name, ()) for name in (*self.buckets, *sorted(lost)))
        ranking = Ranking.of([*placed, [*columns.get(_UNPLACED, ()), *shown]])
        return replace(ranking, is_as_shown=len(ranking.tiers) == 1, lost_buckets=lost)


def configured_control(name: str, tag: Element, interface: Interface) -> Control:
    target = interface.target(tag)
    buckets = (child.get("name", "") for child in tag.iter() if child.tag.lower() == "bucket")
    return RankerControl(
        _question(name),
        None if target is None else only_variable(target),
        tuple(buckets),
        shown=tuple(interface.texts.values()),
    )


def inferred_control(sample: Sample) -> Control | str:
    data, first = sample.examples[0]
    ranked = {as_name(one) for column in _columns(first).values() for one in column}
    lists = [name for name, cell in data.items() if ranked and ranked <= set(_ids(cell))]
    orders = {tuple(_columns(value)) for _, value in sample.examples}
    buckets = [
        name for name in dict.fromkeys(chain(*orders)) if name not in (sample.name, _UNPLACED)
    ]
    # PostgreSQL sorts an object's keys by their length, and SQLite keeps the interface's order.
    may_be_sorted = buckets == sorted(buckets, key=lambda name: (len(name.encode()), name.encode()))
    if len(buckets) > 1 and (may_be_sorted or len(orders) > 1):
        return "buckets, whose order only --label-config can tell"
    texts = ["text"] if "text" in sample.with_words else sample.with_words[:1]
    shown = tuple(ShownText(f"${name}") for name in texts if name not in lists)
    return RankerControl(
        _question(sample.name), next(iter(lists), None), tuple(buckets), shown=shown
    )


def _question(name: str) -> Question:
    return Question(name, multiple=False, kind=RANKINGS)


def _columns(value: Fields) -> dict[str, list[Any]]:
    columns = value.get(RANKER)
    return (
        {name: ids for name, ids in columns.items() if isinstance(ids, list)}
        if isinstance(columns, dict)
        else {}
    )


def _ids(entries: object) -> list[str]:
    if not isinstance(entries, list):
        return []
    return [as_name(entry.get("id")) for entry in entries if isinstance(entry, dict)]
