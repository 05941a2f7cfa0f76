"""Model annotators in a live project."""

import httpx

from tests.support.pages import words_of
from tests.support.services import backend, eventually
from tests.support.studio import choice


def test_all_four_kinds_reach_the_command_and_the_pages(
    studio, lewidi, settings, chat, monkeypatch
):
    monkeypatch.setenv("BASIC_AUTH_PASS", "secret")
    chat.reply = lambda _: "Negative"
    kinds = ["annotator:ann3@example.com", "column:guess", "predictions:v1", "chat:fake"]
    settings(model_annotators=kinds, chat=chat.table())
    prediction = {"model_version": "v1", "result": [choice("pos")]}
    tasks = [
        studio.task(labels, f"Text {n}.", predictions=[prediction])
        for n, labels in enumerate(["neg neg oth"] * 3 + ["pos pos pos"])
    ]
    for task in tasks:
        task["data"]["guess"] = "neu"
    project = studio.project(*tasks, expert_instruction="<p>Mind the <b>tone</b>.</p>")

    control = lewidi("aggregate", "--project", project.id, "--json").json["controls"]["regard"]
    agreement = {
        name: model["agreement"]["pairwise"]["value"]
        for name, model in control["model_annotators"].items()
    }
    assert agreement == {"ann3@example.com": 0.25, "guess": 0, "v1": 0.25, "fake": 0.75}
    assert control["agreement"]["krippendorff_alpha"]["value"] == 1
    assert "Mind the tone." in chat.calls[0]["messages"][0]["content"]

    with backend() as server, httpx.Client(auth=("lewidi", "secret"), timeout=60) as http:
        lewidi("connect", project.id, "--url", server.url, "--yes")
        page = f"{server.url}/projects/{project.id}/model"
        eventually(lambda: "v1, on 4 items" in words_of(http.get(page).text))
        assert "fake, on 4 items" in words_of(http.get(page).text)
    assert project.results()[0]["votes"] == 2
    assert len(chat.calls) == 4


def test_a_chat_model_prelabels_a_new_project_and_abstains_where_it_refuses(
    studio, lewidi, settings, chat
):
    chat.reply = lambda text: "Negative" if "cruel" in text else "I would rather not."
    settings(pretrained="chat:fake", chat=chat.table())
    project = studio.project(studio.task("", "A cruel man"), studio.task("", "A man"))
    assert lewidi("prelabel", project.id, "--json").json["added"] == 1
    answered, refused = (task["predictions"] for task in project.tasks())
    assert answered[0]["result"][0]["value"]["choices"] == ["neg"]
    assert refused == []
