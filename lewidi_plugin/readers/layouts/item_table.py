"""A table of items that nobody has labelled yet, such as `lewidi generate` writes."""

from dataclasses import replace

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.generated import DEMOGRAPHIC, GENERATOR, OWN_FIELDS, TEMPLATE
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.annotator_columns import could_hold_votes
from lewidi_plugin.readers.tables.cells import as_names, row_numbers
from lewidi_plugin.readers.tables.columns import column_key
from lewidi_plugin.readers.tables.plain_table import no_rows, plain_table_roles, table_answers
from lewidi_plugin.readers.tables.readings import Readings


def recognises(file: SourceFile) -> bool:
    columns, reading = file.table.columns, file.options.reading
    is_generated = {GENERATOR, TEMPLATE, DEMOGRAPHIC} <= set(map(column_key, columns))
    names_voters = reading.annotators or reading.annotator_per_file or reading.unnamed_votes
    if names_voters or not (is_generated or file.options.may_lack_votes):
        return False
    roles = plain_table_roles(file)
    data = [name for name in columns if column_key(name) in map(column_key, OWN_FIELDS)]
    return roles.keys().isdisjoint({"annotator", "label"}) and not could_hold_votes(
        Readings(file.table, roles), [*data, *file.options.data_fields]
    )


def read(file: SourceFile) -> Answers:
    table, roles = file.table, plain_table_roles(file)
    ids = as_names(table[roles["item"]]) if "item" in roles else row_numbers(table)
    if len(wrong := ids[ids.duplicated() | ids.eq("")]):
        raise InputError(
            f"it has no votes, and the id {listing(wrong[:1])} is blank or stands twice. Give each "
            "row an id of its own."
        )
    answers = table_answers(file, no_rows(), table, ids, roles)
    items = f"item {roles['item']!r}" if "item" in roles else "items by row number"
    answers = file.with_own_values(answers, item=roles.get("item"), label=[])
    return replace(answers, reading=f"a table of items without votes: {items}")
