"""A table of items and their texts, for a command that needs no votes."""

from dataclasses import replace

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.cells import as_names, row_numbers
from lewidi_plugin.readers.tables.plain_table import no_rows, table_answers


def recognises(file: SourceFile) -> bool:
    return file.options.texts_only and file.config is None


def read(file: SourceFile) -> Answers:
    """Each row is an item, as an id that repeats can stand beside several texts."""
    table = file.table
    roles = file.options.columns.roles(table.columns)
    if "text" not in roles and not file.options.settings.text_fields:
        raise InputError(
            f"no column is called 'text'. Say which of {listing(table.columns)} it is with "
            "--column text=NAME. If the first row is a text already, put the line `text` above it."
        )
    item = roles.pop("item", None)
    ids = as_names(table[item]) if item else row_numbers(table)
    texts = table.filter([roles.get("text"), *file.options.settings.text_fields]).astype("str")
    if ids.eq("").any() or len(texts.assign(_id=ids).drop_duplicates()) > ids.nunique():
        item, ids = None, row_numbers(table)
    answers = table_answers(file, no_rows(), table, ids, roles)
    reading = f"a table of texts: {f'item {item!r}' if item else 'items by row number'}"
    as_saved = file.as_saved().set_axis(ids)
    return replace(answers, has_typed_names=False, reading=reading, as_saved=as_saved)
