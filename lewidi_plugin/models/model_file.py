"""The model file: safetensors, with arrays and a JSON header. Nothing in it is pickled."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from lewidi_plugin.errors import InputError

FORMAT = 1

Arrays = dict[str, NDArray[Any]]


def pack(header: Mapping[str, Any], arrays: Arrays) -> bytes:
    text = json.dumps({"format": FORMAT, **header}, separators=(",", ":")).encode()
    parts = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    parts["header"] = np.frombuffer(text, dtype=np.uint8)
    return safetensors.numpy.save(parts | {"checksum": _checksum(parts)})


@contextmanager
def unpacked(stored: bytes) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """The header and the arrays. Whatever the block cannot make sense of is refused as damage."""
    try:
        arrays = safetensors.numpy.load(stored)
        header = json.loads(arrays["header"].tobytes())
        if header.pop("format") > FORMAT:
            raise InputError("A newer lewidi wrote this model. Upgrade to read it.")
        checksum = arrays.pop("checksum")
        if not np.array_equal(checksum, _checksum(arrays)):
            raise ValueError
        del arrays["header"]
        yield header, arrays
    except InputError:
        raise
    except (
        safetensors.SafetensorError,
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ):
        raise InputError(
            "This is no lewidi model, or it is damaged. Make one with `lewidi train`."
        ) from None


def _checksum(arrays: Arrays) -> NDArray[np.uint8]:
    checksum = hashlib.sha256()
    for name in sorted(arrays):
        checksum.update(f"{name} {arrays[name].dtype} {arrays[name].shape}".encode())
        checksum.update(arrays[name].tobytes())
    return np.frombuffer(checksum.digest(), dtype=np.uint8)
