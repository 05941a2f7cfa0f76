"""Training runs apart from the sync, so that no model delays anyone's results."""

from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from lewidi_plugin.environment import Environment
from lewidi_plugin.models.training import Training
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from tests.support.services import LEWIDI, backend, eventually, redis, started
from tests.support.texts import labelled_texts

SETTINGS = {"encoder": "tfidf", "min_training_votes": 10}


def trainable_project(studio):
    return studio.project(*(studio.task(f"{one} {one}", text) for text, one in labelled_texts(10)))


@pytest.mark.parametrize("runner", ["child", "rq"])
def test_results_come_while_a_model_is_still_training(
    studio, lewidi, settings, patched_processes, monkeypatch, runner
):
    settings(**SETTINGS, poll_seconds=3600)
    slow, other = trainable_project(studio), studio.project("pos pos")
    variables = patched_processes("models.training", "Training.fit", "wait_for_file('go on')")
    with ExitStack() as stack:
        if runner == "rq":
            monkeypatch.setenv("REDIS_URL", stack.enter_context(redis()).url)
            stack.enter_context(started([*LEWIDI, "worker"], **variables))
        server = stack.enter_context(backend(**variables))
        for project in (slow, other):
            lewidi("connect", project.id, "--url", server.url)
        eventually(Path("waiting").exists)

        for project in (slow, other):
            studio.people[2].vote(project.ids[0], "neg")
            assert eventually(lambda project=project: project.results()[0])["votes"] == 3
        with closing(Store(Environment.read())) as store:
            assert store.models.versions(slow.id) == {}
            Path("go on").touch()
            eventually(lambda: store.models.versions(slow.id))


def test_the_command_trains_outside_the_syncs_lock(studio, lewidi, settings, monkeypatch):
    settings(**SETTINGS)
    project, could_sync, fit = trainable_project(studio), [], Training.fit

    def fit_and_try_the_lock(*arguments):
        with closing(Store(Environment.read())) as store, store.lock(Job.SYNC, project.id) as free:
            could_sync.append(free)
        return fit(*arguments)

    monkeypatch.setattr(Training, "fit", fit_and_try_the_lock)
    assert lewidi("sync", project.id, "--json").json["trained"] == ["regard"]
    assert could_sync == [True]


def test_a_failed_training_costs_no_result_and_the_doctor_names_it(studio, lewidi, settings):
    settings(**SETTINGS, predictor="single", train_scheme="nonsense")
    project = trainable_project(studio)
    studio.people[2].vote(project.ids[0], "neg")
    run = lewidi("sync", project.id)
    assert run.status == 2
    assert project.results()[0]["votes"] == 3
    assert "Training failed: 'nonsense' is no scheme" in lewidi("doctor", project.id).out


def test_the_doctor_names_no_model_that_its_control_has_outgrown(studio, lewidi, settings):
    settings(**SETTINGS)
    project = trainable_project(studio)
    lewidi("sync", project.id)
    config = project.get()["label_config"]
    project.patch(label_config=config.replace("</Choices>", '<Choice value="Odd"/></Choices>'))
    assert "regard has changed since its model was trained" in lewidi("doctor", project.id).out
    lewidi("sync", project.id)
    assert "has changed since" not in lewidi("doctor", project.id).out
