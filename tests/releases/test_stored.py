"""What users stored with a release opens, whole."""

import json
import re
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from redis import Redis

from lewidi_plugin.environment import Environment
from lewidi_plugin.outputs.json_documents import study_json
from lewidi_plugin.project.sync.changes import CurrentState, pages_address, plan_changes
from lewidi_plugin.project.sync.desired_state import desired_state
from lewidi_plugin.project.training import update_models
from lewidi_plugin.readers.source_file import ReadOptions
from lewidi_plugin.readers.sources import read_files
from lewidi_plugin.settings import load_settings
from lewidi_plugin.store.database import migrate
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.records import View
from lewidi_plugin.studio.task_meta import needs_writing
from lewidi_plugin.study.control import Resources
from lewidi_plugin.study.history import History
from lewidi_plugin.study.snapshot import Snapshot
from lewidi_plugin.study.study import Study
from tests.releases.comparing import MODEL_TOLERANCE, assert_kept
from tests.releases.conftest import releases_with
from tests.releases.scenario import chat_reply
from tests.support.asserting import every
from tests.support.services import LEWIDI, eventually, no_studio, redis, started


def first_columns(row):
    return list(row.values())[:3]


def rows_by_table(path):
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        names = [name for (name,) in database.execute("select name from sqlite_master")]
        return {
            name: sorted(map(dict, database.execute(f"select * from {name}")), key=first_columns)
            for name in names
            if not name.startswith(("sqlite_", "alembic_"))
        }


@pytest.fixture
def store(release):
    release.install()
    with closing(Store(Environment.read())) as opened:
        yield opened


def test_the_database_keeps_every_table_column_and_row(release, store):
    recorded = rows_by_table("lewidi.sqlite3")
    assert every(recorded.values()), "no table of the sample is empty"
    assert_kept(recorded, rows_by_table("data/lewidi.sqlite3"))


def test_the_databases_tasks_models_and_prelabels_load(release, store):
    project = release.project["id"]
    recorded = rows_by_table("lewidi.sqlite3")
    meta = {str(task.id): task.meta for task in store.tasks.load(project).values()}
    assert meta == release.project["meta"]
    for row in recorded["models"]:
        assert store.models.load(project, row["control"]).version == row["version"]
    assert len(store.prelabels.load(project)) == len(recorded["prelabels"])


def test_the_stored_project_keeps_its_results_and_needs_no_training(release, store):
    """The copy in the database holds each task's `meta` and columns as the release wrote them."""
    project = release.project["id"]
    settings = load_settings(Environment.read(), project)
    snapshot = Snapshot.stored(store, project, settings)
    findings = Study.for_jobs(snapshot, store.vectors, History.for_results(store, snapshot))
    current = CurrentState(
        tasks=snapshot.tasks,
        views=[View(**view) for view in release.project["views"]],
        description=snapshot.project.description,
        has_our_columns=True,
        pages_address=pages_address(project, settings, store.projects.get(project)),
    )
    desired = desired_state(findings)
    assert desired.results
    changes = plan_changes(desired, current)
    assert changes.blocked == []
    for change in changes.tasks:
        task = snapshot.tasks[change.task]
        as_it_was = {
            place: {key: own for key, own in result.items() if key != "certainty"}
            for place, result in change.results.items()
        }
        assert not needs_writing(task.meta, as_it_was)
        assert_kept(task.data, change.fields(task)["data"])
    # No release has trained on spans.
    assert update_models(store, snapshot.project, findings, store.vectors).trained in (
        [],
        ["words"],
    )


@releases_with("group-plan.json")
def test_the_stored_plans_predictions_and_rulings_give_the_same_figures(release, store):
    project = release.project["id"]
    snapshot = Snapshot.stored(store, project, load_settings(Environment.read(), project))
    findings = Study.for_jobs(snapshot, store.vectors, History.of(store, snapshot))
    found = json.loads("".join(study_json(findings)))
    recorded = release.project["commands"]["aggregate --project={project}"]
    regard = recorded["controls"]["regard"]
    assert regard["estimated"]["label_rates"]
    assert regard["counts"]["rulings"]
    assert list(regard["model_annotators"]) == ["rival", "guess"]
    assert_kept(recorded["spans"], found["spans"])
    for name, figures in recorded["controls"].items():
        assert_kept(figures, found["controls"][name], MODEL_TOLERANCE)


@releases_with("chat.toml")
def test_a_chat_models_replies_need_not_be_paid_for_again(release, store):
    settings = load_settings(Environment(lewidi_config="chat.toml"))
    resources = Resources(store.vectors, may_ask=False)
    [answers] = read_files([Path("votes.csv")], ReadOptions(settings))
    [control] = Study(answers, settings, resources).controls.values()
    votes = control.counted
    labels = [votes.labels[code] for code in control.model_votes["judge"].label]
    assert labels == list(map(chat_reply, votes.text))


def test_the_settings_file_sets_every_key(release):
    written = Path("settings.toml").read_text()
    keys = {name for name in release.surface["settings"] if name.islower()}
    assert keys
    assert keys <= set(re.findall(r"(\w+)(?: = |\.)", written))


def test_the_settings_file_means_the_same(release):
    release.install()
    written = tomllib.loads(Path("lewidi.toml").read_text())
    del written["format"]
    for project, own in written.pop("projects").items():
        found = load_settings(Environment.read(), int(project)).model_dump()
        assert_kept(written | own, found | {"by": ",".join(found["by"])})


@pytest.mark.slow
def test_the_queued_jobs_run(release, store):
    project, job = release.project["id"], release.project["job"]
    fields = {name: bytes.fromhex(value) for name, value in job["fields"].items()}
    trainings = release.project.get("sorted_sets", {})
    versions = store.models.versions(project)
    if trainings:
        store.models.keep_only(project, [])
    with redis() as queue, Redis.from_url(queue.url) as client:
        client.hset(f"rq:job:{job['id']}", mapping=fields)
        client.rpush("rq:queue:lewidi", job["id"])
        for name, waiting in trainings.items():
            client.zadd(name, waiting)
        with started([*LEWIDI, "worker"], REDIS_URL=queue.url, **no_studio()) as worker:
            eventually(lambda: "is not in sync" in worker.log or "Traceback" in worker.log)
            eventually(lambda: versions.keys() <= store.models.versions(project).keys())
    assert f"Project {project} is not in sync. Cannot reach Label" in worker.log
    assert store.models.versions(project).items() >= versions.items()


def test_the_same_database_is_migrated_on_postgresql(release, postgres, monkeypatch):
    with closing(sqlite3.connect("lewidi.sqlite3")) as sample:
        [(revision,)] = sample.execute("select version_num from alembic_version")
    recorded = rows_by_table("lewidi.sqlite3")
    engine = sa.create_engine(postgres.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        connection.execute(sa.text("drop schema public cascade; create schema public"))
        migrate(connection, revision)
        for name, rows in recorded.items():
            connection.execute(
                sa.Table(name, sa.MetaData(), autoload_with=connection).insert(), rows
            )

    monkeypatch.setenv("LEWIDI_DATABASE_URL", postgres)
    with closing(Store(Environment.read())) as store, store.database.transaction() as connection:
        for name, rows in recorded.items():
            found = connection.execute(sa.text(f"select * from {name} order by 1, 2, 3")).mappings()
            assert_kept(rows, [dict(row) for row in found])
    engine.dispose()
