"""A file as the readers see it. It is decoded when one of them first asks, and only once."""

import codecs
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from lewidi_plugin.data.limits import (
    MAX_EXPORT_BYTES,
    MAX_FILE_BYTES,
    MAX_OBJECT_BYTES,
    check_size,
)
from lewidi_plugin.errors import InputError
from lewidi_plugin.readers.formats.delimited import read_delimited
from lewidi_plugin.readers.formats.records import (
    JsonText,
    decode_json,
    json_lines,
    list_entries,
    one_record_for_each_answer,
    read_parquet,
    records_table,
)
from lewidi_plugin.readers.tables.columns import ColumnChoices, column_key
from lewidi_plugin.readers.tables.row_filter import rows_where
from lewidi_plugin.settings import ModelKind, Reading, Settings
from lewidi_plugin.studio.label_config import LabelConfig

DEFAULT_ENCODING = "utf-8-sig"
NO_ROWS = "it has no rows. Give a file with votes."

_DELIMITED = (".csv", ".tsv", ".txt")
_JSON_LINES = (".jsonl", ".ndjson")
_SUFFIXES = (*_DELIMITED, ".json", *_JSON_LINES, ".parquet", ".xlsx")


@dataclass(frozen=True)
class ReadOptions:
    """How to read and merge sources."""

    settings: Settings = field(default_factory=Settings)
    #: Only items and their texts are wanted, so a table needs no votes.
    texts_only: bool = False
    #: Further columns that are data, and no annotator's.
    more_data_fields: Sequence[str] = ()

    @property
    def reading(self) -> Reading:
        return self.settings.reading

    @cached_property
    def columns(self) -> ColumnChoices:
        own = self.reading
        return ColumnChoices(own.columns, own.annotators, own.items, own.ticks, own.counts)

    @cached_property
    def encoding(self) -> str:
        """The default takes UTF-8 with or without a byte-order mark."""
        name = self.reading.encoding
        try:
            "".encode(name or DEFAULT_ENCODING)
            return DEFAULT_ENCODING if name is None or codecs.lookup(name).name == "utf-8" else name
        except (LookupError, ValueError):
            raise InputError(f"There is no encoding {name!r}. Try cp1252 or utf-16.") from None

    @property
    def trusts_ids(self) -> bool:
        """Whether the user has said that the ids are right, whatever stands beside them."""
        return self.reading.key is not None and column_key(self.reading.key) in ("id", "item")

    @property
    def data_fields(self) -> list[str]:
        """All columns that the user has named as data."""
        settings = self.settings
        named = [
            self.reading.key,
            settings.checks,
            settings.by,
            settings.rounds,
            *settings.text_fields,
        ]
        named += [*settings.models_of(ModelKind.COLUMN), *self.more_data_fields]
        return [name for name in named if name]


class SourceFile:
    def __init__(
        self, path: Path, name: str, options: ReadOptions, config: LabelConfig | None
    ) -> None:
        self.path = path
        #: What messages call it.
        self.name = name
        self.options = options
        #: That of --label-config.
        self.config = config
        #: In lower case, with its dot.
        self.suffix = path.suffix.lower()
        #: How many rows of its table are left out, by reason.
        self.ignored: Counter[str] = Counter()
        self._table: pd.DataFrame | None = None
        if not path.is_dir():
            self._check_size(MAX_EXPORT_BYTES if self.suffix == ".json" else MAX_FILE_BYTES)

    @cached_property
    def json(self) -> Any:
        """The document of a .json file that is no list, and None for any other."""
        if self.suffix != ".json" or self._entries is not None:
            return None
        self._check_size(MAX_OBJECT_BYTES)
        return decode_json(self.path.read_text(self.options.encoding))

    def records(self) -> Iterator[Any] | None:
        """The entries of a JSON list or the lines of JSON Lines, and None for any other file."""
        if self.suffix in _JSON_LINES:
            lines = json_lines(self.path, self.options.encoding)
            return (decode_json(line, f"line {number}") for number, line in lines)
        if self._entries is None:
            return None
        return (decode_json(bytes(entry).decode()) for entry in self._entries)

    def record_texts(self) -> Iterable[JsonText] | None:
        """As `records`, for a reader that decodes them in its own way."""
        if self.suffix in _JSON_LINES:
            return (line.encode() for _, line in json_lines(self.path, self.options.encoding))
        return self._entries

    @cached_property
    def _entries(self) -> Sequence[JsonText] | None:
        if self.suffix != ".json":
            return None
        if self.options.encoding != DEFAULT_ENCODING:
            self._check_size(MAX_FILE_BYTES)
            return list_entries(self.path.read_text(self.options.encoding).encode())
        # As text, one emoji would make it four times as large.
        return list_entries(self.path.read_bytes().removeprefix(codecs.BOM_UTF8))

    @property
    def table(self) -> pd.DataFrame:
        """Its cells as text, indexed by the number of the row in the file."""
        if self._table is None:
            whole = self._whole_table()
            self._table = rows_where(whole, self.options.reading.where)
            self.ignored["filtered"] = len(whole) - len(self._table)
        return self._table

    @property
    def is_table(self) -> bool:
        """Whether a reader has asked for its table."""
        return self._table is not None

    def leave_out(self, rows: "pd.Series[bool]", reason: str) -> None:
        """Drop these rows from its table, and count them."""
        if count := int(rows.sum()):
            self._table = self.table[~rows]
            self.ignored[reason] += count

    def _whole_table(self) -> pd.DataFrame:
        self._check_size(MAX_FILE_BYTES)
        if (records := self.records()) is not None:
            return records_table(one_record_for_each_answer(records), self.options.columns)
        if self.suffix in _DELIMITED:
            return read_delimited(self.path, self.options.encoding, self.options.columns)
        if self.suffix == ".parquet":
            return read_parquet(self.path, self.options.columns)
        if self.suffix == ".xlsx":
            from lewidi_plugin.readers.formats.workbook import read_workbook

            return read_workbook(self.path, self.options.columns, self.options.reading.sheet)
        if self.suffix == ".json":
            raise InputError("give a Label Studio export, a list of records or LeWiDi JSON.")
        raise InputError(f"give a file that ends in one of {', '.join(_SUFFIXES)}.")

    def _check_size(self, most: int) -> None:
        size = self.path.stat().st_size
        if not size:
            raise InputError("it is empty. Export or save it again.")
        check_size(size, most, "bytes")
