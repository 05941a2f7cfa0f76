"""What could give a person away besides their name: data fields, and groups that are too small."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from lewidi_plugin.data.annotators import REST
from lewidi_plugin.data.answers import LABEL, Answers
from lewidi_plugin.data.names import as_name
from lewidi_plugin.settings import ModelKind, Settings
from lewidi_plugin.study.person_names import EMAIL, REDACTED, PersonNames, kept_apart

#: In a group with fewer people, each of them is easy to identify.
SMALL_GROUP = 5
POOLED = "(pooled)"


def names_in(answers: Answers, settings: Settings, pseudonyms: Mapping[str, str]) -> PersonNames:
    """The annotators' names, and those that the fields add."""
    given = (answers.rows[name].dropna() for name in answers.rows.columns if name.startswith(LABEL))
    labels = {
        label
        for column in given
        for answer in column.unique()
        for label in (answer if isinstance(answer, frozenset) else [str(answer)])
    }
    names = PersonNames(pseudonyms, labels)
    fields = _plain_fields(answers, settings)
    names.learn_from({str(field): set(_written(answers.data[field])) for field in fields})
    return names


def anonymous_data(
    answers: Answers, settings: Settings, names: PersonNames
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The data fields, and the new titles of those that were called after a person."""
    data = answers.data.copy()
    for field in _plain_fields(answers, settings):
        if new := names.in_field(str(field), _written(data[field])):
            data[field] = with_new_values(data[field], new)
    read_by_title = _read_by_title(settings)
    titles = {str(title): names.in_name(str(title)) for title in data.columns}
    titles = kept_apart(
        {old: new for old, new in titles.items() if old not in read_by_title}, titles
    )
    return data.rename(columns=titles), titles


def with_new_values(column: "pd.Series[Any]", new: Mapping[str, str]) -> "pd.Series[Any]":
    cells = [_mapped(cell, lambda value: new.get(as_name(value), value)) for cell in column]
    return pd.Series(cells, column.index, object)


def without_addresses(table: pd.DataFrame) -> pd.DataFrame:
    def redacted(value: Any) -> Any:
        return EMAIL.sub(REDACTED, value) if isinstance(value, str) and "@" in value else value

    columns = {
        field: pd.Series([_mapped(cell, redacted) for cell in table[field]], table.index, object)
        for field in table.columns
    }
    return pd.DataFrame(columns, table.index, table.columns, dtype=object)


def _read_by_title(settings: Settings) -> set[str | None]:
    """The fields that the settings name as texts or as right answers."""
    every = [settings, *settings.controls.values()]
    return {name for own in every for name in (own.checks, *own.text_fields)}


def _plain_fields(answers: Answers, settings: Settings) -> list[str]:
    """Those that hold neither labels nor the text that was labelled."""
    others = {"text", *_read_by_title(settings), *settings.models_of(ModelKind.COLUMN)}
    texts = answers.texts.reindex(answers.data.index)
    return [
        field
        for field in answers.data.columns
        if field not in others
        and not any(_is_part_of(answers.data[field], texts[name]) for name in texts)
    ]


def _is_part_of(cells: Iterable[Any], texts: Iterable[Any]) -> bool:
    pairs = ((cell, text) for cell, text in zip(cells, texts, strict=True) if _is_filled(cell))
    return all(isinstance(cell, str) and cell in str(text) for cell, text in pairs)


def _is_filled(cell: Any) -> bool:
    return isinstance(cell, list | dict) or not (cell is None or cell is pd.NA or cell != cell)


def _written(cells: Iterable[Any]) -> Iterator[str]:
    for cell in cells:
        if isinstance(cell, dict):
            yield from _written([*cell, *cell.values()])
        elif isinstance(cell, list):
            yield from _written(cell)
        elif _is_filled(cell) and (text := as_name(cell)).strip():
            yield text


def _mapped(cell: Any, function: Callable[[Any], Any]) -> Any:
    if isinstance(cell, list):
        return [_mapped(part, function) for part in cell]
    if isinstance(cell, dict):
        return {function(key): _mapped(part, function) for key, part in cell.items()}
    return function(cell)


def pooled(value_of: Mapping[str, str]) -> dict[str, str]:
    """By person. The rarest values become one, until that and all others have enough people."""
    sizes = Counter(value_of.values())
    joined: set[str] = set()
    in_pool = 0
    for value in sorted(sizes, key=lambda value: (sizes[value], value)):
        if sizes[value] < SMALL_GROUP or 0 < in_pool < SMALL_GROUP:
            joined.add(value)
            in_pool += sizes[value]
    return {person: POOLED if value in joined else value for person, value in value_of.items()}


def pooled_attributes(attributes: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for name in dict.fromkeys(name for own in attributes.values() for name in own):
        # Those without a value could be told by what is left over, so they are a value too.
        values = pooled({person: own.get(name, "") for person, own in attributes.items()})
        for person, value in values.items():
            if value:
                found.setdefault(person, {})[name] = value
    return found


def with_pooled_groups(settings: Settings, people: Sequence[str]) -> Settings:
    group_of = {person: name for name, members in settings.groups.items() for person in members}
    groups: dict[str, list[str]] = {name: [] for name in settings.groups}
    for person, name in pooled({person: group_of.get(person, REST) for person in people}).items():
        groups.setdefault(name, []).append(person)
    groups = {name: members for name, members in groups.items() if members}
    kind, _, favoured = settings.ties.partition(":")
    ties = "random" if kind == "group" and favoured not in groups else settings.ties
    return settings.overridden(groups=groups, ties=ties)
