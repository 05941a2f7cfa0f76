"""Learning with disagreements: agreement and soft labels in which every group has a voice."""

from importlib import import_module
from typing import TYPE_CHECKING

from lewidi_plugin.errors import InputError, LewidiError, LewidiWarning

if TYPE_CHECKING:
    from lewidi_plugin.data.votes import Votes
    from lewidi_plugin.kinds.analysis import Analysis
    from lewidi_plugin.kinds.choices.analysis import analyse
    from lewidi_plugin.readers.read_votes import read_votes
    from lewidi_plugin.stats.aggregation.dawid_skene import dawid_skene

__all__ = [
    "Analysis",
    "InputError",
    "LewidiError",
    "LewidiWarning",
    "Votes",
    "analyse",
    "dawid_skene",
    "read_votes",
]

# Imported on first use, so that the command line starts without numpy and pandas.
_HOMES = {
    "Analysis": "kinds.analysis",
    "Votes": "data.votes",
    "analyse": "kinds.choices.analysis",
    "dawid_skene": "stats.aggregation.dawid_skene",
    "read_votes": "readers.read_votes",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
