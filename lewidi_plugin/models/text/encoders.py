"""Sentence encoders: an ONNX model, a transformers model, or averaged word vectors.

Texts go through one at a time, so that an embedding does not depend on its batch.
"""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.models.hub import (
    TORCH_FILES,
    TORCH_WEIGHTS,
    ModelLoader,
    load_torch,
    model_folder,
    torch_weights,
    weights_checksum,
)
from lewidi_plugin.models.text.vectors import VectorCache, cached_vectors
from lewidi_plugin.settings import DEFAULT_ENCODER, NO_ENCODER

MAX_ENCODED_TOKENS = 256

_ONNX_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx")
_WORD_VECTOR_ENDINGS = (".bin", ".vec", ".bin.gz", ".vec.gz")
# Stored models only fit the embeddings that they were trained on.
_REVISIONS = {DEFAULT_ENCODER: "751bff37182d3f1213fa05d7196b954e230abad9"}
_LAYER_OUTPUT = re.compile(rb"/encoder/layer\.(\d+)/output/LayerNorm/Add_1_output_0")
_ONLY_ERRORS = 3
_LEAST_LENGTH = 1e-9
_ROWS_AT_ONCE = 5_000


class Encoder(ABC):
    def __init__(self, name: str, weights: Iterable[Path]) -> None:
        self.name = name
        self.checksum = weights_checksum(weights)
        self._shape = self._pooled("a").shape

    def encode(self, texts: Sequence[str], cache: VectorCache | None = None) -> Floats:
        """Texts × layers × width: the mean of each layer's token vectors, scaled to length 1.

        The first is the last layer, the usual sentence embedding.
        """
        flat = cached_vectors(
            f"{self.name}@{self.checksum}", partial(map, self._pooled), texts, cache
        )
        layers = flat.reshape(len(texts), *self._shape)
        for start in range(0, len(layers), _ROWS_AT_ONCE):
            part = layers[start : start + _ROWS_AT_ONCE]
            part /= np.maximum(np.linalg.norm(part, axis=2, keepdims=True), _LEAST_LENGTH)
        return layers

    @abstractmethod
    def _pooled(self, text: str) -> Floats:
        """Layers × width."""


def encoder_checksum(name: str) -> str:
    return "" if name == NO_ENCODER else load_encoder(name).checksum


def _early_layers(layers: int) -> list[int]:
    """The places of the layers a sixth and half of the way in. They keep wording, such as slurs,
    that the last one abstracts from."""
    return [layers // part - 1 for part in (6, 2) if layers >= part]


class _Onnx(Encoder):
    def __init__(self, name: str, folder: Path, weights: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_ENCODED_TOKENS)

        #: The runtime reads these in place, so they must live as long as it does.
        self._external_weights: list[object] = []
        graph = weights.read_bytes()
        inner_outputs = {int(found[1]): found[0] for found in _LAYER_OUTPUT.finditer(graph)}
        in_order = [inner_outputs[layer] for layer in sorted(inner_outputs)]
        # The last layer's output goes by another name, so there is one layer more than these.
        early = [in_order[place] for place in _early_layers(len(in_order) + 1)]

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = _ONLY_ERRORS
        # The graph is given as bytes, so the runtime cannot know where further weights are.
        beside = sorted(weights.parent.glob(f"{weights.name}?data*"))
        for path in beside:
            content = np.fromfile(path, dtype=np.uint8)
            self._external_weights.append(content)
            options.add_external_initializers_from_files_in_memory(
                [path.name], [content], [len(content)]
            )
        with_early_outputs = graph + b"".join(map(_as_graph_output, early))
        self._session = onnxruntime.InferenceSession(
            with_early_outputs, options, ["CPUExecutionProvider"]
        )
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._outputs = [
            self._session.get_outputs()[0].name,
            *(output.decode() for output in early),
        ]
        super().__init__(name, [weights, *beside])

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


def _as_graph_output(name: bytes) -> bytes:
    """`graph { output { name } }` as protobuf. Appended to a model, it merges into the graph."""

    def protobuf_field(field_number: int, content: bytes) -> bytes:
        length_delimited = 2
        return bytes([field_number << 3 | length_delimited, len(content)]) + content

    output = protobuf_field(1, name)
    graph = protobuf_field(12, output)
    return protobuf_field(7, graph)


class _Transformer(Encoder):
    def __init__(self, name: str, folder: Path) -> None:
        self._torch = load_torch(folder, "AutoModel", MAX_ENCODED_TOKENS)
        self._lock = threading.Lock()
        super().__init__(name, torch_weights(folder))

    def _pooled(self, text: str) -> Floats:
        import torch

        with self._lock, torch.inference_mode():
            inputs = self._torch.tokenizer(
                text, truncation=True, max_length=self._torch.max_tokens, return_tensors="pt"
            )
            _embeddings, *layers = self._torch.model(
                **inputs, output_hidden_states=True
            ).hidden_states
            chosen = [layers[-1], *(layers[place] for place in _early_layers(len(layers)))]
            return np.array(torch.cat(chosen).float().mean(1).numpy())


class _WordVectors(Encoder):
    """A fastText file. The binary form also has vectors for words that it has not seen."""

    def __init__(self, name: str) -> None:
        from gensim.models import KeyedVectors, fasttext

        # Resolved, as gensim would fetch anything that looks like a URL.
        path = Path(name).expanduser().resolve(strict=True)
        if ".bin" in path.suffixes:
            self._words = fasttext.load_facebook_vectors(str(path))
        else:
            self._words = KeyedVectors.load_word2vec_format(str(path))
        super().__init__(name, [path])

    def _pooled(self, text: str) -> Floats:
        known = self._words.key_to_index
        words = [word if word in known else word.lower() for word in re.findall(r"\w+", text)]
        found = [self._words[word] for word in words if word in self._words]
        mean: Floats = np.mean(found or [np.zeros(self._words.vector_size)], axis=0)
        return mean[None]


def _load(name: str) -> Encoder:
    if name.endswith(_WORD_VECTOR_ENDINGS):
        return _WordVectors(name)
    folder = model_folder(name, TORCH_FILES, _ONNX_WEIGHTS + TORCH_WEIGHTS, _REVISIONS.get(name))
    for weights in _ONNX_WEIGHTS:
        if (folder / weights).exists():
            return _Onnx(name, folder, folder / weights)
    return _Transformer(name, folder)


load_encoder = ModelLoader(
    "text encoder",
    _load,
    advice='Check the connection, or set `encoder` to a folder with a model, or to "tfidf".',
)
