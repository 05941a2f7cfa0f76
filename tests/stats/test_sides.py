"""A choice between two: who just favours the left or the right."""

import numpy as np
import pytest

from lewidi_plugin import analyse
from tests.support.tables import votes_of


def team(seed, people, left_rate=0.5, lean=0.0):
    """Ann1 takes the left without looking on a share of the items, or if that is negative, the
    right."""
    random = np.random.default_rng(seed)
    is_left = (np.arange(120)[:, None] < 120 * left_rate) ^ (random.random((120, people)) < 0.15)
    is_left[random.random(120) < abs(lean), 0] = lean > 0
    return analyse(votes_of(*np.where(is_left, "left", "right").tolist()))


@pytest.mark.parametrize("people", [2, 4])
@pytest.mark.parametrize(("lean", "side"), [(0.7, "left"), (-0.7, "right")])
def test_only_the_one_who_leans_is_named(people, lean, side):
    analysis = team(0, people, lean=lean)
    assert [own.favours for own in analysis.sides.values()] == [side, *[None] * (people - 1)]
    assert f"'Ann1' favours the {side}" in analysis.warnings[0].message


def test_hardly_anyone_is_named_where_the_left_is_just_better():
    named = [any(own.favours for own in team(seed, 4, 0.8).sides.values()) for seed in range(40)]
    assert sum(named) <= 4


def test_other_labels_have_no_sides():
    assert "sides" not in analyse(votes_of(("a", "b"))).to_dict()
