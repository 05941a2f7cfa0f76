from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from benchmarks.campaigns import simulated
from benchmarks.sureness import standing
from lewidi_plugin import example_votes, load, read_votes
from lewidi_plugin.project.sync.changes import Cause
from lewidi_plugin.stats.certainty import Prior, certainty
from tests.project.test_changes import changes_for, snapshot_of, synced_tasks
from tests.support.tables import random_frame, votes_of

COMMUNITY = "--group=community=cai"


@pytest.fixture
def source():
    example_votes().to_csv("votes.csv", index=False)
    return "votes.csv"


@pytest.mark.parametrize(
    ("counts", "tolerance"),
    [([2, 1], 1e-9), ([0, 4], 1e-9), ([2, 1, 0], 0.03), ([3, 2, 2, 0], 0.04)],
)
def test_the_chance_to_lead_is_that_of_scipys_dirichlet(counts, tolerance):
    labels = len(counts)
    rates = np.full(labels, 1 / labels)
    prior = Prior(votes_of("abcd"[:labels]).decisions[0], rates, rates[None], likeness=0.4)
    posterior = counts + 1.5 * rates
    exact = stats.beta(*posterior[:2]).sf(0.5)
    if labels > 2:
        exact = (stats.dirichlet(posterior).rvs(100_000, random_state=0).argmax(axis=1) == 0).mean()
    assert prior.stands(np.array([[counts]], float), np.array([0])) == approx(
        [exact], abs=tolerance
    )


@pytest.mark.parametrize(
    ("team", "groups"), [({}, {}), ({}, {"few": list("012345")}), ({"cuts": (-0.5, 0.5)}, {})]
)
def test_labels_stand_as_often_as_it_says(team, groups):
    votes = simulated(np.random.default_rng(1), 800, 40, 39, **team).grouped(groups, {})
    said, stood, _ = standing(votes, 3, draws=2)
    assert said.mean() == approx(stood.mean(), abs=0.035)
    assert said[said < 0.85].mean() == approx(stood[said < 0.85].mean(), abs=0.06)


@pytest.mark.parametrize("crowd", ["duck", "rte"])
def test_of_real_labels_near_80_percent_about_as_many_stand(shared, crowd):
    said, stood, _ = standing(read_votes(shared / "gold" / f"{crowd}.csv"), 3)
    assert stood[(said > 0.7) & (said < 0.9)].mean() == approx(0.8, abs=0.05)


def test_a_few_more_real_ratings_overturn_labels_as_often_as_its_model_foretells(shared):
    votes = read_votes(shared / "people" / "popquorn_votes.csv", scale="ordinal")
    said, stood, foretold = standing(votes, 3)
    for band in (said < 0.7, (said > 0.7) & (said < 0.9), said > 0.9):
        assert stood[band].mean() == approx(foretold[band].mean(), abs=0.03)


def test_the_same_votes_are_surer_in_a_team_that_agrees():
    def of_three_alike(*others):
        return certainty(votes_of("aaa", *others * 30))[0]

    assert (
        of_three_alike("aab", "abb", "aab", "bbb", "aaa") < 0.95 < of_three_alike("aaa", "bbb") < 1
    )


def test_many_votes_of_one_group_do_not_settle_another_groups_view():
    usual = [["a"] * 9, ["b"] * 9, [*"aaaaaaaa", "b"]] * 20
    votes = votes_of(*usual)
    assert certainty(votes)[2] > 0.95
    assert certainty(votes.grouped({"community": ["Ann9"]}, {}))[2] < 0.9


@pytest.mark.parametrize("seed", range(4))
def test_names_and_row_order_change_nothing(seed):
    frame = random_frame(seed)
    renamed = frame.assign(label=100 - frame.label, annotator=9 - frame.annotator).sample(frac=1)
    first, second = (load(own, ties="none")["label"].to_frame() for own in (frame, renamed))
    assert first.certainty.tolist() == approx(second.certainty[first.index].tolist(), abs=0.002)


def test_every_output_has_the_same_and_a_ruling_is_certain(lewidi, source):
    flags = [source, COMMUNITY, "--rulings=book.csv"]
    assert lewidi("rule", *flags, "--item=5", "--label=harsh").status == 0
    found = lewidi("aggregate", *flags, "--json", "-o", "labels.csv").json["controls"]["label"]
    by_item = {int(item["id"]): item["certainty"] for item in found["items"]}
    assert by_item.pop(5) == 1
    assert 0 < min(by_item.values()) < max(by_item.values()) < 1
    assert pd.read_csv("labels.csv", index_col="item").certainty.drop(5).to_dict() == by_item
    lewidi("export", *flags, "--with-groups", "--splits=1,0,0", "-o", "set")
    exported = pd.read_parquet("set/data/train.parquet").astype({"item": int}).set_index("item")
    assert exported.certainty.drop(5).to_dict() == by_item
    assert found["certainty"]["doubtful"] == sum(own < 0.8 for own in by_item.values())


def test_leaving_out_doubtful_items_says_whose_votes_go(lewidi, source):
    whole = load(source, groups={"community": ["cai"]})["label"].to_frame()
    kept = whole.certainty[whole.certainty >= 0.8]
    assert 0 < len(kept) < len(whole)
    run = lewidi("aggregate", source, COMMUNITY, "--min-certainty=0.8", "-o", "labels.csv")
    assert pd.read_csv("labels.csv", dtype=str).item.tolist() == kept.index.tolist()
    assert f"“community” loses {120 - len(kept)} of 120 votes, and" in run.err

    flags = [source, COMMUNITY, "--min-certainty=0.8", "--splits=1,0,0", "-o", "set"]
    assert "would show" in lewidi("export", *flags, "--without-groups").refusal()
    assert "“community” loses" in lewidi("export", *flags, "--with-balanced").err
    exported = pd.read_parquet("set/data/train.parquet").set_index("item")
    assert exported.certainty.to_dict() == kept.to_dict()
    card = Path("set/README.md").read_text()
    assert "Doubtful items are left out" in card
    assert "community" not in card


@pytest.mark.parametrize("value", ["80", "-1", "nan", "1"])
def test_a_bar_that_no_item_can_meet_is_refused(lewidi, source, value):
    assert (
        "--min-certainty"
        in lewidi("aggregate", source, f"--min-certainty={value}", "-o", "o.csv").refusal()
    )
    assert not Path("o.csv").exists()


def test_it_is_withheld_wherever_the_balanced_labels_are(lewidi, source):
    flags = [source, COMMUNITY, "--without-groups"]
    assert "certainty" not in lewidi("aggregate", *flags, "--anonymise", "--json").out
    lewidi("export", *flags, "-o", "set")
    assert "certainty" not in pd.read_parquet("set/data/train.parquet")
    for allowed in (None, True):
        groups = {"community": ["ann3@example.com"]}
        snapshot = snapshot_of("pos pos neg", groups=groups, columns=True, write_balanced=allowed)
        [task] = synced_tasks(snapshot)
        assert ("certainty" in str(task.meta), "lewidi_certainty" in task.data) == (
            bool(allowed),
        ) * 2


def test_a_certainty_that_has_hardly_moved_is_not_written_again():
    tasks = synced_tasks(snapshot_of(*["pos pos neg", "neg neg neg"] * 5, columns=True))
    for shift, causes in ((0.03, []), (0.1, [Cause.DRIFT])):
        tasks[0].meta["lewidi"]["controls"]["regard"]["certainty"] -= shift
        tasks[0].data["lewidi_certainty"] -= shift
        assert [one.cause for one in changes_for(snapshot_of(*tasks, columns=True)).tasks] == causes


@pytest.mark.parametrize("weight", [3, 10])
def test_a_weight_is_no_further_vote(weight):
    votes = votes_of("abb", *["aaa", "bbb", "aaa", "bbb", "aab", "bab", "baa"] * 30)
    weighed = votes.grouped({}, {"Ann1": weight})
    assert certainty(weighed, np.zeros(len(votes.items), int))[0] < 0.5
    assert certainty(weighed).mean() < certainty(votes).mean() + 0.01


def test_on_a_slider_it_is_the_chance_of_the_band():
    random = np.random.default_rng(0)
    right = random.uniform(10, 90, 600)
    given = (right[:, None] + random.normal(0, 3, (600, 3))).round().astype(int)
    frame = pd.DataFrame(given).rename_axis("item").reset_index()
    frame = frame.melt("item", var_name="annotator", value_name="label")
    found = load(frame, scale="interval", labels=range(101))["label"].to_frame()
    stands = (found.label.astype(int) / 10).round() == (right / 10).round()
    assert found.certainty.mean() == approx(stands.mean(), abs=0.06)


def test_a_label_that_a_ruling_overturned_is_not_sure(lewidi, source):
    flags = [source, "--rulings=book.csv"]
    before = load(source)["label"].to_frame().query("certainty > 0.9 and label != 'harsh'")
    item = before.index[0]
    assert lewidi("rule", *flags, f"--item={item}", "--label=harsh").status == 0
    lewidi("aggregate", *flags, "--scheme=votes", "-o", "all.csv")
    lewidi("aggregate", *flags, "--scheme=votes", "--min-certainty=0.8", "-o", "sure.csv")
    assert pd.read_csv(
        "all.csv", index_col="item", keep_default_na=False, na_values=""
    ).certainty.isna().loc[lambda one: one].index.tolist() == [int(item)]
    assert int(item) not in pd.read_csv("sure.csv")["item"].tolist()


def test_single_votes_cannot_be_chosen_by_certainty(lewidi):
    example_votes().drop_duplicates("item").to_csv("single.csv", index=False)
    assert (
        "has two votes"
        in lewidi("aggregate", "single.csv", "--min-certainty=.8", "-o", "x.csv").refusal()
    )
