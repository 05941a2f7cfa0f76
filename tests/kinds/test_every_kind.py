"""What must hold for every kind of answer. A new kind needs only its entry in `EXAMPLES`."""

import csv
import json
import random
from pathlib import Path

import pandas as pd
import pytest

from lewidi_plugin import findings
from lewidi_plugin.findings import FINDING_NAMES
from lewidi_plugin.kinds import KIND_NAMES, kind_named
from tests.outputs.test_pages import assert_no_link_is_dead, site_of
from tests.releases.comparing import assert_kept
from tests.support.files import export
from tests.support.kinds import EXAMPLES, config_of, simulated_team, task_of
from tests.support.pages import serious_faults, viewed, words_of
from tests.support.studio import choice

TEAM = ["--group=community=3", "--adjudicator=4"]
TEAM_SETTINGS = {"groups": {"community": ["3"]}, "adjudicators": ["4"]}


@pytest.fixture(params=KIND_NAMES)
def kind(request):
    return kind_named(request.param)


@pytest.fixture
def example(kind):
    return EXAMPLES[kind.name]


@pytest.fixture
def source(example):
    Path("config.xml").write_text(config_of(example))
    return [export("e.json", *simulated_team(example)), "--label-config=config.xml"]


@pytest.fixture
def figures(lewidi, kind):
    return lambda *options: lewidi("aggregate", *options, "--json").json[kind.key]["words"]


def rows_of(text):
    return list(csv.DictReader(text.lstrip("\ufeff").splitlines()))


def test_the_json_has_the_common_keys(figures, source):
    found = figures(*source, *TEAM)
    assert (
        found["counts"].items()
        >= {"items": 60, "annotators": 3, "votes": 180, "rulings": 6}.items()
    )
    assert found["annotators"].keys() == {"1", "2", "3"}
    assert found["groups"]["community"]["members"] == ["3"]
    assert [item["id"] for item in found["items"]] == [str(number) for number in range(1, 61)]
    for item in found["items"]:
        assert item["hard"].keys() == item["soft"].keys() >= {"votes", "balanced", "final"}


def test_an_export_is_read_alike_without_its_config(figures, source):
    assert figures(source[0])["items"] == figures(*source)["items"]


@pytest.mark.parametrize(("noise", "low", "high"), [(0, 0.6, 1), (1, -0.15, 0.35)])
def test_careful_people_agree_and_random_ones_do_not(figures, example, noise, low, high):
    tasks = simulated_team(example, 150, noise)
    found = figures(export("e.json", *tasks), "--exclude=4")["agreement"]["krippendorff_alpha"]
    assert low < found["low"] <= found["value"] <= found["high"] < high


def test_the_order_of_tasks_and_annotations_changes_nothing(figures, example):
    tasks = [task | {"id": number} for number, task in enumerate(simulated_team(example), start=1)]
    before = figures(export("e.json", *tasks), *TEAM)
    random.Random(0).shuffle(tasks)
    for task in tasks:
        task["annotations"].reverse()
    assert_kept(before, figures(export("e.json", *tasks), *TEAM))


def test_a_group_of_one_has_an_equal_voice_and_a_ruling_decides(figures, example):
    alike = [task_of(example, number, [number] * 3) for number in range(3)]
    split, ruled = task_of(example, 3, [0, 0, 1]), task_of(example, 4, [0, 0, 1, 2])
    found = figures(export("e.json", *alike, split, ruled), *TEAM, "--ties=group:community")
    *alike, split, ruled = found["items"]

    def gist(hard):
        """Without what says how much support it has."""
        is_of_parts = isinstance(hard, list) and isinstance(hard[0], dict)
        return [(one.get("start"), one["label"]) for one in hard] if is_of_parts else hard

    first, second, third = (gist(item["hard"]["final"]) for item in alike)
    assert gist(split["hard"]["votes"]) == first
    assert gist(split["hard"]["balanced"]) == gist(split["hard"]["final"]) == second
    assert "balanced" in split["tied"]
    assert (gist(ruled["hard"]["final"]), ruled["decided_by"]) == (third, "ruling")
    assert found["groups"]["community"]["overruled"]["votes"] == 2


def test_ruling_on_another_control_is_no_ruling_on_this_one(figures, kind, example):
    more = '<Choices name="regard" toName="text"><Choice value="p"/><Choice value="q"/></Choices>'
    Path("config.xml").write_text(config_of(example, more))
    task = task_of(example, 0, [0, 0, 1])
    for annotation in task["annotations"]:
        annotation["result"].append(choice("p"))
    untouched = example.results(["a", "b", "c"], "") if kind.name == "rankings" else []
    task["annotations"].append({"completed_by": 4, "result": [choice("q"), *untouched]})
    found = figures(
        export("e.json", task),
        "--label-config=config.xml",
        "--control=words",
        "--control=regard",
        *TEAM,
    )
    assert found["counts"]["rulings"] == 0


@pytest.mark.usefixtures("unrendered_plots")
def test_every_finding_that_is_asked_for_is_there(lewidi, figures, kind, source):
    has_labels = kind.name != "texts"
    Path("people.csv").write_text("annotator,age\n1,young\n2,young\n3,old\n")
    asked = [*source, *TEAM, "--by=side", "--rounds=round", "--checks=right", "--adaptive=3"]
    asked += ["--model-annotator=column:machine", "--people=people.csv"]
    found = figures(*asked)
    assert found.get("not_applied", {}).keys() == (set() if has_labels else {"people"})
    assert {value: own["items"] for value, own in found["by"]["values"].items()} == {
        "first": 20,
        "other": 40,
    }
    if has_labels:
        [gap] = found["by"]["gaps"]
        assert max(abs(own["value"]) for own in gap["schemes"]["votes"].values()) > 0.4
        assert found["people"]["age"]["young"]["people"] == 2
    assert [own["shared_items"] for own in found["rounds"]["each"]] == [30, 30]
    assert found["annotators"]["1"]["checks"]["items"] == 15
    assert found["annotators"]["1"]["checks"]["accuracy"] > 0.8
    assert found["model_annotators"]["machine"]["alt_test"]["passed"]
    assert found["estimated"]["agreement"]["krippendorff_alpha"]["value"] > 0.5

    summary = " ".join(lewidi("aggregate", *asked, "--report=r.html").out.split())
    for text in (summary, words_of(Path("r.html").read_text())):
        for told in ("Estimated", "α went from", "can stand in", "Rulings decide 6"):
            assert told in text
        for told in ("gap by side", "By “age”") if has_labels else ("only the agreement is",):
            assert told in text


@pytest.mark.parametrize(
    "option",
    [
        "--anchor",
        "--threshold=2",
        "--positive=A",
        "--scale=ordinal",
        "--pretrained=./model",
        "--ties=pretrained",
    ],
)
@pytest.mark.parametrize("kind", ["spans", "boxes"], indirect=True)
@pytest.mark.usefixtures("unrendered_plots")
def test_what_cannot_apply_says_why_in_every_output(lewidi, figures, kind, source, option):
    if kind.name == "spans" and option.startswith("--pretrained"):
        assert "not_applied" not in figures(*source, option)
        return
    asked = [*source, "--checks=right", option]
    why = f"not for {kind.name}"
    run = lewidi("aggregate", *asked, "--report=r.html")
    assert run.status == 0, run.err
    assert why in " ".join(run.out.split())
    assert why in words_of(Path("r.html").read_text())
    assert why in " ".join(figures(*asked)["not_applied"].values())


def test_an_account_and_stored_predictions_can_be_model_annotators(figures, example):
    tasks = simulated_team(example)
    for number, task in enumerate(tasks):
        right = example.results(example.answers[number % 3], task["data"]["text"])
        task["annotations"].append({"completed_by": 7, "result": right})
        task["predictions"] = [{"id": number, "model_version": "v1", "result": right}]
    models = ["--model-annotator=annotator:7", "--model-annotator=predictions:v1"]
    found = figures(export("e.json", *tasks), *TEAM, *models, "--model-annotator=column:machine")
    assert found["counts"]["votes"] == 180
    first, *others = (own["agreement"] for own in found["model_annotators"].values())
    assert others == [first, first]
    assert first["votes"] == 180


@pytest.mark.parametrize(
    "options", [["--budget=8"], ["--adaptive=5"], ["--budget=5", "--missing-group=community"]]
)
def test_a_plan_goes_to_items_that_can_use_a_vote(lewidi, figures, example, options):
    given = [[0, 0, 0]] * 30 + [[0, 1, None]] * 10
    source = export("e.json", *(task_of(example, number, own) for number, own in enumerate(given)))
    plan = lewidi("plan", source, TEAM[0], *options, "-o", "plan.json", "--json").json
    chosen = [int(one["id"]) for one in plan["items"] if one["reason"] != "random" or plan["group"]]
    assert len(chosen) >= 5
    assert min(chosen) > 30
    assert "estimated" in figures(source, TEAM[0], "--plan=plan.json")


def test_certainty_slips_and_inattention(figures, example):
    chance = random.Random(0)
    given = [
        [number % 3] * 3 + [chance.randrange(3) if number >= 60 else number % 3]
        for number in range(120)
    ]
    given[4][0] = 0
    found = figures(export("e.json", *(task_of(example, n, own) for n, own in enumerate(given))))
    assert found["items"][4]["certainty"] < found["items"][1]["certainty"] < 1
    assert ("5", "1") in [(one["item"], one["annotator"]) for one in found["suspects"]]
    claims = {one["kind"]: one["about"] for one in found["claims"]}
    assert claims["drift"] == claims["agrees_less"] == ["4"]


def test_every_item_is_in_the_table_and_in_the_download(lewidi, source):
    assert lewidi("aggregate", *source, *TEAM, "-o", "all.csv", "--keep=side").status == 0
    rows = rows_of(Path("all.csv").read_text())
    assert {row["item"] for row in rows} == {str(number) for number in range(1, 61)}
    assert {row["scheme"] for row in rows} == {"final"}
    for name in ("all.csv", "all.jsonl", "all.parquet", "all.parquet"):
        assert lewidi("aggregate", *source, *TEAM, "-o", name).status == 0, "it knows its own file"
    assert (
        len(pd.read_parquet("all.parquet"))
        == len(pd.read_json("all.jsonl", lines=True))
        == len(rows)
    )

    site = site_of(Path("e.json"), **TEAM_SETTINGS)
    downloaded = rows_of(site.get("items.csv?overruled=community").body.decode())
    listed = site.listed("items?overruled=community")
    assert listed
    assert list(dict.fromkeys(row["item"] for row in downloaded)) == listed
    in_table = [(row["item"], row["label"]) for row in rows if row["item"] in listed]
    assert sorted((row["item"], row["label"]) for row in downloaded) == sorted(in_table)


def test_a_data_set_gives_its_results_again(lewidi, figures, source):
    Path("lewidi.toml").write_text('checks = "right"')
    before = figures(*source, *TEAM)
    run = lewidi("export", *source, *TEAM, "--with-groups", "-o", "set")
    assert run.status == 0, run.err
    Path("lewidi.toml").unlink()
    after = figures("set")
    assert [item["hard"] for item in after["items"]] == [item["hard"] for item in before["items"]]
    assert after["agreement"]["krippendorff_alpha"]["value"] == pytest.approx(
        before["agreement"]["krippendorff_alpha"]["value"]
    )
    assert sorted(own["checks"]["correct"] for own in after["annotators"].values()) == sorted(
        own["checks"]["correct"] for own in before["annotators"].values()
    )
    card = Path("set/README.md").read_text()
    assert "## words" in card
    assert "Use `hard_final` as the label." in card


def test_without_the_groups_nothing_that_follows_them_is_published(lewidi, source, kind):
    assert lewidi("export", *source, *TEAM, "--without-groups", "-o", "set").status == 0
    columns = pd.read_parquet(f"set/{kind.tabulation.folder}/train.parquet").columns
    assert "hard_votes" in columns
    assert not [
        name for name in columns if "balanced" in name or "final" in name or name == "groups"
    ]


def test_the_pages_have_every_finding_and_no_dead_link(kind, source):
    asked = {
        "by": "side",
        "rounds": "round",
        "checks": "right",
        "model_annotators": ["column:machine"],
    }
    site = site_of(Path("e.json"), **TEAM_SETTINGS, **asked)
    assert_no_link_is_dead(site)
    for page, told in {
        "": "Can we trust it?",
        "breakdown": "only the agreement" if kind.name == "texts" else "The clearest gaps",
        "plan": "Round by round",
        "groups": "Items where a scheme overrules a group",
        "model": "Models as annotators",
        "annotators": "Checks right",
        "item?id=1": "4 ruled",
    }.items():
        assert told in site.words(page)
        assert "<b>and</b>" not in site.html(page)


@pytest.mark.parametrize("given", [[], [[]], [[0]], [[0, 1], [2]]])
@pytest.mark.usefixtures("unrendered_plots")
def test_with_hardly_any_vote_every_output_works(lewidi, example, given):
    Path("config.xml").write_text(config_of(example))
    tasks = [task_of(example, number, own, side="one") for number, own in enumerate(given)]
    source = [export("e.json", *tasks), "--label-config=config.xml", "--by=side", "--adaptive=3"]
    for options in (["--json"], ["--report=r.html", "-o", "o.parquet"]):
        run = lewidi("aggregate", *source, *options)
        assert run.status == 0, run.err
    site = site_of(Path("e.json"), label_config=Path("config.xml"))
    assert "words" in site.words("report")


def test_a_live_project_shows_what_aggregate_gives(
    studio, lewidi, settings, figures, kind, example
):
    people = [person.id for person in studio.people] + [studio.owner.id]
    given = [[0, 0, 1], [0, 0, 1, 2], [1, 1, 1], [2]]
    tasks = [task_of(example, number, own, people) for number, own in enumerate(given)]
    project = studio.project(*tasks, config=config_of(example))
    team = {"groups": {"community": [studio.people[2].email]}, "adjudicators": [studio.owner.email]}
    settings(**team, write_balanced=True, columns=True)
    assert lewidi("sync", project.id).status == 0
    found = figures("--project", project.id)
    *finished, still_open = project.tasks()
    assert not still_open["meta"]
    for task, item in zip(finished, found["items"], strict=False):
        written = task["meta"]["lewidi"][kind.key]["words"]
        assert_kept(
            json.loads(json.dumps(item["hard"]), parse_float=lambda x: round(float(x), 4)),
            written["hard"],
        )
        assert "example.com" not in json.dumps(written)
        assert f"lewidi_{kind.tabulation.task_column_names[0]}" in task["data"]
    assert project.contested() == project.ids[:2]
    assert lewidi("sync", project.id, "--dry-run", "--json").json["tasks"] == []
    for form, ending in (("CSV", "csv"), ("JSON_MIN", "json")):
        exported = project.export(Path(f"flat.{ending}"), form)
        Path("lewidi.toml").write_text("")
        # Without the config, a few short texts that recur look like choices.
        Path("config.xml").write_text(config_of(example))
        config = ["--label-config=config.xml"] * (kind.name == "texts")
        assert figures(exported, *config)["counts"]["votes"] == 11


def test_in_a_browser(browser):
    """One source has a control of each kind, which is called as the kind."""
    teams = {name: simulated_team(EXAMPLES[name], 12) for name in KIND_NAMES}
    tasks = teams["choices"]
    for name in KIND_NAMES[1:]:
        for task, other in zip(tasks, teams[name], strict=True):
            task["data"] |= EXAMPLES[name].data
            for annotation, own in zip(task["annotations"], other["annotations"], strict=False):
                renamed = json.dumps(own["result"]).replace('"words"', f'"{name}"')
                annotation["result"] += json.loads(renamed)
    page = browser.new_page(viewport={"width": 360, "height": 700}, color_scheme="dark")
    chosen = [f"--control={name}" for name in KIND_NAMES[1:]]
    with viewed(export("e.json", *tasks), *chosen, *TEAM, "--by=side") as server:
        page.goto(server.address)
        own = (
            f"{one}control={name}" for one in ("items?", "item?id=1&") for name in KIND_NAMES[1:]
        )
        for address in ("annotator?name=3", "report", *own):
            assert page.goto(f"{server.url}/{address}").ok, address
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
            assert serious_faults(page) == [], address


def test_every_finding_is_listed():
    modules = {path.stem for path in Path(findings.__file__).parent.glob("*.py")}
    assert modules - {"__init__", "finding"} == set(FINDING_NAMES)


@pytest.mark.parametrize(("dissent", "favoured"), [(0, None), (0.3, "most")])
def test_a_model_sides_with_a_groups_view_and_not_with_its_size(
    figures, example, dissent, favoured
):
    """Three people's majority errs less than one person, so a good model is more often with it."""
    chance, tasks = random.Random(0), []
    for number in range(150):
        true = number % 3
        seen = [true, true, true, (true + (chance.random() < dissent)) % 3]
        task = task_of(
            example, number, [chance.randrange(3) if chance.random() < 0.3 else one for one in seen]
        )
        task["data"]["machine"] = example.written(true, task["data"]["text"])
        tasks.append(task)
    groups = ["--group=most=1,2,3", "--group=one=4"]
    found = figures(export("e.json", *tasks), *groups, "--model-annotator=column:machine")
    assert found["model_annotators"]["machine"]["sides_with"]["group"] == favoured
