"""From records that hold several votes, or objects, to a flat table with a row for each vote.

A field of an object becomes a column that is named by its path, as in `fields.text`.
"""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from lewidi_plugin.data.limits import check_table_size
from lewidi_plugin.data.typed_answers import is_structure, written_list
from lewidi_plugin.errors import AmbiguousError, InputError, Remedy, listing
from lewidi_plugin.readers.formats.records import as_text
from lewidi_plugin.readers.tables.column_names import has_answer_word, has_person_word
from lewidi_plugin.readers.tables.columns import ColumnChoices

#: A table, and those of its columns that came from the lists of votes.
Unnested = tuple[pd.DataFrame, list[str]]


def flattened(table: pd.DataFrame) -> pd.DataFrame:
    """With the fields of its objects beside them."""
    parts = [table]
    for name in (name for name in table.columns if table[name].dtype == object):
        objects = [cell if isinstance(cell, dict) else {} for cell in table[name]]
        if fields := list(dict.fromkeys(field for one in objects for field in one)):
            check_table_size(len(table), len(fields))
            inner = as_text(pd.DataFrame(objects, table.index, fields, dtype=object))
            parts.append(flattened(inner.add_prefix(f"{name}.")))
    wide = pd.concat(parts, axis=1)
    return wide.loc[:, ~wide.columns.duplicated()]


def one_vote_a_row(table: pd.DataFrame, choices: ColumnChoices, unnamed: bool) -> Unnested:
    """A record's votes are a list of objects that each name a person, a list of people with lists
    of the same length beside it, or, if they are `unnamed`, a list of labels."""
    paths, label = choices.names, choices.roles(table.columns).get("label")
    if unnamed and label and lists_labels(table[label]):
        return _exploded(table, [label]), [label]
    table = _with_joined_lists_split(table)
    of_objects = [name for name in table.columns if isinstance(_first_entry(table[name]), dict)]
    people: dict[str, str] = {}
    for name in table.columns:
        entry = _first_entry(table[name])
        if isinstance(entry, dict) and (field := next(filter(has_person_word, entry), None)):
            people[name] = f"{name}.{field}"
        elif entry is not None and _is_about_people(name, choices):
            people[name] = name
    led_into = [name for name in of_objects if any(one.startswith(f"{name}.") for one in paths)]
    named = [name for name in people if name in paths or name.rpartition(".")[0] in paths]
    lists = led_into[:1] or named or list(people)
    if len(lists) > 1:
        remedies = [
            Remedy(f"{name!r} is meant", ["--column", f"annotator={people[name]}"])
            for name in lists
        ]
        raise AmbiguousError(f"each of {listing(lists)} lists people.", remedies)
    if lists and lists[0] in of_objects:
        return _from_objects(table, lists[0], choices)
    return _from_lists(table, lists[0]) if lists else (table, [])


def holds_lists(column: "pd.Series[Any]") -> bool:
    return _first_entry(column) is not None


def lists_labels(column: "pd.Series[Any]") -> bool:
    entry = _first_entry(column)
    return entry is not None and not is_structure(entry)


def _is_about_people(name: str, choices: ColumnChoices) -> bool:
    """Such as `annotators`, and unlike `annotator 1`, whose lists would be ticks."""
    last = name.rpartition(".")[2]
    is_plural = has_person_word(last) and last.lower().endswith(("s", "id"))
    is_plural &= not has_answer_word(last)
    return is_plural or "annotator" in choices.roles([name])


def _with_joined_lists_split(table: pd.DataFrame) -> pd.DataFrame:
    """As in "Ann1,Ann2" beside "pos,neg"."""
    texts = [name for name in table.columns if table[name].dtype == "str"]
    for people in (name for name in texts if _is_about_people(name, ColumnChoices())):
        commas = table[people].str.count(",")
        if commas.gt(0).mean() > 0.5 and not holds_lists(table[people]):
            alike = [name for name in texts if table[name].str.count(",").eq(commas).all()]
            return table.assign(**{name: table[name].str.split(",") for name in alike})
    return table


def _from_objects(table: pd.DataFrame, name: str, choices: ColumnChoices) -> Unnested:
    """An entry's field goes by its own name, unless the record has that too or a path names it."""
    votes = _exploded(table, [name])
    inner = flattened(votes[[name]]).drop(columns=name)
    fields = {path: path.removeprefix(f"{name}.") for path in inner.columns}
    short = {
        path: field
        for path, field in fields.items()
        if field not in table and not any(f"{one}.".startswith(f"{path}.") for one in choices.names)
    }
    votes = pd.concat([votes.drop(columns=name), inner.rename(columns=short)], axis=1)
    if any(one not in votes and one.startswith(f"{name}.") for one in choices.names):
        return one_vote_a_row(votes, choices, unnamed=False)
    return votes, [short.get(path, path) for path in fields]


def _from_lists(table: pd.DataFrame, people: str) -> Unnested:
    sizes = _as_lists(table[people]).map(len)
    lists = [name for name in table.columns if holds_lists(table[name])]
    # Beside tone.users, the lists of another question can be as long, in another order.
    own = [name for name in lists if name.startswith(people.rpartition(".")[0])]
    lists = own if len(own) > 1 else lists
    differs = {name: _as_lists(table[name]).map(len).ne(sizes) for name in lists if name != people}
    alike = [name for name, rows in differs.items() if not rows.any()]
    if not alike:
        row = min((rows.index[rows][0] for rows in differs.values()), default=table.index[0])
        raise InputError(
            f"row {row} lists annotators in {people!r}, and no list beside it has an answer for "
            "each. Make them match."
        )
    return _exploded(table, [people, *alike]), [people, *alike]


def _exploded(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    lists = {name: _as_lists(table[name]) for name in names}
    check_table_size(int(lists[names[0]].map(len).sum()), len(table.columns))
    rows = table.assign(**lists).explode(list(names), ignore_index=True)
    rows.index += 1
    return rows.assign(**{name: as_text(rows[[name]])[name] for name in names})


def _as_lists(column: "pd.Series[Any]") -> "pd.Series[Any]":
    cells = map(written_list, column.tolist())
    lists = [cell if isinstance(cell, list) else [cell] if cell != "" else [] for cell in cells]
    return pd.Series(lists, column.index, dtype=object)


def _first_entry(column: "pd.Series[Any]") -> Any:
    """Of the first cell that is a list and not empty. None if there is none."""
    cells = column[column.str.startswith("[")] if column.dtype == "str" else column
    lists = (cell for cell in map(written_list, cells) if isinstance(cell, list))
    return next((entry for cell in lists for entry in cell if entry is not None), None)
