"""One person's votes beside their colleagues' votes on the same items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, cross_tabulate, row_sums, shares

#: Below these, a variance is zero but for rounding.
_LEAST_VARIANCE = 1e-10
_LEAST_SHUFFLED_VARIANCE = 1e-15
_LEAST_DISTANCE = 1e-12


@dataclass(frozen=True)
class Association:
    """Evidence that a person's labels depend on their colleagues', in whatever way."""

    items: int
    #: χ²-distributed with `freedom` degrees if they do not.
    statistic: float = 0.0
    freedom: int = 0
    #: The smaller p-value of that test and of a one-sided test for plain agreement.
    p_value: float = 1.0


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
        is_latest = np.diff(item, append=MISSING) != 0
        items = item[is_latest]
        own = label[is_latest]
        place = np.cumsum(is_latest) - is_latest
        others = counts.take(items, axis=0)
        others -= cross_tabulate(place, label, others.shape)
        is_shared = row_sums(others) > 0
        if is_shared.all():
            return cls(items, own, shares(others))
        return cls(items[is_shared], own[is_shared], shares(others[is_shared]))

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def own_rates(self) -> Floats:
        return np.bincount(self.own, minlength=self.others.shape[1]) / max(len(self), 1)

    @cached_property
    def others_rates(self) -> Floats:
        return np.ones(len(self)) @ self.others / max(len(self), 1)

    @cached_property
    def table(self) -> Floats:
        """Colleagues' label × the person's label. Each item adds up to one."""
        return self.others.T @ np.eye(self.others.shape[1]).take(self.own, axis=0)

    def kappa(self, numbers: Floats | None = None) -> tuple[float, Floats]:
        """Cohen's kappa against a colleague drawn from each item.

        Parameters
        ----------
        numbers : ndarray of shape (n_labels,), optional
            The labels' places on a scale. Kappa then has quadratic weights.

        Returns
        -------
        kappa : float
            1 − the distance on an item ÷ that by chance, from both sides' label rates.
        influence : ndarray of shape (n_items,)
            The first-order change in kappa from counting each item once more.
        """

        def distances(rates: Floats) -> Floats:
            """From each label to one that is drawn at these rates."""
            if numbers is None:
                return 1 - rates
            return np.asarray(rates @ numbers**2 - 2 * (rates @ numbers) * numbers + numbers**2)

        from_others, from_own = distances(self.others_rates), distances(self.own_rates)
        chance = float(self.own_rates @ from_others)
        if not len(self) or chance < _LEAST_DISTANCE:
            return np.nan, np.zeros(len(self))
        if numbers is None:
            apart = 1 - self.others[np.arange(len(self)), self.own]
        else:
            own = numbers[self.own]
            apart = self.others @ numbers**2 - 2 * (self.others @ numbers) * own + own**2
        observed = float(apart.mean())
        kappa = 1 - observed / chance
        change_in_chance = from_others[self.own] + self.others @ from_own - 2 * chance
        change = observed - apart + (1 - kappa) * change_in_chance
        return kappa, change / (chance * len(self))

    def association(self) -> Association:
        """Test whether the person's labels are independent of the colleagues' shares.

        The statistic is (items − 1) × Pillai's trace, the sum of the squared canonical
        correlations. It is large for anyone who reads the items, also if they draw the line
        elsewhere or swap two labels, and it is free of both sides' label rates.

        Returns
        -------
        Association
        """
        items = len(self)
        if items < 2:
            return Association(items)
        own_rates, others_rates = self.own_rates, self.others_rates
        others_covariance = self.others.T @ self.others / items - np.outer(
            others_rates, others_rates
        )
        cross_covariance = self.table / items - np.outer(others_rates, own_rates)
        variances, axes = np.linalg.eigh(others_covariance)
        varying = variances > _LEAST_VARIANCE
        used = own_rates > 0
        freedom = int(varying.sum() * (used.sum() - 1))
        if not freedom:
            return Association(items)
        whitened = (axes[:, varying].T @ cross_covariance[:, used]) ** 2 / variances[varying, None]
        statistic = float((items - 1) * (whitened / own_rates[used]).sum())

        # The variance of plain agreement if the person's labels were shuffled over the items.
        own_covariance = np.diag(own_rates) - np.outer(own_rates, own_rates)
        shuffled = (own_covariance * others_covariance).sum() / (items - 1)
        z = 0.0
        if shuffled > _LEAST_SHUFFLED_VARIANCE:
            z = np.trace(cross_covariance) / np.sqrt(shuffled)
        p_value = min(scipy.special.chdtrc(freedom, statistic), scipy.special.ndtr(-z))
        return Association(items, statistic, freedom, float(p_value))
