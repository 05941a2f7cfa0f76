"""The kinds of control that classify a task."""

from functools import cache
from importlib import import_module

from lewidi_plugin.studio.control_kind import ControlKind

#: Each is a module of this package that defines `KIND`. In Label Studio, the name is the control's
#: tag, the type of its results, and the key of their value.
KIND_NAMES = (
    "choices",
    "rating",
    "number",
    "taxonomy",
)


@cache
def kind_named(name: str) -> ControlKind:
    kind: ControlKind = import_module(f"{__name__}.{name}").KIND
    return kind
