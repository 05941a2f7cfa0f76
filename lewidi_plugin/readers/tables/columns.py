"""Which row of a table is its header, and what each column is for."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from os.path import commonprefix
from typing import Self

from lewidi_plugin.data.names import comparable
from lewidi_plugin.errors import AmbiguousError, InputError, Remedy, listing
from lewidi_plugin.readers.tables.column_names import is_verdict
from lewidi_plugin.settings import Reading

#: The names that a column can go by, best first.
ROLES = {
    "item": ("item", "item_id", "task", "task_id", "id"),
    "annotator": (
        "annotator",
        "annotator_id",
        "worker",
        "worker_id",
        "rater",
        "rater_id",
        "coder",
        "completed_by",
    ),
    "label": ("label", "labels", "annotation", "answer", "rating", "vote"),
    "text": ("text", "sentence"),
    "updated_at": ("updated_at",),
    "annotation_id": ("annotation_id",),
    "lead_time": ("lead_time",),
}

#: As the item, it stands for the number of the row, unless a column is called so.
ROW = "row"

#: How many filled rows are searched for the header.
HEADER_ROWS = 50
#: Working out what more columns are would take minutes.
MAX_GUESSED_COLUMNS = 2_000

#: A longer cell is no column's name.
_MAX_NAME_LENGTH = 200


def column_key(name: str) -> str:
    """Equal for "Item ID", "item_id" and "itemid". A minus sign stays, as in "score -1"."""
    return re.sub(r"[\s_]+|-(?!\d)|(?<=[^\W_])-", "", comparable(name))


@cache
def _usual_keys(role: str) -> tuple[str, ...]:
    return tuple(map(column_key, ROLES[role]))


def named_columns(
    columns: Iterable[str], names: Sequence[str], *, skips_verdicts: bool = False
) -> list[str]:
    """The columns that the user means. A name that ends in * stands for all that begin so, and *
    alone for all but the first and those with a role."""
    keys = {column: column_key(column) for column in columns}
    found = []
    for name in names:
        key = column_key(name)
        meant = [name] if name in keys else [one for one in keys if keys[one] == key]
        if len(meant) > 1:
            raise InputError(f"{listing([name])} can be {listing(meant)}. Write it as one of them.")
        if not meant and key.endswith("*"):
            skipped = [*ColumnChoices().roles(keys).values(), *list(keys)[:1]] if key == "*" else []
            meant = [one for one in keys if keys[one].startswith(key[:-1]) and one not in skipped]
            meant = [one for one in meant if not (skips_verdicts and is_verdict(one))]
        if not meant:
            raise InputError(f"it has no column {listing([name])}. It has {listing(keys)}.")
        found += meant
    return list(dict.fromkeys(found))


@dataclass(frozen=True, order=True)
class HeaderEvidence:
    """How much some rows look like a table. Of two, the larger looks more so."""

    known_names: int = 0
    #: The rows from the header on that have as many cells as it has, and more than one.
    rows_alike: int = 0


@dataclass(frozen=True)
class ColumnChoices:
    """The user's say on a table's columns."""

    #: Role → the name of its column.
    named: Mapping[str, str] = field(default_factory=dict)
    #: A wide table's annotators.
    annotators: Sequence[str] = ()
    #: The items of a table that has a row for each annotator.
    items: Sequence[str] = ()
    #: Labels whose column holds ticks, or counts of votes.
    ticks: Sequence[str] = ()
    counts: Sequence[str] = ()
    #: The columns that name an item together, if it takes several.
    item_parts: Sequence[str] = ()

    @classmethod
    def of(cls, reading: Reading) -> Self:
        listed = {
            role: [own] if isinstance(own, str) else own for role, own in reading.columns.items()
        }
        if twice := [role for role, own in listed.items() if len(own) != 1 and role != "item"]:
            raise InputError(
                f"--column takes one name for the {twice[0]}. Only the item takes more."
            )
        named = {role: " + ".join(own) for role, own in listed.items()}
        parts = listed["item"] if len(listed.get("item", ())) > 1 else ()
        return cls(named, reading.annotators, reading.items, reading.ticks, reading.counts, parts)

    @property
    def names(self) -> list[str]:
        """Those of all columns that the user has given a role."""
        return [*self.named.values(), *self.item_parts]

    def named_in(self, names: Iterable[str]) -> dict[str, str]:
        return {role: name for role, name in self.roles(names).items() if role in self.named}

    @property
    def has_layout(self) -> bool:
        """Whether the user has said how the table is laid out."""
        return bool(self.named or self.annotators or self.items or self.ticks or self.counts)

    def __post_init__(self) -> None:
        if sum(map(bool, (self.annotators, self.items, self.ticks, self.counts))) > 1:
            raise InputError("Give only one of --annotators, --items, --ticks and --counts.")
        if unknown := set(self.named) - set(ROLES):
            raise InputError(f"--column takes one of {listing(ROLES)}, not {listing(unknown)}.")

    def roles(self, names: Iterable[str]) -> dict[str, str]:
        """Role → the column that plays it."""
        present = {column_key(name): name for name in names}
        answer_columns = (*self.annotators, *self.items, *self.ticks, *self.counts)
        taken = {column_key(name) for name in (*self.named.values(), *answer_columns)}
        roles = {}
        for role in ROLES:
            if role in self.named:
                keys = [column_key(self.named[role])]
            else:
                # The text can be the item's id as well.
                keys = [key for key in _usual_keys(role) if key not in taken or role == "text"]
            if found := [present[key] for key in keys if key in present]:
                roles[role] = found[0]
        return roles

    def refuse_long_guess(self, names: Sequence[str]) -> None:
        """Refuse a very wide table by its header, unless that or the user says how to read it."""
        if len(names) <= MAX_GUESSED_COLUMNS or self.has_layout:
            return
        roles = self.roles(names)
        if "annotator" in roles and "label" in roles:
            return
        others = [name for name in names[1:] if name not in roles.values()]
        start = commonprefix(others)  # noqa: RUF071
        raise AmbiguousError(
            f"it has {len(names):,} columns, too many to work out what they are.",
            [
                Remedy("they are annotators", ["--annotators", f"{start}*"]),
                Remedy("they are items", ["--items", f"{start}*"]),
            ],
        )

    def find_header(self, rows: Sequence[Sequence[str]]) -> int:
        """The header's place among the first filled rows.

        It is the row with most known names. Failing that, it is the first that is as wide as the
        table, which a title is not.
        """
        widths = [_filled_width(row) for row in rows]
        [(usual_width, _)] = Counter(widths).most_common(1)

        def merit(place: int) -> tuple[int, bool, bool, int]:
            known = self._known_names(rows[place])
            # One known name alone can be a title, such as "Labels".
            several_known = known if known > 1 else 0
            is_wide_and_known = known > 0 and widths[place] >= min(usual_width, 2)
            return several_known, is_wide_and_known, widths[place] == max(widths), -place

        return max(range(len(rows)), key=merit)

    def evidence(self, rows: Sequence[Sequence[str]]) -> HeaderEvidence:
        if not rows:
            return HeaderEvidence()
        place = self.find_header(rows)
        header = rows[place]
        alike = [row for row in rows[place:] if len(row) == len(header) and len(row) > 1]
        return HeaderEvidence(
            known_names=self._known_names(header) if _filled_width(header) > 1 else 0,
            rows_alike=len(alike),
        )

    def _known_names(self, row: Sequence[str]) -> int:
        return len(self.roles(cell for cell in dict.fromkeys(row) if len(cell) < _MAX_NAME_LENGTH))


def _filled_width(row: Sequence[str]) -> int:
    return next(place for place in range(len(row), 0, -1) if row[place - 1].strip())
