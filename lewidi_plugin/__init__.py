"""Learning with disagreements: agreement and soft labels in which every group has a voice."""

from importlib import import_module
from typing import TYPE_CHECKING

from lewidi_plugin.errors import InputError, LewidiError, LewidiWarning

if TYPE_CHECKING:
    from lewidi_plugin.api.analysis import Analysis, analyse
    from lewidi_plugin.api.example import example_votes
    from lewidi_plugin.api.model import Model, load_model
    from lewidi_plugin.api.plan import Plan
    from lewidi_plugin.api.score import Score
    from lewidi_plugin.api.study import Study, load
    from lewidi_plugin.api.votes import read_votes
    from lewidi_plugin.data.votes import Votes
    from lewidi_plugin.stats.aggregation.dawid_skene import dawid_skene

__all__ = [
    "Analysis",
    "InputError",
    "LewidiError",
    "LewidiWarning",
    "Model",
    "Plan",
    "Score",
    "Study",
    "Votes",
    "analyse",
    "dawid_skene",
    "example_votes",
    "load",
    "load_model",
    "read_votes",
]

# Imported on first use, so that the command line starts without numpy and pandas.
_HOMES = {
    "Analysis": "api.analysis",
    "Model": "api.model",
    "Plan": "api.plan",
    "Score": "api.score",
    "Study": "api.study",
    "Votes": "data.votes",
    "analyse": "api.analysis",
    "dawid_skene": "stats.aggregation.dawid_skene",
    "example_votes": "api.example",
    "load": "api.study",
    "load_model": "api.model",
    "read_votes": "api.votes",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
