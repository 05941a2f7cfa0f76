"""Names as integer codes, and people by any of their names."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.data.labels import Answer, Spelling, as_answer, as_name, natural_order
from lewidi_plugin.errors import InputError, listing


def code_answers(column: "pd.Series[Any]") -> tuple[Ints, list[Answer]]:
    if column.dtype == object:
        column = column.map(as_answer, na_action="ignore")
    codes, values = pd.factorize(column)
    answers = [as_answer(value) for value in values]
    if "" in answers:
        codes = np.where(codes == answers.index(""), MISSING, codes)
    return codes, answers


def code_names(column: "pd.Series[Any]", natural: bool = False) -> tuple[Ints, "pd.Index[str]"]:
    """Codes into the sorted distinct names. Whole numbers sort as numbers."""
    if pd.api.types.is_integer_dtype(column):
        codes, values = pd.factorize(column, sort=True)
        return codes.astype(np.int32), pd.Index(pa.array(values).cast(pa.string()), dtype="str")
    codes, values = pd.factorize(column)
    typed = values.dtype != "str"
    spelled = pd.Index([as_name(name) for name in values] if typed else values).astype("str")
    names = spelled.unique().drop("", errors="ignore")
    if natural:
        names = pd.Index(natural_order(names), dtype="str")
    else:
        names = names.sort_values()
        if names.str.isdigit().all():
            names = names[np.argsort(names.str.len(), kind="stable")]
    return np.append(names.get_indexer(spelled), MISSING).astype(np.int32)[codes], names


def find_person(name: str | int, people: Mapping[str, str], named_by: str) -> str:
    """The annotator whom a name, user id or e-mail address in any letter case stands for."""
    if str(name) in people:
        return people[str(name)]
    known = list(people)
    if (code := Spelling(known).code(str(name))) != MISSING:
        return people[known[code]]
    raise InputError(
        f"{named_by} names {str(name)!r}, who is unknown here. "
        f"Use one of {listing(natural_order(people.values()))}.",
        anonymous="The settings name a person whom Label Studio does not know. "
        "Run `lewidi aggregate --project` with this project's id to see whom.",
    )
