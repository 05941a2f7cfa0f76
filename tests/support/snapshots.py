"""Projects as a pull gives them, for tests that need no server."""

from dataclasses import replace
from types import SimpleNamespace

import msgspec
import pandas as pd

from lewidi_plugin.data.questions import Question
from lewidi_plugin.settings import Settings
from lewidi_plugin.studio.records import Project, User
from lewidi_plugin.studio.tasks import LiveTask
from lewidi_plugin.study.control import ControlStudy, Resources
from lewidi_plugin.study.snapshot import Snapshot
from tests.support.studio import REGARD, choice

USERS = [User(id=number, email=f"ann{number}@example.com") for number in (1, 2, 3)]
STAMP = "2026-01-01T00:00:00Z"


def live_task(id_, labels, overlap=3, users=USERS, **fields):
    """`labels` are those of the users in turn, as in "pos - neg". "skip" is a skip."""
    annotations = [
        {
            "id": id_ * 10 + turn,
            "completed_by": user.id,
            "result": [] if label == "skip" else [choice(label)],
            "was_cancelled": label == "skip",
        }
        for turn, (user, label) in enumerate(zip(users, labels.split(), strict=False), start=1)
        if label != "-"
    ]
    skips = labels.split().count("skip")
    usual = {
        "id": id_,
        "data": {"text": f"Sentence {id_}."},
        "meta": {},
        "annotations": annotations,
        "updated_at": STAMP,
        "overlap": overlap,
        "is_labeled": len(annotations) - skips >= overlap,
        "total_annotations": len(annotations) - skips,
        "cancelled_annotations": skips,
    }
    return msgspec.convert(usual | fields, LiveTask)


def snapshot_of(*tasks, overlap=3, users=USERS, **settings):
    """A task is a `LiveTask`, or its labels. Tasks are numbered from 1."""
    project = Project(
        id=1,
        title="A test",
        description="",
        label_config=REGARD,
        created_at=STAMP,
        maximum_annotations=overlap,
        model_version="",
        show_collab_predictions=True,
        skip_queue="",
        task_number=len(tasks),
        finished_task_number=None,
        total_annotations_number=None,
        skipped_annotations_number=None,
    )
    by_id = {
        id_: live_task(id_, task, overlap) if isinstance(task, str) else task
        for id_, task in enumerate(tasks, start=1)
    }
    return Snapshot(project, users, by_id, Settings(**{"pretrained": "none"} | settings))


def finding_on(votes, finding, groups=None, **fields):
    """A finding of votes that come with no source. `fields` are the items' data."""
    votes = replace(
        votes.grouped(groups or {}, {}), data=pd.DataFrame(fields, range(len(votes.items)))
    )
    settings = Settings(by=next(iter(fields), None))
    answers = SimpleNamespace(questions={votes.name: Question(votes.name)})
    return finding(ControlStudy(votes, settings, Resources(), answers))


def answer_of(votes, finding, groups=None, **fields):
    found = finding_on(votes, finding, groups, **fields)
    return found.answer(found.result)
