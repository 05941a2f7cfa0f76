"""The alternative annotator test: whether a model can stand in for one of the annotators."""

from dataclasses import dataclass, field

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats, Ints, divide
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.model_annotators.model_votes import ModelVotes

#: A person is tested on at least this many items.
MIN_TESTED_ITEMS = 30
FALSE_DISCOVERY_RATE = 0.05
PASSING_RATE = 0.5

ONE_PERSON = "it takes two people"
TOO_FEW_ITEMS = f"nobody shares {MIN_TESTED_ITEMS} items with the model and a colleague"


@dataclass(frozen=True)
class TestedPerson:
    items: int
    #: The share of those on which the model is at least as near to the others' votes.
    advantage_probability: float
    p: float
    #: Whether the model is shown to be as good as they are, within ε.
    model_wins: bool


@dataclass(frozen=True)
class AltTest:
    """If nobody could be tested, the figures are None and `why` says why."""

    epsilon: float
    winning_rate: float | None = None
    advantage_probability: float | None = None
    passed: bool | None = None
    annotators: dict[str, TestedPerson] = field(default_factory=dict)
    why: str | None = None


def alt_test(votes: Votes, model: ModelVotes, epsilon: float) -> AltTest:
    """Leave out each person in turn, and score them and the model against the other votes.

    Either one wins an item with a score at least the other's. A one-sided t-test asks whether the
    mean of (person wins − model wins) is below ε. The winning rate is the share of people for whom
    it is, after Benjamini and Yekutieli's correction.

    Parameters
    ----------
    votes : Votes
        Everyone's, or one group's.
    model : ModelVotes
    epsilon : float
        How much worse the model may be, for being cheaper.

    Returns
    -------
    AltTest

    References
    ----------
    Calderon, Reichart and Dror (2025).
    """
    if len(np.unique(votes.annotator)) < 2:
        return AltTest(epsilon, why=ONE_PERSON)
    person, lead = model.leads(votes)
    people = len(votes.annotators)
    items = np.bincount(person, minlength=people)
    tested = np.flatnonzero(items >= MIN_TESTED_ITEMS)
    if not len(tested):
        return AltTest(epsilon, why=TOO_FEW_ITEMS)

    items = items[tested]
    model_ahead = np.bincount(person, lead > 0, people)[tested] / items
    person_ahead = np.bincount(person, lead < 0, people)[tested] / items
    p = _p_below(epsilon, person_ahead, model_ahead, items)
    wins = scipy.stats.false_discovery_control(p, method="by") <= FALSE_DISCOVERY_RATE
    advantage = 1 - person_ahead
    by_person = map(TestedPerson, items.tolist(), advantage.tolist(), p.tolist(), wins.tolist())
    return AltTest(
        epsilon=epsilon,
        winning_rate=float(wins.mean()),
        advantage_probability=float(advantage.mean()),
        passed=bool(wins.mean() >= PASSING_RATE),
        annotators=dict(zip((votes.annotators[code] for code in tested), by_person, strict=True)),
    )


def _p_below(epsilon: float, ones: Floats, minus_ones: Floats, items: Ints) -> Floats:
    """The t-test for samples of 1, 0 and −1, from the shares of 1 and of −1 in each."""
    mean = ones - minus_ones
    error = np.sqrt(np.maximum(ones + minus_ones - mean**2, 0) / (items - 1))
    t = np.where(
        error > 0, divide(mean - epsilon, error), np.where(mean < epsilon, -np.inf, np.inf)
    )
    return np.asarray(scipy.special.stdtr(items - 1, t))
