"""A control's labels: their names, their order and the values that they stand for."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats
from lewidi_plugin.errors import InputError, listing

Scale = Literal["nominal", "ordinal", "interval", "ratio"]

#: One person's answer: a label's name, or the options that they ticked.
Answer = str | frozenset[str]

MAX_LABELS = 5_000

# A comma before exactly three digits could as well separate thousands.
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+|\d+,(?!\d{3}$)\d+)([eE][+-]?\d{1,2})?", re.ASCII)


@dataclass(frozen=True)
class LabelSet:
    """The table that a vote's label code indexes."""

    names: tuple[str, ...]
    #: The name itself on a nominal scale, a number on an ordered one, or a set of options.
    values: tuple[str | float | frozenset[str], ...]
    scale: Scale = "nominal"
    #: What can be ticked, if the control is a multiple choice.
    options: tuple[str, ...] | None = None
    #: Whether a config or the caller gave the labels. Otherwise they are those seen.
    declared: bool = False

    @property
    def numbers(self) -> Floats:
        return np.array(self.values, dtype=float)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of every soft label: the labels, or a multiple choice's options."""
        return self.names if self.options is None else self.options

    @property
    def outcomes(self) -> Floats:
        """Labels × columns: the soft label that one vote stands for."""
        if self.options is None:
            return np.eye(len(self.names))
        ticks = [[isinstance(v, frozenset) and o in v for o in self.options] for v in self.values]
        return np.array(ticks, dtype=float).reshape(len(self.values), len(self.options))

    @property
    def possible(self) -> float:
        """How many different answers a person could give."""
        return len(self.names) if self.options is None else 2.0 ** min(len(self.options), 64)

    def codes(self, answers: Iterable[Answer]) -> list[int]:
        """The code of each answer, or MISSING where it is no label."""
        code_of: dict[object, int] = {value: code for code, value in enumerate(self.values)}
        if self.options is not None:
            return [code_of.get(ticked, MISSING) for ticked in _as_sets(answers, self.options)]
        spelling = Spelling(self.names)
        numeric = self.values == tuple(map(as_number, self.names))

        def code(name: str) -> int:
            return code_of.get(as_number(name), MISSING) if numeric else spelling.code(name)

        return [code(answer) if isinstance(answer, str) else MISSING for answer in answers]


def build_label_set(
    seen: Sequence[Answer], declared: Sequence[str] | None, scale: Scale, multiple: bool
) -> LabelSet:
    """The declared labels, or else those among the distinct answers `seen`."""
    if scale not in get_args(Scale):
        raise InputError(f"The scale must be one of {listing(get_args(Scale))}, not {scale!r}.")
    if declared is not None and len(set(declared)) < len(declared):
        raise InputError(f"A label is listed twice among {listing(declared)}. List each once.")
    if max(len(seen), len(declared or ())) > MAX_LABELS:
        raise InputError(
            f"There are more than {MAX_LABELS:,} different labels. "
            "Check that this is not free text; if these are measurements, round them."
        )
    if multiple:
        if scale != "nominal":
            raise InputError("A multiple choice has no order. Leave its scale nominal.")
        return _of_sets(seen, declared)
    names = tuple(declared or natural_order(a for a in seen if isinstance(a, str)))
    if scale == "nominal":
        return LabelSet(names, names, scale, declared=bool(declared))
    words = [name for name in names if as_number(name) is None]
    by_size = natural_order(names)
    if scale == "ordinal" and declared and (words or list(names) not in (by_size, by_size[::-1])):
        return LabelSet(names, tuple(n + 1.0 for n in range(len(names))), scale, declared=True)
    if not words:
        return _of_numbers(names, scale, bool(declared))
    raise InputError(
        f"The {scale} scale needs numbers, and these labels are not: {listing(words)}. "
        "Correct them, or give the labels in order with --labels and use the ordinal scale."
    )


def _of_numbers(names: Sequence[str], scale: Scale, declared: bool) -> LabelSet:
    # On an ordered scale 4 and 4.0 are one label, under its shortest spelling.
    shortest_last = sorted(names, key=lambda name: (len(name), name), reverse=True)
    name_of = {n: name for name in shortest_last if (n := as_number(name)) is not None}
    values = tuple(sorted(name_of))
    if scale == "ratio" and values and values[0] < 0:
        raise InputError("The ratio scale has no negative numbers. Use the interval scale.")
    return LabelSet(tuple(name_of[value] for value in values), values, scale, declared=declared)


def _of_sets(seen: Sequence[Answer], declared: Sequence[str] | None) -> LabelSet:
    options = tuple(declared or natural_order(option for a in seen for option in _ticked(a)))
    order = {option: place for place, option in enumerate(options)}
    distinct = {ticked for ticked in _as_sets(seen, options) if ticked is not None}
    coded = sorted(sorted(order[option] for option in ticked) for ticked in distinct)
    sets = [[options[place] for place in places] for places in coded]
    names = tuple(map(ticks_name, sets))
    return LabelSet(names, tuple(map(frozenset, sets)), "nominal", options, bool(declared))


def ticks_name(options: Iterable[str]) -> str:
    """How a multiple choice's answer is written."""
    return " + ".join(options) or "(none)"


def _as_sets(answers: Iterable[Answer], options: Sequence[str]) -> list[frozenset[str] | None]:
    """Each answer as a set of options, or None if it has anything else."""
    spelling = Spelling(options)
    coded = ({spelling.code(option) for option in _ticked(answer)} for answer in answers)
    return [None if MISSING in codes else frozenset(options[c] for c in codes) for codes in coded]


def _ticked(answer: Answer) -> Iterable[str]:
    return [answer] if isinstance(answer, str) else answer


class Spelling:
    """Finds a name in a list: exactly, or in another letter case if only one name fits."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact = {name: code for code, name in enumerate(names)}
        self._folded: dict[str, int] = {}
        for code, name in enumerate(names):
            self._folded[fold(name)] = MISSING if fold(name) in self._folded else code

    def code(self, name: str) -> int:
        return self._exact.get(name, self._folded.get(fold(name), MISSING))


def fold(name: str) -> str:
    """A name without what people vary by accident: case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def as_number(text: str) -> float | None:
    text = text.strip().replace("−", "-")
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) and abs(number) < 1e30 else None


def as_name(value: object) -> str:
    """A typed value as a name. Whole floats lose their ".0": a gap turns integers into floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def as_answer(value: object) -> Answer:
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return frozenset(as_name(option) for option in value)
    return as_name(value)


def declared_labels(labels: Iterable[object] | None) -> list[str] | None:
    if isinstance(labels, str):
        raise InputError(f"Give the labels as a list, not as the string {labels!r}.")
    return None if labels is None else [as_name(label) for label in labels]


def natural_order(names: Iterable[str]) -> list[str]:
    """Distinct names, sorted so that -3 comes before -1, and Ann2 before Ann10."""

    def key(name: str) -> tuple[float, str, str]:
        number = as_number(name)
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
        return (math.inf if number is None else number, padded, name)

    return sorted(set(names), key=key)
