"""The alternative annotator test: whether a model can stand in for one of the annotators."""

from dataclasses import dataclass, field

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats, Ints, divide
from lewidi_plugin.data.model_labels import ModelLabels
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.agreement.annotator_pairs import latest_votes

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


def alt_test(votes: Votes, model: ModelLabels, epsilon: float) -> AltTest:
    """Leave out each person in turn, and score them and the model against the other votes.

    The score is the share of equal votes or, on an interval or ratio scale, −RMSE. Either one wins
    an item with a score at least the other's. A one-sided t-test asks whether the mean of (person
    wins − model wins) is below ε. The winning rate is the share of people for whom it is, after
    Benjamini and Yekutieli's correction.

    Parameters
    ----------
    votes : Votes
        Everyone's, or one group's.
    model : ModelLabels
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
    person, lead = _model_leads(votes, model)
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


def _model_leads(votes: Votes, model: ModelLabels) -> tuple[Ints, Floats]:
    """For each person's vote that can be tested: the person, and the model's score less theirs."""
    latest = latest_votes(votes)
    # Where repeated answers count, all of a person's are left out with them.
    keys = votes.item.astype(np.int64) * (len(votes.annotators) + 1) + (votes.annotator + 1)
    _, item_and_person = np.unique(keys, return_inverse=True)

    def over_others(values: Floats) -> Floats:
        on_item = np.bincount(votes.item, values)[votes.item]
        return np.asarray((on_item - np.bincount(item_and_person, values)[item_and_person])[latest])

    item, label = votes.item[latest], votes.label[latest]
    others = over_others(np.ones(len(votes)))
    if votes.scale in ("interval", "ratio"):
        numbers = votes.label_set.numbers
        # RMSE grows with the distance from the others' mean, so that decides who wins.
        mean = divide(over_others(numbers[votes.label]), others)
        of_person, of_model = np.abs(numbers[label] - mean), np.abs(model.numbers[item] - mean)
        lead = np.where(np.isclose(of_person, of_model, rtol=1e-9, atol=0), 0, of_person - of_model)
        # A label that is no number loses.
        lead = np.nan_to_num(lead, nan=-1.0)
    else:
        own_label = np.zeros(len(votes), dtype=int)
        own_label[latest] = label
        latest_label = np.bincount(item_and_person, own_label)[item_and_person]
        repeats = np.bincount(item_and_person, votes.label == latest_label)[item_and_person][latest]
        same_as_person = votes.counts[item, label] - repeats
        lead = over_others(votes.label == model.label[votes.item]) - same_as_person
    is_tested = (others > 0) & model.is_given[item]
    return votes.annotator[latest][is_tested], lead[is_tested]


def _p_below(epsilon: float, ones: Floats, minus_ones: Floats, items: Ints) -> Floats:
    """The t-test for samples of 1, 0 and −1, from the shares of 1 and of −1 in each."""
    mean = ones - minus_ones
    error = np.sqrt(np.maximum(ones + minus_ones - mean**2, 0) / (items - 1))
    t = np.where(
        error > 0, divide(mean - epsilon, error), np.where(mean < epsilon, -np.inf, np.inf)
    )
    return np.asarray(scipy.special.stdtr(items - 1, t))
