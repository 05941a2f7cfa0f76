"""`Number`: any number. Its labels are those that occur."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element

from lewidi_plugin.data.labels import Answer
from lewidi_plugin.data.names import as_name, as_number
from lewidi_plugin.data.questions import Question
from lewidi_plugin.studio.control_kind import ControlKind


class Number(ControlKind):
    scale = "interval"

    def question(self, name: str, tag: Element) -> Question:
        return Question(name, scale=self.scale, multiple=False)

    def answer(self, stored: object, aliases: Mapping[str, str]) -> Answer | None:
        given = as_number(str(stored))
        return None if given is None else as_name(given)


KIND = Number()
