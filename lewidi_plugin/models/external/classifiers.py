"""Ready models from the hub or a folder: text classifiers, and NLI models for zero-shot use."""

import hashlib
import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import special

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.models.hub import TORCH_FILES, TORCH_WEIGHTS, load_torch, model_folder

MAX_TOKENS = 512

_TOKENS_AT_ONCE = 768


class Classifier:
    def __init__(self, name: str) -> None:
        self._folder = model_folder(name, TORCH_FILES, TORCH_WEIGHTS)
        self._model, self._tokenizer, limit = load_torch(
            self._folder, "AutoModelForSequenceClassification"
        )
        config = self._model.config
        self.name = name
        self.labels = tuple(str(config.id2label[n]) for n in range(config.num_labels))
        self._max_tokens, self._lock = min(limit, MAX_TOKENS), threading.Lock()
        self._pads = None not in (self._tokenizer.pad_token_id, config.pad_token_id)

    @cached_property
    def version(self) -> str:
        """Changes when the files do, so that cached outputs are not taken for the new model's."""
        files = (path for kind in TORCH_FILES + TORCH_WEIGHTS for path in self._folder.glob(kind))
        stamps = sorted((path.name, path.stat().st_size, path.stat().st_mtime) for path in files)
        return f"{self.name}@{hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]}"

    @cached_property
    def entailment(self) -> int | None:
        """The code of the label "entailment", if this is an NLI model."""
        return next((n for n, k in enumerate(self.labels) if k.lower() == "entailment"), None)

    def probabilities(self, texts: Sequence[str]) -> Floats:
        found: Floats = special.softmax(self._logits(texts), axis=1)
        return found

    def zero_shot(self, texts: Sequence[str], hypotheses: Sequence[str], multiple: bool) -> Floats:
        """Texts × hypotheses, by how far each text entails each (Yin, Hay and Roth, 2019)."""
        premises = [text for text in texts for _ in hypotheses]
        logits = self._logits(premises, list(hypotheses) * len(texts))
        entailed = logits[:, self.entailment].reshape(len(texts), -1)
        opposite = logits[:, -1 if self.entailment == 0 else 0].reshape(len(texts), -1)
        found: Floats = (
            special.expit(entailed - opposite) if multiple else special.softmax(entailed, axis=1)
        )
        return found

    def _logits(self, texts: Sequence[str], seconds: Sequence[str] | None = None) -> Floats:
        """Texts of equal length go through together, which keeps the cores busy without padding."""
        import torch

        logits = np.zeros((len(texts), len(self.labels)))
        with self._lock:
            tokens = self._tokenizer(texts, seconds, truncation=True, max_length=self._max_tokens)
        waiting = sorted(range(len(texts)), key=lambda row: -len(tokens["input_ids"][row]))
        while waiting:
            size = _TOKENS_AT_ONCE // len(tokens["input_ids"][waiting[0]]) if self._pads else 1
            rows, waiting = waiting[: max(size, 1)], waiting[max(size, 1) :]
            batch = {name: [values[row] for row in rows] for name, values in tokens.items()}
            with self._lock, torch.inference_mode():
                inputs = self._tokenizer.pad(batch, padding=self._pads, return_tensors="pt")
                logits[rows] = self._model(**inputs).logits.float().numpy()
        return logits
