"""A control's labels: their names, their order and the values that they stand for."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats
from lewidi_plugin.data.names import Spelling, as_name, as_number, comparable, natural_order
from lewidi_plugin.errors import InputError, listing

Scale = Literal["nominal", "ordinal", "interval", "ratio"]

#: One person's answer: a label's name, or the options that they ticked.
Answer = str | frozenset[str]
#: An answer as it is written out: a label's name, or a list of the options ticked.
WrittenLabel = str | list[str]

#: The labels of a choice between two things that stand side by side.
SIDES = ("left", "right")

MAX_LABELS = 2_000
#: Of a multiple choice whose options nobody has listed. Each is analysed as a question of its own.
MAX_OPTIONS = 500
#: The different sets of ticks in a multiple choice. Alpha needs the distance between every two.
MAX_TICK_SETS = 10_000


@dataclass(frozen=True)
class LabelSet:
    """The table that a vote's label code indexes. In a multiple choice, a label is a set of
    ticks."""

    names: tuple[str, ...]
    #: The name itself on a nominal scale, a number on an ordered one, or a set of options.
    values: tuple[str | float | frozenset[str], ...]
    scale: Scale = "nominal"
    #: What can be ticked, if the control is a multiple choice.
    options: tuple[str, ...] | None = None
    #: Whether a config or the caller gave the labels. Otherwise they are those seen.
    declared: bool = False
    #: How many of `columns` are there only because an adjudicator used them.
    only_ruled: int = 0

    @property
    def is_multiple(self) -> bool:
        return self.options is not None

    @property
    def is_ordered(self) -> bool:
        return self.scale != "nominal"

    @property
    def numbers(self) -> Floats:
        return np.array(self.values, dtype=float)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of every soft label: the labels, or a multiple choice's options."""
        return self.names if self.options is None else self.options

    @cached_property
    def written(self) -> list[WrittenLabel]:
        """Each label as it is written out. Ticks are in the order of the options."""
        return [
            [option for option in self.columns if option in value]
            if isinstance(value, frozenset)
            else name
            for name, value in zip(self.names, self.values, strict=True)
        ]

    @cached_property
    def outcomes(self) -> Floats:
        """Labels × columns: the soft label that one vote stands for."""
        if self.options is None:
            return np.eye(len(self.names))
        ticks = [[option in ticked for option in self.options] for ticked in self.written]
        return np.array(ticks, dtype=float).reshape(len(self.names), len(self.options))

    @property
    def choices(self) -> int:
        """How many labels or options the votes were chosen from."""
        return len(self.columns) - self.only_ruled

    @property
    def possible_answers(self) -> float:
        """How many different answers a person could give. Beyond 2⁶⁴ it makes no difference."""
        if self.options is None:
            return self.choices
        return 2.0 ** min(self.choices, 64)

    def codes(self, answers: Iterable[Answer]) -> list[int]:
        """The code of each answer, or MISSING where it is no label."""
        code_of: dict[object, int] = {value: code for code, value in enumerate(self.values)}
        if self.options is not None:
            return [code_of.get(ticked, MISSING) for ticked in _as_sets(answers, self.options)]
        spelling = Spelling(self.names)
        are_numbers = self.values == tuple(map(as_number, self.names))

        def code(answer: Answer) -> int:
            if not isinstance(answer, str):
                return MISSING
            if are_numbers:
                return code_of.get(as_number(answer), MISSING)
            return spelling.code(answer)

        return [code(answer) for answer in answers]


def build_label_set(
    seen: Sequence[Answer], declared: Sequence[str] | None, scale: Scale, multiple: bool
) -> LabelSet:
    """The declared labels, or else those among the distinct answers `seen`."""
    if scale not in get_args(Scale):
        raise InputError(f"The scale must be one of {listing(get_args(Scale))}, not {scale!r}.")
    if declared is not None and len(set(declared)) < len(declared):
        raise InputError(f"A label is listed twice among {listing(declared)}. List each once.")
    if max(0 if multiple else len(seen), len(declared or ())) > MAX_LABELS:
        raise InputError(
            f"There are more than {MAX_LABELS:,} different labels. "
            "Check that this is not free text; if these are measurements, round them."
        )
    if multiple:
        if scale != "nominal":
            raise InputError("A multiple choice has no order. Leave its scale nominal.")
        return _multiple_choice(seen, declared)
    names = tuple(declared or natural_order(answer for answer in seen if isinstance(answer, str)))
    if scale == "nominal":
        return LabelSet(names, names, scale, declared=bool(declared))
    return _ordered_scale(names, scale, bool(declared))


def as_answer(value: object) -> Answer:
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return frozenset(as_name(option) for option in value if option is not None)
    return as_name(value)


def as_ticks(answer: Answer) -> frozenset[str]:
    """One option alone and the set of it are the same answer to a multiple choice."""
    return frozenset([answer]) if isinstance(answer, str) else answer


def label_name(label: WrittenLabel) -> str:
    """A label as one piece of text, also if it is a list of ticks."""
    if isinstance(label, str):
        return label
    return " + ".join(label) or "(none)"


def declared_labels(labels: Iterable[object] | None) -> list[str] | None:
    if isinstance(labels, str):
        raise InputError(f"Give the labels as a list, not as the string {labels!r}.")
    return None if labels is None else [as_name(label) for label in labels]


def _ordered_scale(names: tuple[str, ...], scale: Scale, declared: bool) -> LabelSet:
    words = [name for name in names if as_number(name) is None]
    by_size = natural_order(names)
    has_own_order = bool(words) or list(names) not in (by_size, by_size[::-1])
    if scale == "ordinal" and declared and has_own_order:
        places = tuple(float(place) for place in range(1, len(names) + 1))
        return LabelSet(names, places, scale, declared=True)
    if words:
        raise InputError(
            f"The {scale} scale needs numbers, and these labels are not: {listing(words)}. "
            "Correct them, or give the labels in order with --labels and use the ordinal scale."
        )
    # Here 4 and 4.0 are one label, under its shortest spelling.
    name_of: dict[float, str] = {}
    for name in sorted(names, key=lambda name: (len(name), name)):
        if (number := as_number(name)) is not None:
            name_of.setdefault(number, name)
    values = tuple(sorted(name_of))
    if scale == "ratio" and values and values[0] < 0:
        raise InputError("The ratio scale has no negative numbers. Use the interval scale.")
    return LabelSet(tuple(name_of[value] for value in values), values, scale, declared=declared)


def _multiple_choice(seen: Sequence[Answer], declared: Sequence[str] | None) -> LabelSet:
    options = tuple(declared or natural_order(option for one in seen for option in as_ticks(one)))
    if not declared and len(options) > MAX_OPTIONS:
        raise InputError(
            f"The multiple choice has more than {MAX_OPTIONS} options. Check that its lists hold "
            "labels, and not words of the text."
        )
    place_of = {option: place for place, option in enumerate(options)}
    given = {ticked for ticked in _as_sets(seen, options) if ticked is not None}
    if len(given) > MAX_TICK_SETS:
        raise InputError(
            f"The multiple choice has more than {MAX_TICK_SETS:,} different sets of ticks. "
            "Split its options into several questions."
        )
    as_places = sorted(sorted(place_of[option] for option in ticked) for ticked in given)
    in_order = [[options[place] for place in places] for places in as_places]
    return LabelSet(
        names=tuple(map(label_name, in_order)),
        values=tuple(map(frozenset, in_order)),
        options=options,
        declared=bool(declared),
    )


def _as_sets(answers: Iterable[Answer], options: Sequence[str]) -> Iterator[frozenset[str] | None]:
    """Each answer as a set of options, or None if it has anything else."""
    spelling = Spelling(options)
    for answer in answers:
        codes = {spelling.code(option) for option in as_ticks(answer)}
        yield None if MISSING in codes else frozenset(options[code] for code in codes)


def unknown_names(answer: Answer, options: Collection[str] | None) -> list[str]:
    """What makes an answer no label. `options` are those of a multiple choice."""
    if isinstance(answer, str):
        return [answer]
    if options is None:
        return [label_name(sorted(answer))]
    known = set(map(comparable, options))
    return sorted(tick for tick in answer if comparable(tick) not in known)
