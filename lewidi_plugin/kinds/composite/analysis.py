"""What is known of composite answers in the same way for every such kind."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np

from lewidi_plugin.data.arrays import Floats, Ints, Mask, divide
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution
from lewidi_plugin.kinds import kind_named
from lewidi_plugin.kinds.analysis import Agreement, Analysis
from lewidi_plugin.kinds.composite.votes import CompositeVotes
from lewidi_plugin.stats.aggregation.aggregator import Aggregator
from lewidi_plugin.stats.aggregation.scheme import SchemeOptions
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, FINAL_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.aggregation.ties import Labels
from lewidi_plugin.stats.agreement.groups import overruling
from lewidi_plugin.stats.annotators.carelessness import Checks, Flag, Pace
from lewidi_plugin.stats.annotators.checks import CheckResults
from lewidi_plugin.stats.annotators.profiles import votes_by_annotator
from lewidi_plugin.stats.annotators.work_patterns import WorkPatterns
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.cautions import about_coverage, about_overlap

#: The schemes under which the labels that answers use are counted.
_SHARE_SCHEMES = (MAJORITY_SCHEME, BALANCED_SCHEME, FINAL_SCHEME)


@dataclass(frozen=True)
class CloseChecks(Checks):
    """An answer is correct if it is near enough to the right one."""

    #: 1 − the mean distance from the right answers.
    closeness: float


@dataclass(frozen=True)
class CompositePerson(ABC):
    flags: ClassVar[Sequence[Flag]] = ()

    votes: int
    group: str | None
    time: Pace | None
    checks: CloseChecks | None

    @abstractmethod
    def measured(self) -> Agreement:
        """Their agreement with colleagues."""


@dataclass(frozen=True)
class CompositeGroup:
    members: tuple[str, ...]
    votes: int
    coverage: float
    agreement: Agreement
    overruled: dict[str, int]
    overruled_in_ties: dict[str, int]


@dataclass(frozen=True)
class BetweenGroups:
    groups: tuple[str, str]
    items: int
    agreement: Agreement


@dataclass(frozen=True, eq=False, repr=False)
class CompositeAnalysis(Analysis, ABC):
    votes: CompositeVotes
    annotators: Mapping[str, CompositePerson]
    groups: Mapping[str, CompositeGroup]
    group_pairs: Sequence[BetweenGroups]

    @property
    def labels(self) -> tuple[str, ...]:
        return self.votes.part_labels

    def with_label(self, code: int) -> Mask:
        return self.votes.items_with(self.votes.having(self.labels[code]))

    def label_shares(self) -> Mapping[str, Labels]:
        assert self.votes.as_choice is not None
        aggregator = Aggregator(self.votes.as_choice, SchemeOptions())
        return {name: aggregator.labels(name) for name in _SHARE_SCHEMES if name in self.schemes}

    @cached_property
    def check_results(self) -> CheckResults:
        return check_distances(self.votes)[0]

    def alpha_by_label(self) -> dict[str, Estimate]:
        return {}

    def _ruled(self, item: int) -> Any:
        return kind_named(self.votes.kind).written(self.votes.ruled[self.votes.items[item]])

    def with_groups(
        self, within: Callable[[Mask], Agreement], between: Callable[[Mask, Mask], Agreement]
    ) -> Self:
        """Each function measures the votes that it is given."""
        votes, by_group = self.votes, self.votes.by_group
        tied = {one: self.tied(one) for one in self.schemes if by_group}
        groups = {
            name: CompositeGroup(
                members=votes.team.members(name),
                votes=len(own),
                coverage=float(divide(np.count_nonzero(own.sizes), len(own.items), 0.0)),
                agreement=within(votes.of_group(name)),
                **overruling({one: self.overruled(name, one) for one in self.schemes}, tied),
            )
            for name, own in by_group.items()
        }
        pairs = [
            BetweenGroups(
                groups=(one, other),
                items=int(np.count_nonzero(by_group[one].sizes * by_group[other].sizes)),
                agreement=between(votes.of_group(one), votes.of_group(other)),
            )
            for one, other in combinations(by_group, 2)
        ]
        return replace(self, groups=groups, group_pairs=pairs)


def check_distances(votes: CompositeVotes) -> tuple[CheckResults, Floats]:
    """With the results comes each vote's distance from the right answer, or NaN."""
    right = [votes.right.get(votes.items[item]) for item in votes.item.tolist()]
    pairs = list(zip(votes.answers, right, strict=True))
    distances = np.array(
        [math.nan if one is None else votes.distance(own, one) for own, one in pairs]
    )
    is_right = [one is not None and votes.of_kind.is_near(own, one) for own, one in pairs]
    return CheckResults(votes, np.isfinite(distances), np.array(is_right, dtype=bool)), distances


def work_of_each(votes: CompositeVotes) -> list[dict[str, Any]]:
    """For each annotator, the fields of `CompositePerson`."""
    patterns, (results, distances) = WorkPatterns(votes), check_distances(votes)

    def checks(rows: Ints) -> CloseChecks | None:
        if (own := results.of_person(rows)) is None:
            return None
        closeness = float(1 - distances[rows[results.is_tested[rows]]].mean())
        return CloseChecks(**vars(own), closeness=closeness)

    return [
        {
            "votes": len(rows),
            "group": person.group,
            "time": patterns.pace(rows),
            "checks": checks(rows),
        }
        for person, rows in zip(votes.team.rows, votes_by_annotator(votes), strict=False)
    ]


def usual_warnings(votes: Votes) -> list[Caution]:
    return [*votes.cautions, *about_overlap(votes.shared_items, 0), *about_coverage(votes)]
