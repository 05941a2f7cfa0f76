"""The fine-tuned predictor, from a tiny model."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from lewidi_plugin import Votes
from lewidi_plugin.data.texts import join_fields
from lewidi_plugin.errors import ModelError
from lewidi_plugin.models import finetuning
from lewidi_plugin.models.evaluation import cross_validation
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import Settings
from tests.support.texts import simulated_frame, simulated_votes

pytestmark = pytest.mark.slow


@pytest.fixture
def train(tiny_bert):
    def fit(votes, **more):
        usual = {"encoder": "tfidf", "finetune_from": str(tiny_bert), "finetune_steps": 20}
        return Training(votes, Settings(predictor="finetuned", **usual | more)).fit()

    return fit


def pooled(votes):
    return Training(votes, Settings(encoder="tfidf")).fit()


def test_it_reads_two_fields_together(train, monkeypatch):
    """The label says whether both have the same word, which no sum over the fields can tell."""
    monkeypatch.setattr(finetuning, "ENCODER_RATE", 0.01)
    monkeypatch.setattr(finetuning, "HEAD_RATE", 0.01)
    words = [(first, second) for first in ("kind", "cruel") for second in ("kind", "cruel")] * 50
    texts = [join_fields([f"{first} n{n}", second]) for n, (first, second) in enumerate(words)]
    same = np.array([first == second for first, second in words], dtype=int)
    frame = pd.DataFrame({"item": range(200), "annotator": "a", "label": same, "text": texts})
    votes = Votes.from_frame(frame[:160])
    assert np.mean(pooled(votes).predict(texts[160:]).hard == same[160:]) < 0.8
    assert train(votes, finetune_steps=200).predict(texts[160:]).hard.tolist() == [*same[160:]]


def test_an_encoder_that_knows_none_of_the_words_does_little_harm(train):
    frame = simulated_frame(400, labels=3)
    frame["text"] = frame.text.str.replace("kind", "gentle").str.replace("cruel", "harsh")
    known, new = (Votes.from_frame(part) for part in (frame[:600], frame[600:]))

    def loss(model):
        return -(new.counts * np.log(model.predict(new.text).soft)).sum()

    assert loss(train(known)) < 1.03 * loss(pooled(known))


def test_it_keeps_each_groups_view(train):
    frame = simulated_frame(90, noise=0)
    frame.loc[frame.annotator == "p2", "label"] = 0
    votes = Votes.from_frame(frame).grouped({"community": ["p2"]}, {})
    found = train(votes).predict(["He was plain at w1."], per_member=True)
    assert found.groups["community"][0, 0] > 0.7
    assert found.members["p0"][0, 0] < 0.3


def test_a_task_with_votes_gets_the_prelabel_of_pooled(train):
    votes = simulated_votes(40)
    ours, theirs = (
        model.predict(votes.text, unseen_as=votes.items).soft
        for model in (train(votes), pooled(votes))
    )
    assert ours == approx(theirs)


def test_an_ordered_scale(train):
    votes = Votes.from_frame(simulated_frame(100, labels=5, noise=0), scale="ordinal")
    assert train(votes).predict(["He was cruel at w1.", "He was kind at w1."]).hard.tolist() == [
        0,
        2,
    ]


def test_a_multiple_choice(train):
    frame, ticks = simulated_frame(90, labels=3), [[], ["a"], ["a", "b"]]
    votes = Votes.from_frame(frame.assign(label=[ticks[n] for n in frame.label]))
    found = train(votes).predict([f"He was {word} at w1." for word in ("cruel", "plain", "kind")])
    assert [found.label(row) for row in range(3)] == ticks


def test_the_same_votes_give_the_same_model(train):
    assert train(simulated_votes(30)).to_bytes() == train(simulated_votes(30)).to_bytes()


def test_a_changed_base_model_is_noticed(train, tiny_bert, tmp_path, monkeypatch):
    base = shutil.copytree(tiny_bert, tmp_path / "base")
    stored = train(simulated_votes(30), finetune_from=str(base)).to_bytes()
    with (base / "pytorch_model.bin").open("ab") as weights:
        weights.write(b"\0")
    monkeypatch.setattr(finetuning.find_base_model, "_models", {})
    with pytest.raises(ModelError, match="has changed since training"):
        TrainedModel.from_bytes(stored).predict(["A text"])


def test_one_step_is_enough_for_a_model(lewidi, tiny_bert):
    simulated_frame(40).to_csv("votes.csv", index=False)
    options = ["--encoder=tfidf", "--finetune-from", tiny_bert, "--finetune-steps=1"]
    assert lewidi("train", "votes.csv", "--predictor=finetuned", *options, "-o", "m").status == 0
    model = TrainedModel.from_bytes(Path("m").read_bytes())
    assert model.predict(["She was cruel."]).soft.sum() == approx(1)


def test_the_commands_keep_to_the_budget_and_show_progress(lewidi, tiny_bert, monkeypatch):
    monkeypatch.setattr("lewidi_plugin.logs.PROGRESS_SECONDS", 0)
    monkeypatch.setattr(cross_validation, "EVALUATION_FOLDS", 2)
    simulated_frame(40).to_csv("votes.csv", index=False)
    options = ["--encoder=tfidf", "--finetune-from", tiny_bert, "--finetune-steps=7"]
    run = lewidi("train", "votes.csv", "--predictor=finetuned", *options, "-o", "model")
    assert run.err.count("Fine-tuning: step") == 7
    assert "step 7 of 7" in run.err
    Path("texts.csv").write_text("item,text\n1,She was cruel.\n")
    assert lewidi("predict", "model", "texts.csv").status == 0
    assert "The switch to finetuned" in lewidi("evaluate", "votes.csv", *options).out


def test_a_base_model_that_is_not_there(lewidi):
    simulated_frame(20).to_csv("votes.csv", index=False)
    options = ["--predictor=finetuned", "--encoder=tfidf", "--finetune-from=./nowhere"]
    assert "Set `finetune_from`" in lewidi("train", "votes.csv", *options, "-o", "model").err


def test_it_prelabels_a_live_project(studio, lewidi, settings, tiny_bert):
    tiny = {"finetune_from": tiny_bert, "finetune_steps": 8}
    settings(predictor="finetuned", encoder="tfidf", min_training_votes=20, **tiny)
    lessons = [("neg neg", "A cruel man"), ("pos pos", "A kind man")] * 6
    tasks = [studio.task(labels, f"{text} {n}") for n, (labels, text) in enumerate(lessons)]
    project = studio.project(*tasks, studio.task("", "A kind one"), overlap=2)
    assert lewidi("sync", project.id, "--json").json["trained"] == ["regard"]
    assert lewidi("prelabel", project.id, "--json").json["added"] == 1
    [prediction] = project.tasks()[-1]["predictions"]
    assert prediction["result"][0]["value"]["choices"] == ["pos"]
