"""`lewidi aggregate FILE -o labels.csv` against the script that a lead would write instead.

python -m benchmarks.script [FOLDER]

The votes are simulated. Each side runs in a process of its own, and the best of two runs counts.
FOLDER keeps the files for the next time.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.simulation import answer, crowd, sentences

ITEMS, PEOPLE, PER_ITEM = 100_000, 200, 5
LABELS = ["negative", "neutral", "positive", "other"]
STAMP = "2026-01-31T14:00:00.000000Z"

LOAD = {
    "votes.csv": """
votes = pd.read_csv("votes.csv").rename(columns={"item": "task", "annotator": "worker"})
""",
    "export.json": """
with open("export.json") as file:
    tasks = json.load(file)
rows = [
    (task["id"], one["completed_by"], one["result"][0]["value"]["choices"][0])
    for task in tasks
    for one in task["annotations"]
]
votes = pd.DataFrame(rows, columns=["task", "worker", "label"])
""",
}
SCRIPT = """
import json
import pandas as pd
from crowdkit.aggregation import DawidSkene, MajorityVote
{load}
labels = dict(majority=MajorityVote().fit_predict(votes), ds=DawidSkene().fit_predict(votes))
pd.DataFrame(labels).to_csv("theirs.csv")
"""


@dataclass(frozen=True, order=True)
class Cost:
    processor_seconds: float
    gigabytes: float


def cost(command, folder, runs=2):
    def once():
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=folder, **quiet) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6)

    return min(once() for _ in range(runs))


def exported_task(number, text, votes):
    """With the fields that Label Studio's JSON export has."""
    annotations = [
        {
            "id": number * PER_ITEM + place,
            "completed_by": person + 1,
            "result": [answer("regard", label)[0] | {"id": f"{number:010x}", "origin": "manual"}],
            **dict.fromkeys(("was_cancelled", "ground_truth", "bulk_created"), False),
            **dict.fromkeys(("created_at", "updated_at", "draft_created_at"), STAMP),
            **dict.fromkeys(("import_id", "last_action", "parent_prediction", "parent_annotation")),
            "lead_time": 2 + (number * 7 + place) % 997 / 100,
            "prediction": {},
            "unique_id": f"{number:027x}-{place:08x}",
            "task": number,
            "project": 1,
            "updated_by": person + 1,
        }
        for place, (person, label) in enumerate(votes)
    ]
    own = {"id": number, "annotations": annotations, "drafts": [], "predictions": [], "meta": {}}
    return own | {"data": {"text": text}, "created_at": STAMP, "updated_at": STAMP, "project": 1}


def write_files(folder):
    votes, texts = crowd(ITEMS, PEOPLE, PER_ITEM, len(LABELS)), sentences(ITEMS)
    votes["label"] = [LABELS[code] for code in votes.label]
    votes.assign(annotator="w" + votes.annotator.astype(str)).to_csv(
        folder / "votes.csv", index=False
    )
    pairs = list(zip(votes.annotator.tolist(), votes.label, strict=True))
    tasks = (
        json.dumps(exported_task(n + 1, text, pairs[n * PER_ITEM : (n + 1) * PER_ITEM]))
        for n, text in enumerate(texts)
    )
    (folder / "export.json").write_text(f"[{','.join(tasks)}]")
    (folder / "three.csv").write_text("item,annotator,label\n1,a,x\n1,b,y\n2,a,x\n")


def main(folder):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if not (folder / "three.csv").exists():
        # In a process of its own, as a child's peak memory starts from its parent's.
        write = f"from benchmarks.script import *; write_files(Path({str(folder)!r}))"
        subprocess.run([sys.executable, "-c", write], check=True)
    lewidi = [Path(sys.executable).with_name("lewidi"), "aggregate"]
    for name, load in LOAD.items():
        ours = cost([*lewidi, name, "-o", "labels.csv"], folder)
        theirs = cost([sys.executable, "-c", SCRIPT.format(load=load)], folder)
        print(
            f"{name}: {ours.processor_seconds:.1f} s, "
            f"{ours.processor_seconds / theirs.processor_seconds:.2f} of the script's; "
            f"{ours.gigabytes:.2f} GB, {ours.gigabytes / theirs.gigabytes:.2f} of the script's",
            flush=True,
        )
    ours = cost([*lewidi, "three.csv"], folder, runs=10).processor_seconds
    theirs = cost([sys.executable, "-c", "import pandas"], folder, runs=10).processor_seconds
    print(f"three rows: {ours:.2f} s, {ours / theirs:.2f} of importing pandas")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch).absolute())
