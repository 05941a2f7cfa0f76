"""Ready models from the hub or a folder: text classifiers, and NLI models for zero-shot use."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.models.hub import TORCH_FILES, TORCH_WEIGHTS, load_torch, model_folder
from lewidi_plugin.models.linear.regression import probabilities

MAX_CLASSIFIED_TOKENS = 512

_TOKENS_AT_ONCE = 768


class Classifier:
    def __init__(self, name: str) -> None:
        self.name = name
        self._folder = model_folder(name, TORCH_FILES, TORCH_WEIGHTS)
        self._torch = load_torch(
            self._folder, "AutoModelForSequenceClassification", MAX_CLASSIFIED_TOKENS
        )
        self._lock = threading.Lock()
        config = self._torch.model.config
        if config.problem_type == "regression":
            raise ValueError("it predicts a number, and no label")
        self.labels = tuple(str(config.id2label[code]) for code in range(config.num_labels))
        #: Whether each label has a probability of its own, as transformers' pipeline has it.
        self.is_multi_label = (
            config.problem_type == "multi_label_classification" or config.num_labels == 1
        )
        self._can_pad = None not in (self._torch.tokenizer.pad_token_id, config.pad_token_id)

    @cached_property
    def version(self) -> str:
        """Changes when the files do, so that cached outputs are not taken for the new model's."""
        files = [
            path for pattern in TORCH_FILES + TORCH_WEIGHTS for path in self._folder.glob(pattern)
        ]
        stamps = sorted((path.name, path.stat().st_size, path.stat().st_mtime) for path in files)
        version = f"{self.name}@{hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]}"
        return f"{version} sigmoid" if self.is_multi_label else version

    @cached_property
    def entailment(self) -> int | None:
        """The code of the label "entailment", if this is an NLI model."""
        labels = [label.lower() for label in self.labels]
        return labels.index("entailment") if "entailment" in labels else None

    def probabilities(self, texts: Sequence[str]) -> Floats:
        return probabilities(self._logits(texts), multiple=self.is_multi_label)

    def zero_shot(self, texts: Sequence[str], hypotheses: Sequence[str], multiple: bool) -> Floats:
        """Texts × hypotheses, by how far each text entails each (Yin, Hay and Roth, 2019)."""
        premises = [text for text in texts for _ in hypotheses]
        logits = self._logits(premises, list(hypotheses) * len(texts))
        entailed = logits[:, self.entailment].reshape(len(texts), -1)
        if not multiple:
            return np.asarray(scipy.special.softmax(entailed, axis=1))
        # Contradiction stands at the other end of the labels.
        contradiction = -1 if self.entailment == 0 else 0
        contradicted = logits[:, contradiction].reshape(len(texts), -1)
        return np.asarray(scipy.special.expit(entailed - contradicted))

    def _logits(self, texts: Sequence[str], second_texts: Sequence[str] | None = None) -> Floats:
        import torch

        tokenizer = self._torch.tokenizer
        logits = np.zeros((len(texts), len(self.labels)))
        with self._lock:
            tokens = tokenizer(
                texts, second_texts, truncation=True, max_length=self._torch.max_tokens
            )
        for rows in self._batches([len(ids) for ids in tokens["input_ids"]]):
            batch = {name: [values[row] for row in rows] for name, values in tokens.items()}
            with self._lock, torch.inference_mode():
                inputs = tokenizer.pad(batch, padding=self._can_pad, return_tensors="pt")
                logits[rows] = self._torch.model(**inputs).logits.float().numpy()
        return logits

    def _batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """Texts of like length go through together, which keeps the cores busy without padding."""
        longest_first = sorted(range(len(lengths)), key=lambda row: -lengths[row])
        start = 0
        while start < len(longest_first):
            fitting = _TOKENS_AT_ONCE // lengths[longest_first[start]] if self._can_pad else 1
            end = start + max(fitting, 1)
            yield longest_first[start:end]
            start = end
