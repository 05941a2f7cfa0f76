"""All that is measured of one model annotator."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Ints, Mask
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.bootstrap import TAIL, Bootstrap
from lewidi_plugin.stats.model_annotators.alt_test import MIN_TESTED_ITEMS, AltTest, alt_test
from lewidi_plugin.stats.model_annotators.model_votes import ModelAgreement, ModelVotes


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
    #: The group whose label it gives most often there, if its lead is beyond chance.
    group: str | None
    #: The person with whom its κ is highest, of those with enough votes. None for a tie,
    #: or if none is above chance.
    annotator: str | None


@dataclass(frozen=True)
class Assessment:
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


def assess(source: str, votes: Votes, model: ModelVotes, epsilon: float) -> Assessment:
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
        sides_with=Siding(contested, _favoured_group(sided), _nearest_person(with_people)),
        alt_test=alt_test(votes, model, epsilon),
    )


def _favoured_group(backed: dict[str, Mask]) -> str | None:
    """By a sign test between the two that it backs most, on the items where it backs only one."""
    if len(backed) < 2:
        return None
    first, second, *_ = sorted(backed, key=lambda name: -backed[name].sum())
    decisive = int((backed[first] != backed[second]).sum())
    for_second = int((backed[second] & ~backed[first]).sum())
    return first if scipy.special.bdtr(for_second, decisive, 0.5) < TAIL else None


def _nearest_person(with_people: dict[str, ModelAgreement]) -> str | None:
    kappas = {
        name: own.strength.value
        for name, own in with_people.items()
        if own.votes >= MIN_TESTED_ITEMS and own.strength.value is not None
    }
    highest = max(kappas.values(), default=0)
    nearest = [name for name, kappa in kappas.items() if math.isclose(kappa, highest)]
    return nearest[0] if len(nearest) == 1 and round(highest, 2) > 0 else None
