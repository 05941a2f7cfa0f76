"""What the readers of tables share, where the table is not Label Studio's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import ROUND, TABLE_LABEL, TABLE_QUESTION, Answers
from lewidi_plugin.data.limits import MAX_TABLE_ITEMS, check_size
from lewidi_plugin.data.missing_marks import MARKS
from lewidi_plugin.data.names import name_gist
from lewidi_plugin.data.questions import Question
from lewidi_plugin.errors import AmbiguousError, Caution, InputError, Remedy, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.cells import as_names, as_seconds, without_marks
from lewidi_plugin.readers.tables.columns import column_key
from lewidi_plugin.readers.tables.rejected_work import leave_out_rejected_work
from lewidi_plugin.settings import ModelKind

_DETAILS = ("updated_at", "annotation_id", "lead_time")


def plain_table_roles(file: SourceFile) -> dict[str, str]:
    """Role → the column that plays it."""
    table = file.table
    choices = file.options.columns
    if file.config is not None:
        raise InputError(
            "it is a plain table, so drop --label-config and use --labels and --scale."
        )
    roles = choices.roles(table.columns)
    if absent := [name for role, name in choices.named.items() if role not in roles]:
        raise InputError(f"it has no column {listing(absent)}. It has {listing(table.columns)}.")
    for role, name in roles.items():
        twins = [other for other in table.columns if column_key(other) == column_key(name)]
        if len(twins) > 1:
            raise InputError(f"the columns {listing(twins)} could both be the {role}. Rename one.")
    return roles


def required_column(table: pd.DataFrame, found: str | None, role: str) -> str:
    if found is None:
        raise InputError(
            f"no column is called {role!r}. Say which of {listing(table.columns)} it is with "
            f"--column {role}=NAME."
        )
    return found


def require_beside_label(rows: pd.DataFrame, column: str) -> None:
    if len(blank := rows.index[rows[column].eq("") & rows[TABLE_LABEL].notna()]):
        raise InputError(
            f"row {blank.min()} has a label but no {column}. Fill it in, also where cells "
            "are merged, or remove the row."
        )


def no_rows() -> pd.DataFrame:
    return pd.DataFrame(columns=["item", "annotator", TABLE_LABEL], dtype="str")


def row_answers(
    file: SourceFile,
    roles: Mapping[str, str],
    item: str,
    given: "pd.Series[Any]",
    answer_columns: Sequence[str],
    more_details: pd.DataFrame | None = None,
) -> Answers:
    """For a table with one answer in each row. `item` is a column, and `given` has the answers.

    Without an annotator's column, they are all one person's, who is named after the file.
    """
    leave_out_rejected_work(file, answer_columns, item, roles.get("annotator"))
    table = file.table
    rows = pd.DataFrame({"item": as_names(table[item]), TABLE_LABEL: given}, table.index)
    if "annotator" in roles:
        rows["annotator"] = as_names(table[roles["annotator"]])
        _refuse_lists_of_people(rows["annotator"])
        who = f"annotator {roles['annotator']!r}"
    else:
        rows["annotator"] = file.name
        who = "one annotator"
    require_beside_label(rows, "item")
    require_beside_label(rows, "annotator")
    for role in _DETAILS:
        if role in roles:
            rows[role] = without_marks(as_names(table[roles[role]]))
    if "lead_time" in rows:
        rows["lead_time"] = as_seconds(rows["lead_time"])
    if rounds := file.options.settings.rounds:
        # An item can be labelled in several rounds, so here the round belongs to the answer.
        for column in table.columns:
            if column_key(column) == column_key(rounds):
                rows[ROUND] = as_names(table[column])
    if more_details is not None:
        rows = rows.join(more_details)

    used = [roles[role] for role in ("annotator", *_DETAILS) if role in roles]
    others = table.drop(columns=[*used, *answer_columns])
    answers = table_answers(file, rows, others, rows["item"], roles)
    return replace(answers, reading=f"a long table: item {item!r}, {who}")


def _refuse_lists_of_people(names: "pd.Series[str]") -> None:
    if len(lists := names.index[names.str.startswith("[") & names.str.contains(",", regex=False)]):
        raise InputError(
            f"row {lists[0]} lists several annotators. Give each one's answer a row of its own."
        )


def table_answers(
    file: SourceFile,
    rows: pd.DataFrame,
    other_columns: pd.DataFrame,
    items: "pd.Series[str]",
    roles: Mapping[str, str],
    cautions: Sequence[Caution] = (),
) -> Answers:
    """`rows` has the answers. `other_columns` become the data of the `items` in their rows."""
    # The text can be the item's id as well, and then stays.
    if "item" in roles and roles["item"] != roles.get("text"):
        other_columns = other_columns.drop(columns=roles["item"])
    text_column = roles.get("text", "text")
    other_columns = other_columns.rename(columns={text_column: "text"})
    read_as_values = ["text", *file.options.settings.models_of(ModelKind.COLUMN)]
    other_columns = other_columns.assign(
        **{
            name: without_marks(other_columns[name])
            for name in read_as_values
            if name in other_columns
        }
    )
    data = other_columns.where(other_columns.ne("")).groupby(items.rename(None), sort=False).first()
    data = data.drop(index="", errors="ignore")
    check_size(len(data), MAX_TABLE_ITEMS, "items")

    texts = data[[]]
    if "text" in data:
        texts = data[["text"]].set_axis([TABLE_QUESTION], axis=1)
        refuse_several_texts(file, items, other_columns["text"], text_column)
    return Answers(
        file.name,
        questions={TABLE_QUESTION: Question(TABLE_QUESTION)},
        rows=rows[rows["item"].ne("") & rows["annotator"].ne("")].reset_index(drop=True),
        data=data,
        texts=texts,
        cautions=tuple(cautions),
        has_typed_names=True,
    )


def refuse_several_texts(
    file: SourceFile, items: "pd.Series[str]", texts: "pd.Series[Any]", column: str | None
) -> None:
    """Votes on different texts would count as votes on one. `column` can name the items."""
    if file.options.trusts_ids:
        return
    pairs = pd.DataFrame({"item": items, "text": texts.astype("str").str.strip()})
    pairs = pairs[pairs["text"].ne("")].drop_duplicates()
    pairs = pairs[pairs["item"].duplicated(keep=False)]
    pairs = pairs[~pairs["item"].isin({"", *MARKS})]
    pairs = pairs.assign(text=pairs["text"].map(name_gist)).drop_duplicates()
    again = pairs["item"][pairs["item"].duplicated()]
    if again.empty:
        return
    doubt = f"row {again.index[0]} gives the item {listing(again[:1])} another text."
    by_text = Remedy("each text is an item", ["--column", f"item={column}"])
    by_id = Remedy("the ids are right, and the text was edited", ["--key", "item"])
    if column is None:
        raise AmbiguousError(f"{doubt} Keep each project in a file of its own.", [by_id])
    if "item" in file.options.columns.named:
        doubt += f" If each text is an item, change --column item to item={column}."
        raise AmbiguousError(doubt, [by_id])
    raise AmbiguousError(doubt, [by_text, by_id])
