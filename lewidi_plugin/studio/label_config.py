"""Reads the classification controls out of a label config.

The SDK's parser is not used: it loses a Rating's range and a Taxonomy's paths, and takes seconds
to import.
"""

import html
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from lewidi_plugin.answers import Question
from lewidi_plugin.errors import InputError, first_line
from lewidi_plugin.labels import MAX_LABELS

#: The kinds of control that classify. Each is also its tag, its result type and its value's key.
KINDS = ("choices", "rating", "number", "taxonomy")
PATH_SEPARATOR = " / "
MAX_CONFIG_CHARACTERS = 5_000_000
MAX_DEPTH = 50

_TEXT_TAGS = ("text", "hypertext", "paragraphs")
_VARIABLE = re.compile(r"\$(\w+(?:\.\w+|\[\d+\])*)")


@dataclass(frozen=True)
class Control:
    question: Question
    kind: str
    to_name: str = ""
    #: The `value` of the object that it labels, such as "$text", if that holds text.
    text_template: str | None = None
    is_markup: bool = False
    #: The variable that holds each task's own choices.
    dynamic: str | None = None

    @property
    def name(self) -> str:
        return self.question.name

    def text(self, data: Mapping[str, Any]) -> str:
        """The text that a task shows for this control, or "" if it has none."""
        parts = [
            _as_text(lookup(data, path)) for path in _VARIABLE.findall(self.text_template or "")
        ]
        # JSON can hold half of an emoji, as in a truncated tweet, and UTF-8 cannot.
        text = "\n".join(part for part in parts if part).encode(errors="replace").decode()
        return (html.unescape(re.sub(r"<[^<>]*>", " ", text)) if self.is_markup else text).strip()

    def aliases(self, data: Mapping[str, Any]) -> Mapping[str, str]:
        """Stored form → display value, for the config's choices and the task's own."""
        if self.dynamic is None:
            return self.question.aliases
        return {**self.question.aliases, **dict(_choices(lookup(data, self.dynamic)))}

    def result(self, label: str) -> dict[str, Any]:
        """A result that selects the label. Only the alias ticks a choice that has one."""
        stored = next((s for s, shown in self.question.aliases.items() if shown == label), label)
        value = {"choices": [stored]} if self.kind == "choices" else {"rating": int(label)}
        return {"from_name": self.name, "to_name": self.to_name, "type": self.kind, "value": value}

    @property
    def predictable(self) -> bool:
        """A rating or a single choice from a flat, fixed list, on text."""
        labels = self.question.labels or ()
        flat = self.kind == "choices" and self.question.multiple is False
        flat = flat and len(labels) > 1 and set(labels) == set(self.question.aliases.values())
        return self.text_template is not None and (flat or self.kind == "rating")


@dataclass(frozen=True)
class LabelConfig:
    controls: dict[str, Control] = field(default_factory=dict)
    #: The other controls, with their kind.
    left_out: dict[str, str] = field(default_factory=dict)


@lru_cache(maxsize=64)
def parse_label_config(xml: str) -> LabelConfig:
    if len(xml) > MAX_CONFIG_CHARACTERS:
        raise InputError(f"The label config has more than {MAX_CONFIG_CHARACTERS:,} characters.")
    try:
        root = ElementTree.fromstring(xml.strip())
    except (ParseError, ValueError) as error:
        raise InputError(f"Correct the label config's XML: {first_line(error)}.") from None
    for tag in root.iter():
        # Label Studio ignores the case of tags and attributes.
        tag.attrib = {key.lower(): value for key, value in tag.attrib.items()}
    named = {tag.get("name", ""): tag for tag in root.iter() if "name" in tag.attrib}
    config = LabelConfig()
    for name, tag in named.items():
        if "toname" not in tag.attrib:
            continue
        if tag.tag.lower() not in KINDS:
            config.left_out[name] = tag.tag
        elif _is_on(tag, "perregion") or _is_on(tag, "peritem") or "{{" in name:
            config.left_out[name] = f"{tag.tag} for each part of a task"
        else:
            config.controls[name] = _control(name, tag, named)
    return config


def _control(name: str, tag: Element, named: Mapping[str, Element]) -> Control:
    to_name = tag.get("toname", "")
    target = named.get(to_name.split(",")[0].strip(), Element(""))
    shows_text = target.tag.lower() in _TEXT_TAGS and target.get("valuetype") != "url"
    dynamic = _VARIABLE.fullmatch(tag.get("value", ""))
    return Control(
        question=_question(name, tag, fixed=not dynamic and "apiurl" not in tag.attrib),
        kind=tag.tag.lower(),
        to_name=to_name,
        text_template=target.get("value") if shows_text else None,
        is_markup=target.tag.lower() == "hypertext",
        dynamic=dynamic[1] if dynamic else None,
    )


def _question(name: str, tag: Element, fixed: bool) -> Question:
    kind = tag.tag.lower()
    if kind == "number":
        return Question(name, scale="interval", multiple=False)
    if kind == "rating":
        top = tag.get("maxrating", "5").strip()
        if not re.fullmatch(r"[1-9]\d{0,3}", top) or int(top) > MAX_LABELS:
            raise InputError(f"Set maxRating of {name!r} to a whole number up to {MAX_LABELS:,}.")
        return Question(name, tuple(str(n + 1) for n in range(int(top))), "ordinal", multiple=False)
    aliases = dict(_choices(_nodes(tag)))
    labels = tuple(dict.fromkeys(aliases.values())) if fixed and aliases else None
    nested = any(child.tag.lower() == "choice" and len(child) for child in tag.iter())
    multiple: bool | None = tag.get("choice", "").lower() == "multiple"
    if kind == "taxonomy":
        # It allows several paths unless told otherwise, yet is mostly used for one.
        multiple = False if tag.get("maxusages") == "1" else None
    elif nested and not multiple:
        multiple = None
    return Question(name, labels, "nominal", multiple, aliases)


def _nodes(tag: Element, depth: int = 0) -> list[dict[str, Any]]:
    """The Choice tags below a tag, in the form of dynamic choices. Views in between are skipped."""
    if depth > MAX_DEPTH:
        raise InputError(f"The label config's choices are nested more than {MAX_DEPTH} deep.")
    nodes: list[dict[str, Any]] = []
    for child in tag:
        below = _nodes(child, depth + 1)
        nodes += [{**child.attrib, "children": below}] if child.tag.lower() == "choice" else below
    return nodes


def _choices(nodes: object, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each choice's path as results store it, and as people see it."""
    for node in nodes if isinstance(nodes, list) and depth <= MAX_DEPTH else ():
        if isinstance(node, dict) and node.get("value") is not None:
            stored, shown = str(node.get("alias") or node["value"]), str(node["value"])
            yield stored, shown
            for below, shown_below in _choices(node.get("children"), depth + 1):
                yield stored + PATH_SEPARATOR + below, shown + PATH_SEPARATOR + shown_below


def lookup(data: Mapping[str, Any], path: str) -> Any:
    """The value at a path such as `doc.pages[0].body`, or None."""
    if path in data:
        return data[path]
    value: Any = data
    for step in re.findall(r"[^.\[\]]+", path):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _as_text(value: object) -> str:
    if isinstance(value, list):
        turns = (turn.get("text") if isinstance(turn, dict) else turn for turn in value)
        return "\n".join(turn for turn in turns if isinstance(turn, str))
    return str(value) if isinstance(value, str | int | float) else ""


def _is_on(tag: Element, attribute: str) -> bool:
    return tag.get(attribute, "").lower() == "true"
