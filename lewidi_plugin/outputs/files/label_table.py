"""The label table, which `-o` writes.

Its columns follow from the options and the declared labels, never from the votes, so that a nightly
job gets the same ones every night.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import methodcaller
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from lewidi_plugin.data.arrays import Ints, named_values
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.stats.aggregation.schemes import FINAL_SCHEME, IMPUTED_SCHEME
from lewidi_plugin.stats.aggregation.summaries import Centres, centres
from lewidi_plugin.stats.results import Analysis

if TYPE_CHECKING:
    from lewidi_plugin.stats.spans.results import SpanAnalysis

#: A column's name → its value. Which columns there are depends on the options.
LabelRow = dict[str, Any]

_FIXED_COLUMNS = {
    "item": pa.string(),
    "control": pa.string(),
    "scheme": pa.string(),
    "label": pa.string(),
    "votes": pa.int64(),
    "finished": pa.bool_(),
    "tied": pa.bool_(),
    "entropy": pa.float64(),
    "mean": pa.float64(),
    "median": pa.float64(),
    "soft": pa.string(),
}
#: With adjudicators. They are filled in the rows of `final`.
RULING_COLUMNS = {"decided_by": pa.string(), "stale": pa.bool_()}
_IMPUTED_COLUMN = {"imputed": pa.string()}
OPTIONAL_COLUMNS = RULING_COLUMNS | _IMPUTED_COLUMN
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Column:
    """Most cells repeat others, so each different value is worked out and formatted only once."""

    values: Sequence[Any]
    #: Each row's place in `values`.
    places: Ints

    @classmethod
    def of(cls, array: NDArray[Any], as_value: Callable[[Any], object]) -> "Column":
        """From a number, or a row of numbers, for each cell."""
        rows = np.ascontiguousarray(array.reshape(len(array), -1))
        as_bytes = rows.view(f"V{rows[0].nbytes}").ravel() if rows.size else np.zeros(len(rows))
        _, first, places = np.unique(as_bytes, return_index=True, return_inverse=True)
        return cls([as_value(value) for value in array[first]], places)

    def map(self, function: Callable[[Any], object]) -> "Column":
        return Column([function(value) for value in self.values], self.places)

    def cells(self) -> list[Any]:
        return [self.values[place] for place in self.places.tolist()]


#: Some rows of the table, by column.
Block = dict[str, Column]


_AnalysisT = TypeVar("_AnalysisT", bound="Analysis | SpanAnalysis")


@dataclass(frozen=True)
class TableContents(Generic[_AnalysisT]):
    """What a table of labels or of spans is to hold."""

    analyses: Sequence[_AnalysisT]
    schemes: Sequence[str]
    #: The votes that make an item finished.
    min_votes: int
    #: The votes that an item needs to be written.
    least_votes: int = 1
    #: The data fields to write.
    keep: Sequence[str] = ()
    #: The items to write and their order, if not all of one control.
    only: Ints | None = None

    def __post_init__(self) -> None:
        for analysis in self.analyses:
            if len(analysis.votes):
                check_kept(self.keep, analysis.votes.data)

    def kept_beside(self, taken: Container[str]) -> dict[str, str]:
        """A column's name → its data field."""
        return {(f"data.{name}" if name in taken else name): name for name in self.keep}


class LabelTable(TableContents[Analysis]):
    """One row for each control, scheme and item."""

    @cached_property
    def probability_columns(self) -> dict[str, str]:
        """A column's name → its label."""
        declared = [analysis for analysis in self.analyses if analysis.votes.label_set.declared]
        return {f"p_{label}": label for analysis in declared for label in analysis.labels}

    @cached_property
    def optional_columns(self) -> dict[str, pa.DataType]:
        has_rulings = any(own.votes.rulings for own in self.analyses)
        return (RULING_COLUMNS if has_rulings else {}) | (
            _IMPUTED_COLUMN if IMPUTED_SCHEME in self.schemes else {}
        )

    @cached_property
    def kept_columns(self) -> dict[str, str]:
        return self.kept_beside(
            {*_FIXED_COLUMNS, *self.optional_columns, *self.probability_columns}
        )

    @cached_property
    def schema(self) -> pa.Schema:
        numbers = dict.fromkeys(self.probability_columns, pa.float64())
        texts = dict.fromkeys(self.kept_columns, pa.string())
        return pa.schema(_FIXED_COLUMNS | self.optional_columns | numbers | texts)

    def blocks(self) -> Iterator[Block]:
        for analysis in self.analyses:
            for scheme in self.schemes:
                if scheme in analysis.shown_schemes:
                    yield from self._blocks_of(analysis, scheme)

    def rows(self) -> Iterator[LabelRow]:
        return _as_rows(self.blocks())

    def items_of(self, analysis: Analysis) -> list[int]:
        with_enough_votes = np.flatnonzero(analysis.votes.sizes >= self.least_votes)
        items: list[int] = (with_enough_votes if self.only is None else self.only).tolist()
        return items

    def _blocks_of(self, analysis: Analysis, scheme: str) -> Iterator[Block]:
        items = np.array(self.items_of(analysis), dtype=int)
        size = max(1, _CELLS_AT_ONCE // (len(self.schema) + len(analysis.labels)))
        # The whole product at once, as its last digits can depend on how it is split.
        label_set = analysis.votes.label_set
        soft = analysis.schemes[scheme].soft
        middles = centres(soft, label_set.numbers) if label_set.is_ordered else None
        for start in range(0, len(items), size):
            yield self._block(analysis, scheme, items[start : start + size], middles)

    def _block(
        self, analysis: Analysis, scheme: str, items: Ints, middles: Centres | None
    ) -> Block:
        votes, labels = analysis.votes, analysis.schemes[scheme]

        def constant(value: object) -> Column:
            return Column([value], np.zeros(len(items), dtype=int))

        def numbers(values: NDArray[Any]) -> Column:
            return Column.of(values[items], lambda value: value.item())

        def each_its_own(values: list[Any]) -> Column:
            return Column(values, np.arange(len(items)))

        soft = Column.of(labels.soft[items], partial(named_values, analysis.labels))
        block = {
            "item": each_its_own([votes.items[item] for item in items.tolist()]),
            "control": constant(votes.name),
            "scheme": constant(scheme),
            "label": Column.of(labels.hard[items], analysis.hard_label),
            "votes": numbers(votes.sizes.astype(int)),
            "finished": numbers(analysis.finished(self.min_votes)),
            "tied": numbers(labels.tied),
            "entropy": numbers(analysis.entropy),
            "mean": numbers(middles.mean) if middles else constant(None),
            "median": numbers(middles.median) if middles else constant(None),
            "soft": soft,
        }
        block |= dict.fromkeys(self.optional_columns, constant(None))
        if scheme == IMPUTED_SCHEME:
            block["imputed"] = each_its_own(list(map(analysis.imputed, items.tolist())))
        if votes.rulings and scheme == FINAL_SCHEME:
            block["decided_by"] = numbers(analysis.decided_by)
            block["stale"] = each_its_own(list(map(votes.rulings.stale, items.tolist())))
        own_labels = set(analysis.labels)
        for name, label in self.probability_columns.items():
            # The column of another control's label stays empty.
            block[name] = soft.map(methodcaller("get", label, 0.0 if label in own_labels else None))
        for name, field in self.kept_columns.items():
            cells = votes.data[field].to_numpy(object)[items]
            block[name] = each_its_own(np.where(pd.isna(cells), np.array(None), cells).tolist())
        return block


def _as_rows(blocks: Iterable[Block]) -> Iterator[LabelRow]:
    for block in blocks:
        for cells in zip(*(column.cells() for column in block.values()), strict=True):
            yield dict(zip(block, cells, strict=True))


def check_kept(keep: Iterable[str], data: pd.DataFrame) -> None:
    if absent := [name for name in keep if name not in data]:
        raise InputError(
            f"No item has the field {listing(absent)}. Give --keep one of {listing(data.columns)}."
        )
