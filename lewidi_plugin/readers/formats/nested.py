"""Records that hold an item and a list of its annotations, as rows of a long table."""

from collections.abc import Iterable, Iterator
from typing import Any

from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.tables.column_names import has_person_word


def one_record_for_each_answer(records: Iterable[Any]) -> Iterator[Any]:
    """A record without such a list stays as it is.

    An annotation's field that the item has too, such as `id`, is named as in `annotations.id`.
    """
    for record in records:
        lists = _annotation_lists(record) if isinstance(record, dict) else []
        if len(lists) > 1:
            raise InputError(f"both {listing(lists)} are lists of annotations. Keep one of them.")
        if not lists:
            yield record
            continue
        [key] = lists
        item = {name: value for name, value in record.items() if name != key}
        for entry in record[key]:
            yield item | {
                f"{key}.{name}" if name in item else name: value for name, value in entry.items()
            }


def _annotation_lists(record: dict[str, Any]) -> list[str]:
    """Its fields that list objects which each name a person."""
    return [
        name
        for name, value in record.items()
        if type(value) is list
        and value
        and all(isinstance(entry, dict) and any(map(has_person_word, entry)) for entry in value)
    ]
