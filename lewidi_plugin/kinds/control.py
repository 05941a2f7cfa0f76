"""A control of a labelling interface: what it asks, of which text, and how to read its results."""

import base64
import html
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self
from xml.etree.ElementTree import Element

from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.texts import field_text, join_fields, spoken

#: How deep a label config, a task's choices and its data are read.
MAX_DEPTH = 50
#: The values of a Text's or HyperText's `encoding`, with the codec of the bytes. Browsers read
#: plain base64 as one character for each byte.
CODECS = {"base64": "latin-1", "base64unicode": "utf-8"}

#: A task's data, or the value of one of its results.
Fields = Mapping[str, Any]
#: From the values of an annotation's results for a control to its answer, or None for no answer.
AnswerReader = Callable[[Sequence[Fields]], Any]

#: As in $doc.pages[0].body. The group is its path.
_VARIABLE = re.compile(r"\$(\w+(?:\.\w+|\[\d+\])*)")
_TEXT_TAGS = ("text", "hypertext", "paragraphs")
_CODE = re.compile(r"<(script|style)(?=[\s>]).*?(?:</\1\s*>|\Z)", re.DOTALL | re.IGNORECASE)
_AUTHOR = "author"
_PLACE_KEYS = ("x", "y", "width", "height", "start", "end", "ranges")


@dataclass(frozen=True)
class ShownText:
    """A tag that shows text from a task's data."""

    #: Its `value`, such as "$text".
    template: str
    is_markup: bool = False
    encoding: str = "none"
    #: The keys of a paragraph's speaker and text. The speaker is read only if the config names it.
    name_key: str = _AUTHOR
    text_key: str = "text"

    @classmethod
    def of(cls, tag: Element) -> Self:
        return cls(
            tag.attrib["value"],
            is_markup=tag.tag.lower() == "hypertext",
            encoding=tag.get("encoding", cls.encoding),
            name_key=tag.get("namekey", cls.name_key),
            text_key=tag.get("textkey", cls.text_key),
        )

    def text(self, data: Mapping[str, Any]) -> str:
        parts = [self._field_text(lookup(data, path)) for path in _VARIABLE.findall(self.template)]
        text = "\n".join(part for part in parts if part)
        if self.is_markup:
            return html.unescape(re.sub(r"<[^<>]*>", " ", _CODE.sub(" ", text)))
        return text

    def _field_text(self, value: object) -> str:
        if isinstance(value, list) and (self.name_key, self.text_key) != (_AUTHOR, "text"):
            value = [self._turn(turn) if isinstance(turn, dict) else turn for turn in value]
        return decoded(field_text(value), self.encoding)

    def _turn(self, turn: Mapping[str, Any]) -> str:
        speaker = None if self.name_key == _AUTHOR else turn.get(self.name_key)
        return spoken(speaker, turn.get(self.text_key))


@dataclass(frozen=True)
class Interface:
    """The named tags of a label config. Their attributes are in lower case."""

    tags: Mapping[str, Element]

    @cached_property
    def texts(self) -> dict[str, ShownText]:
        return {name: ShownText.of(tag) for name, tag in self.tags.items() if shows_text(tag)}

    def target(self, tag: Element) -> Element | None:
        """What a control labels."""
        return self.tags.get(tag.attrib["toname"].split(",")[0].strip())


@dataclass(frozen=True)
class Control(ABC):
    #: Whether Label Studio calls a pre-label kept even if it was changed.
    misreports_origin: ClassVar[bool] = False

    question: Question
    #: The texts that models and pages take for the item's.
    shown: tuple[ShownText, ...] = field(default=(), kw_only=True)
    #: If so, it must have `results` too.
    takes_prelabels: bool = field(default=False, kw_only=True)
    #: The controls whose results say more of its regions, and so are read with them.
    companions: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def name(self) -> str:
        return self.question.name

    @abstractmethod
    def reader(self, data: Fields) -> AnswerReader:
        """For the annotations of the task with this data."""

    def values(self, results: Mapping[str, Sequence[Fields]]) -> list[Fields]:
        """What its reader is given, from all of an annotation's results by control."""
        return [result["value"] for result in results.get(self.name, ())]

    def results(self, written: Any, data: Fields) -> list[dict[str, Any]]:
        """Those that give this answer on the task with this data."""
        raise NotImplementedError

    def lacks_in_a_table(self, data: Fields) -> str:
        """What a CSV or JSON-MIN export does not say of an answer on this task, if anything."""
        return ""

    def offered(self, data: Fields) -> Collection[str]:
        """The labels that this task brings with it."""
        return ()

    def text(self, data: Fields, fields: Sequence[str] = ()) -> str:
        """The text that a task shows for this control, or that of the named data fields."""
        if fields:
            return join_fields(field_text(lookup(data, name)) for name in fields)
        return join_fields(shown.text(data) for shown in self.shown)


def lookup(data: Mapping[str, Any], path: str) -> Any:
    """The value at a path such as `doc.pages[0].body`, or None."""
    if path in data:
        return data[path]
    value: Any = data
    for step in re.findall(r"[^.\[\]]+", path):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict):
            value = value.get(step)
        else:
            return None
    return value


def decoded(stored: str, encoding: str) -> str:
    """Empty if it is not in that encoding, as the editor then shows nothing."""
    if encoding not in CODECS:
        return stored
    try:
        padded = "".join(stored.split()).rstrip("=")
        padded += "=" * (-len(padded) % 4)
        return base64.b64decode(padded, validate=True).decode(CODECS[encoding])
    except ValueError:
        return ""


def only_variable(tag: Element) -> str | None:
    """The data field that a tag shows, if its `value` is nothing else."""
    variable = _VARIABLE.fullmatch(tag.get("value", "").strip())
    return variable[1] if variable else None


def shows_text(tag: Element) -> bool:
    is_address = tag.get("valuetype") == "url"
    return tag.tag.lower() in _TEXT_TAGS and not is_address and "$" in tag.get("value", "")


def label_question(name: str, tag: Element, kind: str) -> Question:
    """Of a control whose `Label` tags name its regions. A task can bring further ones."""
    labels = [child.attrib for child in tag.iter() if child.tag.lower() == "label"]
    aliases = {one.get("alias") or one["value"]: one["value"] for one in labels if "value" in one}
    is_fixed = bool(aliases) and only_variable(tag) is None
    names = tuple(dict.fromkeys(aliases.values())) if is_fixed else None
    return Question(name, names, aliases=aliases, kind=kind)


def region_of(result: Fields) -> str:
    """Equal for the results on one region, which all repeat its place. Empty for any other."""
    place = [result["value"].get(key) for key in _PLACE_KEYS]
    return str([result.get("item_index"), *place]) if place.count(None) < len(place) else ""


def is_on(tag: Element, attribute: str) -> bool:
    return tag.get(attribute, "").lower() == "true"
