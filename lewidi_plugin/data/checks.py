"""Check items: those whose right answer is known."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.labels import Answer, as_answer
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution, counted
from lewidi_plugin.settings import GROUND_TRUTH


def right_answers(
    rows: pd.DataFrame, data: pd.DataFrame, checks: str | None, aliases: Mapping[str, str]
) -> "pd.Series[Any]":
    """By item, from the data field `checks` or from annotations marked as ground truth."""
    if checks == GROUND_TRUTH and GROUND_TRUTH in rows:
        return rows[rows[GROUND_TRUTH].eq(True)].set_index("item")["label"].dropna()
    if checks is None or checks not in data:
        return pd.Series(dtype=object)
    given = data[checks].dropna()
    return given[given != ""].map(lambda value: _as_answer(value, aliases))


def with_checks(votes: Votes, answer_key: "pd.Series[Any]", checks: str) -> Votes:
    """An item whose right answers conflict, or are no label, is no check item."""
    items = pd.Index(votes.items, dtype="str")
    answer_key = answer_key[answer_key.index.isin(items)]
    if answer_key.empty:
        caution = Caution("checks", f"No item has a right answer in {checks!r}.")
        return replace(votes, cautions=(*votes.cautions, caution))
    codes = pd.Series(votes.label_set.codes(answer_key), answer_key.index).groupby(level=0)
    right = codes.min().where(codes.min() == codes.max(), MISSING)
    cautions = list(votes.cautions)
    if unusable := int((right == MISSING).sum()):
        message = (
            f"Left out {counted(unusable, 'check item')}: the right answers in {checks!r} "
            "conflict, or are not among the labels."
        )
        cautions.append(Caution("checks", message))
    check = right.reindex(items, fill_value=MISSING).to_numpy(np.int32)
    return replace(votes, check=check, cautions=tuple(cautions))


def _as_answer(value: object, aliases: Mapping[str, str]) -> Answer:
    if isinstance(value, str) and value.startswith('["'):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return str(value)
    answer = as_answer(value)
    if isinstance(answer, str):
        return aliases.get(answer.strip(), answer.strip())
    return frozenset(aliases.get(option, option) for option in answer)
