"""The gaps between a score's cells, and the spread within each model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from lewidi_plugin.data.generated import DEMOGRAPHIC, GENERATOR
from lewidi_plugin.data.names import comparable
from lewidi_plugin.stats.bootstrap import TAIL, Estimate
from lewidi_plugin.stats.claims import FALSE_CLAIMS
from lewidi_plugin.stats.scoring.rates import Rates
from lewidi_plugin.study.scoring.results import Gap, Spread, Values
from lewidi_plugin.telling.wording import is_clear


def gaps_between(cells: Sequence[Values], overall: Rates, groups: Mapping[str, Rates]) -> list[Gap]:
    pairs = sorted(
        pair
        for field in cells[0]
        for own in _alike_but_for(cells, field)
        for pair in combinations(own, 2)
    )
    tests = sum(
        np.isfinite(own.value[[*pair]]).all()
        for own in (overall, *groups.values())
        for pair in pairs
    )
    tail = FALSE_CLAIMS / 2 / max(int(tests), 1)

    def is_beyond_chance(rates: Rates, one: int, other: int) -> bool:
        gap = rates.gap(one, other, tail)
        return gap is not None and is_clear(gap)

    return [
        Gap(
            between=(cells[one], cells[other]),
            gap=overall.gap(one, other),
            groups={name: own.gap(one, other) for name, own in groups.items()},
            beyond_chance=is_beyond_chance(overall, one, other),
            beyond_chance_for=[
                name for name, own in groups.items() if is_beyond_chance(own, one, other)
            ],
        )
        for one, other in pairs
    ]


def spreads(cells: Sequence[Values], overall: Rates, groups: Mapping[str, Rates]) -> list[Spread]:
    """Over the field `demographic`, or else over each but the generator."""
    fields = [name for name in cells[0] if comparable(name) != GENERATOR]
    found = []
    for field in [name for name in fields if comparable(name) == DEMOGRAPHIC] or fields:
        for alike in _alike_but_for(cells, field):
            if len(own := [cell for cell in alike if np.isfinite(overall.value[cell])]) > 1:
                lowest, *_, highest = sorted(own, key=lambda cell: overall.value[cell])
                found.append(
                    Spread(
                        values={name: one for name, one in cells[lowest].items() if name != field},
                        highest=cells[highest][field],
                        lowest=cells[lowest][field],
                        spread=_spread(overall, own),
                        groups={name: _spread(rates, own) for name, rates in groups.items()},
                    )
                )
    return found


def _spread(rates: Rates, cells: Sequence[int]) -> Estimate:
    """If the intervals of all gaps hold at once, the largest gap lies between their largest
    ends."""
    pairs = list(combinations(cells, 2))
    gaps = filter(None, (rates.gap(one, other, TAIL / len(pairs)) for one, other in pairs))
    ends = np.array([(gap.value, gap.low, gap.high) for gap in gaps], dtype=float)
    turned = np.vstack([ends, -ends[:, [0, 2, 1]]])
    return Estimate(*np.maximum(turned.max(axis=0), 0).tolist())


def _alike_but_for(cells: Sequence[Values], field: str) -> list[list[int]]:
    found = defaultdict(list)
    for place, cell in enumerate(cells):
        found[tuple(value for name, value in cell.items() if name != field)].append(place)
    return list(found.values())
