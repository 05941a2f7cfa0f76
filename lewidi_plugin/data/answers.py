"""What a source holds before anything is counted, and the step from there to `Votes`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from lewidi_plugin.data.annotators import (
    adjudicators_of,
    excluded_people,
    find_person,
    model_accounts,
)
from lewidi_plugin.data.checks import right_answers, with_checks
from lewidi_plugin.data.counting import count_votes
from lewidi_plugin.data.labels import Answer, Scale, as_answer, as_ticks
from lewidi_plugin.data.limits import MAX_TEXT_CHARACTERS
from lewidi_plugin.data.spans import MARKING, VOTE_KINDS, Spans
from lewidi_plugin.data.texts import field_text, join_fields
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution, InputError, listing
from lewidi_plugin.settings import GROUND_TRUTH, Settings

#: Prefixes of the columns of `Answers.rows` that belong to one question.
LABEL = "label:"
ORIGIN = "origin:"
ASKED = "asked:"
SPANS = "spans:"

#: The column of `Answers.rows` with each answer's round, if a long table has one.
ROUND = "round"

READABLE_CONTROLS = "Choices, Rating, Number, Taxonomy or Pairwise control, nor Labels on a text,"

#: The name of the one question in a table, and the column of its answers.
TABLE_QUESTION = "label"
TABLE_LABEL = LABEL + TABLE_QUESTION


@dataclass(frozen=True)
class Question:
    """A control, as far as counting its votes goes."""

    name: str
    #: None where the labels are those seen.
    labels: tuple[str, ...] | None = None
    scale: Scale = "nominal"
    #: None where the answers decide.
    multiple: bool | None = None
    #: What results hold in place of a label's name → that name.
    aliases: Mapping[str, str] = field(default_factory=dict)
    #: Whether it must be named to be read beside other controls. That keeps the results of a
    #: project the same as before its kind could be read.
    on_request: bool = False


def default_questions(questions: Mapping[str, Question]) -> list[str]:
    """Those that are read if the user names none."""
    return [name for name, own in questions.items() if not own.on_request] or list(questions)


@dataclass(frozen=True, eq=False)
class Answers:
    """The annotations of one or more sources, in one shape whatever their format."""

    #: What messages call the source.
    source: str
    questions: dict[str, Question]
    #: One row for each annotation: `item`, `annotator` and a `label:NAME` for each question.
    #: Optional: `origin:NAME`, `updated_at`, `annotation_id`, `lead_time`, `ground_truth`,
    #: `skipped`, `answered` (whether any control at all has an answer) and `asked:NAME` (whether
    #: the row's source has the question) and `is_stale` (of a ruling).
    rows: pd.DataFrame
    #: The data fields, indexed by item.
    data: pd.DataFrame
    #: A column for each question that has a text, indexed by item.
    texts: pd.DataFrame
    #: The span controls. `rows` has each one's `Marking` under `spans:NAME`.
    span_questions: Mapping[str, Question] = field(default_factory=dict)
    #: Items that the label stream will serve again.
    open_items: frozenset[str] = frozenset()
    #: User ids and e-mail addresses → the name in use.
    aliases: Mapping[str, str] = field(default_factory=dict)
    #: By person, what is known of them, such as their age.
    attributes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    #: The controls that cannot be read, with their kind.
    left_out: Mapping[str, str] = field(default_factory=dict)
    #: What the reader has already dropped, by reason.
    ignored: Mapping[str, int] = field(default_factory=dict)
    cautions: tuple[Caution, ...] = ()
    #: How the source was understood, as in "a long table: item 'id', …".
    reading: str = ""
    #: Whether a server numbered the items, so that equal ids in two sources prove nothing.
    has_server_ids: bool = False
    #: Whether people can have typed or edited the names, as in a table.
    has_typed_names: bool = False
    #: Whether `ground_truth` marks who set the right answers even where a data field holds those.
    marks_check_authors: bool = False
    #: The part of a data set within which the ids are unique.
    split: str | None = None

    @cached_property
    def known_names(self) -> dict[str, str]:
        """Whatever the user may call a person → the name in use."""
        names = self.rows["annotator"].dropna().unique()
        return {name: name for name in names} | dict(self.aliases)

    def chosen(self, names: Sequence[str]) -> list[str]:
        """Of the controls that classify: the named ones, or the default ones if none is named."""
        known = [*self.questions, *self.span_questions]
        if unknown := [name for name in names if name not in known]:
            raise InputError(
                f"{self.source} has no control {listing(unknown)} that can be read. "
                f"It has {listing(known)}."
            )
        if not known:
            others = [f"{name} ({kind})" for name, kind in self.left_out.items()]
            raise InputError(
                f"{self.source} has no {READABLE_CONTROLS} to read "
                f"(left out: {listing(others)}). Add one, or name it with --label-config."
            )
        if not names:
            return default_questions(self.questions)
        return [name for name in dict.fromkeys(names) if name in self.questions]

    def chosen_spans(self, names: Sequence[str]) -> list[str]:
        return [name for name in self.span_questions if name in names or not names]

    def the_one_chosen(self, names: Sequence[str], option: str) -> str:
        """For what takes one control that classifies. `option` is how the user names it."""
        chosen = self.chosen(names)
        if not chosen:
            raise InputError(
                "This takes a choice or a rating. Spans go through `lewidi aggregate`."
            )
        if len(chosen) > 1:
            raise InputError(
                f"There are several controls, and this takes one. Choose one of {listing(chosen)} "
                f"with {option}."
            )
        return chosen[0]

    def votes(self, name: str, settings: Settings) -> Votes:
        """One question's votes, with the groups and weights of the settings."""
        question = self.questions[name]
        settings = settings.for_control(name)
        rows, ignored = self._submitted(name)
        rows, multiple = _with_labels(rows, question, settings)
        answer_key = right_answers(rows, self.data, settings.checks, question.aliases)
        if settings.checks != GROUND_TRUTH and not self.marks_check_authors:
            rows = rows.drop(columns=GROUND_TRUTH, errors="ignore")

        labels = tuple(settings.labels or ()) or question.labels
        as_set = Question(name, labels, settings.scale or question.scale, multiple)
        votes = self._counted(rows, as_set, settings, ignored)
        items = pd.Index(votes.items, dtype="str")
        votes = replace(votes, text=self._texts_of(items, name, settings.text_fields) or votes.text)
        if settings.checks is not None:
            votes = with_checks(votes, answer_key, settings.checks)
        return votes

    def of_model(self, account: str, name: str, settings: Settings) -> dict[str, Answer]:
        """By item, the latest answer to a question from an annotator who is a model."""
        rows, _ = self._submitted(name)
        rows, multiple = _with_labels(rows, self.questions[name], settings.for_control(name))
        own = rows[
            rows["annotator"].eq(find_person(account, self.known_names, "A model annotator"))
        ]
        given = count_votes(own, None, "nominal", "last", multiple)
        answers = map(as_answer, given.label_set.written)
        return dict(zip(given.items, np.array(list(answers), object)[given.label], strict=True))

    def spans(self, name: str, settings: Settings) -> Spans:
        """One span control's votes. Every submitted annotation is one, if only for no span."""
        rows, ignored = self._submitted(name)
        markings = rows[SPANS + name]
        rows = rows.assign(
            label=np.where(markings.notna(), VOTE_KINDS[0], ""), **{MARKING: markings}
        )
        votes = self._counted(rows, Question(name, VOTE_KINDS, multiple=False), settings, ignored)
        own = settings.for_control(name)
        # Labels that are set for all controls are meant for the choices, where there are any.
        is_meant = name in settings.controls or not self.chosen(settings.control)
        labels = own.labels if is_meant and own.labels else self.span_questions[name].labels
        return Spans.of(votes, labels, own.renamed_labels)

    def _submitted(self, name: str) -> tuple[pd.DataFrame, dict[str, int]]:
        """The rows that may answer a control, and what has been left out so far."""
        rows, ignored = self.rows, dict(self.ignored)
        if ASKED + name in rows:
            rows = rows[rows[ASKED + name]]
        if "skipped" in rows:
            skipped = rows["skipped"].eq(True)
            ignored["skipped"] = int(skipped.sum())
            rows = rows[~skipped]
        return rows, ignored

    def _counted(
        self, rows: pd.DataFrame, question: Question, settings: Settings, ignored: dict[str, int]
    ) -> Votes:
        for reason, find in (("excluded", excluded_people), ("by_models", model_accounts)):
            if settings.exclude or settings.model_annotators:
                left_out = rows["annotator"].isin(find(settings, self.known_names))
                ignored[reason] = int(rows["label"][left_out].count())
                rows = rows[~left_out]
        adjudicators = adjudicators_of(settings.adjudicators, self.known_names)
        votes = count_votes(
            rows, question.labels, question.scale, settings.repeats, question.multiple, adjudicators
        )
        ignored.update(votes.ignored)
        items = pd.Index(votes.items, dtype="str")
        team = tuple(
            replace(row, attributes=self.attributes.get(row.name, {})) for row in votes.team.rows
        )
        votes = replace(
            votes,
            name=question.name,
            team=replace(votes.team, rows=team, aliases=self.known_names),
            data=self.data.reindex(items),
            closed=~items.isin(self.open_items),
            ignored={reason: count for reason, count in ignored.items() if count},
            cautions=(*self.cautions, *votes.cautions),
        )
        return votes.grouped(settings.groups, settings.weights)

    def text(self, name: str, fields: Sequence[str]) -> "pd.Series[str] | None":
        """Each item's named data fields as one text, or else its text for a question."""
        if not fields or not len(self.data):
            texts = self.texts.get(name)
            if texts is not None and texts.dtype == object:
                return texts.map(field_text)
            return texts
        if absent := [field for field in fields if field not in self.data]:
            raise InputError(
                f"{self.source} has no field {listing(absent)} to take the text from. "
                f"It has {listing(self.data.columns)}."
            )
        rows = self.data[list(fields)].itertuples(index=False)
        return pd.Series([join_fields(map(field_text, row)) for row in rows], self.data.index)

    def with_least_votes(self, least: int, settings: Settings) -> Self:
        """Each control only on the items that have that many votes for it."""
        counted = [self.votes(name, settings) for name in self.chosen(settings.control)]
        counted += [
            self.spans(name, settings).votes for name in self.chosen_spans(settings.control)
        ]
        rows = self.rows.copy()
        for votes in counted:
            has_enough = rows["item"].isin(list(compress(votes.items, votes.sizes >= least)))
            rows[ASKED + votes.name] = has_enough & rows.get(ASKED + votes.name, True)
        return replace(self, rows=rows)

    def compacted(self, settings: Settings) -> Self:
        """With only what decides the votes and their texts, and that in arrays where it can be."""
        per_control = [settings, *settings.controls.values()]
        fields = {name for own in per_control for name in (own.checks, *own.text_fields)}
        as_text = [
            name
            for name in ("item", "annotator", "annotation_id", "updated_at")
            if name in self.rows
        ]
        unused = ["lead_time", *(SPANS + name for name in self.span_questions)]
        rows = self.rows.drop(columns=unused, errors="ignore").astype(dict.fromkeys(as_text, "str"))
        kept = [name for name in self.data.columns if name in fields]
        return replace(self, rows=rows.copy(), data=self.data[kept].copy())

    def _texts_of(
        self, items: "pd.Index[str]", name: str, fields: Sequence[str]
    ) -> list[str] | None:
        texts = self.text(name, fields)
        if texts is None:
            return None
        if texts.fillna("").map(len).gt(MAX_TEXT_CHARACTERS).any():
            raise InputError(
                f"A text has more than {MAX_TEXT_CHARACTERS:,} characters. Shorten it."
            )
        return texts.reindex(items).fillna("").tolist()


def _with_labels(
    rows: pd.DataFrame, question: Question, settings: Settings
) -> tuple[pd.DataFrame, bool]:
    """With the question's answers in the column `label`, and whether it is a multiple choice."""
    rows = rows.rename(columns={LABEL + question.name: "label", ORIGIN + question.name: "origin"})
    if settings.renamed_labels:
        rows = rows.assign(label=_renamed(rows["label"], settings.renamed_labels))
    multiple = _is_multiple(question, rows["label"])
    if multiple and "answered" in rows:
        rows = _with_empty_sets(rows)
    return rows, multiple


def _renamed(given: "pd.Series[Any]", new_names: Mapping[str, str]) -> "pd.Series[Any]":
    def renamed(answer: Answer) -> Answer:
        if isinstance(answer, str):
            return new_names.get(answer, answer)
        return frozenset(new_names.get(option, option) for option in answer)

    return given.astype(object).map(renamed, na_action="ignore")


def _is_multiple(question: Question, given: "pd.Series[Any]") -> bool:
    if question.multiple is not None:
        return question.multiple
    return given.dtype == object and frozenset in set(map(type, given.tolist()))


def _with_empty_sets(rows: pd.DataFrame) -> pd.DataFrame:
    """In an annotation that answers anything, an untouched multiple choice is the empty set."""
    given = rows["label"]
    sets = given.astype(object).map(as_ticks, na_action="ignore").to_numpy(object, copy=True)
    untouched = given.isna() & rows["answered"].eq(True)
    sets[untouched.to_numpy()] = frozenset()
    return rows.assign(label=sets)
