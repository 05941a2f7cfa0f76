"""Long and wide tables as `Answers`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import LABEL, Answers, Question
from lewidi_plugin.errors import Caution, InputError, listing
from lewidi_plugin.readers.tables.annotator_columns import find_annotators, refuse
from lewidi_plugin.readers.tables.cells import as_answers, as_names, as_seconds
from lewidi_plugin.readers.tables.columns import Columns, plain

QUESTION = "label"

_DETAILS = ("updated_at", "annotation_id", "lead_time")


def table_answers(
    source: str,
    table: pd.DataFrame,
    columns: Columns,
    *,
    one_person: bool,
    fields: Sequence[str],
) -> Answers:
    """`fields` are columns that the user has named as data: the key, or the right answers."""
    roles = columns.roles(table.columns)
    if absent := [name for role, name in columns.named.items() if role not in roles]:
        raise InputError(f"it has no column {listing(absent)}. It has {listing(table.columns)}.")
    _refuse_twins(table, roles)
    if columns.annotators or not ("annotator" in roles or (one_person and "label" in roles)):
        return _wide(source, table, roles, columns.annotators, fields)
    item = roles.get("item") or next((c for c in fields[:1] if c in table), roles.get("text"))
    label, item = _column(table, roles.get("label"), "label"), _column(table, item, "item")
    rows = pd.DataFrame({"item": as_names(table[item]), LABEL + QUESTION: as_answers(table[label])})
    rows["annotator"] = source if "annotator" not in roles else as_names(table[roles["annotator"]])
    _require(rows, "item", "annotator")
    for role in set(_DETAILS) & set(roles):
        rows[role] = as_names(table[roles[role]])
    if "lead_time" in rows:
        rows["lead_time"] = as_seconds(rows["lead_time"])
    used = [roles[role] for role in ("annotator", "label", *_DETAILS) if role in roles]
    return _answers(source, rows, table.drop(columns=used), rows["item"], roles)


def text_answers(source: str, table: pd.DataFrame, columns: Columns, has_fields: bool) -> Answers:
    """A table's items and texts, without votes. With `has_fields`, other columns hold the text."""
    roles = columns.roles(table.columns)
    item = _column(table, roles.get("item"), "item")
    if not has_fields:
        _column(table, roles.get("text"), "text")
    if len(blank := table.index[as_names(table[item]).eq("")]):
        raise InputError(f"row {blank[0]} has no item. Fill it in, or remove the row.")
    return _answers(source, _no_rows(), table, as_names(table[item]), roles)


def _column(table: pd.DataFrame, found: str | None, role: str) -> str:
    if found is None:
        raise InputError(
            f"no column is called {role!r}. Say which of {listing(table.columns)} it is with "
            f"--column {role}=NAME."
        )
    return found


def _no_rows() -> pd.DataFrame:
    return pd.DataFrame(columns=["item", "annotator", LABEL + QUESTION], dtype="str")


def _wide(
    source: str,
    table: pd.DataFrame,
    roles: Mapping[str, str],
    annotators: Sequence[str],
    fields: Sequence[str],
) -> Answers:
    if len(table) and _is_summary(table.iloc[-1, 0]):
        raise InputError(f"row {table.index[-1]} sums up the others, and is no item. Remove it.")
    by_name = {plain(name): name for name in table.columns}
    if absent := [name for name in annotators if plain(name) not in by_name]:
        raise InputError(f"it has no column {listing(absent)}. It has {listing(table.columns)}.")
    people = [by_name[plain(name)] for name in annotators]
    if guessing := not people and len(table):
        people = find_annotators(table, roles, fields)
    item = roles.get("item") or next((c for c in table.columns[:1] if c not in people), None)
    items = as_names(table[item]) if item else pd.Series(range(1, len(table) + 1), table.index)
    cautions = []
    if guessing:
        if len(again := items[items.duplicated() & items.ne("")]):
            refuse(table, f"row {again.index[0]} repeats the item {listing(again[:1])}")
        data = [
            name for name in table if name not in people and name not in (item, roles.get("text"))
        ]
        message = f"{source}: read {listing(people, 20)} as annotators"
        message += f", {item!r} as the item" if item and "item" not in roles else ""
        message += f", and {listing(data)} as data" if data else ""
        cautions.append(Caution("wide_table", f"{message}. To change that, use --annotators."))
    items = items.astype("str")
    given = _without_float_columns({name: as_answers(table[name]) for name in people})
    parts = [
        pd.DataFrame({"item": items, "annotator": n, LABEL + QUESTION: given[n]}) for n in people
    ]
    # A blank cell says that the person was not asked, not that they gave an empty answer.
    rows = pd.concat([part.dropna(subset=LABEL + QUESTION) for part in parts] or [_no_rows()])
    _require(rows, "item")
    return _answers(source, rows, table.drop(columns=people), items, roles, cautions)


def _without_float_columns(given: dict[str, "pd.Series[Any]"]) -> dict[str, "pd.Series[Any]"]:
    """pandas writes 1.0 for 1 throughout a column with a gap, and only there."""
    text = {name: column.dropna().astype("str") for name, column in given.items()}
    if not any(column.str.fullmatch(r"-?\d+").any() for column in text.values()):
        return given
    floats = [n for n in given if given[n].hasnans and text[n].str.fullmatch(r"-?\d+\.0").all()]
    return given | {name: given[name].astype("str").str.removesuffix(".0") for name in floats}


def _is_summary(first_cell: object) -> bool:
    return plain(str(first_cell)).rstrip(":") in ("total", "grandtotal", "sum", "mean", "average")


def _refuse_twins(table: pd.DataFrame, roles: Mapping[str, str]) -> None:
    for role, name in roles.items():
        if len(twins := [other for other in table.columns if plain(other) == plain(name)]) > 1:
            raise InputError(f"the columns {listing(twins)} could both be the {role}. Rename one.")


def _require(rows: pd.DataFrame, *columns: str) -> None:
    for column in columns:
        if len(blank := rows.index[rows[column].eq("") & rows[LABEL + QUESTION].notna()]):
            raise InputError(
                f"row {blank.min()} has a label but no {column}. Fill it in, also where cells "
                "are merged, or remove the row."
            )


def _answers(
    source: str,
    rows: pd.DataFrame,
    fields: pd.DataFrame,
    items: "pd.Series[str]",
    roles: Mapping[str, str],
    cautions: Sequence[Caution] = (),
) -> Answers:
    fields = fields.drop(columns=list({roles.get("item")} - {None, roles.get("text")}))
    fields = fields.rename(columns={roles.get("text", "text"): "text"})
    data = fields.where(fields.ne("")).groupby(items.rename(None), sort=False).first()
    data = data.drop(index="", errors="ignore")
    if "text" in data and len(differing := _with_several_texts(items, fields["text"])):
        message = (
            f"{source}: the items {listing(differing, 3)} have several texts. If the ids are each "
            "person's own, match on the text with --column item=text."
        )
        cautions = [*cautions, Caution("merged_texts", message)]
    texts = data[["text"]].set_axis([QUESTION], axis=1) if "text" in data else data[[]]
    rows = rows[rows["item"].ne("") & rows["annotator"].ne("")].reset_index(drop=True)
    return Answers(
        source, {QUESTION: Question(QUESTION)}, rows, data, texts, cautions=tuple(cautions)
    )


def _with_several_texts(items: "pd.Series[str]", texts: "pd.Series[Any]") -> "pd.Series[str]":
    pairs = pd.DataFrame({"item": items, "text": texts.astype("str").str.strip()})
    pairs = pairs[pairs["text"].ne("")].drop_duplicates()
    return pairs["item"][pairs["item"].duplicated()].drop_duplicates()
