"""How sure a label is: the chance that it would still lead after many more votes.

Each item has hidden shares, which endless votes would show. Their prior is a mixture of Dirichlet
distributions, fitted to how often the votes on an item agree. With groups, an item is either seen
alike by all, or by each group in its own way. The fit is by likelihood, so it also holds where an
item's first votes decided whether it got more.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
import scipy

from lewidi_plugin.data.arrays import (
    MISSING,
    Floats,
    Ints,
    cross_tabulate,
    distinct_rows,
    divide,
    shares,
)
from lewidi_plugin.data.labels import LabelSet
from lewidi_plugin.data.votes import Decisions, Votes

#: The values that are tried, each with its weight before any vote. The first is how alike two
#: votes on an item are, much as α has it.
_LOG_ODDS = np.linspace(-4, 5, 28)
_LIKENESS = 1 / (1 + np.exp(-_LOG_ODDS))
_LIKENESS_PRIOR = np.exp(-(_LOG_ODDS**2) / 4.5)
#: The part of that which comes from the item's type: its one best label, or its place on a scale.
_BY_TYPE = np.array([0.0, 0.35, 0.65, 0.85, 0.97])
_BY_TYPE_PRIOR = np.array([0.4, 0.25, 0.2, 0.1, 0.05])
#: The share of the items that the groups see alike.
_SEEN_ALIKE = np.linspace(0.05, 0.95, 7)

_PLACES_ON_A_SCALE = 15
#: A finer scale is cut into so many bands, and a rating stands if its band does.
_MAX_STEPS = 11
#: With more labels than this, items have no types, and only so many rivals of a label count.
_MAX_RIVALS = 12
#: The fit takes about this many different patterns of votes.
_MAX_FITTED_PATTERNS = 2_000
_CELLS_AT_ONCE = 2_000_000


def certainty(votes: Votes, hard: Ints | None = None) -> Floats:
    """For each item, the chance that its label would stand, whatever the rulings say.

    Parameters
    ----------
    votes : Votes
    hard : ndarray of shape (n_items,) or (n_items, n_options), optional
        A choice's labels. By default, and where there is none, it is the one that leads.

    Returns
    -------
    ndarray of shape (n_items,)
        An answer of several parts stands if all of them do.
    """
    chances = np.ones(len(votes.items))
    for place, part in enumerate(votes.decisions):
        own = None if hard is None else hard.reshape(len(hard), -1)[:, place]
        np.multiply.at(chances, part.item, chance_to_stand(part, own))
    return chances


def chance_to_stand(decisions: Decisions, label: Ints | None = None) -> Floats:
    """For each row, the chance that the groups, with an equal voice, would keep this label."""
    votes = decisions.votes
    if len(votes.labels) < 2 or not len(votes):
        return np.ones(len(votes.items))
    band = _bands(votes.label_set)
    voices, says = _voices(votes)
    counts = [
        cross_tabulate(own.item, band[own.label], (len(votes.items), band.max() + 1))
        for own in voices
    ]
    patterns, pattern = distinct_rows(np.hstack(counts))
    patterns = patterns.reshape(len(patterns), len(counts), -1)
    prior = replace(Prior.fitted(decisions, patterns, np.bincount(pattern)), says=says)
    leading = says @ divide(patterns, patterns.sum(axis=2, keepdims=True), 0.0)
    chosen = (leading / decisions.needed + 1e-9 * prior.rates).argmax(axis=1)[pattern]
    if label is not None:
        chosen = np.where(label == MISSING, chosen, band[label])
    cases, case = distinct_rows(np.column_stack([pattern, chosen]))
    step = max(1, _CELLS_AT_ONCE // (prior.types.size + patterns[0].size))
    parts = (cases[start : start + step].T for start in range(0, len(cases), step))
    return np.concatenate([prior.stands(patterns[own], labels) for own, labels in parts])[case]


def _bands(labels: LabelSet) -> Ints:
    """Each label's."""
    if not labels.is_ordered or len(labels.names) <= _MAX_STEPS:
        return np.arange(len(labels.names))
    along = (labels.numbers - labels.numbers.min()) / np.ptp(labels.numbers)
    return np.unique((along * (_MAX_STEPS - 1)).round(), return_inverse=True)[1]


def _voices(votes: Votes) -> tuple[list[Votes], Floats]:
    """The groups, each with its share of the say.

    A weight adds no votes. So those of a group who weigh more than is usual in it count as a group
    of their own, whose view may or may not differ.
    """
    groups = [own for own in votes.by_group.values() if len(own)] or [votes]
    if np.ptp(votes.team.weights) == 0:
        return groups, np.full(len(groups), 1 / len(groups))
    voices, says = [], []
    for group in groups:
        weights = votes.team.weights[group.annotator]
        is_heavy = np.log(weights) > np.log(weights).mean() + 1e-9
        for side in filter(np.any, (is_heavy, ~is_heavy)):
            voices.append(group.where(side))
            says.append(weights[side].sum() / weights.sum() / len(groups))
    return voices, np.array(says)


@dataclass(frozen=True)
class Prior:
    """What is expected of an item before its votes. Patterns are rows × groups × labels."""

    decisions: Decisions
    #: Of all votes, and groups × labels.
    rates: Floats
    group_rates: Floats
    likeness: float = 0.5
    by_type: float = 0.0
    seen_alike: float = 1.0
    #: Each group's share of the say.
    says: Floats = field(default_factory=lambda: np.ones(1))

    @classmethod
    def fitted(cls, decisions: Decisions, patterns: Floats, rows: Ints) -> Self:
        """`rows` is how many have each pattern. Each value is its posterior mean."""
        groups, labels = patterns.shape[1:]
        rates, group_rates = np.full(labels, 1 / labels), np.full((groups, labels), 1 / labels)
        if decisions.has_names:
            each = divide(patterns, patterns.sum(axis=2, keepdims=True), 0.0)
            rates = shares(rows[None] @ shares(patterns.sum(axis=1)) + rates)[0]
            group_rates = shares(np.tensordot(rows, each, 1) + 2 * rates)
        patterns, rows = _sampled(patterns, rows, group_rates)
        kinds_of_item = decisions.votes.label_set.is_ordered or labels <= _MAX_RIVALS
        by_type = _BY_TYPE if kinds_of_item else _BY_TYPE[:1]
        seen_alike = _SEEN_ALIKE if groups > 1 else np.ones(1)
        together, apart = _Cells(patterns.sum(axis=1)), list(map(_Cells, patterns.swapaxes(0, 1)))
        fit = np.zeros((len(_LIKENESS), len(by_type), len(seen_alike)))
        for (row, likeness), (column, part) in product(enumerate(_LIKENESS), enumerate(by_type)):
            prior = cls(decisions, rates, group_rates, likeness, part)
            logs = np.logaddexp.reduce(prior._by_type(together), axis=1)[:, None]
            if groups > 1:
                otherwise = prior._apart(apart)[:, None] + np.log1p(-seen_alike)
                logs = np.logaddexp(logs + np.log(seen_alike), otherwise)
            fit[row, column] = rows @ logs + np.log(_LIKENESS_PRIOR[row] * _BY_TYPE_PRIOR[column])
        weights = scipy.special.softmax(fit)
        return cls(
            decisions,
            rates,
            group_rates,
            likeness=float(weights.sum(axis=(1, 2)) @ _LIKENESS),
            by_type=float(weights.sum(axis=(0, 2)) @ by_type),
            seen_alike=float(weights.sum(axis=(0, 1)) @ seen_alike),
        )

    def stands(self, patterns: Floats, label: Ints) -> Floats:
        counts = patterns.sum(axis=1)
        logs = self._by_type(_Cells(counts))
        chances = self._leads(counts[:, None] + self.types, label)
        if patterns.shape[1] > 1:
            apart = self._apart(list(map(_Cells, patterns.swapaxes(0, 1))))
            logs = np.column_stack([logs, apart + scipy.special.logit(1 - self.seen_alike)])
            balanced = _mean_of(patterns + self._strength * self.group_rates, self.says)
            chances = np.hstack([chances, self._leads(balanced[:, None], label)])
        return np.asarray((scipy.special.softmax(logs, axis=1) * chances).sum(axis=1))

    def next_vote(self, counts: Floats) -> Floats:
        """Rows × labels: what one more person would give, after these votes of one group."""
        of_type = scipy.special.softmax(self._by_type(_Cells(counts)), axis=1)
        return shares(counts + of_type @ self.types)

    @cached_property
    def types(self) -> Floats:
        """Types × labels: the Dirichlet distribution of each."""
        pull = np.sqrt(self.by_type * self.likeness)
        strength = (1 - self.likeness) / (self.likeness - pull**2)
        if not pull:
            return np.asarray(strength * self.rates[None])
        if not self.decisions.votes.label_set.is_ordered:
            return np.asarray(strength * ((1 - pull) * self.rates + pull * np.eye(len(self.rates))))
        places = scipy.special.ndtri((np.arange(_PLACES_ON_A_SCALE) + 0.5) / _PLACES_ON_A_SCALE)
        cuts = scipy.special.ndtri(np.cumsum(self.rates)[:-1])
        below = scipy.special.ndtr(
            (cuts - pull * places[:, None] / places.std()) / np.sqrt(1 - pull**2)
        )
        return np.asarray(strength * (np.diff(below, prepend=0, append=1) + 1e-3 * self.rates))

    @property
    def _strength(self) -> float:
        return 1 / self.likeness - 1

    def _by_type(self, cells: "_Cells") -> Floats:
        """Rows × types: the log of the chance of that type and those votes."""
        is_by_label = len(self.types) > 1 and not self.decisions.votes.label_set.is_ordered
        shares_of_types = self.rates if is_by_label else 1 / len(self.types)
        return np.asarray(cells.likelihood(self.types) + np.log(shares_of_types))

    def _apart(self, groups: list["_Cells"]) -> Floats:
        each = zip(groups, self._strength * self.group_rates, strict=True)
        return np.asarray(sum(cells.likelihood(own[None])[:, 0] for cells, own in each))

    def _leads(self, posterior: Floats, label: Ints) -> Floats:
        """Rows × distributions: the chance that the label has the largest share.

        The odds that each rival beats it are exact. Adding them up is exact for two labels, and
        within about two points for more.
        """
        rows = np.arange(len(label))
        size = posterior.mean(axis=1)
        size[rows, label] = -1
        rivals = np.argsort(-size, axis=1)[:, : min(_MAX_RIVALS, size.shape[1] - 1)]
        needed = np.broadcast_to(self.decisions.needed, size.shape[1])
        bar = needed[label, None] / (needed[label, None] + needed[rivals])
        beaten = scipy.special.betainc(
            posterior[rows, :, label][..., None],
            np.take_along_axis(posterior, rivals[:, None], axis=2),
            bar[:, None],
        )
        return np.asarray(1 / (1 + (beaten / (1 - beaten).clip(min=1e-12)).sum(axis=2)))


class _Cells:
    """The counts of votes that are not zero."""

    def __init__(self, counts: Floats) -> None:
        row, label = np.nonzero(counts)
        different, cell = distinct_rows(np.column_stack([label, counts[row, label]]))
        self._label, self._count = different[:, 0].astype(int), different[:, 1]
        self._has = scipy.sparse.csr_array(
            (np.ones(len(row)), (row, cell)), (len(counts), len(different))
        )
        self._sizes, self._size = np.unique(counts.sum(axis=1), return_inverse=True)

    def likelihood(self, priors: Floats) -> Floats:
        """Rows × priors: the log of the Dirichlet-multinomial chance of the votes in one order."""
        gammaln, own, total = scipy.special.gammaln, priors.T[self._label], priors.sum(axis=1)
        of_labels = self._has @ (gammaln(own + self._count[:, None]) - gammaln(own))
        of_all = gammaln(total + self._sizes[:, None]) - gammaln(total)
        return np.asarray(of_labels - of_all[self._size])


def _sampled(patterns: Floats, rows: Ints, rates: Floats) -> tuple[Floats, Ints]:
    """Where the patterns are many, those of every so-manyth row."""
    if len(patterns) <= _MAX_FITTED_PATTERNS:
        return patterns, rows
    # An order that no name changes.
    order = np.argsort(np.tensordot(np.sqrt(patterns), np.log(rates), 2).round(9), kind="stable")
    taken = np.diff(np.cumsum(rows[order]) * _MAX_FITTED_PATTERNS // rows.sum(), prepend=0)
    return patterns[order][taken > 0], taken[taken > 0]


def _mean_of(posteriors: Floats, says: Floats) -> Floats:
    """The Dirichlet distribution with the mean and the variance of the groups' mean shares."""
    sizes = posteriors.sum(axis=2)
    means = posteriors / sizes[..., None]
    variance = ((1 - (means**2).sum(axis=2)) / (sizes + 1)) @ says**2
    mean = says @ means
    return np.asarray(mean * ((1 - (mean**2).sum(axis=1)) / variance - 1)[:, None])
