"""A file as the readers see it. It is decoded when one of them first asks, and only once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from lewidi_plugin.errors import InputError
from lewidi_plugin.readers.formats.delimited import read_delimited
from lewidi_plugin.readers.formats.nested import one_record_for_each_answer
from lewidi_plugin.readers.formats.records import (
    JsonText,
    decode_json,
    json_lines,
    list_entries,
    read_parquet,
    records_table,
)
from lewidi_plugin.readers.tables.columns import ColumnChoices
from lewidi_plugin.readers.tables.row_filter import rows_where
from lewidi_plugin.settings import ModelKind, Settings
from lewidi_plugin.studio.label_config import LabelConfig

MAX_FILE_BYTES = 2_000_000_000
DEFAULT_ENCODING = "utf-8-sig"
NO_ROWS = "it has no rows. Give a file with votes."

_DELIMITED = (".csv", ".tsv", ".txt")
_JSON_LINES = (".jsonl", ".ndjson")
_SUFFIXES = (*_DELIMITED, ".json", *_JSON_LINES, ".parquet", ".xlsx")


@dataclass(frozen=True)
class ReadOptions:
    """How to read and merge sources."""

    settings: Settings = field(default_factory=Settings)
    label_config: Path | None = None
    #: The data field on which the items of several sources are matched.
    key: str | None = None
    annotator_per_file: bool = False
    columns: ColumnChoices = field(default_factory=ColumnChoices)
    sheet: str | None = None
    #: Conditions on a table's rows, such as "status!=rejected".
    where: Sequence[str] = ()
    #: Of text files. The default takes UTF-8 with or without a byte-order mark.
    encoding: str = DEFAULT_ENCODING
    #: Only items and their texts are wanted, so a table needs no votes.
    texts_only: bool = False
    #: Further columns that are data, and no annotator's.
    more_data_fields: Sequence[str] = ()

    @property
    def data_fields(self) -> list[str]:
        """All columns that the user has named as data."""
        settings = self.settings
        named = [self.key, settings.checks, settings.by, settings.rounds, *settings.text_fields]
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
        #: How many rows --where has left out. None unless the file was read as a table.
        self.filtered_rows: int | None = None
        if not path.is_dir():
            _check_size(path.stat().st_size)

    @cached_property
    def json(self) -> Any:
        """The document of a .json file that is no list, and None for any other."""
        if self.suffix != ".json" or self._entries is not None:
            return None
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
        return list_entries(self.path.read_text(self.options.encoding).encode())

    @cached_property
    def table(self) -> pd.DataFrame:
        """Its cells as text, indexed by the number of the row in the file."""
        whole = self._whole_table()
        table = rows_where(whole, self.options.where)
        self.filtered_rows = len(whole) - len(table)
        return table

    def _whole_table(self) -> pd.DataFrame:
        if (records := self.records()) is not None:
            return records_table(one_record_for_each_answer(records))
        if self.suffix in _DELIMITED:
            return read_delimited(self.path, self.options.encoding, self.options.columns)
        if self.suffix == ".parquet":
            return read_parquet(self.path)
        if self.suffix == ".xlsx":
            from lewidi_plugin.readers.formats.workbook import read_workbook

            return read_workbook(self.path, self.options.columns, self.options.sheet)
        if self.suffix == ".json":
            raise InputError("give a Label Studio export, a list of records or LeWiDi JSON.")
        raise InputError(f"give a file that ends in one of {', '.join(_SUFFIXES)}.")


def _check_size(size: int) -> None:
    if not size:
        raise InputError("it is empty. Export or save it again.")
    if size > MAX_FILE_BYTES:
        raise InputError("it is larger than 2 GB. Split it, or save it as Parquet.")
