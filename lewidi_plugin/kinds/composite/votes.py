"""The votes on a control whose answers are more than labels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask
from lewidi_plugin.data.labels import LabelSet, build_label_set
from lewidi_plugin.data.questions import CHOICES
from lewidi_plugin.data.vote_table import COMPOSITE
from lewidi_plugin.data.votes import Decisions, Votes
from lewidi_plugin.kinds import kind_named

if TYPE_CHECKING:
    from lewidi_plugin.kinds.composite.kind import CompositeKind

#: The labels of such votes: whether a vote is the first of its item's different answers. That
#: tells which items are unanimous, and no more.
FIRST_OR_OTHER = ("first", "other")
#: With more labels than this, their shares are not counted.
MAX_COUNTED_LABELS = 50
#: A vote is compared with this many of its item's answers.
MAX_COMPARED_ANSWERS = 20


@dataclass(frozen=True, eq=False, repr=False)
class CompositeVotes(Votes):
    are_labels = False

    #: The labels that the parts of an answer can have.
    part_labels: tuple[str, ...] = ()
    #: By item's id: the answer of its ruling, and the right one of a check item.
    ruled: Mapping[str, Any] = field(default_factory=dict)
    right: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def holding(cls, counted: Votes, answers: Sequence[Any], **further: Any) -> Self:
        """`answers` has that of each vote, and then those of the rulings."""
        given = answers[: len(counted)]
        firsts = [min(given[counted.on_item(item)]) for item in range(len(counted.items))]
        is_alike = cast("CompositeKind", kind_named(counted.kind)).is_alike
        differs = [
            not is_alike(own, firsts[item]) for own, item in zip(given, counted.item, strict=True)
        ]
        ruled_items = [counted.items[item] for item in items_answered(counted)[len(counted) :]]
        table = replace(
            counted,
            label=np.array(differs, dtype=np.int32),
            details=counted.details.assign(**{COMPOSITE: pd.Series(given, dtype=object)}),
        )
        ruled = dict(zip(ruled_items, answers[len(counted) :], strict=True))
        return cls.of(table, ruled=ruled, **further)

    @cached_property
    def answers(self) -> list[Any]:
        """Each vote's."""
        return self.details[COMPOSITE].tolist()

    @cached_property
    def as_choice(self) -> Votes | None:
        """Each vote as a multiple choice of the labels that it uses."""
        if not 0 < len(self.part_labels) <= MAX_COUNTED_LABELS:
            return None
        labels_in = self.of_kind.labels_in
        used = [frozenset(labels_in(one)) for one in (*self.answers, *self.ruled.values())]
        label_set = build_label_set(list(set(used)), self.part_labels, "nominal", multiple=True)
        codes = np.array(label_set.codes(used), dtype=np.int32)
        rulings = self.rulings
        if rulings:
            code_of = dict(zip(self.ruled, codes[len(self) :], strict=True))
            ruled = np.array([code_of.get(item, MISSING) for item in self.items], dtype=np.int32)
            rulings = replace(rulings, label=ruled)
        return Votes.of(
            replace(
                self, kind=CHOICES, label=codes[: len(self)], label_set=label_set, rulings=rulings
            )
        )

    @cached_property
    def distance(self) -> Callable[[Any, Any], float]:
        """The kind's, which is worked out only once for any two answers."""
        between = cache(self.of_kind.distance)
        return lambda one, other: 0.0 if one == other else between(*sorted((one, other)))

    @cached_property
    def decisions(self) -> list[Decisions]:
        by_item = [
            self.of_kind.parts(self.answers[self.on_item(one)]) for one in range(len(self.items))
        ]
        item = np.repeat(np.arange(len(by_item)), list(map(len, by_item))).astype(int)
        label = np.concatenate([np.zeros(0, dtype=int), *(own.ravel() for own in by_item)])
        names = tuple(map(str, range(max(label.max(initial=0) + 1, 2))))
        labels, needed = LabelSet(names, names, declared=True), self.of_kind.needed_for_a_part
        if needed is None:
            return [Decisions.of_parts(self, item, label, labels, has_names=False)]
        return [
            Decisions.of_parts(
                self,
                item,
                label,
                labels,
                needed=np.array([1 - needed, *[needed] * (len(names) - 1)]),
            )
        ]

    @property
    def of_kind(self) -> "CompositeKind":
        return cast("CompositeKind", kind_named(self.kind))

    @property
    def has_checks(self) -> bool:
        return bool(self.right)

    def from_colleagues(self, cell: Ints) -> Floats:
        """Each vote's total distance from the other votes with the same code in `cell`."""
        given = defaultdict(list)
        for own, answer in zip(cell.tolist(), self.answers, strict=True):
            given[own].append(answer)
        usual = {
            own: Counter(sorted(answers)).most_common(MAX_COMPARED_ANSWERS)
            for own, answers in given.items()
        }
        return np.array(
            [
                np.average(
                    [self.distance(answer, other) for other, _ in usual[own]],
                    weights=[count for _, count in usual[own]],
                )
                * len(given[own])
                if len(usual[own]) > 1
                else 0.0
                for own, answer in zip(cell.tolist(), self.answers, strict=True)
            ]
        )

    def of_group(self, group: str) -> Mask:
        team = self.team
        return np.asarray(team.group_codes[self.annotator] == team.groups.index(group))

    def having(self, label: str) -> Mask:
        """The votes that use that label."""
        labels_in = self.of_kind.labels_in
        return np.array([label in labels_in(answer) for answer in self.answers], dtype=bool)

    def items_with(self, votes: Mask) -> Mask:
        return np.asarray(np.bincount(self.item, votes, len(self.items)) > 0)


def answers_given(counted: Votes) -> list[Any]:
    """Those of the votes, and then those of the rulings."""
    ruled = counted.rulings.details[COMPOSITE].tolist() if counted.rulings else []
    return [*counted.details[COMPOSITE].tolist(), *ruled]


def items_answered(counted: Votes) -> list[int]:
    """The item of each of `answers_given`."""
    return [*counted.item.tolist(), *(counted.rulings.details.index if counted.rulings else ())]
