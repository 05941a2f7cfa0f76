"""`finetuned`: `pooled`, with a fine-tuned encoder's reading of the text blended in.

The encoder first learns without some of the texts. Their votes decide how much it counts beside
`pooled`, so that a poor one does little harm. It then has a last run on all texts.

The fits of the folds, which pre-label tasks that have votes, remain those of `pooled`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, shares
from lewidi_plugin.models.finetuning import (
    BATCH_SIZE,
    Network,
    TrainingTargets,
    Tuner,
    at_full_speed,
    find_base_model,
)
from lewidi_plugin.models.linear.linear_fit import LinearFit
from lewidi_plugin.models.linear.regression import Targets, calibrate
from lewidi_plugin.models.predictor import TrainingData
from lewidi_plugin.models.predictors.pooled import Pooled
from lewidi_plugin.models.text.features import Features
from lewidi_plugin.models.training import usual_fields
from lewidi_plugin.settings import Settings

#: How often the encoder sees each text before the blend is chosen. Few texts need more.
EPOCHS = 3
MIN_STEPS = 90
#: The last run takes this part as many steps again, at this part of the learning rate.
LAST_RUN_STEPS = 1 / 3
LAST_RUN_RATE_FACTOR = 0.5
MAX_HELD_OUT_TEXTS = 500
#: What `pooled` and the encoder are expected to count, and how firmly. It matters on few texts.
EXPECTED_BLEND = (0.5, 0.5)
BLEND_FIRMNESS = 3.0

_NO_NETWORK = np.zeros(0, dtype=np.uint8)


@dataclass(frozen=True)
class FinetunedFit(LinearFit):
    #: As `Network.stored` gives it, with its share of the blend in its head. A fold has none.
    network: NDArray[np.uint8]

    def shared(self, features: Features) -> Floats:
        outputs = super().shared(features)
        if self.network.size and any(features.texts):
            outputs += self._restored.outputs(features.texts)
        return outputs

    def load(self) -> None:
        if self.network.size:
            _ = self._restored

    @cached_property
    def _restored(self) -> Network:
        return Network.restored(self.network, outputs=len(self.basis))


@dataclass(frozen=True)
class _Blend:
    pooled: float
    network: float
    #: For each label.
    bias: Floats


class Finetuned(Pooled):
    fit_type = FinetunedFit
    is_slow = True
    own_settings = ("finetune_from", "finetune_steps")
    #: For the order of the texts, and dropout.
    seed = 0

    def further_inputs(self, settings: Settings) -> tuple[object, ...]:
        base = find_base_model(settings.finetune_from)
        return base.name, base.checksum, settings.finetune_steps

    def fit(self, data: TrainingData, hold_out: bool) -> Sequence[FinetunedFit]:
        of_all_votes, *folds = super().fit(data, hold_out)
        fold, held_out = _held_out(data)
        network, blend = self._tuned(data, folds[fold], held_out)
        network.scale_outputs(blend.network)
        blended = _with_network(
            replace(
                of_all_votes,
                dense=of_all_votes.dense * blend.pooled,
                sparse=of_all_votes.sparse * blend.pooled,
                biases=of_all_votes.biases + blend.bias,
            ),
            network.stored(),
        )
        return [blended, *(_with_network(own, _NO_NETWORK) for own in folds)]

    def _tuned(
        self, data: TrainingData, pooled: LinearFit, held_out: Ints
    ) -> tuple[Network, _Blend]:
        """`pooled` has not seen the rows that are `held_out`."""
        texts = data.features.texts
        base = find_base_model(data.settings.finetune_from)
        network = Network(base, usual_fields(texts), outputs=len(data.link.basis))
        all_rows = np.arange(len(texts))
        kept = np.setdiff1d(all_rows, held_out)
        steps, last_steps = _steps(len(kept), data.settings.finetune_steps)
        tuner = Tuner(network, _training_targets(data, pooled), steps + last_steps, self.seed)
        with at_full_speed(network):
            tuner.run(kept, steps)
            blend = _best_blend(data, pooled, network, held_out)
            # If the steps do not reach all texts, those that it has not seen yet come first.
            unseen_first = np.append(held_out, np.random.default_rng(self.seed).permutation(kept))
            if last_steps:
                tuner.run(unseen_first[: last_steps * BATCH_SIZE], last_steps, LAST_RUN_RATE_FACTOR)
        return network, blend


def _held_out(data: TrainingData) -> tuple[int, Ints]:
    """The fold of middling size, and rows of it. Copies of a text are held out together."""
    examples = data.examples
    folds, sizes = np.unique(examples.fold, return_counts=True)
    fold = int(folds[np.argsort(sizes, kind="stable")[(len(folds) - 1) // 2]])
    in_fold = np.flatnonzero(examples.fold == fold)
    digests = np.array(examples.digests)[in_fold]
    # Half of all texts at most, should they fall into one fold.
    most = min(MAX_HELD_OUT_TEXTS, len(set(examples.digests)) // 2)
    return fold, in_fold[np.isin(digests, np.unique(digests)[:most])]


def _steps(texts: int, budget: int) -> tuple[int, int]:
    """Before the blend is chosen, and in the last run."""
    wanted = max(MIN_STEPS, EPOCHS * texts / BATCH_SIZE) * (1 + LAST_RUN_STEPS)
    steps = min(math.ceil(wanted), budget)
    first = math.ceil(steps / (1 + LAST_RUN_STEPS))
    return first, steps - first


def _training_targets(data: TrainingData, pooled: LinearFit) -> TrainingTargets:
    """The shares of the votes, beyond what the leanings of each item's voters explain."""
    examples = data.examples
    counts = examples.votes.counts[examples.items]
    by_people = _votes_of_people(data)
    rows = examples.row[by_people]
    offset = np.zeros((len(counts), pooled.biases.shape[1]))
    np.add.at(offset, rows, pooled.biases[examples.member[by_people]])
    offset /= np.maximum(np.bincount(rows, minlength=len(counts)), 1)[:, None]
    return TrainingTargets(data.features.texts, shares(counts) @ data.outcomes, offset, data.link)


def _best_blend(data: TrainingData, pooled: LinearFit, network: Network, held_out: Ints) -> _Blend:
    examples, link = data.examples, data.link
    features = data.features.rows(held_out)
    votes = np.flatnonzero(_votes_of_people(data) & np.isin(examples.row, held_out))
    row = np.searchsorted(held_out, examples.row[votes])
    member = examples.member[votes]

    deviations = (features.compact() @ pooled.deviations)[pooled.deviation_of[member], row]
    own_view = deviations @ link.basis + pooled.biases[member]
    readings = (pooled.shared(features), network.outputs(features.texts))
    # A fifth vote on an item says less than the second did.
    weights = 2 / (np.bincount(row)[row] + 1)
    scales, bias = calibrate(
        [reading[row] @ link.basis for reading in readings],
        Targets(data.outcomes[examples.label[votes]], weights),
        link,
        EXPECTED_BLEND,
        BLEND_FIRMNESS,
        offset=own_view,
    )
    return _Blend(pooled=float(scales[0]), network=float(scales[1]), bias=bias.astype(np.float32))


def _votes_of_people(data: TrainingData) -> Mask:
    member = data.examples.member
    return np.asarray((member != MISSING) & (data.examples.group[member] != MISSING))


def _with_network(linear: LinearFit, network: NDArray[np.uint8]) -> FinetunedFit:
    parts = {part.name: getattr(linear, part.name) for part in fields(LinearFit)}
    return FinetunedFit(**parts, network=network)


PREDICTOR = Finetuned()
