"""The loop that fine-tunes a network."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.logs import ProgressTimer, log
from lewidi_plugin.models.finetuning.network import Network
from lewidi_plugin.models.linear.regression import Link, probabilities

BATCH_SIZE = 16
ENCODER_RATE = 5e-5
HEAD_RATE = 1e-3
#: The rates rise over this part of a run's steps, and then fall to zero.
WARM_UP = 0.1
MAX_GRADIENT_NORM = 1.0

#: Texts are sorted by length within this many batches, so that little is padded.
_SORTED_BATCHES = 8
_CENTRED_ON_TEXTS = 64


@dataclass(frozen=True)
class TrainingTargets:
    """For each text, the soft label that `offset + outputs @ link.basis` should give."""

    texts: Sequence[str]
    soft: Floats
    offset: Floats
    link: Link


class Tuner:
    """Trains a network in one run or several, which take `all_steps` together."""

    def __init__(
        self, network: Network, targets: TrainingTargets, all_steps: int, seed: int
    ) -> None:
        import torch

        self._network = network
        self._targets = targets
        self._tokens = network.tokenise(targets.texts)
        self._random = np.random.default_rng(seed)
        self._timer = ProgressTimer()
        self._all_steps = all_steps
        self._steps_done = 0
        encoder = [own for own in network.encoder.parameters() if own.requires_grad]
        self._optimiser = torch.optim.AdamW(
            [{"params": encoder}, {"params": network.head.parameters()}], fused=True
        )

    def run(self, rows: Ints, steps: int, rate_factor: float = 1.0) -> None:
        """Learn from these rows of the targets, at `rate_factor` times the usual rates."""
        import torch

        torch.manual_seed(int(self._random.integers(2**32)))
        centre = self._centre(rows)
        head = self._network.head
        # Texts share most of their embedding. With that taken out, the head learns from step one.
        head.bias.data += head.weight.data @ centre
        self._network.modules.train()
        for step, batch in enumerate(islice(self._batches(rows), steps)):
            rising = (step + 1) / (WARM_UP * steps)
            falling = (steps - step) / ((1 - WARM_UP) * steps)
            self._learn(batch, centre, rate_factor * min(rising, falling, 1))
            self._count_step()
        head.bias.data -= head.weight.data @ centre

    def _count_step(self) -> None:
        self._steps_done += 1
        if self._timer.is_due():
            done, total = self._steps_done, self._all_steps
            wait = self._timer.time_left(done, total)
            log.info("Fine-tuning: step %d of %d; about %s to go.", done, total, wait)

    def _centre(self, rows: Ints) -> Any:
        import torch

        sample = self._random.permutation(rows)[:_CENTRED_ON_TEXTS]
        mean = self._network.embeddings([self._tokens[row] for row in sample]).mean(axis=0)
        return torch.tensor(mean, device=self._network.device)

    def _learn(self, batch: Ints, centre: Any, rate_factor: float) -> None:
        import torch

        network, targets, link = self._network, self._targets, self._targets.link
        outputs = network.head(network.pooled([self._tokens[row] for row in batch]) - centre)
        logits = targets.offset[batch] + outputs.detach().cpu().numpy() @ link.basis
        # The gradient of the cross-entropy, for a single and a multiple choice alike.
        errors = probabilities(logits, link.multiple) - targets.soft[batch]
        outputs.backward(outputs.new_tensor(errors @ link.basis.T / len(batch)))
        torch.nn.utils.clip_grad_norm_(network.modules.parameters(), MAX_GRADIENT_NORM)
        for part, rate in zip(self._optimiser.param_groups, (ENCODER_RATE, HEAD_RATE), strict=True):
            part["lr"] = rate * rate_factor
        self._optimiser.step()
        self._optimiser.zero_grad()

    def _batches(self, rows: Ints) -> Iterator[Ints]:
        """Epoch after epoch, without end."""
        lengths = np.array([len(one["input_ids"]) for one in self._tokens])
        while True:
            shuffled = self._random.permutation(rows)
            for pool in _in_parts(shuffled, BATCH_SIZE * _SORTED_BATCHES):
                batches = _in_parts(pool[np.argsort(lengths[pool], kind="stable")], BATCH_SIZE)
                for place in self._random.permutation(len(batches)):
                    yield batches[place]


@contextmanager
def at_full_speed(network: Network) -> Iterator[None]:
    """On all cores, and with products in lower precision where the processor has it."""
    import torch

    threads, precision = torch.get_num_threads(), torch.get_float32_matmul_precision()
    torch.set_num_threads(network.base.threads)
    torch.set_float32_matmul_precision("medium")
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        torch.set_float32_matmul_precision(precision)


def _in_parts(rows: Ints, most: int) -> list[Ints]:
    return np.array_split(rows, math.ceil(len(rows) / most))
