"""Check items, whose right answers are known, and the aptitude test that they make."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.settings import GROUND_TRUTH
from lewidi_plugin.stats.annotators.carelessness import Checks

#: A rating is right within this share of the scale. So up to ten steps, it must be the same.
NEAR_ON_A_SCALE = 0.1
#: An item is questioned if all of a group who voted on it miss it: everyone, or so many.
WHOLE_GROUP = 3
#: The test tells apart two people whose odds of a right answer are this many times the pass mark's,
#: and as many times less. It decides once one is so many times likelier than the other.
_MARGIN = 2.5
_EVIDENCE = 19.0
#: Nobody passes who has more than this share of their check items in question.
_MOST_QUESTIONED = 1 / 3
#: A group of one is guessing if it surely keeps less than this share of each right answer that so
#: many check items have.
_KEPT_BY_A_VIEW = 0.85
_COMMON_ANSWER = 5
_LEVEL = 0.02


@dataclass(frozen=True)
class CheckResults:
    """Its arrays have an entry for each vote."""

    votes: Votes
    is_on_a_check: Mask
    is_right: Mask

    @classmethod
    def of_labels(cls, votes: Votes) -> Self:
        right, labels = votes.check[votes.item], votes.label_set
        is_right = votes.label == right
        if labels.is_ordered and len(votes):
            apart = np.abs(labels.numbers[votes.label] - labels.numbers[right])
            is_right |= apart < NEAR_ON_A_SCALE * np.ptp(labels.numbers)
        return cls(votes, right != MISSING, is_right)

    @cached_property
    def is_tested(self) -> Mask:
        """Whoever set the right answer is not tested on it."""
        if GROUND_TRUTH not in self.votes.details:
            return self.is_on_a_check
        return np.asarray(
            self.is_on_a_check & ~self.votes.details[GROUND_TRUTH].eq(True).to_numpy()
        )

    @cached_property
    def is_questioned(self) -> Mask:
        """The votes of a group that differs as a whole. Without groups, the team is one."""
        votes, team, tested = self.votes, self.votes.team, np.flatnonzero(self.is_tested)
        found, groups = np.zeros(len(votes), dtype=bool), max(len(team.groups), 1)
        if not len(tested):
            return found
        group = team.group_codes[votes.annotator[tested]]
        members = np.bincount(team.group_codes[: len(votes.annotators)], minlength=groups)
        needed = members.clip(1 if groups > 1 else 2, WHOLE_GROUP)
        _, cell = np.unique(
            votes.item[tested].astype(np.int64) * groups + group, return_inverse=True
        )
        all_miss = np.bincount(cell, self.is_right[tested])[cell] == 0
        found[tested] = all_miss & (np.bincount(cell)[cell] >= needed[group])
        for alone in np.flatnonzero(members == 1).tolist():
            own = tested[group == alone]
            found[own] &= not self._misses_every_answer(own)
        return found

    def _misses_every_answer(self, rows: Ints) -> bool:
        """A view moves items to some label, and so keeps those that have it. Guessing keeps
        none."""
        _, right = np.unique(self.votes.check[self.votes.item[rows]], return_inverse=True)
        items, correct = np.bincount(right), np.bincount(right, self.is_right[rows])
        keeps = scipy.special.bdtr(correct, items, _KEPT_BY_A_VIEW) > _LEVEL
        is_common = items >= _COMMON_ANSWER
        return bool(is_common.sum() > 1 and not keeps[is_common].any())

    def of_person(self, rows: Ints, label_rates: Floats | None = None) -> Checks | None:
        """`rows` are the places of their votes."""
        rows = rows[self.is_tested[rows]]
        if not len(rows):
            return None
        counted = rows[~self.is_questioned[rows]]
        correct, chance = int(self.is_right[counted].sum()), math.nan
        if label_rates is not None:
            chance = float(label_rates[self.votes.check[self.votes.item[rows]]].mean())
        accuracy = correct / len(counted) if len(counted) else math.nan
        return Checks(len(counted), correct, accuracy, chance, questioned=len(rows) - len(counted))


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Aptitude:
    outcome: Outcome
    #: How many more check items they must get right in a row to pass.
    needs: int
    items: int
    correct: int
    questioned: int


def aptitude(checks: Checks | None, pass_mark: float) -> Aptitude:
    """Wald's (1945) sequential test, which may be looked at after every check item.

    It takes longer for someone who could get most of them right by guessing.
    """
    checks = checks or Checks(0, 0, math.nan, math.nan)
    odds = pass_mark / (1 - pass_mark)
    able, unable = (own / (1 + own) for own in (odds * _MARGIN, odds / _MARGIN))
    guessing = float(np.clip(np.nan_to_num(checks.chance), unable, pass_mark))

    def evidence(other: float) -> float:
        wrong = checks.items - checks.correct
        return checks.correct * math.log(able / other) + wrong * math.log((1 - able) / (1 - other))

    needs = max(
        math.ceil((math.log(_EVIDENCE) - evidence(guessing)) / math.log(able / guessing)),
        math.ceil(
            round(checks.questioned / _MOST_QUESTIONED - checks.questioned - checks.items, 9)
        ),
        # Someone who always gives one label has shown nothing on items that all have it.
        int(checks.accuracy <= checks.chance),
        0,
    )
    outcome = Outcome.UNDECIDED if needs else Outcome.PASSED
    if evidence(unable) <= -math.log(_EVIDENCE):
        outcome, needs = Outcome.FAILED, 0
    return Aptitude(outcome, needs, checks.items, checks.correct, checks.questioned)
