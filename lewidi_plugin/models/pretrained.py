"""A ready text classifier, acting as an annotator."""

import hashlib
import os
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from lewidi_plugin.arrays import MISSING, Floats, shares
from lewidi_plugin.errors import ModelError, listing
from lewidi_plugin.labels import Spelling, fold
from lewidi_plugin.models.hub import Loaded, model_folder
from lewidi_plugin.models.masking import mask
from lewidi_plugin.models.vectors import MAX_CHARACTERS, VectorCache, vectors
from lewidi_plugin.settings import Settings

REGARD_MODEL = "sasha/regardv3"
REGARD_LABELS = frozenset({"negative", "neutral", "positive", "other"})
MAX_TOKENS = 512

_FILES = ("config.json", "*token*.json", "vocab.*", "merges.txt", "*.model", "*.index.json")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


class Classifier:
    def __init__(self, name: str) -> None:
        self._folder = folder = model_folder(name, _FILES, _WEIGHTS)
        import torch
        import transformers

        # The other cores are left to Label Studio. Threads that compete for one are very slow.
        torch.set_num_threads(max(1, (os.cpu_count() or 1) // 2))
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        local = {"local_files_only": True, "trust_remote_code": False}
        self._model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
            folder, weights_only=True, output_loading_info=True, **local
        )
        if report["missing_keys"]:
            # transformers would fill them with random numbers.
            raise ValueError("it is no trained classifier, as its weights lack a head")
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **local)
        if len(self._tokenizer) <= len(self._tokenizer.all_special_ids):
            raise ValueError("it has no vocabulary")
        config = self._model.config
        self.name = name
        self.labels = [str(config.id2label[n]) for n in range(config.num_labels)]
        self._max_tokens = min(MAX_TOKENS, getattr(config, "max_position_embeddings", MAX_TOKENS))
        self._lock = threading.Lock()

    @cached_property
    def version(self) -> str:
        """Changes when the files do, so that cached outputs are not taken for the new model's."""
        files = (path for pattern in (*_FILES, *_WEIGHTS) for path in self._folder.glob(pattern))
        stamps = sorted((path.name, path.stat().st_size, path.stat().st_mtime) for path in files)
        return f"{self.name}@{hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]}"

    def probabilities(self, text: str) -> Floats:
        import torch

        with self._lock, torch.inference_mode():
            inputs = self._tokenizer(
                text, truncation=True, max_length=self._max_tokens, return_tensors="pt"
            )
            return np.array(self._model(**inputs).logits[0].float().softmax(-1).tolist())


load_classifier = Loaded(
    "pretrained model",
    Classifier,
    'Set `pretrained` to another classifier, to a folder that holds it, or to "none".',
)


class Pretrained(BaseModel):
    """Which classifier answers a control, and how its labels become the control's."""

    model_config = ConfigDict(frozen=True)

    name: str
    labels: tuple[str, ...]
    label_map: Mapping[str, str] = {}
    mask_terms: tuple[str, ...] = ()

    @classmethod
    def chosen(cls, settings: Settings, labels: Sequence[str]) -> Self | None:
        name = settings.pretrained
        if name is None and {fold(label) for label in labels} == REGARD_LABELS:
            name = REGARD_MODEL
        if name is None or name.lower() == "none":
            return None
        terms = tuple(settings.mask_terms)
        return cls(name=name, labels=tuple(labels), label_map=settings.label_map, mask_terms=terms)

    def load(self) -> Floats:
        """Load the classifier, and return the matrix from its labels to ours."""
        theirs = load_classifier(self.name).labels
        renamed = {fold(label): ours for label, ours in self.label_map.items()}
        codes = [Spelling(self.labels).code(renamed.get(fold(label), label)) for label in theirs]
        if unmatched := [t for t, code in zip(theirs, codes, strict=True) if code == MISSING]:
            raise ModelError(
                f"The pretrained model {self.name} gives {listing(unmatched)}, which is not among "
                f"{listing(self.labels)}. Map each of its labels to one of those in `label_map`."
            )
        return np.eye(len(self.labels))[codes]

    def predict(self, texts: Sequence[str], cache: VectorCache | None = None) -> Floats:
        """Texts × labels."""
        to_ours, classifier = self.load(), load_classifier(self.name)
        masked = [mask(text[:MAX_CHARACTERS], self.mask_terms) for text in texts]
        theirs = vectors(classifier.version, classifier.probabilities, masked, cache)
        return shares(theirs.reshape(len(texts), len(to_ours)) @ to_ours)

    def label(
        self, items: Sequence[str], texts: Sequence[str], cache: VectorCache | None = None
    ) -> dict[str, str]:
        """Its vote on each item that has a text."""
        readable = {item: text for item, text in zip(items, texts, strict=True) if text.strip()}
        codes = self.predict(list(readable.values()), cache).argmax(axis=1)
        return {item: self.labels[code] for item, code in zip(readable, codes, strict=True)}
