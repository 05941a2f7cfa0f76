"""What the readers of tables share, where the table is not Label Studio's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import REASON, ROUND, TABLE_LABEL, TABLE_QUESTION, Answers
from lewidi_plugin.data.fields import refuse_changing_sides
from lewidi_plugin.data.limits import MAX_TABLE_ITEMS, check_size
from lewidi_plugin.data.missing_marks import MARKS
from lewidi_plugin.data.names import name_gist
from lewidi_plugin.data.questions import CHOICES, Question
from lewidi_plugin.data.repeats import MANY_REPEATS
from lewidi_plugin.data.typed_answers import answers_or_structures, without_structures
from lewidi_plugin.errors import AmbiguousError, Caution, InputError, Remedy, listing, typed
from lewidi_plugin.kinds import all_kinds
from lewidi_plugin.readers.merging import person_name
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.cells import as_names, as_seconds, without_marks
from lewidi_plugin.readers.tables.column_names import has_person_word, is_bookkeeping, is_identifier
from lewidi_plugin.readers.tables.columns import ROW, column_key
from lewidi_plugin.readers.tables.readings import MAX_REPEATED, Readings
from lewidi_plugin.readers.tables.rejected_work import leave_out_rejected_work
from lewidi_plugin.settings import ModelKind

_DETAILS = ("updated_at", "annotation_id", "lead_time")
_REASONS = ("reason", "rationale", "explanation", "justification", "why")


def plain_table_roles(file: SourceFile) -> dict[str, str]:
    """Role → the column that plays it."""
    table = file.table
    choices = file.options.columns
    if file.config is not None:
        raise InputError(
            "it is a plain table, so drop --label-config and use --labels and --scale."
        )
    roles = choices.roles(table.columns) | _roles_in_lists(file) | choices.named_in(table.columns)
    if file.options.reading.unnamed_votes:
        roles.pop("annotator", None)
    if absent := [name for role, name in choices.named.items() if role not in roles]:
        raise InputError(f"it has no column {listing(absent)}. It has {listing(table.columns)}.")
    for role, name in roles.items():
        twins = [other for other in table.columns if column_key(other) == column_key(name)]
        if len(twins) > 1:
            raise InputError(f"the columns {listing(twins)} could both be the {role}. Rename one.")
    return roles


def _roles_in_lists(file: SourceFile) -> dict[str, str]:
    """Where records list their votes, those lists say who gave what, and a record is an item."""
    if not file.listed_columns:
        return {}
    choices, fields = file.options.columns, file.listed_columns
    roles = choices.roles(name for name in file.table.columns if name not in fields)
    roles = {"item": roles.get("item") or roles.get("text") or ROW}
    own_names = {name.rpartition(".")[2]: name for name in fields}
    known = {role: own_names[name] for role, name in choices.roles(own_names).items()}
    people = [name for own, name in own_names.items() if has_person_word(own)]
    others = [
        name
        for name in fields
        if name not in (*people, *known.values())
        and not (is_identifier(name) or is_bookkeeping(name))
    ]
    for role, names in {"annotator": people, "label": others}.items():
        if role in known or len(names) == 1:
            roles[role] = known.get(role) or names[0]
    return roles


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
    kind, given = _typed_answers(given[table.index], table.get(roles.get("text")))
    rows = pd.DataFrame({"item": as_names(table[item]), TABLE_LABEL: given}, table.index)
    if "annotator" in roles:
        rows["annotator"], who = (
            as_names(table[roles["annotator"]]),
            f"annotator {roles['annotator']!r}",
        )
    elif file.options.reading.unnamed_votes:
        rows["annotator"], who = None, "votes without names"
    else:
        rows["annotator"], who = person_name(file.name), "one annotator"
    require_beside_label(rows, "item")
    require_beside_label(rows, "annotator")
    rows = rows.assign(**_details(file, roles))
    if more_details is not None:
        rows = rows.join(more_details)

    used = [roles[role] for role in ("annotator", *_DETAILS) if role in roles]
    others = table.drop(columns=[*used, *answer_columns])
    answers = table_answers(file, rows, others, rows["item"], roles)
    answers = replace(
        answers,
        questions={TABLE_QUESTION: Question(TABLE_QUESTION, kind=kind)},
        reading=f"a long table: item {item!r}, {who}",
    )
    return file.with_own_values(answers, item, answer_columns, roles.get("annotator"))


def _details(file: SourceFile, roles: Mapping[str, str]) -> dict[str, "pd.Series[Any]"]:
    table, rounds = file.table, file.options.settings.rounds
    details = {one: without_marks(as_names(table[roles[one]])) for one in _DETAILS if one in roles}
    if "lead_time" in details:
        details["lead_time"] = as_seconds(details["lead_time"])
    for name in (one for one in table.columns if column_key(one) in _REASONS):
        if name not in roles.values() and table[name].dtype == "str":
            details.setdefault(REASON, without_marks(table[name]))
    # An item can be labelled in several rounds, so here the round belongs to the answer.
    of_rounds = [one for one in table.columns if rounds and column_key(one) == column_key(rounds)]
    return details | ({ROUND: as_names(table[of_rounds[0]])} if of_rounds else {})


def _typed_answers(
    cells: "pd.Series[Any]", texts: "pd.Series[Any] | None"
) -> tuple[str, "pd.Series[Any]"]:
    """Their kind, and the answers. Beside a text, cells can hold more than labels."""
    given = answers_or_structures(cells)
    if given.dtype == object and texts is not None:
        for kind in all_kinds():
            if (answers := kind.in_cells(cells, texts)) is not None:
                return kind.name, answers
    return CHOICES, without_structures(given)


def _refuse_many_repeats(file: SourceFile, rows: pd.DataFrame, roles: Mapping[str, str]) -> None:
    """If many answers replace earlier ones, they are rather about different things."""
    keys = rows.filter(["item", "annotator", ROUND])[rows[TABLE_LABEL].notna()].dropna()
    repeats = int(keys[~keys["item"].isin(MARKS)].duplicated().sum())
    rule, are_most = file.options.settings.repeats, repeats * 2 > len(keys)
    is_dated = "updated_at" in roles or "annotation_id" in roles
    is_settled = rule == "all" or bool(rule and file.options.trusts_ids)
    is_settled |= bool((rule or is_dated) and not are_most)
    is_settled |= bool(is_dated and file.options.settings.rounds)
    if is_settled or repeats < max(MANY_REPEATS, len(keys) * MAX_REPEATED):
        return
    table, person = Readings(file.table, roles), roles.get("annotator")
    remedies = [table.naming({"item": own}) for own in table.possible_items(person)]
    if person is None and len(rows) > len(file.table):
        remedies.append(Remedy("each row is an item", ["--column", f"item={ROW}"]))
    elif person is None:
        remedies += [
            table.naming({"annotator": [one]}) for one in filter(has_person_word, table.unused)
        ]
    if not are_most:
        remedies.append(Remedy("only the latest answers count", ["--repeats", "last"]))
    if not remedies:
        remedies.append(Remedy("each row is a vote all the same", ["--repeats", "all"]))
    doubt = (
        f"{repeats:,} of its {len(keys):,} answers would replace an earlier one to the same item"
    )
    raise table.refusal(doubt, (one for one in remedies if one.options))


def table_answers(
    file: SourceFile,
    rows: pd.DataFrame,
    other_columns: pd.DataFrame,
    items: "pd.Series[str]",
    roles: Mapping[str, str],
    cautions: Sequence[Caution] = (),
) -> Answers:
    """`rows` has the answers. `other_columns` become the data of the `items` in their rows."""
    _refuse_many_repeats(file, rows, roles)
    # The text can be the item's id as well, and then stays.
    if "item" in roles and roles["item"] != roles.get("text"):
        other_columns = other_columns.drop(columns=roles["item"])
    text_column = roles.get("text", "text")
    other_columns = other_columns.rename(columns={text_column: "text"})
    paths = [name for name in other_columns.columns if name.lower().endswith(".text")]
    if "text" not in other_columns and len(paths) == 1:
        other_columns["text"] = other_columns[text_column := paths[0]]
    read_as_values = ["text", *file.options.settings.models_of(ModelKind.COLUMN)]
    other_columns = other_columns.assign(
        **{
            name: without_marks(other_columns[name])
            for name in read_as_values
            if name in other_columns
        }
    )
    if systems := file.options.settings.systems:
        named = [roles.get("item", "NAME"), *systems]
        remedy = (
            "Make each an item of its own: "
            f"{typed([part for one in named for part in ('--column', f'item={one}')])}."
        )
        refuse_changing_sides(other_columns.set_axis(items), systems, remedy)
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
    raise AmbiguousError(doubt, [by_text, by_id])
