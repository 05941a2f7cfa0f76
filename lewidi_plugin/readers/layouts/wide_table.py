"""A wide table: one row for each item, and one column for each annotator."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from lewidi_plugin.data.answers import TABLE_LABEL, Answers
from lewidi_plugin.data.names import comparable
from lewidi_plugin.errors import Caution, listing
from lewidi_plugin.kinds.choices.sides import side_fields
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.annotator_columns import authors_of, find_annotators
from lewidi_plugin.readers.tables.cells import as_names, filled_cells
from lewidi_plugin.readers.tables.columns import named_columns
from lewidi_plugin.readers.tables.plain_table import (
    no_rows,
    plain_table_roles,
    require_beside_label,
    table_answers,
)
from lewidi_plugin.readers.tables.readings import Readings
from lewidi_plugin.readers.tables.rejected_work import leave_out_rejected_work
from lewidi_plugin.readers.tables.row_items import RowItems, refuse_totals, row_items

#: The kind of the caution that says which columns were taken for annotators.
GUESSED_COLUMNS = "wide_table"


def recognises(file: SourceFile) -> bool:
    """It comes last, and says why if the table is not wide either."""
    return True


def read(file: SourceFile) -> Answers:
    roles = plain_table_roles(file)
    if file.table.empty:
        return table_answers(file, no_rows(), file.table, no_rows()["item"], roles)
    refuse_totals(file.table)
    asked_for = file.options.columns.annotators
    named = named_columns(file.table.columns, asked_for, skips_verdicts=True)
    leave_out_rejected_work(file, named, item=None, annotator=None)
    table = file.table
    # A column of rulings has many gaps and may be named like a verdict, so it is never guessed.
    adjudicators = set(map(comparable, file.options.settings.adjudicators))
    rulings = [name for name in table.columns if comparable(name) in adjudicators]
    not_people = [*file.options.data_fields, *rulings]
    if systems := file.options.settings.systems:
        not_people += side_fields(table, systems)
    readings = Readings(table, roles)
    people = named or find_annotators(readings, not_people)
    authors = dict(zip(people, authors_of(readings, people), strict=False))
    people = list(dict.fromkeys([*people, *rulings]))
    items = row_items(file, roles, people)

    # A blank cell says that the person was not asked, not that they gave an empty answer.
    cells = filled_cells(table[people])
    for column, names in authors.items():
        is_theirs = cells["column"].eq(column)
        cells.loc[is_theirs, "column"] = as_names(table[names])[cells.index[is_theirs]].to_numpy()
    rows = pd.DataFrame(
        {
            "item": items.names[cells.index],
            "annotator": None if file.options.reading.unnamed_votes else cells["column"],
            TABLE_LABEL: cells["answer"],
        }
    )
    require_beside_label(rows, "item")
    require_beside_label(rows, "annotator")
    is_as_asked = named and named == named_columns(table.columns, asked_for)
    cautions = [] if is_as_asked else [_about_the_guess(file, people, items)]
    others = table.drop(columns=[*people, *authors.values()])
    answers = table_answers(file, rows, others, items.names, items.roles, cautions)
    answers = file.with_own_values(answers, item=items.column, label=people)
    who = f"named in {listing(authors.values())}" if authors else listing(people)
    return replace(answers, reading=f"a wide table: {items.reading}, annotators {who}")


def _about_the_guess(file: SourceFile, people: Sequence[str], items: RowItems) -> Caution:
    message = f"{file.name}: read {listing(people, 20)} as annotators"
    not_data = (*people, items.column, items.roles.get("text"))
    if data := [name for name in file.table if name not in not_data]:
        message += f", and {listing(data)} as data"
    return Caution(GUESSED_COLUMNS, f"{message}. To change that, list the --annotators.")
