"""What `predict -o` writes: the input's own rows and columns, and the predictions beside them."""

import csv
import io
import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.errors import InputError
from lewidi_plugin.kinds.tabulation import PROBABILITY
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.outputs.files.atomic import replacing
from lewidi_plugin.outputs.files.label_formats import spreadsheet_cell
from lewidi_plugin.outputs.files.overwriting import (
    PREDICTED,
    check_output,
    is_predictions,
    refuse_foreign,
)
from lewidi_plugin.study.source import Source

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")


def check_predictions_file(path: Path, source: Source, force: bool) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"Give -o a file that ends in one of {', '.join(_SUFFIXES)}.")
    check_output(path, source)
    if not force:
        refuse_foreign(path, "a table of predictions", is_predictions)


def write_predictions(
    path: Path, answers: Answers, items: Sequence[str], prediction: Prediction
) -> int:
    """`prediction` has a row for each of `items`. Returns how many rows it wrote."""
    own = answers.as_saved
    if own is None:
        own = answers.data.rename(columns={"item": "data.item"})
        own.insert(0, "item", own.index)
    added = _columns(prediction).set_axis(pd.Index(list(items), dtype="str")).reindex(own.index)
    while not added.columns.intersection(own.columns).empty:
        added = added.add_suffix("_new")
    table = pd.concat([own.reset_index(drop=True), added.reset_index(drop=True)], axis=1)
    with replacing(path) as file:
        _write(table, file, path.suffix.lower())
    return len(table)


def _columns(prediction: Prediction) -> pd.DataFrame:
    rows = range(len(prediction.soft))
    columns: dict[str, object] = {}
    for voice, soft in (*prediction.groups.items(), *prediction.members.items()):
        own = Prediction.likeliest(prediction.labels, soft, prediction.is_multiple)
        columns[f"by_{voice}"] = list(map(own.label, rows))
    columns |= {
        PROBABILITY + name: prediction.soft[:, at] for at, name in enumerate(prediction.labels)
    }
    label, score = PREDICTED
    columns[label] = [None if prediction.abstains(row) else prediction.label(row) for row in rows]
    columns[score] = [None if prediction.abstains(row) else prediction.score(row) for row in rows]
    return pd.DataFrame(columns)


def _write(table: pd.DataFrame, file: BinaryIO, suffix: str) -> None:
    if suffix == ".parquet":
        import pyarrow.parquet as pq

        pq.write_table(pa.table({name: _of_one_type(table[name]) for name in table.columns}), file)
        return
    # Cell by cell, as pandas would make floats of large whole numbers.
    rows = ([_plain(cell) for cell in row] for row in table.astype(object).to_numpy())
    text = io.StringIO()
    if suffix == ".jsonl":
        records = (dict(zip(table.columns, row, strict=True)) for row in rows)
        text.writelines(json.dumps(one, ensure_ascii=False, default=str) + "\n" for one in records)
    else:
        text.write("\ufeff")
        writer = csv.writer(text, delimiter="," if suffix == ".csv" else "\t")
        writer.writerows(map(spreadsheet_cell, row) for row in chain([list(table.columns)], rows))
    file.write(text.getvalue().encode(errors="replace"))


def _plain(cell: Any) -> Any:
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, list | dict):
        return cell
    return None if pd.isna(cell) else cell if isinstance(cell, int | float) else str(cell)


def _of_one_type(column: "pd.Series[Any]") -> pa.Array:
    """JSON can mix types in a field, and Parquet cannot."""
    with suppress(pa.ArrowException, OverflowError):
        if (values := pa.array(column, from_pandas=True)).type != pa.struct([]):
            return values
    return pa.array(column.map(json.dumps, na_action="ignore"), from_pandas=True)
