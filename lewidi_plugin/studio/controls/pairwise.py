"""`Pairwise`: which of two is better."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

from lewidi_plugin.data.labels import SIDES, Answer
from lewidi_plugin.data.questions import Question
from lewidi_plugin.studio.control_kind import ControlKind


class Pairwise(ControlKind):
    value_key = "selected"

    def question(self, name: str, tag: Element | None) -> Question:
        return Question(name, SIDES, multiple=False, on_request=True)

    def inferred_question(self, name: str) -> Question:
        return self.question(name, None)

    def answer(self, stored: object, aliases: Mapping[str, str]) -> Answer | None:
        return None if stored == "none" else str(stored)

    def takes_prelabels(self, question: Question, tag: Element) -> bool:
        return True

    def stored_value(self, labels: Sequence[str]) -> object:
        return labels[0]


KIND = Pairwise()
