"""Array types, and the few array operations that several algorithms share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Hashes = NDArray[np.uint64]

#: The code of a missing annotator or label.
MISSING = -1
#: Floats that differ by less than this count as equal.
ROUNDING_ERROR = 1e-9

#: Keys whose range is at most this many times their number count as dense.
_DENSE_SPAN = 8


def divide(numerator: ArrayLike, denominator: ArrayLike, otherwise: float = np.nan) -> Floats:
    """The quotient, or `otherwise` where the denominator is zero."""
    top, bottom = np.broadcast_arrays(numerator, denominator)
    quotient = np.full(top.shape, otherwise, dtype=float)
    np.divide(top, bottom, out=quotient, where=bottom != 0)
    return quotient


def row_sums(matrix: Floats) -> Floats:
    # Several times faster than sum(axis=1) on tall, narrow matrices.
    return matrix @ np.ones(matrix.shape[1])


def shares(counts: Floats) -> Floats:
    """Each row divided by its sum. Empty rows stay zero."""
    return counts * divide(1.0, row_sums(counts), 0.0)[:, None]


def side_by_side(columns: Sequence[ArrayLike], rows: int) -> Floats:
    """The matrix with these columns, also if there is none."""
    return np.array(columns, dtype=float).reshape(len(columns), rows).T


def cross_tabulate(
    rows: Ints, columns: Ints, shape: tuple[int, int], weights: Floats | None = None
) -> Floats:
    """How often each pair of a row and a column occurs, or the sum of its weights."""
    cells = rows.astype(np.int64) * shape[1] + columns
    table = np.bincount(cells, weights, minlength=shape[0] * shape[1])
    return table.reshape(shape).astype(float, copy=False)


def distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The sorted distinct values of non-negative keys, and each key's place among them."""
    span = int(keys.max(initial=-1)) + 1
    if span > _DENSE_SPAN * len(keys):
        return np.unique(keys, return_inverse=True)
    # Dense keys need no sort.
    used = np.zeros(span, dtype=bool)
    used[keys] = True
    place_of = np.cumsum(used, dtype=np.int32) - 1
    return np.flatnonzero(used), place_of[keys]


def distinct_rows(table: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """The different rows, and each row's place among them. Hashing is far quicker than sorting."""
    bits = np.ascontiguousarray(table + 0.0, dtype=float).view(np.uint64)
    salts = scramble(np.arange(1, table.shape[1] + 1, dtype=np.uint64))
    keys = np.zeros(len(table), dtype=np.uint64)
    for column, salt in zip(bits.T, salts, strict=True):
        keys += scramble(column + salt)
    place, different = pd.factorize(keys)
    first = np.empty(len(different), dtype=int)
    first[place] = np.arange(len(table))
    return table[first], place


def named_values(names: Sequence[str], values: Floats) -> dict[str, float]:
    """The values that are not zero, by name."""
    return {names[code]: float(values[code]) for code in np.flatnonzero(values).tolist()}


def scramble(keys: Hashes) -> Hashes:
    """SplitMix64's finaliser: a hash of 64-bit integers that is the same everywhere."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))
