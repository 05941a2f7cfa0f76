"""Whether some columns of a table agree as annotators do. Counts and questions seldom would."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.names import as_number

#: Columns agree beyond chance if they remove this share of the disagreement between shuffled
#: columns, and few shuffles do as well.
LEAST_AGREEMENT = 0.2
MOST_CHANCE = 0.01

_SHUFFLES = 200
_ROWS_SAMPLED = 500
_COLUMNS_SAMPLED = 10


@dataclass(frozen=True)
class Agreement:
    #: 1 − the disagreement ÷ that of the shuffled columns.
    value: float = 0.0
    #: The share of the shuffles that agree as much.
    chance: float = 1.0

    @property
    def is_clear(self) -> bool:
        return self.value >= LEAST_AGREEMENT and self.chance <= MOST_CHANCE


def column_agreement(cells: pd.DataFrame) -> Agreement:
    """A permutation test on labels, or on squared differences if all cells are numbers.

    `cells` holds text, and NaN where a cell is blank.
    """
    fullest = cells.count().nlargest(_COLUMNS_SAMPLED).index
    shared = cells[fullest].dropna(thresh=2)
    shared = shared.iloc[:: max(1, len(shared) // _ROWS_SAMPLED)]
    if shared.empty:
        return Agreement()
    codes, labels = pd.factorize(shared.to_numpy(object).ravel())
    numbers = [as_number(label) for label in labels]
    are_numbers = None not in numbers
    values = np.array(numbers if are_numbers else range(len(labels)), dtype=float)
    table = np.append(values, np.nan)[codes].reshape(shared.shape)

    random = np.random.default_rng(0)
    shuffled = random.permuted(np.repeat(table[None], _SHUFFLES, axis=0), axis=1)
    [observed] = _disagreement(table[None], are_numbers)
    by_chance = _disagreement(shuffled, are_numbers)
    if not by_chance.any():
        return Agreement()
    return Agreement(1 - observed / by_chance.mean(), float((by_chance <= observed).mean()))


def _disagreement(tables: Floats, are_numbers: bool) -> Floats:
    """For each of tables × rows × columns, the mean distance between two cells of a row."""
    total = np.zeros(len(tables))
    pairs = np.zeros(len(tables))
    for one, other in combinations(range(tables.shape[2]), 2):
        gaps = tables[:, :, one] - tables[:, :, other]
        total += np.nansum(gaps**2 if are_numbers else np.abs(np.sign(gaps)), axis=1)
        pairs += np.isfinite(gaps).sum(axis=1)
    return total / np.maximum(pairs, 1)
