"""`Choices`: one or several of a list, which can be nested or come with each task."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

from lewidi_plugin.data.labels import MAX_LABELS, Answer
from lewidi_plugin.data.questions import Question
from lewidi_plugin.errors import InputError
from lewidi_plugin.studio.control_kind import ControlKind
from lewidi_plugin.studio.task_data import MAX_DEPTH, VARIABLE_PATTERN

PATH_SEPARATOR = " / "

#: A `value` that is nothing but a variable, as in "$options".
ONLY_A_VARIABLE = re.compile(VARIABLE_PATTERN)


class Choices(ControlKind):
    def question(self, name: str, tag: Element) -> Question:
        aliases = dict(choice_paths(_choice_nodes(tag)))
        if len(aliases) > MAX_LABELS:
            raise InputError(f"The control {name!r} has more than {MAX_LABELS:,} labels.")
        is_fixed = choices_variable(tag) is None and "apiurl" not in tag.attrib
        labels = tuple(dict.fromkeys(aliases.values())) if is_fixed and aliases else None
        return Question(name, labels, multiple=self.is_multiple(tag), aliases=aliases)

    def is_multiple(self, tag: Element) -> bool | None:
        """None if only the answers can tell."""
        if tag.get("choice", "").lower() == "multiple":
            return True
        return None if _is_nested(tag) else False

    def answer(self, stored: object, aliases: Mapping[str, str]) -> Answer:
        picks = stored if isinstance(stored, list) else [stored]
        if len(picks) == 1:
            return _label(picks[0], aliases)
        labels = frozenset(_label(pick, aliases) for pick in picks)
        return next(iter(labels)) if len(labels) == 1 else labels

    def takes_prelabels(self, question: Question, tag: Element) -> bool:
        """Only a flat and fixed list does."""
        return len(question.labels or ()) > 1 and not _is_nested(tag)

    def stored_value(self, labels: Sequence[str]) -> object:
        return list(labels)


def choices_variable(tag: Element) -> str | None:
    """The data field that holds each task's own choices."""
    variable = ONLY_A_VARIABLE.fullmatch(tag.get("value", ""))
    return variable[1] if variable else None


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


KIND = Choices()
