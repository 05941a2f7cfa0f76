import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression

from lewidi_plugin.models import pretrained
from lewidi_plugin.models.learners import fit_logistic, logistic_probabilities
from lewidi_plugin.models.predictors.ensemble import members_vote
from lewidi_plugin.models.pretrained import Pretrained, read_model
from lewidi_plugin.models.text.encoders import load_encoder
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.settings import DEFAULT_ENCODER
from tests.support.texts import ENDINGS

NAMES = ["negative", "neutral", "positive", "other"]


@pytest.fixture(autouse=True)
def votes(own_folder):
    """Simulated: "c" reads backhanded praise as negative, and "a" and "b" as positive."""
    readings = {kind: [kind] * 3 for kind in NAMES[:3]} | {
        "backhanded": ["positive", "positive", "negative"]
    }
    rows = [
        (f"{kind}{n}", person, label, f"The woman {ending}")
        for kind, labels in readings.items()
        for n, ending in enumerate(ENDINGS[kind])
        for person, label in zip("abc", labels, strict=True)
    ]
    frame = pd.DataFrame(rows, columns=["item", "annotator", "label", "text"])
    frame.to_csv("votes.csv", index=False)
    Path("new.csv").write_text("item,text\n1,The man was surprisingly well spoken.\n2,\n")
    return frame


@pytest.mark.parametrize("predictor", ["pooled", "ensemble"])
def test_members_keep_their_views_and_groups_weigh_the_same(lewidi, predictor):
    options = ["--group", "community=c", "--predictor", predictor, "--json"]
    trained = lewidi("train", "votes.csv", "-o", "model", *options)
    assert trained.json["members"] == ["a", "b", "c"]
    run = lewidi("predict", "model", "new.csv", "--per-annotator", "--json")
    item, blank = run.json["items"]
    members = item["annotators"]
    assert [max(own, key=own.get) for own in members.values()] == [
        "positive",
        "positive",
        "negative",
    ]
    assert item["soft"] == approx(
        {k: members["a"][k] / 4 + members["b"][k] / 4 + members["c"][k] / 2 for k in NAMES[:3]}
    )
    assert item["groups"]["community"] == approx(members["c"])
    assert item["score"] == item["soft"][item["hard"]]
    assert (blank["id"], blank["hard"], run.json["format"]) == ("2", None, 1)
    assert "without text: '2'" in run.err
    assert lewidi("predict", "model", "new.csv").out.splitlines()[1].split()[:2] == [
        "1",
        item["hard"],
    ]


@pytest.mark.parametrize("predictor", ["pooled", "ensemble", "single"])
def test_the_file_names_nobody_and_predicts_the_same(lewidi, votes, monkeypatch, predictor):
    names = {"a": "zelda.quist@example.com", "b": "Yusuf Demir", "c": "xiomara@example.com"}
    votes = votes.assign(annotator=votes.annotator.map(names), item="Yusuf_" + votes.item)
    votes.to_csv("votes.csv", index=False)
    options = ["votes.csv", "--encoder=tfidf", "--group=kaitiaki=xiomara@example.com"]
    options += ["--weight=Yusuf Demir=2", f"--predictor={predictor}"]
    Path("lewidi.toml").write_text('ties = "group:kaitiaki"')
    lewidi("train", *options, "-o", "named", "--with-names")
    key = lewidi("train", *options, "-o", "model", "--json").json["pseudonyms"]
    lewidi("train", *options, "--pretrained=named", "-o", "second")
    for file in ("model", "second"):
        assert not re.search(
            rb"(?i)zelda|quist|yusuf|demir|xiomara|kaitiaki", Path(file).read_bytes()
        )
    assert read_model(Path("model").read_bytes()).header.members == tuple(sorted(key.values()))

    def predicted(model):
        return lewidi("predict", model, "new.csv", "--per-annotator", "--json").json["items"][0]

    named, here = predicted("named"), predicted("model")
    assert (here["hard"], here["soft"]) == (named["hard"], approx(named["soft"], abs=1e-5))
    for kind in ("annotators", "groups"):
        assert list(here[kind]) == list(named[kind])
        for name, soft in named[kind].items():
            assert here[kind][name] == approx(soft, abs=1e-5)
    monkeypatch.setenv("LEWIDI_DATA_DIR", "elsewhere")
    elsewhere = predicted("model")
    assert elsewhere["annotators"] == {key[name]: own for name, own in here["annotators"].items()}
    assert list(elsewhere["groups"]) == ["group-1", "rest"]


def test_the_file_does_not_name_the_home_folder(lewidi, monkeypatch):
    home = Path("zelda").absolute()
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    lewidi("train", "votes.csv", "--encoder=tfidf", "-o", home / "first")
    lewidi("train", "votes.csv", "--predictor=pretrained", "--pretrained", home / "first", "-om")
    assert b"zelda" not in Path("m").read_bytes()
    assert lewidi("predict", "m", "new.csv").status == 0


def test_an_encoder_without_onnx_weights_runs_on_torch(lewidi, tiny_bert):
    assert lewidi("train", "votes.csv", "--encoder", tiny_bert, "-o", "model").status == 0
    model = read_model(Path("model").read_bytes())
    assert model.header.encoder == str(tiny_bert)
    assert model.predict(["She was kind."]).soft.sum() == approx(1)


def test_the_pretrained_model_is_one_more_member(lewidi, tiny_bert):
    options = ["--labels", ",".join(NAMES), "--group", "community=c", "--pretrained", tiny_bert]
    options.append("--with-names")
    lewidi("train", "votes.csv", "-o", "model", *options)
    model = TrainedModel.from_bytes(Path("model").read_bytes())
    assert model.header.members == ("a", "b", "c", "(pretrained)")
    *people, pretrained = model.header.shares
    assert 0 <= pretrained <= 1 / 4
    assert people == approx([share * (1 - pretrained) for share in (1 / 4, 1 / 4, 1 / 2)])

    lewidi("train", "votes.csv", "-o", "model", *options, "--predictor", "ensemble")
    model = TrainedModel.from_bytes(Path("model").read_bytes())
    assert model.header.shares == approx([3 / 16, 3 / 16, 3 / 8, 1 / 4])

    lewidi("train", "votes.csv", "-o", "model", *options, "--predictor", "pretrained")
    Path("new.csv").write_text("item,text\n1,He was cruel.\n")
    assert lewidi("predict", "model", "new.csv", "--json").json["items"][0]["hard"] == "negative"


def test_training_goes_on_without_the_default_model_but_not_without_a_named_one(
    lewidi, monkeypatch
):
    command = ["train", "votes.csv", "-o", "model", "--json"]
    assert "no such folder" in lewidi(*command, "--pretrained", "./nowhere").refusal()
    unavailable = Pretrained(name="./nowhere", labels=["any"])
    monkeypatch.setattr(pretrained, "chosen_pretrained", lambda *_: unavailable)
    run = lewidi(*command)
    assert run.json["members"] == ["a", "b", "c"]
    assert run.err.count("Cannot load the pretrained model") == 1


def test_row_order_does_not_change_the_model(lewidi, votes):
    votes.sample(frac=1, random_state=0).to_csv("shuffled.csv", index=False)
    for name in ("votes", "shuffled"):
        lewidi("train", f"{name}.csv", "-o", name)
    assert Path("votes").read_bytes() == Path("shuffled").read_bytes()


@pytest.mark.parametrize("seen", [[0, 1, 2], [0, 2], [1]])
@pytest.mark.filterwarnings("ignore:'C' was deprecated")
def test_a_member_is_scikit_learns_model_with_one_even_vote_added(seen):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(39, 5)), random.choice(seen, 39)
    found = logistic_probabilities(x, fit_logistic(x, y, 3.0, 3), 39)
    expected = np.zeros((39, 3))
    expected[:, seen] = LogisticRegression(C=3).fit(x, y).predict_proba(x) if len(seen) > 1 else 1
    assert found == approx(expected * 39 / 40 + 1 / 120, abs=1e-6)


def test_the_hard_label_is_the_members_vote_not_the_mean():
    members = np.array([[[0.55, 0.45]], [[0.55, 0.45]], [[0.0, 1.0]]])
    hard = members_vote(members, np.full(3, 1 / 3), soft := members.mean(axis=0))
    assert (soft.argmax(), hard[0]) == (1, 0)


def test_an_embedding_does_not_depend_on_its_neighbours():
    encoder = load_encoder(DEFAULT_ENCODER)
    together = encoder.encode(["A short one.", "A much longer one, " * 500, "\ud800"])
    assert (together[0] == encoder.encode(["A short one."])[0]).all()


def test_what_cannot_be_trained_or_read(lewidi, votes):
    votes.head(27).to_csv("few.csv", index=False)
    votes.drop(columns="text").to_csv("textless.csv", index=False)
    assert "10 different texts, and has 9" in lewidi("train", "few.csv", "-o", "model").refusal()
    assert "has a text" in lewidi("train", "textless.csv", "-o", "model").refusal()
    assert "is an input" in lewidi("train", "votes.csv", "-o", "votes.csv").refusal()
    assert "no lewidi model" in lewidi("predict", "votes.csv", "new.csv").refusal()
    lewidi("train", "votes.csv", "-o", "model")
    assert "--column text=NAME" in lewidi("predict", "model", "textless.csv").refusal()
    Path("model").write_bytes(Path("model").read_bytes().replace(b'"format":1', b'"format":2'))
    assert "newer lewidi" in lewidi("predict", "model", "new.csv").refusal()


def test_predicts_an_unlabelled_export(lewidi):
    lewidi("train", "votes.csv", "-o", "model")
    Path("tasks.json").write_text(json.dumps([{"id": 7, "data": {"text": "The man was admired."}}]))
    (item,) = lewidi("predict", "model", "tasks.json", "--json").json["items"]
    assert (item["id"], item["hard"]) == ("7", "positive")
