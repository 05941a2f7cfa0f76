"""Sentence encoders: an ONNX model, a transformers model, or averaged word vectors.

Texts go through one at a time, so that an embedding does not depend on its batch.
"""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.errors import ModelError
from lewidi_plugin.models.hub import (
    TORCH_FILES,
    TORCH_WEIGHTS,
    ModelLoader,
    TorchModel,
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

    def by_token(self, text: str, tokens: Ints) -> Floats:
        """Tokens × width: the sum of the layers' vectors. It reads a text of any length."""
        return at_tokens(self._by_piece(text, tokens), tokens, self._shape[1])

    @abstractmethod
    def _pooled(self, text: str) -> Floats:
        """Layers × width."""

    @abstractmethod
    def _by_piece(self, text: str, tokens: Ints) -> Iterator[tuple[Ints, Floats]]:
        """For each window of the text, its pieces' offsets and vectors."""


def at_tokens(by_window: Iterable[tuple[Ints, Floats]], tokens: Ints, width: int) -> Floats:
    """For each token, the values of the piece in which it begins. Where windows overlap, each has
    the half that is nearer to its middle."""
    found, reached = np.zeros((len(tokens), width), np.float32), 0
    for offsets, values in by_window:
        # The marks for a window's start and end stand for no text.
        pieces = np.flatnonzero(offsets[:, 1] > offsets[:, 0])
        if len(pieces):
            start, ends = offsets[pieces[0], 0], np.maximum.accumulate(offsets[pieces, 1])
            own = slice(
                *tokens[:, 0].searchsorted([min((start + reached) // 2, reached), ends[-1]])
            )
            found[own] = values[pieces[ends.searchsorted(tokens[own, 0], "right")]]
            reached = ends[-1]
    return found


def windows(loaded: TorchModel, text: str) -> Iterator[tuple[Ints, dict[str, Any]]]:
    """The pieces' offsets and the model's inputs, for parts of the text that overlap."""
    import torch

    parts = loaded.tokenizer(
        text,
        truncation=True,
        max_length=loaded.max_tokens,
        stride=loaded.max_tokens // 8,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    names = [name for name in loaded.tokenizer.model_input_names if name in parts]
    for at, offsets in enumerate(parts["offset_mapping"]):
        yield np.array(offsets), {name: torch.tensor([parts[name][at]]) for name in names}


def require_same_encoder(name: str, checksum: str) -> None:
    if encoder_checksum(name) != checksum:
        raise ModelError(f"The encoder {name} has changed since training. Train again.")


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
        self._tokenizer.enable_truncation(MAX_ENCODED_TOKENS, stride=MAX_ENCODED_TOKENS // 8)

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
        means: Floats = self._layers(self._tokenizer.encode(text)).mean(axis=1)
        return means

    def _by_piece(self, text: str, tokens: Ints) -> Iterator[tuple[Ints, Floats]]:
        first = self._tokenizer.encode(text)
        for window in (first, *first.overflowing):
            yield np.array(window.offsets), self._layers(window).sum(axis=0)

    def _layers(self, tokens: Any) -> Floats:
        """Layers × pieces × width."""
        available = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        inputs = {name: np.array([available[name]], dtype=np.int64) for name in self._inputs}
        return np.concatenate(self._session.run(self._outputs, inputs))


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
        with self._lock:
            inputs = self._torch.tokenizer(
                text, truncation=True, max_length=self._torch.max_tokens, return_tensors="pt"
            )
            return np.array(self._layers(inputs).mean(1).numpy())

    def _by_piece(self, text: str, tokens: Ints) -> Iterator[tuple[Ints, Floats]]:
        with self._lock:
            for offsets, inputs in windows(self._torch, text):
                yield offsets, self._layers(inputs).sum(0).numpy()

    def _layers(self, inputs: Any) -> Any:
        """A tensor of layers × pieces × width."""
        import torch

        with torch.inference_mode():
            _embeddings, *layers = self._torch.model(
                **inputs, output_hidden_states=True
            ).hidden_states
            return torch.cat(
                [layers[-1], *(layers[at] for at in _early_layers(len(layers)))]
            ).float()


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

    def _by_piece(self, text: str, tokens: Ints) -> Iterator[tuple[Ints, Floats]]:
        yield tokens, np.array([self._pooled(text[start:end])[0] for start, end in tokens])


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
