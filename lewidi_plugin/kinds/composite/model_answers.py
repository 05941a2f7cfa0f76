"""A model annotator's answers, compared with people's by their distance."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, divide
from lewidi_plugin.data.vote_table import COMPOSITE
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.kinds.composite.votes import CompositeVotes
from lewidi_plugin.stats.agreement.annotator_pairs import latest_votes
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, estimates
from lewidi_plugin.stats.model_annotators import (
    NO_SHARED_ITEM,
    ModelAgreement,
    ModelVotes,
    Outcome,
)

if TYPE_CHECKING:
    from lewidi_plugin.kinds.composite.kind import CompositeKind

Distance = Callable[[Any, Any], float]


@dataclass(frozen=True)
class ModelCloseness(ModelAgreement):
    #: 1 − the mean distance from their votes.
    closeness: Estimate

    @property
    def strength(self) -> Estimate:
        return self.closeness


@dataclass(frozen=True)
class ModelAnswers(ModelVotes):
    measure = "closeness"

    #: For each item, or None.
    answers: Sequence[Any]
    distance: Distance
    kind: "CompositeKind"

    @cached_property
    def is_given(self) -> Mask:
        return np.array([answer is not None for answer in self.answers], dtype=bool)

    def name_on(self, item: int) -> str:
        return self.kind.in_words(self.answers[item])

    def answer_on(self, item: int, votes: Votes) -> Any:
        return self.answers[item]

    def is_shared(self, votes: Votes) -> Mask:
        pairs = zip(
            votes.details[COMPOSITE], map(self.answers.__getitem__, votes.item), strict=True
        )
        return np.array(
            [own is not None and self.kind.is_alike(one, own) for one, own in pairs], bool
        )

    def distances(self, votes: Votes) -> Floats:
        pairs = zip(
            votes.details[COMPOSITE], map(self.answers.__getitem__, votes.item), strict=True
        )
        return np.array(
            [np.nan if own is None else self.distance(vote, own) for vote, own in pairs], float
        )

    def against(self, votes: Votes, labels: Sequence[Any]) -> Iterator[Outcome]:
        kind = self.kind
        for item, (written, given) in enumerate(zip(labels, self.answers, strict=True)):
            if written is not None and given is not None:
                right = kind.read(written, votes.text[item])
                used = set(kind.labels_in(right)), set(kind.labels_in(given))
                yield Outcome(item, *used, not kind.is_near(given, right))

    def unused(self, votes: Votes) -> Mask:
        labels_in = self.kind.labels_in
        used = {label for answer in votes.details[COMPOSITE] for label in labels_in(answer)}
        is_new = (one is not None and not used.issuperset(labels_in(one)) for one in self.answers)
        return np.asarray(np.fromiter(is_new, bool) & bool(used))

    def agreement(
        self, votes: Votes, voice: Ints, voices: int, bootstrap: Bootstrap
    ) -> list[ModelAgreement]:
        kept = (voice != MISSING) & self.is_given[votes.item]
        item, voice, distances = votes.item[kept], voice[kept], self.distances(votes)[kept]
        compared = bootstrap.totals(item, voice, voices)

        def mean_of(values: Floats) -> list[Estimate]:
            means = divide(bootstrap.totals(item, voice, voices, values), compared)
            return estimates(means, compared[:, 0], NO_SHARED_ITEM)

        no_kappa = Estimate(None, why="it takes labels")
        figures = zip(
            compared[:, 0],
            mean_of(self.is_shared(votes)[kept] * 1.0),
            mean_of(1 - distances),
            strict=True,
        )
        return [ModelCloseness(int(count), same, no_kappa, close) for count, same, close in figures]

    def leads(self, votes: Votes) -> tuple[Ints, Floats]:
        """The score is minus the total distance from the other people's votes."""
        given, from_model = votes.details[COMPOSITE].tolist(), self.distances(votes)
        people, leads = [], []
        for vote in latest_votes(votes).tolist():
            on_item = votes.on_item(votes.item[vote])
            others = on_item.start + np.flatnonzero(
                votes.annotator[on_item] != votes.annotator[vote]
            )
            if len(others) and self.is_given[votes.item[vote]]:
                own = sum(self.distance(given[vote], given[other]) for other in others)
                people.append(votes.annotator[vote])
                leads.append(own - from_model[others].sum())
        return np.array(people, dtype=int), np.round(leads, 9)

    def sides(self, votes: Votes) -> tuple[int, dict[str, Mask]]:
        """It backs the group whose most central votes are nearest, where not all are as near."""
        if not votes.by_group:
            return 0, {}
        means = np.array(list(map(self._from_the_centre, votes.by_group.values()))).round(9)
        nearest = np.fmin.reduce(means)
        is_contested = self.is_given & (np.fmax.reduce(means) > nearest)
        backed = (means == nearest)[:, is_contested]
        return int(is_contested.sum()), dict(zip(votes.by_group, backed, strict=True))

    def _from_the_centre(self, votes: Votes) -> Floats:
        """By item, its mean distance from the votes that are nearest to the rest, or NaN."""
        assert isinstance(votes, CompositeVotes)
        apart, least = votes.from_colleagues(votes.item), np.full(len(votes.items), np.inf)
        np.minimum.at(least, votes.item, apart)
        return self.mean_distances(votes.where(np.isclose(apart, least[votes.item])))
