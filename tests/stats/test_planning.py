"""Plans, the estimates that go with them, and `balanced_imputed`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from benchmarks import campaigns
from benchmarks.campaigns import COMMUNITY, SCENARIOS, covers, simulated
from benchmarks.planning import replay
from lewidi_plugin import InputError, Votes, analyse, read_votes
from lewidi_plugin.stats.estimation.by_chance import WithPredictedVotes
from lewidi_plugin.stats.estimation.estimated import corrected_figures
from lewidi_plugin.stats.planning.adaptive import chance_by_lot, needs_another_vote
from lewidi_plugin.stats.planning.foresight import foresee
from lewidi_plugin.stats.planning.planners import plan_for_anyone, plan_for_group
from lewidi_plugin.stats.planning.plans import CollectionDesign
from lewidi_plugin.stats.planning.progress import PlanArrays
from lewidi_plugin.stats.planning.sampling import chances_by_size, draw


def votes_of(*items):
    """Each item is its labels in the order of the annotators, with - for no vote."""
    rows = [
        (f"{item:03}", f"p{person}", label)
        for item, labels in enumerate(items)
        for person, label in enumerate(labels)
        if label != "-"
    ]
    return Votes.from_frame(pd.DataFrame(rows, columns=["item", "annotator", "label"]))


@pytest.fixture
def team():
    return simulated(np.random.default_rng(0), items=400, people=3, per_item=3, grouped=True)


def seen_by_the_community(team, items):
    return team.where((team.annotator != 0) | np.isin(team.item, items))


def test_a_draw_has_its_size_and_gives_each_item_its_chance():
    chances = chances_by_size(np.array([50.0, 4, 3, 2, 1, 1, 1]), 3)
    assert chances == approx([1, 8 / 12, 6 / 12, 4 / 12, 2 / 12, 2 / 12, 2 / 12])
    draws = [draw(list("abcdefg"), chances, seed) for seed in range(3_000)]
    assert {len(set(own)) for own in draws} == {3}
    assert np.bincount(np.concatenate(draws)) / len(draws) == approx(chances, abs=0.03)


@pytest.mark.parametrize(
    ("labels", "is_open"),
    [("a", True), ("aa", False), ("ab", True), ("aab", True), ("aaab", False), ("aabbc", False)],
)
def test_a_lead_of_two_settles_an_item(labels, is_open):
    assert needs_another_vote(votes_of(labels), most=5).tolist() == [is_open]


def test_one_vote_settles_an_item_only_where_a_second_would_mostly_agree():
    def open_singles(*shared, least=1):
        votes = votes_of(*"ab" * 30, *shared * 20)
        return needs_another_vote(votes, 5, least)[:2].tolist()

    assert open_singles("aa", "aa", "aa", "aa", "ab", "bb") == [False, True]
    assert open_singles("aa", "ab", "ab", "bb") == [True, True]
    assert open_singles("aa", "bb", "aa", "bb") == [False, False]
    assert open_singles("aa", "bb", "aa", "bb", least=2) == [True, True]


def test_agreement_within_one_group_settles_nothing():
    votes = votes_of("-aaa", "aa").grouped({COMMUNITY: ["p0"]}, {})
    assert needs_another_vote(votes, 5).tolist() == [True, False]


def test_some_settled_items_go_on_by_lot():
    once, twice = (chance_by_lot(votes_of(*[labels] * 2_000), 5) > 0 for labels in ("a", "aa"))
    assert once.mean() == approx(0.3, abs=0.03)
    assert twice.mean() == approx(0.025, abs=0.01)
    assert once[twice].all()


def test_a_budget_goes_to_ties_first_and_partly_by_lot():
    votes = votes_of(*["ab"] * 6, *["aab"] * 4, *["aa"] * 10)
    plan = plan_for_anyone(votes, 8, np.ones(20, dtype=bool))
    assert {one.id for one in plan.items if one.reason == "in_doubt"} == set(votes.items[:6])
    assert [one.chance for one in plan.items if one.reason == "random"] == approx([2 / 14] * 2)


def test_a_group_is_asked_more_often_where_it_is_hard_to_foresee(team):
    votes = seen_by_the_community(team, range(100))
    plan = plan_for_group(votes, COMMUNITY, 60, np.ones(400, dtype=bool))
    planned = PlanArrays.of(plan, votes)
    assert len(planned.item) == 60
    assert planned.item.min() >= 100
    colleagues_agree = votes.is_unanimous[planned.item]
    assert planned.chance[~colleagues_agree].mean() > 1.5 * planned.chance[colleagues_agree].mean()


def test_a_prediction_does_not_depend_on_the_groups_own_vote_on_the_item(team, monkeypatch):
    from lewidi_plugin.stats.fingerprints import fingerprints

    # The folds follow from the votes, and are held still.
    unchanged = fingerprints(team)
    monkeypatch.setattr("lewidi_plugin.stats.planning.foresight.fingerprints", lambda _: unchanged)
    changed = replace(team, label=np.append(1 - team.label[0], team.label[1:]))
    before, after = (foresee(votes, COMMUNITY).soft for votes in (team, changed))
    assert after[0] == approx(before[0])
    assert after[1:] != approx(before[1:])


@pytest.mark.slow
def test_a_groups_rate_is_that_of_ppi_python():
    import ppi_py

    random = np.random.default_rng(1)
    full = simulated(random, items=20_000, people=3, per_item=3, grouped=True)
    sample = np.arange(300)
    votes = seen_by_the_community(full, sample)
    predicted = foresee(votes, COMMUNITY).soft
    planned = PlanArrays(sample, np.full(300, 300 / 20_000), np.full(300, 2.0))
    figures = WithPredictedVotes(votes, COMMUNITY, planned, predicted).figures()
    ours = figures.groups[COMMUNITY].label_rates["1"]

    given = (full.by_group[COMMUNITY].counts[sample, 1], predicted[sample, 1], predicted[:, 1])
    assert ours.value == approx(ppi_py.ppi_mean_pointestimate(*given, lam=1)[0])
    # Theirs is for an endless population, and ours for these items.
    low, high = ppi_py.ppi_mean_ci(*given, alpha=0.05, lam=1)
    assert (ours.low, ours.high) == approx((low[0], high[0]), abs=0.003)


def test_with_all_the_votes_in_the_estimates_are_the_figures_themselves(team):
    plan = plan_for_group(seen_by_the_community(team, range(50)), COMMUNITY, 999, team.closed)
    for collection in (CollectionDesign(plans=[plan]), CollectionDesign(adaptive=3)):
        estimated = corrected_figures(team, collection)
        for found, true in campaigns.beside_the_truth(estimated, team).values():
            assert (found.low, found.value, found.high) == approx((true, true, true))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scenario", "runs", "least"),
    [("group, a useless model", 60, 0.87), ("budget", 10, 0.8), ("adaptive, groups", 10, 0.8)],
)
def test_intervals_cover_the_truth(scenario, runs, least):
    results = [SCENARIOS[scenario](np.random.default_rng(seed)) for seed in range(runs)]
    assert np.mean([covers(*pair) for own in results for pair in own.values()]) >= least
    assert max(own["rate"][0].high - own["rate"][0].low for own in results) < 0.08


def test_no_name_changes_an_estimate():
    full = simulated(np.random.default_rng(0), items=150)
    votes = campaigns.adaptively(*campaigns.in_random_order(full, np.random.default_rng(0)), 5)
    frame = pd.DataFrame({"item": -votes.item, "annotator": 9 - votes.annotator})
    renamed = Votes.from_frame(frame.assign(label=1 - votes.label))
    one, other = (corrected_figures(own, CollectionDesign(adaptive=5)) for own in (votes, renamed))
    assert vars(one.alpha) == approx(vars(other.alpha))
    assert vars(one.label_rates["1"]) == approx(vars(other.label_rates["0"]))


@pytest.mark.slow
def test_md_agreement_costs_less_than_three_votes_and_gives_as_much(shared):
    full = read_votes(shared / "lewidi/MD-Agreement_dev.json")
    points, errors = zip(*(replay(full, seed) for seed in range(6)), strict=True)
    cost, f1 = np.mean([own["adaptive"] for own in points], axis=0)
    assert cost <= 2.25
    assert f1 >= np.mean([own["3 each"][1] for own in points])
    assert np.mean([own["alpha"][0] for own in errors]) <= 0.04
    assert np.mean([own["rate"][0] for own in errors]) <= 0.02


def test_imputing_comes_closer_to_a_real_communitys_labels(shared):
    full = campaigns.hs_brexit(shared / "lewidi/HS-Brexit_train.json")
    errors = [campaigns.imputation_errors(full, seed) for seed in range(8)]
    plain, on_the_same, with_a_plan = np.mean(errors, axis=0)
    assert on_the_same <= 0.4 * plain
    assert with_a_plan <= 0.25 * plain


def test_an_imputed_label_is_marked_and_a_given_one_stays(team):
    votes = seen_by_the_community(team, range(100))
    groups = {COMMUNITY: ["0"]}
    assert "balanced_imputed" not in analyse(votes, groups=groups).schemes
    analysis = analyse(votes, groups=groups, schemes=["balanced_imputed"])
    assert analysis.schemes["balanced_imputed"].soft[:100] == approx(analysis.balanced.soft[:100])
    assert [analysis.item(item)["imputed"] for item in (99, 100)] == [[], [COMMUNITY]]
    assert analysis.imputation[COMMUNITY].held_out_items == 100
    with pytest.raises(InputError, match="'community' has 29 votes"):
        analyse(seen_by_the_community(team, range(29)), groups=groups, schemes=["balanced_imputed"])
