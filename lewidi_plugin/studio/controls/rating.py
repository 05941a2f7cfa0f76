"""`Rating`: from one star to `maxRating`."""

import re
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

from lewidi_plugin.data.labels import MAX_LABELS, Answer
from lewidi_plugin.data.names import as_name, as_number
from lewidi_plugin.data.questions import Question
from lewidi_plugin.errors import InputError
from lewidi_plugin.studio.control_kind import ControlKind


class Rating(ControlKind):
    scale = "ordinal"

    def question(self, name: str, tag: Element) -> Question:
        top = tag.get("maxrating", "5").strip()
        if not re.fullmatch(r"[1-9]\d{0,3}", top) or int(top) > MAX_LABELS:
            raise InputError(f"Set maxRating of {name!r} to a whole number up to {MAX_LABELS:,}.")
        stars = tuple(str(number) for number in range(1, int(top) + 1))
        return Question(name, stars, self.scale, multiple=False)

    def answer(self, stored: object, aliases: Mapping[str, str]) -> Answer | None:
        stars = as_number(str(stored))
        # Clearing the stars stores a rating of 0.
        return as_name(stars) if stars else None

    def takes_prelabels(self, question: Question, tag: Element) -> bool:
        return True

    def stored_value(self, labels: Sequence[str]) -> object:
        return int(labels[0])


KIND = Rating()
