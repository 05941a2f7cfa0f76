"""How each group, and then each person, departs from the shared model.

Everyone gets a bias: how much more often they give each label. With few votes it stays near that
of their group. Groups and people with enough votes also get slopes, so that they can read
particular texts in their own way.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask
from lewidi_plugin.data.memory import make_room
from lewidi_plugin.models.examples import FOLDS, Examples
from lewidi_plugin.models.linear.regression import Link, Targets, calibrate, fit_slopes
from lewidi_plugin.models.text.features import SKETCH_WIDTH, Features

#: Up to this many numbers are simply copied.
_SMALL = 16_000_000
_ROWS_AT_ONCE = 1_000

#: The votes that a person needs for slopes of their own. In a small team, everyone has them.
MIN_VOTES_FOR_SLOPES = 100
SMALL_TEAM = 20
#: The slopes of a fold's model hold at most about this many numbers.
MAX_SLOPES = 400_000
#: scikit-learn's C for the biases and for the slopes.
BIAS_STRENGTH = 0.5
SLOPE_STRENGTH = 0.3
#: How firmly calibration keeps the scale of each part near 1.
CALIBRATION_FIRMNESS = 5.0


@dataclass(frozen=True)
class CompactColumns:
    #: Side by side, they are `Features.compact()`.
    blocks: Sequence[Floats]

    def rows(self, rows: Ints) -> Floats | LinearOperator:
        """To multiply with. Rather than copy most of many rows, it multiplies them all."""
        texts = len(self.blocks[0])
        shape = (len(rows), sum(block.shape[1] for block in self.blocks))
        if shape[0] * shape[1] <= _SMALL or len(rows) < texts / 2:
            copy = np.empty(shape, dtype=np.float32)
            for part in _parts(len(rows)):
                copy[part] = np.hstack([block[rows[part]] for block in self.blocks])
            return copy
        spread = sparse.eye_array(texts, dtype=np.float32, format="csr")[rows].T
        bounds = np.cumsum([block.shape[1] for block in self.blocks[:-1]], dtype=int)

        def times(slopes: Floats) -> Floats:
            pairs = zip(self.blocks, np.split(slopes, bounds), strict=True)
            return np.asarray(sum(block @ own for block, own in pairs))[rows]

        def transposed_times(by_row: Floats) -> Floats:
            by_text = spread @ by_row
            return np.concatenate([block.T @ by_text for block in self.blocks])

        return LinearOperator(
            shape, times, transposed_times, times, np.float32, rmatmat=transposed_times
        )


@contextmanager
def compact_columns(features: Features) -> Iterator[CompactColumns]:
    """Of many texts, the sum of the layers takes the first layer's place until the block ends.
    That layer is then worked out again, up to rounding."""
    texts, fields, _, width = features.layers.shape
    if texts * features.compact_width <= _SMALL:
        yield CompactColumns([features.compact()])
        return
    first = features.layers[:, 0, 0]
    sketch = np.empty((texts, SKETCH_WIDTH), dtype=np.float32)
    for part in _parts(texts):
        compact = features.rows(np.arange(texts)[part]).compact()
        first[part], sketch[part] = np.hsplit(compact, [width])
    try:
        yield CompactColumns([first, sketch])
    finally:
        for part in _parts(texts):
            total = first[part] * np.float32(np.sqrt(fields))
            first[part] = 0
            first[part] = total - features.layers[part].sum(axis=(1, 2))


def _parts(rows: int) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE)]


@dataclass(frozen=True)
class Deviations:
    #: What the shared logits are multiplied by, now that people's differences are explained.
    shared_scale: np.float32
    #: Folds × members × labels.
    biases: Floats
    #: Folds × sets × columns × outputs, and each member's set.
    slopes: Floats
    slopes_of: Ints


@dataclass(frozen=True)
class _Level:
    """The members by group, or one by one. Each such unit is fitted on what the last level left."""

    unit_of_member: Ints
    unit_has_slopes: Mask


def fit_deviations(
    examples: Examples, features: Features, outcomes: Floats, shared: Floats, link: Link
) -> Deviations:
    """`outcomes` is the target for each label, and `shared` each fold's logits for each item."""
    by_members = examples.member != MISSING
    row = examples.row[by_members]
    member = examples.member[by_members]
    targets = outcomes[examples.label[by_members]]
    columns, outputs = features.compact_width, len(link.basis)

    groups, people = _levels(examples, max_people_with_slopes=MAX_SLOPES // (columns * outputs))
    # Members without slopes of their own share the set of their group.
    own_set = len(groups.unit_has_slopes) + people.unit_of_member
    set_keys = np.where(people.unit_has_slopes, own_set, groups.unit_of_member)
    _, member_of_set, set_of_member = np.unique(set_keys, return_index=True, return_inverse=True)

    biases = np.zeros((FOLDS, len(examples.members), outputs), dtype=np.float32)
    slopes = np.zeros((FOLDS, len(member_of_set), columns, outputs), dtype=np.float32)
    vote_fold = examples.fold[row]
    # For each vote, the logits of the fold that did not see it.
    held_out = np.zeros(targets.shape)
    with compact_columns(features) as compact:
        for fold in range(FOLDS):
            held = vote_fold == fold
            logits = shared[fold, row]
            for level in (groups, people):
                unit = level.unit_of_member[member]
                units = sparse.eye_array(len(level.unit_has_slopes), dtype=np.float32, format="csr")
                unit_biases = _fit(
                    units[unit[~held]], targets[~held], logits[~held], link, BIAS_STRENGTH
                )
                biases[fold] += unit_biases[level.unit_of_member]
                logits += unit_biases[unit] @ link.basis
                for chosen in np.flatnonzero(level.unit_has_slopes):
                    votes = np.flatnonzero(unit == chosen)
                    seen, unseen = votes[~held[votes]], votes[held[votes]]
                    x = compact.rows(row[seen])
                    own = _fit(x, targets[seen], logits[seen], link, SLOPE_STRENGTH)
                    slopes[fold, level.unit_of_member[member_of_set] == chosen] += own
                    logits[seen] += x @ own @ link.basis
                    del x
                    logits[unseen] += compact.rows(row[unseen]) @ own @ link.basis
            held_out[held] = logits[held]
    del compact, logits
    make_room(len(examples.items))

    # What the three parts of the model add to those logits.
    from_shared = shared[vote_fold, row]
    from_biases = biases[vote_fold, member] @ link.basis
    from_slopes = held_out - from_shared - from_biases
    by_people = examples.group[member] != MISSING
    parts = [part[by_people] for part in (from_shared, from_biases, from_slopes)]
    truth = Targets(targets[by_people], np.ones(int(by_people.sum())))
    scales, bias = calibrate(parts, truth, link, [1, 1, 1], CALIBRATION_FIRMNESS)
    shared_scale, bias_scale, slope_scale = scales.astype(np.float32)
    return Deviations(
        shared_scale=shared_scale,
        biases=(biases @ link.basis * bias_scale + bias).astype(np.float32),
        slopes=slopes * slope_scale,
        slopes_of=set_of_member.astype(np.int32),
    )


def _levels(examples: Examples, max_people_with_slopes: int) -> tuple[_Level, _Level]:
    # A model in the team is a group of its own. One group alone has nothing to deviate from.
    _, group, group_sizes = np.unique(examples.group, return_inverse=True, return_counts=True)
    groups = _Level(group, unit_has_slopes=np.full(len(group_sizes), len(group_sizes) > 1))

    votes = examples.sizes
    rank = np.argsort(np.argsort(-votes, kind="stable"))
    has_enough = (votes >= MIN_VOTES_FOR_SLOPES) | (len(votes) <= SMALL_TEAM)
    has_slopes = has_enough & (rank < max_people_with_slopes) & (group_sizes[group] > 1)
    return groups, _Level(np.arange(len(group)), has_slopes)


def _fit(x: Floats, targets: Floats, offset: Floats, link: Link, strength: float) -> Floats:
    return fit_slopes(x, Targets(targets, np.ones(len(targets))), link, strength, offset)
