"""Which of one person's answers to one item is the latest."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Floats, Ints
from lewidi_plugin.data.times import sortable, time_ranks
from lewidi_plugin.errors import Caution, InputError, counted, listing

#: With this many repeats, and a third of all answers, the table may hold several questions.
MANY_REPEATS = 10


@dataclass(frozen=True)
class AnswerOrder:
    #: Row numbers, sorted by item, annotator and time.
    rows: Ints
    #: The places in `rows` whose item and annotator are those of the place before.
    repeats: Ints
    #: Whether row order had to stand in for time somewhere.
    by_row_order: bool

    @property
    def latest_rows(self) -> Ints:
        return np.delete(self.rows, self.repeats - 1)


def order_answers(frame: pd.DataFrame, rows: Ints, item: Ints, annotator: Ints) -> AnswerOrder:
    """Sort some rows of the frame. `item` and `annotator` have a code for each of all its rows."""
    annotator_codes = int(annotator.max(initial=0)) + 2
    item_and_person = item[rows].astype(np.int64) * annotator_codes + annotator[rows] + 1
    order = np.argsort(item_and_person, kind="stable")
    rows = rows[order]
    item_and_person = item_and_person[order]

    # Deleted users share a code, but need not be one person.
    is_repeat = (np.diff(item_and_person, prepend=-1) == 0) & (annotator[rows] != MISSING)
    by_row_order = False
    if (several := np.flatnonzero(is_repeat | np.roll(is_repeat, -1))).size:
        by_time, by_row_order = _chronological(frame.iloc[rows[several]], item_and_person[several])
        rows[several] = rows[several][by_time]
    return AnswerOrder(rows, np.flatnonzero(is_repeat), by_row_order)


def about_repeats(order: AnswerOrder) -> list[Caution]:
    repeats = len(order.repeats)
    found = f"Found {counted(repeats, 'repeated answer')} by one person to one item."
    choose = "Choose with --repeats last or --repeats all."
    if order.by_row_order:
        doubt = "With no updated_at to go by, the last row counts."
        return [Caution("repeats", f"{found} {doubt} {choose}")]
    if repeats >= MANY_REPEATS and repeats * 3 > len(order.rows):
        doubt = "If they answer different questions, split the table."
        return [Caution("many_repeats", f"{found} {doubt} {choose}")]
    return []


def _chronological(rows: pd.DataFrame, item_and_person: Ints) -> tuple[Ints, bool]:
    """The order of each person's answers by time, annotation id and row, and whether rows
    decided."""
    ids: Floats = np.zeros(len(rows))
    if "annotation_id" in rows:
        ids = sortable(pd.to_numeric(rows["annotation_id"], errors="coerce"))
    readings: list[Floats] = [np.zeros(len(rows))]
    if "updated_at" in rows:
        readings = time_ranks(rows["updated_at"])
    orders = [np.lexsort((ids, times, item_and_person)) for times in readings]
    order = orders[0]
    if (unsure := order != orders[-1]).any():
        raise InputError(
            f"The dates {listing(rows['updated_at'].iloc[order[unsure]], 2)} in updated_at "
            "could have the day or the month first, which decides whose answer is the latest. "
            "Write them as 2026-01-31 14:00."
        )
    keys = np.column_stack([item_and_person, readings[0], ids])[order]
    has_equal_keys = (keys[1:] == keys[:-1]).all(axis=1).any()
    return order, bool(has_equal_keys)
