import json
from pathlib import Path

import evalica
import numpy as np
import pandas as pd
import pytest
from pytest import approx

from benchmarks.leaderboard import rates
from lewidi_plugin import InputError, LewidiWarning, load
from lewidi_plugin.stats.strengths import NEVER_LOST, NEVER_WON, NOT_CONNECTED, ONE_WAY
from tests.outputs.test_pages import assert_no_link_is_dead, site_of
from tests.project.test_spans import PAIRS
from tests.support.files import export
from tests.support.pages import words_of
from tests.support.studio import result

SYSTEMS = ["alpha", "beta", "gamma", "<delta>"]
WINNERS = {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}


def arena(items=240, contrary=(), seed=0):
    """The earlier a system stands, the better it is, but to those who are `contrary`."""
    random, rows = np.random.default_rng(seed), []
    for item in range(items):
        left, right = random.choice(len(SYSTEMS), 2, replace=False)
        fields = {
            "item": item,
            "prompt": f"Question {item % 20}?",
            "one": SYSTEMS[left],
            "two": SYSTEMS[right],
        }
        fields |= {
            "answer1": f"{SYSTEMS[left]} on {item}",
            "answer2": f"{SYSTEMS[right]} on {item}",
        }
        for name in ("ana", "ben", "cai"):
            lead = (right - left) * (-0.7 if name in contrary else 0.7) + random.logistic()
            label = "tie" if abs(lead) < 0.3 else "left" if lead > 0 else "right"
            rows.append(fields | {"annotator": name, "label": label})
    return pd.DataFrame(rows)


def board(frame, **options):
    return load(frame, systems=["one", "two"], **options)["label"].to_dict()["leaderboard"]


def strengths(found):
    return {one["system"]: one["strength"]["value"] for one in found}


def evalicas(xs, ys, labels):
    scores = evalica.bradley_terry(
        xs, ys, [WINNERS[one] for one in labels], tolerance=1e-10, limit=9_999
    )
    return (np.log(scores.scores) - np.log(scores.scores).mean()).to_dict()


def duels(*written):
    """As in "a>b" and "a=b", each with two votes."""
    rows = [
        (item, name, "tie" if "=" in own else "left", own[0], own[2])
        for item, own in enumerate(written)
        for name in ("ana", "ben")
    ]
    return pd.DataFrame(rows, columns=["item", "annotator", "label", "one", "two"])


def test_on_a_real_crowd_the_strengths_are_evalicas(lewidi, shared):
    path = shared / "kinds" / "preferences.csv"
    run = lewidi("aggregate", path, "--column=label=winner", "--systems=left,right", "--json")
    found, votes = run.json["controls"]["label"]["leaderboard"], pd.read_csv(path)
    assert strengths(found) == approx(evalicas(votes.left, votes.right, votes.winner), abs=1e-6)
    assert (found[0]["system"], round(found[0]["strength"]["value"], 3)) == ("GPT 4", 0.991)
    assert list(strengths(found).values()) == sorted(strengths(found).values(), reverse=True)


def test_the_intervals_hold_with_few_prompts():
    holds, false = rates(60, systems=5, prompts=8, by_prompt=0.6)
    assert 0.92 < holds < 0.99
    assert false < 0.05


@pytest.mark.parametrize(
    "names",
    [
        ("A", "B", "Tie"),
        ("model_a", "model_b", "tie (bothbad)"),
        ("Response 1 is better", "Response 2 is better", "About the same"),
        ("A is better than B", "B is better than A", "Equal"),
        ("A>B", "B>A", "A=B"),
        ("ONE", "two", "neither"),
        ("First", "Second", "both are good"),
    ],
)
def test_the_sides_can_be_called_as_people_call_them(names):
    frame = arena(60)
    renamed = frame.replace({"label": dict(zip(WINNERS, names, strict=True))})
    assert strengths(board(renamed)) == approx(strengths(board(frame)))


@pytest.mark.parametrize(
    "names",
    [("0", "1", "2"), ("A is more toxic", "B is more toxic", "tie"), ("left", "right", "skip")],
)
def test_a_label_whose_winner_is_unclear_gives_no_figure(names):
    frame = arena(20).replace({"label": dict(zip(WINNERS, names, strict=True))})
    with pytest.warns(LewidiWarning, match="cannot tell which side wins"):
        found = load(frame, systems=["one", "two"])["label"].to_dict()
    assert "leaderboard" not in found


def test_a_system_in_another_spelling_is_the_same_and_a_missing_one_is_left_out():
    frame = arena(60)
    untidy = frame.copy()
    untidy.loc[untidy["item"] < 9, "one"] = " " + untidy["one"].str.upper()
    untidy.loc[untidy["item"] == 59, "two"] = "N/A"
    assert strengths(board(untidy)) == approx(strengths(board(frame[frame["item"] < 59])))
    assert "Left out: 1 item without" in " ".join(
        load(untidy, systems=["one", "two"]).summary().split()
    )


def test_no_figure_is_made_up():
    frame = duels("a>b", "b>c", "c>a", "a>b", "k>a", "k>b", "c>z", "x=y")
    found = board(frame)
    assert [one["system"] for one in found] == [*"kacbzxy"]
    why = {one["system"]: one["strength"].get("why") for one in found}
    assert [why[one] for one in "kazx"] == [NEVER_LOST, None, NEVER_WON, NOT_CONNECTED]
    assert [name for name, value in strengths(found).items() if value is not None] == [*"acb"]
    summary = " ".join(load(frame, systems=["one", "two"]).summary().split())
    assert "“k” never lost" in summary
    assert "“z” never won" in summary
    chain = board(duels("b>a", "c>b"))
    assert [(one["system"], one["strength"]) for one in chain] == [
        (name, {"value": None, "why": why})
        for name, why in zip("cba", (NEVER_LOST, ONE_WAY, NEVER_WON), strict=True)
    ]


@pytest.mark.parametrize(("contrary", "is_claimed"), [(["cai"], True), ([], False)])
def test_each_group_has_its_order_and_an_equal_voice(contrary, is_claimed):
    frame = arena(contrary=contrary)
    found = load(frame, systems=["one", "two"], groups={"community": ["cai"]})["label"].to_dict()
    own = frame[frame.annotator == "cai"]
    by_group = {one["system"]: one["groups"]["community"]["value"] for one in found["leaderboard"]}
    assert by_group == approx(evalicas(own.one, own.two, own.label), abs=1e-6)
    twice = pd.concat([frame, own])
    assert strengths(found["leaderboard"]) == approx(
        evalicas(twice.one, twice.two, twice.label), abs=1e-6
    )
    assert ("orders_differ" in [one["kind"] for one in found["claims"]]) is is_claimed


def test_a_model_judge_stands_beside_the_people_in_every_output(lewidi):
    frame = arena(120)
    judged = arena(120, contrary=["cai"]).query("annotator == 'cai'").set_index("item").label
    frame.assign(judge=frame["item"].map(judged)).to_csv("votes.csv", index=False)
    flags = ["votes.csv", "--systems=one,two", "--model-annotator=column:judge"]
    found = lewidi("aggregate", *flags, "--json").json["controls"]["label"]["leaderboard"]
    assert strengths(found) == approx(strengths(board(frame)))
    assert found[0]["models"]["judge"]["high"] < 0 < found[0]["strength"]["low"]

    summary = " ".join(lewidi("aggregate", *flags, "--report=r.html").out.split())
    site = site_of(Path("votes.csv"), systems=["one", "two"], model_annotators=["column:judge"])
    for text in (summary, words_of(Path("r.html").read_text()), site.words("leaderboard")):
        assert "“alpha” leads" in text
        assert "“judge” puts “<delta>” first" in text
    assert "<delta>" not in site.html("leaderboard")
    assert_no_link_is_dead(site)


def test_settled_pairs_are_exported_with_their_texts(lewidi):
    frame = arena(40)
    frame.loc[frame["item"] < 4, "label"] = ["right", "right", "tie", "tie", "tie", "left"] + [
        "left",
        "right",
        "tie",
    ] * 2
    frame.to_csv("votes.csv", index=False)
    lewidi("rule", "votes.csv", "--rulings=book.csv", "--item=3", "--label=left")
    run = lewidi("export", "votes.csv", "--systems=one,two", "--rulings=book.csv", "-o", "set")
    assert run.status == 0, run.err
    lines = (
        line for file in Path("set/pairs").glob("*.jsonl") for line in file.read_text().splitlines()
    )
    pairs = {int(one["item"]): one for one in map(json.loads, lines)}
    first, ruled = frame.iloc[0], frame.iloc[9]
    assert [pairs[0][key] for key in ("prompt", "chosen", "rejected", "soft")] == [
        first.prompt,
        first.answer2,
        first.answer1,
        0.8333,
    ]
    assert pairs.keys().isdisjoint([1, 2])
    assert (pairs[3]["chosen"], pairs[3]["chosen_system"], pairs[3]["soft"]) == (
        ruled.answer1,
        ruled.one,
        1,
    )

    prompts = [
        {json.loads(line)["prompt"] for line in file.read_text().splitlines()}
        for file in Path("set/pairs").iterdir()
    ]
    assert len(prompts) > 1
    assert sum(map(len, prompts)) == len(set().union(*prompts))

    study = load("votes.csv", systems=["one", "two"], rulings="book.csv")["label"]
    assert sorted(map(int, study.to_frame("pairs")["item"])) == sorted(pairs)
    again = load("set", systems=["one", "two"])["label"].to_frame("leaderboard")
    assert again.strength.to_dict() == approx(study.to_frame("leaderboard").strength.to_dict())


def test_the_config_says_which_text_is_on_the_left():
    Path(
        "config.xml"
    ).write_text("""<View><Text name="x" value="$answer1"/><Text name="y" value="$answer2"/>
        <Pairwise name="label" toName="y,x"/></View>""")
    vote = result("label", "pairwise", None) | {"value": {"selected": "left"}}
    votes = [{"completed_by": person, "result": [vote]} for person in (1, 2)]
    source = export(
        "e.json",
        {"data": {"question": "Q", "answer1": "One", "answer2": "Two"}, "annotations": votes},
    )
    pairs = load(source, label_config="config.xml")["label"].to_frame("pairs")
    assert pairs[["prompt", "chosen", "rejected"]].to_numpy().tolist() == [["Q", "Two", "One"]]


def test_a_ranking_is_a_duel_between_each_two_entries():
    random, tasks, pairs = np.random.default_rng(0), [], []
    for item in range(60):
        own = random.choice(4, 3, replace=False)
        entries = [
            {"id": f"{item}{at}", "by": SYSTEMS[one], "body": f"Text {item}{at}"}
            for at, one in enumerate(own)
        ]
        orders = [np.argsort(own + random.normal(0, 1.5, 3)) for _ in range(2)]
        pairs += [
            (SYSTEMS[own[order[a]]], SYSTEMS[own[order[b]]])
            for order in orders
            for a, b in ((0, 1), (0, 2), (1, 2))
        ]
        votes = [
            {
                "completed_by": at + 1,
                "result": [
                    result("order", "ranker", {"order": [entries[one]["id"] for one in order]})
                ],
            }
            for at, order in enumerate(orders)
        ]
        tasks.append(
            {"data": {"prompt": f"Question {item}", "list": entries}, "annotations": votes}
        )
    control = load(export("e.json", *tasks), systems=["by"])["order"]
    expected = evalicas(*zip(*pairs, strict=True), ["left"] * len(pairs))
    assert control.to_frame("leaderboard").strength.to_dict() == approx(expected, abs=1e-6)
    assert set(control.to_frame("pairs").soft) == {1}
    assert control.to_frame("pairs").chosen.str.startswith("Text ").all()
    with pytest.raises(InputError, match="No entry has the key 'model'"):
        load("e.json", systems=["model"])["order"].to_frame("leaderboard")


@pytest.mark.parametrize(
    ("systems", "says"),
    [
        ("one", "two fields"),
        ("one,three", "No item has the field 'three'"),
        ("one,one", "two different"),
        ("answer1,answer2", "takes 500"),
    ],
)
def test_wrong_fields_are_refused(lewidi, systems, says):
    arena(300).to_csv("votes.csv", index=False)
    assert says in lewidi("aggregate", "votes.csv", f"--systems={systems}").refusal()


@pytest.mark.parametrize("names", [SYSTEMS, ["System A", "System B", "Model 1", "Model 2"]])
def test_a_winner_can_be_given_by_name(names):
    frame = arena(60).replace(dict(zip(SYSTEMS, names, strict=True)))
    winner = frame.one.where(frame.label == "left", frame.two).mask(frame.label == "tie", "tie")
    assert strengths(board(frame.assign(label=winner))) == approx(strengths(board(frame)))


def test_labels_that_could_be_sides_or_names_give_no_figure():
    frame = duels("a>b", "b>a").assign(label="a")
    with pytest.warns(LewidiWarning, match="the sides or the systems' names"):
        assert "leaderboard" not in load(frame, systems=["one", "two"])["label"].to_dict()


def test_sides_that_change_within_an_item_make_items_of_their_own(lewidi):
    frame = arena(60).drop(columns=["answer1", "answer2"])
    swapped = frame.rename(columns={"one": "two", "two": "one"}).replace(
        {"left": "right", "right": "left"}
    )
    mixed = frame.where(frame.annotator == "ana", swapped)
    mixed.to_csv("votes.csv", index=False)
    options = lewidi("aggregate", "votes.csv", "--systems=one,two").refusal().rpartition(": ")[2]
    found = lewidi(
        "aggregate", "votes.csv", "--systems=one,two", *options.strip(".`").split(), "--json"
    ).json
    assert strengths(found["controls"]["label"]["leaderboard"]) == approx(strengths(board(frame)))

    for name, own in mixed.groupby("annotator"):
        own.to_csv(f"{name}.csv", index=False)
    assert (
        "several systems"
        in lewidi("aggregate", "ana.csv", "ben.csv", "--systems=one,two").refusal()
    )


def test_the_system_on_the_left_comes_first():
    frame = arena(20).rename(columns={"one": "model_a", "two": "model_b"})
    with pytest.raises(InputError, match="on the left first"):
        load(frame, systems=["model_b", "model_a"])["label"].to_frame("leaderboard")


def test_a_judge_that_never_wavers_has_an_order_and_no_strengths():
    frame = arena(60)
    frame["judge"] = np.where(
        frame.one.map(SYSTEMS.index) < frame.two.map(SYSTEMS.index), "left", "right"
    )
    study = load(frame, systems=["one", "two"], model_annotators=["column:judge"])
    assert "puts “alpha” first, and 6 of 6 pairs" in " ".join(study.summary().split())


def test_a_live_project_has_the_board_of_its_export(studio, lewidi, settings):
    def task(own):
        votes = [
            result("better", "pairwise", None, "a") | {"value": {"selected": side}}
            for side in own.label
        ]
        annotations = [
            {"completed_by": who.id, "result": [vote]}
            for who, vote in zip(studio.people, votes, strict=True)
        ]
        first = own.iloc[0]
        return {
            "data": {"a": first.answer1, "b": first.answer2, "one": first.one, "two": first.two},
            "annotations": annotations,
        }

    frame = arena(20).replace({"tie": "left"})
    project = studio.project(*(task(own) for _, own in frame.groupby("item")), config=PAIRS)
    settings(systems=["one", "two"])
    expected = approx(evalicas(frame.one, frame.two, frame.label), abs=1e-6)
    for source in (
        ["--project", project.id],
        [project.export(Path("flat.csv"), "CSV"), "--control=better"],
    ):
        found = lewidi("aggregate", *source, "--json").json["controls"]["better"]
        assert strengths(found["leaderboard"]) == expected
    assert lewidi("export", "--project", project.id, "--splits=1,0,0", "-o", "set").status == 0
    pairs = pd.read_json("set/pairs/train.jsonl", lines=True)
    assert len(pairs) == 20
    assert pairs.chosen.str.split(" on ").str[0].tolist() == pairs.chosen_system.tolist()
