import json
from pathlib import Path

from lewidi_plugin import read_votes
from tests.support.studio import choice


def export(name, *tasks):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps(tasks))
    return name


def task(id_, data, *labels, person=1):
    annotations = [
        {"id": id_ * 10 + n, "completed_by": person + n, "result": [choice(label)]}
        for n, label in enumerate(labels)
    ]
    return {
        "id": id_,
        "data": data if isinstance(data, dict) else {"text": data},
        "annotations": annotations,
    }


def read(content, name="votes.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_votes(name, **options)
