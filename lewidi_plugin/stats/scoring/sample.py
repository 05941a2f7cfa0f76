"""Draws the texts that people are to label, and tells whether the labelled ones look drawn."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats, Ints, Mask, divide
from lewidi_plugin.stats.planning.sampling import chances_by_size, lots

#: How often a random sample is taken for a chosen one.
FALSE_ALARMS = 0.002
#: A field's values are compared if each is expected this often among the labelled texts.
_LEAST_EXPECTED = 2


def shares_of_budget(budget: int, sizes: Ints, labelled: Ints) -> Ints:
    """By cell. The cells end with equally many labels, as far as they have texts."""
    cell = np.repeat(np.arange(len(sizes)), np.minimum(sizes, budget))
    turn = np.arange(len(cell)) - np.searchsorted(cell, cell) + labelled[cell]
    return np.bincount(cell[np.argsort(turn, kind="stable")[:budget]], minlength=len(sizes))


def chances_within(cell: Ints, times: Floats, wanted: Ints) -> Floats:
    """A text that was generated twice has twice the chance."""
    chances = np.zeros(len(cell))
    for code in np.flatnonzero(wanted):
        own = np.flatnonzero(cell == code)
        chances[own] = chances_by_size(times[own], int(wanted[code]))
    return chances


def spread_draw(ids: Sequence[str], cell: Ints, cluster: Ints, chances: Floats, seed: str) -> Mask:
    """Systematic sampling along the cells and their clusters, so that each gets its part."""
    turns = lots([f"{one} {other}" for one, other in zip(cell, cluster, strict=True)], seed)
    order = np.lexsort((lots(ids, seed), turns, cell))
    starts = lots(list(map(str, range(cell.max() + 1))), f"start {seed}")
    is_drawn = np.zeros(len(ids), dtype=bool)
    for code, start in enumerate(starts):
        own = order[cell[order] == code]
        is_drawn[own] = np.diff(np.floor(start + np.cumsum(chances[own]).round(9)), prepend=0) > 0
    return is_drawn


def unlike_the_rest(
    is_labelled: Mask,
    chances: Floats,
    cell: Ints,
    numbers: Mapping[str, Floats],
    kinds: Mapping[str, Ints],
    texts: Sequence[str] = (),
) -> str | None:
    """The name of the trait in which the labelled texts differ most, if that is beyond chance."""
    surprise, spread = is_labelled - chances, chances * (1 - chances)
    tests: list[tuple[float, str]] = []
    for name, values in numbers.items():
        ranks = scipy.stats.rankdata(values)
        ranks -= divide(np.bincount(cell, spread * ranks), np.bincount(cell, spread), 0.0)[cell]
        sums = np.bincount(cell, surprise * ranks)
        variances = np.bincount(cell, spread * ranks**2).round(6)
        # A cell's own test would often err on a trait that few of its texts have.
        is_telling = np.bincount(cell, spread * ranks**4) * 5 < variances**2
        sums, variances = (np.append(one[is_telling], one.sum()) for one in (sums, variances))
        z = np.abs(divide(sums, np.sqrt(variances), 0.0))
        tests += [(2 * scipy.special.ndtr(-z[-1]), name)]
        tests += [(2 * scipy.special.ndtr(-one) * len(z), name) for one in z[:-1]]
    for name, codes in kinds.items():
        expected = np.bincount(codes, spread)
        is_usual = expected >= _LEAST_EXPECTED
        if is_usual.sum() > 1:
            squares = np.bincount(codes, surprise)[is_usual] ** 2 / expected[is_usual]
            tests.append((scipy.special.chdtrc(is_usual.sum() - 1, squares.sum()), name))
    if texts:
        tests.append((_of_the_oddest_word(texts, is_labelled, chances), "words"))
    p, name = min(tests, default=(1.0, ""))
    return name if p * (2 * len(numbers) + len(kinds) + bool(texts)) < FALSE_ALARMS else None


def _of_the_oddest_word(texts: Sequence[str], is_labelled: Mask, chances: Floats) -> float:
    """The chance that any word is in as many labelled texts. Poisson's tail errs on the safe
    side."""
    seen: Counter[str] = Counter()
    expected: defaultdict[str, float] = defaultdict(float)
    for text in np.flatnonzero((chances > 0) & (chances < 1)).tolist():
        words, chance = set(re.findall(r"\w+", texts[text].casefold())), float(chances[text])
        seen.update(words if is_labelled[text] else ())
        for word in words:
            expected[word] += chance
    tails = scipy.special.pdtrc([n - 1 for n in seen.values()], [expected[word] for word in seen])
    return float(np.min(tails, initial=1.0) * max(len(expected), 1))
