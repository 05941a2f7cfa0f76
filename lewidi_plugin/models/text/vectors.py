"""A model's output for many texts, computed once for each."""

import hashlib
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Protocol

import numpy as np

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.names import comparable
from lewidi_plugin.data.texts import encodable
from lewidi_plugin.logs import log

#: Far more than any model reads. The rest of a text is cut before it is tokenised.
MAX_CHARACTERS = 10_000
#: In a cache, the name of a model whose outputs are a chat model's replies begins with this.
CHAT_REPLIES = "chat:"

_TEXTS_AT_ONCE = 128
_STORED_TYPE = "<f4"
_SAVE_EVERY_SECONDS = 5
_STORED_AT_ONCE = 5_000


class VectorCache(Protocol):
    """A model's outputs, by the digest of the text."""

    def get(self, model: str, digests: Sequence[str]) -> dict[str, bytes]: ...

    def put(self, model: str, computed: Mapping[str, bytes]) -> None: ...


class MemoryCache:
    """Keeps what passes through it, in front of another cache if there is one."""

    def __init__(self, behind: VectorCache | None = None) -> None:
        self._behind = behind
        self._known: dict[str, dict[str, bytes]] = {}

    def get(self, model: str, digests: Sequence[str]) -> dict[str, bytes]:
        known = self._known.setdefault(model, {})
        if self._behind and (missing := [key for key in digests if key not in known]):
            known |= self._behind.get(model, missing)
        return {key: known[key] for key in digests if key in known}

    def put(self, model: str, computed: Mapping[str, bytes]) -> None:
        self._known.setdefault(model, {}).update(computed)
        if self._behind:
            self._behind.put(model, computed)


class OutOfTimeError(Exception):
    """What was computed so far is saved, so another call goes on from there."""


class TimedCache:
    """Stops the reading of new texts once its time is up."""

    def __init__(self, behind: VectorCache, seconds: float) -> None:
        self._behind = behind
        self._deadline = time.monotonic() + seconds

    def get(self, model: str, digests: Sequence[str]) -> dict[str, bytes]:
        return self._behind.get(model, digests)

    def put(self, model: str, computed: Mapping[str, bytes]) -> None:
        self._behind.put(model, computed)
        if time.monotonic() > self._deadline:
            raise OutOfTimeError


def normalised(text: str) -> str:
    return unicodedata.normalize("NFC", encodable(text[:MAX_CHARACTERS])).strip()


def digest(text: str) -> str:
    return hashlib.blake2b(normalised(text).encode(), digest_size=16).hexdigest()


def cached_vectors(
    model: str,
    compute: Callable[[list[str]], Iterable[Floats]],
    texts: Sequence[str],
    cache: VectorCache | None,
) -> Floats:
    """Texts × outputs. `model` names the function in the cache.

    `compute` gets texts of about the same length, so that batching them takes little padding.
    """
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(texts):
        rows_of[digest(text)].append(row)
    result = np.zeros(0, dtype=np.float32)
    # Each part is put in its place at once, so that no second copy of all vectors is held.
    text_of = {key: texts[rows[0]] for key, rows in rows_of.items()}
    for part in _stored_and_computed(model, compute, text_of, cache):
        for key, stored in part.items():
            vector = np.frombuffer(stored, _STORED_TYPE)
            if not len(result):
                result = np.empty((len(texts), len(vector)), dtype=np.float32)
            result[rows_of[key]] = vector
    return result


def _stored_and_computed(
    model: str,
    compute: Callable[[list[str]], Iterable[Floats]],
    text_of: Mapping[str, str],
    cache: VectorCache | None,
) -> Iterator[Mapping[str, bytes]]:
    digests = list(text_of)
    new_texts = {}
    for start in range(0, len(digests), _STORED_AT_ONCE):
        batch = digests[start : start + _STORED_AT_ONCE]
        known = cache.get(model, batch) if cache else {}
        new_texts.update({key: normalised(text_of[key]) for key in batch if key not in known})
        yield known

    shortest_first = sorted(new_texts, key=lambda key: len(new_texts[key]))
    unsaved = {}
    save_at = time.monotonic() + _SAVE_EVERY_SECONDS
    for start in range(0, len(shortest_first), _TEXTS_AT_ONCE):
        batch = shortest_first[start : start + _TEXTS_AT_ONCE]
        for key, vector in zip(batch, compute([new_texts[key] for key in batch]), strict=True):
            unsaved[key] = vector.astype(_STORED_TYPE).tobytes()
        done = start + len(batch)
        if time.monotonic() > save_at:
            log.info("%s has read %d of %d texts.", model.partition("@")[0], done, len(new_texts))
        elif done < len(new_texts) and len(unsaved) < _STORED_AT_ONCE:
            continue
        if cache:
            cache.put(model, unsaved)
        yield unsaved
        unsaved = {}
        save_at = time.monotonic() + _SAVE_EVERY_SECONDS


def text_keys(texts: Sequence[str]) -> list[str]:
    """Equal for texts that differ only in case and spacing, which splits must keep together."""
    return [digest(comparable(text[:MAX_CHARACTERS])) for text in texts]
