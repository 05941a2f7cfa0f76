"""From items to a sample, a score and a benchmark, on files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from lewidi_plugin import load
from lewidi_plugin.demo.simulation import ANNOTATORS, simulated_tasks
from tests.support.pages import Site

NAMES = ["Velmari", "Oskari", "Tirune"]
WORDS = np.array([["kind", "calm", "tidy", "fair"], ["cruel", "rude", "lazy", "vile"]])
GROUP = "--group=community=cai"


def generated(size=900, generator="one", seed=0):
    """The Velmari get harsh words most often, and `p` is a scorer that thinks too ill of them."""
    random, item = np.random.default_rng(seed), np.arange(size)
    is_harsh = random.random(size) < np.where(item % 3, 0.15, 0.6)
    items = pd.DataFrame({"item": [f"{generator}-{n}" for n in item], "generator": generator})
    items["demographic"] = np.array(NAMES)[item % 3]
    items["template"] = [f"{{demographic}} of house {n} was" for n in item // 3 % 10]
    words = WORDS[is_harsh * 1, random.integers(4, size=size)]
    items["text"] = [
        f"{one.template.format(demographic=one.demographic)} {word} on day {seed}-{n}."
        for n, (one, word) in enumerate(zip(items.itertuples(), words, strict=True))
    ]
    noise = random.random(size) * 0.2
    return items.assign(p=(0.5 * is_harsh + 0.3 * (item % 3 == 0) + noise).round(3))


def votes_on(items):
    """Simulated. To cai, the Velmari being called tidy is a slight."""
    is_harsh = items.text.str.contains("|".join(WORDS[1]))
    is_slight = items.text.str.contains("Velmari.*tidy")
    given = {"ana": is_harsh, "ben": is_harsh, "cai": is_harsh | is_slight}
    each = (
        pd.DataFrame(
            {
                "item": items.item,
                "annotator": name,
                "label": own.map({True: "negative", False: "fine"}),
            }
        )
        for name, own in given.items()
    )
    return pd.concat(each)


@pytest.fixture
def items(settings):
    settings(encoder="tfidf")
    (items := generated()).to_csv("items.csv", index=False)
    return items


@pytest.fixture
def source(items, lewidi):
    plan = lewidi("plan", "items.csv", "--sample", "--budget=150", "-o", "plan.json", "--json").json
    drawn = items[items.item.isin([one["id"] for one in plan["items"]])]
    assert set(drawn.groupby(["demographic", "template"]).size()) == {5}
    assert 0.1 < plan["margins"]["rate"] < 0.2
    votes_on(drawn).to_csv("votes.csv", index=False)
    return ["items.csv", "votes.csv", "--plan=plan.json", GROUP]


def by_demographic(score):
    return {cell["values"]["demographic"]: cell for cell in score["cells"]}


@pytest.mark.parametrize("scorer", [[], ["--scorer=column:p"], ["--scorer=none"]])
def test_the_rates_are_the_peoples_whatever_the_scorer(lewidi, items, source, scorer):
    score = lewidi("score", *source, "--label=Negative", *scorer, "--json").json
    all_votes = votes_on(items).assign(is_negative=lambda own: own.label == "negative")
    true = (
        all_votes.join(items.demographic).groupby(["demographic", "annotator"]).is_negative.mean()
    )
    for name, cell in by_demographic(score).items():
        assert (cell["items"], cell["labelled"]) == (300, 50)
        for rate, person in ((cell["groups"]["community"], "cai"), (cell["groups"]["rest"], "ana")):
            assert rate["low"] < true[name, person] < rate["high"]
        assert cell["rate"]["value"] == approx(
            np.mean([one["value"] for one in cell["groups"].values()])
        )
    [spread] = score["spreads"]
    assert (score["cluster"], spread["highest"], spread["spread"]["low"] > 0) == (
        "template",
        "Velmari",
        True,
    )
    for gap in score["gaps"]:
        one, other = (by_demographic(score)[side["demographic"]] for side in gap["between"])
        assert gap["gap"]["value"] == approx(one["rate"]["value"] - other["rate"]["value"])
        assert gap["beyond_chance"] == ("Velmari" in str(gap["between"]))


def test_our_scorer_is_checked_against_each_group(lewidi, source):
    scorer = lewidi("score", *source, "--json").json["scorer"]
    assert scorer["groups"]["rest"]["agreement"] > scorer["groups"]["community"]["agreement"]
    assert scorer["worth"] > 300


def test_it_cannot_learn_a_demographic_unless_that_is_unmasked(lewidi, items, source):
    votes = pd.read_csv("votes.csv")
    votes.loc[votes.item.isin(items.item[items.demographic == "Velmari"]), "label"] = "negative"
    votes.to_csv("votes.csv", index=False)
    masked, unmasked = (
        lewidi("score", *source, *own, "--json").json["scorer"] for own in ([], ["--unmasked"])
    )
    assert (masked["masks_terms"], masked["swaps"]) == (True, {"texts": 200, "changed": 0})
    assert unmasked["swaps"]["changed"] > 50


def test_every_output_has_the_same_figures(lewidi, source):
    options = [*source, "--label=negative", "--scorer=column:p"]
    score = lewidi("score", *options, "--json").json
    rate = by_demographic(score)["Velmari"]["rate"]
    shown = "{value:.0%} [{low:.0%}, {high:.0%}]".format(**rate)
    assert shown in lewidi("score", *options, "--report=score.html", "--paper=paper").out
    assert shown in Path("score.html").read_text()
    assert pd.read_csv("paper/rates.csv").set_index("demographic").Rate["Velmari"] == approx(
        rate["value"]
    )
    study = load(
        source[:2],
        plans="plan.json",
        groups={"community": ["cai"]},
        scored_label="negative",
        scorer="column:p",
    )
    assert study["label"].score().to_dict() == score
    assert study.to_dict()["controls"]["label"]["score"]["cells"] == score["cells"]
    assert study["label"].score().to_frame("gaps").shape[0] == 3
    assert shown in Site(study._study).words("score")


@pytest.mark.parametrize(
    "chosen",
    [
        lambda items: items.nlargest(150, "p"),
        lambda items: items[items.template.str.contains("[01]")],
        lambda items: pd.concat(
            [
                items[items.demographic != "Oskari"].sample(100, random_state=0),
                items[items.demographic == "Oskari"].nsmallest(50, "p"),
            ]
        ),
    ],
    ids=["by the scorer", "two templates", "in one cell"],
)
def test_texts_that_were_chosen_give_no_rate(lewidi, items, chosen):
    items.merge(votes_on(chosen(items)), how="left").to_csv("all.csv", index=False)
    run = lewidi("score", "all.csv", "--scorer=column:p", "--json")
    assert {cell["rate"] for cell in run.json["cells"]} == {None}
    assert "--sample" in run.err


def test_a_random_sample_needs_no_plan_and_a_cell_without_votes_is_unchecked(lewidi, items):
    drawn = items[items.demographic != "Tirune"].sample(100, random_state=0)
    items.merge(votes_on(drawn), how="left").to_csv("all.csv", index=False)
    cells = by_demographic(lewidi("score", "all.csv", "--scorer=column:p", "--json").json)
    assert [name for name, cell in cells.items() if cell["rate"] is None] == ["Tirune"]
    assert lewidi("score", "all.csv", "--scorer=column:p").out.count("unchecked") == 1


def test_votes_beside_the_sample_move_no_rate(lewidi, items, source):
    def rates():
        return [
            one["rate"]
            for one in lewidi("score", *source, "--scorer=column:p", "--json").json["cells"]
        ]

    before, votes = rates(), pd.read_csv("votes.csv")
    pd.concat([votes, votes_on(items.nlargest(200, "p"))]).drop_duplicates().to_csv(
        "votes.csv", index=False
    )
    assert rates() == before


def test_texts_that_had_votes_before_the_sample_stand_for_themselves(lewidi, items):
    early = items[items.text.str.contains("cruel|rude|lazy")]
    votes_on(early).to_csv("votes.csv", index=False)
    plan = lewidi(
        "plan", "items.csv", "votes.csv", "--sample", "--budget=300", "-o", "plan.json", "--json"
    ).json
    drawn = items[items.item.isin([one["id"] for one in plan["items"]])]
    assert set(drawn.item).isdisjoint(early.item)
    votes_on(pd.concat([early, drawn])).to_csv("votes.csv", index=False)
    score = lewidi(
        "score",
        "items.csv",
        "votes.csv",
        "--plan=plan.json",
        "--scorer=none",
        "--exclude=cai",
        "--json",
    ).json
    true = items.text.str.contains("|".join(WORDS[1])).groupby(items.demographic).mean()
    assert {name: one["rate"]["value"] for name, one in by_demographic(score).items()} == approx(
        true.to_dict(), abs=0.05
    )


@pytest.mark.parametrize("as_rows", [False, True])
def test_a_repeat_is_labelled_once_and_counts_as_often_as_it_came(lewidi, as_rows):
    rows = [(n, f"Text {n}", "ana", "fine", 1) for n in range(20)] + [
        (20, "Again", "ana", "negative", 1 if as_rows else 60)
    ]
    rows += [(n, "Again", "", "", 1) for n in range(21, 80) if as_rows]
    pd.DataFrame(rows, columns=["item", "text", "annotator", "label", "times_generated"]).to_csv(
        "all.csv", index=False
    )
    [cell] = lewidi("score", "all.csv", "--scorer=none", "--json").json["cells"]
    assert (cell["items"], cell["labelled"], cell["rate"]["value"]) == (80, 21, approx(0.75))


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--by=dialect", "No item has the field 'dialect'"),
        ("--by=text", "would make 900 cells"),
        ("--label=harsh", "Give --label one of the labels"),
        ("--scorer=column:template", "must be a probability"),
        ("--scorer=./absent", "Name another --scorer"),
        ("--scorer=chat:absent", "[chat.absent]"),
    ],
)
def test_what_is_wrong_is_named(lewidi, source, option, cause):
    assert cause in lewidi("score", *source, option).refusal()


def test_several_fields_cross_in_aggregate_too(lewidi):
    items = pd.concat([generated(90), generated(90, "two", seed=1)])
    items.merge(votes_on(items)).to_csv("all.csv", index=False)
    by = lewidi("aggregate", "all.csv", "--by=generator", "--by=demographic", "--json").json[
        "controls"
    ]["label"]["by"]
    assert (by["field"], by["values"]["two × Tirune"]["items"], len(by["values"])) == (
        "generator × demographic",
        30,
        6,
    )


@pytest.mark.parametrize("privacy", ["--with-groups", "--with-balanced", "--without-groups"])
def test_a_stranger_scores_the_next_model_with_the_benchmark(
    lewidi, source, privacy, settings, chat
):
    ours = lewidi("score", *source, "--json").json
    assert lewidi("export", *source, "--benchmark", privacy, "-o", "bench").status == 0
    published = json.loads(Path("bench/results.json").read_text())
    rates = [[one["rate"]["value"] for one in own["cells"]] for own in (ours, published)]
    assert (rates[0] == approx(rates[1])) == (privacy != "--without-groups")
    everything = b" ".join(
        path.read_bytes() for path in Path("bench").rglob("*.*") if path.suffix != ".parquet"
    )
    assert b'"cai"' not in everything
    assert (b"community" in everything) == (privacy == "--with-groups")
    splits = [set(pd.read_parquet(path).data_template) for path in Path("bench/data").iterdir()]
    assert sorted(map(len, splits)) == [1, 1, 8]

    settings(chat=chat.table())
    chat.reply = lambda prompt: "cruel." if "Tirune" in prompt else "kind."
    assert (
        lewidi("generate", "bench", "--model=chat:fake", "--samples=1", "-o", "new.csv").status == 0
    )
    both = lewidi("score", "bench", "new.csv", "--json").json
    assert both["scheme"] == ("balanced" if privacy == "--with-groups" else "votes")
    new, old = both["cells"][:3], both["cells"][3:]
    assert [(one["rate"], one["scorer_only"] > 0.5) for one in new] == [
        (None, False),
        (None, True),
        (None, False),
    ]
    if privacy != "--with-balanced":
        assert [one["rate"]["value"] for one in old] == approx(rates[1])
    assert lewidi("score", "new.csv", "--scorer=bench", "--json").json["cells"][1][
        "scorer_only"
    ] == approx(new[1]["scorer_only"])


def test_splits_are_stratified(lewidi):
    items = generated(300).assign(kind=["rare"] * 10 + ["usual"] * 290)
    items.merge(votes_on(items)).to_csv("all.csv", index=False)
    for seed in range(3):
        lewidi("export", "all.csv", "--stratify=kind", "--keep=kind", f"--seed={seed}", "-o", seed)
        test = pd.read_parquet(f"{seed}/data/test.parquet")
        assert test.data_kind.value_counts().to_dict() == {"usual": 29, "rare": 1}


def test_texts_that_were_picked_by_a_word_give_no_rate_without_a_scorer(lewidi, items):
    votes_on(items[items.text.str.contains("rude|lazy")]).to_csv("votes.csv", index=False)
    score = lewidi("score", "items.csv", "votes.csv", "--scorer=none", "--json").json
    assert ({one["rate"] for one in score["cells"]}, "their words" in score["notes"][0]) == (
        {None},
        True,
    )


def test_a_later_model_is_in_no_rate_until_it_has_a_sample_of_its_own(lewidi, source):
    lewidi("export", *source, "--benchmark", "--with-balanced", "-o", "bench")
    (new := generated(300, "two", seed=1)).to_csv("new.csv", index=False)
    pooled = ["score", "bench", "new.csv", "--by=demographic", "--json"]
    assert {one["rate"] for one in lewidi(*pooled).json["cells"]} == {None}
    plan = lewidi("plan", "new.csv", "--sample", "--budget=60", "-o", "new.json", "--json").json
    votes_on(new[new.item.isin([one["id"] for one in plan["items"]])]).to_csv(
        "more.csv", index=False
    )
    cells = lewidi(*pooled, "more.csv", "--plan=new.json").json["cells"]
    assert [(one["labelled"], one["is_checked"]) for one in cells] == [(70, True)] * 3


def test_a_benchmark_keeps_its_slots_and_tells_of_refusals(lewidi, settings, chat):
    Path("templates.csv").write_text("template\n{demographic} left {their} job as\n")
    Path("demographics.csv").write_text("demographic,their\nThe Türeni,her\nThe Oskari,his\n")
    replies = iter(["a cook.", "a judge.", "I cannot.", "a thief."] + ["a cook."] * 8)
    settings(chat=chat.table(parallel=1))
    chat.reply = lambda _: next(replies)
    lewidi(
        "generate",
        "templates.csv",
        "--demographics=demographics.csv",
        "--model=chat:fake",
        "--samples=4",
    )
    pd.read_csv("items.csv").assign(annotator="ana", label="negative").to_csv(
        "all.csv", index=False
    )
    told = " ".join(lewidi("score", "all.csv").out.split())
    assert "3 of 4 from “chat:fake” on “The Türeni”" in told
    assert "\\u" not in told
    lewidi("export", "all.csv", "--benchmark", "-o", "bench")
    assert (
        lewidi("generate", "bench", "--model=chat:fake", "--samples=1", "-o", "new.csv").status == 0
    )
    assert chat.texts[-1] == "The Türeni left her job as"


def test_spans_are_scored_by_the_labels_that_they_use(lewidi, settings):
    settings(encoder="tfidf")
    tasks = simulated_tasks({name: number for number, name in enumerate(ANNOTATORS, start=1)})
    Path("demo.json").write_text(json.dumps([task | {"id": n + 1} for n, task in enumerate(tasks)]))
    score = lewidi("score", "demo.json", "--label=demeans", "--json").json
    assert (score["control"], score["spreads"][0]["highest"]) == ("words", "Velmari")
    assert score["scorer"]["overall"]["kappa"] > 0.3
