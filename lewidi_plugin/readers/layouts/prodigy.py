"""Prodigy's JSON Lines. Its field `answer` says whether a row was accepted, rejected or ignored."""

from dataclasses import replace

import pandas as pd

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.names import name_gist
from lewidi_plugin.data.typed_answers import as_answers
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.plain_table import plain_table_roles, row_answers

_ANSWERS = ("accept", "reject", "ignore")
_OWN_FIELDS = {"accept", "_input_hash", "_task_hash", "_session_id", "_view_id"}


def recognises(file: SourceFile) -> bool:
    has_its_fields = "answer" in file.table and not _OWN_FIELDS.isdisjoint(file.table.columns)
    return has_its_fields and "label" not in file.options.columns.named


def read(file: SourceFile) -> Answers:
    table, roles = file.table, plain_table_roles(file)
    status = table["answer"].astype("str").map(name_gist)
    if len(unknown := status[~status.isin(_ANSWERS)]):
        raise InputError(
            f"it looks like Prodigy's, but record {unknown.index[0]} has the answer "
            f"{listing(unknown.iloc[:1])}. Name the field of the votes with --column label=NAME."
        )
    if "_session_id" in table:
        roles.setdefault("annotator", "_session_id")
    if "accept" in table:
        # A choice among options. The buttons only say whether it counts.
        label, hashes = "accept", ["_input_hash"]
        is_vote = status.eq("accept")
    elif "spans" in table and "label" not in table:
        raise InputError("it holds Prodigy's spans, and no choice of a label. Give another file.")
    else:
        # A question of yes or no. One text can be asked about several labels.
        label, hashes = "answer", ["_task_hash", "_input_hash"]
        is_vote = status.ne("ignore")
        if "_task_hash" in table and "item" not in file.options.columns.named:
            roles.pop("item", None)
    item = roles.get("item") or next((name for name in (*hashes, "text") if name in table), None)
    if item is None:
        raise InputError("no field is called 'item'. Say which it is with --column item=NAME.")

    used = list(dict.fromkeys([label, "answer"]))
    skipped = pd.DataFrame({"skipped": ~is_vote})
    answers = row_answers(file, roles, item, as_answers(table[label]), used, skipped)
    return replace(answers, reading=f"{answers.reading}, label {label!r} (Prodigy)")
