"""For the steps that make, or free, millions of objects."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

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


@cache
def usable_memory() -> int:
    """In bytes: the machine's, unless the container or the process may have less. 0 if unknown."""
    if sys.platform == "win32":
        return 0
    import resource

    caps = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    caps += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    with suppress(OSError, ValueError):
        caps.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(cap for cap in caps if cap > 0)


def release_freed_memory() -> None:
    """The allocator keeps freed memory for itself, where a large array cannot use it."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()
