"""For a table that is refused: the options that would read it, for each thing that it may be."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import NoReturn

from lewidi_plugin.errors import AmbiguousError, Remedy, listing
from lewidi_plugin.readers.tables import column_names
from lewidi_plugin.readers.tables.profile import TableProfile

#: More columns than this are named by a pattern, if they have one.
_MAX_LISTED = 12
_GENERAL_ADVICE = (
    "For a long table, name the columns item, annotator and label, or use --column ROLE=NAME; for "
    "a wide one, list --annotators; for one person's labels, use --annotator-per-file."
)


def refuse(profile: TableProfile, doubt: str, *remedies: Remedy | None) -> NoReturn:
    found = [remedy for remedy in remedies if remedy]
    message = f"{doubt}. Its header is {listing(profile.columns)}."
    raise AmbiguousError(message if found else f"{message} {_GENERAL_ADVICE}", found)


def as_wide(profile: TableProfile, names: Sequence[str]) -> Remedy:
    return Remedy(
        f"the annotators are {listing(names, 4)}", ["--annotators", _listed(profile, names)]
    )


def as_items(profile: TableProfile, names: Sequence[str]) -> Remedy:
    condition = "each row is an annotator and each column an item"
    return Remedy(condition, ["--items", _listed(profile, names)])


def as_tallies(profile: TableProfile, names: Sequence[str]) -> Remedy | None:
    """A column for each label, if the cells allow it."""
    if profile.are_ticks(names):
        return Remedy("each column is a label to tick", ["--ticks", _listed(profile, names)])
    if profile.are_counts(names):
        return Remedy("each column counts a label's votes", ["--counts", _listed(profile, names)])
    return None


def as_long(profile: TableProfile, roles: Mapping[str, str], one_person: bool) -> Remedy | None:
    """With a guess for each role that no column is named for, if all three can be guessed."""
    guessed = dict(roles)
    if not one_person:
        annotator = roles.get("annotator") or _annotator_column(profile, roles)
        if annotator is None:
            return None
        guessed["annotator"] = annotator
    item = roles.get("item") or _item_column(profile, guessed) or roles.get("text")
    if item is None:
        return None
    is_long = one_person or (
        profile.all_differ(item, guessed["annotator"]) and not profile.all_differ(item)
    )
    if not is_long and "annotator" not in roles:
        return None
    guessed["item"] = item
    label = roles.get("label") or _label_column(profile, guessed)
    if label is None:
        return None
    guessed["label"] = label

    options = []
    for role in ("item", "annotator", "label"):
        if role in guessed and role not in roles:
            options += ["--column", f"{role}={guessed[role]}"]
    return Remedy("each row is one vote", options) if options else None


def unused_columns(profile: TableProfile, roles: Mapping[str, str]) -> list[str]:
    """Those without a role that could hold labels."""
    taken = set(roles.values())
    return [
        name for name in profile.columns if name not in taken and profile.could_hold_labels(name)
    ]


def _annotator_column(profile: TableProfile, roles: Mapping[str, str]) -> str | None:
    for name in profile.columns:
        is_named_so = column_names.has_person_word(name) or "name" in column_names.words_of(name)
        if is_named_so and name not in roles.values() and not profile.all_differ(name):
            return name
    return None


def _item_column(profile: TableProfile, roles: Mapping[str, str]) -> str | None:
    """The column that, with the annotator, tells the rows apart. One named like an id is best."""
    annotator = [roles["annotator"]] if "annotator" in roles else []
    fitting = [
        name
        for name in profile.columns
        if name not in (*annotator, roles.get("label"))
        and profile.all_differ(name, *annotator)
        and not (annotator and profile.all_differ(name))
    ]
    return max(fitting, key=column_names.is_identifier, default=None)


def _label_column(profile: TableProfile, roles: Mapping[str, str]) -> str | None:
    """The last that differs within an item. One named like an answer is best."""

    def merit(name: str) -> tuple[bool, bool]:
        return column_names.has_answer_word(name), profile.varies_within(name, roles["item"])

    return max(reversed(unused_columns(profile, roles)), key=merit, default=None)


def _listed(profile: TableProfile, names: Sequence[str]) -> str:
    """As the options that take columns want them."""
    start = re.split(r"\d", names[0])[0]
    with_start = [name for name in profile.columns if name.startswith(start)]
    if len(names) > _MAX_LISTED and start and with_start == list(names):
        names = [f"{start}*"]
    return comma_separated(names)


def comma_separated(names: Sequence[str]) -> str:
    """As the options that take several names want them."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()
