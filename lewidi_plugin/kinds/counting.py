"""From a source's answers to one control's votes, in the same way for every kind of answer."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lewidi_plugin.data.annotators import (
    adjudicators_since,
    excluded_people,
    find_person,
    model_accounts,
)
from lewidi_plugin.data.answers import ASKED, LABEL, ORIGIN, Answers
from lewidi_plugin.data.arrays import MISSING, Mask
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
from lewidi_plugin.data.limits import MAX_TEXT_CHARACTERS
from lewidi_plugin.data.names import Spelling
from lewidi_plugin.data.relabelling import before_relabelling, renamed_once
from lewidi_plugin.data.rulings import LEAD, in_force
from lewidi_plugin.data.vote_table import COMPOSITE
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution, InputError, counted
from lewidi_plugin.kinds import kind_named
from lewidi_plugin.kinds.kept_rulings import (
    about_stray_rulings,
    merged_with,
    ruling_rows,
    with_kept,
)
from lewidi_plugin.kinds.kind import SILENT, UNTOUCHED
from lewidi_plugin.settings import GROUND_TRUTH, START, Settings


def count(answers: Answers, name: str, settings: Settings) -> Votes:
    """One control's votes, with the groups and weights of the settings."""
    return _Counting(answers, name, settings).votes()


def answers_of(account: str, answers: Answers, name: str, settings: Settings) -> dict[str, Any]:
    """By item, the latest answer of an annotator who is a model."""
    rows = _Counting(answers, name, settings).rows
    own = rows[rows["annotator"].eq(find_person(account, answers.known_names, "A model annotator"))]
    latest = count_votes(own.assign(**{COMPOSITE: _given(own)}), None, "nominal", "last")
    return dict(zip(latest.items, latest.details[COMPOSITE], strict=True))


def answers_in(field: str, answers: Answers, votes: Votes, settings: Settings) -> "pd.Series[Any]":
    """By item with votes, the answer in a data field. A label can be written as its alias."""
    column = Spelling([str(name) for name in votes.data.columns]).code(field)
    if column == MISSING:
        return pd.Series(dtype=object)
    aliases = answers.questions[votes.name].aliases
    new_names = {**aliases, **settings.for_control(votes.name).renamed_labels}
    return kind_named(votes.kind).in_field(votes.data.iloc[:, column], votes, new_names).dropna()


def with_asking_settled(answers: Answers, name: str, settings: Settings) -> Answers:
    """For counting only some rows. Who was asked a control can be told only from them all."""
    counting = _Counting(answers, name, settings)
    if (asking := counting.asking()) is None:
        return answers
    was_asked = ~answers.rows.index.isin(counting.rows.index[asking.not_asked()])
    settled: dict[str, Any] = {
        ASKED + name: was_asked & answers.rows.get(ASKED + name, True),
        EXISTED + name: True,
    }
    return replace(answers, rows=answers.rows.assign(**settled))


def only_on(answers: Answers, items: Mapping[str, Iterable[str]], settings: Settings) -> Answers:
    """With each of these controls asked only on its items."""
    for name in items:
        answers = with_asking_settled(answers, name, settings)
    rows = answers.rows.copy()
    for name, own in items.items():
        rows[ASKED + name] = rows["item"].isin(list(own)) & rows.get(ASKED + name, True)
    return replace(answers, rows=rows)


class _Counting:
    """Each step leaves out more of `rows`, and adds the reason to `ignored`."""

    def __init__(self, answers: Answers, name: str, settings: Settings) -> None:
        self._answers = answers
        self._question = answers.questions[name]
        self._kind = kind_named(self._question.kind)
        self._settings = settings.for_control(name)
        leading = answers.questions[answers.leading(settings.control)[0]]
        if leading.kind != self._question.kind and name not in settings.controls:
            self._settings = self._settings.model_copy(update={"labels": None})
        self._ignored = dict(answers.ignored)
        self._kept = in_force(answers.rulings, name)
        self.rows, self._as_counted = self._kind.ballots(
            self._under_present_names(self._submitted()), self._question, self._settings
        )

    def votes(self) -> Votes:
        question, settings = self._question, self._settings
        self._leave_out_the_unasked()
        # The lead can correct someone's annotation, and mark that as the right answer.
        is_right = self.rows.get(GROUND_TRUTH, pd.Series(False, self.rows.index)).eq(True)
        marked_as_right = self.rows[is_right]
        if settings.checks != GROUND_TRUTH and not self._answers.marks_check_authors:
            self.rows = self.rows.drop(columns=GROUND_TRUTH, errors="ignore")
        self._leave_out_what_is_no_vote()
        self._add_kept_rulings()
        votes = self._kind.finished_votes(self._counted(), question, settings)
        votes = with_kept(votes, self._kept, bool(settings.renamed_labels))
        if max(map(len, votes.text), default=0) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"A text has more than {MAX_TEXT_CHARACTERS:,} characters. Shorten it."
            )
        return votes if settings.checks is None else self._with_checks(votes, marked_as_right)

    def asking(self) -> Asking | None:
        """None where every answer speaks for itself, as in a table."""
        rows = self.rows
        if SILENT not in rows and self._settings.asked_since is None:
            return None
        is_silent = rows.get(SILENT, pd.Series(False, rows.index)).to_numpy(bool)
        is_touched = (rows["label"].notna() & rows["label"].ne("")).to_numpy() & ~is_silent
        return Asking(self._question, self._settings, rows, is_silent, is_touched)

    def _submitted(self) -> pd.DataFrame:
        rows, name = self._answers.rows, self._question.name
        if ASKED + name in rows:
            rows = rows[rows[ASKED + name]]
        if "skipped" in rows:
            skipped = rows["skipped"].eq(True)
            self._ignored["skipped"] = int(skipped.sum())
            rows = rows[~skipped]
        return rows.rename(columns={LABEL + name: "label", ORIGIN + name: "origin"})

    def _under_present_names(self, rows: pd.DataFrame) -> pd.DataFrame:
        kind, question, renamed = self._kind, self._question, self._settings.renamed_labels
        if not renamed:
            return rows
        given = rows["label"].astype(object)

        def under(new_names: dict[str, str]) -> "pd.Series[Any]":
            return given.map(partial(kind.renamed, new_names, ()), na_action="ignore")

        def uses(labels: set[str]) -> Mask:
            found = given.map(
                lambda one: not labels.isdisjoint(kind.labels_in(one)), na_action="ignore"
            )
            return found.eq(True).to_numpy()

        if once := renamed_once(question, self._settings):
            given = given.mask(before_relabelling(question, rows, uses), under(once))
        return rows.assign(label=under({old: renamed[old] for old in renamed.keys() - once.keys()}))

    def _leave_out_the_unasked(self) -> None:
        """Those annotations that do not speak of the control."""
        since = adjudicators_since(self._settings, self._answers.known_names)
        if since:
            self.rows = self.rows.assign(**{IS_RULING: are_rulings(self.rows, since)})
        asking = self.asking()
        if asking is None and UNTOUCHED not in self.rows:
            return
        left_out = asking.not_asked() if asking else np.zeros(len(self.rows), dtype=bool)
        self._ignored[BEFORE_THE_CONTROL] = int(left_out.sum())
        # To submit the only control untouched is to say that it is right as it is.
        if since and len(self._answers.questions) > 1:
            is_untouched = self.rows.filter([SILENT, UNTOUCHED]).any(axis=1)
            is_unruled: Mask = (is_untouched & self.rows[IS_RULING]).to_numpy() & ~left_out
            self._ignored[UNRULED] = int(is_unruled.sum())
            left_out = left_out | is_unruled
        self.rows = self.rows[~left_out]

    def _with_checks(self, votes: Votes, marked_as_right: pd.DataFrame) -> Votes:
        """The right answers are those of ground truth, or else in the data field `checks`."""
        checks = self._settings.checks or ""
        if checks == GROUND_TRUTH and GROUND_TRUTH in self._answers.rows:
            right = _given(marked_as_right.set_index("item")).dropna()
            right = right[right.index.isin(votes.items)]
        else:
            right = answers_in(checks, self._answers, votes, self._settings)
        votes, unusable = self._kind.with_checks(votes, right)
        messages = [f"No item has a right answer in {checks!r}."] if right.empty else []
        if unusable:
            messages.append(
                f"Left out {counted(unusable, 'check item')}: the right answers in {checks!r} "
                "conflict, or are not among the labels."
            )
        cautions = (Caution("checks", message) for message in messages)
        return replace(votes, cautions=(*votes.cautions, *cautions))

    def _leave_out_what_is_no_vote(self) -> None:
        settings = self._settings
        rows, not_their_own = own_answers(self.rows, self._question, settings.count_edits)
        self._ignored.update(not_their_own)
        for reason, find in (("excluded", excluded_people), ("by_models", model_accounts)):
            if settings.exclude or settings.model_annotators:
                left_out = rows["annotator"].isin(find(settings, self._answers.known_names))
                self._ignored[reason] = int(rows["label"][left_out].count())
                rows = rows[~left_out]
        self.rows = rows

    def _add_kept_rulings(self) -> None:
        if self._kept:
            rows = ruling_rows(self._kept, self._answers, self._question.name)
            rows, _ = self._kind.ballots(
                self._under_present_names(rows), self._as_counted, self._settings
            )
            self.rows, holding = merged_with(self.rows, rows)
            self._kept = {item: one for item, one in self._kept.items() if item in holding}

    def _counted(self) -> Votes:
        answers, question, settings = self._answers, self._as_counted, self._settings
        since = adjudicators_since(settings, answers.known_names)
        authors = sorted({one.author for one in self._kept.values()} - since.keys())
        # Once a source has a ruling, every control has `final`, so that one table holds them all.
        if answers.rulings and not (since or authors):
            authors, self.rows = [LEAD], self.rows.assign(**{IS_RULING: False})
        table = count_votes(
            self.rows,
            question.labels,
            question.scale,
            settings.repeats,
            question.multiple,
            [*since, *authors],
        )
        ignored = self._ignored | dict(table.ignored)
        items = pd.Index(table.items, dtype="str")
        texts = answers.text(question.name, settings.text_fields)
        team = replace(
            table.team,
            rows=tuple(
                replace(row, attributes=answers.attributes.get(row.name, {}))
                for row in table.team.rows
            ),
            aliases=answers.known_names,
            former_voters=frozenset([*authors, *(one for one in since if since[one] != START)]),
        )
        table = replace(
            table,
            name=question.name,
            kind=question.kind,
            team=team,
            data=answers.data.reindex(items),
            text=table.text if texts is None else texts.reindex(items).fillna("").tolist(),
            former_ids=answers.former_ids,
            own_values=answers.own_values,
            closed=~items.isin(answers.open_items),
            ignored={reason: count for reason, count in ignored.items() if count},
            cautions=(
                *answers.cautions,
                *table.cautions,
                *about_uncredited(ignored),
                *about_stray_rulings(answers),
            ),
        )
        return Votes.of(table).grouped(settings.groups, settings.weights)


def _given(ballots: pd.DataFrame) -> "pd.Series[Any]":
    return ballots[COMPOSITE if COMPOSITE in ballots else "label"]
