"""A choice's results for programs."""

from collections.abc import Collection, Mapping
from functools import partial
from operator import methodcaller
from typing import Any, ClassVar

import pyarrow as pa

from lewidi_plugin.data.arrays import MISSING, Ints, named_values
from lewidi_plugin.data.labels import label_name
from lewidi_plugin.kinds.analysis import ItemResult, main_scheme
from lewidi_plugin.kinds.choices.results import ChoiceAnalysis
from lewidi_plugin.kinds.tabulation import (
    CHECK_COLUMN,
    COLUMN_DECIMALS,
    IMPUTED_COLUMN,
    ITEM_COLUMNS,
    PRETRAINED_COLUMN,
    PROBABILITY,
    RULING_COLUMN,
    STATE_COLUMNS,
    Column,
    Rows,
    Tabulation,
    decoded_array,
)
from lewidi_plugin.stats.aggregation.schemes import IMPUTED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.aggregation.summaries import centres


class ChoiceTabulation(Tabulation[ChoiceAnalysis]):
    columns: ClassVar = {
        **ITEM_COLUMNS,
        "label": pa.string(),
        **STATE_COLUMNS,
        "tied": pa.bool_(),
        "entropy": pa.float64(),
        "mean": pa.float64(),
        "median": pa.float64(),
        "soft": pa.string(),
    }
    folder = "data"
    votes_column = "labels"
    task_category = "text-classification"
    task_column_names = ("label", "confidence", "entropy", "decided_by")

    def further_columns(self, schemes: Collection[str]) -> dict[str, pa.DataType]:
        declared = self.analysis.labels if self.analysis.votes.label_set.declared else ()
        imputed = {IMPUTED_COLUMN: pa.string()} if IMPUTED_SCHEME in schemes else {}
        return imputed | {PROBABILITY + label: pa.float64() for label in declared}

    def rows(self, scheme: str, items: Ints, wanted: Collection[str]) -> tuple[Ints, Rows]:
        analysis, labels = self.analysis, self.analysis.schemes[scheme]
        soft = Column.of(labels.soft[items], partial(named_values, analysis.labels))
        rows = {
            "label": Column.of(labels.hard[items], analysis.hard_label),
            "tied": Column.of(labels.tied[items]),
            "entropy": Column.of(analysis.entropy[items]),
            "soft": soft,
        }
        if analysis.votes.label_set.is_ordered:
            # The whole product at once, as its last digits can depend on how it is split.
            middles = centres(labels.soft, analysis.votes.label_set.numbers)
            rows.update(
                mean=Column.of(middles.mean[items]), median=Column.of(middles.median[items])
            )
        if scheme == IMPUTED_SCHEME:
            rows[IMPUTED_COLUMN] = Column.listing(list(map(analysis.imputed, items.tolist())))
        for label in analysis.labels:
            if PROBABILITY + label in wanted:
                rows[PROBABILITY + label] = soft.map(methodcaller("get", label, 0.0))
        return items, rows

    def votes_array(self) -> pa.Array:
        return self._labels(self.analysis.votes.label)

    def dataset_columns(self) -> dict[str, pa.Array]:
        analysis, votes = self.analysis, self.analysis.votes
        columns = {}
        for name, scheme in analysis.shown_schemes.items():
            columns[f"soft_{name}"] = pa.array(scheme.soft.tolist(), pa.list_(pa.float64()))
            columns[f"hard_{name}"] = pa.array(map(analysis.hard_label, scheme.hard), self._type)
            columns[f"tied_{name}"] = pa.array(scheme.tied)
        if IMPUTED_SCHEME in analysis.shown_schemes:
            imputed = [bool(analysis.imputed(item)) for item in range(len(votes.items))]
            columns[IMPUTED_COLUMN] = pa.array(imputed)
        columns["entropy"] = pa.array(analysis.entropy)
        for name, codes in {CHECK_COLUMN: votes.check, PRETRAINED_COLUMN: votes.pretrained}.items():
            if codes is not None and (codes != MISSING).any():
                columns[name] = self._labels(codes)
        if votes.rulings:
            columns[RULING_COLUMN] = self._labels(votes.rulings.label)
        return columns

    def described(self) -> dict[str, Any]:
        labels = self.analysis.votes.label_set
        return {
            "scale": labels.scale,
            "multiple": labels.is_multiple,
            "has_ruled_labels": labels.only_ruled > 0,
        }

    def for_task(self, item: ItemResult) -> dict[str, Any]:
        result = {key: item[key] for key in ("entropy", "mean", "median") if key in item}
        return result | ({"imputed": bool(item["imputed"])} if "imputed" in item else {})

    def ballots(self, item: int) -> str:
        votes, own = self.analysis.votes, self.analysis.votes.on_item(item)
        people = [votes.voter(vote) or "" for vote in range(own.start, own.stop)]
        labels = [votes.labels[code] for code in votes.label[own].tolist()]
        ballots: list[object] = [*sorted(zip(people, labels, strict=True))]
        if ruling := self.analysis.ruling(item):
            ballots.append((ruling["label"], ruling["stale"]))
        return ascii(ballots)

    @classmethod
    def task_columns(cls, result: Mapping[str, Any]) -> dict[str, str | float]:
        scheme = main_scheme(result["soft"])
        probabilities = result["soft"][scheme].values()
        label = result["hard"][scheme]
        if isinstance(label, list):
            # A multiple choice is as sure as its least sure option.
            confidence = min((max(chance, 1 - chance) for chance in probabilities), default=1.0)
            label = label_name(label)
        else:
            confidence = max(probabilities, default=1.0)
        if scheme in result["tied"]:
            label = f"{label} (tied)" if label else "(tied)"
        columns = {
            "label": label,
            "confidence": round(confidence, COLUMN_DECIMALS),
            "entropy": round(result["entropy"], COLUMN_DECIMALS),
        }
        if "decided_by" in result:
            columns["decided_by"] = result["decided_by"]
            if result.get("ruling", {}).get("stale"):
                columns["decided_by"] += " (stale)"
        return columns

    @classmethod
    def in_words(cls, result: Mapping[str, Any]) -> str:
        if "ruling" in result:
            return f"{label_name(result['ruling']['label'])} by a ruling"
        label = result["hard"][MAJORITY_SCHEME]
        tied = " (tied)" if MAJORITY_SCHEME in result["tied"] else ""
        return f"{'no label' if label is None else label_name(label)} by majority{tied}"

    @property
    def contention_is_entropy(self) -> bool:
        return not self.analysis.votes.label_set.is_ordered

    @property
    def _type(self) -> pa.DataType:
        return pa.list_(pa.string()) if self.analysis.votes.label_set.is_multiple else pa.string()

    def _labels(self, codes: Ints) -> pa.Array:
        return decoded_array(codes, self.analysis.votes.label_set.written, self._type)
