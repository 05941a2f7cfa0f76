"""From rows of answers to a table of votes. Every source is counted here."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from lewidi_plugin.data.adjudication import GivenRulings, with_rulings
from lewidi_plugin.data.annotators import Annotator, Team, adjudicators_of
from lewidi_plugin.data.arrays import MISSING, Ints, distinct
from lewidi_plugin.data.labels import (
    Answer,
    LabelSet,
    Scale,
    as_answer,
    build_label_set,
    declared_labels,
    unknown_names,
)
from lewidi_plugin.data.missing_marks import doubtful_marks, marks_among
from lewidi_plugin.data.names import as_name, cell_name, natural_order
from lewidi_plugin.data.own_values import OwnValues
from lewidi_plugin.data.repeats import AnswerOrder, about_repeats, order_answers
from lewidi_plugin.data.vote_table import DETAIL_COLUMNS, VoteTable
from lewidi_plugin.errors import Caution, InputError, LewidiWarning, counted, listing

#: Items times labels. Each scheme holds one probability for each.
MAX_CELLS = 12_000_000
MAX_ANNOTATORS = 20_000
#: Dawid-Skene holds a probability for each label and each different answer of each person.
MAX_CONFUSION_CELLS = 30_000_000

Repeats = Literal["last", "all"]

#: The column that tells an adjudicator's rulings from their votes. Without it, all are rulings.
IS_RULING = "is_ruling"

_CROWD_KIT_NAMES = {"task": "item", "worker": "annotator"}


def code_answers(column: "pd.Series[Any]") -> tuple[Ints, list[Answer]]:
    """Each cell's place among the distinct answers, or MISSING if it is blank, and those
    answers."""
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        column = column.map(as_answer, na_action="ignore")
    codes, values = pd.factorize(column)
    answers = [as_answer(value) for value in values]
    if "" in answers:
        codes = np.where(codes == answers.index(""), MISSING, codes)
    return codes, answers


def code_names(column: "pd.Series[Any]", natural: bool = False) -> tuple[Ints, "pd.Index[str]"]:
    """Each cell's place among the sorted distinct names, or MISSING if it is blank, and those
    names.

    Whole numbers sort as numbers. `natural` also puts Ann2 before Ann10, which is slower.
    """
    if pd.api.types.is_integer_dtype(column):
        codes, values = pd.factorize(column, sort=True)
        return codes.astype(np.int32), pd.Index(pa.array(values).cast(pa.string()), dtype="str")
    codes, values = pd.factorize(column)
    if values.dtype != "str":
        values = pd.Index(
            [cell_name(one) if isinstance(one, tuple) else as_name(one) for one in values]
        )
    spelled = values.astype("str")
    names = _sorted(spelled.unique().drop("", errors="ignore"), natural)
    places = np.append(names.get_indexer(spelled), MISSING).astype(np.int32)
    return places[codes], names


def _sorted(names: "pd.Index[str]", natural: bool) -> "pd.Index[str]":
    if natural:
        return pd.Index(natural_order(names), dtype="str")
    names = names.sort_values()
    if names.str.isdigit().all():
        return names[np.argsort(names.str.len(), kind="stable")]
    return names


def table_of_frame(
    frame: pd.DataFrame,
    labels: Iterable[object] | None,
    scale: Scale,
    repeats: Repeats | None,
    adjudicators: Iterable[str | int],
) -> VoteTable:
    """As `count_votes`, for a frame that a user built."""
    renamed = {theirs: ours for theirs, ours in _CROWD_KIT_NAMES.items() if ours not in frame}
    frame = frame.rename(columns=renamed)
    if missing := [name for name in ("item", "annotator", "label") if name not in frame]:
        raise InputError(
            f"The table lacks the column {listing(missing)}. It has {listing(frame.columns)}."
        )
    if not frame.columns.is_unique:
        raise InputError("The table has two columns of the same name. Rename or drop one.")
    if isinstance(adjudicators, str):
        raise InputError(f"Give the adjudicators as a list, not as the string {adjudicators!r}.")
    named: list[str] = []
    if adjudicators:
        _, everyone = code_names(frame["annotator"])
        named = adjudicators_of(adjudicators, {name: name for name in everyone})
    declared = declared_labels(labels)
    frame = _without_marks(frame, declared)
    own = OwnValues({role: frame[role] for role in ("item", "annotator", "label")})
    return replace(count_votes(frame, declared, scale, repeats, adjudicators=named), own_values=own)


def _without_marks(frame: pd.DataFrame, declared: Sequence[str] | None) -> pd.DataFrame:
    """A label such as #DIV/0! is no answer, as in a file."""
    _, answers = code_answers(frame["label"])
    seen = {answer for answer in answers if isinstance(answer, str) and answer}
    marks = marks_among(seen)
    doubtful = doubtful_marks(seen - marks)
    if doubtful and not declared:
        raise InputError(
            f"{listing(doubtful)} can be a label, or stand for no answer. List the real `labels`."
        )
    marks = marks.union(doubtful).difference(declared or ())
    return frame.assign(label=frame["label"].mask(frame["label"].isin(marks))) if marks else frame


def count_votes(
    frame: pd.DataFrame,
    declared: Sequence[str] | None,
    scale: Scale,
    repeats: Repeats | None,
    multiple: bool | None = None,
    adjudicators: Sequence[str] = (),
) -> VoteTable:
    """Drop the rows that are no votes, and code the others.

    With `multiple` unset, the answers decide whether this is a multiple choice.
    """
    if repeats not in (None, "last", "all"):
        raise InputError(f"repeats must be 'last' or 'all', not {repeats!r}.")
    answer, answers = code_answers(frame["label"])
    item, item_names = code_names(frame["item"])
    annotator, annotator_names = code_names(frame["annotator"], natural=True)
    if len(annotator_names) > MAX_ANNOTATORS:
        raise InputError(f"There are more than {MAX_ANNOTATORS:,} annotators. Check their column.")

    # Three ever shorter lists of rows: those that people answered, the current ones, and the votes.
    answered = np.flatnonzero(answer != MISSING)
    if (nameless := answered[item[answered] == MISSING]).size:
        raise InputError(f"Row {frame.index[nameless[0]]} has a label but no item. Fill it in.")
    empty = len(frame) - len(answered)
    ruled = answered[:0]
    if adjudicators:
        is_ruling = np.isin(annotator[answered], np.flatnonzero(annotator_names.isin(adjudicators)))
        if IS_RULING in frame:
            is_ruling &= frame[IS_RULING].to_numpy(bool)[answered]
        ruled, answered = answered[is_ruling], answered[~is_ruling]
    # Whoever gave them, only the latest ruling on an item counts.
    rulings = order_answers(frame, ruled, item, np.zeros_like(annotator))
    history = order_answers(frame, answered, item, annotator)
    current = history.rows if repeats == "all" else history.latest_rows

    seen_codes, place_in_seen = distinct(answer[current])
    seen = [answers[code] for code in seen_codes]
    ruled_answers = [answers[code] for code in answer[rulings.latest_rows]]
    label_set = _label_set(seen, ruled_answers, declared, scale, multiple)
    seen_labels = label_set.codes(seen)
    label = np.array(seen_labels, dtype=np.int32)[place_in_seen]
    kept = current[label != MISSING]

    used_items, vote_item = distinct(item[kept])
    _refuse_too_many_cells(len(used_items), len(label_set.names))
    used_annotators, new_code = _renumber(annotator[kept], len(annotator_names))
    _refuse_too_many_confusions(new_code[annotator[kept]], label[label != MISSING], label_set)
    people = annotator_names[used_annotators].tolist()

    ignored = {
        "empty": empty,
        "superseded": len(answered) - len(current),
        "unknown_label": len(current) - len(kept),
    }
    cautions = [] if repeats else about_repeats(history)
    if unknown := [one for one, code in zip(seen, seen_labels, strict=True) if code == MISSING]:
        cautions.append(_about_unknown_labels(unknown, ignored["unknown_label"]))
    details = frame[[column for column in DETAIL_COLUMNS if column in frame]]
    votes = VoteTable(
        item=vote_item,
        annotator=new_code[annotator[kept]],
        label=label[label != MISSING],
        items=tuple(item_names[used_items].tolist()),
        team=Team(tuple(map(Annotator, people))),
        label_set=label_set,
        details=details.iloc[kept].reset_index(drop=True),
        data=pd.DataFrame(index=range(len(used_items))),
        text=_first_texts(frame, kept, vote_item) or [""] * len(used_items),
        closed=np.ones(len(used_items), dtype=bool),
        check=np.full(len(used_items), MISSING, dtype=np.int32),
        repeated=_repeated_answers(history, new_code, annotator, answer),
        ignored={reason: count for reason, count in ignored.items() if count},
        unknown_labels=_unknown_labels([*seen, *ruled_answers], label_set),
        cautions=tuple(cautions),
    )
    if not adjudicators:
        return votes
    given = GivenRulings(
        rows=frame.iloc[rulings.latest_rows],
        items=item_names[item[rulings.latest_rows]],
        authors=annotator_names[annotator[rulings.latest_rows]].tolist(),
        answers=ruled_answers,
        order=rulings,
    )
    return with_rulings(votes, adjudicators, given)


def warn_of_repeats(votes: VoteTable) -> None:
    """Warn the caller of a public reader that row order decided which answers count."""
    for caution in votes.cautions:
        if caution.kind == "repeats":
            warnings.warn(caution.message, LewidiWarning, stacklevel=3)


def _label_set(
    voted: Sequence[Answer],
    ruled: Sequence[Answer],
    declared: Sequence[str] | None,
    scale: Scale,
    multiple: bool | None,
) -> LabelSet:
    seen = list(dict.fromkeys([*voted, *ruled]))
    if multiple is None:
        multiple = any(isinstance(one, frozenset) for one in seen)
    label_set = build_label_set(seen, declared, scale, multiple)
    if len(seen) == len(voted):
        return label_set
    of_the_votes = build_label_set(voted, declared, scale, multiple)
    return replace(label_set, only_ruled=len(label_set.columns) - len(of_the_votes.columns))


def _renumber(annotator: Ints, known: int) -> tuple[Ints, Ints]:
    """The annotators who have a vote, and each old code's new one. -1 stays -1."""
    used, _ = distinct(annotator[annotator != MISSING])
    new_code = np.full(known + 1, MISSING, dtype=np.int32)
    new_code[used] = np.arange(len(used))
    return used, new_code


def _repeated_answers(history: AnswerOrder, new_code: Ints, annotator: Ints, answer: Ints) -> Ints:
    later = history.rows[history.repeats]
    earlier = history.rows[history.repeats - 1]
    repeated = np.column_stack([new_code[annotator[later]], answer[later] == answer[earlier]])
    by_known_people: Ints = repeated[new_code[annotator[later]] != MISSING]
    return by_known_people


def _first_texts(frame: pd.DataFrame, kept: Ints, item: Ints) -> list[str] | None:
    if "text" not in frame:
        return None
    texts = frame["text"].iloc[kept].replace("", None)
    return texts.groupby(item).first().fillna("").astype(str).tolist()


def _refuse_too_many_cells(items: int, labels: int) -> None:
    if items * labels > MAX_CELLS:
        raise InputError(
            f"{items:,} items with {labels:,} labels are more than the "
            f"{MAX_CELLS:,} probabilities that fit. Split the data, or use fewer labels."
        )


def _refuse_too_many_confusions(annotator: Ints, label: Ints, label_set: LabelSet) -> None:
    labels = len(label_set.names)
    if label_set.is_multiple or len(label) * labels <= MAX_CONFUSION_CELLS:
        return
    if len(pd.unique(annotator.astype(np.int64) * labels + label)) * labels > MAX_CONFUSION_CELLS:
        raise InputError(
            f"{labels:,} labels are too many for so many annotators. If they are measurements, "
            "round them."
        )


def _unknown_labels(answers: Sequence[Answer], label_set: LabelSet) -> tuple[str, ...]:
    answers = list(dict.fromkeys(answers))
    codes = zip(answers, label_set.codes(answers), strict=True)
    unknown = (answer for answer, code in codes if code == MISSING)
    return tuple(
        sorted({name for one in unknown for name in unknown_names(one, label_set.options)})
    )


def _about_unknown_labels(answers: Sequence[Answer], count: int) -> Caution:
    names = sorted(one if isinstance(one, str) else " + ".join(sorted(one)) for one in answers)
    return Caution(
        "unknown_label",
        f"Left out {counted(count, 'answer')} that the labels do not allow: {listing(names)}.",
    )
