"""Sentence encoders: an ONNX model, a transformers model, or averaged word vectors.

Texts go through one at a time, so that an embedding does not depend on its batch.
"""

import hashlib
import re
import threading
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.models.hub import TORCH_FILES, TORCH_WEIGHTS, Loaded, load_torch, model_folder
from lewidi_plugin.models.text.vectors import VectorCache, vectors
from lewidi_plugin.settings import DEFAULT_ENCODER, NO_ENCODER

MAX_TOKENS = 256

_ONNX_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx")
_WORD_VECTORS = (".bin", ".vec", ".bin.gz", ".vec.gz")
# Stored models only fit the embeddings that they were trained on.
_REVISIONS = {DEFAULT_ENCODER: "751bff37182d3f1213fa05d7196b954e230abad9"}
_LAYER_OUTPUT = re.compile(rb"/encoder/layer\.(\d+)/output/LayerNorm/Add_1_output_0")

T = TypeVar("T")


class Encoder:
    def __init__(self, name: str, weights: Iterable[Path]) -> None:
        checksum = hashlib.sha256()
        for path in sorted(weights):
            with path.open("rb") as file:
                checksum.update(hashlib.file_digest(file, "sha256").digest())
        self.name, self.checksum = name, checksum.hexdigest()[:16]
        self._shape = self._pooled("a").shape

    def encode(self, texts: Sequence[str], cache: VectorCache | None = None) -> Floats:
        """Texts × layers × width: the mean of each layer's token vectors, scaled to length 1.

        The first is the last layer, the usual sentence embedding.
        """
        found = vectors(f"{self.name}@{self.checksum}", partial(map, self._pooled), texts, cache)
        layers = found.reshape(len(texts), *self._shape)
        unit: Floats = layers / np.maximum(np.linalg.norm(layers, axis=2, keepdims=True), 1e-9)
        return unit

    def _pooled(self, text: str) -> Floats:
        raise NotImplementedError


def _early(layers: Sequence[T]) -> list[T]:
    """Two earlier layers. They keep wording, such as slurs, that the last one abstracts from."""
    return [layers[len(layers) // part - 1] for part in (6, 2) if len(layers) >= part]


class _Onnx(Encoder):
    def __init__(self, name: str, folder: Path, weights: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        graph = weights.read_bytes()
        layers = {int(found[1]): found[0] for found in _LAYER_OUTPUT.finditer(graph)}
        # The last layer's output goes by another name.
        early = _early([*(layers[number] for number in sorted(layers)), b""])
        self._session = onnxruntime.InferenceSession(
            graph + b"".join(map(_as_output, early)), options, ["CPUExecutionProvider"]
        )
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name, *(n.decode() for n in early)]
        super().__init__(name, [weights])

    def _pooled(self, text: str) -> Floats:
        tokens = self._tokenizer.encode(text)
        available = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        inputs = {name: np.array([available[name]], dtype=np.int64) for name in self._inputs}
        means: Floats = np.concatenate(self._session.run(self._outputs, inputs)).mean(axis=1)
        return means


def _as_output(name: bytes) -> bytes:
    """`graph { output { name } }` as protobuf. Appended to a model, it merges into the graph."""
    for field in (1, 12, 7):
        name = bytes([field << 3 | 2, len(name)]) + name
    return name


class _Transformer(Encoder):
    def __init__(self, name: str, folder: Path) -> None:
        self._model, self._tokenizer, limit = load_torch(folder, "AutoModel")
        self._max_tokens, self._lock = min(limit, MAX_TOKENS), threading.Lock()
        super().__init__(name, (path for kind in TORCH_WEIGHTS for path in folder.glob(kind)))

    def _pooled(self, text: str) -> Floats:
        import torch

        with self._lock, torch.inference_mode():
            inputs = self._tokenizer(
                text, truncation=True, max_length=self._max_tokens, return_tensors="pt"
            )
            layers = self._model(**inputs, output_hidden_states=True).hidden_states[1:]
            return np.array(torch.cat([layers[-1], *_early(layers)]).float().mean(1).numpy())


class _WordVectors(Encoder):
    """A fastText file. The binary form also has vectors for words that it has not seen."""

    def __init__(self, name: str) -> None:
        from gensim.models import KeyedVectors, fasttext

        # Resolved, as gensim would fetch anything that looks like a URL.
        path = Path(name).expanduser().resolve(strict=True)
        binary = ".bin" in path.suffixes
        load = fasttext.load_facebook_vectors if binary else KeyedVectors.load_word2vec_format
        self._words = load(str(path))
        super().__init__(name, [path])

    def _pooled(self, text: str) -> Floats:
        known = self._words.key_to_index
        words = (w if w in known else w.lower() for w in re.findall(r"\w+", text))
        found = [self._words[word] for word in words if word in self._words]
        mean: Floats = np.mean(found or [np.zeros(self._words.vector_size)], axis=0)
        return mean[None]


def _load(name: str) -> Encoder:
    if name.endswith(_WORD_VECTORS):
        return _WordVectors(name)
    folder = model_folder(name, TORCH_FILES, _ONNX_WEIGHTS + TORCH_WEIGHTS, _REVISIONS.get(name))
    weights = next((folder / w for w in _ONNX_WEIGHTS if (folder / w).exists()), None)
    return _Onnx(name, folder, weights) if weights else _Transformer(name, folder)


load_encoder = Loaded(
    "text encoder",
    _load,
    'Check the connection, or set `encoder` to a folder with a model, or to "tfidf".',
)


def encoder_checksum(name: str) -> str:
    return "" if name == NO_ENCODER else load_encoder(name).checksum
