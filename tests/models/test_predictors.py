"""`pooled` and `single` on simulated votes of every shape, and their features."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression

from benchmarks.corpora import corpus
from lewidi_plugin import InputError, Votes
from lewidi_plugin.data.arrays import shares
from lewidi_plugin.data.labels import LabelSet
from lewidi_plugin.data.texts import join_fields
from lewidi_plugin.models.evaluation.scores import cross_entropy, f1
from lewidi_plugin.models.linear.regression import Link, Targets, fit_slopes, probabilities
from lewidi_plugin.models.model_file import pack, unpacked
from lewidi_plugin.models.text.encoders import load_encoder
from lewidi_plugin.models.text.ngrams import count_ngrams
from lewidi_plugin.models.text.vectors import MemoryCache
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import DEFAULT_ENCODER, Settings
from tests.support.texts import WORDS, simulated_frame, simulated_votes

NEW = [f"She was {word} there." for word in WORDS]
both = pytest.mark.parametrize("predictor", ["pooled", "single"])


def fitted(votes, **settings):
    model = Training(votes, Settings(**{"encoder": "tfidf"} | settings)).fit()
    return TrainedModel.from_bytes(model.to_bytes())


@both
@pytest.mark.parametrize("scale", ["nominal", "ordinal"])
def test_many_classes_of_which_one_is_unused(predictor, scale):
    votes = Votes.from_frame(simulated_frame(120, labels=4), labels=range(5), scale=scale)
    prediction = fitted(votes, predictor=predictor).predict(NEW[:4])
    assert prediction.hard.tolist() == [0, 1, 2, 3]
    assert prediction.soft.sum(axis=1) == approx(1)
    assert 0 < prediction.soft[:, 4].min() <= prediction.soft[:, 4].max() < 0.05


@both
def test_multiple_choice(predictor):
    frame, ticks = simulated_frame(90, labels=3), [[], ["a"], ["a", "b"]]
    votes = Votes.from_frame(frame.assign(label=[ticks[n] for n in frame.label]), labels=[*"abc"])
    prediction = fitted(votes, predictor=predictor).predict(NEW[:3])
    assert [prediction.label(row) for row in range(3)] == ticks


def test_a_sparse_crowd_is_calibrated():
    votes = simulated_votes(1500, people=400, per_item=5, noise=0.4)
    new = simulated_votes(200, seed=1)
    prediction = fitted(votes).predict(new.text, per_member=True)
    assert prediction.soft[np.arange(200), np.arange(200) % 2].mean() == approx(0.8, abs=0.02)
    assert len(prediction.members) == 400


@both
def test_thirty_items(predictor):
    assert fitted(simulated_votes(30), predictor=predictor).predict(NEW[:2]).hard.tolist() == [0, 1]


def test_fields_are_kept_apart(lewidi):
    """Only the reply tells the label, and the prompt holds the same words by chance."""
    frame = simulated_frame(80).rename(columns={"text": "reply"})
    frame["prompt"] = [f"Was he {WORDS[item // 2 % 2]}?" for item in frame.item]
    frame.to_csv("votes.csv", index=False)
    Path("new.csv").write_text("item,prompt,reply\n1,plain,cruel\n2,cruel,plain\n")
    lewidi("train", "votes.csv", "-o", "m", "--text=prompt", "--text=reply", "--encoder=tfidf")
    items = lewidi("predict", "m", "new.csv", "--json").json["items"]
    assert [item["hard"] for item in items] == ["0", "1"]


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
def test_slopes_are_scikit_learns():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(60, 4)).astype(np.float32), random.integers(3, size=60)
    link = Link.of(LabelSet(tuple("abc"), tuple("abc")))
    slopes = fit_slopes(x, Targets(np.eye(3)[y], np.ones(60)), link, 0.5, np.zeros(3))
    theirs = LogisticRegression(C=0.5, fit_intercept=False).fit(x, y).predict_proba(x)
    assert probabilities(x @ slopes @ link.basis, False) == approx(theirs, abs=2e-3)


def test_ngrams_keep_diacritics_in_either_unicode_form():
    def keys(text):
        return count_ngrams([[text]]).key.tolist()

    assert keys("kēkē") == keys("KE\u0304KE\u0304") != keys("keke")


@pytest.mark.parametrize(
    ("encoder", "labels", "fields"), [("tfidf", 3, 1), (DEFAULT_ENCODER, 2, 2)]
)
def test_what_spares_memory_leaves_the_model_the_same(encoder, labels, fields, monkeypatch):
    frame = simulated_frame(40, people=4, labels=labels)
    frame["text"] = [join_fields([text, text[:12]][:fields]) for text in frame.text]
    training = Training(Votes.from_frame(frame), Settings(encoder=encoder))
    assert training.header.fields == fields
    at_once = training.fit()
    for limit, value in {
        "text.ngrams._TEXTS_AT_ONCE": 7,
        "text.features._ROWS_AT_ONCE": 7,
        "linear.shared_model._ROWS_AT_ONCE": 7,
        "linear.deviations._ROWS_AT_ONCE": 7,
        "linear.deviations._SMALL": 0,
    }.items():
        monkeypatch.setattr(f"lewidi_plugin.models.{limit}", value)
    monkeypatch.setattr("lewidi_plugin.data.memory._MANY_ITEMS", 0)
    monkeypatch.setattr("gc.collect", lambda: 0)
    in_parts = training.fit()
    assert in_parts.out_of_fold == approx(at_once.out_of_fold, abs=1e-5)
    assert in_parts.fits[0].deviations == approx(at_once.fits[0].deviations, abs=1e-5)


def test_a_retrain_encodes_only_new_texts(lewidi, monkeypatch):
    read, encoder = [], load_encoder(DEFAULT_ENCODER)
    assert encoder.encode(["Three layers."]).shape == (1, 3, 384)
    pooled = encoder._pooled
    monkeypatch.setattr(encoder, "_pooled", lambda text: read.append(text) or pooled(text))
    for items in (20, 23):
        simulated_frame(items).to_csv("votes.csv", index=False)
        assert lewidi("train", "votes.csv", "-o", "model").status == 0
    assert len(read) == 23


@pytest.mark.parametrize("name", ["words.vec", "words.bin"])
def test_fasttext_vectors(name):
    from gensim.models.fasttext import FastText, save_facebook_model

    sentences = [text.lower().strip(".").split() for text in simulated_votes(60).text]
    words = FastText(sentences, vector_size=8, min_count=1, bucket=100, workers=1)
    path = str(Path(name).absolute())
    save_facebook_model(words, path) if "bin" in name else words.wv.save_word2vec_format(path)
    encoder = load_encoder(path)
    mean = (words.wv["cruel"] + words.wv["was"]) / 2
    assert encoder.encode(["Was cruel!"])[0, 0] == approx(mean / np.linalg.norm(mean), 1e-4)
    assert fitted(simulated_votes(60), encoder=path).predict(NEW[:2]).hard.tolist() == [0, 1]


def test_a_saved_model_as_the_pretrained_annotator(lewidi):
    simulated_frame(40).to_csv("first.csv", index=False)
    lewidi("train", "first.csv", "-o", "first.model", "--encoder=tfidf")
    rows = [("1", "a", "yes", NEW[0]), ("2", "a", "no", NEW[1])]
    pd.DataFrame(rows, columns=["item", "annotator", "label", "text"]).to_csv("b.csv", index=False)
    Path("lewidi.toml").write_text('label_map = { 0 = "no", 1 = "yes" }')
    run = lewidi("aggregate", "b.csv", "--pretrained", Path("first.model").absolute(), "--json")
    for item in run.json["controls"]["label"]["items"]:
        assert item["soft"]["votes_pretrained"] == {"no": 0.5, "yes": 0.5}


def test_a_damaged_or_forged_model_file_is_refused():
    stored, random = fitted(simulated_votes(20)).to_bytes(), np.random.default_rng(0)
    for place in random.integers(len(stored), size=100):
        with pytest.raises(InputError):
            TrainedModel.from_bytes(
                stored[:place] + bytes([stored[place] ^ 0x55]) + stored[place + 1 :]
            )
    with unpacked(stored) as (header, arrays):
        forged = [pack(header, arrays | {name: np.ones((3, 2, 7))}) for name in arrays]
        forged += [pack(header | {key: [1, 2, 3, 4, 5]}, arrays) for key in header]
    for file in forged:
        with pytest.raises(InputError):
            TrainedModel.from_bytes(file)


def test_a_pickle_in_a_models_place_is_not_run(lewidi):
    Path("model").write_bytes(b"cos\nmkdir\n(S'ran'\ntR.")
    Path("new.json").write_text(json.dumps([{"item": 1, "text": "A text."}]))
    assert "no lewidi model" in lewidi("predict", "model", "new.json").refusal()
    assert not Path("ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "encoder", "most_loss", "least_f1"),
    [
        ("HS-Brexit", DEFAULT_ENCODER, 0.298, 0.66),
        ("ArMIS", "tfidf", 0.588, 0.67),
    ],
)
def test_public_corpora(shared, name, encoder, most_loss, least_f1):
    (train, _), (dev, hard) = (corpus(shared / "lewidi", name, s) for s in ("train", "dev"))
    model = Training(train, Settings(encoder=encoder)).fit(MemoryCache(), hold_out=False)
    prediction = model.predict(dev.text)
    assert cross_entropy(shares(dev.counts), prediction.soft) <= most_loss
    assert f1(np.array(hard), prediction.hard, "macro") >= least_f1
