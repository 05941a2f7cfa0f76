"""Prodigy's JSON Lines. Its field `answer` says whether a row was accepted, rejected or ignored."""

from dataclasses import replace
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.names import name_gist
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.plain_table import plain_table_roles, row_answers

_ANSWERS = ("accept", "reject", "ignore")
_OWN_FIELDS = {"accept", "_input_hash", "_task_hash", "_session_id", "_view_id"}
#: Prodigy names a session after the time of its start, unless someone gave their name.
_UNNAMED_SESSION = r"(.*-)?\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d"


def recognises(file: SourceFile) -> bool:
    has_its_fields = "answer" in file.table and not _OWN_FIELDS.isdisjoint(file.table.columns)
    return has_its_fields and file.options.columns.named.get("label") in (None, "accept", "spans")


def read(file: SourceFile) -> Answers:
    table, roles, named = file.table, plain_table_roles(file), file.options.columns.named
    status = table["answer"].astype("str").map(name_gist)
    if len(unknown := status[~status.isin(_ANSWERS)]):
        raise InputError(
            f"it looks like Prodigy's, but record {unknown.index[0]} has the answer "
            f"{listing(unknown.iloc[:1])}. Name the field of the votes with --column label=NAME."
        )
    person = roles.pop("annotator", "_session_id")
    is_time = person in table and table[person].astype("str").str.fullmatch(_UNNAMED_SESSION).all()
    if person in table and ("annotator" in named or not is_time):
        roles["annotator"] = person

    label = named.get("label", "accept" if "accept" in table else "answer")
    if label == "answer" and "spans" in table and "label" not in table:
        label = "spans"
    given, hashes, is_vote = table[label], ["_input_hash"], status.eq("accept")
    if label == "answer":
        # A question of yes or no. One text can be asked about several labels.
        hashes, is_vote = ["_task_hash", "_input_hash"], status.ne("ignore")
        if "_task_hash" in table and "item" not in named:
            roles.pop("item", None)
    elif label == "spans":
        given = given.map(lambda spans: spans or [])
    elif "options" in table:
        given = pd.Series(list(map(_option_texts, given, table["options"])), table.index)
    item = roles.get("item") or next((name for name in (*hashes, "text") if name in table), None)
    if item is None:
        raise InputError("no field is called 'item'. Say which it is with --column item=NAME.")

    used = list(dict.fromkeys([label, "answer"]))
    answers = row_answers(file, roles, item, given, used, pd.DataFrame({"skipped": ~is_vote}))
    unread = [name for name in ("accept", "spans", "relations") if name in table and name != label]
    return replace(
        answers,
        reading=f"{answers.reading}, label {label!r} (Prodigy)",
        left_out={name: "another field of Prodigy's" for name in unread if table[name].any()},
    )


def _option_texts(accepted: Any, options: Any) -> Any:
    """An option whose id is a number goes by its text."""
    if not isinstance(accepted, list) or not isinstance(options, list):
        return accepted
    text_of = {one.get("id"): one.get("text") for one in options if isinstance(one, dict)}
    return [(isinstance(one, int) and text_of.get(one)) or one for one in accepted]
