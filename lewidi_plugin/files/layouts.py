"""Long and wide tables as `Answers`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from lewidi_plugin.answers import LABEL, Answers, Question
from lewidi_plugin.errors import Caution, InputError, listing
from lewidi_plugin.files.columns import Columns, plain
from lewidi_plugin.files.records import decode_json
from lewidi_plugin.labels import as_number, fold
from lewidi_plugin.votes import as_answer

QUESTION = "label"

_DETAILS = ("updated_at", "annotation_id", "lead_time")
# Columns of a wide table that hold labels, but no person's.
_VERDICT = re.compile(
    r"gold|majority|final|consensus|truth|adjudicat|expected|predict|mean|median|average|total"
    r"|^(label|hardlabel|sum|agreement|model)$"
)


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
    rows = pd.DataFrame({"item": _names(table[item]), LABEL + QUESTION: _labels(table[label])})
    rows["annotator"] = source if "annotator" not in roles else _names(table[roles["annotator"]])
    _require(rows, "item", "annotator")
    for role in set(_DETAILS) & set(roles):
        rows[role] = _names(table[roles[role]])
    if "lead_time" in rows:
        rows["lead_time"] = _seconds(rows["lead_time"])
    used = [roles[role] for role in ("annotator", "label", *_DETAILS) if role in roles]
    return _answers(source, rows, table.drop(columns=used), rows["item"], roles)


def text_answers(source: str, table: pd.DataFrame, columns: Columns) -> Answers:
    """A table's items and texts, without votes."""
    roles = columns.roles(table.columns)
    item, _ = (_column(table, roles.get(role), role) for role in ("item", "text"))
    if len(blank := table.index[_names(table[item]).eq("")]):
        raise InputError(f"row {blank[0]} has no item. Fill it in, or remove the row.")
    return _answers(source, _no_rows(), table, _names(table[item]), roles)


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
    by_name = {plain(name): name for name in table.columns}
    if absent := [name for name in annotators if plain(name) not in by_name]:
        raise InputError(f"it has no column {listing(absent)}. It has {listing(table.columns)}.")
    others = {*roles.values(), *fields}
    candidates = [c for c in table.columns if c not in others and not _VERDICT.search(plain(c))]
    people = [by_name[plain(name)] for name in annotators] or _sharing_labels(table[candidates])
    item = roles.get("item") or next((c for c in table.columns[:1] if c not in people), None)
    items = _names(table[item]) if item else pd.Series(range(1, len(table) + 1), table.index)
    cautions = []
    if not annotators and len(table):
        _refuse_doubtful(table, people, items, bool(roles))
        data = [
            name for name in table if name not in people and name not in (item, roles.get("text"))
        ]
        message = f"{source}: read {listing(people, 20)} as annotators"
        message += f", and {listing(data)} as data" if data else ""
        cautions.append(Caution("wide_table", f"{message}. To change that, use --annotators."))
    items = items.astype("str")
    parts = [
        pd.DataFrame({"item": items, "annotator": name, LABEL + QUESTION: _labels(table[name])})
        for name in people
    ]
    # A blank cell says that the person was not asked, not that they gave an empty answer.
    rows = pd.concat([part.dropna(subset=LABEL + QUESTION) for part in parts] or [_no_rows()])
    _require(rows, "item")
    return _answers(source, rows, table.drop(columns=people), items, roles, cautions)


def _sharing_labels(table: pd.DataFrame) -> list[str]:
    """The columns in which most cells hold a value that some other column holds too."""
    cells = {
        name: _labels(table[name]).dropna().map(_comparable).value_counts()
        for name in table.columns
    }
    spread = Counter(value for counts in cells.values() for value in counts.index)
    shared = [
        name
        for name, counts in cells.items()
        if len(counts) and counts[[spread[v] > 1 for v in counts.index]].sum() * 2 >= counts.sum()
    ]
    # A first column in which nothing repeats numbers the rows, even if 1 to 5 are labels too.
    numbering = [
        n for n in table.columns[:1] if len(cells[n]) == len(table) > 3 and len(shared) > 2
    ]
    return [name for name in shared if name not in numbering and not name.startswith("Unnamed: ")]


def _comparable(answer: object) -> str:
    """All numbers count as one value: two people's measurements need never coincide."""
    if not isinstance(answer, str):
        return "a set"
    number = as_number(answer)
    return fold(answer) if number is None else "a fraction" if number % 1 else str(number)


def _refuse_doubtful(
    table: pd.DataFrame, people: Sequence[str], items: "pd.Series[Any]", known_names: bool
) -> None:
    advice = (
        f"Its header is {listing(table.columns)}. For a long table, name the columns item, "
        "annotator and label, or use --column ROLE=NAME; for a wide one, list --annotators; for "
        "one person's labels, use --annotator-per-file."
    )
    if len(people) < 2:
        raise InputError(f"it has no annotator column, nor one column for each. {advice}")
    if len(repeated := items[items.duplicated() & items.ne("")]):
        raise InputError(
            f"row {repeated.index[0]} repeats the item {listing(repeated[:1])}. {advice}"
        )
    if not known_names and all(table[people].eq(name).any(axis=None) for name in people):
        raise InputError(f"its first row holds labels, so it seems to lack a header. {advice}")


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
    fields = fields.drop(columns=[roles["item"]] if "item" in roles else [])
    fields = fields.rename(columns={roles.get("text", "text"): "text"})
    data = fields.where(fields.ne("")).groupby(items.rename(None), sort=False).first()
    data = data.drop(index="", errors="ignore")
    texts = data[["text"]].set_axis([QUESTION], axis=1) if "text" in data else data[[]]
    rows = rows[rows["item"].ne("") & rows["annotator"].ne("")].reset_index(drop=True)
    return Answers(
        source, {QUESTION: Question(QUESTION)}, rows, data, texts, cautions=tuple(cautions)
    )


def _names(column: "pd.Series[Any]") -> "pd.Series[str]":
    return column.astype("str").str.strip()


def _labels(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Each cell's answer, or NaN. A list, also one written as JSON, is a multiple choice."""
    if column.dtype == "str":
        column = column.str.strip()
        column = column.where(column.ne(""))
        if not (column.str.startswith('["') | column.eq("[]")).any():
            return column
    return column.astype(object).map(_cell_answer, na_action="ignore")


def _cell_answer(cell: object) -> object:
    if isinstance(cell, str) and (cell.startswith('["') or cell == "[]"):
        cell = decode_json(cell, f"the label {listing([cell])}")
    if isinstance(cell, dict):
        raise InputError(f"the label {listing([cell])} is an object. Use a value or a list.")
    answer = as_answer(cell)
    return answer.strip() or None if isinstance(answer, str) else answer


def _seconds(column: "pd.Series[str]") -> "pd.Series[float]":
    seconds = pd.to_numeric(column.where(column.ne("")).str.replace(",", "."), errors="coerce")
    blank = column.str.fullmatch(r"|-|n/?a|nan|null|none", case=False)
    if len(unread := column[seconds.isna() & ~blank]):
        raise InputError(
            f"lead_time in row {unread.index[0]} is {listing(unread[:1])}. Give it in seconds."
        )
    return seconds
