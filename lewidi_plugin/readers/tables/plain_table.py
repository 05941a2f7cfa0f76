"""What the readers of tables share, where the table is not Label Studio's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import ROUND, TABLE_LABEL, TABLE_QUESTION, Answers, Question
from lewidi_plugin.errors import Caution, InputError, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.cells import as_names, as_seconds
from lewidi_plugin.readers.tables.columns import column_key
from lewidi_plugin.readers.tables.row_doubts import about_unfit_rows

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
    table = file.table
    rows = pd.DataFrame({"item": as_names(table[item]), TABLE_LABEL: given})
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
            rows[role] = as_names(table[roles[role]])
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
    cautions = about_unfit_rows(file.name, others)
    answers = table_answers(file.name, rows, others, rows["item"], roles, cautions)
    return replace(answers, reading=f"a long table: item {item!r}, {who}")


def _refuse_lists_of_people(names: "pd.Series[str]") -> None:
    if len(lists := names.index[names.str.startswith("[") & names.str.contains(",", regex=False)]):
        raise InputError(
            f"row {lists[0]} lists several annotators. Give each one's answer a row of its own."
        )


def table_answers(
    source: str,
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
    other_columns = other_columns.rename(columns={roles.get("text", "text"): "text"})
    data = other_columns.where(other_columns.ne("")).groupby(items.rename(None), sort=False).first()
    data = data.drop(index="", errors="ignore")

    texts = data[[]]
    if "text" in data:
        texts = data[["text"]].set_axis([TABLE_QUESTION], axis=1)
        cautions = [*cautions, *_about_several_texts(source, items, other_columns["text"])]
    return Answers(
        source,
        questions={TABLE_QUESTION: Question(TABLE_QUESTION)},
        rows=rows[rows["item"].ne("") & rows["annotator"].ne("")].reset_index(drop=True),
        data=data,
        texts=texts,
        cautions=tuple(cautions),
        has_typed_names=True,
    )


def _about_several_texts(
    source: str, items: "pd.Series[str]", texts: "pd.Series[Any]"
) -> list[Caution]:
    pairs = pd.DataFrame({"item": items, "text": texts.astype("str").str.strip()})
    pairs = pairs[pairs["text"].ne("")].drop_duplicates()
    with_several = pairs["item"][pairs["item"].duplicated()].drop_duplicates()
    if with_several.empty:
        return []
    message = (
        f"{source}: the items {listing(with_several, 3)} have several texts. If the ids are each "
        "person's own, match on the text with --column item=text."
    )
    return [Caution("merged_texts", message)]
