"""The format of the Learning with Disagreements shared tasks: one object, keyed by item."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import LABEL, Answers, Question
from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.labels import as_answer
from lewidi_plugin.data.texts import join_fields
from lewidi_plugin.errors import InputError
from lewidi_plugin.readers.formats.records import decode_json
from lewidi_plugin.readers.layouts.long_table import QUESTION
from lewidi_plugin.stats.results import Analysis

_NOT_DATA = ("annotators", "annotations", "other_info")


def is_lewidi(document: object) -> bool:
    return isinstance(document, dict) and all(
        isinstance(entry, dict) and "annotations" in entry for entry in document.values()
    )


def lewidi_answers(source: str, document: Mapping[str, Mapping[str, Any]]) -> Answers:
    rows, data, texts = [], [], []
    for item, entry in document.items():
        given = entry["annotations"]
        people = list(given) if isinstance(given, dict) else _entries(entry.get("annotators"))
        labels = list(given.values()) if isinstance(given, dict) else _entries(given)
        if len(people) != len(labels):
            raise InputError(
                f"item {item!r} has {len(people)} annotators and {len(labels)} annotations. "
                "Make them match."
            )
        for person, label in zip(people, labels, strict=True):
            name = None if person in (None, "") else str(person)
            rows.append((item, name, None if label is None else as_answer(label)))
        extra = entry.get("other_info")
        fields = {**(extra if isinstance(extra, dict) else {}), **entry}
        parts = _text_fields(entry.get("text"))
        fields |= {f"text.{name}": part for name, part in parts.items() if len(parts) > 1}
        texts.append(join_fields(parts.values()))
        data.append({key: value for key, value in fields.items() if key not in _NOT_DATA})
    items = pd.Index(list(document), dtype="str")
    splits = {str(entry.get("split")) for entry in document.values() if "split" in entry}
    return Answers(
        source,
        {QUESTION: Question(QUESTION)},
        pd.DataFrame(rows, columns=["item", "annotator", LABEL + QUESTION], dtype=object),
        pd.DataFrame(data, items, dtype=object),
        pd.DataFrame({QUESTION: texts}, items),
        split=splits.pop() if len(splits) == 1 else None,
    )


def _entries(value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value in (None, "") else [part.strip() for part in str(value).split(",")]


def _text_fields(value: object) -> dict[str, str]:
    """A dialogue's turns come as an object, or as the JSON of one."""
    if isinstance(value, str) and value.startswith('{"'):
        with suppress(InputError):
            value = decode_json(value)
    parts = value if isinstance(value, dict) else {"text": value}
    return {name: part for name, part in parts.items() if isinstance(part, str)}


def lewidi_document(
    analysis: Analysis, records: Iterable[tuple[int, Mapping[str, Any]]], extra: Sequence[str]
) -> dict[str, Any]:
    """`records` are rows of the label table with their item's index. Columns in `extra` go into
    `other_info`."""
    votes = analysis.votes
    starts = votes.starts
    given = [
        sorted(value) if isinstance(value, frozenset) else name
        for name, value in zip(votes.labels, votes.label_set.values, strict=True)
    ]
    document = {}
    for index, record in records:
        own = slice(starts[index], starts[index + 1])
        people = ["" if a == MISSING else votes.annotators[a] for a in votes.annotator[own]]
        document[record["item"]] = {
            "text": votes.text[index],
            "annotation task": votes.name,
            "number of annotations": record["votes"],
            "annotations": _joined([given[label] for label in votes.label[own]]),
            "annotators": _joined(people),
            "hard_label": record["label"],
            "soft_label": dict.fromkeys(analysis.labels, 0.0) | record["soft"],
            "other_info": {name: record[name] for name in extra},
        }
    return document


def _joined(entries: list[Any]) -> str | list[Any]:
    """Comma-separated, as the format has it, unless that could not be read back."""
    simple = all(isinstance(e, str) and e and "," not in e and e == e.strip() for e in entries)
    return ",".join(entries) if simple else entries
