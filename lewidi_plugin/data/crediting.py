"""Decides what each annotation is on one control: its author's vote, their ruling, or neither.

Label Studio stores nothing for a span control or a multiple choice that was left untouched. That
silence is a vote for none only if the person was asked, and is no ruling.
"""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lewidi_plugin.data.arrays import Mask
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.times import certain_times
from lewidi_plugin.errors import Caution, InputError, WithheldError, counted
from lewidi_plugin.settings import START, ControlSettings, Since

#: A column of `Answers.rows`: why the annotation is not its author's own answer, if it is not.
NOT_THEIR_OWN = "not_their_own"
#: The prefix of a column of `Answers.rows`: True if the control surely existed when the annotation
#: was made, False if it was added around or after that time, and blank if nobody knows.
EXISTED = "existed:"
#: Keys of `ignored`.
BEFORE_THE_CONTROL = "before_the_control"
UNRULED = "untouched_by_adjudicator"
EDITED_BY_OTHERS = "edited_by_others"
FROM_PREDICTIONS = "from_predictions"

_WHY_UNCREDITED = {
    BEFORE_THE_CONTROL: "made before the control was there, as far as can be told",
    EDITED_BY_OTHERS: "as last saved by someone other than the author. Where a sync saw what the "
    "author gave, that counts. Otherwise, have them update it",
    FROM_PREDICTIONS: "that Label Studio made from predictions, and that nobody has submitted",
}

#: A control looks added later if it was first used after this many items, and chance would do that
#: this rarely.
_LEAST_SILENT_ITEMS = 5
_LEAST_CHANCE = 0.01

#: So many overwritten annotations were changed in bulk, and leaving them out would skew the rest.
_LEAST_BULK_EDITS = 10
_BULK_SHARE = 0.1

_Times = NDArray[np.datetime64]


def own_answers(
    rows: pd.DataFrame, question: Question, count_edits: bool | None
) -> tuple[pd.DataFrame, Counter[str]]:
    """The rows that are their authors' own, and how many are not, by reason."""
    if NOT_THEIR_OWN not in rows or not rows[NOT_THEIR_OWN].count():
        return rows, Counter()
    why_not = rows[NOT_THEIR_OWN]
    is_edited = why_not.eq(EDITED_BY_OTHERS)
    if count_edits:
        why_not = why_not.mask(is_edited)
    # The others have a second row, with what their author gave.
    lost = int((is_edited & ~rows["annotation_id"].duplicated(keep=False)).sum())
    if count_edits is None and lost >= max(_LEAST_BULK_EDITS, _BULK_SHARE * len(rows)):
        raise withheld(
            question,
            f"{lost:,} annotations were last saved by someone other than their author",
            "count_edits = true if they still say what their authors gave, as after renaming a "
            "label in bulk, or count_edits = false to leave them out",
            of_control=False,
        )
    return rows[why_not.isna()], Counter(why_not.dropna())


def are_rulings(rows: pd.DataFrame, since: Mapping[str, Since]) -> Mask:
    """`since` has each adjudicator, with the time up to which their annotations are votes."""
    is_ruling = rows["annotator"].isin(since).to_numpy(copy=True)
    for name, moment in since.items():
        if moment == START:
            continue
        own = np.flatnonzero(rows["annotator"].eq(name))
        made_at = times_of(rows.iloc[own], "created_at")
        made_at = np.where(np.isnat(made_at), times_of(rows.iloc[own], "updated_at"), made_at)
        if np.isnat(made_at).any():
            raise InputError(
                "`rulings_since` needs the time of each of that adjudicator's answers, and the "
                "source lacks some. Read the project, or its JSON export."
            )
        is_ruling[own] = made_at > as_time(moment)
    return is_ruling


@dataclass(frozen=True, eq=False)
class Asking:
    """One control, and the annotations that may answer it."""

    question: Question
    settings: ControlSettings
    rows: pd.DataFrame
    #: The rows that count as an answer of none although they have no result for the control.
    is_silent: Mask
    #: The rows that have a result for it.
    is_touched: Mask

    def not_asked(self) -> Mask:
        """The annotations that are older than the control."""
        since = self.settings.asked_since
        if since is not None:
            return np.zeros_like(self.is_silent) if since == START else self._up_to(since)
        existed = self.rows.get(EXISTED + self.question.name, pd.Series(None, self.rows.index))
        in_doubt = self.is_silent & ~existed.eq(True).to_numpy()
        # If nobody has ever touched it, nothing shows that they saw it.
        older = in_doubt
        if in_doubt.any() and self.is_touched.any():
            before_use = in_doubt & (self._times < self._first_use)
            older = before_use & existed.eq(False).to_numpy()
            self._refuse_a_late_first_use(before_use & ~older)
        return older

    def _up_to(self, moment: Since) -> Mask:
        return np.asarray(self._times <= as_time(moment))

    @cached_property
    def _times(self) -> _Times:
        return times_of(self.rows, "updated_at")

    @cached_property
    def _first_use(self) -> np.datetime64:
        """NaT if any use has no time."""
        first: np.datetime64 = self._times[self.is_touched].min()
        return first

    def _refuse_a_late_first_use(self, before_use: Mask) -> None:
        """The control may have been added late, or the first items may have had nothing to mark."""
        items = self.rows["item"]
        using = set(items[self.is_touched])
        silent = len(set(items[before_use]) - using)
        if silent < _LEAST_SILENT_ITEMS:
            return
        left = items[self.is_silent | self.is_touched].nunique() - np.arange(silent)
        if np.prod(1 - len(using) / left) < _LEAST_CHANCE:
            doubt = (
                f"nobody used it on the first {silent:,} items, so it may have been added later, "
                "or had another name"
            )
            raise asking_since(self.question, doubt, self._times[before_use].max())


def asking_since(question: Question, doubt: str, moment: np.datetime64) -> WithheldError:
    return withheld(
        question,
        doubt,
        f'asked_since = "{moment}Z" to count only later answers, or asked_since = "{START}" '
        "to count all",
    )


def about_uncredited(ignored: Mapping[str, int]) -> list[Caution]:
    return [
        Caution(reason, f"Not counted: {counted(ignored[reason], 'annotation')} {why}.")
        for reason, why in _WHY_UNCREDITED.items()
        if ignored.get(reason)
    ]


def withheld(question: Question, cause: str, lines: str, of_control: bool = True) -> WithheldError:
    name = question.name
    table = [] if question.project is None else ["projects", str(question.project)]
    if of_control:
        table += ["controls", name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else as_toml(name)]
    place = f"under [{'.'.join(table)}]" if table else "at the top"
    return WithheldError(
        f"The results of {name!r} are withheld: {cause}. In lewidi.toml, {place}, set {lines}."
    )


def as_toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def times_of(rows: pd.DataFrame, column: str) -> _Times:
    return certain_times(rows.get(column, pd.Series([None] * len(rows), dtype="str")))


def as_time(moment: Since) -> np.datetime64:
    return pd.Timestamp(moment).tz_localize(None).to_datetime64()
