"""Which of one person's answers to one item is the latest."""

import warnings

import numpy as np
import pandas as pd

from lewidi_plugin.arrays import Floats, Ints
from lewidi_plugin.errors import InputError, listing

ORDER_COLUMNS = ("updated_at", "annotation_id")


def chronological(rows: pd.DataFrame, person_item: Ints) -> Ints:
    """Positions that sort rows by `person_item`, then by time, annotation id and row order."""
    ids: Floats = np.zeros(len(rows))
    if "annotation_id" in rows:
        ids = _sortable(pd.to_numeric(rows["annotation_id"], errors="coerce"))
    readings = _times(rows["updated_at"]) if "updated_at" in rows else [np.zeros(len(rows))]
    orders = [np.lexsort((ids, times, person_item)) for times in readings]
    if (unsure := orders[0] != orders[-1]).any():
        raise InputError(
            f"The dates {listing(rows['updated_at'].iloc[orders[0][unsure]], 2)} in updated_at "
            "could have the day or the month first, which decides whose answer is the latest. "
            "Write them as 2026-01-31 14:00."
        )
    return orders[0]


def _times(column: "pd.Series[str]") -> list[Floats]:
    """Every way to read the column as times: 01/02/2026 has two."""
    text = column.astype("str").fillna("").str.strip()
    given = text != ""
    numbers = pd.to_numeric(text.where(given).str.replace(",", "."), errors="coerce")
    if numbers[given].notna().all():
        return [_sortable(numbers)]
    year_first = text.str.match(r"\d{4}\D")
    leading = text.str.extract(r"^(\d{1,2})[./-](\d{1,2})[./-]").astype(float)
    possible = [day_first for day_first in (False, True) if not (leading[+day_first] > 12).any()]
    readings = []
    for day_first in possible or [False]:
        times = _parse(text.where(year_first), False).fillna(
            _parse(text.where(given & ~year_first), day_first)
        )
        if (unread := given & times.isna()).any():
            raise InputError(
                f"{listing(text[unread], 1)} in updated_at is not a time. "
                "Write it as 2026-01-31 14:00."
            )
        readings.append(_sortable(times.rank(method="dense")))
    return readings


def _parse(text: "pd.Series[str]", day_first: bool) -> "pd.Series[pd.Timestamp]":
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(text, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    return times.dt.as_unit("us")


def _sortable(numbers: "pd.Series[float]") -> Floats:
    return numbers.astype(float).fillna(-np.inf).to_numpy()
