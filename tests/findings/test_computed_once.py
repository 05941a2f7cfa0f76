"""Figures are computed once for each change, whoever asks for them."""

import time
from contextlib import closing

import pytest

from lewidi_plugin.environment import Environment
from lewidi_plugin.kinds import choices
from lewidi_plugin.models.text import features
from lewidi_plugin.models.text.vectors import MemoryCache
from lewidi_plugin.store.store import Store
from lewidi_plugin.study.snapshot import Snapshot, Validity
from lewidi_plugin.study.study import Study
from lewidi_plugin.workers.jobs import BackgroundJobs
from tests.support.snapshots import snapshot_of
from tests.support.texts import labelled_texts, simulated_frame


@pytest.fixture
def calls(monkeypatch):
    """Gives a list that gains an entry at each call of the named function."""

    def counting(owner, name):
        seen, original = [], getattr(owner, name)

        def counted_call(*arguments, **options):
            seen.append(arguments)
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, counted_call)
        return seen

    return counting


@pytest.mark.slow
def test_evaluate_counts_ngrams_once(lewidi, calls):
    counts = calls(features, "count_ngrams")
    simulated_frame(24).to_csv("votes.csv", index=False)
    assert lewidi("evaluate", "votes.csv").status == 0
    assert len(counts) == 1


def test_a_command_opens_the_store_once(studio, lewidi, calls):
    opened = calls(Store, "__init__")
    assert lewidi("aggregate", "--project", studio.project("pos neg").id).status == 0
    assert len(opened) == 1


def test_jobs_compute_again_only_when_votes_or_settings_change(
    studio, settings, calls, monkeypatch
):
    monkeypatch.setattr(BackgroundJobs, "_is_registered", lambda *_: True)
    analyses = calls(choices, "analyse_as_set")
    copies_loaded = calls(Snapshot, "stored")
    own = {"encoder": "tfidf", "min_training_votes": 10, "columns": True}
    settings(**own)
    tasks = [studio.task(f"{label} {label}", text) for text, label in labelled_texts(10)]
    project = studio.project("pos pos neg", *tasks)
    with closing(Store(Environment.read())) as store:
        jobs = BackgroundJobs(Environment.read(), store)

        def work_of_two_polls():
            analyses.clear()
            copies_loaded.clear()
            for _ in range(2):
                jobs.sync(project.id)
                jobs.train(project.id)
            return {"analyses": len(analyses), "trainings": len(copies_loaded)}

        once = {"analyses": 1, "trainings": 1}
        assert work_of_two_polls() == once, "our own writes are no change"
        assert work_of_two_polls() == {"analyses": 0, "trainings": 0}
        studio.people[2].vote(project.ids[1], "neu")
        assert work_of_two_polls() == once
        assert project.results()[1]["votes"] == 3
        studio.owner("PATCH", f"tasks/{project.ids[2]}/", {"data": {"text": "Reworded."}})
        assert work_of_two_polls() == once
        settings(**own, ties="none")
        assert work_of_two_polls() == once


def test_findings_without_a_model_that_failed_to_load_do_not_last(monkeypatch):
    snapshot = snapshot_of("pos pos neg", pretrained="./nowhere")
    validity = Validity.of(None, Study.for_jobs(snapshot, MemoryCache()).lacks_a_model)
    assert validity.holds_for(None)
    in_an_hour = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: in_an_hour)
    assert not validity.holds_for(None)
