"""`Analysis`: all that is known about one control's votes, and its form as plain data."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, named_values, row_sums
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution, InputError, listing
from lewidi_plugin.stats.aggregation.ties import Labels
from lewidi_plugin.stats.agreement.annotator_pairs import PairAgreement
from lewidi_plugin.stats.agreement.coefficients import Confusion, LabelAgreement
from lewidi_plugin.stats.agreement.groups import Group, GroupPair
from lewidi_plugin.stats.annotators.profiles import Profile
from lewidi_plugin.stats.bootstrap import Estimate

#: A label; for a multiple choice the options ticked; None for a tie left unbroken.
HardLabel = str | list[str] | None


class ItemResult(TypedDict):
    id: str
    votes: int
    soft: dict[str, dict[str, float]]
    hard: dict[str, HardLabel]
    tied: list[str]
    entropy: float
    mean: NotRequired[float]
    median: NotRequired[float]
    groups: NotRequired[dict[str, dict[str, float]]]


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """What `analyse` returns. Arrays have one row for each of `votes.items`."""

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

    def __repr__(self) -> str:
        return f"<Analysis of {self.votes!r}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return self.votes.label_set.columns

    def scheme(self, name: str) -> Labels:
        if name not in self.schemes:
            raise InputError(
                f"The scheme {name!r} needs a pretrained model or a threshold that is not set. "
                f"Use one of {listing(self.schemes)}."
            )
        return self.schemes[name]

    def finished(self, min_votes: int) -> Mask:
        """Items with enough votes that the label stream will not serve again."""
        return self.votes.closed & (row_sums(self.votes.counts) >= min_votes)

    def item(self, index: int) -> ItemResult:
        """One item's results by name. Labels with no probability are left out."""
        labels, schemes = self.labels, self.schemes.items()
        result = ItemResult(
            id=self.votes.items[index],
            votes=int(self.votes.counts[index].sum()),
            soft={name: named_values(labels, scheme.soft[index]) for name, scheme in schemes},
            hard={name: self.hard_label(scheme.hard[index]) for name, scheme in schemes},
            tied=[name for name, scheme in schemes if scheme.tied[index]],
            entropy=float(self.entropy[index]),
        )
        if self.mean is not None and self.median is not None:
            result["mean"], result["median"] = float(self.mean[index]), float(self.median[index])
        if self.group_soft:
            result["groups"] = {
                name: named_values(labels, soft[index])
                for name, soft in self.group_soft.items()
                if not np.isnan(soft[index]).any()
            }
        return result

    def items(self) -> Iterator[ItemResult]:
        return map(self.item, range(len(self.votes.items)))

    def hard_label(self, code: int | Ints) -> HardLabel:
        if not isinstance(code, np.ndarray):
            return None if code == MISSING else self.labels[code]
        return None if MISSING in code else [self.labels[n] for n in np.flatnonzero(code)]

    def to_dict(self, *, items: bool = True) -> dict[str, Any]:
        """The control's entry in `lewidi aggregate --json`."""
        votes = self.votes
        document = {
            "labels": self.labels,
            "scale": votes.scale,
            "multiple": votes.label_set.is_multiple,
            "counts": {
                "items": len(votes.items),
                "annotators": len(votes.annotators),
                "votes": len(votes),
            },
            "ignored": dict(votes.ignored),
            "ties": {name: int(scheme.tied.sum()) for name, scheme in self.schemes.items()},
        } | {name: getattr(self, name) for name in _REPORTED}
        found: dict[str, Any] = plain(document)
        found["options"] = {
            name: {key: plain(getattr(option, key)) for key in _REPORTED_FOR_OPTIONS}
            for name, option in self.options.items()
        }
        return found | {"items": list(self.items())} if items else found


_REPORTED_FOR_OPTIONS = ("agreement", "by_label", "groups", "group_pairs")
_REPORTED = (*_REPORTED_FOR_OPTIONS, "confusions", "annotator_pairs", "annotators", "warnings")


def plain(value: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(value, Estimate):
        return {"value": value.value} | {k: v for k, v in vars(value).items() if v is not None}
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    return None if value != value else value
