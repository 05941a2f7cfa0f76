"""A stored model is neither used nor kept once its control has changed."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from benchmarks.simulation import answer, config
from lewidi_plugin.environment import Environment
from lewidi_plugin.project.training import update_models
from lewidi_plugin.readers.source_file import ReadOptions
from lewidi_plugin.readers.sources import read_files
from lewidi_plugin.server.served_models import ProjectSetup, ServedModels
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.label_config import parse_label_config
from lewidi_plugin.study.control import Resources
from lewidi_plugin.study.history import History
from lewidi_plugin.study.study import Study
from tests.releases.scenario import write_json
from tests.support.texts import simulated_frame

SINGLE = config("tone", "012")
MULTIPLE = SINGLE.replace("<Choices ", '<Choices choice="multiple" ')
PROJECT = SimpleNamespace(id=1, identity=None)

#: Before and after, each as a label config and settings.
CHANGES = {
    "to multiple": ((SINGLE, {}), (MULTIPLE, {})),
    "to single": ((MULTIPLE, {}), (SINGLE, {})),
    "a label more": ((SINGLE, {}), (config("tone", "0123"), {})),
    "a label fewer": ((config("tone", "0123"), {}), (SINGLE, {})),
    "an option more": ((MULTIPLE, {}), (MULTIPLE, {"labels": list("0123")})),
    "another order": ((SINGLE, {}), (config("tone", "210"), {})),
    "renamed": ((SINGLE, {}), (config("tone", "01x"), {"renamed_labels": {"2": "x"}})),
    "to ordinal": ((SINGLE, {}), (SINGLE, {"scale": "ordinal"})),
    "to nominal": ((SINGLE, {"scale": "interval"}), (SINGLE, {})),
    "its own scale": ((SINGLE, {}), (SINGLE, {"controls": {"tone": {"scale": "ordinal"}}})),
}


@pytest.fixture
def store():
    with closing(Store(Environment.read())) as opened:
        yield opened


@pytest.fixture
def findings(tmp_path):
    tasks = [
        {
            "id": item + 1,
            "data": {"text": votes.text.iloc[0], "title": f"Title {item}"},
            "annotations": [
                {"completed_by": person, "result": answer("tone", str(label))}
                for person, label in enumerate(votes.label, start=1)
            ],
        }
        for item, votes in simulated_frame(15, labels=3).groupby("item")
    ]
    write_json("export.json", tasks)

    def under(xml, values, **resources):
        settings = Settings(encoder="tfidf", min_training_votes=1, **values)
        (tmp_path / "config.xml").write_text(xml)
        options = ReadOptions(settings.with_options({"label_config": tmp_path / "config.xml"}))
        [answers] = read_files([tmp_path / "export.json"], options)
        return Study(answers, settings, Resources(pretrained_controls=["tone"], **resources))

    return under


def served(store, xml, values):
    setup = ProjectSetup(PROJECT.id, None, parse_label_config(xml), Settings(**values))
    return [one.model.version for one in ServedModels(store).get(setup)]


def trained(store, findings):
    return update_models(store, PROJECT, findings, store.vectors).trained


@pytest.mark.parametrize("change", CHANGES)
def test_after_a_change_the_model_is_not_served_and_is_retrained(store, findings, change):
    before, after = CHANGES[change]
    assert trained(store, findings(*before)) == ["tone"]
    [old] = served(store, *before)
    assert served(store, *after) == []
    history = History({"tone": store.models.load(PROJECT.id, "tone")})
    assert findings(*before, history=history).controls["tone"].trained_model is not None
    changed = findings(*after, history=history).controls["tone"]
    assert (changed.trained_model, changed.from_text) == (None, None)

    assert trained(store, findings(*after)) == ["tone"]
    assert old not in served(store, *after)
    assert served(store, *before) == []


@pytest.mark.parametrize(
    ("xml", "values"),
    [
        (SINGLE, {"text_fields": ["title"]}),
        (MULTIPLE, {"scale": "ordinal"}),
        (config("tone", "01"), {"labels": list("012")}),
    ],
    ids=["another field", "an impossible scale", "a label that cannot be shown"],
)
def test_nor_is_it_served_under_settings_that_it_cannot_follow(store, findings, xml, values):
    trained(store, findings(SINGLE, {}))
    assert served(store, xml, values) == []


@pytest.mark.parametrize("predictor", ["pooled", "single", "ensemble"])
def test_a_change_of_looks_keeps_the_model(store, findings, predictor):
    values = {"predictor": predictor, "scale": "ordinal"}
    trained(store, findings(SINGLE, values))
    restyled = SINGLE.replace("<Choices ", '<Choices showInline="true" ')
    assert served(store, restyled, values) == [store.models.versions(PROJECT.id)["tone"]]
    assert trained(store, findings(restyled, values)) == []
