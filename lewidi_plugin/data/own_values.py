"""Ids and labels are names within lewidi. A caller gets back the values of their own frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from lewidi_plugin.data.names import cell_name, name_gist

#: Before the name of a data field, among `OwnValues.columns`.
FIELD = "data."


@dataclass(frozen=True, eq=False)
class OwnValues:
    #: What the frame has as the "item", the "annotator" and the "label".
    columns: Mapping[str, "pd.Series[Any]"] = field(default_factory=dict)
    #: The frame's index, if its rows are the items.
    rows: "pd.Index[Any] | None" = None

    @classmethod
    def joined(cls, parts: Sequence[Self], key: str | None) -> Self:
        """Items that are matched on a `key` go by that."""
        roles = {role for one in parts for role in one.columns if not (key and role == "item")}
        return cls(
            {
                role: pd.concat(one.columns[role] for one in parts if role in one.columns)
                for role in roles
            }
        )

    def of(self, role: str, names: Sequence[str]) -> "pd.Index[Any]":
        """A name that stands for no value of the frame stays as it is."""
        if role == "item" and self.rows is not None and all(map(str.isdigit, names)):
            return self.rows.take([int(name) - 1 for name in names])
        if role not in self.columns:
            return pd.Index(list(names), dtype="str", name=role)
        cells = self.columns[role]
        cells = cells.explode() if role == "label" and cells.dtype == object else cells
        values = pd.Index(cells.dropna().drop_duplicates().infer_objects())
        place_of = {cell_name(value).strip(): place for place, value in enumerate(values)}
        if not place_of.keys() >= set(names):
            by_gist = {name_gist(name): place for name, place in place_of.items()}
            place_of = {
                name: place_of.get(name, by_gist.get(name_gist(name), -1)) for name in names
            }
        places = [place_of[name] for name in names]
        if -1 in places:
            own = [
                _like(values, name) if at < 0 else values[at]
                for name, at in zip(names, places, strict=True)
            ]
            return pd.Index(own, name=role, tupleize_cols=False)
        found: pd.Index[Any] = values.take(places)
        if len(found) and isinstance(found[0], tuple):
            return pd.MultiIndex.from_tuples(list(found))
        return found.rename(found.name if role == "item" and found.name else role)

    def of_field(self, field: str, cells: "pd.Series[Any]") -> Any:
        if FIELD + field not in self.columns or cells.dtype != "str":
            return cells.to_numpy()
        codes, names = pd.factorize(cells)
        return taken(self.of(FIELD + field, list(names)), codes)


def taken(values: "pd.Index[Any]", codes: Any) -> Any:
    """A code of -1 gives a missing value, for which whole numbers need a type of their own."""
    series = pd.Series(values)
    return (series.convert_dtypes() if (codes < 0).any() else series).array.take(
        codes, allow_fill=True
    )


def _like(values: "pd.Index[Any]", name: str) -> object:
    """A label that was declared and that nobody gave is a number if the others are."""
    if values.dtype.kind in "iuf" and name.lstrip("-").replace(".", "", 1).isdigit():
        return float(name) if "." in name else int(name)
    return name
