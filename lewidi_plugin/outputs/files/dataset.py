"""A data set to publish: Parquet files for each control and split, and a manifest."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.data.names import as_name
from lewidi_plugin.data.texts import encodable
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.outputs.files.label_table import check_kept
from lewidi_plugin.outputs.files.span_dataset import span_columns, write_as_text
from lewidi_plugin.outputs.files.splits import SPLITS, Splitting
from lewidi_plugin.readers.manifest import (
    ADJUDICATOR_COLUMN,
    CHECK_AUTHOR_COLUMN,
    CHECK_COLUMN,
    EXPORTED_SETTINGS,
    MANIFEST,
    PRETRAINED_COLUMN,
    RULING_COLUMN,
    STALE_RULING_COLUMN,
    ExportedControl,
    ExportedSpans,
    Manifest,
    control_field,
)
from lewidi_plugin.settings import GROUND_TRUTH, Settings
from lewidi_plugin.stats.aggregation.schemes import IMPUTED_SCHEME
from lewidi_plugin.stats.results import Analysis
from lewidi_plugin.stats.spans.results import AnyAnalysis, SpanAnalysis

#: The settings that are exported for each control.
_CONTROL_SETTINGS = {"anchor", "threshold", "positive"}


@dataclass(frozen=True)
class DataSet:
    analyses: Sequence[Analysis]
    span_analyses: Sequence[SpanAnalysis]
    settings: Settings
    splitting: Splitting
    #: The data fields to write.
    keep: Sequence[str]
    #: If not, nothing says who gave a vote, or who is in which group.
    names_voters: bool = True
    #: Whether ids were changed. Ties are drawn by the old ones, which the folder does not have.
    has_new_ids: bool = False

    @cached_property
    def split_of(self) -> dict[str, str]:
        """By item."""
        return self.splitting.draw(self.analyses, self.span_analyses)

    @property
    def all_analyses(self) -> list[AnyAnalysis]:
        return [*self.analyses, *self.span_analyses]

    @property
    def withholds_labels(self) -> bool:
        return any(analysis.withheld for analysis in self.all_analyses)

    @property
    def kept_columns(self) -> dict[str, str]:
        return {f"data_{name}": name for name in self.keep}

    def write(self, folder: Path) -> Manifest:
        controls, spans, control_settings = {}, {}, {}
        for position, analysis in enumerate(self.analyses, start=1):
            votes = analysis.votes
            table = self._table(analysis, _choice_columns(analysis))
            place = _place("data", position, self.analyses)
            controls[votes.name] = ExportedControl(
                labels=list(analysis.labels),
                scale=votes.scale,
                multiple=votes.label_set.is_multiple,
                has_ruled_labels=votes.label_set.only_ruled > 0,
                files=self._write_splits(table, folder, place),
            )
            own = self.settings.for_control(votes.name).model_dump(include=_CONTROL_SETTINGS)
            has_checks = CHECK_COLUMN in table.column_names
            own["checks"] = control_field(CHECK_COLUMN, votes.name) if has_checks else None
            control_settings[votes.name] = own
        for position, marked in enumerate(self.span_analyses, start=1):
            table = self._table(marked, span_columns(marked))
            files = self._write_splits(table, folder, _place("spans", position, self.span_analyses))
            for file in files.values():
                write_as_text(folder / file, marked)
            spans[marked.votes.name] = ExportedSpans(labels=list(marked.labels), files=files)
        settings = self.settings.model_dump(include=EXPORTED_SETTINGS) | {
            "controls": control_settings
        }
        if not self.names_voters:
            settings.update(groups={}, weights={}, ties="random", repeats=None)
        if self.has_new_ids:
            settings.update(ties="none")
        manifest = Manifest(
            seed=self.splitting.seed,
            controls=controls,
            spans=spans,
            settings=settings,
            fields=self.kept_columns,
            withholds_groups=not self.names_voters or self.withholds_labels,
        )
        (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
        return manifest

    def _write_splits(self, table: pa.Table, folder: Path, place: str) -> dict[str, str]:
        (folder / place).mkdir(parents=True)
        splits = np.array([self.split_of[item] for item in table["item"].to_pylist()])
        files = {split: f"{place}/{split}.parquet" for split in SPLITS if split in splits}
        for split, file in files.items():
            pq.write_table(table.filter(splits == split), folder / file)
        return files

    def _table(self, analysis: AnyAnalysis, own_columns: Mapping[str, pa.Array]) -> pa.Table:
        votes = analysis.votes
        check_kept(self.keep, votes.data)
        names = [row.name for row in votes.team.rows]
        columns = {
            "item": pa.array(votes.items, pa.string()),
            "text": pa.array(map(encodable, votes.text), pa.string()),
            "annotators": _by_item(votes, _decoded(votes.annotator, names, pa.string())),
        }
        # The votes themselves come first.
        (votes_name, votes_column), *results = own_columns.items()
        columns[votes_name] = votes_column
        if not self.names_voters:
            columns["annotators"] = _by_item(votes, pa.nulls(len(votes), pa.string()))
            columns[votes_name] = _in_order_of_content(votes, votes_column)
            results = [(name, column) for name, column in results if name != CHECK_AUTHOR_COLUMN]
        elif analysis.groups:
            groups = [annotator.group for annotator in votes.team.rows]
            columns["groups"] = _by_item(votes, _decoded(votes.annotator, groups, pa.string()))
        columns.update(results)
        if rulings := votes.rulings:
            stale = map(rulings.stale, range(len(votes.items)))
            if not analysis.withheld:
                columns["decided_by"] = pa.array(analysis.decided_by.tolist(), pa.string())
            columns[ADJUDICATOR_COLUMN] = _decoded(rulings.adjudicator, names, pa.string())
            columns[STALE_RULING_COLUMN] = pa.array(stale, pa.bool_())
        columns["finished"] = pa.array(analysis.finished(self.settings.min_votes))
        for column, name in self.kept_columns.items():
            columns[column] = pa.array(map(_as_text, votes.data[name]), pa.string())
        return pa.table(columns)


def _choice_columns(analysis: Analysis) -> dict[str, pa.Array]:
    votes = analysis.votes
    label_type = pa.list_(pa.string()) if votes.label_set.is_multiple else pa.string()

    def labels(codes: Ints) -> pa.Array:
        return _decoded(codes, votes.label_set.written, label_type)

    columns = {"labels": _by_item(votes, labels(votes.label))}
    for name, scheme in analysis.shown_schemes.items():
        columns[f"soft_{name}"] = pa.array(scheme.soft.tolist(), pa.list_(pa.float64()))
        columns[f"hard_{name}"] = pa.array(map(analysis.hard_label, scheme.hard), label_type)
        columns[f"tied_{name}"] = pa.array(scheme.tied)
    if IMPUTED_SCHEME in analysis.shown_schemes:
        imputed = [bool(analysis.imputed(item)) for item in range(len(votes.items))]
        columns["imputed"] = pa.array(imputed)
    columns["entropy"] = pa.array(analysis.entropy)
    for column, codes in {CHECK_COLUMN: votes.check, PRETRAINED_COLUMN: votes.pretrained}.items():
        if codes is not None and (codes != MISSING).any():
            columns[column] = labels(codes)
    if CHECK_COLUMN in columns and GROUND_TRUTH in votes.details:
        is_author = votes.details[GROUND_TRUTH].eq(True).to_numpy()
        columns[CHECK_AUTHOR_COLUMN] = _by_item(votes, pa.array(is_author))
    if votes.rulings:
        columns[RULING_COLUMN] = labels(votes.rulings.label)
    return columns


def _decoded(codes: Ints, names: Sequence[object], kind: pa.DataType) -> pa.Array:
    return pa.array([None if code == MISSING else names[code] for code in codes], kind)


def _by_item(votes: Votes, values: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(votes.starts.astype(np.int32), values)


def _in_order_of_content(votes: Votes, by_item: pa.Array) -> pa.Array:
    """A vote's place among an item's would tell its author."""
    given = by_item.flatten()
    written = np.array([ascii(vote) for vote in given.to_pylist()])
    return _by_item(votes, given.take(np.lexsort((written, votes.item))))


def _place(top: str, position: int, analyses: Sequence[AnyAnalysis]) -> str:
    name = analyses[position - 1].votes.name
    return top if len(analyses) == 1 else f"{top}/{position}-{_folder_name(name)}"


def _folder_name(control: str) -> str:
    """A control's name can be anything, and a folder's cannot."""
    return re.sub(r"[^A-Za-z]+", "", control)[:40].lower() or "control"


def _as_text(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return encodable(json.dumps(value, ensure_ascii=False))
    return None if pd.isna(value) else encodable(as_name(value))
