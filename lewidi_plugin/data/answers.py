"""What a source holds before anything is counted, and the step from there to `Votes`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from lewidi_plugin.data.annotators import (
    adjudicators_since,
    excluded_people,
    find_person,
    model_accounts,
)
from lewidi_plugin.data.arrays import Mask
from lewidi_plugin.data.checks import right_answers, with_checks
from lewidi_plugin.data.counting import IS_RULING, count_votes
from lewidi_plugin.data.crediting import (
    BEFORE_THE_CONTROL,
    EXISTED,
    UNRULED,
    Asking,
    about_uncredited,
    are_rulings,
    own_answers,
)
from lewidi_plugin.data.labels import Answer, as_answer, as_ticks
from lewidi_plugin.data.limits import MAX_TEXT_CHARACTERS
from lewidi_plugin.data.markings import Marking
from lewidi_plugin.data.questions import Question, default_questions
from lewidi_plugin.data.relabelling import before_relabelling, refuse_unclear_labels, renamed_once
from lewidi_plugin.data.spans import MARKING, VOTE_KINDS, Spans
from lewidi_plugin.data.texts import field_text, join_fields
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution, InputError, listing
from lewidi_plugin.settings import GROUND_TRUTH, START, Settings

#: Prefixes of the columns of `Answers.rows` that belong to one question.
LABEL = "label:"
ORIGIN = "origin:"
ASKED = "asked:"
SPANS = "spans:"

#: The column of `Answers.rows` with each answer's round, if a long table has one.
ROUND = "round"

#: Marks the rows whose answer of none is only the lack of a result.
_SILENT = "silent"

READABLE_CONTROLS = "Choices, Rating, Number, Taxonomy or Pairwise control, nor Labels on a text,"

#: The name of the one question in a table, and the column of its answers.
TABLE_QUESTION = "label"
TABLE_LABEL = LABEL + TABLE_QUESTION


@dataclass(frozen=True, eq=False)
class Answers:
    """The annotations of one or more sources, in one shape whatever their format."""

    #: What messages call the source.
    source: str
    questions: dict[str, Question]
    #: One row for each annotation: `item`, `annotator` and a `label:NAME` for each question.
    #: Optional: `origin:NAME`, `created_at`, `updated_at`, `annotation_id`, `lead_time`,
    #: `ground_truth`, `skipped`, `answered` (whether any control at all has an answer),
    #: `asked:NAME` (whether the row's source has the question), `is_stale` (of a ruling), and
    #: `NOT_THEIR_OWN` and `EXISTED`.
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
    #: By item whose id named a person, the id that it had.
    former_ids: Mapping[str, str] = field(default_factory=dict)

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
        rows = self._as_asked(rows, question, settings, ignored)
        # The lead can correct someone's annotation, and mark that as the right answer.
        answer_key = right_answers(rows, self.data, settings.checks, question.aliases)
        if settings.checks != GROUND_TRUTH and not self.marks_check_authors:
            rows = rows.drop(columns=GROUND_TRUTH, errors="ignore")
        labels = tuple(settings.labels or ()) or question.labels
        scale = settings.scale or question.scale
        as_set = replace(question, labels=labels, scale=scale, multiple=multiple)
        votes = self._counted(rows, as_set, settings, ignored)
        refuse_unclear_labels(question, settings, votes, partial(_having, votes), multiple)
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
        """One span control's votes. Whoever was asked and marked nothing has voted for no span."""
        question, own = self.span_questions[name], settings.for_control(name)
        # Labels that are set for all controls are meant for the choices, where there are any.
        if name not in settings.controls and self.chosen(settings.control):
            own = own.model_copy(update={"labels": None})
        rows, ignored = self._submitted(name)
        rows, renamed = _renamed_once(_with_markings(rows, name), MARKING, question, own)
        rows = self._as_asked(rows, question, own, ignored)
        as_kinds = replace(question, labels=VOTE_KINDS, multiple=False)
        votes = self._counted(rows, as_kinds, own, ignored)
        spans = Spans.of(votes, own.labels or question.labels, renamed)
        refuse_unclear_labels(question, own, spans.votes, spans.having, has_sets=True)
        return spans

    def with_asking_settled(self, name: str, settings: Settings) -> Self:
        """For counting only some rows. Who was asked a control can be told only from them all."""
        own = settings.for_control(name)
        rows, _ = self._submitted(name)
        question = self.questions.get(name) or self.span_questions[name]
        if name in self.questions:
            rows, _ = _with_labels(rows, question, own)
        else:
            rows = _with_markings(rows, name)
        if (asking := _asking(rows, question, own)) is None:
            return self
        was_asked = ~self.rows.index.isin(rows.index[asking.not_asked()])
        settled: dict[str, Any] = {
            ASKED + name: was_asked & self.rows.get(ASKED + name, True),
            EXISTED + name: True,
        }
        return replace(self, rows=self.rows.assign(**settled))

    def _as_asked(
        self, rows: pd.DataFrame, question: Question, settings: Settings, ignored: dict[str, int]
    ) -> pd.DataFrame:
        """With `IS_RULING`, and without the annotations that do not speak of the control."""
        since = adjudicators_since(settings, self.known_names)
        if since:
            rows = rows.assign(**{IS_RULING: are_rulings(rows, since)})
        if (asking := _asking(rows, question, settings)) is None:
            return rows
        left_out = asking.not_asked()
        ignored[BEFORE_THE_CONTROL] = int(left_out.sum())
        # To submit the only control untouched is to say that nothing applies.
        if since and len(self.questions) + len(self.span_questions) > 1:
            is_unruled: Mask = asking.is_silent & rows[IS_RULING].to_numpy() & ~left_out
            ignored[UNRULED] = int(is_unruled.sum())
            left_out = left_out | is_unruled
        return rows[~left_out]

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
        rows, not_their_own = own_answers(rows, question, settings.count_edits)
        ignored.update(not_their_own)
        for reason, find in (("excluded", excluded_people), ("by_models", model_accounts)):
            if settings.exclude or settings.model_annotators:
                left_out = rows["annotator"].isin(find(settings, self.known_names))
                ignored[reason] = int(rows["label"][left_out].count())
                rows = rows[~left_out]
        since = adjudicators_since(settings, self.known_names)
        votes = count_votes(
            rows, question.labels, question.scale, settings.repeats, question.multiple, list(since)
        )
        former_voters = frozenset(name for name, moment in since.items() if moment != START)
        ignored.update(votes.ignored)
        items = pd.Index(votes.items, dtype="str")
        team = tuple(
            replace(row, attributes=self.attributes.get(row.name, {})) for row in votes.team.rows
        )
        votes = replace(
            votes,
            name=question.name,
            team=replace(
                votes.team, rows=team, aliases=self.known_names, former_voters=former_voters
            ),
            data=self.data.reindex(items),
            former_ids=self.former_ids,
            closed=~items.isin(self.open_items),
            ignored={reason: count for reason, count in ignored.items() if count},
            cautions=(*self.cautions, *votes.cautions, *about_uncredited(ignored)),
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
        for votes in counted:
            self = self.with_asking_settled(votes.name, settings)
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
            for name in ("item", "annotator", "annotation_id", "created_at", "updated_at")
            if name in self.rows
        ]
        unused = ["lead_time", *(SPANS + name for name in self.span_questions)]
        unused += [] if settings.rulings_since else ["created_at"]
        rows = self.rows.astype(dict.fromkeys(as_text, "str")).drop(columns=unused, errors="ignore")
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
    multiple = _is_multiple(question, rows["label"])
    rows, renamed = _renamed_once(rows, "label", question, settings)
    dropped = settings.dropped_labels if multiple else []
    if renamed or dropped:
        given = rows["label"].astype(object)
        rows = rows.assign(label=given.map(partial(_renamed, renamed, dropped), na_action="ignore"))
    if multiple and "answered" in rows:
        rows = _with_empty_sets(rows)
    return rows, multiple


def _with_markings(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    markings = rows[SPANS + name]
    columns: dict[str, Any] = {
        "label": np.where(markings.notna(), VOTE_KINDS[0], ""),
        MARKING: markings,
    }
    if "answered" in rows:
        is_blank = markings.map(lambda one: not (one.spans or one.misplaced), na_action="ignore")
        columns[_SILENT] = is_blank.eq(True) & rows["answered"].notna()
    return rows.assign(**columns)


def _asking(rows: pd.DataFrame, question: Question, settings: Settings) -> Asking | None:
    """None where every answer speaks for itself, as in a table."""
    if _SILENT not in rows and settings.asked_since is None:
        return None
    is_silent = rows.get(_SILENT, pd.Series(False, rows.index)).to_numpy(bool)
    is_touched = (rows["label"].notna() & rows["label"].ne("")).to_numpy() & ~is_silent
    return Asking(question, settings, rows, is_silent, is_touched)


def _renamed_once(
    rows: pd.DataFrame, column: str, question: Question, settings: Settings
) -> tuple[pd.DataFrame, dict[str, str]]:
    """With the renamings that hold only for earlier answers done, and those that are left."""
    once = renamed_once(question, settings)
    if not once:
        return rows, settings.renamed_labels
    given = rows[column].astype(object)

    def uses(labels: set[str]) -> Mask:
        found = given.map(
            lambda answer: not labels.isdisjoint(_labels_in(answer)), na_action="ignore"
        )
        return found.eq(True).to_numpy()

    as_now = given.map(partial(_renamed, once, ()), na_action="ignore")
    rows = rows.assign(**{column: given.mask(before_relabelling(question, rows, uses), as_now)})
    return rows, {old: new for old, new in settings.renamed_labels.items() if old not in once}


def _labels_in(answer: Answer | Marking) -> Iterable[str]:
    return (
        (span.label for span in answer.spans) if isinstance(answer, Marking) else as_ticks(answer)
    )


def _renamed(
    new_names: Mapping[str, str], dropped: Collection[str], answer: Answer | Marking
) -> Answer | Marking:
    if isinstance(answer, Marking):
        spans = (one._replace(label=new_names.get(one.label, one.label)) for one in answer.spans)
        return replace(answer, spans=tuple(sorted(spans)))
    if isinstance(answer, str) and not dropped:
        return new_names.get(answer, answer)
    return frozenset(new_names.get(tick, tick) for tick in as_ticks(answer)).difference(dropped)


def _having(votes: Votes, label: str) -> Mask:
    labels = votes.label_set
    columns = labels.outcomes[:, [one == label for one in labels.columns]]
    return np.asarray(columns.any(axis=1))[votes.label]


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
    return rows.assign(label=sets, **{_SILENT: untouched})
