"""For the steps that make, or free, millions of objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa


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


def release_freed_memory() -> None:
    """The allocator keeps freed memory for itself, where a large array cannot use it."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()
