"""A model's output for many texts, computed once for each."""

import hashlib
import time
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np

from lewidi_plugin.arrays import Floats
from lewidi_plugin.logs import log

#: Far more than any model reads. The rest of a text is cut before it is tokenised.
MAX_CHARACTERS = 10_000

_SAVE_EVERY_SECONDS = 10


class VectorCache(Protocol):
    def get(self, model: str, digests: Sequence[str]) -> dict[str, bytes]: ...

    def put(self, model: str, computed: Mapping[str, bytes]) -> None: ...


def normalised(text: str) -> str:
    return unicodedata.normalize(
        "NFC", text[:MAX_CHARACTERS].encode(errors="replace").decode()
    ).strip()


def digest(text: str) -> str:
    return hashlib.blake2b(normalised(text).encode(), digest_size=16).hexdigest()


def vectors(
    model: str, compute: Callable[[str], Floats], texts: Sequence[str], cache: VectorCache | None
) -> Floats:
    """Texts × outputs. `model` names the function in the cache.

    Texts go through one at a time, because a quantised model's output depends on its batch.
    """
    digests = [digest(text) for text in texts]
    known = cache.get(model, digests) if cache else {}
    wanted = {key: text for key, text in zip(digests, texts, strict=True) if key not in known}
    unsaved, save_at = {}, time.monotonic() + _SAVE_EVERY_SECONDS
    for done, (key, text) in enumerate(wanted.items(), start=1):
        known[key] = unsaved[key] = compute(normalised(text)).astype("<f4").tobytes()
        if cache and done == len(wanted):
            cache.put(model, unsaved)
        elif time.monotonic() > save_at:
            log.info("%s has read %d of %d texts.", model.partition("@")[0], done, len(wanted))
            if cache:
                cache.put(model, unsaved)
            unsaved, save_at = {}, time.monotonic() + _SAVE_EVERY_SECONDS
    return np.array([np.frombuffer(known[key], "<f4") for key in digests], dtype=float)
