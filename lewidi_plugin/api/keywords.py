"""Between the commands' flags and Python's keywords."""

import os
import re
import shlex
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from lewidi_plugin.data.names import cell_name
from lewidi_plugin.errors import InputError, LewidiError, LewidiWarning
from lewidi_plugin.options import Declared, Form
from lewidi_plugin.readers.sources import Input
from lewidi_plugin.settings import keywords_of

AnyPath = str | os.PathLike[str]
#: A data frame, a file or an exported folder, or several.
Sources = AnyPath | pd.DataFrame | Iterable[AnyPath | pd.DataFrame]

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

_VALUE = (
    r"'[^']*='?[^']*'|\w+!?=[^\s;]*[^\s.,;]|[A-Z]{2,}(?:\.\w+)?|\d+(?:\.\d+)?"
    r"|last|all|id|item|text|nominal|ordinal|interval|pretrained|cp1252|utf-16"
)
#: Flags in backticks, a flag in running text, or what is quoted and so is none of ours.
_FLAGS = re.compile(
    rf"`(--[^`]+)`|(?<![\w-])(--[a-z][a-z-]*(?: (?:{_VALUE})(?!\w))?|-o\b)|`[^`]*`|(?<!\w)'[^']*'"
)
_OTHER_NAMES = {"-o": "`write_labels`", "--plan": "`plans`"}


def in_keywords(message: str) -> str:
    """With keywords wherever it names flags."""

    def replaced(found: re.Match[str]) -> str:
        if not (flags := found[1] or found[2]):
            return found[0]
        if flags.split()[0] in _OTHER_NAMES:
            return _OTHER_NAMES[flags.split()[0]]
        arguments = shlex.split(flags)
        is_placeholder = found[2] and re.fullmatch(r"[A-Z]{2,}(\.\w+)?", arguments[-1])
        keywords = keywords_of(arguments[:1] if is_placeholder else arguments)
        written = ", ".join(
            name if own is None or is_placeholder else f"{name}={own!r}"
            for name, own in keywords.items()
        )
        return f"`{written}`"

    return _FLAGS.sub(replaced, message)


def speaks_python(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Its errors name keywords, and not flags."""

    @wraps(function)
    def translating(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        try:
            return function(*arguments, **keywords)
        except LewidiError as error:
            error.args = (in_keywords(str(error)),)
            raise

    return translating


def warn(messages: Iterable[str]) -> None:
    """In the name of whoever called a function that `speaks_python`."""
    for message in dict.fromkeys(messages):
        warnings.warn(in_keywords(message), LewidiWarning, stacklevel=4)


def inputs_of(sources: Sources | None) -> list[Input]:
    is_one = isinstance(sources, str | os.PathLike | pd.DataFrame)
    given: Any = [sources] if is_one else () if sources is None else sources
    if isinstance(given, list | tuple | set) or not hasattr(given, "__len__"):
        given = list(given) if isinstance(given, Iterable) else [given]
        if all(isinstance(one, str | os.PathLike | pd.DataFrame) for one in given):
            # A copy costs nothing until the caller changes theirs.
            return [
                one.copy(deep=False) if isinstance(one, pd.DataFrame) else Path(one).expanduser()
                for one in given
            ]
    raise InputError("Give a pandas DataFrame, a path, or a list of either.")


def settings_of(
    keywords: Mapping[str, Any], known: Sequence[Declared], function: str
) -> dict[str, Any]:
    """The options that were given, with numpy's and pandas' values as the names that they have."""
    forms = {one.name: one.option.form for one in known}
    for name in sorted(keywords.keys() - forms.keys()):
        similar = "".join(f". Did you mean {one!r}?" for one in get_close_matches(name, forms, n=1))
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}{similar}")
    return {
        name: _plain(name, own, forms[name]) for name, own in keywords.items() if own is not None
    }


def _plain(name: str, given: Any, form: Form) -> object:
    if form is Form.COMMAS and isinstance(given, str) and "," in given:
        raise InputError(f"Give the {name} as a list, not as the string {given!r}.")
    if form in (Form.COMMAS, Form.EACH):
        return names_of(given)
    if form in (Form.ONE, Form.SWITCH):
        is_a_label = name == "positive"
        return (
            cell_name(given)
            if is_a_label
            else given.item()
            if isinstance(given, np.generic)
            else given
        )
    if not hasattr(given, "items"):
        raise InputError(f"Give the {name} as a dict, not as {type(given).__name__}.")
    as_value = cell_name if form is Form.PAIRS else names_of
    return {cell_name(key): as_value(own) for key, own in given.items()}


def names_of(given: Any) -> list[str]:
    """One name will do for a list of them."""
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    return [cell_name(one) for one in (given if is_several else [given])]
