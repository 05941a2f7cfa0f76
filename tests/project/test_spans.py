"""Spans and pairwise choices in a live project."""

from pathlib import Path

from tests.support.services import backend, eventually
from tests.support.spans import SPANS_ONLY, marked_task, spans_in
from tests.support.studio import REGARD, choice

TEXT = "So rude, and loud."
BOTH = REGARD.replace(
    "</View>", '<Labels name="words" toName="text"><Label value="A"/></Labels></View>'
)
PAIRS = """<View><Pairwise name="better" toName="a,b"/>
<Text name="a" value="$a"/><Text name="b" value="$b"/></View>"""


def spans_of(project):
    return [
        task["meta"].get("lewidi", {}).get("spans", {}).get("words") for task in project.tasks()
    ]


def in_every_export(project, lewidi):
    files = {"JSON": "a.json", "JSON_MIN": "b.json", "CSV": "c.csv", "TSV": "d.tsv"}
    Path("config.xml").write_text(project.get()["label_config"])
    for kind, name in files.items():
        project.export(Path(name), kind)
        yield lewidi("aggregate", name, "--json").json
        yield lewidi("aggregate", name, "--label-config=config.xml", "--json").json


def test_a_project_of_spans_from_the_sync_to_a_ruling(studio, lewidi, settings, traffic):
    settings(adjudicators=[studio.owner.email], columns=True)
    people = [person.id for person in studio.people]
    project = studio.project(
        marked_task(TEXT, ["rude:A"], ["rude:A", "loud:B"], [], people=people),
        marked_task(TEXT, ["rude:A"], ["rude:A"], ["rude:A"], people=people),
        marked_task(TEXT, ["rude:A"], people=people),
        config=SPANS_ONLY,
    )
    live = lewidi("aggregate", "--project", project.id, "--json").json["spans"]["words"]
    assert live["labels"] == ["A", "Be it"]
    Path("lewidi.toml").rename("kept.toml")
    for exported in in_every_export(project, lewidi):
        assert exported["spans"]["words"]["counts"]["votes"] == 7
        for key, estimate in live["agreement"].items():
            assert exported["spans"]["words"]["agreement"][key]["value"] == estimate["value"]
    Path("kept.toml").rename("lewidi.toml")

    assert "words: A: rude" in lewidi("sync", project.id, "--dry-run").out
    assert lewidi("sync", project.id).status == 0
    contested, _, still_open = spans_of(project)
    [span] = contested["hard"]["votes"]
    assert (span["text"], span["support"]) == ("rude", 0.6667)
    assert contested["soft"]["votes"][1] == {"start": 13, "end": 17, "labels": {"Be it": 0.3333}}
    assert still_open is None
    assert project.contested() == project.ids[:1]
    assert "on words, spans match" in project.get()["description"]
    traffic.clear()
    lewidi("sync", project.id)
    assert traffic.writes == []

    ruling = {"result": spans_in(TEXT, ["and loud:B"])}
    studio.owner("POST", f"tasks/{project.ids[0]}/annotations/", ruling)
    lewidi("sync", project.id)
    assert spans_of(project)[0]["decided_by"] == "ruling"
    assert project.tasks()[0]["data"]["lewidi_spans"] == "Be it: and loud"

    assert lewidi("disconnect", project.id, "--yes").status == 0
    assert [(task["meta"], list(task["data"])) for task in project.tasks()] == [({}, ["text"])] * 3


def test_choices_and_spans_get_both_and_the_same_prelabels(studio, lewidi, settings, word_model):
    settings(pretrained=word_model, columns=True)
    task = marked_task(TEXT, ["rude:A"], ["loud:A"], people=[one.id for one in studio.people])
    for annotation in task["annotations"]:
        annotation["result"].append(choice("neg"))
    project = studio.project(task, {"data": {"text": "He was cruel."}}, config=BOTH, overlap=2)
    only_spans = studio.project({"data": {"text": TEXT}}, config=SPANS_ONLY)
    with backend() as server:
        for own in (project, only_spans):
            assert lewidi("connect", own.id, "--url", server.url).status == 0
        [prediction] = studio.people[2].next_task(project)["predictions"]
        assert studio.people[2].next_task(only_spans)["predictions"] == []
        eventually(lambda: spans_of(project)[0])
    assert [result["from_name"] for result in prediction["result"]] == ["regard"]
    assert project.results()[0]["hard"]["votes"] == "Negative"
    assert project.tasks()[0]["data"]["lewidi_label"] == "Negative"
    assert project.contested() == project.ids[:1]


def test_a_pairwise_choice_has_all_that_a_choice_has(studio, lewidi, settings):
    settings(min_training_votes=20, encoder="tfidf")

    def task(number):
        texts = [f"A kind reply, {number}.", f"A cruel reply, {number}."]
        side = "right" if number % 2 else "left"
        result = {
            "from_name": "better",
            "to_name": "better",
            "type": "pairwise",
            "value": {"selected": side},
        }
        annotations = [{"completed_by": one.id, "result": [result]} for one in studio.people[:2]]
        data = dict(zip("ba" if number % 2 else "ab", texts, strict=True))
        return {"data": data, "annotations": annotations}

    project = studio.project(
        *map(task, range(16)), {"data": task(99)["data"]}, config=PAIRS, overlap=2
    )
    assert lewidi("sync", project.id, "--json").json["trained"] == ["better"]
    assert project.results("better")[1]["hard"]["votes"] == "right"
    assert lewidi("prelabel", project.id).status == 0
    assert project.tasks()[-1]["predictions"][0]["result"][0]["value"] == {"selected": "right"}
    for exported in in_every_export(project, lewidi):
        assert exported["controls"]["better"]["agreement"]["pairwise"]["value"] == 1
        assert [own["left"] for own in exported["controls"]["better"]["sides"].values()] == [
            0.5,
            0.5,
        ]
