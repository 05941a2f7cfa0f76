"""Which columns of a wide table are annotators, when the user has not said."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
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


def find_annotators(
    table: pd.DataFrame, roles: Mapping[str, str], fields: Collection[str]
) -> list[str]:
    """The columns that draw on the same labels, and those named like them, as Ann3 is like Ann1."""
    taken = {*roles.values(), *fields} - {""}
    # Beside label2, label is a person's. Beside Ann1 and Ann2, it is their verdict.
    if "label" in roles and f"{comparable(roles['label'])}0" in map(_stem, table.columns):
        taken.remove(roles["label"])
    values = {
        name: as_answers(table[name]).dropna().map(_comparable).value_counts()
        for name in table.columns
        if name not in taken
        and not name.startswith("Unnamed: ")
        and not _VERDICT.search(comparable(name))
    }
    spread = Counter(value for counts in values.values() for value in counts.index)
    sharing = [
        name
        for name, counts in values.items()
        if 0 < counts.sum() <= 2 * sum(n for value, n in counts.items() if spread[value] > 1)
    ]
    if not _connected({name: set(values[name].index) for name in sharing}):
        refuse(table, "its columns use different labels, as for two questions")
    stems = Counter(map(_stem, values))
    wanted = set(map(_stem, sharing)) or {stem for stem in stems if stems[stem] > 1}
    people = [name for name in values if _stem(name) in wanted]
    if len(people) < 2:
        refuse(table, "it has no annotator column, nor one column for each")
    used = {value for name in people for value in values[name].index}
    for name, counts in values.items():
        # Row numbers and a person with labels of their own both share a few values with the rest.
        numbering = name == table.columns[0] and len(counts) == len(table) > 3
        overlapping = bool(used & set(counts.index)) and len(counts) < len(table)
        if numbering if name in people else overlapping:
            refuse(table, f"the column {name!r} may or may not be an annotator")
    if not taken and all(table[people].eq(name).any(axis=None) for name in people):
        refuse(table, "its first row holds labels, so it seems to lack a header")
    return people


def refuse(table: pd.DataFrame, doubt: str) -> NoReturn:
    raise InputError(
        f"{doubt}. Its header is {listing(table.columns)}. For a long table, name the columns "
        "item, annotator and label, or use --column ROLE=NAME; for a wide one, list --annotators; "
        "for one person's labels, use --annotator-per-file."
    )


def _stem(name: str) -> str:
    return re.sub(r"\d+", "0", comparable(name))


def _comparable(answer: object) -> str:
    """All fractions count as one value: two people's measurements need never coincide."""
    if not isinstance(answer, str):
        return "a set"
    number = as_number(answer)
    return comparable(answer) if number is None else "a fraction" if number % 1 else str(number)


def _connected(columns: Mapping[str, set[str]]) -> bool:
    """Whether shared values link every column to every other."""
    apart = list(columns.values())
    reached = set(apart.pop()) if apart else set()
    while linked := [values for values in apart if values & reached]:
        apart = [values for values in apart if not values & reached]
        reached.update(*linked)
    return not apart
