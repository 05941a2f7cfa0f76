"""What a source holds before anything is counted, and the step from there to `Votes`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.data.labels import Answer, Scale, as_answer
from lewidi_plugin.data.limits import MAX_TEXT_CHARACTERS
from lewidi_plugin.data.names import find_person
from lewidi_plugin.data.texts import field_text, join_fields
from lewidi_plugin.data.votes import Votes, code_votes
from lewidi_plugin.errors import Caution, InputError, counted, listing
from lewidi_plugin.settings import GROUND_TRUTH, Settings

#: Prefixes of the columns of `Answers.rows` that belong to one question.
LABEL, ORIGIN, ASKED = "label:", "origin:", "asked:"


@dataclass(frozen=True)
class Question:
    """A control, as far as counting its votes goes."""

    name: str
    #: None where the labels are those seen.
    labels: tuple[str, ...] | None = None
    scale: Scale = "nominal"
    #: None where the answers decide.
    multiple: bool | None = None
    #: What results hold in place of a label's name.
    aliases: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Answers:
    """One or more sources' annotations, in one shape whatever their format."""

    source: str
    questions: dict[str, Question]
    #: One row for each annotation: `item`, `annotator` and a `label:NAME` for each question.
    #: Optional: `origin:NAME`, `updated_at`, `annotation_id`, `lead_time`, `ground_truth`,
    #: `skipped`, `answered` (whether any control at all has an answer) and `asked:NAME` (whether
    #: the row's source has the question).
    rows: pd.DataFrame
    #: Data fields, and each question's text, both indexed by item.
    data: pd.DataFrame
    texts: pd.DataFrame
    #: Items that the label stream will serve again.
    open_items: frozenset[str] = frozenset()
    people: Mapping[str, str] = field(default_factory=dict)
    #: Controls that are not classification, with their kind.
    left_out: Mapping[str, str] = field(default_factory=dict)
    ignored: Mapping[str, int] = field(default_factory=dict)
    cautions: tuple[Caution, ...] = ()
    #: Whether a server numbered the items, so that equal ids in two sources prove nothing.
    served: bool = False
    #: Whether people can have typed or edited the names, as in a table.
    typed: bool = False
    #: The part of a data set within which the ids are unique.
    split: str | None = None

    def chosen(self, names: Sequence[str]) -> list[str]:
        """The named questions, or all."""
        if unknown := [name for name in names if name not in self.questions]:
            raise InputError(
                f"{self.source} has no classification control {listing(unknown)}. "
                f"It has {listing(self.questions)}."
            )
        if not self.questions:
            others = [f"{name} ({kind})" for name, kind in self.left_out.items()]
            raise InputError(
                f"{self.source} has no Choices, Rating, Number or Taxonomy control to read "
                f"(left out: {listing(others)}). Add one, or name it with --label-config."
            )
        return list(dict.fromkeys(names or self.questions))

    def votes(self, name: str, settings: Settings) -> Votes:
        question, settings = self.questions[name], settings.for_control(name)
        rows = self.rows.rename(columns={LABEL + name: "label", ORIGIN + name: "origin"})
        people = {person: person for person in rows["annotator"].dropna().unique()}
        people |= self.people
        ignored = dict(self.ignored)
        if ASKED + name in rows:
            rows = rows[rows[ASKED + name]]
        if "skipped" in rows:
            skipped = rows["skipped"].eq(True)
            rows, ignored["skipped"] = rows[~skipped], int(skipped.sum())
        rows, multiple = _with_unticked(rows, question)
        answer_key = self._answer_key(rows, question, settings.checks)
        if settings.checks != GROUND_TRUTH:
            rows = rows.drop(columns=GROUND_TRUTH, errors="ignore")
        if settings.exclude:
            names = [find_person(person, people, "The exclusion") for person in settings.exclude]
            excluded = rows["annotator"].isin(names)
            ignored["excluded"] = int(rows["label"][excluded].count())
            rows = rows[~excluded]

        labels, scale = settings.labels or question.labels, settings.scale or question.scale
        votes = code_votes(rows, labels, scale, settings.repeats, multiple)
        items = pd.Index(votes.items, dtype="str")
        check, check_cautions = _code_checks(answer_key, votes, items, settings.checks)
        text = self.text(name, settings.text_fields)
        if text is not None and text.fillna("").map(len).gt(MAX_TEXT_CHARACTERS).any():
            raise InputError(
                f"A text has more than {MAX_TEXT_CHARACTERS:,} characters. Shorten it."
            )
        return replace(
            votes,
            name=name,
            data=self.data.reindex(items),
            text=votes.text if text is None else text.reindex(items).fillna("").tolist(),
            closed=~items.isin(self.open_items),
            check=check,
            ignored={why: count for why, count in (ignored | dict(votes.ignored)).items() if count},
            people=people,
            cautions=(*self.cautions, *votes.cautions, *check_cautions),
        )

    def text(self, name: str, fields: Sequence[str]) -> "pd.Series[str] | None":
        """Each item's text for a question, or else its named data fields as one."""
        if not fields or not len(self.data):
            texts = self.texts.get(name)
            return texts.map(field_text) if texts is not None and texts.dtype == object else texts
        if absent := [field for field in fields if field not in self.data]:
            raise InputError(
                f"{self.source} has no field {listing(absent)} to take the text from. "
                f"It has {listing(self.data.columns)}."
            )
        rows = self.data[list(fields)].itertuples(index=False)
        return pd.Series([join_fields(map(field_text, row)) for row in rows], self.data.index)

    def _answer_key(
        self, rows: pd.DataFrame, question: Question, checks: str | None
    ) -> "pd.Series[Any]":
        """Right answers by item. An item can have several, which then disqualify it."""
        if checks == GROUND_TRUTH and GROUND_TRUTH in rows:
            return rows[rows[GROUND_TRUTH].eq(True)].set_index("item")["label"].dropna()
        if checks is None or checks not in self.data:
            return pd.Series(dtype=object)
        given = self.data[checks].dropna()
        return given[given != ""].map(lambda value: _written_answer(value, question))


def _with_unticked(rows: pd.DataFrame, question: Question) -> tuple[pd.DataFrame, bool]:
    """In an annotation that answers anything, an untouched multiple choice is the empty set."""
    label, multiple = rows["label"], question.multiple
    if multiple is None:
        multiple = label.dtype == object and any(isinstance(a, frozenset) for a in label)
    if multiple and "answered" in rows:
        unticked = (label.isna() & rows["answered"].eq(True)).to_numpy()
        # One option alone and the set of it are the same answer.
        sets = label.astype(object).map(_as_set, na_action="ignore").to_numpy(object, copy=True)
        sets[unticked] = frozenset()
        rows = rows.assign(label=sets)
    return rows, multiple


def _as_set(answer: Answer) -> frozenset[str]:
    return frozenset([answer]) if isinstance(answer, str) else answer


def _written_answer(value: object, question: Question) -> Answer:
    if isinstance(value, str) and value.startswith('["'):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return str(value)
    answer = as_answer(value)
    if isinstance(answer, str):
        return question.aliases.get(answer.strip(), answer.strip())
    return frozenset(question.aliases.get(option, option) for option in answer)


def _code_checks(
    answer_key: "pd.Series[Any]", votes: Votes, items: "pd.Index[str]", checks: str | None
) -> tuple[Ints, list[Caution]]:
    if checks is None:
        return votes.check, []
    answer_key = answer_key[answer_key.index.isin(items)]
    if answer_key.empty:
        return votes.check, [Caution("checks", f"No item has a right answer in {checks!r}.")]
    codes = pd.Series(votes.label_set.codes(answer_key), answer_key.index).groupby(level=0)
    right = codes.min().where(codes.min() == codes.max(), MISSING)
    cautions = []
    if unusable := int((right == MISSING).sum()):
        message = (
            f"Left out {counted(unusable, 'check item')}: the right answers in {checks!r} "
            "conflict, or are not among the labels."
        )
        cautions.append(Caution("checks", message))
    return right.reindex(items, fill_value=MISSING).to_numpy(np.int32), cautions
