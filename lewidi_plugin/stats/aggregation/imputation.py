"""How far off the predictions of `balanced_imputed` are, on votes that their fit did not see."""

from dataclasses import dataclass

import numpy as np

from lewidi_plugin.stats.aggregation.aggregator import Aggregator


@dataclass(frozen=True)
class Imputation:
    #: The items where the group's label is predicted, and those where it voted.
    items: int
    held_out_items: int
    #: Half the squared distance from its votes, from 0 to 1: of the prediction, and of its
    #: colleagues' votes, which `balanced` lets speak for it.
    error: float
    colleagues_error: float


def imputations(aggregator: Aggregator) -> dict[str, Imputation]:
    """For each group that lacks on some item. A multiple choice has the mean over its options."""
    found = {}
    for name, own in aggregator.votes.by_group.items():
        if not own.sizes.all():
            parts = [one.foresight(name) for one in aggregator.by_option.values() or [aggregator]]
            found[name] = Imputation(
                items=int(np.count_nonzero(own.sizes == 0)),
                held_out_items=int(np.count_nonzero(own.sizes)),
                error=float(np.mean([part.error(part.soft) for part in parts])),
                colleagues_error=float(np.mean([part.error(part.colleagues) for part in parts])),
            )
    return found
