"""Giving and withdrawing a ruling, for the command, the page and Python alike."""

import getpass
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from lewidi_plugin.data.rulings import LEAD, KeptRuling
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.kinds.kept_rulings import votes_digest
from lewidi_plugin.study.books import NO_ENTRY, Book
from lewidi_plugin.study.control import ControlStudy

MAX_NOTE_CHARACTERS = 2_000
MAX_AUTHOR_CHARACTERS = 200
NO_BOOK = "Rulings on files are kept in a file of their own. Name it with --rulings rulings.csv."


def ruling_for(
    control: ControlStudy, item: int, named: Sequence[str], author: str, note: str = ""
) -> KeptRuling:
    """`named` is a label, the ticks of a multiple choice, or one of the item's offers."""
    if len(note) > MAX_NOTE_CHARACTERS or len(author) > MAX_AUTHOR_CHARACTERS:
        raise InputError(
            f"Keep the note within {MAX_NOTE_CHARACTERS:,} characters, and the name within "
            f"{MAX_AUTHOR_CHARACTERS}."
        )
    votes, answer = control.counted, control.telling.answer_named(named, item)
    digest, author = votes_digest(votes, item), author.strip() or LEAD
    return KeptRuling(control.name, votes.items[item], answer, author, now(), note.strip(), digest)


def rule(
    control: ControlStudy,
    book: Book,
    item: str,
    named: Sequence[str] | None,
    author: str | None,
    note: str,
) -> KeptRuling:
    """Without anything `named`, it withdraws the item's ruling."""
    author, items = author or local_user(), control.counted.items
    if named is None:
        book.refresh()
        latest = book.latest(control.name, item)
        if latest == NO_ENTRY or book.entries[latest].answer is None:
            raise InputError(
                f"lewidi keeps no ruling on item {listing([item])}. One that an adjudicator's "
                "account gave is withdrawn by deleting that annotation or row."
            )
        entry = KeptRuling(control.name, item, None, author, now(), note.strip())
    elif item in items:
        entry = ruling_for(control, items.index(item), named, author, note)
    else:
        raise InputError(f"No item with a vote has the id {listing([item])}. Check --item.")
    book.add(entry)
    return entry


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def local_user() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return LEAD
