"""Signs that a long table's rows do not mean what its header says."""

import re
from collections.abc import Mapping

import pandas as pd

from lewidi_plugin.errors import Caution, Remedy, counted, listing, typed
from lewidi_plugin.readers.tables import column_names
from lewidi_plugin.readers.tables.profile import TableProfile
from lewidi_plugin.readers.tables.suggestions import refuse

_STATUS_COLUMN = re.compile(r"status|state|review|approval|decision", re.IGNORECASE)
_UNFIT_STATUS = r"reject(ed)?|ignored?|skip(ped)?|cancell?ed|discarded|returned|timed.out|draft"
_UNFIT_COLUMN = re.compile(r"cancell?ed|rejected|skipped|tainted|deleted|discarded", re.IGNORECASE)
_TRUE = r"true|1|yes"
#: With fewer items, people can agree on all of them.
_MIN_UNANIMOUS_ITEMS = 3


def about_unfit_rows(source: str, other_columns: pd.DataFrame) -> list[Caution]:
    """Crowd platforms keep rejected and skipped work in their exports."""
    cautions = []
    for name in other_columns.columns:
        if _UNFIT_COLUMN.search(name):
            pattern = _TRUE
        elif _STATUS_COLUMN.search(name):
            pattern = _UNFIT_STATUS
        else:
            continue
        cells = other_columns[name].astype("str").str.strip()
        unfit = cells[cells.str.fullmatch(pattern, case=False)]
        if len(unfit):
            options = [part for value in unfit.unique() for part in ("--where", f"{name}!={value}")]
            message = (
                f"{source}: the votes include {counted(len(unfit), 'row')} with "
                f"{listing(unfit.unique())} in {name!r}. "
                f"To leave such rows out, add {typed(options)}."
            )
            cautions.append(Caution("unfit_rows", message))
    return cautions


def refuse_a_label_that_is_no_vote(profile: TableProfile, roles: Mapping[str, str]) -> None:
    """A column called label can hold the item's right answer, or the status of the row."""
    item, label = roles["item"], roles["label"]
    named_so = filter(column_names.has_answer_word, profile.columns)
    rivals = [
        name for name in named_so if name not in roles.values() and profile.could_hold_labels(name)
    ]
    if not rivals or profile.varies_within(label, item):
        return
    shared_items = sum(rows > 1 for rows in profile.counts(item).values())
    rivals = [name for name in rivals if profile.varies_within(name, item)]
    if rivals and shared_items >= _MIN_UNANIMOUS_ITEMS:
        refuse(
            profile,
            f"{label!r} is the same in all rows of an item, and {rivals[0]!r} is not",
            Remedy(f"{rivals[0]!r} holds the votes", ["--column", f"label={rivals[0]}"]),
            Remedy(f"{label!r} does", ["--column", f"label={label}"]),
        )
