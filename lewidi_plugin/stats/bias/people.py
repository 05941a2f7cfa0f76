"""How labels differ by an attribute of the annotators. People are the sample, and not votes.

One person's votes resemble each other, so a thousand votes by three people say little about a
group. Each person therefore gives one number, and Student's t gives the intervals.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from lewidi_plugin.data.annotators import Role
from lewidi_plugin.data.arrays import MISSING, Floats, Mask, divide
from lewidi_plugin.data.fields import MAX_VALUES
from lewidi_plugin.data.names import natural_order
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.bias.gaps import MEAN
from lewidi_plugin.stats.bootstrap import TAIL, Estimate, margin_of_mean

MAX_COMPARED_LABELS = 50
MIN_PEOPLE_FOR_INTERVAL = 3

_TOO_FEW = "too few people for an interval"


@dataclass(frozen=True)
class Difference(Estimate):
    #: Of Welch's test, for correcting for the number of comparisons.
    p: float | None = None


@dataclass(frozen=True)
class PeopleWithValue:
    people: int
    votes: int
    #: The mean over the people of their own rates and, on an ordered scale, of their mean rating.
    label_rates: dict[str, Estimate]
    mean: Estimate | None
    #: How far they are above colleagues on the same items, less the same for the people with
    #: another value. By label or, on an ordered scale, for `MEAN`.
    differences: dict[str, Difference]


def by_attribute(votes: Votes) -> dict[str, dict[str, PeopleWithValue]]:
    """By attribute and value. An attribute with very many values, such as a name, is left out."""
    people = votes.team.with_role(Role.PERSON)
    labels = votes.label_set
    rates = {}
    if len(labels.columns) <= MAX_COMPARED_LABELS:
        rates = dict(zip(labels.columns, labels.outcomes.T, strict=True))
    compared = {MEAN: labels.numbers} if labels.is_ordered else rates
    own_rates = {label: _by_person(votes, own[votes.label]) for label, own in rates.items()}
    own_means = _by_person(votes, labels.numbers[votes.label]) if labels.is_ordered else None
    leanings = {key: _leanings(votes, own[votes.label]) for key, own in compared.items()}
    sizes = np.bincount(votes.annotator[votes.annotator != MISSING], minlength=len(people))

    def described(chosen: Mask, others: Mask) -> PeopleWithValue:
        return PeopleWithValue(
            people=int(chosen.sum()),
            votes=int(sizes[chosen].sum()),
            label_rates={label: _mean(own[chosen], 0, 1) for label, own in own_rates.items()},
            mean=None if own_means is None else _mean(own_means[chosen], *_range(labels.numbers)),
            differences={key: _welch(own[chosen], own[others]) for key, own in leanings.items()},
        )

    found = {}
    for attribute in dict.fromkeys(name for person in people for name in person.attributes):
        value_of = np.array([person.attributes.get(attribute, "") for person in people])
        values = natural_order(set(value_of.tolist()) - {""})
        if len(values) <= MAX_VALUES:
            found[attribute] = {
                value: described(value_of == value, (value_of != value) & (value_of != ""))
                for value in values
            }
    return found


def _by_person(votes: Votes, values: Floats) -> Floats:
    """The mean of each person's values, less those that are NaN."""
    counts = (votes.annotator != MISSING) & ~np.isnan(values)
    person, people = votes.annotator[counts], len(votes.annotators)
    return divide(np.bincount(person, values[counts], people), np.bincount(person, None, people))


def _leanings(votes: Votes, values: Floats) -> Floats:
    """How far each person is above the other votes on their items."""
    others = np.bincount(votes.item, values)[votes.item] - values
    return _by_person(votes, values - divide(others, votes.sizes[votes.item] - 1))


def _range(numbers: Floats) -> tuple[float, float]:
    return float(numbers.min()), float(numbers.max())


def _mean(values: Floats, lowest: float, highest: float) -> Estimate:
    mean = float(values.mean())
    if len(values) < MIN_PEOPLE_FOR_INTERVAL:
        return Estimate(mean, why=_TOO_FEW)
    margin = margin_of_mean(values)
    return Estimate(mean, max(mean - margin, lowest), min(mean + margin, highest))


def _welch(one: Floats, other: Floats) -> Difference:
    sides = [own[~np.isnan(own)] for own in (one, other)]
    sizes = np.array([len(own) for own in sides])
    if not sizes.all():
        return Difference(None, why="they share no item with people of another value")
    value = float(sides[0].mean() - sides[1].mean())
    if sizes.min() < MIN_PEOPLE_FOR_INTERVAL:
        return Difference(value, why=_TOO_FEW)
    variances = np.array([own.var(ddof=1) for own in sides]) / sizes
    if not variances.any():
        return Difference(value, why="the people on each side label exactly alike")
    error = float(np.sqrt(variances.sum()))
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    margin = float(scipy.special.stdtrit(freedom, 1 - TAIL)) * error
    p = float(2 * scipy.special.stdtr(freedom, -abs(value) / error))
    return Difference(value, value - margin, value + margin, p=p)
