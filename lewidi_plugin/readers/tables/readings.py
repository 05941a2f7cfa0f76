"""The ways in which a table could be read, each as the options that would read it so."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

import pandas as pd

from lewidi_plugin.errors import AmbiguousError, Remedy, listing
from lewidi_plugin.options import joined_names
from lewidi_plugin.readers.tables import column_names
from lewidi_plugin.readers.tables.nesting import holds_lists, lists_labels
from lewidi_plugin.readers.tables.profile import TableProfile

#: Where more of a person's answers than this replace earlier ones, the items are not the real ones.
MAX_REPEATED = 1 / 3
UNNAMED = "--unnamed-votes"

#: More columns than this are named by a pattern, if they have one.
_MAX_LISTED = 12
_MAX_PAIRED = 12
_GENERAL_ADVICE = (
    "For a long table, name the columns item, annotator and label, or use --column ROLE=NAME; for "
    "a wide one, list --annotators; for one person's labels, use --annotator-per-file."
)


class Readings(TableProfile):
    def __init__(self, table: pd.DataFrame, roles: Mapping[str, str]) -> None:
        super().__init__(table)
        self.roles = roles
        self.unused = [name for name in self.columns if name not in roles.values()]

    def refusal(self, doubt: str, remedies: Iterable[Remedy]) -> AmbiguousError:
        found = list({tuple(one.options): one for one in remedies}.values())
        header = "" if found else f" Its header is {listing(self.columns)}. {_GENERAL_ADVICE}"
        return AmbiguousError(f"{doubt}.{header}", found)

    def as_columns(self, flag: str, names: Sequence[str]) -> Remedy:
        """With a column for each annotator, item or label."""
        meaning = {
            "--annotators": "are annotators",
            "--items": "are items, and each row is an annotator",
            "--ticks": "are labels to tick",
            "--counts": "count each label's votes",
        }[flag]
        start = names[0].rstrip("0123456789")
        is_all = [name for name in self.columns if name.startswith(start)] == list(names)
        listed = [f"{start}*"] if len(names) > _MAX_LISTED and start and is_all else names
        columns = f"{self.shown(names[0])}, {listing(names[1:], 3)}"
        return Remedy(f"{columns} {meaning}", [flag, joined_names(listed)])

    def as_ticks(self) -> list[Remedy]:
        """Each question's boxes begin alike, as rude.1 and rude.0 do. MTurk adds ".on"."""
        boxes = defaultdict(list)
        for name in self.unused:
            if self.counts(name) and self.are_ticks([name]):
                boxes[name.removesuffix(".on").rpartition(".")[0]].append(name)
        return [self.as_columns("--ticks", names) for names in boxes.values() if len(names) > 1]

    def as_survey(self, names: Sequence[str]) -> list[Remedy]:
        first = self.roles.get("annotator", self.columns[0])
        is_a_person = column_names.has_person_word(first) and not self.repeats(first)
        has_people_in_rows = is_a_person and first not in names
        is_survey = has_people_in_rows or all(map(column_names.is_question, names))
        return [self.as_columns("--items", names)] if is_survey and len(names) > 1 else []

    def as_votes(self, person: str | None) -> Iterator[Remedy]:
        """With a vote in each row. `person` is the column that says whose, if one does."""
        for item in self.items(person):
            for label in self.labels(item, person):
                chosen = {"item": item, "annotator": [person] if person else [], "label": [label]}
                yield self.naming(chosen)

    def as_votes_of_someone(self, names: Iterable[str]) -> list[Remedy]:
        """With any of these columns as the annotator, under which people share items."""
        people = [
            name
            for name in names
            if self.repeats(name) > (0 if column_names.has_person_word(name) else 0.2)
            and not holds_lists(self.table[name])
            and (column_names.has_person_word(name) or not self.holds_sentences(name))
        ]
        return [
            remedy
            for person in people
            if any(self._is_shared(item, person) for item in self.items(person))
            for remedy in self.as_votes(person)
        ]

    def as_unnamed_votes(self, item: str | None) -> Iterator[Remedy]:
        """In rows that repeat `item`, or in a list in each row."""
        for name in self.labels([item] if item else [], None):
            if item or (lists_labels(self.table[name]) and "," in "".join(self.counts(name))):
                named = self.naming({"item": [item] if item else [], "label": [name]})
                condition = f"{self.shown(name)} holds votes without their authors' names"
                yield Remedy(condition, [*named.options, UNNAMED])

    def naming(self, columns: Mapping[str, Sequence[str]]) -> Remedy:
        """Of the roles that these columns do not play already."""
        new = {role: own for role, own in columns.items() if own and own != [self.roles.get(role)]}
        told = [f"the {role} is {' with '.join(map(self.shown, own))}" for role, own in new.items()]
        pairs = [f"{role}={name}" for role, own in new.items() for name in own]
        return Remedy(", ".join(told), [part for pair in pairs for part in ("--column", pair)])

    def items(self, person: str | None) -> list[list[str]]:
        return [[self.roles["item"]]] if "item" in self.roles else self.possible_items(person)

    def possible_items(self, person: str | None) -> list[list[str]]:
        """The columns, or else the pairs, under which a person seldom has two rows."""
        who = [person] if person else []
        taken = [name for role, name in self.roles.items() if role not in ("item", "text")]
        others = [name for name in self.columns if name not in (person, *taken)]
        others = [
            name
            for name in others
            if not (column_names.is_bookkeeping(name) or holds_lists(self.table[name]))
        ]
        others.sort(key=lambda name: not column_names.is_identifier(name))
        fitting = [name for name in others if self.repeats(name, *who) < MAX_REPEATED]
        named_so = [
            name
            for name in fitting
            if column_names.is_identifier(name) or self.holds_sentences(name)
        ]
        if not person:
            return self._unlike([name] for name in named_so or fitting[:1])
        pairs = map(list, combinations(others[:_MAX_PAIRED], 2))
        shared = [[name] for name in named_so if self._is_shared([name], person)]
        shared = shared or [[name] for name in fitting if self._is_shared([name], person)]
        # A number can be shared by chance, and an id can start again.
        is_weak = all(
            (own[0] not in named_so and self.repeats(*own) < MAX_REPEATED)
            or self.repeats(*own, person) > MAX_REPEATED / 10
            for own in shared
        )
        if is_weak and (found := [own for own in pairs if self._is_shared(own, person)]):
            most = max(self.repeats(*own) for own in found)
            shared = [own for own in found if self.repeats(*own) == most] + shared
        return self._unlike(shared or ([name] for name in named_so))

    def shared_items(self, person: str) -> list[list[str]]:
        """The ids and texts under which people clearly share items."""
        return [
            own
            for own in self.possible_items(person)
            if len(own) == 1
            and (column_names.is_identifier(own[0]) or self.holds_sentences(own[0]))
            and self.repeats(*own) > 0.25
            and self.repeats(*own, person) < self.repeats(*own) / 10
        ]

    def labels(self, item: Sequence[str], person: str | None) -> list[str]:
        """Those named like an answer come first. What is the same within each item, or for each
        person, describes them."""
        if "label" in self.roles:
            return [self.roles["label"]]
        found = [
            name
            for name in self.unused
            if name not in (*item, person)
            and self.could_hold_labels(name)
            and not column_names.is_bookkeeping(name)
        ]
        for keys in filter(None, (item, [person] if person else [])):
            found = [name for name in found if self.varies_within(name, *keys)] or found
        return sorted(found, key=lambda name: not column_names.has_answer_word(name))

    def _is_shared(self, item: Sequence[str], person: str) -> bool:
        most = MAX_REPEATED if len(item) == 1 else MAX_REPEATED / 10
        return self.repeats(*item, person) < min(most, self.repeats(*item) / 2)

    def _unlike(self, items: Iterable[list[str]]) -> list[list[str]]:
        """An id and its text divide the rows in the same way, and are one reading."""
        by_division: dict[bytes, list[str]] = {}
        for item in items:
            rows = self.cells(item).groupby(item, sort=False, dropna=False).ngroup()
            by_division.setdefault(rows.to_numpy().tobytes(), item)
        return list(by_division.values())
