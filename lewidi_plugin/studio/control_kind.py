"""What lewidi must know of a kind of control: its labels, and how a result holds an answer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar
from xml.etree.ElementTree import Element

from lewidi_plugin.data.labels import Answer, Scale
from lewidi_plugin.data.questions import Question


class ControlKind(ABC):
    scale: ClassVar[Scale] = "nominal"
    #: The key of a result's value, if it is not the kind's name.
    value_key: ClassVar[str | None] = None

    def inferred_question(self, name: str) -> Question:
        """For an export that comes without its config."""
        return Question(name, scale=self.scale)

    @abstractmethod
    def question(self, name: str, tag: Element) -> Question:
        """From the control's tag in a label config, whose attributes are in lower case."""

    @abstractmethod
    def answer(self, stored: object, aliases: Mapping[str, str]) -> Answer | None:
        """From the value of a result, which is not empty. None if it answers nothing."""

    def takes_prelabels(self, question: Question, tag: Element) -> bool:
        """If so, the kind must have `stored_value` too."""
        return False

    def stored_value(self, labels: Sequence[str]) -> object:
        """The value of a result that selects these labels, given by their aliases."""
        raise NotImplementedError
