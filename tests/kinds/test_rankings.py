"""Rankings: their distance, α, merging and buckets."""

import itertools
import random
from pathlib import Path

import krippendorff
import numpy as np
import pytest
from pytest import approx
from scipy.stats import kendalltau

from lewidi_plugin.kinds.composite import by_distance
from lewidi_plugin.kinds.rankings.control import Ranking
from tests.support.files import export
from tests.support.studio import result

BUCKETS = """<View><List name="list" value="$list"/><Ranker name="rank" toName="list">
<Bucket name="good"/><Bucket name="poor"/></Ranker></View>"""


def ranked(*orders, name="rank"):
    """An order is a string of ids, or a dict of those by bucket."""
    columns = [{name: one} if isinstance(one, str | list) else one for one in orders]
    annotations = [
        {
            "completed_by": person,
            "result": [result(name, "ranker", {key: list(ids) for key, ids in own.items()})],
        }
        for person, own in enumerate(columns, start=1)
    ]
    return {"data": {"text": "Which is best?"}, "annotations": annotations}


@pytest.fixture
def figures(lewidi):
    def of(tasks, *options):
        return lewidi("aggregate", export("e.json", *tasks), *options, "--json").json["rankings"][
            "rank"
        ]

    return of


def noisy_orders(items, people=3, size=5, noise=0.6, seed=0):
    chance = np.random.default_rng(seed)
    ids = np.array(list("abcdefgh"[:size]))
    worths = chance.normal(size=(items, 1, size)) + chance.normal(0, noise, (items, people, size))
    return [["".join(ids[np.argsort(own)]) for own in item] for item in worths]


def tau(one, other):
    return kendalltau([one.index(name) for name in other], range(len(other))).statistic


def test_the_distance_is_kendalls():
    for one, other in itertools.combinations(itertools.permutations("abcd"), 2):
        found = Ranking.of([name] for name in one).distance(Ranking.of([name] for name in other))
        assert found == approx((1 - tau(one, other)) / 2)


def test_a_pair_that_only_one_has_tied_counts_half():
    assert Ranking.of(["ab", "c"]).distance(Ranking.of(["a", "b", "c"])) == approx(0.5 / 3)
    assert Ranking.of(["ab", "c"]).distance(Ranking.of(["ba", "c"])) == 0


def test_alpha_and_tau_are_those_of_other_libraries(figures):
    orders = noisy_orders(40, size=4)
    for own in orders[::3]:
        own.pop()
    found = figures([ranked(*own) for own in orders])["agreement"]
    different = sorted({order for own in orders for order in own})
    table = np.array([[(1 - tau(one, other)) / 2 for other in different] for one in different])
    counts = [[own.count(order) for order in different] for own in orders]
    theirs = krippendorff.alpha(value_counts=counts, level_of_measurement=lambda *_, **__: table)
    assert found["krippendorff_alpha"]["value"] == approx(theirs)
    taus = [tau(*pair) for own in orders for pair in itertools.combinations(own, 2)]
    assert found["kendall_tau"]["value"] == approx(np.mean(taus))


def test_with_many_different_answers_chance_is_sampled_to_the_same_end(figures, monkeypatch):
    tasks = [ranked(*own) for own in noisy_orders(60)]
    exact = figures(tasks)["agreement"]["krippendorff_alpha"]
    monkeypatch.setattr(by_distance, "_EXACT_UP_TO", 0)
    assert figures(tasks)["agreement"]["krippendorff_alpha"] == approx(exact, abs=0.01)


@pytest.mark.parametrize(("noise", "low", "high"), [(0.1, 0.85, 1), (99, -0.1, 0.1)])
def test_items_can_each_have_their_own_ids(figures, noise, low, high):
    orders = enumerate(noisy_orders(80, noise=noise))
    found = figures(
        [ranked(*([f"{item}{name}" for name in one] for one in own)) for item, own in orders],
        "--by=text",
    )
    assert low < found["agreement"]["krippendorff_alpha"]["value"] < high
    assert found["labels"] == found["by"]["gaps"] == []


def test_the_merged_order_goes_by_mean_place(figures):
    [item] = figures([ranked("abc", "abc", "cab")], "--group=one=3", "--ties=group:one")["items"]
    assert item["soft"]["votes"] == approx({"a": 4 / 3, "b": 7 / 3, "c": 7 / 3})
    assert item["soft"]["balanced"] == {"a": 1.5, "c": 2, "b": 2.5}
    assert item["hard"] == {"votes": ["a", "c", "b"], "balanced": ["a", "c", "b"]}
    assert item["tied"] == ["votes"]


def test_a_tie_goes_either_way_at_random_or_is_left(figures):
    tasks = [ranked("ab", "ba")] * 40
    firsts = [item["hard"]["votes"][0] for item in figures(tasks)["items"]]
    assert 10 < firsts.count("a") < 30
    assert figures(tasks[:1], "--ties=none")["items"][0]["hard"]["votes"] is None


def test_buckets_are_ties_in_the_order_of_the_config(figures):
    Path("config.xml").write_text(BUCKETS)
    sorted_by = [{"_": "d", "poor": "a", "good": "cb"}, {"good": "bc", "poor": "a", "_": "d"}]
    [item] = figures([ranked(*sorted_by)], "--label-config=config.xml")["items"]
    assert item["soft"]["votes"] == {"b": 1.5, "c": 1.5, "a": 3, "d": 4}
    assert (item["hard"]["votes"], item["tied"], item["contention"]) == (list("bcad"), [], 0)


def test_without_the_config_buckets_are_read_only_if_their_order_is_sure(lewidi, figures):
    sure = figures([ranked({"high": "b", "low": "a"})])
    assert sure["items"][0]["hard"]["votes"] == ["b", "a"]
    maybe_sorted = export("e.json", ranked({"low": "a", "high": "b"}))
    assert "whose order only --label-config can tell" in lewidi("aggregate", maybe_sorted).refusal()


def test_a_bucket_that_the_config_lacks_withholds_the_results(lewidi):
    Path("config.xml").write_text(BUCKETS)
    source = export("e.json", ranked({"good": "a", "fair": "b"}, {"good": "a", "poor": "b"}))
    assert "'fair'" in lewidi("aggregate", source, "--label-config=config.xml").refusal()


def test_whatever_a_result_holds_there_is_no_traceback(lewidi):
    odd = [
        None,
        3,
        [],
        {},
        {"rank": None},
        {"rank": [None, 1, 1.0, "1", {"a": 1}, [2]]},
        {"rank": []},
    ]
    for seed in range(6):
        task = ranked("abc", "cb", "abc")
        task["annotations"][0]["result"][0]["value"]["ranker"] = random.Random(seed).choice(odd)
        assert lewidi("aggregate", export("e.json", task), "-o", "labels.csv").status == 0


@pytest.mark.parametrize("list_is_known", [True, False])
@pytest.mark.parametrize(
    ("orders", "places", "contention"),
    [
        (["abc", "c"], {"a": 1.75, "b": 2.25, "c": 2}, 5 / 6),
        (["ab", "bc"], {"a": 2, "b": 1.5, "c": 2.5}, 2 / 3),
        (["aab", "abc"], {"a": 1, "b": 2, "c": 3}, 0),
        ([{"good": "a"}, {"good": "b", "_": "c"}], {"a": 1.75, "b": 1.75, "c": 2.5}, None),
    ],
)
def test_what_an_answer_lacks_comes_last(figures, orders, places, contention, list_is_known):
    task = ranked(*orders)
    if list_is_known:
        task["data"]["list"] = [{"id": one} for one in "abc"]
    elif contention is None:
        task = ranked({"good": "a"}, {"good": "b", "_": "ac"})
    Path("c.xml").write_text(BUCKETS)
    [item] = figures([task], "--label-config=c.xml")["items"]
    assert item["soft"]["votes"] == places
    assert item["contention"] == approx(2 / 3 if contention is None else contention)


@pytest.mark.parametrize("ruling", ["ab", "c", "bacd"])
def test_a_ruling_need_not_have_the_ids_of_the_votes(figures, ruling):
    found = figures([ranked("abc", "abc", ruling)], "--adjudicator=3", "--group=one=1")
    assert found["items"][0]["hard"]["final"][: len(ruling)] == list(ruling)
    assert found["groups"]["one"]["overruled"]["final"] == (ruling != "ab")


def test_no_setting_is_passed_over(lewidi, figures):
    Path("lewidi.toml").write_text('dropped_labels = ["b"]\n[controls.rnak]\nchecks = "gold"')
    found = figures([ranked("abc", "bac")], "--labels=a,c")
    assert found["not_applied"].keys() == {"labels", "dropped_labels"}
    assert "is called 'rank'" in " ".join(lewidi("aggregate", "e.json").out.split())
