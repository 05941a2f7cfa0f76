"""Model annotators in files: where their labels come from, and what is said of them."""

from pathlib import Path

import pandas as pd
import pytest

from tests.support.files import export, task
from tests.support.pages import words_of
from tests.support.studio import choice

GROUPS = ["--group=majority=a,b,c", "--group=community=d,e"]


@pytest.fixture
def frame():
    """The community sees harm in a third of the items, and nobody else does, nor the model."""
    rows = []
    for item in range(120):
        of_most, of_community = [("fine", "fine"), ("harm", "harm"), ("fine", "harm")][item % 3]
        for person in "abcde":
            label = of_community if person in "de" else of_most
            rows.append((item, person, label, f"Text {item}.", of_most))
    frame = pd.DataFrame(rows, columns=["item", "annotator", "label", "text", "gpt"])
    frame.to_csv("votes.csv", index=False)
    return frame


def control_of(run):
    [control] = run.json["controls"].values()
    return control


def test_a_model_can_stand_in_for_the_majority_and_not_for_the_community(lewidi, frame):
    arguments = ["aggregate", "votes.csv", *GROUPS, "--model-annotator=column:gpt"]
    model = control_of(lewidi(*arguments, "--json"))["model_annotators"]["gpt"]
    assert model["alt_test"]["passed"]
    assert model["groups"]["majority"]["alt_test"]["passed"]
    assert model["groups"]["community"]["alt_test"]["passed"] is False
    assert model["sides_with"]["group"] == "majority"

    said = " ".join(lewidi(*arguments, "--report=report.html").out.split())
    for told in (said, words_of(Path("report.html").read_text())):
        assert "cannot stand in for a member of “community”" in told
        assert "can stand in for a member of “majority”" in told


@pytest.mark.parametrize(
    ("people", "always", "nearest"),
    [("ade", None, "a"), ("abd", None, None), ("ade", "fine", None)],
)
def test_the_nearest_person_stands_out_or_is_not_named(lewidi, frame, people, always, nearest):
    frame = frame[frame.annotator.isin(list(people))]
    frame.assign(gpt=always or frame.gpt).to_csv("votes.csv", index=False)
    run = lewidi("aggregate", "votes.csv", "--model-annotator=column:gpt", "--json")
    assert control_of(run)["model_annotators"]["gpt"]["sides_with"]["annotator"] == nearest


def test_a_group_of_one_gets_its_agreement_and_no_test(lewidi, frame):
    run = lewidi("aggregate", "votes.csv", "--group=community=e", "--model-annotator=column:gpt")
    said = " ".join(run.out.split())
    assert "“community” is one person, so there is no test" in said
    assert "It gives their label 67% of the time" in said


def test_a_model_changes_no_human_figure(lewidi, frame):
    of_people = control_of(lewidi("aggregate", "votes.csv", *GROUPS, "--json"))
    by_model = frame[frame.annotator == "a"].assign(annotator="bot", label="nonsense")
    pd.concat([frame, by_model]).to_csv("votes.csv", index=False)
    run = lewidi("aggregate", "votes.csv", *GROUPS, "--model-annotator=annotator:bot", "--json")
    with_model = control_of(run)
    for key in ("labels", "agreement", "annotators", "groups", "items"):
        assert with_model[key] == of_people[key]
    model = with_model["model_annotators"]["bot"]
    assert model["unused_labels"] == 120
    assert model["agreement"]["pairwise"]["value"] == 0


def test_a_column_as_people_type_it(lewidi, frame):
    frame.assign(gpt=" " + frame.gpt.str.upper()).to_csv("votes.csv", index=False)
    run = lewidi("aggregate", "votes.csv", "--model-annotator=Column: GPT", "--json")
    [model] = control_of(run)["model_annotators"].values()
    assert model["annotators"]["a"]["pairwise"]["value"] == 1


def test_stored_predictions_of_one_version(lewidi):
    predictions = [
        {"id": 1, "model_version": "old", "result": [choice("neg")]},
        {"id": 2, "model_version": "new", "result": [choice("pos")]},
    ]
    tasks = [task(n, f"Text {n}", "pos", "neg", "pos") for n in range(1, 4)]
    export("tasks.json", *(own | {"predictions": predictions} for own in tasks))
    run = lewidi("aggregate", "tasks.json", "--model-annotator=predictions:new", "--json")
    agreement = control_of(run)["model_annotators"]["new"]["agreement"]
    assert agreement["pairwise"]["value"] == pytest.approx(2 / 3, abs=1e-3)


def test_the_latest_prediction_of_a_version_counts(lewidi):
    newest_first = [
        {"id": 2, "model_version": "v", "result": [choice("pos")]},
        {"id": 1, "model_version": "v", "result": [choice("neg")]},
    ]
    tasks = [task(1, "One", "pos", "pos"), task(2, "Two", "pos", "neg")]
    export("tasks.json", *(own | {"predictions": newest_first} for own in tasks))
    run = lewidi("aggregate", "tasks.json", "--model-annotator=predictions:v", "--json")
    assert control_of(run)["model_annotators"]["v"]["agreement"]["pairwise"]["value"] == 0.75


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("gpt", "write annotator:NAME, column:FIELD"),
        ("column:llama", "The fields are"),
        ("annotator:llama", "llama"),
        ("predictions:v1", "read the project with --project"),
        ("chat:llama", "Add a table [chat.llama]"),
    ],
)
def test_a_source_that_is_not_there_is_refused(lewidi, frame, written, cause):
    run = lewidi("aggregate", "votes.csv", "--model-annotator", written)
    assert run.status == 2
    assert cause in run.err


def test_an_exported_data_set_does_not_count_a_model_as_a_person(lewidi, frame):
    assert lewidi("export", "votes.csv", "--model-annotator=annotator:e", "-o", "set").status == 0
    counts = control_of(lewidi("aggregate", "set", "--json"))["counts"]
    assert (counts["annotators"], counts["votes"]) == (4, 480)
