"""Every kind of control, on an image, through the live project, its exports and the sync."""

from pathlib import Path

import pytest
from pytest import approx

from tests.support.studio import choice, result

CONFIG = """<View><Image name="text" value="$image"/>
<Choices name="topics" toName="text" choice="multiple">
  <Choice value="Work" alias="w"/><Choice value="Home"/></Choices>
<Rating name="stars" toName="text" maxRating="4"/>
<Number name="age" toName="text"/>
<Taxonomy name="kind" toName="text">
  <Choice value="Animal"><Choice value="Cat"/><Choice value="Dog"/></Choice>
  <Choice value="Toy"><Choice value="Cat"/></Choice></Taxonomy>
<Choices name="best" toName="text" value="$options"/>
<Choices name="safe" toName="text"><Choice value="yes"/><Choice value="no"/></Choices>
<PolygonLabels name="area" toName="text"><Label value="Face"/></PolygonLabels></View>"""


def test_every_kind_of_control(studio, lewidi, settings):
    def answers(topics, stars, age, path, best, safe):
        return [
            *([choice(*topics, control="topics")] if topics else []),
            result("stars", "rating", stars),
            result("age", "number", age),
            result("kind", "taxonomy", [path]),
            choice(best, control="best"),
            choice(safe, control="safe"),
        ]

    given = [
        answers(["w", "Home"], 1, 30, ["Animal", "Cat"], "a", "no"),
        answers(["w"], 2, 31.5, ["Toy", "Cat"], "a", "no"),
        answers([], 4, 30.0, ["Animal", "Cat"], "NA", "yes"),
    ]
    options = [{"value": "Apple", "alias": "a"}, {"value": "NA"}]
    tasks = [
        {
            "data": {"image": f"/static/{n}.png", "options": options, "gold": gold},
            "annotations": [
                {"completed_by": p.id, "result": r} for p, r in zip(studio.people, row, strict=True)
            ],
        }
        for n, (row, gold) in enumerate([(given, "yes"), (given[:1] * 3, "")])
    ]
    project = studio.project(*tasks, config=CONFIG)
    settings(controls={"safe": {"threshold": 1, "checks": "gold", "anchor": True}})
    live = lewidi("aggregate", "--project", project.id, "--json").json
    assert live["left_out"] == {"area": "PolygonLabels"}
    first = {name: control["items"][0] for name, control in live["controls"].items()}
    assert {name: item["hard"]["votes"] for name, item in first.items() if name != "stars"} == {
        "topics": ["Work"],
        "age": "30",
        "kind": "Animal / Cat",
        "best": "Apple",
        "safe": "no",
    }
    assert (first["stars"]["median"], first["age"]["mean"]) == (2, 30.5)
    assert (first["safe"]["hard"]["threshold"], first["safe"]["soft"]["dawid_skene"]) == (
        "yes",
        {"yes": 1},
    )

    Path("config.xml").write_text(CONFIG)
    for kind, name in {
        "JSON": "a.json",
        "JSON_MIN": "b.json",
        "CSV": "c.csv",
        "TSV": "d.tsv",
    }.items():
        file = project.export(Path(name), kind)
        exported = lewidi("aggregate", file, "--label-config", "config.xml", "--json").json
        for control, expected in live["controls"].items():
            for key in ("labels", "counts", "agreement", "items"):
                assert exported["controls"][control][key] == expected[key], (kind, control, key)
        without_config = lewidi("aggregate", file, "--json")
        if kind == "JSON":
            assert without_config.json["controls"].keys() == live["controls"].keys()
        else:
            assert "'NA' can be a label, or stand for no answer" in without_config.refusal()
            others = [f"--control={name}" for name in live["controls"] if name != "best"]
            assert len(lewidi("aggregate", file, *others, "--json").json["controls"]) == len(others)

    lewidi("sync", project.id)
    for control, item in first.items():
        written = project.results(control)[0]
        assert (written["hard"], written.get("median")) == (item["hard"], item.get("median"))
        assert written["soft"]["votes"] == approx(item["soft"]["votes"], abs=1e-4)

    settings(exclude=["ann3@example.com"], control=["safe"], schemes=["mace"])
    lewidi("sync", project.id)
    assert (project.results("safe")[0]["votes"], project.results("age")[0]) == (2, None)
    assert project.results("safe")[0]["hard"]["mace"] == "no"


@pytest.mark.parametrize("kind", ["project", "CSV"])
def test_one_project_for_each_person(studio, lewidi, kind):
    sources = []
    for number, labels in enumerate([["pos", "neg"], ["pos", "pos"]]):
        tasks = [
            {"data": {"text": text}, "annotations": [{"result": [choice(label)]}]}
            for text, label in zip(["One.", "Two."], labels, strict=True)
        ]
        project = studio.project(*tasks[:: 1 - 2 * number], overlap=1)
        exported = [project.export(Path(f"{number}.csv"), "CSV"), "--control", "regard"]
        sources += ["--project", project.id] if kind == "project" else exported
    assert "--key text" in lewidi("aggregate", *sources).refusal()
    assert "--annotator-per-file" in lewidi("aggregate", *sources, "--key", "text").refusal()
    merged = lewidi("aggregate", *sources, "--key", "text", "--annotator-per-file", "--json").json
    assert merged["controls"]["regard"]["counts"] == {"items": 2, "annotators": 2, "votes": 4}
    assert merged["controls"]["regard"]["agreement"]["pairwise"]["value"] == 0.5
