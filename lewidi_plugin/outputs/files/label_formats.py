"""The label table in each format that `-o` writes."""

import csv
import io
import json
from collections.abc import Callable, Mapping, Sequence, Set
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from lewidi_plugin.data.texts import without_formula
from lewidi_plugin.errors import InputError
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.tabulation import CERTAINTY_COLUMN, IMPUTED_COLUMN
from lewidi_plugin.outputs.files.atomic import replacing
from lewidi_plugin.outputs.files.label_table import RULING_COLUMNS, LabelTable

_PARQUET_ROWS_AT_ONCE = 50_000
#: The columns of the label table that every entry has under `other_info`.
OTHER_INFO = ("scheme", "finished", "tied", "entropy")
_KEYS = {
    "text",
    "annotation task",
    "number of annotations",
    "annotations",
    "annotators",
    "hard_label",
    "soft_label",
    "other_info",
}


def check_table_format(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Give -o a file that ends in one of {', '.join(_WRITERS)}.")


def write_labels(path: Path, table: LabelTable) -> None:
    with replacing(path) as file:
        _WRITERS[path.suffix.lower()](file, table)


def write_csv(file: BinaryIO, table: LabelTable, delimiter: str = ",") -> None:
    # Without the byte-order mark, Excel garbles whatever is not ASCII.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace", newline="")
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(map(spreadsheet_cell, table.schema.names))
    for part in table.parts():
        writer.writerows(
            zip(*(column.map(_cell_text).cells() for column in part.values()), strict=True)
        )
    text.detach()


def _cell_text(value: object) -> str:
    return "" if value is None else str(spreadsheet_cell(value))


def spreadsheet_cell(value: object) -> object:
    """A value that a spreadsheet will not run as a formula."""
    if value is None or type(value) in (int, float):
        return value
    return without_formula(value if isinstance(value, str) else _json(value))


def _write_json_lines(file: BinaryIO, table: LabelTable) -> None:
    file.writelines(f"{_json(row)}\n".encode(errors="replace") for row in table.rows())


def _write_parquet(file: BinaryIO, table: LabelTable) -> None:
    import pyarrow.parquet as pq

    schema = table.schema
    text_columns = [column.name for column in schema if column.type == pa.string()]
    rows = table.rows()
    with pq.ParquetWriter(file, schema) as writer:
        while part := list(islice(rows, _PARQUET_ROWS_AT_ONCE)):
            for row in part:
                for name in text_columns:
                    if not isinstance(row[name], str | None):
                        row[name] = _json(row[name])
            writer.write_table(pa.Table.from_pylist(part, schema))


def _write_lewidi(file: BinaryIO, table: LabelTable) -> None:
    control, *others = table.controls
    if not control.counted.are_labels:
        raise InputError(
            f"LeWiDi JSON holds no {control.kind.name}. Give -o a .jsonl, .csv, .tsv or .parquet "
            "file."
        )
    if others or len(table.schemes) > 1:
        raise InputError("LeWiDi JSON holds one label an item. Choose one --control and --scheme.")
    optional = [name for name in (*RULING_COLUMNS, IMPUTED_COLUMN) if name in table.own_columns]
    extra = [*OTHER_INFO, CERTAINTY_COLUMN, *optional, *table.kept_columns]
    document = {
        row["item"]: lewidi_entry(control.analysis, item, row, extra)
        for item, row in zip(
            table.items_of(control, table.schemes[0]).tolist(), table.rows(), strict=True
        )
    }
    file.write(json.dumps(document, ensure_ascii=False, indent=1).encode(errors="replace"))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


_WRITERS: dict[str, Callable[[BinaryIO, LabelTable], None]] = {
    ".csv": write_csv,
    ".tsv": partial(write_csv, delimiter="\t"),
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".json": _write_lewidi,
}


def is_our_entry(entry: object, columns: Set[str]) -> bool:
    """Whether it is as we write it. Any other file of this format holds somebody's raw votes."""
    if not isinstance(entry, dict) or entry.keys() != _KEYS:
        return False
    other_info = entry["other_info"]
    return isinstance(other_info, dict) and set(OTHER_INFO) <= other_info.keys() <= columns


def lewidi_entry(
    analysis: Analysis, item: int, row: Mapping[str, Any], extra: Sequence[str]
) -> dict[str, Any]:
    """`row` is the item's row of the label table. Its columns in `extra` go into `other_info`."""
    votes = analysis.votes
    own = votes.on_item(item)
    people = [votes.voter(vote) or "" for vote in range(own.start, own.stop)]
    labels = [votes.label_set.written[code] for code in votes.label[own]]
    return {
        "text": votes.text[item],
        "annotation task": votes.name,
        "number of annotations": row["votes"],
        "annotations": _joined([one if isinstance(one, str) else sorted(one) for one in labels]),
        "annotators": _joined(people),
        "hard_label": row["label"],
        "soft_label": dict.fromkeys(analysis.labels, 0.0) | row["soft"],
        "other_info": {name: row[name] for name in extra},
    }


def _joined(entries: list[Any]) -> str | list[Any]:
    """Comma-separated, as the format has it, unless that could not be read back."""
    return ",".join(entries) if all(map(_survives_joining, entries)) else entries


def _survives_joining(entry: object) -> bool:
    return isinstance(entry, str) and entry != "" and "," not in entry and entry == entry.strip()
