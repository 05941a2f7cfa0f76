"""The estimator of a score, and the sample that it rests on."""

import numpy as np
import pytest
from pytest import approx
from statsmodels.stats.proportion import proportion_confint

from benchmarks.scoring import CAMPAIGNS, Campaign, coverage, widths
from lewidi_plugin.stats.scoring.rates import Labelled, Rates, Texts
from lewidi_plugin.stats.scoring.sample import chances_within, shares_of_budget, spread_draw
from lewidi_plugin.study.scoring.gaps import gaps_between, spreads


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["A useless one", "One that is biased against one demographic", "Ten templates"]
)
def test_the_intervals_hold(name):
    rates, gaps, refused = coverage(CAMPAIGNS[name], range(150))
    assert (rates, gaps) == (approx(0.95, abs=0.035), approx(0.95, abs=0.035))
    assert refused < 0.02


@pytest.mark.slow
def test_they_are_as_narrow_as_ppi_pythons():
    ours, theirs, without = widths(map(Campaign(labelled=150, texts=1_000).drawn, range(5)))
    assert ours == approx(theirs, rel=0.05)
    assert ours < 0.75 * without


@pytest.mark.parametrize("positive", [0, 30, 150])
def test_without_a_scorer_it_is_wilsons_interval(positive):
    texts = Texts(np.zeros(900, dtype=int), 1, np.ones(900), np.zeros(900))
    labels = Labelled(np.arange(300), 1.0 * (np.arange(300) < positive), np.full(300, 1 / 3))
    rate = Rates.of(texts, labels).rate(0)
    assert rate.value == approx(positive / 300)
    assert (rate.low, rate.high) == approx(
        proportion_confint(positive, 300, method="wilson"), abs=0.004
    )


def test_where_all_are_treated_alike_no_gap_or_spread_is_claimed():
    cells, false = [{"demographic": str(n)} for n in range(6)], 0
    for texts, labels in map(
        Campaign(rates=(0.3,) * 6, texts=100, labelled=30, templates=10).drawn, range(40)
    ):
        rates = Rates.of(texts, labels)
        false += any(gap.beyond_chance for gap in gaps_between(cells, rates, {}))
        false += spreads(cells, rates, {})[0].spread.low > 0
    assert false <= 3


def test_the_budget_is_even_as_far_as_the_cells_have_texts():
    assert shares_of_budget(20, np.array([3, 50, 50]), np.zeros(3, dtype=int)).tolist() == [3, 9, 8]
    assert shares_of_budget(6, np.array([9, 9]), np.array([4, 0])).tolist() == [1, 5]


def test_each_text_is_drawn_with_its_chance_and_each_template_gets_its_part():
    cell, template, times = np.arange(40) % 2, np.arange(40) // 10, np.ones(40)
    times[0] = 2
    chances = chances_within(cell, times, np.array([6, 8]))
    ids = list(map(str, range(40)))
    drawn = np.array(
        [spread_draw(ids, cell, template, chances, str(seed)) for seed in range(1_000)]
    )
    assert drawn.mean(axis=0) == approx(chances, abs=0.06)
    assert {tuple(np.bincount(template[one & (cell == 1)])) for one in drawn} == {(2, 2, 2, 2)}
