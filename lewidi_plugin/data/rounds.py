"""Splits a source's answers into rounds, by a field or by the days on which guidelines changed."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lewidi_plugin.data.answers import ROUND, Answers
from lewidi_plugin.data.arrays import Mask
from lewidi_plugin.data.fields import NO_VALUE, items_by_value
from lewidi_plugin.data.names import comparable, natural_order
from lewidi_plugin.data.times import certain_times
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing

MAX_ROUNDS = 30

_DATE = re.compile(r"\d+[-./]\w+[-./]\d|.*\d.*\b\d{4}\b")


def rows_by_round(answers: Answers, votes: Votes, by: str) -> dict[str, Mask]:
    """The earliest first."""
    rows = answers.rows
    times = certain_times(rows.get("updated_at", pd.Series([None] * len(rows), dtype="str")))
    is_field = comparable(by) in map(comparable, map(str, answers.data.columns))
    if not is_field and _DATE.match(by.strip()):
        chosen = _by_dates(by, times)
    else:
        chosen = _in_order(_by_field(answers, votes, by), times)
    if len(chosen) > MAX_ROUNDS:
        raise InputError(f"--rounds gives {len(chosen):,} rounds. Compare at most {MAX_ROUNDS}.")
    return chosen


def _by_dates(written: str, times: NDArray[np.datetime64]) -> dict[str, Mask]:
    parts = pd.Series(written.split(","), dtype="str")
    starts = certain_times(parts)
    if np.isnat(starts).any():
        raise InputError(
            f"{listing(parts[np.isnat(starts)], 1)} in --rounds is no date, or can be read in two "
            "ways. Write it as 2026-01-31."
        )
    if np.isnat(times).all():
        raise InputError(
            "The source does not say for sure when each vote was given. Give it a column "
            "updated_at with times such as 2026-01-31 14:00, or give --rounds a field."
        )
    starts = np.unique(starts)
    days = [f"{pd.Timestamp(start):%Y-%m-%d %H:%M}".removesuffix(" 00:00") for start in starts]
    names = [f"before {days[0]}", *(f"from {day}" for day in days)]
    place = np.searchsorted(starts, times, side="right")
    return {name: (place == own) & ~np.isnat(times) for own, name in enumerate(names)}


def _by_field(answers: Answers, votes: Votes, field: str) -> dict[str, Mask]:
    rows = answers.rows
    if ROUND in rows:
        written = rows[ROUND].fillna("")
        gists = written.map(comparable)
        names = written[gists.ne("")].groupby(gists, sort=False).first()
        return {
            name: gists.eq(comparable(name)).to_numpy() for name in names.iloc[: MAX_ROUNDS + 1]
        }
    items = np.array(votes.items, dtype=object)
    return {
        value: rows["item"].isin(items[own]).to_numpy()
        for value, own in items_by_value(votes, [field]).items()
        if value != NO_VALUE
    }


def _in_order(chosen: dict[str, Mask], times: NDArray[np.datetime64]) -> dict[str, Mask]:
    """By their numbers. Rounds such as "pilot" and "main" go by their times, or as they come."""
    names = natural_order(chosen)
    if not all(re.search(r"\d", name) for name in names):
        when = np.arange(len(times)) if np.isnat(times).any() else times.astype(np.int64)
        names.sort(key=lambda name: float(np.median(when[chosen[name]])))
    return {name: chosen[name] for name in names}
