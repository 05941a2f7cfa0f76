"""Reads the controls out of a label config.

The SDK's parser is not used: it loses a Rating's range and a Taxonomy's paths, and takes seconds
to import.
"""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self, cast
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from lewidi_plugin.data.labels import Answer, WrittenLabel
from lewidi_plugin.data.questions import Question, default_questions
from lewidi_plugin.data.texts import field_text, join_fields, spoken
from lewidi_plugin.errors import InputError, first_line
from lewidi_plugin.settings import Settings
from lewidi_plugin.studio.controls import KIND_NAMES, kind_named, value_keys
from lewidi_plugin.studio.controls.choices import ONLY_A_VARIABLE, choice_paths, choices_variable
from lewidi_plugin.studio.editor_text import decoded
from lewidi_plugin.studio.span_control import SPAN_KINDS, Medium, SpanControl
from lewidi_plugin.studio.task_data import MAX_DEPTH, VARIABLE_PATTERN, lookup

MAX_CONFIG_CHARACTERS = 5_000_000
MAX_NAMED_TAGS = 2_000

#: Links between spans have no control of their own, and are left out under this name.
RELATIONS = {"relations": "Relations"}

_TEXT_TAGS = ("text", "hypertext", "paragraphs")
_VARIABLE = re.compile(VARIABLE_PATTERN)
_CODE = re.compile(r"<(script|style)(?=[\s>]).*?(?:</\1\s*>|\Z)", re.DOTALL | re.IGNORECASE)
_AUTHOR = "author"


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
class Control:
    question: Question
    #: One of `KIND_NAMES`.
    kind: str
    to_name: str = ""
    #: First the text that it labels, then the others. Empty if what it labels is no text.
    shown: tuple[ShownText, ...] = ()
    #: The data field that holds each task's own choices.
    choices_field: str | None = None
    takes_prelabels: bool = False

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
        if self.choices_field is None:
            return self.question.aliases
        return {**self.question.aliases, **dict(choice_paths(lookup(data, self.choices_field)))}

    def answer(self, value: Mapping[str, Any], aliases: Mapping[str, str]) -> Answer | None:
        """The answer in a result's `value`, or None if it has none."""
        key = value_keys()[self.kind]
        if key not in value:
            # The control's kind can have been changed since the annotation was made.
            key = next((other for other in value_keys().values() if other in value), key)
        stored = value.get(key)
        if stored is None or stored in ("", []):
            return None
        return kind_named(self.kind).answer(stored, aliases)

    def result(self, label: WrittenLabel) -> dict[str, Any]:
        """A result that selects the label. Only the alias ticks a choice that has one."""
        alias_of: dict[str, str] = {}
        for alias, shown in self.question.aliases.items():
            alias_of.setdefault(shown, alias)
        labels = [label] if isinstance(label, str) else label
        stored = kind_named(self.kind).stored_value([alias_of.get(one, one) for one in labels])
        return {
            "from_name": self.name,
            "to_name": self.to_name,
            "type": self.kind,
            "value": {value_keys()[self.kind]: stored},
        }


@dataclass(frozen=True)
class LabelConfig:
    controls: dict[str, Control] = field(default_factory=dict)
    #: The other controls, with their kind.
    left_out: dict[str, str] = field(default_factory=dict)
    spans: dict[str, SpanControl] = field(default_factory=dict)

    @property
    def questions(self) -> dict[str, Question]:
        return {name: control.question for name, control in self.controls.items()}

    def prelabelled(self, settings: Settings) -> list[Control]:
        """The controls that the settings choose and that can be pre-labelled."""
        chosen = settings.control or default_questions(self.questions)
        return [
            own for name, own in self.controls.items() if own.takes_prelabels and name in chosen
        ]


@lru_cache(maxsize=64)
def parse_label_config(xml: str) -> LabelConfig:
    tags = list(_tree(xml).iter())
    named = {tag.get("name", ""): tag for tag in tags if "name" in tag.attrib}
    if len(named) > MAX_NAMED_TAGS:
        raise InputError(f"The label config has more than {MAX_NAMED_TAGS:,} named tags.")
    texts = {name: ShownText.of(tag) for name, tag in named.items() if _shows_text(tag)}
    config = LabelConfig()
    for name, tag in named.items():
        if "toname" not in tag.attrib:
            continue
        target = named.get(tag.attrib["toname"].strip())
        if tag.tag.lower() in SPAN_KINDS and target is not None:
            if span_control := _span_control(name, tag, target):
                config.spans[name] = span_control
            else:
                config.left_out[name] = f"{tag.tag} on {target.tag}"
        elif tag.tag.lower() not in KIND_NAMES:
            config.left_out[name] = tag.tag
        elif _is_on(tag, "perregion") or _is_on(tag, "peritem") or "{{" in name:
            config.left_out[name] = f"{tag.tag} for each part of a task"
        else:
            config.controls[name] = _control(name, tag, texts)
    if any(tag.tag.lower() == "relations" for tag in tags):
        config.left_out.update(RELATIONS)
    return config


def _span_control(name: str, tag: Element, target: Element) -> SpanControl | None:
    """None unless the target shows just the text of one data field."""
    variable = ONLY_A_VARIABLE.fullmatch(target.get("value", "").strip())
    if variable is None or not _shows_text(target) or "{{" in name:
        return None
    labels = [child.attrib for child in tag.iter() if child.tag.lower() == "label"]
    aliases = {one.get("alias") or one["value"]: one["value"] for one in labels if "value" in one}
    is_fixed = bool(aliases) and choices_variable(tag) is None
    question = Question(
        name, tuple(dict.fromkeys(aliases.values())) if is_fixed else None, aliases=aliases
    )
    medium = cast(Medium, target.tag.lower())
    shown = ShownText.of(target)
    return SpanControl(
        question,
        variable[1],
        medium,
        shown.text_key,
        shown.encoding,
        is_inline=_is_on(target, "inline"),
        is_in_time_order=_is_on(target, "contextscroll"),
    )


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


def _control(name: str, tag: Element, texts: Mapping[str, ShownText]) -> Control:
    kind = kind_named(tag.tag.lower())
    question = kind.question(name, tag)
    to_name = tag.attrib["toname"]
    target = to_name.split(",")[0].strip()
    shown = []
    if target in texts:
        shown = [texts[target], *(text for other, text in texts.items() if other != target)]
    return Control(
        question=question,
        kind=tag.tag.lower(),
        to_name=target,
        shown=tuple(shown),
        choices_field=choices_variable(tag),
        takes_prelabels=bool(shown) and kind.takes_prelabels(question, tag),
    )


def _shows_text(tag: Element) -> bool:
    is_address = tag.get("valuetype") == "url"
    return tag.tag.lower() in _TEXT_TAGS and not is_address and "$" in tag.get("value", "")


def _is_on(tag: Element, attribute: str) -> bool:
    return tag.get(attribute, "").lower() == "true"
