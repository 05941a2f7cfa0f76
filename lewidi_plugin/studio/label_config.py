"""Reads the classification controls out of a label config.

The SDK's parser is not used: it loses a Rating's range and a Taxonomy's paths, and takes seconds
to import.
"""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from lewidi_plugin.data.answers import Question
from lewidi_plugin.data.labels import MAX_LABELS
from lewidi_plugin.data.texts import field_text, join_fields
from lewidi_plugin.errors import InputError, first_line

#: The kinds of control that classify. Each is also its tag, its result type and its value's key.
KINDS = ("choices", "rating", "number", "taxonomy")
PATH_SEPARATOR = " / "
MAX_CONFIG_CHARACTERS = 5_000_000
MAX_DEPTH = 50
MAX_NAMED_TAGS = 2_000

_TEXT_TAGS = ("text", "hypertext", "paragraphs")
_VARIABLE = re.compile(r"\$(\w+(?:\.\w+|\[\d+\])*)")


class Shown(NamedTuple):
    #: The object's `value`, such as "$text".
    template: str
    is_markup: bool = False

    def text(self, data: Mapping[str, Any]) -> str:
        parts = (field_text(lookup(data, path)) for path in _VARIABLE.findall(self.template))
        text = "\n".join(part for part in parts if part)
        return html.unescape(re.sub(r"<[^<>]*>", " ", text)) if self.is_markup else text


@dataclass(frozen=True)
class Control:
    question: Question
    kind: str
    to_name: str = ""
    #: The objects that show text: first the one that it labels. None unless that one does.
    shown: tuple[Shown, ...] = ()
    #: The variable that holds each task's own choices.
    dynamic: str | None = None
    nested: bool = False

    @property
    def name(self) -> str:
        return self.question.name

    def text(self, data: Mapping[str, Any], fields: Sequence[str] = ()) -> str:
        """The text that a task shows for this control, or that of the named data fields."""
        if fields:
            return join_fields(field_text(lookup(data, name)) for name in fields)
        return join_fields(shown.text(data) for shown in self.shown)

    def aliases(self, data: Mapping[str, Any]) -> Mapping[str, str]:
        """Stored form → display value, for the config's choices and the task's own."""
        if self.dynamic is None:
            return self.question.aliases
        return {**self.question.aliases, **dict(_choices(lookup(data, self.dynamic)))}

    def result(self, label: str | list[str]) -> dict[str, Any]:
        """A result that selects the label. Only the alias ticks a choice that has one."""
        stored = {shown: alias for alias, shown in reversed(list(self.question.aliases.items()))}
        ticked = [stored.get(one, one) for one in ([label] if isinstance(label, str) else label)]
        value = {"choices": ticked} if self.kind == "choices" else {"rating": int(ticked[0])}
        return {"from_name": self.name, "to_name": self.to_name, "type": self.kind, "value": value}

    @property
    def predictable(self) -> bool:
        """A rating, or choices from a flat and fixed list, on text."""
        labels = self.question.labels or ()
        flat = self.kind == "choices" and self.question.multiple is not None and len(labels) > 1
        return bool(self.shown) and ((flat and not self.nested) or self.kind == "rating")


@dataclass(frozen=True)
class LabelConfig:
    controls: dict[str, Control] = field(default_factory=dict)
    #: The other controls, with their kind.
    left_out: dict[str, str] = field(default_factory=dict)


@lru_cache(maxsize=64)
def parse_label_config(xml: str) -> LabelConfig:
    root = _tree(xml)
    named = {tag.get("name", ""): tag for tag in root.iter() if "name" in tag.attrib}
    if len(named) > MAX_NAMED_TAGS:
        raise InputError(f"The label config has more than {MAX_NAMED_TAGS:,} named tags.")
    shown = {name: text for name, tag in named.items() if (text := _shown(tag))}
    config = LabelConfig()
    for name, tag in named.items():
        if "toname" not in tag.attrib:
            continue
        if tag.tag.lower() not in KINDS:
            config.left_out[name] = tag.tag
        elif _is_on(tag, "perregion") or _is_on(tag, "peritem") or "{{" in name:
            config.left_out[name] = f"{tag.tag} for each part of a task"
        else:
            config.controls[name] = _control(name, tag, shown)
    return config


def _tree(xml: str) -> Element:
    if len(xml) > MAX_CONFIG_CHARACTERS:
        raise InputError(f"The label config has more than {MAX_CONFIG_CHARACTERS:,} characters.")
    try:
        root = ElementTree.fromstring(xml.strip(), forbid_dtd=True)
    except (ParseError, ValueError) as error:
        raise InputError(f"Correct the label config's XML: {first_line(error)}.") from None
    level = [root]
    for _ in range(MAX_DEPTH):
        level = [child for tag in level for child in tag]
    if level:
        raise InputError(f"The label config is nested more than {MAX_DEPTH} deep.")
    for tag in root.iter():
        # Label Studio ignores the case of tags and attributes.
        tag.attrib = {key.lower(): value for key, value in tag.attrib.items()}
    return root


def _control(name: str, tag: Element, shown: Mapping[str, Shown]) -> Control:
    to_name = tag.get("toname", "")
    target = to_name.split(",")[0].strip()
    others = (text for other, text in shown.items() if other != target)
    dynamic = _VARIABLE.fullmatch(tag.get("value", ""))
    return Control(
        question=_question(name, tag, fixed=not dynamic and "apiurl" not in tag.attrib),
        kind=tag.tag.lower(),
        to_name=to_name,
        shown=(shown[target], *others) if target in shown else (),
        nested=_is_nested(tag),
        dynamic=dynamic[1] if dynamic else None,
    )


def _shown(tag: Element) -> Shown | None:
    kind, template = tag.tag.lower(), tag.get("value", "")
    shows_text = kind in _TEXT_TAGS and tag.get("valuetype") != "url" and "$" in template
    return Shown(template, kind == "hypertext") if shows_text else None


def _is_nested(tag: Element) -> bool:
    return any(child.tag.lower() == "choice" and len(child) for child in tag.iter())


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
    if len(aliases) > MAX_LABELS:
        raise InputError(f"The control {name!r} has more than {MAX_LABELS:,} labels.")
    labels = tuple(dict.fromkeys(aliases.values())) if fixed and aliases else None
    multiple: bool | None = tag.get("choice", "").lower() == "multiple"
    if kind == "taxonomy":
        # It allows several paths unless told otherwise, yet is mostly used for one.
        multiple = False if tag.get("maxusages") == "1" else None
    elif _is_nested(tag) and not multiple:
        multiple = None
    return Question(name, labels, "nominal", multiple, aliases)


def _nodes(tag: Element) -> list[dict[str, Any]]:
    """The Choice tags below a tag, in the form of dynamic choices. Views in between are skipped."""
    nodes: list[dict[str, Any]] = []
    for child in tag:
        below = _nodes(child)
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


def _is_on(tag: Element, attribute: str) -> bool:
    return tag.get(attribute, "").lower() == "true"
