"""Merged boxes and chosen texts against an expert's, α on simulated teams, and how time grows.

    python -m benchmarks.kinds FOLDER

FOLDER holds boxes.json and translations.json, each with its NAME_gold.json.
"""

import json
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.simulation import sentences
from lewidi_plugin import load


def overlap(one, other):
    common = np.prod((np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2])).clip(0))
    return common / (np.prod(one[2:] - one[:2]) + np.prod(other[2:] - other[:2]) - common)


def box_counts(found, right):
    """Twice the matches, and all boxes."""
    corners = [
        [one["x"], one["y"], one["x"] + one["width"], one["y"] + one["height"]] for one in found
    ]
    is_match = np.array(
        [[overlap(*np.array([one, other])) >= 0.5 for other in right] for one in corners]
    )
    is_match = is_match.reshape(len(found), len(right))
    return 2 * is_match[linear_sum_assignment(is_match, maximize=True)].sum(), len(found) + len(
        right
    )


def word_counts(found, right):
    mine, theirs = (Counter(re.findall(r"\w+", text.lower())) for text in (found, right))
    return 2 * (mine & theirs).total(), mine.total() + theirs.total()


def against_the_expert(folder, name):
    """The mean F1 of an item, and that over all."""
    [analysis] = load(Path(folder, f"{name}.json")).values()
    right = json.loads(Path(folder, f"{name}_gold.json").read_text())
    count = box_counts if name == "boxes" else word_counts
    counts = np.array([count(own, right[item]) for item, own in analysis.to_frame().label.items()])
    return float((counts[:, 0] / counts[:, 1]).mean()), float(
        counts[:, 0].sum() / counts[:, 1].sum()
    )


def some_boxes(random, _, count=3):
    return np.hstack(
        [
            random.uniform(0, 70, (count, 2)),
            random.uniform(10, 30, (count, 2)) * min(1, (5 / count) ** 0.5),
        ]
    )


def as_boxes(boxes, random, _):
    boxes = boxes + 0.03 * np.tile(boxes[:, 2:], 2) * random.normal(size=boxes.shape)
    keys = ("x", "y", "width", "height")
    return [
        ("rectanglelabels", dict(zip(keys, one, strict=True)) | {"rectanglelabels": ["car"]})
        for one in boxes.tolist()
    ]


def some_ranges(random, item, count=2):
    """Recordings last from seconds to an hour, and each begins on another day."""
    return 86_400 * item + np.sort(random.uniform(0, 5 * 1.7 ** (item % 13), 2 * count)).reshape(
        -1, 2
    )


def as_ranges(ranges, random, _):
    ranges = ranges + 0.03 * np.diff(ranges) * random.normal(size=ranges.shape)
    return [
        ("timeserieslabels", {"start": start, "end": end, "timeserieslabels": ["run"]})
        for start, end in ranges.tolist()
    ]


def as_text(text, random, _):
    words = [word if random.random() > 0.05 else word[::-1] for word in text.split()]
    return [("textarea", {"text": [" ".join(words)]})]


#: By sort of answer: how to draw one for an item, and how a careful person gives it.
SORTS = {
    "boxes": (some_boxes, as_boxes),
    "one box": (lambda *given: some_boxes(*given, count=1), as_boxes),
    "ranges": (some_ranges, as_ranges),
    "one range": (lambda *given: some_ranges(*given, count=1), as_ranges),
    "texts": (lambda random, _: random.choice(_TEXTS), as_text),
}
_TEXTS = sentences(2_000)


def simulated(sort, items, at_random=False, people=3):
    (draw, give), random, tasks = sort, np.random.default_rng(0), []
    for item in range(items):
        right = draw(random, item)
        answers = (
            give(draw(random, item) if at_random else right, random, item) for _ in range(people)
        )
        annotations = [
            {
                "completed_by": person,
                "result": [{"from_name": "it", "type": tag, "value": value} for tag, value in own],
            }
            for person, own in enumerate(answers, start=1)
        ]
        tasks.append({"id": item + 1, "data": {"file": f"{item}.png"}, "annotations": annotations})
    return tasks


def analysed(tasks):
    """α, and the seconds that all of the JSON takes."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "export.json").write_text(json.dumps(tasks))
        start = time.perf_counter()
        found = load(Path(folder, "export.json"))["it"].to_dict()
        return found["agreement"]["krippendorff_alpha"]["value"], time.perf_counter() - start


def main(folder):
    for name in ("boxes", "translations"):
        print(name, "F1 by item {:.3f}, over all {:.3f}".format(*against_the_expert(folder, name)))
    for name, sort in SORTS.items():
        (careful, small), (by_lot, _) = (
            analysed(simulated(sort, 400, one)) for one in (False, True)
        )
        large = analysed(simulated(sort, 4_000))[1]
        print(
            f"{name}: α {careful:.2f}, at random {by_lot:.2f}; ten times the items "
            f"{large / small:.1f} times as long"
        )
    crowded = simulated((lambda *given: some_boxes(*given, count=500), as_boxes), 1, people=5)
    print(f"500 boxes from each of five people: {analysed(crowded)[1]:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
