"""Which existing files a command may replace: its own earlier output, and never an input."""

import csv
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError
from lewidi_plugin.settings import settings_file
from lewidi_plugin.study.source import Source

#: Stands in the metadata of a plot.
PLOT_CREATOR = "lewidi rank plot"

#: The last columns of a table of predictions.
PREDICTED = ("predicted_label", "predicted_score")
#: In the place of the first.
PREDICTED_SPANS = "spans"

_REPORT_MARKS = (" · lewidi</title>".encode(), b"default-src ")
_HEAD_BYTES = 4_096
_LARGEST_PLOT = 20_000_000
#: The table of every kind has these.
_KEY_COLUMNS = {"item", "control", "scheme", "label", "votes", "finished"}

Recogniser = Callable[[Path], bool]


def check_output(path: Path, source: Source) -> None:
    """Refuse a file that cannot be written or that the command reads, even under --force."""
    settings = source.settings
    models = [Path(name).expanduser() for name in (settings.pretrained, settings.encoder) if name]
    others = [settings_file(Environment.read()), *(model for model in models if model.is_file())]
    check_place(path, [*source.input_files, *filter(None, others)])


def check_place(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse a path that can take no file, or that is an input or a file in one."""
    if not path.resolve().parent.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"Cannot write {path}: name a file in a folder that exists.")
    if path.exists() and any(_is_read(path, one) for one in inputs if one.exists()):
        raise InputError(f"{path} is an input, and writing to it would lose it. Name another file.")


def refuse_foreign(path: Path, kind: str, is_ours: Recogniser) -> None:
    """Refuse a file that holds anything but an earlier output of this kind."""
    if not has_contents(path):
        return
    try:
        if is_ours(path):
            return
    except (OSError, ValueError, RecursionError, csv.Error):
        pass
    raise InputError(
        f"{path} exists, and is not {kind} as lewidi writes it. Name another file, or add --force "
        "to replace it."
    )


def check_plan_file(path: Path, force: bool) -> None:
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"):
        raise InputError("A plan is no table. Give it a file that ends in .json.")
    if has_contents(path) and not force:
        raise InputError(
            f"{path} exists, and the estimates need every plan that was carried out. Name "
            "another file, or add --force to replace it."
        )


def has_contents(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def is_report(path: Path) -> bool:
    head = _head(path, _HEAD_BYTES)
    return all(mark in head for mark in _REPORT_MARKS)


def is_plot(path: Path) -> bool:
    return PLOT_CREATOR.encode() in _head(path, _LARGEST_PLOT)


def is_model(path: Path) -> bool:
    import safetensors

    try:
        with safetensors.safe_open(path, "numpy") as file:
            return {"header", "checksum"} <= set(file.keys())
    except safetensors.SafetensorError:
        return False


def _ends_in_predictions(row: dict[str, object]) -> bool:
    last = tuple(name.replace("_new", "") for name in row)[-len(PREDICTED) :]
    return last in (PREDICTED, (PREDICTED_SPANS, PREDICTED[1]))


def is_predictions(path: Path) -> bool:
    """Whether it ends in our columns. Whoever has labelled in it has added one after them."""
    rows = _telling_rows(path)
    return all(isinstance(row, dict) and _ends_in_predictions(row) for row in rows)


def has_columns(path: Path, columns: Sequence[str]) -> bool:
    return all(isinstance(row, dict) and list(row) == list(columns) for row in _telling_rows(path))


def is_label_table(path: Path, fields: Collection[str]) -> bool:
    """Whether it has only columns that `-o` writes. `fields` are those that `--keep` can add."""
    from lewidi_plugin.kinds import all_kinds
    from lewidi_plugin.kinds.tabulation import CERTAINTY_COLUMN, IMPUTED_COLUMN
    from lewidi_plugin.outputs.files.label_formats import is_our_entry
    from lewidi_plugin.outputs.files.label_table import RULING_COLUMNS

    optional = {
        *RULING_COLUMNS,
        CERTAINTY_COLUMN,
        IMPUTED_COLUMN,
        *fields,
        *(f"data.{name}" for name in fields),
    }
    layouts = [{*kind.tabulation.columns, *optional} for kind in all_kinds()]

    def is_our_row(row: object) -> bool:
        if not isinstance(row, dict) or not row.keys() >= _KEY_COLUMNS:
            return False
        columns = {name for name in row if name in optional or not _is_probability(name, row)}
        return any(columns <= layout for layout in layouts)

    if path.suffix.lower() != ".json":
        return all(map(is_our_row, _telling_rows(path)))
    entries = json.loads(path.read_bytes())
    return isinstance(entries, dict) and all(
        is_our_entry(entry, layouts[0]) for entry in entries.values()
    )


def _telling_rows(path: Path) -> Iterator[object]:
    """The first row where all have the same columns, with blanks if there is none."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        import pyarrow.parquet as pq

        with pq.ParquetFile(path) as table:
            first = next((batch.to_pylist()[0] for batch in table.iter_batches(1)), None)
            yield first or dict.fromkeys(table.schema_arrow.names)
        return
    with path.open(encoding="utf-8-sig", newline="") as file:
        if suffix == ".jsonl":
            yield from map(json.loads, file)
            return
        # A kept text can be longer than the default limit.
        csv.field_size_limit(max(csv.field_size_limit(), min(path.stat().st_size, 2**31 - 1)))
        rows = csv.DictReader(file, delimiter="\t" if suffix == ".tsv" else ",")
        yield next(rows, None) or dict.fromkeys(rows.fieldnames or ())


def _is_probability(column: str | None, row: Mapping[str, Any]) -> bool:
    """Whether it repeats a label's share in `soft`, as somebody's `p_value` would not."""
    if column is None or not column.startswith("p_"):
        return False
    if row[column] in (None, ""):
        return True
    soft = json.loads(row["soft"]) if isinstance(row.get("soft"), str) else row.get("soft")
    return isinstance(soft, dict) and str(row[column]) == str(soft.get(column[2:], 0.0))


def _is_read(path: Path, source: Path) -> bool:
    return path.samefile(source) or path.resolve().is_relative_to(source.resolve())


def _head(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)
