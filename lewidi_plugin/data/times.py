"""Times as people write them. 01/02/2026 can be read in two ways."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.errors import InputError, listing

_MONTHS = 12


def time_ranks(column: "pd.Series[Any]") -> list[Floats]:
    """For each way to read the column, numbers in the order of its times. Blanks come first."""
    text = _stripped(column)
    if (numbers := _as_numbers(text)) is not None:
        return [sortable(numbers)]
    readings = _readings(text)
    for times in readings:
        if (unread := text.ne("") & times.isna()).any():
            raise InputError(
                f"{listing(text[unread], 1)} in updated_at is not a time. "
                "Write it as 2026-01-31 14:00."
            )
    return [sortable(times.rank(method="dense")) for times in readings]


def certain_times(column: "pd.Series[Any]") -> NDArray[np.datetime64]:
    """Times in UTC, and NaT for a cell that is blank, no date, or open to two readings."""
    text = _stripped(column)
    if _as_numbers(text) is not None:
        # They could count seconds or, in a spreadsheet, days.
        return np.full(len(text), np.datetime64("NaT", "us"))
    readings = _readings(text)
    certain = readings[0].where(readings[0] == readings[-1])
    return certain.dt.tz_localize(None).to_numpy()


def certain_orders(column: "pd.Series[Any]") -> list[Floats]:
    """As `time_ranks`, but with NaN for a cell that is blank or no time."""
    text = _stripped(column).reset_index(drop=True)
    if (numbers := _as_numbers(text)) is not None:
        return [numbers.to_numpy(float)]
    return [times.rank(method="dense").to_numpy(float) for times in _readings(text)]


def sortable(numbers: "pd.Series[float]") -> Floats:
    return numbers.astype(float).fillna(-np.inf).to_numpy()


def _stripped(column: "pd.Series[Any]") -> "pd.Series[str]":
    return column.astype("str").fillna("").str.strip()


def _as_numbers(text: "pd.Series[str]") -> "pd.Series[float] | None":
    given = text.ne("")
    numbers = pd.to_numeric(text.where(given).str.replace(",", "."), errors="coerce")
    return numbers if numbers[given].notna().all() else None


def _readings(text: "pd.Series[str]") -> list["pd.Series[pd.Timestamp]"]:
    """With the month first, with the day first, or both if no number above 12 rules one out."""
    leading = text.str.extract(r"^(\d{1,2})[./-](\d{1,2})[./-]").astype(float)
    day_first_options = []
    if not (leading[0] > _MONTHS).any():
        day_first_options.append(False)
    if not (leading[1] > _MONTHS).any():
        day_first_options.append(True)
    year_first = text.str.match(r"\d{4}\D")
    unambiguous = _parse(text.where(year_first), day_first=False)
    others = text.where(text.ne("") & ~year_first)
    return [unambiguous.fillna(_parse(others, option)) for option in day_first_options or [False]]


def _parse(text: "pd.Series[str]", day_first: bool) -> "pd.Series[pd.Timestamp]":
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(text, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    return times.dt.as_unit("us")
