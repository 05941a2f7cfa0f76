"""`Taxonomy`: paths in a tree. A whole path is one label."""

from xml.etree.ElementTree import Element

from lewidi_plugin.data.questions import Question
from lewidi_plugin.studio.controls.choices import Choices


class Taxonomy(Choices):
    def is_multiple(self, tag: Element) -> bool | None:
        # It allows several paths unless told otherwise, yet is mostly used for one.
        return False if tag.get("maxusages") == "1" else None

    def takes_prelabels(self, question: Question, tag: Element) -> bool:
        return False


KIND = Taxonomy()
