"""A transformer with a head for soft labels, and the loop that fine-tunes it.

torch is imported on first use.
"""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.data.texts import split_fields
from lewidi_plugin.errors import ModelError
from lewidi_plugin.logs import ProgressTimer, log
from lewidi_plugin.models.hub import (
    TORCH_FILES,
    TORCH_WEIGHTS,
    ModelLoader,
    load_torch,
    model_folder,
    torch_weights,
    weights_checksum,
)
from lewidi_plugin.models.linear.regression import Link, probabilities
from lewidi_plugin.models.model_file import pack, unpacked
from lewidi_plugin.models.text.vectors import normalised

MAX_TOKENS = 256

_TEXTS_AT_ONCE = 32

#: One text as the tokenizer gives it.
Tokens = dict[str, list[int]]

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
class BaseEncoder:
    """What fine-tuning starts from."""

    name: str
    folder: Path
    checksum: str
    #: As many as torch would use. Training lowers that to one for its linear models.
    threads: int


def _find(name: str) -> BaseEncoder:
    import torch

    folder = model_folder(name, TORCH_FILES, TORCH_WEIGHTS)
    checksum = weights_checksum(torch_weights(folder))
    base = BaseEncoder(name, folder, checksum, torch.get_num_threads())
    Network(base, fields=2, outputs=1).outputs(["a", "a b c"])
    return base


find_base_model = ModelLoader(
    "model to fine-tune",
    _find,
    advice="Set `finetune_from` to a text encoder such as BERT, on the hub or in a folder.",
)


class Network:
    def __init__(self, base: BaseEncoder, fields: int, outputs: int) -> None:
        import torch

        loaded = load_torch(base.folder, "AutoModel", MAX_TOKENS)
        self.base = base
        self._fields = fields
        self._tokenizer = loaded.tokenizer
        self._max_tokens = loaded.max_tokens
        self._lock = threading.Lock()
        self.device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self.encoder = loaded.model.float()
        # Most of the weights are in the table of words. Left as it is, it need not be stored.
        self.encoder.get_input_embeddings().requires_grad_(False)
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, outputs)
        for part in self.head.parameters():
            torch.nn.init.zeros_(part)
        self.modules = torch.nn.ModuleList([self.encoder, self.head]).to(self.device)

    def tokenise(self, texts: Sequence[str]) -> list[Tokens]:
        """Two fields are read together as a pair. Further ones join the second."""
        parts = min(self._fields, 2)
        by_field = zip(*(split_fields(text, parts) for text in texts), strict=True)
        columns = [list(map(normalised, column)) for column in by_field]
        with self._lock:
            tokens = self._tokenizer(*columns, truncation=True, max_length=self._max_tokens)
        return [dict(zip(tokens, row, strict=True)) for row in zip(*tokens.values(), strict=True)]

    def pooled(self, batch: Sequence[Tokens]) -> Any:
        """A tensor of texts × width: the mean of the last layer's token vectors."""
        inputs = self._tokenizer.pad(list(batch), return_tensors="pt").to(self.device)
        vectors = self.encoder(**inputs).last_hidden_state
        is_token = inputs["attention_mask"].unsqueeze(-1)
        return (vectors * is_token).sum(1) / is_token.sum(1)

    def embeddings(self, tokens: Sequence[Tokens]) -> Floats:
        """As `pooled`, for any number of texts, and as an array."""
        import torch

        shortest_first = np.argsort([len(one["input_ids"]) for one in tokens], kind="stable")
        found = np.zeros((len(tokens), self.head.in_features), dtype=np.float32)
        self.modules.eval()
        with torch.inference_mode():
            for start in range(0, len(tokens), _TEXTS_AT_ONCE):
                rows = shortest_first[start : start + _TEXTS_AT_ONCE]
                found[rows] = self.pooled([tokens[row] for row in rows]).cpu().numpy()
        return found

    def outputs(self, texts: Sequence[str]) -> Floats:
        """Texts × outputs."""
        weight, bias = (part.detach().cpu().numpy() for part in self.head.parameters())
        return np.asarray(self.embeddings(self.tokenise(texts)) @ weight.T + bias)

    def scale_outputs(self, factor: float) -> None:
        for part in self.head.parameters():
            part.data *= factor

    def stored(self) -> NDArray[np.uint8]:
        """The weights that were trained, in half precision, as the bytes of a model file."""
        header = {"base": self.base.name, "checksum": self.base.checksum, "fields": self._fields}
        weights = {name: own.detach().half().cpu().numpy() for name, own in self._trained.items()}
        return np.frombuffer(pack(header, weights), dtype=np.uint8)

    @classmethod
    def restored(cls, stored: NDArray[np.uint8], outputs: int) -> Self:
        import torch

        with unpacked(stored.tobytes()) as (header, weights):
            base = find_base_model(str(header["base"]))
            if base.checksum != header["checksum"]:
                raise ModelError(f"The model {base.name} has changed since training. Train again.")
            network = cls(base, max(int(header["fields"]), 1), outputs)
            for name, own in network._trained.items():
                own.data.copy_(torch.tensor(weights[name].reshape(own.shape)))
        return network

    @property
    def _trained(self) -> dict[str, Any]:
        # The pooler is not used, and holds random numbers if the base model has none.
        parameters = self.modules.named_parameters()
        return {name: own for name, own in parameters if own.requires_grad and "pooler" not in name}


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
