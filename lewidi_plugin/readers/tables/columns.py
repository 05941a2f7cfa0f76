"""Which row of a table is its header, and what each column is for."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from lewidi_plugin.data.names import comparable
from lewidi_plugin.errors import InputError, listing

#: The names that a column can go by, best first.
ROLES = {
    "item": ("item", "item_id", "task", "task_id", "id"),
    "annotator": (
        *("annotator", "annotator_id", "worker", "worker_id"),
        *("rater", "rater_id", "coder", "completed_by"),
    ),
    "label": ("label", "labels", "annotation", "answer", "rating", "vote"),
    "text": ("text", "sentence"),
    "updated_at": ("updated_at",),
    "annotation_id": ("annotation_id",),
    "lead_time": ("lead_time",),
}

#: How many filled rows are searched for the header.
HEADER_ROWS = 50
MAX_COLUMNS = 20_000


def plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", comparable(name))


@dataclass(frozen=True)
class Columns:
    """The user's say on a table's columns: role → name, and a wide table's annotators."""

    named: Mapping[str, str] = field(default_factory=dict)
    annotators: Sequence[str] = ()

    def __post_init__(self) -> None:
        if unknown := set(self.named) - set(ROLES):
            raise InputError(f"--column takes one of {listing(ROLES)}, not {listing(unknown)}.")

    def roles(self, names: Iterable[str]) -> dict[str, str]:
        """Role → the column that plays it."""
        present = {plain(name): name for name in names}
        taken = {plain(name) for name in (*self.named.values(), *self.annotators)}
        roles = {}
        for role, usual in ROLES.items():
            # The text can be the item's id as well.
            wanted = [name for name in map(plain, usual) if name not in taken or role == "text"]
            wanted = [plain(self.named[role])] if role in self.named else wanted
            if found := [present[name] for name in wanted if name in present]:
                roles[role] = found[0]
        return roles

    def find_header(self, rows: Sequence[Sequence[str]]) -> tuple[int, tuple[int, int]]:
        """The header's place among the first filled rows, and how sure that is.

        It is the row with most known names. Failing that, it is the first that is as wide as the
        table, which a title is not.
        """
        widths = [max(n for n, cell in enumerate(row) if cell.strip()) + 1 for row in rows]
        usual = Counter(widths).most_common(1)[0][0]
        known = [len(self.roles(cell for cell in row if len(cell) < 200)) for row in rows]

        def merit(n: int) -> tuple[int, bool, bool, int]:
            named = known[n] > 0 and widths[n] >= usual
            return known[n] * (known[n] > 1), named, widths[n] == max(widths), -n

        header = max(range(len(rows)), key=merit)
        alike = sum(len(row) == len(rows[header]) > 1 for row in rows[header:])
        return header, (known[header] * (widths[header] > 1), alike)
