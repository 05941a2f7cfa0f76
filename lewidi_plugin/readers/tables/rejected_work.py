"""Crowd platforms keep rejected and skipped work in their exports. It is no vote."""

import re
from collections.abc import Collection
from typing import Literal

import pandas as pd

from lewidi_plugin.errors import AmbiguousError, InputError, Remedy, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.column_names import words_of
from lewidi_plugin.readers.tables.row_filter import ANY_VALUE, columns_asked_for

_STATUS = "status|state|review|approval|decision"
_UNFIT_STATUS = (
    r"(reject(ed)?|ignored?|skip(ped)?|cancell?ed|discarded|returned|timed.?out|expired|draft)\.?"
)
_FLAG = "cancell?ed|rejected|skipped|tainted|deleted|discarded"
_TRUE = r"true|1|1\.0|yes|y|x"
#: Words of a column's name that say that it is about the work, and those that say nothing.
_WORK = "assignment|annotation|annotator|worker|rater|participant|tainted|qa|qc"
_PLAIN = "status|state|review|approval|is|was|row|responses?|submission|task|work"
#: With fewer items, all work on each can have been rejected by chance.
_MIN_ITEMS_ALIKE = 3

_Subject = Literal["work", "item", "either"]


def leave_out_rejected_work(
    file: SourceFile, answer_columns: Collection[str], item: str | None, annotator: str | None
) -> None:
    """`item` and `annotator` are the columns that say whose work on what a row is, if any does.

    A column such as `loan_status` can say "rejected" of the item itself, and then costs no vote.
    """
    settled = {*answer_columns, item, annotator}
    settled |= columns_asked_for(file.table.columns, file.options.reading.where)
    for name in [name for name in file.table.columns if name not in settled]:
        letters = "".join(words_of(name))
        is_flag = re.search(_FLAG, letters)
        if not is_flag and not re.search(_STATUS, letters):
            continue
        cells = file.table[name].astype("str").str.strip()
        is_unfit = cells.str.fullmatch(_TRUE if is_flag else _UNFIT_STATUS, case=False)
        if not is_unfit.any():
            continue
        subject = _subject(file, name, is_unfit, item, annotator)
        has_answers = file.table.loc[is_unfit, list(answer_columns)].ne("").any(axis=None)
        if subject == "work" and is_unfit.all():
            raise InputError(
                f"every row has {listing(cells.unique())} in {name!r}. To count such work all the "
                f"same, add --where '{name}={ANY_VALUE}'."
            )
        if subject == "work":
            file.leave_out(is_unfit, "rejected")
        elif subject == "either" and (has_answers or not answer_columns):
            raise _question(name, cells[is_unfit])


def _subject(
    file: SourceFile, name: str, is_unfit: "pd.Series[bool]", item: str | None, who: str | None
) -> _Subject:
    """What the column is about, by its name and by whether an item's rows differ in it."""
    table, letters = file.table, "".join(words_of(name))
    is_plain = re.fullmatch(f"({_PLAIN}|{_FLAG}|{_WORK})+", letters)
    if name in file.listed_columns or (is_plain and re.search(_WORK, letters)):
        return "work"
    if file.options.columns.items:
        # A row is a person, and the other columns can be their answers to other questions.
        return "work" if is_plain else "item"
    if item is None or who is None:
        return "either" if is_plain and name not in file.options.data_fields else "item"

    items, people = table[item].astype("str"), table[who].astype("str")
    # An item's own data can stand in its first row alone.
    is_said = table[name].ne("") | bool(items.duplicated()[is_unfit].any())
    if items[is_said & ~is_unfit].isin(items[is_unfit]).any():
        return "work" if is_plain else "either"
    if not is_plain:
        return "item"
    shared_items = items[is_unfit][items[is_unfit].duplicated()].nunique()
    spares_their_other_rows = people[~is_unfit].isin(people[is_unfit]).any()
    is_alike = shared_items >= _MIN_ITEMS_ALIKE and spares_their_other_rows
    return "item" if is_alike or name in file.options.data_fields else "either"


def _question(name: str, unfit: "pd.Series[str]") -> AmbiguousError:
    without = [part for value in unfit.unique() for part in ("--where", f"{name}!={value}")]
    return AmbiguousError(
        f"row {unfit.index[0]} has {listing(unfit[:1])} in {name!r}, which can be said of the "
        "work or of the item.",
        [
            Remedy("such rows do not count", without),
            Remedy("they do", ["--where", f"{name}={ANY_VALUE}"]),
        ],
    )
