"""Texts: what people write in a box, such as a translation. An answer is a string."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.texts import encodable, field_text
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError
from lewidi_plugin.kinds.composite.by_distance import TIE_TOLERANCE, Merged, MergingKind
from lewidi_plugin.kinds.composite.votes import answers_given
from lewidi_plugin.kinds.control import AnswerReader, Control, Fields, Interface, ShownText
from lewidi_plugin.kinds.kind import Sample
from lewidi_plugin.kinds.texts.outputs import TEXTS, TextTabulation, TextTelling
from lewidi_plugin.kinds.words import text_distance, word_f1
from lewidi_plugin.settings import Settings

MAX_ANSWER_CHARACTERS = 100_000
#: The time of a comparison grows with the product of the two lengths.
_CHARACTERS_BY_CHANCE = 2_000_000


@dataclass(frozen=True)
class TextControl(Control):
    def reader(self, data: Fields) -> AnswerReader:
        return _written_in


def _written_in(values: Sequence[Fields]) -> str | None:
    """A flat export writes one line as it does a choice."""
    lines = (field_text(value.get("text") or value.get("choices")) for value in values)
    return _tidied("\n".join(lines)) or None


def _tidied(text: str) -> str:
    return "\n".join(filter(None, map(str.strip, encodable(text).splitlines())))


class TextKind(MergingKind):
    name = key = TEXTS
    tags: ClassVar = {"textarea": ""}
    telling = TextTelling
    tabulation = TextTabulation

    def control(self, name: str, tag: Element, interface: Interface) -> Control:
        target = tag.attrib["toname"].split(",")[0].strip()
        shown = sorted(interface.texts, key=lambda one: one != target)
        return TextControl(
            _question(name, tag.tag), shown=tuple(map(interface.texts.__getitem__, shown))
        )

    def inferred_control(self, sample: Sample) -> Control:
        fields = ["text"] if "text" in sample.with_words else sample.with_words[:1]
        shown = tuple(ShownText(f"${name}") for name in fields)
        return TextControl(_question(sample.name, sample.result_type), shown=shown)

    def written(self, answer: str) -> str:
        return answer

    def read(self, written: Any, text: str) -> str:
        if not isinstance(written, str) or not written.strip():
            raise TypeError
        return _tidied(written)

    def in_field(
        self, cells: "pd.Series[Any]", votes: Votes, new_names: Mapping[str, str]
    ) -> "pd.Series[Any]":
        return pd.Series([_tidied(field_text(cell)) or None for cell in cells], cells.index, object)

    def in_words(self, answer: str) -> str:
        return answer

    def with_text_changed(self, change: Callable[[str], str], answer: str) -> str:
        return change(answer)

    def own_words(self, answer: str) -> list[str]:
        return [answer]

    def distance(self, one: str, other: str) -> float:
        return text_distance(one, other)

    def plain_score(self, one: str, other: str) -> float:
        return word_f1(one, other)

    def is_alike(self, one: str, other: str) -> bool:
        return text_distance(one, other) == 0

    def pairs_by_chance(self, answers: Sequence[str]) -> int:
        return int(
            np.clip(_CHARACTERS_BY_CHANCE * len(answers) / sum(map(len, answers)), 20, 20_000)
        )

    def finished_votes(self, votes: Votes, question: Question, settings: Settings) -> Votes:
        if max(map(len, answers_given(votes)), default=0) > MAX_ANSWER_CHARACTERS:
            raise InputError(
                f"An answer to {question.name!r} has more than {MAX_ANSWER_CHARACTERS:,} "
                "characters. "
                "Shorten it, or choose another --control."
            )
        return super().finished_votes(votes, question, settings)

    def merge(self, answers: Sequence[str], weights: Floats) -> Merged:
        """The answer that is nearest to the others. Nothing is written that nobody wrote."""
        different = sorted(set(answers))
        shares = np.bincount(list(map(different.index, answers)), weights)
        apart = np.array([[text_distance(one, other) for other in different] for one in different])
        closeness = 1 - apart @ shares
        # Of two spellings of one answer, the more usual.
        order = np.lexsort((-shares, -closeness.round(13)))
        rivals = closeness >= closeness[order[0]] - TIE_TOLERANCE
        return Merged(
            answer=different[order[0]],
            soft={different[one]: round(float(closeness[one]), 4) for one in order},
            is_tied=bool(apart[order[0], rivals].any()),
        )

    def unusable(self, settings: Settings) -> dict[str, str]:
        names = (name for name in ("labels", "dropped_labels") if getattr(settings, name))
        return super().unusable(settings) | {name: f"`{name}` is not for texts." for name in names}


def _question(name: str, tag: str) -> Question:
    return Question(name, multiple=False, kind=TEXTS, may_be_a_reason=True, tag=tag)


KIND = TextKind()
