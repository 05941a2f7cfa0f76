"""What a source holds before anything is counted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import pandas as pd

from lewidi_plugin.data.own_values import OwnValues
from lewidi_plugin.data.questions import Question, default_questions
from lewidi_plugin.data.rulings import KeptRuling
from lewidi_plugin.data.texts import field_text, join_fields
from lewidi_plugin.errors import Caution, InputError, listing
from lewidi_plugin.settings import Settings

#: Prefixes of the columns of `Answers.rows` that belong to one question.
LABEL = "label:"
ORIGIN = "origin:"
ASKED = "asked:"

#: The column of `Answers.rows` with each answer's round, if a long table has one.
ROUND = "round"
#: That with what people wrote beside their answers.
REASON = "reason"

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
    #: `ground_truth`, `reason`, `skipped`, `answered` (whether any control at all has an answer),
    #: `asked:NAME` (whether the row's source has the question), `is_stale` (of a ruling), and
    #: `NOT_THEIR_OWN` and `EXISTED`.
    rows: pd.DataFrame
    #: The data fields, indexed by item.
    data: pd.DataFrame
    #: A column for each question that has a text, indexed by item.
    texts: pd.DataFrame
    #: The entries of the source's book of rulings, the oldest first.
    rulings: Sequence[KeptRuling] = ()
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
    own_values: OwnValues = field(default_factory=OwnValues)
    #: Of a table that is read only for its texts: the rows as they came, indexed by item.
    as_saved: pd.DataFrame | None = None

    @cached_property
    def known_names(self) -> dict[str, str]:
        """Whatever the user may call a person → the name in use."""
        names = self.rows["annotator"].dropna().unique()
        return {name: name for name in names} | dict(self.aliases)

    @property
    def label_questions(self) -> dict[str, Question]:
        return {name: own for name, own in self.questions.items() if own.takes_labels}

    def chosen(self, names: Sequence[str]) -> list[str]:
        """The named controls, or the default ones if none is named. Choices come first."""
        if unknown := [name for name in names if name not in self.questions]:
            raise InputError(
                f"{self.source} has no control {listing(unknown)} that can be read. "
                f"It has {listing(self.questions)}."
            )
        if not self.questions:
            others = [f"{name} ({kind})" for name, kind in self.left_out.items()]
            raise InputError(
                f"{self.source} has no control that lewidi can read, such as Choices (left out: "
                f"{listing(others)}). Add one, or name it with --label-config."
            )
        chosen = dict.fromkeys(names) or default_questions(self.questions)
        return sorted(chosen, key=lambda name: not self.questions[name].takes_labels)

    def leading(self, names: Sequence[str]) -> list[str]:
        """Those of the chosen controls that are of the first one's kind. They share a label table,
        and options that name no control are meant for them."""
        chosen = self.chosen(names)
        kind = self.questions[chosen[0]].kind
        return [name for name in chosen if self.questions[name].kind == kind]

    def the_one_chosen(self, names: Sequence[str], option: str) -> str:
        """For what takes one control. `option` is how the user names it."""
        chosen = list(dict.fromkeys(self.chosen(names) if names else self.leading(names)))
        if len(chosen) > 1:
            raise InputError(
                f"There are several controls, and this takes one. Choose one of {listing(chosen)} "
                f"with {option}."
            )
        return chosen[0]

    def the_one_with_labels(self, names: Sequence[str], option: str) -> str:
        """For what learns labels, or hands them to a program."""
        question = self.questions[self.the_one_chosen(names, option)]
        if not question.takes_labels:
            raise InputError(
                f"This takes a choice or a rating, and {question.name!r} has {question.kind}. "
                "Those go through `lewidi aggregate`."
            )
        return question.name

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

    def compacted(self, settings: Settings, learnt: Collection[str]) -> Self:
        """With only what models learn these controls from, and that in arrays where it can be."""
        per_control = [settings, *settings.controls.values()]
        fields = {name for own in per_control for name in (own.checks, *own.text_fields)}
        as_text = [
            name
            for name in ("item", "annotator", "annotation_id", "created_at", "updated_at")
            if name in self.rows
        ]
        unused = [
            "lead_time",
            REASON,
            *(LABEL + name for name in self.questions if name not in learnt),
        ]
        unused += [] if settings.rulings_since else ["created_at"]
        rows = self.rows.astype(dict.fromkeys(as_text, "str")).drop(columns=unused, errors="ignore")
        kept = [name for name in self.data.columns if name in fields]
        return replace(self, rows=rows.copy(), data=self.data[kept].copy())


def predictions_field(version: str, control: str) -> str:
    """The data field in which a source holds its stored predictions of a version."""
    return f"predictions:{version}:{control}"
