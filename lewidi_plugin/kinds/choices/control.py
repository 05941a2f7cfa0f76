"""The controls that classify a task, and how their results hold an answer."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self
from xml.etree.ElementTree import Element

from lewidi_plugin.data.labels import MAX_LABELS, SIDES, Answer, Scale, WrittenLabel
from lewidi_plugin.data.names import as_name, as_number
from lewidi_plugin.data.questions import Question
from lewidi_plugin.errors import InputError
from lewidi_plugin.kinds.control import (
    MAX_DEPTH,
    AnswerReader,
    Control,
    Fields,
    Interface,
    ShownText,
    lookup,
    only_variable,
)

PATH_SEPARATOR = " / "


@dataclass(frozen=True)
class ChoiceControl(Control):
    #: The type of its results, and the key under which their value holds the answer.
    result_type: ClassVar[str]
    value_key: ClassVar[str]
    scale: ClassVar[Scale] = "nominal"

    to_name: str = ""
    #: The data field that holds each task's own choices.
    choices_field: str | None = None
    #: By label as results hold it, the choices on the way to it.
    paths: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, tag: Element, interface: Interface) -> Self:
        question, texts = cls.question_of(name, tag), interface.texts
        target = tag.attrib["toname"].split(",")[0].strip()
        shown = []
        if target in texts:
            shown = [texts[target], *(text for other, text in texts.items() if other != target)]
        return cls(
            question,
            to_name=target,
            choices_field=only_variable(tag),
            paths={PATH_SEPARATOR.join(one): one for one in _stored_paths(_choice_nodes(tag))},
            shown=tuple(shown),
            takes_prelabels=bool(shown) and cls.suits_prelabels(question, tag),
        )

    @classmethod
    def inferred(cls, name: str, with_words: Sequence[str]) -> Self:
        """Its text is the field `text`, or else the only one that holds words, or a pair's two."""
        question = cls.question_of(name, None)
        fields = ["text"] if "text" in with_words else []
        if len(with_words) == (2 if question.labels == SIDES else 1):
            fields = list(with_words)
        return cls(question, shown=tuple(ShownText(f"${name}") for name in fields))

    @classmethod
    def question_of(cls, name: str, tag: Element | None) -> Question:
        """There is no tag for an export that comes without its config."""
        return Question(name, scale=cls.scale, multiple=None if tag is None else False)

    @classmethod
    def suits_prelabels(cls, question: Question, tag: Element) -> bool:
        return False

    @classmethod
    @abstractmethod
    def answer(cls, stored: object, aliases: Mapping[str, str]) -> Answer | None:
        """From what a result holds, which is not empty. None if it answers nothing."""

    def stored(self, labels: Sequence[str]) -> object:
        """What a result holds that selects these labels, given by their aliases."""
        return list(labels)

    def reader(self, data: Fields) -> AnswerReader:
        return partial(self._latest_answer, self._aliases(data))

    def offered(self, data: Fields) -> Collection[str]:
        return self._aliases(data).values() if self.choices_field else ()

    def results(self, written: WrittenLabel, data: Fields) -> list[dict[str, Any]]:
        """Only the alias ticks a choice that has one. With nothing ticked, there is no result."""
        alias_of: dict[str, str] = {}
        for alias, shown in self.question.aliases.items():
            alias_of.setdefault(shown, alias)
        labels = [written] if isinstance(written, str) else written
        result = {"from_name": self.name, "to_name": self.to_name, "type": self.result_type}
        stored = [alias_of.get(one, one) for one in labels]
        return [result | {"value": {self.value_key: self.stored(stored)}}] if labels else []

    def _aliases(self, data: Fields) -> Mapping[str, str]:
        """Stored form → display value, for the config's choices and the task's own."""
        if self.choices_field is None:
            return self.question.aliases
        return {**self.question.aliases, **dict(choice_paths(lookup(data, self.choices_field)))}

    def _latest_answer(self, aliases: Mapping[str, str], values: Sequence[Fields]) -> Answer | None:
        for value in reversed(values):
            key = self.value_key
            if key not in value:
                # The control's type can have been changed since the annotation was made.
                key = next(
                    (own.value_key for own in CONTROLS.values() if own.value_key in value), key
                )
            stored = value.get(key)
            if (
                stored not in (None, "", [])
                and (answer := self.answer(stored, aliases)) is not None
            ):
                return answer
        return None


class Choices(ChoiceControl):
    """One or several of a list, which can be nested or come with each task."""

    result_type = value_key = "choices"

    @classmethod
    def question_of(cls, name: str, tag: Element | None) -> Question:
        if tag is None:
            return Question(name)
        aliases = dict(choice_paths(_choice_nodes(tag)))
        if len(aliases) > MAX_LABELS:
            raise InputError(f"The control {name!r} has more than {MAX_LABELS:,} labels.")
        is_fixed = only_variable(tag) is None and "apiurl" not in tag.attrib
        labels = tuple(dict.fromkeys(aliases.values())) if is_fixed and aliases else None
        return Question(name, labels, multiple=cls.is_multiple(tag), aliases=aliases)

    @classmethod
    def is_multiple(cls, tag: Element) -> bool | None:
        """None if only the answers can tell."""
        if tag.get("choice", "").lower() == "multiple":
            return True
        return None if _is_nested(tag) else False

    @classmethod
    def suits_prelabels(cls, question: Question, tag: Element) -> bool:
        """Only a flat and fixed list does."""
        return len(question.labels or ()) > 1 and not _is_nested(tag)

    @classmethod
    def answer(cls, stored: object, aliases: Mapping[str, str]) -> Answer:
        picks = stored if isinstance(stored, list) else [stored]
        if len(picks) == 1:
            return _label(picks[0], aliases)
        labels = frozenset(_label(pick, aliases) for pick in picks)
        return next(iter(labels)) if len(labels) == 1 else labels


class Taxonomy(Choices):
    """Paths in a tree. A whole path is one label."""

    result_type = value_key = "taxonomy"

    @classmethod
    def is_multiple(cls, tag: Element) -> bool | None:
        # It allows several paths unless told otherwise, yet is mostly used for one.
        return False if tag.get("maxusages") == "1" else None

    @classmethod
    def suits_prelabels(cls, question: Question, tag: Element) -> bool:
        return len(question.labels or ()) > 1

    def stored(self, labels: Sequence[str]) -> object:
        return [list(self.paths[label]) for label in labels]


class Rating(ChoiceControl):
    """From one star to `maxRating`."""

    result_type = value_key = "rating"
    scale = "ordinal"

    @classmethod
    def question_of(cls, name: str, tag: Element | None) -> Question:
        if tag is None:
            return super().question_of(name, tag)
        top = tag.get("maxrating", "5").strip()
        if not re.fullmatch(r"[1-9]\d{0,3}", top) or int(top) > MAX_LABELS:
            raise InputError(f"Set maxRating of {name!r} to a whole number up to {MAX_LABELS:,}.")
        stars = tuple(str(number) for number in range(1, int(top) + 1))
        return Question(name, stars, cls.scale, multiple=False)

    @classmethod
    def suits_prelabels(cls, question: Question, tag: Element) -> bool:
        return True

    @classmethod
    def answer(cls, stored: object, aliases: Mapping[str, str]) -> Answer | None:
        stars = as_number(str(stored))
        # Clearing the stars stores a rating of 0.
        return as_name(stars) if stars else None

    def stored(self, labels: Sequence[str]) -> object:
        return int(labels[0])


class Number(ChoiceControl):
    """Any number. Its labels are those that occur."""

    result_type = value_key = "number"
    scale = "interval"

    @classmethod
    def answer(cls, stored: object, aliases: Mapping[str, str]) -> Answer | None:
        given = as_number(str(stored))
        return None if given is None else as_name(given)


class Pairwise(ChoiceControl):
    """Which of two is better."""

    result_type, value_key = "pairwise", "selected"
    misreports_origin = True

    @classmethod
    def of(cls, name: str, tag: Element, interface: Interface) -> Self:
        control = super().of(name, tag, interface)
        sides = (interface.tags.get(one.strip()) for one in tag.attrib["toname"].split(","))
        fields = [field for side in sides if side is not None and (field := only_variable(side))]
        compared = tuple(fields) if len(fields) == 2 else ()
        return replace(control, question=replace(control.question, compared_fields=compared))

    @classmethod
    def question_of(cls, name: str, tag: Element | None) -> Question:
        return Question(name, SIDES, multiple=False, on_request=True, tag="Pairwise")

    @classmethod
    def suits_prelabels(cls, question: Question, tag: Element) -> bool:
        return True

    @classmethod
    def answer(cls, stored: object, aliases: Mapping[str, str]) -> Answer | None:
        return None if stored == "none" else str(stored)

    def stored(self, labels: Sequence[str]) -> object:
        return labels[0]


CONTROLS: dict[str, type[ChoiceControl]] = {
    own.result_type: own for own in (Choices, Rating, Number, Taxonomy, Pairwise)
}


def choice_paths(nodes: object, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each choice's path as results store it, and as people see it."""
    if not isinstance(nodes, list) or depth > MAX_DEPTH:
        return
    for node in nodes:
        if not isinstance(node, dict) or node.get("value") is None:
            continue
        shown = str(node["value"])
        stored = str(node.get("alias") or shown)
        yield stored, shown
        for stored_below, shown_below in choice_paths(node.get("children"), depth + 1):
            yield stored + PATH_SEPARATOR + stored_below, shown + PATH_SEPARATOR + shown_below


def _stored_paths(nodes: Sequence[dict[str, Any]]) -> Iterator[tuple[str, ...]]:
    for node in (one for one in nodes if "value" in one):
        own = node.get("alias") or node["value"]
        yield from ((own, *below) for below in [(), *_stored_paths(node["children"])])


def _label(pick: object, aliases: Mapping[str, str]) -> str:
    path = PATH_SEPARATOR.join(map(str, pick)) if isinstance(pick, list) else str(pick)
    return aliases.get(path, path)


def _choice_nodes(tag: Element) -> list[dict[str, Any]]:
    """The Choice tags below a tag, in the form of a task's own choices. Other tags are skipped."""
    nodes: list[dict[str, Any]] = []
    for child in tag:
        if child.tag.lower() == "choice":
            nodes.append({**child.attrib, "children": _choice_nodes(child)})
        else:
            nodes += _choice_nodes(child)
    return nodes


def _is_nested(tag: Element) -> bool:
    return any(child.tag.lower() == "choice" and len(child) for child in tag.iter())
