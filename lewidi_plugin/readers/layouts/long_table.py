"""A long table: one row for each answer."""

import pandas as pd

from lewidi_plugin.data.answers import TABLE_LABEL, Answers
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.cells import as_answers, as_names, as_seconds
from lewidi_plugin.readers.tables.plain_table import (
    plain_table_roles,
    require_beside_label,
    required_column,
    table_answers,
)

_DETAILS = ("updated_at", "annotation_id", "lead_time")


def recognises(file: SourceFile) -> bool:
    roles = plain_table_roles(file)
    if file.options.columns.annotators:
        return False
    return "annotator" in roles or (file.options.annotator_per_file and "label" in roles)


def read(file: SourceFile) -> Answers:
    table = file.table
    roles = plain_table_roles(file)
    key = file.options.key if file.options.key in table else None
    label = required_column(table, roles.get("label"), "label")
    item = required_column(table, roles.get("item") or key or roles.get("text"), "item")

    rows = pd.DataFrame({"item": as_names(table[item]), TABLE_LABEL: as_answers(table[label])})
    rows["annotator"] = as_names(table[roles["annotator"]]) if "annotator" in roles else file.name
    require_beside_label(rows, "item")
    require_beside_label(rows, "annotator")
    for role in _DETAILS:
        if role in roles:
            rows[role] = as_names(table[roles[role]])
    if "lead_time" in rows:
        rows["lead_time"] = as_seconds(rows["lead_time"])
    used = [roles[role] for role in ("annotator", "label", *_DETAILS) if role in roles]
    return table_answers(file.name, rows, table.drop(columns=used), rows["item"], roles)
