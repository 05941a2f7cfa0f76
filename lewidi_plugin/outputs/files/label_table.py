"""The label table, which `-o` writes.

Its columns follow from the options and the declared labels, never from the votes, so that a nightly
job gets the same ones every night.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.findings.certainty import sure_enough
from lewidi_plugin.kinds.tabulation import CERTAINTY_COLUMN, Column, Rows
from lewidi_plugin.stats.aggregation.schemes import FINAL_SCHEME
from lewidi_plugin.study.control import ControlStudy

#: A column's name → its value. Which columns there are depends on the options.
LabelRow = dict[str, Any]

#: With adjudicators. They are filled in the rows of `final`.
RULING_COLUMNS = {"decided_by": pa.string(), "stale": pa.bool_()}
#: A longer data field stands only in an item's first row. A document has thousands of spans, and
#: a copy beside each would make the file grow with the square of its length.
MAX_REPEATED_CHARACTERS = 500

_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class LabelTable:
    """At least one row for each control, scheme and item. The controls are of one kind."""

    controls: Sequence[ControlStudy]
    schemes: Sequence[str]
    #: The votes that an item needs to be written.
    least_votes: int = 1
    #: The data fields to write.
    keep: Sequence[str] = ()
    #: The items to write and their order, if not all of one control.
    only: Ints | None = None
    #: Further columns, each with a text for any item of that control.
    further: Mapping[str, Callable[[int], str]] = field(default_factory=dict)
    least_certainty: float = 0.0

    def __post_init__(self) -> None:
        for control in self.controls:
            if len(control.counted):
                check_kept(self.keep, control.counted.data)

    @cached_property
    def own_columns(self) -> dict[str, pa.DataType]:
        columns = dict(self.controls[0].kind.tabulation.columns)
        if any(control.counted.rulings for control in self.controls):
            columns |= RULING_COLUMNS
        for control in self.controls:
            columns |= control.kind.tabulation(control.analysis).further_columns(self.schemes)
        return columns

    @cached_property
    def kept_columns(self) -> dict[str, str]:
        """A column's name → its data field."""
        return {
            (
                f"data.{name}"
                if name in {*self.own_columns, *self.further, CERTAINTY_COLUMN}
                else name
            ): name
            for name in self.keep
        }

    @cached_property
    def schema(self) -> pa.Schema:
        given = dict.fromkeys([*self.further, *self.kept_columns], pa.string())
        return pa.schema(self.own_columns | given | {CERTAINTY_COLUMN: pa.float64()})

    def parts(self) -> Iterator[Rows]:
        for control in self.controls:
            size = max(1, _CELLS_AT_ONCE // (len(self.schema) + len(control.analysis.labels)))
            for scheme in filter(control.analysis.shown_schemes.__contains__, self.schemes):
                items = self.items_of(control, scheme)
                for start in range(0, len(items), size):
                    yield self._part(control, scheme, items[start : start + size])

    def rows(self) -> Iterator[LabelRow]:
        for part in self.parts():
            for cells in zip(*(column.cells() for column in part.values()), strict=True):
                yield dict(zip(part, cells, strict=True))

    def items_of(self, control: ControlStudy, scheme: str) -> Ints:
        if self.only is not None:
            return self.only
        has_votes = control.counted.sizes >= self.least_votes
        return np.flatnonzero(
            has_votes & sure_enough(control.analysis, self.least_certainty, scheme)
        )

    def _part(self, control: ControlStudy, scheme: str, items: Ints) -> Rows:
        analysis, votes = control.analysis, control.counted
        items, own = control.kind.tabulation(analysis).rows(scheme, items, self.own_columns)

        def constant(value: object) -> Column:
            return Column([value], np.zeros(len(items), dtype=int))

        rows = dict.fromkeys(self.schema.names, constant(None)) | own
        rows.update(
            item=Column.listing([votes.items[item] for item in items.tolist()]),
            control=constant(votes.name),
            scheme=constant(scheme),
            votes=Column.of(votes.sizes[items].astype(int)),
            finished=Column.of(analysis.finished(control.settings.min_votes)[items]),
        )
        if (certainty := analysis.certainty_under(scheme)) is not None:
            rows[CERTAINTY_COLUMN] = Column.of(certainty[items]).map(
                lambda one: None if math.isnan(one) else one
            )
        if votes.rulings and scheme == FINAL_SCHEME:
            rows["decided_by"] = Column.of(analysis.decided_by[items])
            rows["stale"] = Column.listing(list(map(votes.rulings.stale, items.tolist())))
        later_rows = np.flatnonzero(np.diff(items, prepend=MISSING) == 0)
        given = {
            name: votes.data[own].to_numpy(object)[items] for name, own in self.kept_columns.items()
        }
        for name, text in self.further.items():
            texts = {item: text(item) for item in np.unique(items).tolist()}
            given[name] = np.array([texts[item] for item in items.tolist()], dtype=object)
        for name, cells in given.items():
            is_blank = pd.isna(cells)
            is_blank[later_rows] |= np.array(
                [len(str(one)) > MAX_REPEATED_CHARACTERS for one in cells[later_rows]], bool
            )
            rows[name] = Column.listing(np.where(is_blank, np.array(None), cells).tolist())
        return rows


def check_kept(keep: Iterable[str], data: pd.DataFrame) -> None:
    if absent := [name for name in keep if name not in data]:
        raise InputError(
            f"No item has the field {listing(absent)}. Give --keep one of {listing(data.columns)}."
        )
