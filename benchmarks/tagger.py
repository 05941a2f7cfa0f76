"""Exact F1 against an expert, of spans from a model that learnt from a crowd's on other texts.

python -m benchmarks.tagger CROWD.json GOLD.json [MODEL]

Each quarter of the tasks is held out in turn. MODEL is a token classifier to score beside them.
"""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from lewidi_plugin import load
from lewidi_plugin.settings import DEFAULT_ENCODER, NO_ENCODER


def trained(tasks, **options):
    with TemporaryDirectory() as folder:
        Path(folder, "tasks.json").write_text(json.dumps(tasks))
        return load(Path(folder, "tasks.json"))["label"].train(**options)


def exact_f1(model, tasks, gold):
    def as_set(by_task):
        return {
            (at, one["start"], one["end"], one["label"])
            for at, own in enumerate(by_task)
            for one in own
        }

    found = as_set(model.predict([task["data"]["text"] for task in tasks]))
    right = as_set(gold[str(task["id"])] for task in tasks)
    return 2 * len(found & right) / (len(found) + len(right))


def without_a_quarter(tasks, gold, quarter, **options):
    held_out = tasks[quarter * len(tasks) // 4 : (quarter + 1) * len(tasks) // 4]
    return exact_f1(
        trained([one for one in tasks if one not in held_out], **options), held_out, gold
    )


def main(crowd, expert, pretrained=None):
    tasks, gold = (json.loads(Path(path).read_text()) for path in (crowd, expert))
    for encoder in (NO_ENCODER, DEFAULT_ENCODER):
        started = time.monotonic()
        scores = [
            round(without_a_quarter(tasks, gold, one, encoder=encoder), 3) for one in range(4)
        ]
        print(encoder, scores, f"{(time.monotonic() - started) / 4:.0f} s each", flush=True)
    if pretrained:
        model = trained(tasks, predictor="pretrained", pretrained=pretrained)
        print(pretrained, round(exact_f1(model, tasks, gold), 3))


if __name__ == "__main__":
    main(*sys.argv[1:])
