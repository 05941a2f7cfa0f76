"""Answers as people and programs write them into cells."""

import ast
import json
import re
import warnings
from functools import lru_cache
from typing import Any

import pandas as pd

from lewidi_plugin.data.labels import Answer, as_answer
from lewidi_plugin.errors import InputError, listing

# A string in either kind of quotes, or a number.
_OPTION = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|-?\d++(?:\.\d++)?""")
_LIST = re.compile(rf"\[\s*+(?:(?:{_OPTION.pattern})[\s,]*+)*+\]")
_JOINERS = re.compile(r"\s*[;|,]\s*")


def as_answers(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Each cell's answer, or NaN. A list, also one written as text, is a multiple choice."""
    if column.dtype == "str":
        column = column.str.strip()
        column = column.where(column.ne(""))
        if not column.str.startswith("[").any():
            return column
    return column.astype(object).map(_answer, na_action="ignore")


def _answer(cell: object) -> object:
    if isinstance(cell, str) and cell.startswith("["):
        cell = _written_list(cell)
    if isinstance(cell, dict):
        raise InputError(f"the label {listing([cell])} is an object. Use a value or a list.")
    answer = as_answer(cell)
    if isinstance(answer, str):
        return answer.strip() or None
    return answer


@lru_cache(maxsize=10_000)
def _written_list(cell: str) -> object:
    """A list as JSON or Python writes it. A label such as [unclear] stays as it is."""
    if not _LIST.fullmatch(cell):
        return cell
    # numpy leaves out the commas, and Python would join two such strings into one.
    options = _OPTION.findall(cell)
    try:
        return [_unquoted(option) for option in options]
    except (SyntaxError, ValueError):
        return cell


def _unquoted(option: str) -> object:
    if option.startswith("'"):
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(option)
    return json.loads(option) if option.startswith('"') else option


def split_ticks(answer: Answer) -> frozenset[str]:
    return frozenset(filter(None, _JOINERS.split(answer))) if isinstance(answer, str) else answer


def has_sets(answers: "pd.Series[Any]") -> bool:
    return answers.dtype == object and frozenset in set(map(type, answers.tolist()))
