"""A table's labels are whatever stands in its cells. Some of that is no label, and some is
several."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import pandas as pd

from lewidi_plugin.data.answers import LABEL, Answers
from lewidi_plugin.data.labels import MAX_LABELS, Answer, as_ticks
from lewidi_plugin.data.missing_marks import MARKS, doubtful_marks, marks_among
from lewidi_plugin.data.names import as_number, comparable, name_gist, natural_order
from lewidi_plugin.data.typed_answers import has_sets, split_ticks
from lewidi_plugin.errors import AmbiguousError, Caution, Remedy, counted, listing
from lewidi_plugin.options import joined_names
from lewidi_plugin.settings import Settings

#: Fewer labels can all be different by chance.
_MIN_TELLING_LABELS = 20
_MOST_DISTINCT = 0.85


def labels_seen(answers: Answers, name: str) -> set[str]:
    """A question's different labels, or the options that were ticked."""
    given = answers.rows[LABEL + name].dropna().unique()
    return {label for answer in given for label in as_ticks(answer) if label}


def without_missing_marks(answers: Answers, settings: Settings, picked: Collection[str]) -> Answers:
    """A cell such as NaN becomes an empty answer. `picked` are labels that no table brought."""
    for name, question in answers.label_questions.items():
        own = settings.for_control(name)
        seen = labels_seen(answers, name)
        marks = seen & MARKS if question.labels else marks_among(seen)
        if own.labels:
            marks.update(doubtful_marks(seen))
        declared = own.labels or question.labels or picked
        meant = set(map(comparable, [*declared, *question.aliases, *own.renamed_labels]))
        if marks := {mark for mark in marks if comparable(mark) not in meant}:
            answers = _emptied(answers, LABEL + name, marks)
    return answers


def _emptied(answers: Answers, column: str, marks: set[str]) -> Answers:
    def without_marks(answer: Answer) -> Answer | None:
        if marks.isdisjoint(as_ticks(answer)):
            return answer
        return (as_ticks(answer) - marks) or None

    given = answers.rows[column]
    if given.dtype == "str":
        mended = given.mask(given.isin(marks))
    else:
        mended = given.map(without_marks, na_action="ignore").astype(object)
    rows = answers.rows.assign(**{column: mended})
    if "answered" in rows:
        # Or a multiple choice would take it for an answer without a tick.
        rows["answered"] = rows["answered"].mask(given.notna() & mended.isna(), False)
    caution = Caution("blank_label", f"Read {listing(sorted(marks))} as no answer.")
    return replace(answers, rows=rows, cautions=(*answers.cautions, caution))


def refuse_doubtful_labels(answers: Answers, settings: Settings, picked: Collection[str]) -> None:
    """Where nobody has listed the labels, and the figures depend on how some are read."""
    for name, question in answers.label_questions.items():
        own = settings.for_control(name)
        if question.labels or own.labels or (settings.control and name not in settings.control):
            continue
        seen = labels_seen(answers, name) - own.renamed_labels.keys()
        if len(seen) >= _MIN_TELLING_LABELS and not own.scale and question.scale == "nominal":
            _refuse_distinct_labels(answers, name, seen)
        if len(seen) > MAX_LABELS:
            continue
        labels = natural_order(seen.union(own.renamed_labels.values()))
        typed = seen.difference(picked, question.aliases.values())
        is_nominal = (own.scale or question.scale) == "nominal"
        if is_nominal and not has_sets(answers.rows[LABEL + name]):
            _refuse_joined_labels(answers, name, labels, typed)
        if marks := [mark for mark in doubtful_marks(labels) if mark in typed]:
            others = [label for label in labels if label not in marks]
            raise AmbiguousError(
                f"{answers.source}: {listing(marks)} can be a label, or stand for no answer.",
                [
                    Remedy("it means no answer", with_labels(answers, name, others)),
                    Remedy("it is a label", with_labels(answers, name, labels)),
                ],
            )
        if is_nominal and not typed.isdisjoint(equal := _equal_numbers(labels)):
            raise AmbiguousError(
                f"{answers.source}: the labels {listing(equal)} are equal as numbers.",
                [
                    Remedy("they are ratings", as_options(answers, name, "--scale", "ordinal")),
                    Remedy("they are different labels", with_labels(answers, name, labels)),
                ],
            )


def _refuse_distinct_labels(answers: Answers, name: str, labels: Collection[str]) -> None:
    """Labels that hardly ever come again on another item are texts, ids or measurements."""
    given = answers.rows[["item", LABEL + name]].dropna().drop_duplicates()[LABEL + name]
    items_with = Counter(label for answer in given.tolist() for label in as_ticks(answer))
    if len(labels) < _MOST_DISTINCT * items_with.total():
        return
    remedies = []
    if all(as_number(label) is not None for label in labels) and not has_sets(given):
        remedies.append(
            Remedy("they are measurements", as_options(answers, name, "--scale", "interval"))
        )
    elif any(len(split_ticks(label)) > 1 for label in labels):
        remedies.append(Remedy("a cell lists several ticks", ["--multiple"]))
    raise AmbiguousError(
        f"{answers.source}: almost every item has labels of its own, such as "
        f"{listing(sorted(items_with, key=items_with.__getitem__)[:2])}. Check that "
        "--column label=NAME names the labels.",
        remedies,
    )


def _refuse_joined_labels(
    answers: Answers, name: str, labels: Sequence[str], typed: Collection[str]
) -> None:
    """Such as "a;b" beside "b;a", or beside "a". Label Studio's exports write ticks as lists."""
    parts_of = {label: split_ticks(label) for label in labels}
    spellings = Counter(parts_of.values())
    joined = [
        label
        for label, parts in parts_of.items()
        if label in typed
        and len(parts) > 1
        and (spellings[parts] > 1 or any(part in parts_of for part in parts))
    ]
    if joined and answers.rows.reindex(columns=["answered"])["answered"].isna().any():
        remedies = [
            Remedy("it is several ticks", ["--multiple"]),
            Remedy("it is one label", with_labels(answers, name, labels)),
        ]
        if all(as_number(label) is not None for label in joined):
            remedies.append(Remedy("it is a number", ["--scale", "interval"]))
        doubt = f"{answers.source}: {listing(joined, 3)} can be one label or several."
        raise AmbiguousError(doubt, remedies)


def _equal_numbers(labels: Sequence[str]) -> list[str]:
    """Such as 1.1 beside 1.10, or 1 beside 01."""
    number_of = {label: as_number(label) for label in labels}
    spellings = Counter(number_of.values())
    return [
        label for label, number in number_of.items() if number is not None and spellings[number] > 1
    ]


def with_settled_choices(answers: Answers, settings: Settings) -> Answers:
    """For the questions that no label config defines."""
    for name, question in answers.label_questions.items():
        if question.multiple is not None:
            continue
        if settings.for_control(name).multiple:
            answers = _as_multiple(answers, name)
        elif answers.rows[LABEL + name].dtype == object and "answered" not in answers.rows:
            answers = _as_single_unless_two_are_ticked(answers, name, settings)
    return answers


def _as_multiple(answers: Answers, name: str) -> Answers:
    """In a table, "a;b" is then two ticks."""
    given = answers.rows[LABEL + name].astype(object)
    # Only the rows of Label Studio's annotations say whether they were answered.
    is_of_a_table = answers.rows.reindex(columns=["answered"])["answered"].isna()
    given = given.mask(is_of_a_table, given.map(split_ticks, na_action="ignore"))
    questions = answers.questions | {name: replace(answers.questions[name], multiple=True)}
    return replace(answers, questions=questions, rows=answers.rows.assign(**{LABEL + name: given}))


def _as_single_unless_two_are_ticked(answers: Answers, name: str, settings: Settings) -> Answers:
    """Many tools write a single choice as a list of one."""
    given = answers.rows[LABEL + name]
    lists = [answer for answer in given.dropna().unique() if isinstance(answer, frozenset)]
    options = frozenset().union(*lists)
    is_one_box = len(options) == 1 and frozenset() in lists
    if not lists or is_one_box or any(len(ticks) > 1 for ticks in lists):
        return answers

    def label(answer: Answer) -> str | None:
        return answer if isinstance(answer, str) else next(iter(answer), None)

    labels = pd.Series(given.map(label, na_action="ignore"), dtype="str")
    empty = int(given.count() - labels.count())
    if empty and labels.count() and not settings.for_control(name).labels:
        declared = answers.questions[name].labels or labels.dropna().unique()
        raise AmbiguousError(
            f"{answers.source}: nobody ticked two labels, and {counted(empty, 'row')} had no tick.",
            [
                Remedy("no tick means no answer", with_labels(answers, name, declared)),
                Remedy("it means that no label applies", ["--multiple"]),
            ],
        )
    return replace(answers, rows=answers.rows.assign(**{LABEL + name: labels}))


def as_options(answers: Answers, name: str, *options: str) -> list[str]:
    """Options that are meant for one question, with its name if there are others."""
    has_others = len(answers.questions) > 1
    return ["--control", name, *options] if has_others else list(options)


def with_labels(answers: Answers, name: str, labels: Iterable[str]) -> list[str]:
    """The options that declare these labels, each in one spelling."""
    spellings = {name_gist(label): label for label in reversed(natural_order(labels))}
    listed = joined_names(natural_order(spellings.values()))
    return as_options(answers, name, "--labels", listed)
