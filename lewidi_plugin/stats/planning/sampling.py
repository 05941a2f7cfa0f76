"""Seeded draws. They go by the items' ids, so asking twice gives the same answer."""

import hashlib
from collections.abc import Sequence

import numpy as np

from lewidi_plugin.data.arrays import Floats, Ints


def lots(items: Sequence[str], seed: str = "") -> Floats:
    """For each item, a number from 0 to 1 that depends only on its id and the seed."""
    digests = b"".join(
        hashlib.blake2b(ascii((seed, item)).encode(), digest_size=4).digest() for item in items
    )
    return np.asarray(np.frombuffer(digests, dtype="<u4") / 2**32)


def chances_by_size(sizes: Floats, wanted: int) -> Floats:
    """Chances that add up to `wanted`, in proportion to `sizes` except where that would pass 1."""
    chances = np.ones(len(sizes))
    is_certain = np.zeros(len(sizes), dtype=bool)
    while wanted < len(sizes):
        others = sizes[~is_certain]
        chances[~is_certain] = (wanted - is_certain.sum()) * others / others.sum()
        if (chances <= 1).all():
            break
        is_certain |= chances > 1
        chances[is_certain] = 1
    return chances


def draw(items: Sequence[str], chances: Floats, seed: int) -> Ints:
    """The places of as many items as the chances add up to, each with exactly its chance.

    This is systematic sampling in a random order (Madow, 1949): the items lie end to end, each as
    long as its chance, and one is taken at every whole step from a random start.
    """
    # Other candidates give other lots, so a later plan is independent of an earlier one.
    own_seed = hashlib.blake2b(ascii((seed, sorted(items))).encode()).hexdigest()
    order = np.argsort(lots(items, own_seed), kind="stable")
    [start] = lots([own_seed])
    steps = np.floor(start + np.cumsum(chances[order]).round(9))
    return np.compress(np.diff(steps, prepend=0) > 0, order)
