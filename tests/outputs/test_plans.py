"""Plans on files, rounds, attributes of people, and the options of `export` that go with them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from pytest import approx

from tests.outputs.test_pages import site_of
from tests.support.asserting import every
from tests.support.texts import simulated_frame

GROUP = "--group=community=p0"


def words(text):
    return " ".join(text.split())


def control_of(lewidi, *options):
    return lewidi("aggregate", *options, "--json").json["controls"]["label"]


@pytest.fixture
def full():
    """The community has voted on the first 40 items of `votes.csv`."""
    frame = simulated_frame(200, people=3, per_item=3, noise=0.3).assign(lead_time=36)
    frame[(frame.annotator != "p0") | (frame.item < 40)].to_csv("votes.csv", index=False)
    return frame


@pytest.fixture
def carried_out(lewidi, full):
    options = ["--budget=50", "--missing-group=community", "-o", "plan.json"]
    run = lewidi("plan", "votes.csv", GROUP, *options)
    planned = [int(one["id"]) for one in json.loads(Path("plan.json").read_text())["items"]]
    is_seen = (full.annotator != "p0") | (full.item < 40) | full.item.isin(planned)
    full[is_seen].to_csv("after.csv", index=False)
    return run


def test_a_plan_says_how_long_it_takes_and_is_the_same_when_asked_twice(lewidi, carried_out):
    assert "One more vote by “community” on 50 of 160 items" in carried_out.out
    assert "about 30 minutes, at 36 s a vote" in carried_out.out
    again = ["plan", "votes.csv", GROUP, "--budget=50", "--missing-group=community", "--json"]
    assert lewidi(*again).json == json.loads(Path("plan.json").read_text()) | {"hours": 0.5}
    assert lewidi(*again, "--seed=1").json["items"] != lewidi(*again).json["items"]


def test_no_input_is_overwritten(lewidi, carried_out):
    Path("people.csv").write_text("annotator,age\np0,30\np1,40\np2,50\n")
    for option, name in (("--plan", "plan.json"), ("--people", "people.csv")):
        run = lewidi("aggregate", "after.csv", GROUP, option, name, "-o", name)
        assert "is an input" in run.refusal()


def test_it_says_so_when_the_plans_group_is_left_out(lewidi, carried_out):
    run = lewidi("aggregate", "after.csv", GROUP, "--plan=plan.json", "--anonymise")
    assert "the group that the plan is for has no vote here" in words(run.out)


def test_the_estimates_lead_every_summary(lewidi, full, carried_out):
    options = ["after.csv", GROUP, "--plan=plan.json"]
    control = control_of(lewidi, *options)
    rate = control["estimated"]["groups"]["community"]["label_rates"]["1"]
    assert rate["low"] < (full.label[full.annotator == "p0"].astype(int) == 1).mean() < rate["high"]
    assert control["plans"][0]["done"] == 50
    assert lewidi("aggregate", *options, "--report=r.html").out.startswith("Estimated")
    assert "With all the votes" in Path("r.html").read_text()
    assert lewidi("export", *options, "--without-groups", "-o", "set").status == 0
    card = Path("set/README.md").read_text()
    assert "Plans drew 50 items for a group" in card
    assert "estimated α" in card
    assert "community" not in card


def test_a_plan_that_has_hardly_begun_gives_no_estimate(lewidi, carried_out):
    control = control_of(lewidi, "votes.csv", GROUP, "--plan=plan.json")
    assert control["estimated"]["agreement"]["krippendorff_alpha"]["value"] is None
    summary = lewidi("aggregate", "votes.csv", GROUP, "--plan=plan.json").out
    assert "has 0 of its 50 votes" in words(summary)


def test_without_a_plan_a_partial_coverage_is_still_said(lewidi, full):
    sentence = "'community' has voted on only 40 of 200 items"
    assert "estimated" not in control_of(lewidi, "votes.csv", GROUP)
    assert sentence in words(lewidi("aggregate", "votes.csv", GROUP).out)
    site = site_of(Path("votes.csv"), groups={"community": ["p0"]})
    assert sentence in site.words("./")
    assert "--budget 40 --missing-group community" in site.words("./plan")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("plan votes.csv", "Say what to plan"),
        ("plan votes.csv --budget=5 --adaptive=3", "Say what to plan"),
        ("plan votes.csv --budget=5 --missing-group=x", "no group 'x'"),
        ("plan votes.csv --budget=5 -o votes.csv", "votes.csv"),
        ("aggregate after.csv --plan=votes.csv", "no file from `lewidi plan -o`"),
        ("aggregate after.csv --plan=none.json", "Cannot read the plan"),
        ("aggregate after.csv --plan=plan.json", "is for the group 'community'"),
        ("aggregate after.csv --scheme=balanced_imputed", "needs two groups"),
        ("aggregate after.csv --rounds=2026-03-01", "does not say for sure when"),
        ("aggregate after.csv --rounds=01/03/2026", "two ways"),
        ("aggregate after.csv --rounds=batch", "No item has the field 'batch'"),
        ("aggregate after.csv --group-by=age", "--people FILE"),
        ("aggregate after.csv --people=after.csv", "again. Keep one row"),
        ("export after.csv -o set --with-balanced", "needs groups"),
        ("export after.csv -o set --test-min-votes=4", "Lower --test-min-votes"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(lewidi, carried_out, arguments, message):
    assert message in lewidi(*arguments.split()).refusal()


def test_adaptive_rounds_end_and_one_vote_can_finish_an_item(lewidi):
    frame = simulated_frame(120, people=5, per_item=5, noise=0.2)
    frame["label"] = frame.label.where(frame.item < 50, frame.label.min())
    turn, sizes = frame.groupby("item").cumcount(), np.ones(120)
    for _ in range(5):
        frame[turn < sizes[frame.item]].to_csv("votes.csv", index=False)
        plan = lewidi("plan", "votes.csv", "--adaptive=5", "--json").json
        sizes[[int(one["id"]) for one in plan["items"]]] += 1
    assert plan["items"] == []
    assert (sizes.min(), sizes.max()) == (1, 5)
    run = lewidi("aggregate", "votes.csv", "--adaptive=5", "-o", "labels.csv")
    assert run.out.startswith("Estimated")
    assert pd.read_csv("labels.csv").finished.all()


def test_a_prediction_is_marked_in_the_table_and_on_the_page(lewidi, full):
    run = lewidi("aggregate", "votes.csv", GROUP, "--scheme=balanced_imputed", "-o", "l.csv")
    assert "The label of “community” is predicted on 160 items" in words(run.out)
    assert pd.read_csv("l.csv").imputed.value_counts().to_dict() == {'["community"]': 160, "[]": 40}
    site = site_of(Path("votes.csv"), groups={"community": ["p0"]}, schemes=["balanced_imputed"])
    assert "a prediction, and no vote" in site.words("./item?id=50")
    assert "a prediction, and no vote" not in site.words("./item?id=5")


def test_rounds_on_the_same_items_by_a_column_and_by_dates(lewidi):
    pilot, main = (simulated_frame(80, people=3, per_item=3, noise=own) for own in (0.7, 0.05))
    both = pd.concat(
        [
            pilot.assign(stage="pilot", updated_at="2026-02-20 10:00"),
            main.assign(text=pilot["text"], stage="main", updated_at="2026-03-01 00:00"),
        ]
    )
    alone = []
    for frame in (pilot, main):
        frame.to_csv("alone.csv", index=False)
        alone.append(control_of(lewidi, "alone.csv")["agreement"]["krippendorff_alpha"])
    both[::-1].to_csv("both.csv", index=False)
    for rounds in ("--rounds=Stage", "--rounds=2026-03-01"):
        found = control_of(lewidi, "both.csv", rounds)["rounds"]
        assert [own["krippendorff_alpha"] for own in found["each"]] == alone
        [change] = found["changes"]
        assert change["krippendorff_alpha"]["value"] == approx(
            alone[1]["value"] - alone[0]["value"]
        )
        assert change["annotators"]["p1"]["low"] > 0
        assert change["by_label"]["1"]["low"] > 0
    assert "Agreement rose between “pilot”" in lewidi("aggregate", "both.csv", "--rounds=stage").out


def test_a_newcomer_gets_an_early_reading(full):
    site = site_of(Path("votes.csv"))
    assert "That takes 10 more votes" in site.words("./annotator?name=p0")
    assert "An early reading" not in site.words("./annotator?name=p1")


@pytest.fixture
def people():
    frame = simulated_frame(60, people=14, per_item=6, labels=4, noise=0.4)
    frame.to_csv("votes.csv", index=False)
    ages = ["young"] * 5 + [" Young."] + ["old"] * 5 + ["ancient"] * 2 + ["teen"]
    rows = [f"P{person};{age}" for person, age in enumerate(ages)]
    Path("people.csv").write_text(
        "\n".join(["Who is who", "Annotator;Age", *rows, "", "absent;old"])
    )
    return frame.assign(label=frame.label.astype(int))


def test_people_and_not_votes_are_the_sample(lewidi, people):
    options = ["votes.csv", "--people=people.csv", "--group-by=age", "--scale=interval"]
    control = control_of(lewidi, *options)
    sizes = {name: len(group["members"]) for name, group in control["groups"].items()}
    assert sizes == {"ancient": 2, "old": 5, "teen": 1, "young": 6}

    others = (people.groupby("item").label.transform("sum") - people.label) / 5
    leanings = (people.label - others).groupby(people.annotator).mean()
    is_young = leanings.index.isin([f"p{person}" for person in range(6)])
    welch = scipy.stats.ttest_ind(leanings[is_young], leanings[~is_young], equal_var=False)
    ours = control["people"]["Age"]["young"]["differences"]["mean"]
    assert (ours["low"], ours["high"]) == approx(tuple(welch.confidence_interval()))
    assert ours["p"] == approx(welch.pvalue)
    assert "low" not in control["people"]["Age"]["ancient"]["mean"]


def test_small_groups_are_pooled_in_all_that_is_anonymised(lewidi, people):
    options = ["votes.csv", "--people=people.csv", "--group-by=age", "--with-groups"]
    control = control_of(lewidi, *options, "--anonymise")
    sizes = {name: len(group["members"]) for name, group in control["groups"].items()}
    assert sizes == {"young": 6, "(pooled)": 8}
    assert control["people"]["Age"].keys() == sizes.keys()
    lewidi("export", *options, "--splits=1,0,0", "-o", "set")
    assert set(pd.read_parquet("set/data/train.parquet").groups.explode()) == sizes.keys()


def test_popquorn(lewidi, shared):
    votes, people = (shared / f"people/popquorn_{name}.csv" for name in ("votes", "people"))
    found = control_of(lewidi, votes, "--people", people, "--scale=interval")["people"]
    assert list(found) == ["gender", "race", "age", "education"]
    table = pd.read_csv(people).set_index("annotator")
    means = pd.read_csv(votes).groupby("annotator").label.mean().groupby(table.race).mean()
    assert {name: own["mean"]["value"] for name, own in found["race"].items()} == approx(
        dict(means)
    )


def exported(folder):
    files = Path(folder, "data").iterdir()
    return pd.concat(pd.read_parquet(file).assign(split=file.stem) for file in files)


def test_an_export_with_a_least_number_of_votes(lewidi, full):
    lewidi("export", "votes.csv", "--min-votes=3", "-o", "least")
    assert sorted(exported("least").item.astype(int)) == list(range(40))
    frame = pd.read_csv("votes.csv")
    frame.assign(text=frame.item.map("Text {}".format)).to_csv("votes.csv", index=False)
    lewidi("export", "votes.csv", "--test-min-votes=3", "-o", "tested")
    table = exported("tested")
    assert table.split.value_counts().to_dict() == {"train": 160, "validation": 20, "test": 20}
    assert set(table.labels[table.split == "test"].map(len)) == {3}


def test_the_card_says_that_repeats_counted_also_if_it_names_nobody(lewidi, full):
    lewidi("export", "votes.csv", GROUP, "--with-balanced", "--repeats=all", "-o", "set")
    assert "any of a person's answers" in Path("set/README.md").read_text()


def test_balanced_labels_beside_votes_that_name_nobody(lewidi, full):
    assert lewidi("export", "votes.csv", GROUP, "--with-balanced", "-o", "set").status == 0
    table = exported("set").set_index("item")
    assert table.annotators.explode().isna().all()
    assert every(list(labels) == sorted(labels) for labels in table.labels)
    assert "groups" not in table
    for name in ("README.md", "lewidi.json"):
        assert "annotator-1" not in Path("set", name).read_text()
        assert "community" not in Path("set", name).read_text()
    original, again = control_of(lewidi, "votes.csv", GROUP), control_of(lewidi, "set")
    for item in original["items"]:
        assert table.soft_balanced[item["id"]][1] == approx(item["soft"]["balanced"].get("1", 0))
    alphas = [own["agreement"]["krippendorff_alpha"]["value"] for own in (original, again)]
    assert alphas[0] == approx(alphas[1])
