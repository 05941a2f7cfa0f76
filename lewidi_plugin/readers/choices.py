"""Whether the lists and joined labels of a table are one choice or several."""

from dataclasses import replace

import pandas as pd

from lewidi_plugin.data.answers import LABEL, Answers
from lewidi_plugin.data.labels import Answer
from lewidi_plugin.data.typed_answers import split_ticks
from lewidi_plugin.errors import AmbiguousError, Remedy, counted
from lewidi_plugin.readers.label_options import with_labels
from lewidi_plugin.settings import Settings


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
