"""Sentence embeddings from an ONNX model."""

import hashlib
from collections.abc import Sequence

import numpy as np

from lewidi_plugin.arrays import Floats
from lewidi_plugin.models.hub import Loaded, model_folder
from lewidi_plugin.models.vectors import VectorCache, vectors
from lewidi_plugin.settings import DEFAULT_ENCODER

MAX_TOKENS = 256

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx")
# Stored ensembles only fit the embeddings that they were trained on.
_REVISIONS = {DEFAULT_ENCODER: "751bff37182d3f1213fa05d7196b954e230abad9"}


class Encoder:
    def __init__(self, name: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        folder = model_folder(name, ["tokenizer.json"], _WEIGHTS, _REVISIONS.get(name))
        weights = next(
            (folder / w for w in _WEIGHTS if (folder / w).exists()), folder / _WEIGHTS[0]
        )
        with weights.open("rb") as file:
            self.checksum = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        self.name = name
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]

    def encode(self, texts: Sequence[str], cache: VectorCache | None = None) -> Floats:
        """The mean of each text's token vectors, scaled to length 1."""
        return vectors(f"{self.name}@{self.checksum}", self._encode, texts, cache)

    def _encode(self, text: str) -> Floats:
        tokens = self._tokenizer.encode(text)
        available = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        inputs = {name: np.array([available[name]], dtype=np.int64) for name in self._inputs}
        mean: Floats = self._session.run(None, inputs)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)


load_encoder = Loaded(
    "text encoder",
    Encoder,
    "Check the connection, or set `encoder` to a folder with an ONNX model.",
)
