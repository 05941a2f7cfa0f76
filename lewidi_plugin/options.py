"""An option is a setting that can also be given as a flag, or as a keyword in Python.

Each is declared once, on its field in `settings.py`.
"""

import csv
import inspect
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

from lewidi_plugin.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])


class Form(Enum):
    """How a flag's value is written."""

    ONE = auto()
    SWITCH = auto()
    #: A,B,C
    COMMAS = auto()
    #: These are repeatable: A, then NAME=A, then NAME=A,B.
    EACH = auto()
    PAIRS = auto()
    GROUPS = auto()
    #: As `PAIRS`, where a name that comes again gets a list.
    ROLES = auto()


@dataclass(frozen=True)
class Option:
    help: str
    #: As in "--by FIELD". None if the command line has no flag for it.
    usage: str | None = None
    form: Form = Form.ONE

    @property
    def flag(self) -> str:
        return (self.usage or "").partition(" ")[0]

    @property
    def metavar(self) -> str | None:
        return (self.usage or "").partition(" ")[2] or None

    @property
    def is_repeatable(self) -> bool:
        return self.form in (Form.EACH, Form.PAIRS, Form.GROUPS, Form.ROLES)

    def parsed(self, given: Any) -> object:
        """The setting's value, from what the flag was given."""
        match self.form:
            case Form.COMMAS:
                return split_names(given)
            case Form.PAIRS:
                return self._values(given)
            case Form.GROUPS:
                return self.groups(given)
            case Form.ROLES:
                pairs = list(dict.fromkeys(map(self._pair, given)))
                lists = {role: [name for own, name in pairs if own == role] for role, _ in pairs}
                return {role: names if names[1:] else names[0] for role, names in lists.items()}
        return given

    def groups(self, given: Sequence[str]) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name, members in map(self._pair, given):
            groups.setdefault(name, []).extend(split_names(members))
        return groups

    def _values(self, given: Sequence[str]) -> dict[str, str]:
        values: dict[str, str] = {}
        for name, value in map(self._pair, given):
            if values.setdefault(name, value) != value:
                raise InputError(
                    f"{self.flag} gives {name!r} both {values[name]!r} and {value!r}. Give it one."
                )
        return values

    def _pair(self, given: str) -> tuple[str, str]:
        name, _, value = (part.strip() for part in given.partition("="))
        if not name or not value:
            raise InputError(f"Write {self.flag} as {self.metavar}.")
        return name, value


@dataclass(frozen=True, eq=False)
class Declared:
    """An option, with what its field says of it."""

    name: str
    option: Option
    default: object


def with_keywords(options: Iterable[Declared]) -> Callable[[Function], Function]:
    """Shows the options in place of a function's `**options`, in its signature and its
    docstring."""

    def shown(function: Function) -> Function:
        *own, _ = inspect.signature(function).parameters.values()
        lines = []
        for one in options:
            default = _IMMUTABLE.get(type(one.default), one.default)
            own.append(inspect.Parameter(one.name, inspect.Parameter.KEYWORD_ONLY, default=default))
            written = _IN_PYTHON[one.option.form]
            lines += [f"{one.name} : {written}, optional", f"    {one.option.help}"]
        function.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        function.__doc__ = (inspect.getdoc(function) or "").replace("**options", "\n".join(lines))
        return function

    return shown


_IMMUTABLE: dict[type, object] = {list: (), dict: None}
_IN_PYTHON = {
    Form.ONE: "one value",
    Form.SWITCH: "bool",
    Form.COMMAS: "list",
    Form.EACH: "list",
    Form.PAIRS: "dict",
    Form.GROUPS: "dict of lists",
    Form.ROLES: "dict",
}


def split_names(text: str) -> list[str]:
    """Names between commas. One that holds a comma goes in double quotes."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def joined_names(names: Sequence[str]) -> str:
    """As `split_names` reads them."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()


def flags_in(arguments: Sequence[str]) -> list[list[str]]:
    """Each flag with what follows it. Whatever stands before the first is a part of its own."""
    parts: list[list[str]] = [[]]
    for argument in arguments:
        if argument.startswith("--"):
            parts.append(argument.split("=", 1))
        else:
            parts[-1].append(argument)
    return parts


def amended(command: Sequence[str], added: Sequence[str]) -> list[str]:
    """With further flags, which take the place of those that said otherwise."""

    def subject(part: list[str]) -> tuple[str, ...]:
        flag, value, *_ = [*part, "", ""]
        if flag in ("--where", "--control"):
            return flag, value
        return (flag, value.partition("=")[0]) if flag == "--column" else (flag,)

    takes_a_value = {subject(part): len(part) > 1 for part in flags_in(added)[1:]}
    start, *parts = flags_in(command)
    kept = [
        part[1 + takes_a_value[subject(part)] :] if subject(part) in takes_a_value else part
        for part in parts
    ]
    return [*start, *(argument for part in kept for argument in part), *added]
