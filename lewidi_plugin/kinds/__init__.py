"""The kinds of answer. All that is particular to one stands in its module, and nowhere else."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lewidi_plugin.kinds.kind import Kind

#: Each is a module of this package that defines `KIND`. Outputs list them in this order.
KIND_NAMES = (
    "choices",
    "spans",
    "rankings",
    "texts",
    "boxes",
    "ranges",
)


@cache
def kind_named(name: str) -> Kind:
    kind: Kind = import_module(f"{__name__}.{name}").KIND
    return kind


def all_kinds() -> list[Kind]:
    return list(map(kind_named, KIND_NAMES))


@cache
def kinds_with_tag(tag: str) -> list[Kind]:
    return [kind for kind in all_kinds() if tag in kind.tags]
