"""A data set to publish: Parquet files for each control and split, and a manifest."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lewidi_plugin.data.names import as_name
from lewidi_plugin.data.texts import encodable
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.kinds import all_kinds, kind_named
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.tabulation import CERTAINTY_COLUMN, CHECK_COLUMN, Tabulation, decoded_array
from lewidi_plugin.outputs.files.label_table import check_kept
from lewidi_plugin.outputs.files.splits import SPLITS, Splitting
from lewidi_plugin.readers.manifest import (
    ADJUDICATOR_COLUMN,
    CHECK_AUTHOR_COLUMN,
    EXPORTED_SETTINGS,
    MANIFEST,
    STALE_RULING_COLUMN,
    ExportedControl,
    Manifest,
    control_field,
)
from lewidi_plugin.settings import GROUND_TRUTH, Settings

#: The settings that are exported for each control.
_CONTROL_SETTINGS = {"anchor", "threshold", "positive"}


@dataclass(frozen=True)
class DataSet:
    analyses: Sequence[Analysis]
    settings: Settings
    splitting: Splitting
    #: The data fields to write.
    keep: Sequence[str]
    #: If not, nothing says who gave a vote, or who is in which group.
    names_voters: bool = True
    #: Whether ids were changed. Ties are drawn by the old ones, which the folder does not have.
    has_new_ids: bool = False
    #: By control of which some items are left out, the analysis of all. Certainties are from it.
    wholes: Mapping[str, Analysis] = field(default_factory=dict)

    @cached_property
    def split_of(self) -> dict[str, str]:
        """By item."""
        return self.splitting.draw(self.analyses)

    @property
    def withholds_labels(self) -> bool:
        return any(analysis.withheld_schemes for analysis in self.analyses)

    @property
    def kept_columns(self) -> dict[str, str]:
        return {f"data_{name}": name for name in self.keep}

    def write(self, folder: Path) -> Manifest:
        parts: dict[str, Any] = {kind.key: {} for kind in all_kinds()}
        control_settings = {}
        for analysis in self.analyses:
            name, kind = analysis.votes.name, kind_named(analysis.votes.kind)
            tabulation = kind.tabulation(analysis)
            table = self._table(tabulation)
            files = self._write_splits(table, folder, self._place(tabulation))
            for file in files.values():
                tabulation.write_beside(folder / file)
            parts[kind.key][name] = ExportedControl(
                labels=list(analysis.labels), files=files, **tabulation.described()
            )
            own = self.settings.for_control(name).model_dump(include=_CONTROL_SETTINGS)
            own = {
                key: value
                for key, value in own.items()
                if key not in kind.unusable(self.settings.for_control(name))
            }
            has_checks = CHECK_COLUMN in table.column_names
            control_settings[name] = own | {
                "checks": control_field(CHECK_COLUMN, name) if has_checks else None
            }
        settings = self.settings.model_dump(include=EXPORTED_SETTINGS) | {
            "controls": control_settings
        }
        if not self.names_voters:
            settings.update(groups={}, weights={}, ties="random", repeats=None)
        if self.has_new_ids:
            settings.update(ties="none")
        manifest = Manifest(
            seed=self.splitting.seed,
            format=1,
            **parts,
            settings=settings,
            fields=self.kept_columns,
            withholds_groups=not self.names_voters or self.withholds_labels,
        )
        (folder / MANIFEST).write_text(
            manifest.model_dump_json(indent=1, exclude_unset=True), encoding="utf-8"
        )
        return manifest

    def _write_splits(self, table: pa.Table, folder: Path, place: str) -> dict[str, str]:
        (folder / place).mkdir(parents=True)
        splits = np.array([self.split_of[item] for item in table["item"].to_pylist()])
        files = {split: f"{place}/{split}.parquet" for split in SPLITS if split in splits}
        for split, file in files.items():
            pq.write_table(table.filter(splits == split), folder / file)
        return files

    def _place(self, tabulation: Tabulation[Analysis]) -> str:
        """Several controls of one kind have a folder each."""
        votes = tabulation.analysis.votes
        names = [own.votes.name for own in self.analyses if own.votes.kind == votes.kind]
        own = f"{names.index(votes.name) + 1}-{folder_name(votes.name)}"
        return tabulation.folder if len(names) == 1 else f"{tabulation.folder}/{own}"

    def _table(self, tabulation: Tabulation[Analysis]) -> pa.Table:
        analysis, votes = tabulation.analysis, tabulation.analysis.votes
        check_kept(self.keep, votes.data)
        names = [row.name for row in votes.team.rows]
        columns = {
            "item": pa.array(votes.items, pa.string()),
            "text": pa.array(map(encodable, votes.text), pa.string()),
            "annotators": _by_item(votes, decoded_array(votes.annotator, names, pa.string())),
            tabulation.votes_column: _by_item(votes, tabulation.votes_array()),
        }
        if not self.names_voters:
            columns["annotators"] = _by_item(votes, pa.nulls(len(votes), pa.string()))
            columns[tabulation.votes_column] = _in_order_of_content(votes, tabulation.votes_array())
        elif analysis.groups:
            groups = [annotator.group for annotator in votes.team.rows]
            columns["groups"] = _by_item(votes, decoded_array(votes.annotator, groups, pa.string()))
        columns |= tabulation.dataset_columns()
        if self.names_voters and CHECK_COLUMN in columns and GROUND_TRUTH in votes.details:
            is_author = votes.details[GROUND_TRUTH].eq(True).to_numpy()
            columns[CHECK_AUTHOR_COLUMN] = _by_item(votes, pa.array(is_author))
        if rulings := votes.rulings:
            stale = map(rulings.stale, range(len(votes.items)))
            if not analysis.withheld_schemes:
                columns["decided_by"] = pa.array(analysis.decided_by.tolist(), pa.string())
            columns[ADJUDICATOR_COLUMN] = decoded_array(rulings.adjudicator, names, pa.string())
            columns[STALE_RULING_COLUMN] = pa.array(stale, pa.bool_())
        whole = self.wholes.get(votes.name, analysis)
        if analysis.certainty is not None and whole.certainty is not None:
            places = pd.Index(whole.votes.seeds).get_indexer(pd.Index(votes.seeds))
            columns[CERTAINTY_COLUMN] = pa.array(whole.certainty[places])
        columns["finished"] = pa.array(analysis.finished(self.settings.min_votes))
        for column, name in self.kept_columns.items():
            columns[column] = pa.array(map(as_text, votes.data[name]), pa.string())
        return pa.table(columns)


def _by_item(votes: Votes, values: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(votes.starts.astype(np.int32), values)


def _in_order_of_content(votes: Votes, given: pa.Array) -> pa.Array:
    """A vote's place among an item's would tell its author."""
    written = np.array([ascii(vote) for vote in given.to_pylist()])
    return _by_item(votes, given.take(np.lexsort((written, votes.item))))


def folder_name(control: str) -> str:
    """A control's name can be anything, and a folder's cannot."""
    return re.sub(r"[^A-Za-z]+", "", control)[:40].lower() or "control"


def as_text(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return encodable(json.dumps(value, ensure_ascii=False))
    return None if pd.isna(value) else encodable(as_name(value))
