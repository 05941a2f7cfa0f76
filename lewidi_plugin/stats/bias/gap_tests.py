"""Which gap of a breakdown is the clearest, and whether any depends on who labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Mask
from lewidi_plugin.data.fields import NO_VALUE
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.agreement.groups import own_soft_labels
from lewidi_plugin.stats.annotators.profiles import votes_by_annotator
from lewidi_plugin.stats.bias.contrasts import MIN_ITEMS, Clusters, Contrasts, Tested
from lewidi_plugin.stats.bias.gaps import MEAN
from lewidi_plugin.stats.claims import FALSE_CLAIMS

#: A smaller difference between two people's gaps, as a share of the scale, is not worth a claim.
LEAST_SHIFT = 0.03
#: So many people are compared, the most active, and so many are named.
MAX_COMPARED_PEOPLE = 200
MAX_NAMED_PEOPLE = 6
#: Of each of the two values.
MIN_QUOTED_ITEMS = 20


@dataclass(frozen=True)
class Place:
    """One label's gap between two values, the first less the second."""

    values: tuple[str, str]
    label: str


@dataclass(frozen=True)
class Clearest(Place):
    #: None if it is clearest with the groups balanced.
    group: str | None
    is_beyond_chance: bool


@dataclass(frozen=True)
class Dependence(Place):
    """Where it is clearest, and who finds another gap than the others do."""

    about: tuple[str, ...]


class GapTests:
    def __init__(
        self, votes: Votes, soft: Floats, by_value: Mapping[str, Mask], clusters: Clusters | None
    ) -> None:
        """`soft` has the balanced labels. Blank cells are no kind of item, unless the field has
        only one other value, as one that marks some items does."""
        named = {value: items for value, items in by_value.items() if value != NO_VALUE}
        self._contrasts = Contrasts(named if len(named) > 1 else by_value, clusters)
        self._votes, self._soft, self._by_value = votes, soft, by_value
        labels = votes.label_set
        # Of two labels that mirror each other, the second is usually the one of interest.
        first = int(len(labels.columns) == 2 and not labels.is_multiple)
        self.labels = (MEAN,) if labels.is_ordered else labels.columns[first:]
        #: Columns of a soft label × `labels`.
        self._scoring = (
            labels.numbers[:, None] if labels.is_ordered else np.eye(len(labels.columns))[:, first:]
        )
        self._least_shift = LEAST_SHIFT * (np.ptp(labels.numbers) if labels.is_ordered else 1)

    def clearest(self, count: int) -> list[Clearest]:
        """With the value first that has more of the label."""
        views: list[tuple[str | None, Floats]] = [(None, self._soft), *self._of_groups.items()]
        tests = {group: self._of_soft(soft) for group, soft in views}
        level = FALSE_CLAIMS / max(sum(own.count for own in tests.values()), 1)
        p = np.nan_to_num(np.array([own.p for own in tests.values()]), nan=np.inf)
        z = np.nan_to_num(np.array([own.z for own in tests.values()]), nan=-np.inf).round(9)
        rank = np.where(p < level, z + z.max(initial=0) + 1, z)
        # Of gaps that are as clear, that of the later label is told.
        best = rank.max(axis=0)[:, ::-1]
        found = []
        for place in np.argsort(-best, axis=None, kind="stable")[:count]:
            pair, label = place // len(self.labels), len(self.labels) - 1 - place % len(self.labels)
            view = int(rank[:, pair, label].argmax())
            group = list(tests)[view]
            if z[view, pair, label] > 0:
                values = self._contrasts.pairs[pair]
                values = values if tests[group].gap[pair, label] > 0 else (values[1], values[0])
                found.append(
                    Clearest(values, self.labels[label], group, bool(p[view, pair, label] < level))
                )
        return found

    @cached_property
    def dependence(self) -> Dependence | None:
        """Each two groups are compared on the items that both voted on. Without groups, each person
        is compared with their colleagues."""
        if len(self._of_groups) > 1:
            tests: dict[tuple[str, ...], Tested] = {
                (one, other): self._of_soft(self._of_groups[one] - self._of_groups[other])
                for one, other in combinations(self._of_groups, 2)
            }
            differing = self._beyond_chance(tests)
            about = dict.fromkeys(name for pair, _ in differing for name in pair)
            return Dependence(*differing[0][1], tuple(about)) if differing else None
        # One person's gap also moves their colleagues' comparisons, so they are named one by one.
        kept, named, place = np.ones(len(self._votes), dtype=bool), list[str](), None
        while len(named) < MAX_NAMED_PEOPLE and (
            found := self._beyond_chance(self._of_people(kept))
        ):
            (name,), place = found[0][0], place or found[0][1]
            named.append(name)
            kept &= self._votes.annotator != self._votes.annotators.index(name)
        if place and len(self._votes.annotators) == 2:
            named = list(self._votes.annotators)
        return Dependence(*place, tuple(named)) if place else None

    @property
    def can_compare(self) -> bool:
        if len(self._of_groups) > 1:
            pairs = combinations(self._of_groups.values(), 2)
            return any(self._of_soft(one - other).count for one, other in pairs)
        return any(own.count for own in self._of_people(self._votes.annotator != MISSING).values())

    def gap_of(self, chosen: Mask, place: Place, is_claimed: bool = False) -> float | None:
        """By these votes alone, if they are on enough items. It takes more without a claim."""
        own = self._votes.where(chosen)
        items = min(np.count_nonzero(own.sizes[self._by_value[value]]) for value in place.values)
        if items < MIN_QUOTED_ITEMS and not is_claimed:
            return None
        gaps = self._of_soft(own_soft_labels(own)).gap
        pairs, column = self._contrasts.pairs, self.labels.index(place.label)
        is_reversed = place.values not in pairs
        gap = gaps[
            pairs.index((place.values[1], place.values[0]) if is_reversed else place.values), column
        ]
        return None if np.isnan(gap) else float(-gap if is_reversed else gap)

    @cached_property
    def _of_groups(self) -> dict[str, Floats]:
        return {name: own_soft_labels(own) for name, own in self._votes.by_group.items()}

    def _of_soft(self, soft: Floats) -> Tested:
        items = np.flatnonzero(~np.isnan(soft[:, 0]))
        return self._contrasts.of(items, soft[items] @ self._scoring)

    def _of_people(self, kept: Mask) -> dict[tuple[str, ...], Tested]:
        """How far each vote is above the others on its item."""
        votes = self._votes.where(kept)
        of_label = votes.label_set.outcomes @ self._scoring
        totals, others = votes.counts @ of_label, votes.sizes - 1
        by_activity = sorted(
            zip(votes.annotators, votes_by_annotator(votes), strict=True),
            key=lambda own: -len(own[1]),
        )
        tests: dict[tuple[str, ...], Tested] = {}
        for name, rows in by_activity[:MAX_COMPARED_PEOPLE]:
            shared = rows[others[votes.item[rows]] > 0]
            if len(shared) >= 2 * MIN_ITEMS:
                item, own = votes.item[shared], of_label[votes.label[shared]]
                tests[name,] = self._contrasts.of(
                    item, own - (totals[item] - own) / others[item, None]
                )
        return tests

    def _beyond_chance(
        self, tests: Mapping[tuple[str, ...], Tested]
    ) -> list[tuple[tuple[str, ...], tuple[tuple[str, str], str]]]:
        """Whose tests are, each with its clearest place. The clearest come first."""
        # Of two people, each one's test is the other's.
        count = sum(own.count for own in tests.values()) / (
            2 if len(self._votes.annotators) == len(tests) == 2 else 1
        )
        found = []
        for who, own in tests.items():
            z = np.where(
                (own.p < FALSE_CLAIMS / max(count, 1)) & (np.abs(own.gap) >= self._least_shift),
                own.z,
                0,
            )
            if z.any():
                pair, label = np.unravel_index(z.argmax(), z.shape)
                found.append((-z.max(), who, (self._contrasts.pairs[pair], self.labels[label])))
        return [(who, place) for _, who, place in sorted(found)]
