"""All that is known of the votes on a choice."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, named_values, side_by_side
from lewidi_plugin.data.labels import Answer, WrittenLabel, as_ticks
from lewidi_plugin.kinds.analysis import Agreement, Analysis, ItemResult
from lewidi_plugin.stats.aggregation.schemes import (
    BALANCED_SCHEME,
    IMPUTED_SCHEME,
    MAJORITY_SCHEME,
)
from lewidi_plugin.stats.aggregation.summaries import vote_spread
from lewidi_plugin.stats.aggregation.ties import Labels, sole_leader
from lewidi_plugin.stats.agreement.annotator_pairs import PairAgreement
from lewidi_plugin.stats.agreement.coefficients import Confusion, LabelAgreement, SharedItems
from lewidi_plugin.stats.agreement.groups import Group, GroupPair, overruled_items
from lewidi_plugin.stats.annotators.carelessness import MIN_JUDGED_VOTES
from lewidi_plugin.stats.annotators.checks import CheckResults
from lewidi_plugin.stats.annotators.profiles import Profile
from lewidi_plugin.stats.annotators.sides import SidePreference
from lewidi_plugin.stats.bootstrap import Bootstrap
from lewidi_plugin.stats.certainty import certainty

#: Two ratings are near each other if they are at most this share of the scale apart.
NEAR_SHARE = 0.2
#: In a larger one, somebody is an ally by chance.
_MAX_TEAM = 30
_REPORTED_FOR_OPTIONS = ("agreement", "by_label", "groups", "group_pairs")


@dataclass(frozen=True, eq=False, repr=False)
class ChoiceAnalysis(Analysis):
    annotators: dict[str, Profile]
    groups: dict[str, Group]
    group_pairs: list[GroupPair]
    schemes: dict[str, Labels]
    by_label: dict[str, LabelAgreement]
    confusions: list[Confusion]
    annotator_pairs: list[PairAgreement]
    #: Each group's own soft labels. Rows are NaN where it did not vote.
    group_soft: dict[str, Floats]
    entropy: Floats
    #: On an ordered scale, each item's mean and median vote.
    mean: Floats | None
    median: Floats | None
    #: For a multiple choice, the analysis of each option as a yes-or-no question.
    options: dict[str, "ChoiceAnalysis"]
    #: In a choice between the left and the right, whether each person favours one.
    sides: dict[str, SidePreference] | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        """The columns of the soft labels."""
        return self.votes.label_set.columns

    @property
    def majority(self) -> Labels:
        return self.schemes[MAJORITY_SCHEME]

    @property
    def balanced(self) -> Labels:
        return self.schemes[BALANCED_SCHEME]

    @property
    def by_column(self) -> dict[str, LabelAgreement]:
        """As `by_label`, but for each option of a multiple choice and not each set of ticks."""
        ticked = {name: option.by_label["yes"] for name, option in self.options.items()}
        return ticked or self.by_label

    @property
    def contention(self) -> Floats:
        """How contested each item is, from 0 to 1. On an ordered scale, distance counts."""
        if not self.votes.label_set.is_ordered:
            return self.entropy
        return vote_spread(self.votes)

    @property
    def doubt(self) -> Floats:
        """On a scale, two neighbouring steps are a close call, but no matter for a ruling."""
        return self.contention if self.votes.label_set.is_ordered else 1 - certainty(self.votes)

    def _hard_codes(self) -> Ints:
        return self.schemes.get(BALANCED_SCHEME, self.majority).hard

    def tied(self, scheme: str) -> Mask:
        return self.schemes[scheme].tied

    def overruled(self, group: str, scheme: str) -> Mask:
        """For a multiple choice, on any option."""
        if self.votes.label_set.is_multiple:
            masks = [option.overruled(group, scheme) for option in self.options.values()]
            return np.asarray(side_by_side(masks, len(self.votes.items)).any(axis=1))
        return overruled_items(self.votes.by_group[group], self.schemes[scheme])

    def goes_against(self, group: str, item: int, answer: Answer) -> bool:
        labels, counts = self.votes.label_set, self.votes.by_group[group].counts[item : item + 1]
        if not labels.is_multiple:
            return int(sole_leader(counts)[0]) not in (MISSING, *labels.codes([answer]))
        lead = 2 * counts[0] @ labels.outcomes - counts.sum()
        is_ticked = np.array([option in as_ticks(answer) for option in labels.columns])
        return bool(np.where(is_ticked, lead < 0, lead > 0).any())

    def with_label(self, code: int) -> Mask:
        return np.asarray(self.votes.counts @ self.votes.label_set.outcomes[:, code] > 0)

    def departs(self, person: int, own: int, theirs: int) -> Mask:
        votes = self.votes
        given = votes.where(votes.annotator == person).counts
        return np.asarray(
            (given[:, own] > 0)
            & (sole_leader(votes.counts - given) == theirs)
            & (votes.sizes > given.sum(axis=1))
        )

    def stands_alone(self, person: int) -> Mask:
        votes = self.votes
        own = votes.where(votes.annotator == person)
        labels = votes.label_set
        others = votes.counts[own.item] - own.counts[own.item]
        by_others = others[np.arange(len(own)), own.label]
        if labels.is_ordered:
            apart = np.abs(labels.numbers - labels.numbers[own.label, None])
            by_others = (others * (apart <= NEAR_SHARE * np.ptp(labels.numbers))).sum(axis=1)
        is_alone = np.zeros(len(votes.items), dtype=bool)
        is_alone[own.item[by_others == 0]] = True
        return is_alone & (votes.sizes > own.sizes)

    def has_an_ally(self, name: str) -> bool:
        measure = "weighted_kappa_quadratic" if self.votes.label_set.is_ordered else "cohen_kappa"
        group = self.annotators[name].group
        peers = {one for one, own in self.annotators.items() if own.group == group}
        kappas: dict[bool, list[float]] = {True: [], False: []}
        for pair in self.annotator_pairs if len(peers) <= _MAX_TEAM else ():
            if pair.items >= 2 * MIN_JUDGED_VOTES and peers.issuperset(pair.annotators):
                kappas[name in pair.annotators].append(pair.agreement[measure].value or 0)
        return all(kappas.values()) and bool(max(kappas[True]) >= np.quantile(kappas[False], 0.75))

    @cached_property
    def check_results(self) -> CheckResults:
        return CheckResults.of_labels(self.votes)

    def agreement_on(self, items: Mapping[str, Mask]) -> dict[str, Agreement]:
        votes, bootstrap = self.votes, Bootstrap(self.votes)
        return {
            name: SharedItems(votes.where(chosen[votes.item]), bootstrap).agreement()
            for name, chosen in items.items()
        }

    def label_shares(self) -> Mapping[str, Labels]:
        return self.schemes

    def with_ties_unbroken(self) -> Self:
        return replace(self, schemes={name: own.unbroken() for name, own in self.schemes.items()})

    def imputed(self, item: int) -> list[str]:
        """The groups whose label `balanced_imputed` predicts there."""
        return [name for name, own in self.votes.by_group.items() if not own.sizes[item]]

    def hard_label(self, code: int | Ints) -> WrittenLabel | None:
        """An entry of a scheme's `hard` by name. None for a tie left unbroken."""
        if isinstance(code, np.ndarray):
            return None if MISSING in code else [self.labels[n] for n in np.flatnonzero(code)]
        return None if code == MISSING else self.labels[code]

    def _differs_from_main(self, scheme: str) -> Mask:
        differs = self.schemes[scheme].hard != self.schemes[self.main_scheme].hard
        return np.asarray(differs.reshape(len(differs), -1).any(axis=1))

    def hard_labels(self, scheme: str) -> list[Any]:
        return list(map(self.hard_label, self.schemes[scheme].hard))

    def _ruled(self, item: int) -> WrittenLabel:
        assert self.votes.rulings is not None
        return self.votes.label_set.written[int(self.votes.rulings.label[item])]

    def _about_item(self, index: int) -> ItemResult:
        labels, schemes = self.labels, self.shown_schemes.items()
        result: ItemResult = {
            "soft": {name: named_values(labels, scheme.soft[index]) for name, scheme in schemes},
            "hard": {name: self.hard_label(scheme.hard[index]) for name, scheme in schemes},
            "tied": [name for name, scheme in schemes if scheme.tied[index]],
            "entropy": float(self.entropy[index]),
        }
        if self.mean is not None and self.median is not None:
            result["mean"] = float(self.mean[index])
            result["median"] = float(self.median[index])
        if self.group_soft:
            result["groups"] = {
                name: named_values(labels, soft[index])
                for name, soft in self.group_soft.items()
                if not np.isnan(soft[index]).any()
            }
        if IMPUTED_SCHEME in self.shown_schemes:
            result["imputed"] = self.imputed(index)
        return result

    def _figures(self) -> dict[str, Any]:
        optional = {"sides": self.sides, "imputation": self.imputation}
        return {
            "scale": self.votes.scale,
            "multiple": self.votes.label_set.is_multiple,
            **{key: own for key, own in optional.items() if own is not None},
            "by_label": self.by_label,
            "confusions": self.confusions,
            "annotator_pairs": self.annotator_pairs,
            "options": {
                name: {key: getattr(option, key) for key in _REPORTED_FOR_OPTIONS}
                for name, option in self.options.items()
            },
        }


def as_choices(analysis: Analysis) -> ChoiceAnalysis:
    """For the models, which are trained on nothing else."""
    assert isinstance(analysis, ChoiceAnalysis)
    return analysis
