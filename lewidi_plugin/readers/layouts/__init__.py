"""The readers, one for each layout of a source."""

from importlib import import_module
from typing import Protocol, cast

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.readers.source_file import SourceFile

#: Each is a module of this package that is a `Reader`. The first that recognises a file reads it.
#: Those from `text_table` on refuse a file that is no table, so one for another format goes above.
READER_NAMES = (
    "exported_folder",
    "json_export",
    "lewidi_json",
    "text_table",
    "label_columns",
    "item_columns",
    "flat_export",
    "prodigy",
    "item_table",
    "long_table",
    "wide_table",
)


class Reader(Protocol):
    def recognises(self, file: SourceFile) -> bool: ...

    def read(self, file: SourceFile) -> Answers:
        """An InputError's message goes after the file's name, as in "it is empty"."""


def reader_for(file: SourceFile) -> Reader:
    readers = (cast(Reader, import_module(f"{__name__}.{name}")) for name in READER_NAMES)
    return next(reader for reader in readers if reader.recognises(file))
