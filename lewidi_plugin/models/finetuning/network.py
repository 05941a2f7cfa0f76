"""An encoder with a linear layer on the mean of its tokens, and its stored form."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.texts import split_fields
from lewidi_plugin.errors import ModelError
from lewidi_plugin.models.hub import (
    TORCH_FILES,
    TORCH_WEIGHTS,
    ModelLoader,
    load_torch,
    model_folder,
    torch_weights,
    weights_checksum,
)
from lewidi_plugin.models.model_file import pack, unpacked
from lewidi_plugin.models.text.vectors import normalised

MAX_TOKENS = 256

_TEXTS_AT_ONCE = 32

#: One text as the tokenizer gives it.
Tokens = dict[str, list[int]]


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
