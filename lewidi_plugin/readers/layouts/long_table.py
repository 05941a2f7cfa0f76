"""A long table: one row for each answer."""

from collections.abc import Mapping
from dataclasses import replace

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.errors import Remedy, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.column_names import (
    has_answer_word,
    is_a_part,
    is_identifier,
    is_question,
)
from lewidi_plugin.readers.tables.plain_table import plain_table_roles, row_answers
from lewidi_plugin.readers.tables.readings import Readings

#: With fewer items, people can agree on all of them.
_MIN_UNANIMOUS_ITEMS = 3


def recognises(file: SourceFile) -> bool:
    reading = file.options.reading
    is_known_whose = reading.annotator_per_file or reading.unnamed_votes
    return not reading.annotators and (is_known_whose or "annotator" in plain_table_roles(file))


def read(file: SourceFile) -> Answers:
    named = plain_table_roles(file)
    table = Readings(file.table, _with_evident_roles(file, named))
    roles, person = table.roles, named.get("annotator")
    if missing := [role for role in ("item", "label") if role not in roles]:
        questions = list(filter(is_question, table.unused))
        as_ticks = table.as_ticks()
        others = [*table.as_survey(questions), *as_ticks] if "label" in missing else []
        as_votes = list(table.as_votes(person))
        # A box on its own is no vote, unless nothing else could be one.
        remedies = others if len(as_ticks) > 1 else [*others, *as_votes]
        raise table.refusal(f"no column is called {' or '.join(map(repr, missing))}", remedies)
    if "item" not in named and file.options.reading.annotator_per_file:
        _refuse_repeated_texts(table, file)
    if person and "item" not in file.options.columns.named and not file.options.trusts_ids:
        _refuse_a_doubtful_item(table, file)
    if person and "label" not in file.options.columns.named:
        _refuse_a_label_that_is_no_vote(table)
    answers = row_answers(file, named, roles["item"], file.table[roles["label"]], [roles["label"]])
    return replace(answers, reading=f"{answers.reading}, label {roles['label']!r}")


def _with_evident_roles(file: SourceFile, named: Mapping[str, str]) -> dict[str, str]:
    """The item can be the key or the text, and a lone label the only column that is left."""
    roles = dict(named)
    key = file.options.reading.key if file.options.reading.key in file.table else None
    if item := named.get("item") or key or named.get("text"):
        roles["item"] = item
    table = Readings(file.table, roles)
    left = [
        name
        for name in table.unused
        if name not in file.options.data_fields and not is_identifier(name)
    ]
    if "annotator" not in roles and len(left) == 1 and table.could_hold_labels(left[0]):
        roles.setdefault("label", left[0])
    return roles


def _refuse_repeated_texts(table: Readings, file: SourceFile) -> None:
    """In one person's file, two rows with one text would become one item, and lose a vote."""
    item = table.roles["item"]
    ids = [name for name in table.unused if is_identifier(name) and not table.repeats(name)]
    repeated = [text for text, rows in table.counts(item).items() if rows > 1]
    if ids and repeated and file.options.settings.repeats is None:
        condition = "numbers the items alike in all files"
        raise table.refusal(
            f"it has no item column, and {item!r} holds {listing(repeated[:1])} twice",
            (
                Remedy(
                    f"{table.shown(one)} {condition}", ["--column", f"item={one}", "--key", "id"]
                )
                for one in ids
            ),
        )


def _refuse_a_doubtful_item(table: Readings, file: SourceFile) -> None:
    """An id can number the votes, and so part those of one item. Or it can start again for each
    system or split, and join several."""
    item, person, text = table.roles["item"], table.roles["annotator"], table.roles.get("text")
    shared = file.table.duplicated(item).mean()

    def divides_items(name: str) -> bool:
        if file.table[name].dtype != "str" or name in file.options.data_fields:
            return False
        if not shared / 2 < file.table.duplicated([item, name]).mean() < shared:
            return False
        is_an_id = item == text and is_identifier(name)
        is_telling = is_an_id or is_a_part(name) or table.holds_sentences(name)
        return is_telling and not table.column(name).hasnans and table.varies_within(name, person)

    if shared:
        dividing = list(filter(divides_items, table.unused))
        others = [[name] if is_identifier(name) else [item, name] for name in dividing]
        doubt = f"rows with the same {item!r} differ in {listing(dividing)}"
    else:
        others = [] if table.repeats(item) else table.shared_items(person)
        doubt = f"{item!r} is different in every row, so no two people would share an item"
    if others:
        as_it_is = Remedy(f"the item is {item!r} all the same", ["--column", f"item={item}"])
        raise table.refusal(doubt, [*(table.naming({"item": own}) for own in others), as_it_is])


def _refuse_a_label_that_is_no_vote(table: Readings) -> None:
    """A column called label can hold the item's right answer, or the status of the row."""
    item, label = table.roles["item"], table.roles["label"]
    rivals = [name for name in table.unused if has_answer_word(name)]
    if not rivals or table.varies_within(label, item):
        return
    rivals = [
        one for one in rivals if table.could_hold_labels(one) and table.varies_within(one, item)
    ]
    if rivals and sum(rows > 1 for rows in table.counts(item).values()) >= _MIN_UNANIMOUS_ITEMS:
        raise table.refusal(
            f"{label!r} is the same in all rows of an item, unlike {listing(rivals)}",
            (
                Remedy(f"{table.shown(one)} holds the votes", ["--column", f"label={one}"])
                for one in (*rivals, label)
            ),
        )
