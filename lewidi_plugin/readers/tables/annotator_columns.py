"""Which columns of a wide table are annotators, when the user has not said."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NoReturn

import pandas as pd

from lewidi_plugin.data.names import as_number, comparable
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.tables.cells import as_answers

# Columns that hold labels, but no person's.
_VERDICT = re.compile(
    r"(?<![a-z])(gold|majority|final|consensus|(ground)?truth|adjudicat\w+|expected|predict\w+|"
    r"mean|median|average|total|sum|agreement|model|hard)(label|vote)?(?![a-z])"
)
#: In a shorter table, a person's labels can all differ as row numbers do.
_MIN_NUMBERED_ROWS = 4


def find_annotators(
    table: pd.DataFrame, roles: Mapping[str, str], data_fields: Collection[str]
) -> list[str]:
    """The columns that draw on the same labels, and those named like them, as Ann3 is like Ann1."""
    taken = {*roles.values(), *data_fields}
    # Beside label2, label is a person's. Beside Ann1 and Ann2, it is their verdict.
    if "label" in roles and f"{comparable(roles['label'])}0" in map(_stem, table.columns):
        taken.remove(roles["label"])
    values = {
        name: Counter(map(_value_key, as_answers(table[name]).dropna()))
        for name in table.columns
        if name not in taken
        and not name.startswith("Unnamed: ")
        and not _VERDICT.search(comparable(name))
    }
    sharing = _columns_that_share_values(values)
    if not _are_connected([set(values[name]) for name in sharing]):
        refuse_layout(table, "its columns use different labels, as for two questions")
    stems = set(map(_stem, sharing))
    if not stems:
        stems = {stem for stem, columns in Counter(map(_stem, values)).items() if columns > 1}
    people = [name for name in values if _stem(name) in stems]
    if len(people) < 2:
        refuse_layout(table, "it has no annotator column, nor one column for each")
    _refuse_doubtful_columns(table, values, people)
    if not taken and all(table[people].eq(name).any(axis=None) for name in people):
        refuse_layout(table, "its first row holds labels, so it seems to lack a header")
    return people


def refuse_layout(table: pd.DataFrame, doubt: str) -> NoReturn:
    raise InputError(
        f"{doubt}. Its header is {listing(table.columns)}. For a long table, name the columns "
        "item, annotator and label, or use --column ROLE=NAME; for a wide one, list --annotators; "
        "for one person's labels, use --annotator-per-file."
    )


def _columns_that_share_values(values: Mapping[str, Counter[str]]) -> list[str]:
    """Those in which half the cells or more have a value that another column has too."""
    columns_with = Counter(value for counts in values.values() for value in counts)
    sharing = []
    for name, counts in values.items():
        shared_cells = sum(cells for value, cells in counts.items() if columns_with[value] > 1)
        if counts and shared_cells * 2 >= counts.total():
            sharing.append(name)
    return sharing


def _refuse_doubtful_columns(
    table: pd.DataFrame, values: Mapping[str, Counter[str]], people: Sequence[str]
) -> None:
    """Row numbers, and a person with labels of their own, both share a few values with the rest."""
    labels = {value for name in people for value in values[name]}
    for name, counts in values.items():
        all_differ = len(counts) == len(table)
        if name in people:
            is_doubtful = (
                name == table.columns[0] and all_differ and len(table) >= _MIN_NUMBERED_ROWS
            )
        else:
            is_doubtful = not labels.isdisjoint(counts) and not all_differ
        if is_doubtful:
            refuse_layout(table, f"the column {name!r} may or may not be an annotator")


def _stem(name: str) -> str:
    """Equal for Ann1 and Ann23."""
    return re.sub(r"\d+", "0", comparable(name))


def _value_key(answer: object) -> str:
    if not isinstance(answer, str):
        return "a set"
    value = as_number(answer)
    if value is None:
        return comparable(answer)
    # Two people's measurements need never coincide, so all fractions count as one value.
    return str(value) if value.is_integer() else "a fraction"


def _are_connected(columns: Sequence[set[str]]) -> bool:
    """Whether shared values link every column to every other."""
    apart = list(columns)
    reached = set(apart.pop()) if apart else set()
    while linked := [values for values in apart if values & reached]:
        apart = [values for values in apart if not values & reached]
        reached.update(*linked)
    return not apart
