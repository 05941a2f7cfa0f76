"""A book of rulings: a project's in the database, or a file. Entries are only ever added."""

from __future__ import annotations

import csv
import io
import json
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from lewidi_plugin.data.rulings import LEAD, KeptRuling
from lewidi_plugin.data.texts import as_it_was, without_formula
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.formats.delimited import read_delimited
from lewidi_plugin.readers.source_file import DEFAULT_ENCODING
from lewidi_plugin.readers.sources import naming_the_file
from lewidi_plugin.readers.tables.cells import as_names
from lewidi_plugin.readers.tables.columns import ColumnChoices, column_key

if TYPE_CHECKING:
    from lewidi_plugin.store.store import Store

FILE_FORMAT = "1"
_COLUMNS = ("item", "control", "label", "action", "author", "at", "note", "votes", "format")
_RULE, _WITHDRAW = "rule", "withdraw"
#: Rulings that follow each other share a sync.
_SYNC_IN_SECONDS = 3

NO_ENTRY = -1


class RuledMeanwhileError(InputError):
    """What the lead saw of an item is no longer so."""

    status = HTTPStatus.CONFLICT


class Book(ABC):
    def __init__(self) -> None:
        self.entries: list[KeptRuling] = []
        #: It rises whenever `entries` change.
        self.version = 0
        self._latest: dict[tuple[str, str], int] = {}

    @abstractmethod
    def refresh(self) -> None:
        """Take in what others have added."""

    @abstractmethod
    def _lock(self) -> AbstractContextManager[object]: ...

    @abstractmethod
    def _store(self, entry: KeptRuling) -> None: ...

    def latest(self, control: str, item: str) -> int:
        """The number of the entry that holds, or `NO_ENTRY`."""
        return self._latest.get((control, item), NO_ENTRY)

    def holding(self, control: str) -> Iterator[tuple[int, KeptRuling]]:
        """Each item's latest entry, with its number."""
        numbers = (number for (own, _), number in self._latest.items() if own == control)
        return ((number, self.entries[number]) for number in numbers)

    def before(self, number: int) -> KeptRuling | None:
        """The entry whose place this one took."""
        own = self.entries[number]
        earlier = reversed(self.entries[:number])
        return next(
            (one for one in earlier if (one.control, one.item) == (own.control, own.item)), None
        )

    def add(self, entry: KeptRuling, seen: int | None = None) -> int:
        """Returns its number, once it is stored. `seen` is the `latest` that its author knew of."""
        with self._lock():
            self.refresh()
            latest = self.latest(entry.control, entry.item)
            if seen not in (None, latest):
                other = self.entries[latest] if latest != NO_ENTRY else None
                # A key that was pressed twice.
                if other and vars(other) | {"at": ""} == vars(entry) | {"at": ""}:
                    return latest
                raise RuledMeanwhileError(
                    "Nothing was stored, as this item's ruling has changed meanwhile. Look again."
                )
            self._store(entry)
            self._take([entry])
        return len(self.entries) - 1

    def _take(self, entries: Iterable[KeptRuling]) -> None:
        for entry in entries:
            self._latest[entry.control, entry.item] = len(self.entries)
            self.entries.append(entry)
            self.version += 1


class ProjectBook(Book):
    """`on_first` is run before the project's first ruling is stored."""

    def __init__(
        self, store: Store, project: int, on_first: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__()
        self._database, self._project, self._on_first = store, project, on_first

    def refresh(self) -> None:
        self._take(self._database.rulings.load(self._project, len(self.entries)))

    def _lock(self) -> AbstractContextManager[object]:
        return self._database.rulings.lock(self._project)

    def _store(self, entry: KeptRuling) -> None:
        from lewidi_plugin.store.schedule import Job

        if not self.entries:
            self._on_first()
        self._database.rulings.add(self._project, [entry])
        self._database.schedule.request(Job.SYNC, self._project, time.time() + _SYNC_IN_SECONDS)


class FileBook(Book):
    """A CSV file. A row that names no control is on `usual_control`."""

    def __init__(self, path: Path, usual_control: str) -> None:
        super().__init__()
        self._path, self._usual_control = path, usual_control
        self._read_as: tuple[int, int] | None = None
        self._rows: list[dict[str, str]] = []

    def refresh(self) -> None:
        with naming_the_file(self._path):
            if (stamp := self._stamp()) != self._read_as:
                rows = self._read() if stamp else []
                # A sheet can list items that nobody has decided yet.
                entries = [self._entry(row) for row in rows if _is_filled_in(row)]
                self.entries, self._latest, self._read_as, self._rows = [], {}, stamp, rows
                self.version += 1
                self._take(entries)

    def _stamp(self) -> tuple[int, int] | None:
        found = self._path.stat() if self._path.exists() else None
        return (found.st_size, found.st_mtime_ns) if found and found.st_size else None

    def _lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        if not os.access(self._path.parent, os.W_OK):
            raise InputError(f"{self._path} cannot be written. Check its folder.")
        return FileLock(self._path.with_name(f".{self._path.name}.lock"))

    def _read(self) -> list[dict[str, str]]:
        try:
            table = read_delimited(self._path, DEFAULT_ENCODING, ColumnChoices())
        except UnicodeError:
            raise InputError('it is not UTF-8 text. Save it as "CSV UTF-8".') from None
        table = table.rename(
            columns=lambda name: column_key(name) if column_key(name) in _COLUMNS else name
        )
        roles = ColumnChoices().roles(table.columns)
        if "annotator" in roles or not {"item", "label"} <= roles.keys():
            raise InputError(
                "it is no file of rulings, which has the columns item and label, and no annotator. "
                "Give --rulings a file of its own."
            )
        table = table.rename(columns={roles["item"]: "item", roles["label"]: "label"})
        table["item"] = as_names(table["item"])
        return [
            dict(zip(table.columns, map(as_it_was, row), strict=True)) for row in table.to_numpy()
        ]

    def _entry(self, row: Mapping[str, str]) -> KeptRuling:
        action, label = row.get("action", "").strip().lower() or _RULE, row["label"].strip()
        if row.get("format", "").strip() not in ("", FILE_FORMAT):
            raise InputError("it is a newer lewidi's. Upgrade lewidi.")
        if action not in (_RULE, _WITHDRAW) or not row["item"] or (action == _RULE and not label):
            raise InputError(
                f"the row on the item {listing([row['item']])} needs an item, and a label or the "
                f"action `{_WITHDRAW}`. Correct it."
            )
        answer: object = label
        if label.startswith(("[", "{", '"')):
            with suppress(ValueError, RecursionError):
                answer = json.loads(label)
        return KeptRuling(
            control=row.get("control", "").strip() or self._usual_control,
            item=row["item"],
            answer=None if action == _WITHDRAW else answer,
            author=row.get("author", "").strip() or LEAD,
            **{name: row.get(name, "").strip() for name in ("at", "note", "votes")},
        )

    def _store(self, entry: KeptRuling) -> None:
        """A file that someone has saved in another form is first put into ours, with all its
        rows."""
        self._rows.append(_row(entry))
        self._read_as = None
        columns = list(dict.fromkeys([*_COLUMNS, *self._rows[0]]))
        header = _lines([dict(zip(columns, columns, strict=True))], columns)
        with naming_the_file(self._path):
            if _is_in_our_form(self._path, header):
                _write_through(self._path, "ab", _lines(self._rows[-1:], columns))
            else:
                whole = self._path.with_name(f".{self._path.name}.new")
                _write_through(whole, "wb", header + _lines(self._rows, columns))
                whole.replace(self._path.resolve())
            self._read_as = self._stamp()


def as_csv(entries: Iterable[KeptRuling]) -> bytes:
    """As a `FileBook` reads it."""
    return _lines([dict(zip(_COLUMNS, _COLUMNS, strict=True)), *map(_row, entries)], _COLUMNS)


def _is_filled_in(row: Mapping[str, str]) -> bool:
    return bool(row["label"].strip() or row.get("action", "").strip())


def _row(entry: KeptRuling) -> dict[str, str]:
    label = entry.answer
    if label is not None and (not isinstance(label, str) or label.startswith(("[", "{", '"'))):
        label = json.dumps(label, ensure_ascii=False)
    action = _WITHDRAW if label is None else _RULE
    written = vars(entry) | {"label": label or "", "action": action, "format": FILE_FORMAT}
    return {name: written[name] for name in _COLUMNS}


def _lines(rows: Iterable[Mapping[str, str]], columns: Sequence[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(
        [without_formula(row.get(name, "")) for name in columns] for row in rows
    )
    return text.getvalue().encode(errors="replace")


def _is_in_our_form(path: Path, header: bytes) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as file:
        if file.readline() == header:
            file.seek(-1, os.SEEK_END)
            return file.read() == b"\n"
    return False


def _write_through(path: Path, mode: str, content: bytes) -> None:
    with path.open(mode) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
