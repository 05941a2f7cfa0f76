"""How each group, and then each person, departs from the shared model.

Everyone gets a leaning towards some labels. Groups and people with enough votes also get slopes,
so that they can read particular texts in their own way.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask
from lewidi_plugin.models.examples import FOLDS, Examples
from lewidi_plugin.models.linear.regression import Link, Targets, calibrate, fit_slopes

#: The votes that a person needs for slopes of their own. In a small team, everyone has them.
MIN_VOTES_FOR_SLOPES = 100
SMALL_TEAM = 20
#: The slopes of a fold's model hold at most about this many numbers.
MAX_SLOPES = 400_000
LEANING_STRENGTH, SLOPE_STRENGTH = 0.5, 0.3
FIRMNESS = 5.0


@dataclass(frozen=True)
class Deviations:
    #: What the shared logits are multiplied by, now that people's differences are explained.
    shared_scale: np.float32
    #: Folds × members × labels.
    biases: Floats
    #: Folds × sets × columns × outputs, and each member's set.
    slopes: Floats
    slopes_of: Ints


def fit_deviations(
    examples: Examples, compact: Floats, outcomes: Floats, shared: Floats, link: Link
) -> Deviations:
    """`outcomes` is the target for each label, and `shared` each fold's logits for each item."""
    named = examples.member != MISSING
    row, member = examples.row[named], examples.member[named]
    targets, fold = outcomes[examples.label[named]], examples.fold[row]
    # The pretrained model is a group of its own. A team without groups has nothing at this level.
    _, group, group_sizes = np.unique(examples.group, return_inverse=True, return_counts=True)
    people = np.arange(len(group))
    active = _active(examples.sizes, MAX_SLOPES // (compact.shape[1] * len(link.basis)))
    levels = [
        (group, np.full(len(group_sizes), len(group_sizes) > 1)),
        (people, active & (group_sizes[group] > 1)),
    ]
    # Members without slopes of their own share the set of their group.
    identity = np.where(levels[1][1], len(group_sizes) + people, group)
    _, example, slopes_of = np.unique(identity, return_index=True, return_inverse=True)

    biases = np.zeros((FOLDS, len(group), len(link.basis)), dtype=np.float32)
    slopes = np.zeros((FOLDS, len(example), compact.shape[1], len(link.basis)), dtype=np.float32)
    parts = np.zeros((3, *targets.shape))
    for held in range(FOLDS):
        kept, logits = fold != held, shared[held, row]
        parts[0, ~kept] = logits[~kept]
        for unit_of, has_slopes in levels:
            unit = unit_of[member]
            own = sparse.csr_array(sparse.eye_array(len(has_slopes), dtype=np.float32))[unit]
            leanings = _fit(own, targets, logits, kept, link, LEANING_STRENGTH)
            biases[held] += leanings[unit_of]
            logits += leanings[unit] @ link.basis
            for chosen in np.flatnonzero(has_slopes):
                votes = np.flatnonzero(unit == chosen)
                x = compact[row[votes]]
                found = _fit(x, targets[votes], logits[votes], kept[votes], link, SLOPE_STRENGTH)
                slopes[held, unit_of[example] == chosen] += found
                logits[votes] += x @ found @ link.basis
        parts[1, ~kept] = biases[held, member[~kept]] @ link.basis
        parts[2, ~kept] = (logits - parts[0] - parts[1])[~kept]

    human = examples.group[member] != MISSING
    truth = Targets(targets[human], np.ones(int(human.sum())))
    found_scales, bias = calibrate(list(parts[:, human]), truth, link, [1, 1, 1], FIRMNESS)
    scales = found_scales.astype(np.float32)
    return Deviations(
        scales[0],
        (biases @ link.basis * scales[1] + bias).astype(np.float32),
        slopes * scales[2],
        slopes_of.astype(np.int32),
    )


def _active(sizes: Ints, most: int) -> Mask:
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    active: Mask = ((sizes >= MIN_VOTES_FOR_SLOPES) | (len(sizes) <= SMALL_TEAM)) & (rank < most)
    return active


def _fit(
    x: Floats, targets: Floats, offset: Floats, kept: Mask, link: Link, strength: float
) -> Floats:
    lessons = Targets(targets[kept], np.ones(int(kept.sum())))
    return fit_slopes(x[kept], lessons, link, strength, offset[kept])
