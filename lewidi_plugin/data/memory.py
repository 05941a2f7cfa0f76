"""For the steps that make, or free, millions of objects."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

#: With fewer, giving memory back is not worth its time.
_MANY_ITEMS = 20_000


@contextmanager
def without_collection() -> Iterator[None]:
    """For building many objects that all live on: looking for cycles would double the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def make_room(items: int) -> None:
    """Give back freed memory, which the allocators keep where a large array cannot use it."""
    if items < _MANY_ITEMS:
        return
    # This also empties Python's lists of spare objects, each of which can hold on to a megabyte.
    gc.collect()
    pa.default_memory_pool().release_unused()
    # Of the C libraries, only glibc has this.
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
