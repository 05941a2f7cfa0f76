"""Answers as people and programs write them into cells."""

import ast
import json
import re
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pandas as pd

from lewidi_plugin.data.labels import Answer, as_answer
from lewidi_plugin.errors import InputError, listing

# A string in either kind of quotes, or a number.
_OPTION = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|-?\d++(?:\.\d++)?""")
_LIST = re.compile(rf"\[\s*+(?:(?:{_OPTION.pattern})[\s,]*+)*+\]")
_JOINERS = re.compile(r"\s*[;|,\r\n]\s*")
#: How an object, a list of lists or a tuple begins when a program has written it as text.
_NESTED = r"""\[\s*[\[({]|\{\s*["'\d]|\(\s*[-\d\[("'][^()]*,.*\)"""


@dataclass(frozen=True)
class Structure:
    """A cell that is neither a label nor a set of ticks, such as a box's coordinates."""

    text: str


def answers_or_structures(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Each cell's answer, or NaN. A list, also one written as text, is a multiple choice."""
    if column.dtype == "str":
        column = column.str.strip()
        column = column.where(column.ne(""))
        if not column.str.startswith(("[", "{", "(")).any():
            return column
    return column.astype(object).map(_answer, na_action="ignore")


def without_structures(answers: "pd.Series[Any]") -> "pd.Series[Any]":
    if answers.dtype == object:
        for row, answer in answers.items():
            if isinstance(answer, Structure):
                raise _no_label(answer, f"row {row}")
    return answers


def plain_answer(cell: object) -> Answer:
    if is_structure(cell):
        raise _no_label(Structure(str(cell)), "it")
    return as_answer(cell)


def _no_label(structure: Structure, where: str) -> InputError:
    return InputError(
        f"{where} has {listing([structure.text])} as a label. That is a structure, and neither a "
        "value nor a set of ticks. Name a column of labels with --column label=NAME, or a field "
        "within it by its path, as in answer.value."
    )


def _answer(cell: object) -> object:
    cell = written_list(cell)
    if is_structure(cell):
        return Structure(str(cell)) if isinstance(cell, str) else Structure(ascii(cell))
    answer = as_answer(cell)
    return (answer.strip() or None) if isinstance(answer, str) else answer


def is_structure(cell: object) -> bool:
    """Nobody ticks a box twice, so a list that repeats an entry has an order. So has one that
    mixes numbers and words, as [8, 14, "PER"] does."""
    if isinstance(cell, str):
        return bool(re.match(_NESTED, cell))
    if isinstance(cell, list):
        is_nested = any(isinstance(one, list | dict) for one in cell)
        is_mixed = len(cell) > 2 and {str, int} <= set(map(type, cell))
        return is_nested or is_mixed or len({*cell}) < len(cell)
    return isinstance(cell, dict)


def written_list(cell: object) -> object:
    """A list as JSON or Python writes it. Any other cell, such as [unclear], stays as it is."""
    return _parsed_list(cell) if isinstance(cell, str) and cell.startswith("[") else cell


@lru_cache(maxsize=10_000)
def _parsed_list(cell: str) -> object:
    try:
        if _LIST.fullmatch(cell):
            # numpy leaves out the commas, and Python would join two such strings into one.
            return [_unquoted(option) for option in _OPTION.findall(cell)]
        if re.match(_NESTED, cell):
            return json.loads(cell) if '"' in cell else _unquoted_list(cell)
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        pass
    return cell


def _unquoted_list(cell: str) -> object:
    with warnings.catch_warnings(action="ignore"):
        return json.loads(json.dumps(ast.literal_eval(cell)))


def _unquoted(option: str) -> object:
    if option.startswith("'"):
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(option)
    is_typed = option.startswith('"') or (option.isdigit() and not option.startswith("0"))
    return json.loads(option) if is_typed or option == "0" else option


def split_ticks(answer: Answer) -> frozenset[str]:
    return frozenset(filter(None, _JOINERS.split(answer))) if isinstance(answer, str) else answer


def has_sets(answers: "pd.Series[Any]") -> bool:
    return answers.dtype == object and frozenset in set(map(type, answers.tolist()))
