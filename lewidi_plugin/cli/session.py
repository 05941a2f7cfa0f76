"""Opens what a command works with, and closes it again."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lewidi_plugin.models.text.vectors import VectorCache
    from lewidi_plugin.settings import Environment
    from lewidi_plugin.store.store import Store
    from lewidi_plugin.studio.api.client import Studio


def environment() -> "Environment":
    from lewidi_plugin.settings import Environment

    return Environment.read()


def opened_store() -> "closing[Store]":
    from lewidi_plugin.store.store import Store

    return closing(Store(environment()))


@contextmanager
def studio_and_store() -> Iterator[tuple["Studio", "Store"]]:
    from lewidi_plugin.studio.api.client import Studio

    with Studio(environment()) as studio, opened_store() as store:
        yield studio, store


@contextmanager
def vector_cache() -> Iterator["VectorCache"]:
    from lewidi_plugin.models.text.vectors import MemoryCache

    with opened_store() as store:
        yield MemoryCache(store.vectors)
