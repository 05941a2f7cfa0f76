"""The table of spans, which `-o` writes: a row for each control, scheme and hard span."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from lewidi_plugin.data.arrays import Ints
from lewidi_plugin.outputs.files.label_table import (
    RULING_COLUMNS,
    Block,
    Column,
    LabelRow,
    TableContents,
)
from lewidi_plugin.stats.aggregation.schemes import FINAL_SCHEME
from lewidi_plugin.stats.spans.results import SpanAnalysis

_FIXED_COLUMNS = {
    "item": pa.string(),
    "control": pa.string(),
    "scheme": pa.string(),
    "start": pa.int64(),
    "end": pa.int64(),
    "text": pa.string(),
    "label": pa.string(),
    "support": pa.float64(),
    "tied": pa.bool_(),
    "votes": pa.int64(),
    "finished": pa.bool_(),
}
_ROWS_AT_ONCE = 50_000
#: A longer data field stands only in an item's first row. A document has thousands of spans, and
#: a copy beside each would make the file grow with the square of its length.
MAX_REPEATED_CHARACTERS = 500


class SpanTable(TableContents[SpanAnalysis]):
    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema(self._own_columns | dict.fromkeys(self._kept_columns, pa.string()))

    def rows(self) -> Iterator[LabelRow]:
        for analysis in self.analyses:
            items = np.flatnonzero(analysis.votes.sizes >= self.least_votes)
            for scheme in self.schemes:
                yield from self._rows_of(
                    analysis, scheme, items if self.only is None else self.only
                )

    def blocks(self) -> Iterator[Block]:
        rows = self.rows()
        while part := list(islice(rows, _ROWS_AT_ONCE)):
            places = np.arange(len(part))
            yield {name: Column([row[name] for row in part], places) for name in self.schema.names}

    @cached_property
    def _own_columns(self) -> dict[str, pa.DataType]:
        has_rulings = any(analysis.votes.rulings for analysis in self.analyses)
        return _FIXED_COLUMNS | (RULING_COLUMNS if has_rulings else {})

    @cached_property
    def _kept_columns(self) -> dict[str, str]:
        return self.kept_beside(self._own_columns)

    def _rows_of(self, analysis: SpanAnalysis, scheme: str, items: Ints) -> Iterator[LabelRow]:
        votes, finished = analysis.votes, analysis.finished(self.min_votes)
        kept = {
            name: votes.data[field].astype(object).where(pd.notna, None).tolist()
            for name, field in self._kept_columns.items()
        }
        for item in items.tolist():
            row: LabelRow = dict.fromkeys(self.schema.names)
            row.update(item=votes.items[item], control=votes.name, scheme=scheme)
            row.update(votes=int(votes.sizes[item]), finished=bool(finished[item]))
            if votes.rulings and scheme == FINAL_SCHEME:
                row.update(
                    decided_by=str(analysis.decided_by[item]), stale=votes.rulings.stale(item)
                )
            fields = {name: cells[item] for name, cells in kept.items()}
            short_fields = {
                name: cell
                for name, cell in fields.items()
                if len(str(cell)) <= MAX_REPEATED_CHARACTERS
            }
            for place, span in enumerate(analysis.hard_spans(scheme, item)):
                yield row | (short_fields if place else fields) | dict(span)
