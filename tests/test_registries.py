"""Whatever is listed as a scheme, predictor or reader keeps the rules of its sort."""

from pathlib import Path
from pkgutil import iter_modules

import numpy as np
import pytest
from pytest import approx

from lewidi_plugin import Votes, analyse
from lewidi_plugin.models import predictors
from lewidi_plugin.models.predictors import TRAINED_PREDICTORS, predictor_named
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.models.training import Training
from lewidi_plugin.readers import layouts
from lewidi_plugin.readers.layouts import READER_NAMES
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation import schemes
from lewidi_plugin.stats.aggregation.schemes import SCHEME_NAMES
from tests.support.texts import simulated_frame, simulated_votes


@pytest.mark.parametrize(
    ("package", "names"),
    [
        (schemes, SCHEME_NAMES),
        (predictors, TRAINED_PREDICTORS),
        (layouts, READER_NAMES),
    ],
    ids=["schemes", "predictors", "readers"],
)
def test_every_module_is_listed(package, names):
    assert sorted(module.name for module in iter_modules(package.__path__)) == sorted(names)


@pytest.mark.parametrize("name", [name for name in SCHEME_NAMES if name != schemes.TEXT_SCHEME])
def test_a_scheme_gives_each_item_probabilities_that_add_up_to_one(name):
    votes = Votes.from_frame(simulated_frame(80, people=4, per_item=3), adjudicators=["p3"])
    model_labels = dict.fromkeys(votes.items, "1")
    analysis = analyse(
        votes, groups={"one": ["p0"]}, schemes=[name], pretrained=model_labels, threshold=1
    )
    soft = analysis.schemes[name].soft
    assert soft.shape == (80, 2)
    assert soft.min() >= 0
    assert soft.sum(axis=1) == approx(1)


@pytest.fixture(
    params=[
        pytest.param(name, marks=[pytest.mark.slow] if predictor_named(name).is_slow else [])
        for name in TRAINED_PREDICTORS
    ]
)
def with_each_predictor(request):
    settings = Settings(predictor=request.param, encoder="tfidf")
    if "finetune_from" not in predictor_named(request.param).own_settings:
        return settings
    base = str(request.getfixturevalue("tiny_bert"))
    return settings.overridden(finetune_from=base, finetune_steps=8)


def test_a_predictors_model_is_the_same_after_it_is_stored(with_each_predictor):
    model = Training(simulated_votes(40), with_each_predictor).fit()
    texts = ["She was cruel.", "She was plain."]
    stored = TrainedModel.from_bytes(model.to_bytes())
    assert stored.predict(texts).soft == approx(model.predict(texts).soft)


def test_a_prelabel_does_not_depend_on_the_items_own_votes(with_each_predictor, monkeypatch):
    # Tuning and calibration may see every vote, so they are held still.
    monkeypatch.setattr("lewidi_plugin.models.learners.STRENGTHS", (100.0,))
    for module in ("shared_model", "deviations"):
        monkeypatch.setattr(f"lewidi_plugin.models.linear.{module}.calibrate", uncalibrated)
    frame = simulated_frame(30)
    is_changed = frame.item == 0
    text = frame.text[0]

    def prelabels(label):
        votes = Votes.from_frame(frame.assign(label=frame.label.mask(is_changed, label)))
        model = Training(votes, with_each_predictor).fit()
        return model.predict([text, text, f"{text}!"], unseen_as=["0", "a copy", "new"]).soft

    own, copy, similar = np.abs(prelabels(0) - prelabels(1)).max(axis=1)
    assert own < 1e-6
    assert copy < 1e-6
    assert similar > 0.01, "other items do learn from those votes"


def uncalibrated(parts, *_):
    return np.ones(len(parts)), np.zeros(parts[0].shape[1])


def test_an_unknown_predictor_is_refused_with_the_known_ones(lewidi):
    Path("lewidi.toml").write_text('predictor = "polled"')
    assert "'pooled', 'single'" in lewidi("aggregate", "votes.csv").refusal()
