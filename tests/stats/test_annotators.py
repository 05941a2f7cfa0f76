from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.flags import flag_rates
from benchmarks.simulation import crowd, team
from lewidi_plugin import Votes, analyse, read_votes
from tests.support.asserting import none_of
from tests.support.tables import votes_of


def flags(frame, **options):
    people = analyse(Votes.from_frame(frame), **options).annotators
    return {name: [flag.kind for flag in p.flags] for name, p in people.items() if p.flags}


@pytest.mark.slow
def test_random_clickers_are_flagged():
    clickers, colleagues = flag_rates("clicker", 100)
    assert clickers >= 0.9
    assert colleagues <= 0.01


@pytest.mark.parametrize("dissent", ["shifter", "swapper"])
@pytest.mark.slow
def test_dissenters_are_not_flagged(dissent):
    dissenters, colleagues = flag_rates(dissent, 100)
    assert dissenters <= 0.05
    assert colleagues <= 0.01


@pytest.mark.parametrize("splits", [["train"], ["dev"], ["train", "dev"]])
@pytest.mark.parametrize("groups", [None, {"target": ["Ann1", "Ann2", "Ann3"]}, {"one": ["Ann1"]}])
def test_nobody_in_hs_brexit_is_flagged(shared, splits, groups):
    votes = read_votes([shared / "lewidi" / f"HS-Brexit_{split}.json" for split in splits])
    people = analyse(votes, groups=groups).annotators
    assert people["Ann1"].label_rates["0"] > 0.94
    assert [person.flags for person in people.values()] == [[]] * 6


def test_a_group_of_one_gets_a_note_in_place_of_the_chance_flag():
    frame = team("clicker", 0)
    assert flags(frame) == {"odd": ["chance"]}
    person = analyse(Votes.from_frame(frame), groups={"g": ["odd"]}).annotators["odd"]
    assert person.flags == []
    assert "group of one" in person.notes[0]


def test_a_view_that_only_ones_own_group_shares_is_no_carelessness():
    majority = crowd(300, 6, 6, 2, seed=1)
    minority = crowd(300, 2, 2, 2, seed=2).replace({"annotator": {0: 10, 1: 11}})
    assert flags(pd.concat([majority, minority]), groups={"g": [10, 11]}) == {}


def test_of_two_people_neither_is_blamed():
    assert flags(team("clicker", 0).query("annotator in ('odd', 'colleague1')")) == {}


@pytest.mark.parametrize(
    ("votes", "expected"), [(49, {}), (50, {"odd": ["too_fast", "one_label"]})]
)
def test_nobody_is_judged_on_under_fifty_votes(votes, expected):
    frame = team("", 1).assign(lead_time=12.0)
    frame.loc[frame["annotator"].eq("odd"), ["label", "lead_time"]] = 0, 0.8
    assert flags(frame.query(f"annotator != 'odd' or item < {votes}")) == expected


def test_one_label_is_fine_where_everyone_gives_it():
    votes = votes_of(*["aaa"] * 195, *["abb"] * 5)
    assert none_of(person.flags for person in analyse(votes).annotators.values())


def test_speed_is_compared_on_the_same_items():
    frame = team("", 1).query("annotator != 'odd' or item < 100")
    assert flags(frame.assign(lead_time=np.where(frame["item"] < 100, 2.0, 60.0))) == {}


def test_failed_checks_come_with_their_evidence():
    votes = votes_of(*["aab", "bba"] * 40)
    check = np.where(np.arange(80) < 10, np.arange(80) % 2, -1)
    people = analyse(replace(votes, check=check)).annotators
    assert (people["Ann1"].checks.accuracy, people["Ann1"].flags) == (1, [])
    (flag,) = people["Ann3"].flags
    assert (flag.kind, flag.evidence) == (
        "failed_checks",
        "0 of 10 check items right, where guessing gets 50%",
    )


def test_consistency_on_repeats_and_time_per_task():
    frame = pd.DataFrame(
        {
            "item": [1, 1, 2, 2, 3],
            "annotator": "a",
            "label": list("xxxyx"),
            "lead_time": [9, 1, 9, 2, 6],
        }
    )
    person = analyse(Votes.from_frame(frame, repeats="last")).annotators["a"]
    assert (person.consistency.repeats, person.consistency.same) == (2, 1)
    assert (person.votes, person.time.median_seconds) == (3, 2)


def test_a_clicker_is_found_among_many_labels():
    frame = crowd(300, 5, 5, 30)
    frame.loc[frame["annotator"].eq(0), "label"] = np.random.default_rng(0).integers(30, size=300)
    assert flags(frame) == {"0": ["chance"]}
