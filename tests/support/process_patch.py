"""Injects a fault into every process that loads it as its `sitecustomize`."""

import os
import signal
import time
from importlib import import_module
from pathlib import Path


def patch(module, method, afterwards):
    class_name, name = method.split(".")
    owner = getattr(import_module(f"lewidi_plugin.{module}"), class_name)
    original = getattr(owner, name)

    def patched(*arguments, **options):
        result = original(*arguments, **options)
        afterwards()
        return result

    setattr(owner, name, patched)


def die():
    Path("killed").touch()
    os.kill(os.getpid(), signal.SIGKILL)


def shorten_slices():
    """Each round then writes one task or so."""
    import_module("lewidi_plugin.project.sync.apply").SLICE_SECONDS = 0.01


def wait_for_file(name):
    Path("waiting").touch()
    while not Path(name).exists():
        time.sleep(0.05)
