"""All that is measured of one model annotator."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from lewidi_plugin.data.arrays import MISSING, Ints, Mask
from lewidi_plugin.data.model_labels import ModelLabels
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.aggregation.ties import sole_leader
from lewidi_plugin.stats.bootstrap import TAIL, Bootstrap
from lewidi_plugin.stats.model_annotators.agreement import ModelAgreement, model_agreement
from lewidi_plugin.stats.model_annotators.alt_test import MIN_TESTED_ITEMS, AltTest, alt_test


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


def assess(source: str, votes: Votes, model: ModelLabels, epsilon: float) -> Assessment:
    bootstrap = Bootstrap(votes, least_votes=1)

    def agreement_of(names: tuple[str, ...], voice: Ints) -> dict[str, ModelAgreement]:
        if not names:
            return {}
        found = model_agreement(votes, model, voice, len(names), bootstrap)
        return dict(zip(names, found, strict=True))

    [overall] = model_agreement(votes, model, np.zeros(len(votes), dtype=int), 1, bootstrap)
    with_people = agreement_of(votes.annotators, votes.annotator)
    with_groups = agreement_of(votes.team.groups, votes.team.group_codes[votes.annotator])
    contested, sided = _sides_taken(votes, model)
    return Assessment(
        source=source,
        items=int(model.is_given.sum()),
        unused_labels=int((model.is_given & ~np.isin(model.label, votes.label)).sum()),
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


def _sides_taken(votes: Votes, model: ModelLabels) -> tuple[int, dict[str, Mask]]:
    """On how many items the groups differ, and for each group on which of those it is backed."""
    leaders = {name: sole_leader(own.counts) for name, own in votes.by_group.items()}
    if not leaders:
        return 0, {}
    table = np.array(list(leaders.values()))
    lowest = np.where(table == MISSING, len(votes.labels), table).min(axis=0)
    is_contested = model.is_given & (table.max(axis=0) > lowest)
    backed = {name: (own == model.label)[is_contested] for name, own in leaders.items()}
    return int(is_contested.sum()), backed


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
        name: own.cohen_kappa.value
        for name, own in with_people.items()
        if own.votes >= MIN_TESTED_ITEMS and own.cohen_kappa.value is not None
    }
    highest = max(kappas.values(), default=0)
    nearest = [name for name, kappa in kappas.items() if math.isclose(kappa, highest)]
    return nearest[0] if len(nearest) == 1 and round(highest, 2) > 0 else None
