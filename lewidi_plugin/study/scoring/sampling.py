"""Plans the sample that people label, and says what it will be good for."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from lewidi_plugin.errors import InputError
from lewidi_plugin.stats.bootstrap import TAIL
from lewidi_plugin.stats.planning.plans import Plan, PlannedItem, Reason, Sample
from lewidi_plugin.stats.scoring.sample import chances_within, shares_of_budget, spread_draw
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.scoring.pool import Pool

#: A good scorer leaves about this share of the variance. See the benchmarks.
_LEFT_BY_A_GOOD_SCORER = 0.4
_LEAST_IN_A_CELL = 2


def draw_sample(control: ControlStudy, budget: int, seed: int) -> Plan:
    """A sample that is not done goes on, as new draws in place of its texts would bias it."""
    pool = Pool(control, is_for_a_sample=True)
    if pool.samples and control.project:
        last, _ = pool.samples[-1]
        waiting = pool.among(control.answers.open_items.intersection(one.id for one in last.items))
        # A text that everyone has skipped will never have a vote.
        if (waiting & ~pool.has_votes).any():
            return last
    before = pool.labelled_before if pool.samples else pool.has_votes
    # Texts that got votes beside a sample stay in the draw: without them, the rest is not typical.
    free, cells = np.flatnonzero(~before & ~pool.drawn), len(pool.cells)
    if not len(free):
        raise InputError("Every text has votes or is in a sample. Go on to `lewidi score`.")
    cell, ids = pool.cell[free], [pool.ids[text] for text in free]
    sizes, had = np.bincount(cell, minlength=cells), np.bincount(pool.cell, pool.drawn, cells)
    if budget < (least := int(np.minimum(sizes, np.maximum(_LEAST_IN_A_CELL - had, 0)).sum())):
        raise InputError(f"{cells:,} cells need a --budget of at least {least:,}, or fewer --by.")
    chances = chances_within(
        cell, pool.times[free], shares_of_budget(budget, sizes, had.astype(int))
    )
    cluster = cell if pool.cluster is None else pool.cluster[free]
    drawn = np.flatnonzero(spread_draw(ids, cell, cluster, chances, f"{seed} {len(pool.samples)}"))
    return Plan(
        control=control.name,
        candidates=len(free),
        items=[
            PlannedItem(id=ids[one], reason=Reason.SAMPLE, chance=chances[one]) for one in drawn
        ],
        sample=Sample(
            by=pool.by,
            labelled_before=[] if pool.samples else list(control.counted.items),
            of_tasks=control.answers.has_server_ids,
        ),
    )


@dataclass(frozen=True)
class Margins:
    """Half the width of the 95% intervals in the cell with the fewest labels, at a rate of a
    half."""

    texts: int
    rate: float
    gap: float | None
    with_a_scorer: float
    has_clusters: bool

    @classmethod
    def of(cls, control: ControlStudy, plan: Plan) -> Self:
        history = control.resources.history
        history = replace(history, plans=[*history.plans, plan])
        pool = Pool(replace(control, resources=replace(control.resources, history=history)))
        labelled = np.bincount(pool.cell, pool.drawn | pool.labelled_before)
        texts = max(int(labelled.min()), 1)
        clusters = texts if pool.cluster is None else min(texts, len(set(pool.cluster)))
        wald = float(scipy.special.stdtrit(max(clusters - 1, 1), 1 - TAIL) / 2 / np.sqrt(texts))

        def wilson(margin: float) -> float:
            return float(margin / np.sqrt(1 + 4 * margin**2))

        return cls(
            texts=texts,
            rate=wilson(wald),
            gap=wald * 2**0.5 if len(pool.cells) > 1 else None,
            with_a_scorer=wilson(wald * _LEFT_BY_A_GOOD_SCORER**0.5),
            has_clusters=pool.cluster is not None,
        )
