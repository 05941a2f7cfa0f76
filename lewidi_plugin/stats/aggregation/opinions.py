"""A model of opinions, which says what many more annotators would make of an item.

An item has a hidden strength. A person sees it with their own leaning and with noise, and gives the
label between whose cuts it falls: an ordered probit with random effects. Labels without an order
are each a question of yes or no.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from scipy import sparse

from lewidi_plugin.data.arrays import Floats, Ints, distinct, shares
from lewidi_plugin.data.votes import Votes

#: How far people are expected to lean, in standard deviations of their noise.
LEANING = 0.5
#: What is expected of the items' spread, in the same unit, and how loosely, on a log scale.
SPREAD, SPREAD_DOUBT = 1.2, 0.7
#: A group has a fit of its own once it has two votes on this many items.
MIN_ITEMS_FOR_OWN_FIT = 30

_GRID = np.linspace(-4, 4, 33)
_LEAST_CHANCE = 1e-12
_FAR = 40.0


@dataclass(frozen=True)
class _Question:
    """Votes on ordered steps. A response is one person giving one step."""

    #: Items × responses: how often each was given.
    given: sparse.csr_array
    person: Ints
    step: Ints
    people: int
    #: Where the steps would part under a normal curve, with the two ends.
    cuts: Floats
    #: By item, how high a text model puts it, in standard deviations. Zero without one.
    hint: Floats

    @classmethod
    def of(cls, votes: Votes, step_of_label: Ints, from_text: Floats | None) -> Self:
        steps, step = int(step_of_label.max()) + 1, step_of_label[votes.label]
        # Votes without a name are those of one more person, who comes first.
        responses, response = distinct((votes.annotator.astype(np.int64) + 1) * steps + step)
        shape = (len(votes.items), len(responses))
        counts = np.bincount(step, minlength=steps) + 1 / steps
        inner = scipy.special.ndtri(np.cumsum(counts)[:-1] / counts.sum())
        hint = np.zeros(len(votes.items))
        if from_text is not None:
            hint = scipy.special.ndtri(
                np.clip(from_text @ step_of_label / (steps - 1), 1e-4, 1 - 1e-4)
            )
            hint = (hint - hint.mean()) / (hint.std() + 1e-6)
        return cls(
            sparse.csr_array((np.ones(len(step)), (votes.item, response)), shape),
            *np.divmod(responses, steps),
            people=len(votes.annotators) + 1,
            cuts=np.concatenate([[-_FAR], inner, [_FAR]]),
            hint=hint,
        )


@dataclass(frozen=True)
class _Fit:
    question: _Question
    #: The logarithms of the items' spread and of the cuts' stretch, the hint's weight, and each
    #: person's leaning.
    values: Floats

    @classmethod
    def of(cls, question: _Question) -> Self:
        start = np.zeros(3 + question.people)
        start[:2] = np.log([SPREAD, np.hypot(1, SPREAD)])
        bounds = [(-3, 2), (-3, 2), (0, 3)] + [(None, None)] * question.people
        found = scipy.optimize.minimize(
            lambda values: cls(question, values).loss(),
            start,
            jac=True,
            bounds=bounds,
            options={"ftol": 1e-12, "maxiter": 200},
        )
        return cls(question, found.x)

    def loss(self) -> tuple[float, Floats]:
        """Minus the log of the posterior, and its gradient."""
        question, leanings = self.question, self.values[3:]
        low, high, chance = self._responses(question)
        posterior, prior, evidence = self._posterior(question, chance)
        weight = (question.given.T @ posterior) / chance / np.sqrt(2 * np.pi)
        at_low, at_high = (weight * np.exp(-(edge**2) / 2) for edge in (low, high))
        upwards = at_low - at_high
        spread, stretch = np.exp(self.values[:2])
        by_cut = question.cuts[question.step + 1] @ at_high.sum(axis=1)
        by_cut -= question.cuts[question.step] @ at_low.sum(axis=1)
        surprise = (self.values[0] - np.log(SPREAD)) / SPREAD_DOUBT
        gradient = [
            spread * upwards.sum(axis=0) @ _GRID - surprise / SPREAD_DOUBT,
            stretch * by_cut,
            question.hint @ ((posterior - prior) @ _GRID),
            *np.bincount(question.person, upwards.sum(axis=1), question.people)
            - leanings / LEANING**2,
        ]
        return (surprise**2 + leanings @ leanings / LEANING**2) / 2 - evidence, -np.array(gradient)

    def expected(self, question: _Question, weights: Floats) -> Floats:
        """Items × steps, from the votes of `question`, and for people like those who gave them."""
        posterior, _, _ = self._posterior(question, self._responses(question)[2])
        spread, stretch = np.exp(self.values[:2])
        people = np.unique(question.person)
        below = sum(
            weights[one]
            * scipy.special.ndtr(
                stretch * self.question.cuts - (spread * _GRID + self.values[3 + one])[:, None]
            )
            for one in people
        )
        return shares(posterior @ np.diff(below, axis=1))

    def _responses(self, question: _Question) -> tuple[Floats, Floats, Floats]:
        """Responses × strengths: the noise between which each is given, and its chance."""
        (spread, stretch), cuts = np.exp(self.values[:2]), self.question.cuts
        seen = spread * _GRID + self.values[3:][question.person, None]
        low, high = (stretch * cuts[question.step + side, None] - seen for side in (0, 1))
        return low, high, scipy.special.ndtr(high) - scipy.special.ndtr(low) + _LEAST_CHANCE

    def _posterior(self, question: _Question, chance: Floats) -> tuple[Floats, Floats, float]:
        """Items × strengths, after the votes and before them, and the log of the votes' chance."""
        centre = (
            self.values[2] * question.hint[:, None] if question.hint.any() else np.zeros((1, 1))
        )
        prior = scipy.special.log_softmax(-((_GRID - centre) ** 2) / 2, axis=1)
        joint = question.given @ np.log(chance) + prior
        highest = joint.max(axis=1, keepdims=True)
        joint = np.exp(joint - highest, out=joint)
        totals = joint.sum(axis=1, keepdims=True)
        return joint / totals, np.exp(prior), float((np.log(totals) + highest).sum())


def expected_by_group(votes: Votes, from_text: Floats | None = None) -> list[Floats]:
    """For each group, items × labels. Where it has no vote, the row is zero."""
    groups = [own for own in list(votes.by_group.values()) or [votes] if len(own)]
    labels = np.arange(len(votes.labels))
    if len(labels) < 2 or not groups:
        return [shares(votes.counts)]
    is_ordered = votes.label_set.is_ordered or len(labels) == 2
    weights = np.append(1.0, votes.team.weights[: len(votes.annotators)])
    found: list[list[Floats]] = [[] for _ in groups]
    for step_of_label in [labels] if is_ordered else np.eye(len(labels), dtype=int):
        of_all = None
        for group, parts in zip(groups, found, strict=True):
            own = _Question.of(group, step_of_label, from_text)
            if group.shared_items >= MIN_ITEMS_FOR_OWN_FIT:
                fit = _Fit.of(own)
            else:
                # One vote on an item cannot show how sure a vote is, so the team's votes must.
                fit = of_all = of_all or _Fit.of(_Question.of(votes, step_of_label, from_text))
            steps = fit.expected(own, weights)
            parts.append(steps if is_ordered else steps[:, 1:])
    return [
        shares(np.hstack(parts)) * (group.sizes > 0)[:, None]
        for group, parts in zip(groups, found, strict=True)
    ]
