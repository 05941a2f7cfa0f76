"""Finds a model's files, and keeps what has been loaded."""

import hashlib
import json
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from lewidi_plugin.errors import ModelError, first_line

RETRY_LOADING_SECONDS = 900

_TOKENIZER_FILES = (
    "*token*.json",
    "vocab.*",
    "merges.txt",
    "*.model",
    "*.spm",
    "bpe.codes",
    "dict.txt",
)
TORCH_FILES = ("config.json", *_TOKENIZER_FILES, "*.index.json")
TORCH_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")

Loaded = TypeVar("Loaded")


def model_folder(
    name: str, files: Sequence[str], weights: Sequence[str], revision: str | None = None
) -> Path:
    """A local folder, or a hub repository's `files` and the first of `weights` that it has.

    Nothing else is downloaded: repositories often hold optimiser states and duplicate weights.
    """
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    if name.startswith((".", "/", "~")):
        raise FileNotFoundError("there is no such folder")
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.errors import EntryNotFoundError

    # All files come from the commit that holds the config, as in transformers. A mirror of the hub
    # may name another one for the branch, and not serve it. An ONNX model needs no config.
    with suppress(EntryNotFoundError):
        revision = Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
    for pattern in weights:
        # A large ONNX model keeps its weights beside it, as in model.onnx_data.
        wanted = [*files, pattern, f"{pattern}?data*"]
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=wanted))
        if any(folder.glob(pattern)):
            return folder
    raise FileNotFoundError(f"it has no {' or '.join(weights)}")


def marks_tokens(folder: Path) -> bool:
    """A head for tokens has the shape of one for whole texts, so either would load as the other."""
    architectures = json.loads((folder / "config.json").read_bytes()).get("architectures") or ()
    return any(name.endswith("ForTokenClassification") for name in architectures)


def torch_weights(folder: Path) -> list[Path]:
    return [path for pattern in TORCH_WEIGHTS for path in folder.glob(pattern)]


def weights_checksum(files: Iterable[Path]) -> str:
    checksum = hashlib.sha256()
    for path in sorted(files):
        with path.open("rb") as file:
            checksum.update(hashlib.file_digest(file, "sha256").digest())
    return checksum.hexdigest()[:16]


@dataclass(frozen=True)
class TorchModel:
    model: Any
    tokenizer: Any
    max_tokens: int


def load_torch(folder: Path, auto_class: str, max_tokens: int) -> TorchModel:
    """With the transformers class of that name. No code in the folder runs."""
    import torch  # noqa: F401  Without it transformers imports, and fails later and less clearly.
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    local = {"local_files_only": True, "trust_remote_code": False}
    model, report = getattr(transformers, auto_class).from_pretrained(
        folder, weights_only=True, output_loading_info=True, **local
    )
    # transformers would fill them with random numbers. An encoder's pooler is not used.
    if any(not key.startswith("pooler.") for key in report["missing_keys"]):
        raise ValueError("it is not trained for this, as its weights lack a head or a layer")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **local)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("it has no vocabulary")
    positions = getattr(model.config, "max_position_embeddings", max_tokens)
    return TorchModel(model, tokenizer, min(max_tokens, positions, tokenizer.model_max_length))


@dataclass(frozen=True)
class _Failure:
    message: str
    retry_at: float


class ModelLoader(Generic[Loaded]):
    """Loads each model once. A failure is remembered for a while, so that nobody waits on it."""

    def __init__(self, kind: str, load: Callable[[str], Loaded], advice: str) -> None:
        self._kind = kind
        self._load = load
        self._advice = advice
        self._lock = threading.Lock()
        self._models: dict[str, Loaded] = {}
        self._failures: dict[str, _Failure] = {}

    def __call__(self, name: str) -> Loaded:
        if name not in self._models:
            with self._lock:
                # Another thread may have loaded it while this one waited.
                if name not in self._models:
                    self._models[name] = self._try_loading(name)
        return self._models[name]

    def _try_loading(self, name: str) -> Loaded:
        failure = self._failures.get(name)
        if failure and time.time() < failure.retry_at:
            raise ModelError(failure.message)
        try:
            return self._load(name)
        except Exception as error:  # The hub, the disk and the runtimes share no base.
            # The first wording is kept, as the hub's carries a new request id each time.
            message = failure.message if failure else self._explain(name, error)
            self._failures[name] = _Failure(message, time.time() + RETRY_LOADING_SECONDS)
            raise ModelError(message) from None

    def _explain(self, name: str, error: Exception) -> str:
        reason = _hub_refusal(error) or first_line(error)
        advice = self._advice
        if isinstance(error, ModuleNotFoundError):
            extra = "fasttext" if "gensim" in str(error) else "pretrained"
            advice = f'Add the extra: pip install ".[{extra}]" in a clone.'
        return f"Cannot load the {self._kind} {name}: {reason}. {advice}"


def _hub_refusal(error: BaseException | None) -> str | None:
    while error is not None:
        response = getattr(error, "response", None)
        if status := getattr(response, "status_code", None):
            return f"the model hub answered {status}"
        error = error.__cause__
    return None
