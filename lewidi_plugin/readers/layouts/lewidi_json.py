"""The format of the Learning with Disagreements shared tasks: one object, keyed by item."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import TABLE_LABEL, TABLE_QUESTION, Answers
from lewidi_plugin.data.labels import Answer
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.texts import join_fields
from lewidi_plugin.data.typed_answers import plain_answer
from lewidi_plugin.errors import InputError
from lewidi_plugin.readers.formats.records import decode_json
from lewidi_plugin.readers.source_file import SourceFile

_NOT_DATA = ("annotators", "annotations", "other_info")


def recognises(file: SourceFile) -> bool:
    return isinstance(file.json, dict) and all(map(_is_entry, file.json.values()))


def _is_entry(entry: object) -> bool:
    if not isinstance(entry, dict) or "annotations" not in entry:
        return False
    return "annotators" in entry or not isinstance(entry["annotations"], list)


def read(file: SourceFile) -> Answers:
    entries: Mapping[str, Mapping[str, Any]] = file.json
    rows, data, texts = [], [], []
    for item, entry in entries.items():
        rows += _vote_rows(item, entry)
        text_parts = _text_parts(entry.get("text"))
        texts.append(join_fields(text_parts.values()))
        data.append(_data_fields(entry, text_parts))
    items = pd.Index(list(entries), dtype="str")
    splits = {str(entry["split"]) for entry in entries.values() if "split" in entry}
    return Answers(
        file.name,
        questions={TABLE_QUESTION: Question(TABLE_QUESTION)},
        rows=pd.DataFrame(rows, columns=["item", "annotator", TABLE_LABEL], dtype=object),
        data=pd.DataFrame(data, items, dtype=object),
        texts=pd.DataFrame({TABLE_QUESTION: texts}, items),
        reading="LeWiDi JSON: items by key, annotators 'annotators', labels 'annotations'",
        has_typed_names=True,
        split=splits.pop() if len(splits) == 1 else None,
    )


def _vote_rows(item: str, entry: Mapping[str, Any]) -> list[tuple[str, str | None, Answer | None]]:
    given = entry["annotations"]
    if isinstance(given, dict):
        people, labels = list(given), list(given.values())
    else:
        people, labels = _as_list(entry.get("annotators")), _as_list(given)
    if len(people) != len(labels):
        raise InputError(
            f"item {item!r} has {len(people)} annotators and {len(labels)} annotations. "
            "Make them match."
        )
    names = [None if person in (None, "") else str(person) for person in people]
    answers = [None if label is None else plain_answer(label) for label in labels]
    return [(item, name, answer) for name, answer in zip(names, answers, strict=True)]


def _data_fields(entry: Mapping[str, Any], text_parts: Mapping[str, str]) -> dict[str, Any]:
    other_info = entry.get("other_info")
    data = dict(other_info) if isinstance(other_info, dict) else {}
    data.update(entry)
    if len(text_parts) > 1:
        data.update({f"text.{name}": part for name, part in text_parts.items()})
    return {key: value for key, value in data.items() if key not in _NOT_DATA}


def _as_list(value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    if value in (None, ""):
        return []
    return [part.strip() for part in str(value).split(",")]


def _text_parts(value: object) -> dict[str, str]:
    """A dialogue's turns come as an object, or as the JSON of one."""
    if isinstance(value, str) and value.startswith('{"'):
        with suppress(InputError):
            value = decode_json(value)
    parts = value if isinstance(value, dict) else {"text": value}
    return {name: part for name, part in parts.items() if isinstance(part, str)}
