"""`Analysis`: all that is known about one control's votes, and its form as plain data."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, NotRequired, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, named_values, side_by_side
from lewidi_plugin.data.labels import WrittenLabel
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution
from lewidi_plugin.stats.aggregation.imputation import Imputation
from lewidi_plugin.stats.aggregation.schemes import (
    BALANCED_SCHEME,
    IMPUTED_SCHEME,
    MAIN_SCHEMES,
    MAJORITY_SCHEME,
)
from lewidi_plugin.stats.aggregation.summaries import vote_spread
from lewidi_plugin.stats.aggregation.ties import Labels
from lewidi_plugin.stats.aggregation.withholding import given_out, hiding_groups, withheld_schemes
from lewidi_plugin.stats.agreement.annotator_pairs import PairAgreement
from lewidi_plugin.stats.agreement.coefficients import Confusion, LabelAgreement
from lewidi_plugin.stats.agreement.groups import Group, GroupPair, overruled_items
from lewidi_plugin.stats.annotators.profiles import Profile
from lewidi_plugin.stats.annotators.sides import SidePreference
from lewidi_plugin.stats.bootstrap import Estimate

_REPORTED_FOR_OPTIONS = ("agreement", "by_label", "groups", "group_pairs")
_REPORTED = (*_REPORTED_FOR_OPTIONS, "confusions", "annotator_pairs", "annotators", "warnings")
#: The keys of the JSON under which figures stand by scheme.
_BY_SCHEME = ("schemes", "scheme_shifts", "ties", "overruled", "support")


class RulingResult(TypedDict):
    label: WrittenLabel
    stale: bool | None
    by: str


class ItemResult(TypedDict):
    """An entry of `items` in the JSON."""

    id: str
    votes: int
    soft: dict[str, dict[str, float]]
    hard: dict[str, WrittenLabel | None]
    tied: list[str]
    entropy: float
    mean: NotRequired[float]
    median: NotRequired[float]
    groups: NotRequired[dict[str, dict[str, float]]]
    imputed: NotRequired[list[str]]
    decided_by: NotRequired[str]
    ruling: NotRequired[RulingResult]


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """What `analyse` returns. Arrays have one row for each of `votes.items`.

    Attributes
    ----------
    agreement : dict of str to Estimate
        Each coefficient, such as "krippendorff_alpha", with its `value` and the `low` and `high`
        end of its 95% interval.
    schemes : dict of str to Labels
        Each scheme's arrays `soft`, `hard` and `tied`.
    by_label, confusions, annotator_pairs, annotators, groups, group_pairs, options, warnings
        As under those keys in the JSON of `lewidi aggregate`.

    Examples
    --------
    >>> import pandas as pd
    >>> from lewidi_plugin import Votes, analyse
    >>> frame = pd.DataFrame(
    ...     {"item": [1, 1, 2, 2], "annotator": ["ana", "ben"] * 2, "label": ["a", "a", "a", "b"]}
    ... )
    >>> analysis = analyse(Votes.from_frame(frame))
    >>> analysis.agreement["pairwise"].value
    0.5
    >>> analysis.schemes["votes"].soft.tolist()
    [[1.0, 0.0], [0.5, 0.5]]
    >>> analysis.to_dict()["counts"]
    {'items': 2, 'annotators': 2, 'votes': 4}
    """

    votes: Votes
    agreement: dict[str, Estimate]
    by_label: dict[str, LabelAgreement]
    confusions: list[Confusion]
    annotator_pairs: list[PairAgreement]
    annotators: dict[str, Profile]
    groups: dict[str, Group]
    group_pairs: list[GroupPair]
    schemes: dict[str, Labels]
    #: Each group's own soft labels. Rows are NaN where it did not vote.
    group_soft: dict[str, Floats]
    entropy: Floats
    #: On an ordered scale, each item's mean and median vote.
    mean: Floats | None
    median: Floats | None
    #: For a multiple choice, the analysis of each option as a yes-or-no question.
    options: dict[str, "Analysis"]
    warnings: list[Caution]
    #: In a choice between the left and the right, whether each person favours one.
    sides: dict[str, SidePreference] | None = None
    #: With the scheme `balanced_imputed`, how well each group's label is predicted.
    imputation: dict[str, Imputation] | None = None

    def __repr__(self) -> str:
        return f"<Analysis of {self.votes!r}>"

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
    def share_scheme(self) -> str:
        """The one under which the shares of the labels are told."""
        return MAJORITY_SCHEME if self.withheld else BALANCED_SCHEME

    @property
    def alpha(self) -> Estimate:
        return self.agreement["krippendorff_alpha"]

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

    @cached_property
    def withheld(self) -> frozenset[str]:
        """The schemes that no output may show, as the groups that decide them were taken out."""
        return withheld_schemes(self.votes)

    @cached_property
    def shown_schemes(self) -> dict[str, Labels]:
        return {name: self.schemes[name] for name in given_out(self.schemes, self.votes)}

    @property
    def main_scheme(self) -> str:
        return main_scheme(self.shown_schemes)

    @cached_property
    def decided_by(self) -> NDArray[np.str_]:
        return decided_by(self.votes, self.tied(self.main_scheme), self.shown_schemes)

    def tied(self, scheme: str) -> Mask:
        return self.schemes[scheme].tied

    def hiding_groups(self) -> Self:
        """Without the schemes that give groups or weights away, `final` too if it follows them."""
        kept = hiding_groups(self.schemes, self.votes)
        return replace(self, schemes={name: self.schemes[name] for name in kept})

    def imputed(self, item: int) -> list[str]:
        """The groups whose label `balanced_imputed` predicts there."""
        return [name for name, own in self.votes.by_group.items() if not own.sizes[item]]

    def ruling(self, item: int) -> RulingResult | None:
        votes, rulings = self.votes, self.votes.rulings
        if rulings is None or rulings.label[item] == MISSING:
            return None
        return RulingResult(
            label=votes.label_set.written[rulings.label[item]],
            stale=rulings.stale(item),
            by=votes.team.rows[rulings.adjudicator[item]].name,
        )

    def overruled(self, group: str, scheme: str) -> Mask:
        """The items where the scheme overrules the group; for a multiple choice, on any option."""
        if self.votes.label_set.is_multiple:
            masks = [option.overruled(group, scheme) for option in self.options.values()]
            return np.asarray(side_by_side(masks, len(self.votes.items)).any(axis=1))
        return overruled_items(self.votes.by_group[group], self.schemes[scheme])

    def with_label(self, code: int) -> Mask:
        """The items on which someone gave, or ticked, that one of `labels`."""
        return np.asarray(self.votes.counts @ self.votes.label_set.outcomes[:, code] > 0)

    def stands_alone(self, person: int) -> Mask:
        """The items on which colleagues voted, and none gave the person's label."""
        votes = self.votes
        own = votes.where(votes.annotator == person)
        by_others = votes.counts[own.item, own.label] - own.counts[own.item, own.label]
        is_alone = np.zeros(len(votes.items), dtype=bool)
        is_alone[own.item[by_others == 0]] = True
        return is_alone & (votes.sizes > own.sizes)

    def finished(self, min_votes: int) -> Mask:
        """Items with enough votes that the label stream will not serve again."""
        return self.votes.closed & (self.votes.sizes >= min_votes)

    def item(self, index: int) -> ItemResult:
        """One item's results by name.

        Parameters
        ----------
        index : int
            The item's place in `votes.items`.

        Returns
        -------
        dict
            Its entry of `items` in the JSON. Labels with no probability are left out.
        """
        labels = self.labels
        schemes = self.shown_schemes.items()
        result = ItemResult(
            id=self.votes.items[index],
            votes=int(self.votes.sizes[index]),
            soft={name: named_values(labels, scheme.soft[index]) for name, scheme in schemes},
            hard={name: self.hard_label(scheme.hard[index]) for name, scheme in schemes},
            tied=[name for name, scheme in schemes if scheme.tied[index]],
            entropy=float(self.entropy[index]),
        )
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
        if self.votes.rulings and not self.withheld:
            result["decided_by"] = str(self.decided_by[index])
        if ruling := self.ruling(index):
            result["ruling"] = ruling
        return result

    def items(self) -> Iterator[ItemResult]:
        """Each item's results in turn, as `item` gives them."""
        return map(self.item, range(len(self.votes.items)))

    def hard_label(self, code: int | Ints) -> WrittenLabel | None:
        """An entry of a scheme's `hard` by name. None for a tie left unbroken."""
        if isinstance(code, np.ndarray):
            return None if MISSING in code else [self.labels[n] for n in np.flatnonzero(code)]
        return None if code == MISSING else self.labels[code]

    def to_dict(self, *, items: bool = True) -> dict[str, Any]:
        """The analysis as plain data.

        Parameters
        ----------
        items : bool, default=True
            Whether to include each item's results.

        Returns
        -------
        dict
            The control's entry in the JSON of `lewidi aggregate`.
        """
        votes = self.votes
        document: dict[str, Any] = {
            "labels": list(self.labels),
            "scale": votes.scale,
            "multiple": votes.label_set.is_multiple,
            "counts": votes.totals,
            "ignored": dict(votes.ignored),
            "ties": {name: int(scheme.tied.sum()) for name, scheme in self.schemes.items()},
        }
        if self.sides is not None:
            document["sides"] = as_plain_data(self.sides)
        if self.imputation is not None:
            document["imputation"] = as_plain_data(self.imputation)
        for key in _REPORTED:
            document[key] = as_plain_data(getattr(self, key))
        document["options"] = {
            name: {key: as_plain_data(getattr(option, key)) for key in _REPORTED_FOR_OPTIONS}
            for name, option in self.options.items()
        }
        document = dict(without_schemes(document, self.withheld))
        if items:
            document["items"] = list(self.items())
        return document


def main_scheme(schemes: Collection[str]) -> str:
    return next(name for name in MAIN_SCHEMES if name in schemes)


def without_schemes(document: Any, schemes: Collection[str]) -> Any:
    """Plain data without its figures under these schemes."""
    if isinstance(document, list) and schemes:
        return [without_schemes(part, schemes) for part in document]
    if not isinstance(document, dict) or not schemes:
        return document
    return {
        key: {name: own for name, own in part.items() if name not in schemes}
        if key in _BY_SCHEME and isinstance(part, dict)
        else without_schemes(part, schemes)
        for key, part in document.items()
    }


def decided_by(votes: Votes, is_tied: Mask, schemes: Collection[str]) -> NDArray[np.str_]:
    """For each item, what gave it the label of the main scheme."""
    return np.select(
        [votes.is_ruled, votes.is_unanimous, is_tied],
        ["ruling", "unanimous", "tie"],
        BALANCED_SCHEME if BALANCED_SCHEME in schemes else MAJORITY_SCHEME,
    )


def as_plain_data(value: Any) -> Any:
    """As JSON can hold it: dataclasses become dicts, and NaN becomes None."""
    if isinstance(value, Estimate):
        known = {key: part for key, part in vars(value).items() if part is not None}
        return {"value": value.value} | known
    if is_dataclass(value):
        return {part.name: as_plain_data(getattr(value, part.name)) for part in fields(value)}
    if isinstance(value, dict):
        return {key: as_plain_data(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [as_plain_data(entry) for entry in value]
    if isinstance(value, float) and math.isnan(value):
        return None
    return value
