"""Simulated annotators, who copy a pre-label that they see with a known chance."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from statsmodels.stats.proportion import confint_proportions_2indep

from lewidi_plugin import Votes
from lewidi_plugin.stats.bias.anchoring import PrelabelRecord, measure_anchoring


def trial(seed, sway, items=300, chance=0.3, skill=0.6, after=0, origin="manual"):
    """`sway` has each person's chance to copy. Unswayed, they match with the task's `skill`."""
    random, people = np.random.default_rng(seed), len(sway)
    chance, blind = np.broadcast_to(chance, items), random.random(items) < chance
    ease = random.beta(2 * np.broadcast_to(skill, items), 2 * (1 - skill))[:, None]
    copied = (random.random((items, people)) < sway) & ~blind[:, None]
    match = (random.random((items, people)) < ease) | copied
    item, person = np.indices(match.shape).reshape(2, -1)
    columns = {"item": item, "annotator": person, "label": match.ravel().astype(int)}
    votes = Votes.from_frame(pd.DataFrame(columns).assign(annotation_id=person + 1, origin=origin))
    records = [
        PrelabelRecord(n, "label", "1", "m", blind[n], chance[n], after) for n in range(items)
    ]
    return measure_anchoring(votes.grouped({"first": ["0"]}, {}), records)


def covers(estimate, value):
    return estimate.low <= value <= estimate.high


def test_a_planted_effect_is_recovered_for_each_person_and_group():
    found = trial(0, [0.0, 0.5, 0.5], items=4000)
    assert found.groups["rest"].effect.value == approx(0.5 * 0.4, abs=0.03)
    assert covers(found.overall.effect, 0.2 * 2 / 3)
    assert covers(found.annotators["0"].effect, 0)
    assert found.annotators["1"].effect.low > 0.1
    assert found.blind_agreement["krippendorff_alpha"].value == approx(1 / 3, abs=0.05)


@pytest.mark.slow
def test_intervals_hold_their_level_with_and_without_an_effect():
    for sway in (0.0, 0.5):
        hits = [covers(trial(s, [sway] * 3, 120).overall.effect, sway * 0.4) for s in range(300)]
        assert 0.92 <= np.mean(hits) <= 0.98


def test_fewer_blind_tasks_while_the_model_improves_are_no_effect():
    chance, skill = np.repeat([0.6, 0.1], 2000), np.repeat([0.3, 0.9], 2000)
    assert covers(trial(0, [0.0] * 3, 4000, chance, skill).overall.effect, 0)


def test_with_one_vote_for_each_task_it_is_newcombes_interval():
    found = trial(0, [0.3], items=2000).overall
    counts = [n for arm in (found.shown, found.blind) for n in (arm.match * arm.votes, arm.votes)]
    theirs = confint_proportions_2indep(*counts, method="newcomb")
    assert (found.effect.low, found.effect.high) == approx(theirs, abs=1e-4)


def test_what_was_not_drawn_by_chance_is_left_out():
    assert trial(0, [0.0] * 3, chance=0.0) is None
    assert list(trial(0, [0.0] * 3, after=2).annotators) == ["2"]
    assert trial(0, [0.0] * 3, origin="prediction").overall.blind.votes == 0
