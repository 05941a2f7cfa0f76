"""A table of items and their texts, for a command that needs no votes."""

from dataclasses import replace

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.errors import InputError
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.cells import as_names
from lewidi_plugin.readers.tables.plain_table import no_rows, required_column, table_answers


def recognises(file: SourceFile) -> bool:
    return file.options.texts_only and file.config is None


def read(file: SourceFile) -> Answers:
    table = file.table
    roles = file.options.columns.roles(table.columns)
    items = as_names(table[required_column(table, roles.get("item"), "item")])
    if not file.options.settings.text_fields:
        required_column(table, roles.get("text"), "text")
    if len(blank := table.index[items.eq("")]):
        raise InputError(f"row {blank[0]} has no item. Fill it in, or remove the row.")
    answers = table_answers(file, no_rows(), table, items, roles)
    return replace(
        answers, has_typed_names=False, reading=f"a table of texts: item {roles['item']!r}"
    )
