"""A file as the readers see it. It is decoded when one of them first asks, and only once."""

import codecs
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import TABLE_QUESTION, Answers
from lewidi_plugin.data.limits import (
    MAX_EXPORT_BYTES,
    MAX_FILE_BYTES,
    MAX_OBJECT_BYTES,
    check_size,
)
from lewidi_plugin.data.names import cell_name
from lewidi_plugin.data.own_values import FIELD, OwnValues
from lewidi_plugin.data.questions import Question
from lewidi_plugin.errors import InputError
from lewidi_plugin.readers.formats.delimited import read_delimited
from lewidi_plugin.readers.formats.records import (
    JsonText,
    as_text,
    decode_json,
    json_lines,
    list_entries,
    read_parquet,
    records_in,
    records_table,
    with_index_as_columns,
)
from lewidi_plugin.readers.tables.cells import as_names, row_numbers
from lewidi_plugin.readers.tables.columns import ROW, ColumnChoices, column_key, named_columns
from lewidi_plugin.readers.tables.nesting import flattened, holds_lists, one_vote_a_row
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
    #: Whether a table can be one of items that nobody has labelled yet.
    may_lack_votes: bool = False

    @property
    def reading(self) -> Reading:
        return self.settings.reading

    @cached_property
    def columns(self) -> ColumnChoices:
        return ColumnChoices.of(self.reading)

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
            *settings.by,
            settings.scorer_column,
            settings.cluster,
            settings.rounds,
            *settings.text_fields,
            *settings.systems,
            *settings.pairs,
        ]
        named += [*settings.models_of(ModelKind.COLUMN), *self.more_data_fields]
        return [name for name in named if name]


class SourceFile:
    def __init__(
        self,
        given: Path | pd.DataFrame,
        name: str,
        options: ReadOptions,
        config: LabelConfig | None,
    ) -> None:
        self._frame = given if isinstance(given, pd.DataFrame) else None
        self.path = given if isinstance(given, Path) else Path(os.devnull)
        #: What messages call it.
        self.name = name
        self.options = options
        #: That of --label-config.
        self.config = config
        #: In lower case, with its dot.
        self.suffix = self.path.suffix.lower()
        #: How many rows of its table are left out, by reason.
        self.ignored: Counter[str] = Counter()
        #: Those of its table that came from each record's list of votes.
        self.listed_columns: list[str] = []
        self._table: pd.DataFrame | None = None
        if self._frame is None and not self.path.is_dir():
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
            whole = self._with_one_item_column(self._unnested(self._whole_table()))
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

    def as_saved(self) -> pd.DataFrame:
        """The rows of its table with their own columns, and their types where it has any."""
        whole = self._typed
        if whole is None and self.suffix in (".json", *_JSON_LINES):
            texts = self.record_texts()
            typed = self._records() if texts is None else map(json.loads, map(bytes, texts))
            whole = pd.DataFrame(list(typed), dtype=object)
            whole.index += 1
        return (self._whole_table() if whole is None else whole).loc[self.table.index]

    def with_own_values(
        self,
        answers: Answers,
        item: str | None,
        label: Sequence[str] = (),
        annotator: str | None = None,
    ) -> Answers:
        """With what the caller's frame has in these columns. Without `item`, the rows are items."""
        if self._frame is None or self._typed is None:
            return answers
        typed, parts = self._typed, list(self.options.columns.item_parts)
        given = {"item": [item], "label": label, "annotator": [annotator]}
        own = {
            role: pd.concat(typed[name] for name in names)
            for role, names in given.items()
            if names and all(name in typed for name in names)
        }
        own.setdefault("annotator", self._frame.columns.to_series())
        own |= {FIELD + name: typed[name] for name in answers.data.columns if name in typed}
        if parts and all(name in typed for name in parts):
            own["item"] = pd.MultiIndex.from_frame(typed[parts]).to_series()
        if self.options.columns.items:
            own["item"] = self._frame.columns.to_series()
        rows = None if "item" in own or item not in (None, ROW) else self._frame.index
        answers = replace(answers, own_values=OwnValues(own, rows))
        if "label" in own and getattr(own["label"].dtype, "ordered", False):
            in_order = tuple(map(cell_name, own["label"].cat.categories))
            ordinal = Question(TABLE_QUESTION, labels=in_order, scale="ordinal")
            return replace(answers, questions={TABLE_QUESTION: ordinal})
        return answers

    @cached_property
    def _typed(self) -> pd.DataFrame | None:
        if self._frame is not None:
            return with_index_as_columns(self._frame)
        return read_parquet(self.path) if self.suffix == ".parquet" else None

    def _unnested(self, table: pd.DataFrame) -> pd.DataFrame:
        options, choices = self.options, self.options.columns
        roles = choices.roles(table.columns)
        is_plain = "annotator" in roles and not holds_lists(table[roles["annotator"]])
        is_plain |= options.reading.annotator_per_file and "label" in roles
        if is_plain and all(
            "." not in name or name in table for name in (*choices.names, *choices.ticks)
        ):
            return table
        table = flattened(table)
        if options.texts_only or choices.annotators or choices.items:
            return table
        unnamed = options.reading.unnamed_votes and not options.settings.multiple
        numbered = table if ROW in table else table.assign(**{ROW: row_numbers(table)})
        votes, self.listed_columns = one_vote_a_row(numbered, choices, unnamed)
        if not self.listed_columns:
            return table
        is_named = not roles.keys().isdisjoint({"item", "text"}) and ROW not in choices.names
        return votes.drop(columns=ROW) if is_named and ROW not in table else votes

    def _with_one_item_column(self, table: pd.DataFrame) -> pd.DataFrame:
        choices = self.options.columns
        if ROW in choices.names and not choices.roles(table.columns).get("item"):
            table = table.assign(**{ROW: row_numbers(table)})
        if choices.item_parts:
            parts = [
                as_names(table[one]) for one in named_columns(table.columns, choices.item_parts)
            ]
            names = [cell_name(own) if any(own) else "" for own in zip(*parts, strict=True)]
            table = table.assign(**{choices.named["item"]: pd.array(names, dtype="str")})
        return table

    def _records(self) -> Iterable[Any]:
        listed = self.records()
        return records_in(self.json, self.options.reading.records) if listed is None else listed

    def _whole_table(self) -> pd.DataFrame:
        if self._frame is None:
            self._check_size(MAX_FILE_BYTES)
        if self._typed is not None:
            self.options.columns.refuse_long_guess(list(self._typed.columns))
            table = as_text(self._typed)
            if self._frame is None:
                del self._typed
            return table
        if self.suffix in (".json", *_JSON_LINES):
            return records_table(self._records(), self.options.columns)
        if self.suffix in _DELIMITED:
            # The offsets of predicted spans count a text's leading spaces.
            options = self.options
            return read_delimited(self.path, options.encoding, options.columns, options.texts_only)
        if self.suffix == ".xlsx":
            from lewidi_plugin.readers.formats.workbook import read_workbook

            return read_workbook(self.path, self.options.columns, self.options.reading.sheet)
        raise InputError(f"give a file that ends in one of {', '.join(_SUFFIXES)}.")

    def _check_size(self, most: int) -> None:
        size = self.path.stat().st_size
        if not size:
            raise InputError("it is empty. Export or save it again.")
        check_size(size, most, "bytes")
