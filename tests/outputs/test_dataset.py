"""`lewidi export`, and reading its folder back."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

from lewidi_plugin import read_votes
from tests.support.files import export, task
from tests.support.texts import simulated_frame

PEOPLE = {f"p{n}": f"Person{n}@example.com" for n in range(4)}
GROUP = ["--group", "kaitiaki=person1@example.com", "--weight", "Person2@example.com=2"]


@pytest.fixture(autouse=True)
def votes(own_folder):
    frame = simulated_frame(60, people=4, labels=3, noise=0.5)
    frame["annotator"], frame["owner"] = frame.annotator.map(PEOPLE), "owner@example.com"
    frame.loc[frame.item < 10, "text"] = "Write to me@example.org."
    frame.to_csv("votes.csv", index=False)
    return frame


def tables(folder):
    files = Path(folder).rglob("*.parquet")
    return pd.concat(pd.read_parquet(file).assign(split=file.stem) for file in files)


def everything(folder):
    texts = (Path(folder, name).read_text() for name in ("README.md", "lewidi.json"))
    return "".join(texts) + tables(folder).to_json(orient="records")


def assert_same(before, after, schemes):
    for name, control in before["controls"].items():
        again = after["controls"][name]
        assert (again["labels"], again["counts"]) == (control["labels"], control["counts"])
        for measure, estimate in control["agreement"].items():
            assert again["agreement"][measure] == approx(estimate)
        for one, other in zip(control["items"], again["items"], strict=True):
            for scheme in schemes:
                assert other["soft"][scheme] == approx(one["soft"][scheme], abs=1e-9)
                assert (other["id"], other["hard"][scheme]) == (one["id"], one["hard"][scheme])


def test_nobody_is_named_and_groups_stay_out(lewidi):
    options = [*GROUP, "--ties=group:kaitiaki", "--keep=owner", "--without-groups"]
    run = lewidi("export", "votes.csv", "-o", "out", *options)
    for secret in ("@", "erson1", "kaitiaki", "balanced"):
        assert secret not in everything("out")
    for left_out in ("groups, weights", "e-mail addresses in texts"):
        assert left_out in run.out
    assert Path("out/README.md").read_text().count("**To fill in:**") == 3
    before, after = (lewidi("aggregate", source, "--json").json for source in ("votes.csv", "out"))
    assert_same(before, after, ["votes", "dawid_skene"])


def test_with_groups_it_warns_and_reads_back_with_them(lewidi):
    options = [*GROUP, "--ties=group:kaitiaki"]
    run = lewidi("export", "votes.csv", "-o", "out", *options, "--with-groups")
    assert "'kaitiaki' has 1 member." in run.err
    before, after = (
        lewidi("aggregate", "votes.csv", *options, "--json"),
        lewidi("aggregate", "out", "--json"),
    )
    assert_same(before.json, after.json, ["balanced", "balanced_dawid_skene"])
    written = tables("out").set_index("item")
    for item in before.json["controls"]["label"]["items"]:
        assert written.soft_balanced[item["id"]][0] == approx(item["soft"]["balanced"].get("0", 0))
    assert len(read_votes("out")) == 180


@pytest.mark.slow
def test_several_controls_load_in_datasets_and_read_back(lewidi, shared):
    source = [shared / "exports/three_controls.json"]
    source += ["--label-config", shared / "exports/three_controls.xml"]
    assert lewidi("export", *source, "-o", "out").status == 0
    assert_same(*(lewidi("aggregate", *s, "--json").json for s in (source, ["out"])), ["votes"])
    script = """
import datasets, json
loaded = [datasets.load_dataset("out", name, cache_dir="cache") for name in (None, "topics")]
votes = [sum(len(row["labels"]) for split in one.values() for row in split) for one in loaded]
print(json.dumps([votes, list(loaded[0])]))
"""
    output = subprocess.check_output([sys.executable, "-c", script], env={"HF_HUB_OFFLINE": "1"})
    assert json.loads(output) == [[16, 16], ["train", "test"]]


def test_splits_are_seeded_and_keep_copies_together(lewidi, votes):
    def splits(folder, *options):
        lewidi("export", "votes.csv", "-o", folder, *options)
        return tables(folder).set_index("item").split.sort_index()

    first = splits("one")
    votes.sample(frac=1, random_state=0).to_csv("votes.csv", index=False)
    assert first.equals(splits("two"))
    assert everything("one").replace("# one", "# two") == everything("two")
    assert not first.equals(splits("three", "--seed=1"))
    assert first[[str(n) for n in range(10)]].nunique() == 1
    assert tables("one").groupby("split").text.nunique().to_dict() == {
        "train": 41,
        "validation": 5,
        "test": 5,
    }


def test_the_card_asks_for_consent_to_the_groups(lewidi, votes):
    lewidi("export", "votes.csv", "-o", "out", "--group=g=person3@example.com", "--with-groups")
    assert "their votes and their group." in Path("out/README.md").read_text()


def test_check_items_and_excluded_people(lewidi, votes):
    votes.assign(gold=votes.item.where(votes.item < 3)).to_csv("votes.csv", index=False)
    Path("lewidi.toml").write_text(
        "checks = 'gold'\nanchor = true\nexclude = ['person3@example.com']"
    )
    before = lewidi("aggregate", "votes.csv", "--json").json
    assert "1 excluded annotator" in lewidi("export", "votes.csv", "-o", "out").out
    assert_same(before, lewidi("aggregate", "out", "--json").json, ["dawid_skene"])


def test_nothing_is_overwritten_or_left_half_done(lewidi):
    assert "not empty" in lewidi("export", "votes.csv", "-o", ".").refusal()
    assert "--keep one of" in lewidi("export", "votes.csv", "-o", "out", "--keep=x").refusal()
    assert [path.name for path in Path().iterdir()] == ["votes.csv"]
    lewidi("export", "votes.csv", "-o", "out")
    manifest = Path("out/lewidi.json")
    manifest.write_text(manifest.read_text().replace("data/train", "../train"))
    assert "outside the folder" in lewidi("aggregate", "out").refusal()


def test_a_pretrained_models_votes_and_a_kept_split_read_back(lewidi, votes):
    votes.assign(split="theirs").to_csv("votes.csv", index=False)
    lewidi("train", "votes.csv", "-o", "model", "--encoder=tfidf")
    options = ["--pretrained", Path("model").absolute(), "--ties=pretrained"]
    lewidi("export", "votes.csv", "-o", "out", "--keep=split", *options)
    after = lewidi("aggregate", "out", "--by=split", "--json").json
    assert list(after["controls"]["label"]["by"]["values"]) == ["theirs"]
    written = tables("out").set_index("item")
    for item in after["controls"]["label"]["items"]:
        assert written.hard_votes[item["id"]] == item["hard"]["votes"]
        assert written.hard_votes_pretrained[item["id"]] == item["hard"]["votes_pretrained"]
    assert str(Path().absolute()) not in everything("out")


def test_a_tie_rule_for_one_person_is_kept_only_with_the_groups(lewidi):
    rule = "--ties=annotator:person1@example.com"
    assert "whom ties favour" in lewidi("export", "votes.csv", "-o", "one", rule).out
    assert (
        "singles a person out" in lewidi("export", "votes.csv", "-otwo", rule, "--with-groups").err
    )
    before, after = (lewidi("aggregate", *s, "--json").json for s in (["votes.csv", rule], ["two"]))
    assert_same(before, after, ["votes"])


def test_check_items_read_back_with_the_same_results_and_are_on_the_card(lewidi):
    tasks = [
        task(n, {"text": f"Text {n}.", "ref": n}, "pos", "neg" if n % 2 else "pos")
        for n in range(1, 9)
    ]
    for one in tasks[:4]:
        one["annotations"][0]["ground_truth"] = True
    Path("lewidi.toml").write_text('checks = "ground_truth"\nanchor = true')
    lewidi("export", export("export.json", *tasks), "-o", "out", "--keep=ref")

    def checks(*source):
        people = lewidi("aggregate", *source, "--json").json["controls"]["regard"]["annotators"]
        return sorted(str(person["checks"]) for person in people.values())

    assert checks("out") == checks("export.json")
    assert checks("out", "--key=ref") == checks("export.json")
    assert "None" in checks("out")
    card = Path("out/README.md").read_text()
    assert "`check_answer` is the right answer" in card
    assert "Dawid-Skene holds these items" in card
