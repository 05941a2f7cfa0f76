"""A column of names or answers as integer codes."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.data.labels import Answer, as_answer
from lewidi_plugin.data.names import as_name, natural_order


def code_answers(column: "pd.Series[Any]") -> tuple[Ints, list[Answer]]:
    """Each cell's place among the distinct answers, or MISSING if it is blank, and those
    answers."""
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        column = column.map(as_answer, na_action="ignore")
    codes, values = pd.factorize(column)
    answers = [as_answer(value) for value in values]
    if "" in answers:
        codes = np.where(codes == answers.index(""), MISSING, codes)
    return codes, answers


def code_names(column: "pd.Series[Any]", natural: bool = False) -> tuple[Ints, "pd.Index[str]"]:
    """Each cell's place among the sorted distinct names, or MISSING if it is blank, and those
    names.

    Whole numbers sort as numbers. `natural` also puts Ann2 before Ann10, which is slower.
    """
    if pd.api.types.is_integer_dtype(column):
        codes, values = pd.factorize(column, sort=True)
        return codes.astype(np.int32), pd.Index(pa.array(values).cast(pa.string()), dtype="str")
    codes, values = pd.factorize(column)
    if values.dtype != "str":
        values = pd.Index([as_name(value) for value in values])
    spelled = values.astype("str")
    names = _sorted(spelled.unique().drop("", errors="ignore"), natural)
    places = np.append(names.get_indexer(spelled), MISSING).astype(np.int32)
    return places[codes], names


def _sorted(names: "pd.Index[str]", natural: bool) -> "pd.Index[str]":
    if natural:
        return pd.Index(natural_order(names), dtype="str")
    names = names.sort_values()
    if names.str.isdigit().all():
        return names[np.argsort(names.str.len(), kind="stable")]
    return names
