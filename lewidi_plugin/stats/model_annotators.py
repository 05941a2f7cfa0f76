"""A model annotator's answers, and how they compare with people's votes."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats, Ints, Mask, divide
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.bootstrap import TAIL, Bootstrap, Estimate, margin_of_mean

NO_SHARED_ITEM = "the model has labelled none of their items"

#: A person is tested on at least this many items.
MIN_TESTED_ITEMS = 30
FALSE_DISCOVERY_RATE = 0.05
PASSING_RATE = 0.5

ONE_PERSON = "it takes two people"
TOO_FEW_ITEMS = f"nobody shares {MIN_TESTED_ITEMS} items with the model and a colleague"


@dataclass(frozen=True)
class ModelAgreement:
    #: How many of their votes are on items that the model labelled.
    votes: int
    #: The share of those that are the model's answer.
    pairwise: Estimate
    cohen_kappa: Estimate

    @property
    def strength(self) -> Estimate:
        """The figure by which people are compared."""
        return self.cohen_kappa


@dataclass(frozen=True, kw_only=True)
class ModelVotes(ABC):
    """They stand beside the votes, and count in none of their figures."""

    #: What `ModelAgreement.strength` is called.
    measure: ClassVar[str]

    #: How often a chat model refused, or answered with none of the labels.
    no_vote: int = 0

    @property
    @abstractmethod
    def is_given(self) -> Mask:
        """For each item, whether it has answered."""

    @abstractmethod
    def name_on(self, item: int) -> str:
        """Its answer in a few words."""

    @abstractmethod
    def answer_on(self, item: int, votes: Votes) -> Any: ...

    @abstractmethod
    def is_shared(self, votes: Votes) -> Mask:
        """The votes that give its answer."""

    @abstractmethod
    def distances(self, votes: Votes) -> Floats:
        """From each vote to its answer, or NaN where it gave none."""

    def mean_distances(self, votes: Votes) -> Floats:
        """By item, or NaN."""
        return divide(np.bincount(votes.item, self.distances(votes), len(votes.items)), votes.sizes)

    @abstractmethod
    def against(self, votes: Votes, labels: Sequence[Any]) -> Iterator["Outcome"]:
        """On each item that it answered and that has one of `labels`, as the kind writes them."""

    @abstractmethod
    def unused(self, votes: Votes) -> Mask:
        """The items on which it gave a label that no person used."""

    def is_foreign(self, votes: Votes) -> bool:
        """Whether its answers are all those of another control."""
        return bool(self.unused(votes)[self.is_given].all())

    @abstractmethod
    def agreement(
        self, votes: Votes, voice: Ints, voices: int, bootstrap: Bootstrap
    ) -> list[ModelAgreement]:
        """With each voice, which is a person or a group. `voice` says whose each vote is, or -1."""

    @abstractmethod
    def leads(self, votes: Votes) -> tuple[Ints, Floats]:
        """For each vote that can be tested: its author, and by how much the model is nearer to the
        other votes on the item."""

    @abstractmethod
    def sides(self, votes: Votes) -> tuple[int, dict[str, Mask]]:
        """On how many items the groups differ, and for each group on which of those it is
        backed."""


@dataclass(frozen=True)
class Outcome:
    item: int
    #: The labels that the item's answer uses, and those that the model's does.
    right: Collection[str]
    given: Collection[str]
    is_miss: bool


@dataclass(frozen=True)
class Miss:
    item: str
    label: Any
    #: The model's answer, in words.
    given: str


@dataclass(frozen=True)
class Errors:
    """Against the items' own labels. Ties are left out."""

    #: For a single choice: the item's label → the model's → items.
    confusion: dict[str, dict[str, int]] | None
    #: Of the items with each label, the share on which the model gave it.
    recall: dict[str, float]
    misses: list[Miss]

    @classmethod
    def of(
        cls, votes: Votes, model: ModelVotes, labels: Sequence[Any], order: Sequence[str]
    ) -> Self:
        outcomes = list(model.against(votes, labels))
        having = Counter(label for one in outcomes for label in one.right)
        found = Counter(label for one in outcomes for label in one.right if label in one.given)
        confusion: dict[str, dict[str, int]] | None = None
        if votes.are_labels and not votes.label_set.is_multiple:
            confusion = {label: {} for label in order if having[label]}
            for (label, given), items in Counter(
                (*one.right, *one.given) for one in outcomes
            ).items():
                confusion[label][given] = items
        return cls(
            confusion,
            {label: found[label] / having[label] for label in order if having[label]},
            [
                Miss(votes.items[one.item], labels[one.item], model.name_on(one.item))
                for one in outcomes
                if one.is_miss
            ],
        )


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


@dataclass(frozen=True)
class WithGroup:
    agreement: ModelAgreement
    #: Among the group's members alone.
    alt_test: AltTest
    #: On how many of the items where the groups differ it gives this group's label.
    sides_with_it: int


@dataclass(frozen=True)
class Siding:
    #: The model's items on which the groups' majorities differ.
    items: int
    #: The group whose label it gives most often there, if neither chance nor size explains that.
    group: str | None
    #: The person with whom its κ is highest, of those with enough votes. None for a tie,
    #: or if none is above chance.
    annotator: str | None


@dataclass(frozen=True)
class Assessment(Errors):
    #: As in "column:gpt".
    source: str
    #: Of the items with votes: how many it labelled, how many of those with a label that no person
    #: used, and on how many a chat model gave none.
    items: int
    unused_labels: int
    no_vote: int
    agreement: ModelAgreement
    annotators: dict[str, ModelAgreement]
    groups: dict[str, WithGroup]
    sides_with: Siding
    alt_test: AltTest


def assess(
    source: str, votes: Votes, model: ModelVotes, epsilon: float, errors: Errors
) -> Assessment:
    bootstrap = Bootstrap(votes, least_votes=1)

    def agreement_of(names: tuple[str, ...], voice: Ints) -> dict[str, ModelAgreement]:
        if not names:
            return {}
        found = model.agreement(votes, voice, len(names), bootstrap)
        return dict(zip(names, found, strict=True))

    [overall] = model.agreement(votes, np.zeros(len(votes), dtype=int), 1, bootstrap)
    with_people = agreement_of(votes.annotators, votes.annotator)
    with_groups = agreement_of(votes.team.groups, votes.team.group_codes[votes.annotator])
    contested, sided = model.sides(votes)
    return Assessment(
        **vars(errors),
        source=source,
        items=int(model.is_given.sum()),
        unused_labels=int(model.unused(votes).sum()),
        no_vote=model.no_vote,
        agreement=overall,
        annotators=with_people,
        groups={
            name: WithGroup(
                with_groups[name], alt_test(own, model, epsilon), int(sided[name].sum())
            )
            for name, own in votes.by_group.items()
        },
        sides_with=Siding(
            contested,
            _favoured_group(sided, votes, model),
            _nearest_person(with_people),
        ),
        alt_test=alt_test(votes, model, epsilon),
    )


def _favoured_group(backed: dict[str, Mask], votes: Votes, model: ModelVotes) -> str | None:
    """By a sign test between the two that it backs most, on the items where it backs only one.

    A group's size alone can win that, as a majority errs less than one person. It does not move
    the mean distance from a vote, so a paired t-test on that must agree.
    """
    if len(backed) < 2:
        return None
    first, second, *_ = sorted(backed, key=lambda name: -backed[name].sum())
    decisive = int((backed[first] != backed[second]).sum())
    for_second = int((backed[second] & ~backed[first]).sum())
    if not scipy.special.bdtr(for_second, decisive, 0.5) < TAIL:
        return None
    to_first, to_second = (model.mean_distances(votes.by_group[one]) for one in (first, second))
    leads = to_second - to_first
    leads = leads[~np.isnan(leads)]
    return first if len(leads) > 1 and leads.mean() > margin_of_mean(leads) else None


def _nearest_person(with_people: dict[str, ModelAgreement]) -> str | None:
    kappas = {
        name: own.strength.value
        for name, own in with_people.items()
        if own.votes >= MIN_TESTED_ITEMS and own.strength.value is not None
    }
    highest = max(kappas.values(), default=0)
    nearest = [name for name, kappa in kappas.items() if math.isclose(kappa, highest)]
    return nearest[0] if len(nearest) == 1 and round(highest, 2) > 0 else None
