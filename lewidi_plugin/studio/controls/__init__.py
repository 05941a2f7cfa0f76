"""The kinds of control that classify a task."""

from functools import cache
from importlib import import_module

from lewidi_plugin.studio.control_kind import ControlKind

#: Each is a module of this package that defines `KIND`. In Label Studio, the name is the control's
#: tag and the type of its results.
KIND_NAMES = (
    "choices",
    "rating",
    "number",
    "taxonomy",
    "pairwise",
)


@cache
def kind_named(name: str) -> ControlKind:
    kind: ControlKind = import_module(f"{__name__}.{name}").KIND
    return kind


@cache
def value_keys() -> dict[str, str]:
    """By kind, the key under which a result's value holds the answer."""
    return {name: kind_named(name).value_key or name for name in KIND_NAMES}
