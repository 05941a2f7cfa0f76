"""The analysis of answers of which only a distance and a way to merge them are known."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, divide
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError
from lewidi_plugin.kinds.analysis import Agreement, ItemResult
from lewidi_plugin.kinds.composite.analysis import (
    CompositeAnalysis,
    CompositePerson,
    usual_warnings,
    work_of_each,
)
from lewidi_plugin.kinds.composite.kind import CompositeKind
from lewidi_plugin.kinds.composite.votes import CompositeVotes, answers_given
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, FINAL_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.aggregation.ties import favoured_votes
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, estimate, estimates
from lewidi_plugin.stats.planning.sampling import lots

#: Over all items, the pairs of votes that are compared.
MAX_PAIRS = 5_000_000
#: To break a tie, the favoured votes gain this much weight, and every answer a far smaller lot.
_FAVOUR = 1e-5
_LOT = 1e-7
#: Chance is exact while that takes at most so many times the pairs of a sample.
_EXACT_UP_TO = 2
_NO_PAIRS = "no item has two votes"
#: Less than any of those moves a weighted mean.
TIE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Merged:
    #: None for a tie that was left unbroken.
    answer: Any
    #: How much support each of its parts has, as the JSON holds it.
    soft: Any
    is_tied: bool = False


class MergingKind(CompositeKind, ABC):
    schemes = (MAJORITY_SCHEME, BALANCED_SCHEME, FINAL_SCHEME)

    @abstractmethod
    def merge(self, answers: Sequence[Any], weights: Floats) -> Merged:
        """The weights add up to 1."""

    def plain_score(self, one: Any, other: Any) -> float | None:
        """Of two answers, the measure that the telling calls its `plain_measure`. None if that is
        1 − their distance."""
        return None

    def labels_in(self, answer: Any) -> Iterable[str]:
        return ()

    def renamed(self, new_names: Mapping[str, str], dropped: Collection[str], answer: Any) -> Any:
        return answer

    def finished_votes(self, votes: Votes, question: Question, settings: Settings) -> Votes:
        return CompositeVotes.holding(votes, answers_given(votes), part_labels=())

    def hard(self, answer: Any) -> Any:
        """A merged answer as the JSON holds it."""
        return self.written(answer)

    def overrules(self, merged: Merged, own: Merged) -> bool:
        """Whether a scheme goes against what a group's own votes merge to."""
        is_decided = merged.answer is not None and not own.is_tied
        return is_decided and not self.is_near(merged.answer, own.answer)

    def analyse(
        self, votes: Votes, settings: Settings, from_text: Floats | None = None
    ) -> "DistanceAnalysis":
        assert isinstance(votes, CompositeVotes)
        pairs, merger = _Pairs(votes, self), _Merger(votes, self, settings.ties)
        people = zip(votes.annotators, work_of_each(votes), pairs.by_annotator(), strict=True)
        return DistanceAnalysis(
            votes=votes,
            agreement=pairs.among(np.ones(len(votes), dtype=bool)),
            annotators={name: DistancePerson(**work, agreement=own) for name, work, own in people},
            groups={},
            group_pairs=[],
            schemes=merger.all_schemes(),
            warnings=usual_warnings(votes),
            kind=self,
            pairs=pairs,
            of_group={name: merger.of_group(name) for name in votes.team.groups},
        ).with_groups(pairs.among, pairs.between)


@dataclass(frozen=True)
class DistancePerson(CompositePerson):
    agreement: Agreement

    def measured(self) -> Agreement:
        return self.agreement


@dataclass(frozen=True, eq=False, repr=False)
class DistanceAnalysis(CompositeAnalysis):
    answer_key = "answer"

    schemes: dict[str, list[Merged]]
    kind: MergingKind
    pairs: "_Pairs"
    #: What each group's own votes merge to. None where it has not voted.
    of_group: dict[str, list[Merged | None]]

    @cached_property
    def contention(self) -> Floats:
        """The mean distance between two of the item's votes."""
        pairs, items = self.pairs, len(self.votes.items)
        return divide(
            np.bincount(pairs.item, pairs.distance, items) * ~self.votes.is_unanimous,
            np.bincount(pairs.item, None, items),
            0.0,
        )

    def tied(self, scheme: str) -> Mask:
        return np.array([merged.is_tied for merged in self.schemes[scheme]], dtype=bool)

    def overruled(self, group: str, scheme: str) -> Mask:
        both = zip(self.schemes[scheme], self.of_group[group], strict=True)
        return np.array(
            [own is not None and self.kind.overrules(one, own) for one, own in both], bool
        )

    def goes_against(self, group: str, item: int, answer: Any) -> bool:
        own = self.of_group[group][item]
        return own is not None and self.kind.overrules(self.kind.merge([answer], np.ones(1)), own)

    def stands_alone(self, person: int) -> Mask:
        votes, pairs = self.votes, self.pairs
        is_theirs = votes.annotator == person
        with_others = is_theirs[pairs.one] != is_theirs[pairs.other]
        compared, same = (
            np.bincount(pairs.item[own], minlength=len(votes.items)) > 0
            for own in (with_others, with_others & pairs.is_near)
        )
        return compared & ~same

    def agreement_on(self, items: Mapping[str, Mask]) -> dict[str, Agreement]:
        return {name: self.pairs.among(own[self.votes.item]) for name, own in items.items()}

    def with_ties_unbroken(self) -> Self:
        schemes = {
            name: [replace(one, answer=None) if one.is_tied else one for one in own]
            for name, own in self.schemes.items()
        }
        return replace(self, schemes=schemes)

    def hard(self, scheme: str, item: int) -> Any:
        answer = self.schemes[scheme][item].answer
        return None if answer is None else self.kind.hard(answer)

    def _about_item(self, index: int) -> ItemResult:
        merged = {name: own[index] for name, own in self.shown_schemes.items()}
        result = {
            "hard": {name: self.hard(name, index) for name in merged},
            "soft": {name: own.soft for name, own in merged.items()},
            "tied": [name for name, own in merged.items() if own.is_tied],
            "contention": float(self.contention[index]),
        }
        voted = {name: one.soft for name, own in self.of_group.items() if (one := own[index])}
        return result | ({"groups": voted} if voted else {})

    def _figures(self) -> dict[str, Any]:
        return {}


class _Pairs:
    """Every two votes on an item, and their distance. Intervals come from resampling the items."""

    def __init__(self, votes: CompositeVotes, kind: MergingKind) -> None:
        self._votes = votes
        self._kind = kind
        self._bootstrap = Bootstrap(votes)
        later = votes.starts[votes.item + 1] - np.arange(len(votes)) - 1
        if later.sum() > MAX_PAIRS:
            raise InputError(f"There are more than {MAX_PAIRS:,} pairs of votes. Split the data.")
        self.one = np.repeat(np.arange(len(votes)), later)
        self.other = (
            self.one + np.arange(len(self.one)) - np.repeat(np.cumsum(later) - later, later) + 1
        )
        self.item = votes.item[self.one]
        self.distance = self._of_each_pair(votes.distance)
        scores = self._of_each_pair(cache(kind.plain_score))
        self._score = np.where(np.isnan(scores), 1 - self.distance, scores)
        by_chance = kind.by_chance(votes)
        self._different = sorted(set(by_chance))
        code_of = {answer: code for code, answer in enumerate(self._different)}
        self._code = np.array([code_of[answer] for answer in by_chance], dtype=np.int64)

    @cached_property
    def is_near(self) -> Mask:
        return self._of_each_pair(cache(self._kind.is_near)) > 0

    def _of_each_pair(self, measure: Callable[[Any, Any], float | None]) -> Floats:
        answers = self._votes.answers
        pairs = zip(self.one.tolist(), self.other.tolist(), strict=True)
        return np.array(
            [measure(answers[one], answers[other]) for one, other in pairs], dtype=float
        )

    def among(self, chosen: Mask) -> Agreement:
        """Krippendorff's (2011) α = 1 − the distance within items ÷ that between any two votes."""
        votes, total = self._votes, self._bootstrap.total
        is_counted = chosen[self.one] & chosen[self.other]
        sizes = np.bincount(votes.item, chosen, len(votes.items))
        paired = np.flatnonzero(chosen & (sizes[votes.item] > 1))
        alpha = Estimate(None, why=_NO_PAIRS)
        if len(paired):
            item, count = self.item[is_counted], total(votes.item[paired])
            observed = divide(total(item, 2 * self.distance[is_counted] / (sizes[item] - 1)), count)
            by_chance = divide(total(votes.item[paired], self._from_any(paired)), count)
            # Each vote is one of a pair, so drawing it again counts twice.
            expected = 2 * by_chance - by_chance[0]
            alpha = estimate(
                1 - divide(observed, expected),
                int(np.count_nonzero(sizes > 1)),
                "all answers are the same",
            )
        return {
            "krippendorff_alpha": alpha,
            **self._plain(is_counted, np.zeros_like(self.item), 1)[0],
        }

    def between(self, one: Mask, other: Mask) -> Agreement:
        is_across = (one[self.one] & other[self.other]) | (other[self.one] & one[self.other])
        return self._plain(is_across, np.zeros_like(self.item), 1)[0]

    def by_annotator(self) -> list[Agreement]:
        """Over the pairs that have one of the person's votes."""
        author = self._votes.annotator[np.concatenate([self.one, self.other])]
        return self._plain(author != MISSING, author, len(self._votes.annotators))

    def _plain(self, is_counted: Mask, into: Ints, size: int) -> list[Agreement]:
        """The pairs can be given twice over, once from either side."""
        if not size:
            return []
        pair, into = np.resize(np.arange(len(self.item)), len(into))[is_counted], into[is_counted]
        sums = self._bootstrap.totals(self.item[pair], into, size, self._score[pair])
        pairs = self._bootstrap.totals(self.item[pair], into, size)
        items = np.bincount(np.unique([into, self.item[pair]], axis=1)[0], minlength=size) * 1.0
        figures = estimates(divide(sums, pairs), items, _NO_PAIRS)
        return [{self._kind.telling.plain_measure: own} for own in figures]

    def _from_any(self, votes: Ints) -> Floats:
        """For each of these votes, its mean distance from the others, whatever their items.

        Where the answers are many, it is taken from a sample, of at least one pair for each vote.
        """
        pairs = self._kind.pairs_by_chance(self._different)
        codes, place, counts = np.unique(self._code[votes], return_inverse=True, return_counts=True)
        if len(codes) ** 2 <= _EXACT_UP_TO * pairs:
            table = self._between_codes(np.repeat(codes, len(codes)), np.tile(codes, len(codes)))
            means = table.reshape(len(codes), -1) @ counts / (len(votes) - 1)
        else:
            # In the order of the answers, so that no name changes the draw.
            in_order = np.sort(place)
            one = np.tile(np.arange(len(votes)), max(1, pairs // len(votes)))
            other = (one + np.random.default_rng(0).integers(1, len(votes), len(one))) % len(votes)
            drawn = self._between_codes(codes[in_order[one]], codes[in_order[other]])
            means = np.bincount(in_order[one], drawn) / np.bincount(in_order[one])
        return np.asarray(means[place])

    def _between_codes(self, one: Ints, other: Ints) -> Floats:
        size, answers = len(self._different), self._different
        keys, place = np.unique(
            np.minimum(one, other) * size + np.maximum(one, other), return_inverse=True
        )
        pairs = (divmod(key, size) for key in keys.tolist())
        return np.array([self._votes.distance(answers[a], answers[b]) for a, b in pairs], float)[
            place
        ]


class _Merger:
    def __init__(self, votes: CompositeVotes, kind: MergingKind, ties: str) -> None:
        self._votes = votes
        self._kind = kind
        self._breaks_ties = ties != "none"
        self._favoured = favoured_votes(ties, votes)

    def all_schemes(self) -> dict[str, list[Merged]]:
        votes = self._votes
        schemes = {
            name: [
                self._decided(item, own[votes.on_item(item)]) for item in range(len(votes.items))
            ]
            for name, own in {
                MAJORITY_SCHEME: np.ones(len(votes)),
                BALANCED_SCHEME: votes.balanced_weights(),
            }.items()
        }
        if votes.rulings:
            schemes[FINAL_SCHEME] = [
                self._kind.merge([votes.ruled[item]], np.ones(1))
                if item in votes.ruled
                else balanced
                for item, balanced in zip(votes.items, schemes[BALANCED_SCHEME], strict=True)
            ]
        return schemes

    def of_group(self, name: str) -> list[Merged | None]:
        own = self._votes.where(self._votes.of_group(name))
        by_item = (own.answers[own.on_item(item)] for item in range(len(own.items)))
        return [self._merged(given, np.ones(len(given))) if given else None for given in by_item]

    def _decided(self, item: int, weights: Floats) -> Merged:
        own = self._votes.on_item(item)
        answers = self._votes.answers[own]
        merged = self._merged(answers, weights)
        if not merged.is_tied:
            return merged
        if not self._breaks_ties:
            return replace(merged, answer=None)
        nudges = _LOT * lots([ascii(self._kind.written(one)) for one in answers], self._seeds[item])
        if self._favoured is not None:
            nudges += _FAVOUR * self._favoured[own]
        return replace(
            merged, answer=self._merged(answers, weights / weights.sum() + nudges).answer
        )

    def _merged(self, answers: Sequence[Any], weights: Floats) -> Merged:
        return self._kind.merge(answers, weights / weights.sum())

    @cached_property
    def _seeds(self) -> Sequence[str]:
        return self._votes.seeds
