import json
from pathlib import Path

from lewidi_plugin import read_votes
from lewidi_plugin.demo import servers
from lewidi_plugin.demo.simulation import (
    ANNOTATORS,
    BLIND_FRACTION,
    simulated_prelabels,
    simulated_tasks,
)
from lewidi_plugin.project.prelabel.prelabels import is_blind
from lewidi_plugin.stats.bias.anchoring import measure_anchoring
from tests.support.asserting import none_of
from tests.support.services import ROOT


def simulated_export():
    tasks = simulated_tasks({person: n for n, person in enumerate(ANNOTATORS)})
    for task, fields in enumerate(tasks, start=1):
        fields["id"] = task
        for annotation in fields["annotations"]:
            annotation["id"] = task * 10 + annotation["completed_by"]
    return tasks


def test_the_planted_sway_of_prelabels_shows():
    Path("export.json").write_text(json.dumps(simulated_export()))
    assert (
        measure_anchoring(read_votes("export.json"), simulated_prelabels()).overall.effect.low > 0
    )


def test_the_demos_config_is_the_ready_one():
    config = (ROOT / "label_config" / "regard_with_words.xml").read_bytes()
    assert (ROOT / "lewidi_plugin" / "demo" / "regard.xml").read_bytes() == config


def test_on_a_newer_python_label_studio_gets_one_that_it_installs_on(monkeypatch):
    monkeypatch.setattr(servers.sys, "version_info", (3, 14, 0))
    assert servers._python() == "3.13"


def test_every_task_that_the_stream_may_begin_with_gets_a_prelabel():
    votes = {task["id"]: len(task["annotations"]) for task in simulated_export()}
    nearly_finished = [task for task, count in votes.items() if count == len(ANNOTATORS) - 1]
    untouched = [task for task, count in votes.items() if count == 0]

    assert len(nearly_finished) == 30
    assert none_of(is_blind(task, BLIND_FRACTION) for task in nearly_finished)
    assert len(untouched) == 70
    assert any(is_blind(task, BLIND_FRACTION) for task in untouched)
