"""`lewidi prelabel`, and the measurement of anchoring, on a real Label Studio."""

import httpx
import pytest

from tests.support.asserting import none_of
from tests.support.services import backend
from tests.support.spans import SPANS_ONLY, lessons_on
from tests.support.studio import REGARD, choice, result


@pytest.fixture
def project(studio, settings, word_model):
    """Twenty tasks to learn from, and three open ones, of which the last has a vote."""
    settings(pretrained=word_model, encoder="tfidf", min_training_votes=20)
    lessons = [("neg neg neg", "A cruel man"), ("pos pos pos", "A kind man")] * 10
    tasks = [studio.task(labels, f"{text} {n}") for n, (labels, text) in enumerate(lessons)]
    texts = [("", "A cruel one"), ("", "Mostly a kind one, zany"), ("neu", "Also a kind one, zany")]
    return studio.project(*tasks, *(studio.task(*task) for task in texts))


def stored(project, version="lewidi"):
    return [
        [
            p["result"][0]["value"]["choices"]
            for p in task["predictions"]
            if p["model_version"] == version
        ]
        for task in project.tasks()[20:23]
    ]


def test_twice_adds_nothing_and_a_retrain_updates_only_unvoted_tasks(
    studio, lewidi, project, traffic
):
    assert lewidi("prelabel", project.id, "--json").json["added"] == 3
    assert stored(project) == [[["neg"]], [["pos"]], [["pos"]]]
    assert none_of(task["predictions"] for task in project.tasks()[:20])
    traffic.clear()
    assert lewidi("prelabel", project.id, "--json").json["unchanged"] == 3
    assert traffic.writes == []

    project.add(
        [studio.task("oth oth oth", f"Mostly also a kind one, zany {n}") for n in range(20)]
    )
    assert lewidi("prelabel", project.id, "--json").json["updated"] == 1
    assert stored(project) == [[["neg"]], [["oth"]], [["pos"]]]
    with backend() as server:
        lewidi("connect", project.id, "--url", server.url, "--yes")
        assert len(studio.people[2].next_task(project)["predictions"]) == 1


def test_other_predictors_go_beside_it(lewidi, project, settings):
    for predictor in ("pretrained", "ensemble"):
        found = lewidi("prelabel", project.id, "--predictor", predictor, "--json").json
        assert stored(project, found["model_version"])[0] == [["neg"]]
    assert stored(project) == [[], [], []]
    settings()
    assert "needs 100 votes" in lewidi("prelabel", project.id).refusal()


def test_ratings_and_multiple_choices(studio, lewidi, settings):
    settings(encoder="tfidf", min_training_votes=20, text_fields=["doc.body"])
    config = """<View><Text name="text" value="$text"/><Rating name="stars" toName="text"/>
        <Choices name="topics" toName="text" choice="multiple">
        <Choice value="Work" alias="w"/><Choice value="Home"/></Choices></View>"""

    def task(text, *results):
        annotations = [{"completed_by": studio.owner.id, "result": results}] if results else []
        return {"data": {"text": "-", "doc": {"body": text}}, "annotations": annotations}

    answers = {"busy": (5, "w", "Home"), "idle": (1, "Home")}
    tasks = [
        task(f"{word} {n}", result("stars", "rating", stars), choice(*ticks, control="topics"))
        for n in range(12)
        for word, (stars, *ticks) in answers.items()
    ]
    project = studio.project(*tasks, task("So busy"), config=config, overlap=1)
    assert lewidi("prelabel", project.id, "--json").json["added"] == 1
    values = [entry["value"] for entry in project.tasks()[-1]["predictions"][0]["result"]]
    assert values == [{"rating": 5}, {"choices": ["w", "Home"]}]


def test_blind_tasks_get_nothing_by_any_route_and_sway_is_reported(
    studio, lewidi, settings, word_model
):
    settings(pretrained=word_model, predictor="pretrained", blind_fraction=0.5)
    project = studio.project(*(studio.task("", f"A kind one {n}") for n in range(36)), overlap=2)
    outcomes = lewidi("prelabel", project.id, "--json").json
    blind = [task for task in project.tasks() if not task["predictions"]]
    assert len(blind) == outcomes["blind"] > 7
    with backend() as server:
        lewidi("connect", project.id, "--url", server.url, "--yes")
        assert studio.owner("GET", f"tasks/{blind[0]['id']}/")["predictions"] == []
        body = {"project": project.id, "label_config": REGARD, "tasks": blind}
        assert none_of(httpx.post(f"{server.url}/predict", json=body, timeout=60).json()["results"])
    theirs = {"task": blind[0]["id"], "model_version": "theirs", "result": [choice("pos")]}
    studio.owner("POST", "predictions/", theirs)
    for task in project.tasks():
        # A simulated annotator who copies whatever is shown.
        studio.people[0].vote(task["id"], "pos" if task["predictions"] else "neu")
    found = lewidi("aggregate", "--project", project.id, "--json").json["controls"]["regard"]
    effect = found["anchoring"]["annotators"]["ann1@example.com"]
    assert (effect["effect"]["value"], effect["blind"]["tasks"]) == (1, len(blind) - 1)
    assert "Pre-labels sway people" in lewidi("aggregate", "--project", project.id).out


def test_looking_at_finished_tasks_changes_no_figure(studio, lewidi, settings, word_model):
    settings(pretrained=word_model, predictor="pretrained", blind_fraction=0.5)
    project = studio.project(*(studio.task("", f"A kind one {n}") for n in range(12)), overlap=1)
    lewidi("prelabel", project.id)
    for task in project.ids:
        studio.people[0].vote(task, "pos")
    before = lewidi("aggregate", "--project", project.id, "--json").json
    settings(pretrained=word_model, predictor="pretrained", blind_fraction=0.01)
    with backend() as server:
        lewidi("connect", project.id, "--url", server.url, "--yes")
        for task in project.ids:
            studio.owner("GET", f"tasks/{task}/")
    assert lewidi("aggregate", "--project", project.id, "--json").json == before


def test_spans_are_learnt_served_and_their_sway_is_measured(studio, lewidi, settings):
    settings(encoder="tfidf", min_training_votes=20, blind_fraction=0.5)
    people = [person.id for person in studio.people]
    new = [{"data": {"text": f"a target here {n}"}} for n in range(24)]
    project = studio.project(
        *lessons_on("target", "B", 15, people[:2]), *new, config=SPANS_ONLY, overlap=2
    )
    outcomes = lewidi("prelabel", project.id, "--json").json
    assert min(outcomes["added"], outcomes["blind"]) >= 5
    assert lewidi("prelabel", project.id, "--json").json["unchanged"] == outcomes["added"]

    tasks = project.tasks()[15:]
    shown = next(task for task in tasks if task["predictions"])
    [span] = shown["predictions"][0]["result"]
    assert span["value"] == {"start": 2, "end": 8, "text": "target", "labels": ["B"]}
    with backend() as server:
        lewidi("connect", project.id, "--url", server.url, "--yes")
        body = {"project": project.id, "label_config": SPANS_ONLY, "tasks": [shown]}
        [served] = httpx.post(f"{server.url}/predict", json=body, timeout=60).json()["results"]
        assert served["result"] == [span]
        assert "tagger-" in lewidi("doctor", project.id).out

    for task in tasks:
        # A simulated annotator who copies whatever is shown, and else marks nothing.
        copied = [one for own in task["predictions"] for one in own["result"]]
        studio.people[0]("POST", f"tasks/{task['id']}/annotations/", {"result": copied})
    found = lewidi("aggregate", "--project", project.id, "--json").json["spans"]["words"]
    assert found["anchoring"]["overall"]["effect"]["value"] == 1
