"""One person's votes beside their colleagues' votes on the same items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from lewidi_plugin.data.arrays import Floats, Ints, cross_tabulate, row_sums, shares


@dataclass(frozen=True)
class Association:
    """Evidence that a person's labels depend on their colleagues', in whatever way."""

    items: int
    #: χ²-distributed with `freedom` degrees if they do not.
    statistic: float
    freedom: int
    #: The smaller p-value of that test and of a one-sided test for plain agreement.
    p_value: float

    @property
    def strength(self) -> float:
        """The statistic for each item, less what chance gives."""
        return max(self.statistic - self.freedom, 0.0) / max(self.items, 1)


@dataclass(frozen=True)
class Comparison:
    """For each of the person's votes that a colleague shares: the item, the person's label, and
    the colleagues' vote shares."""

    item: Ints
    own: Ints
    others: Floats

    @classmethod
    def of(cls, item: Ints, label: Ints, counts: Floats) -> "Comparison":
        """`item` is sorted, and `counts` includes the person's own votes, which are taken out."""
        # Of a person's repeated votes on an item, the latest is compared and all are taken out.
        latest = np.diff(item, append=-1) != 0
        items, own, place = item[latest], label[latest], np.cumsum(latest) - latest
        others = counts.take(items, axis=0)
        others -= cross_tabulate(place, label, (len(items), counts.shape[1]))
        if not (shared := row_sums(others) > 0).all():
            items, own, others = items[shared], own[shared], others[shared]
        return cls(items, own, shares(others))

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def own_rates(self) -> Floats:
        return np.bincount(self.own, minlength=self.others.shape[1]) / max(len(self), 1)

    @cached_property
    def others_rates(self) -> Floats:
        return np.ones(len(self)) @ self.others / max(len(self), 1)

    @cached_property
    def agreeing(self) -> Floats:
        """For each item, the share of colleagues who gave the person's label."""
        return self.others[np.arange(len(self)), self.own]

    def kappa(self) -> tuple[float, Floats]:
        """Cohen's kappa against a colleague drawn from each item, and each item's influence on it:
        the first-order change from counting the item once more."""
        chance = float(self.own_rates @ self.others_rates)
        if not len(self) or chance > 1 - 1e-12:
            return np.nan, np.zeros(len(self))
        observed = float(self.agreeing.mean())
        kappa = (observed - chance) / (1 - chance)
        on_chance = self.others_rates[self.own] + self.others @ self.own_rates - 2 * chance
        change = self.agreeing - observed - (1 - kappa) * on_chance
        return kappa, change / ((1 - chance) * len(self))

    @cached_property
    def table(self) -> Floats:
        """Colleagues' label × the person's label. Each item adds up to one."""
        return self.others.T @ np.eye(self.others.shape[1]).take(self.own, axis=0)

    def association(self) -> Association:
        """Pillai's trace between the person's labels and the colleagues' shares.

        It is large for anyone who reads the items, also if they draw the line elsewhere or swap
        two labels, and it is free of both sides' label rates.
        """
        count, rates = len(self), self.own_rates
        if count < 2:
            return Association(count, 0.0, 0, 1.0)
        means = self.others_rates
        spread = self.others.T @ self.others / count - np.outer(means, means)
        joint = self.table / count - np.outer(means, rates)
        variances, axes = np.linalg.eigh(spread)
        varying, used = variances > 1e-10, rates > 0
        freedom = int(varying.sum() * (used.sum() - 1))
        if not freedom:
            return Association(count, 0.0, 0, 1.0)
        whitened = (axes[:, varying].T @ joint[:, used]) ** 2 / variances[varying, None]
        statistic = float((count - 1) * (whitened / rates[used]).sum())
        # The variance of plain agreement if the person's labels were shuffled over the items.
        shuffled = ((np.diag(rates) - np.outer(rates, rates)) * spread).sum() / (count - 1)
        z = np.trace(joint) / np.sqrt(shuffled) if shuffled > 1e-15 else 0.0
        p_value = min(special.chdtrc(freedom, statistic), special.ndtr(-z))
        return Association(count, statistic, freedom, float(p_value))
