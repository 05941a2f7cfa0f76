"""A long table: one row for each answer."""

from collections.abc import Mapping
from dataclasses import replace

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.typed_answers import as_answers
from lewidi_plugin.errors import Remedy, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables import column_names, suggestions
from lewidi_plugin.readers.tables.column_names import is_identifier, is_question
from lewidi_plugin.readers.tables.plain_table import plain_table_roles, row_answers
from lewidi_plugin.readers.tables.profile import TableProfile
from lewidi_plugin.readers.tables.suggestions import refuse

#: With fewer items, people can agree on all of them.
_MIN_UNANIMOUS_ITEMS = 3


def recognises(file: SourceFile) -> bool:
    roles = plain_table_roles(file)
    if file.options.columns.annotators:
        return False
    return "annotator" in roles or file.options.reading.annotator_per_file


def read(file: SourceFile) -> Answers:
    profile = TableProfile(file.table)
    named = plain_table_roles(file)
    roles = _with_evident_roles(file, profile, named)
    if missing := [role for role in ("item", "label") if role not in roles]:
        _refuse_missing(profile, missing[-1], named)
    if "item" not in named and "annotator" not in roles and file.options.settings.repeats is None:
        _refuse_repeated_texts(profile, roles["item"])
    if "annotator" in roles and "label" not in file.options.columns.named:
        refuse_a_label_that_is_no_vote(profile, roles)
    answers = row_answers(
        file, named, roles["item"], as_answers(file.table[roles["label"]]), [roles["label"]]
    )
    return replace(answers, reading=f"{answers.reading}, label {roles['label']!r}")


def _with_evident_roles(
    file: SourceFile, profile: TableProfile, named: Mapping[str, str]
) -> dict[str, str]:
    """The item can be the key or the text, and one person's label the only column that is left."""
    roles = dict(named)
    key = file.options.reading.key if file.options.reading.key in file.table else None
    if item := named.get("item") or key or named.get("text"):
        roles["item"] = item
    taken = {*roles.values(), *file.options.data_fields}
    left = [name for name in profile.columns if name not in taken and not is_identifier(name)]
    if "annotator" not in roles and len(left) == 1 and profile.could_hold_labels(left[0]):
        roles.setdefault("label", left[0])
    return roles


def _refuse_missing(profile: TableProfile, role: str, roles: Mapping[str, str]) -> None:
    unused = suggestions.unused_columns(profile, roles)
    is_survey = "item" not in roles and len(unused) > 1 and all(map(is_question, unused))
    ticks = [name for name in unused if profile.are_ticks([name])] if role == "label" else []
    refuse(
        profile,
        f"no column is called {role!r}. Say which it is with --column {role}=NAME",
        suggestions.as_items(profile, unused) if is_survey else None,
        suggestions.as_tallies(profile, ticks) if len(ticks) > 1 else None,
        suggestions.as_long(profile, roles, one_person="annotator" not in roles),
    )


def _refuse_repeated_texts(profile: TableProfile, item: str) -> None:
    """In one person's file, two rows with one text would become one item, and lose a vote."""
    ids = [name for name in profile.columns if is_identifier(name) and profile.all_differ(name)]
    repeated = [text for text, rows in profile.counts(item).items() if rows > 1]
    if ids and repeated:
        refuse(
            profile,
            f"it has no item column, and {item!r} holds {listing(repeated[:1])} twice",
            Remedy(
                f"{ids[0]!r} numbers the items alike in all files",
                ["--column", f"item={ids[0]}", "--key", "item"],
            ),
        )


def refuse_a_label_that_is_no_vote(profile: TableProfile, roles: Mapping[str, str]) -> None:
    """A column called label can hold the item's right answer, or the status of the row."""
    item, label = roles["item"], roles["label"]
    named_so = filter(column_names.has_answer_word, profile.columns)
    rivals = [
        name for name in named_so if name not in roles.values() and profile.could_hold_labels(name)
    ]
    if not rivals or profile.varies_within(label, item):
        return
    shared_items = sum(rows > 1 for rows in profile.counts(item).values())
    rivals = [name for name in rivals if profile.varies_within(name, item)]
    if rivals and shared_items >= _MIN_UNANIMOUS_ITEMS:
        refuse(
            profile,
            f"{label!r} is the same in all rows of an item, and {rivals[0]!r} is not",
            Remedy(f"{rivals[0]!r} holds the votes", ["--column", f"label={rivals[0]}"]),
            Remedy(f"{label!r} does", ["--column", f"label={label}"]),
        )
