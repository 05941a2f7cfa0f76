"""The page on which a lead settles items, and what its form does."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np

from lewidi_plugin.data.arrays import Ints
from lewidi_plugin.data.rulings import KeptRuling
from lewidi_plugin.errors import InputError
from lewidi_plugin.findings.contested import badges, item_title
from lewidi_plugin.findings.suspects import LikelySlips
from lewidi_plugin.kinds.kept_rulings import votes_digest
from lewidi_plugin.kinds.telling import Offer
from lewidi_plugin.outputs.pages.item_index import ItemIndex
from lewidi_plugin.outputs.pages.item_page import ballots, ruling_told, shown_fields
from lewidi_plugin.outputs.pages.replies import Form, Query
from lewidi_plugin.outputs.pages.review_queue import ReviewQueue
from lewidi_plugin.study.books import NO_ENTRY, Book, RuledMeanwhileError
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.ruling import NO_BOOK, now, ruling_for
from lewidi_plugin.telling.blocks import Inline

#: One for each offer. S skips, U undoes and N opens the note.
KEYS = "1234567890abcdefghijklmopqrtvwxyz"
#: How many steps can be undone.
MAX_TRAIL = 50

#: A step is a ruling by its number in the book, or a skip by its item's place.
_STEP = re.compile(r"[rs][0-9]{1,9}")
#: The parameter `queue` for the items with a suspect vote, in place of the contested ones.
OF_SUSPECTS = "suspects"
_SHOWN_AGAIN = ("id", "queue", "trail", "author", "note")


@dataclass(frozen=True)
class Desk:
    """What the pages need to take rulings, and to show what is ruled on."""

    book: Book | None = None
    #: Who is taken to rule, unless they give a name.
    author: str = ""
    #: Every form carries it. Another site cannot know it.
    form_key: str = ""
    #: From the path of a file that was uploaded to the connected Label Studio to its content.
    upload: Callable[[str], bytes | None] = lambda _: None


NO_DESK = Desk()


class ReviewPage:
    def __init__(self, control: ControlStudy, index: ItemIndex, desk: Desk) -> None:
        self.queue = ReviewQueue(control, index, desk.book)
        self._control, self._index, self._desk = control, index, desk
        self._votes = control.analysis.votes

    def values(self, query: Query) -> dict[str, Any]:
        """For the template."""
        votes, progress, trail = self._votes, self.queue.progress, _trail(query)
        after = self._index.find(query["after"]) if query.get("after") in self._index else None
        item, left = self.queue.following(after), int(progress.is_open.sum())
        if queue := _queue(query):
            item, left = self.queue.following_among(self._with_suspects, after)
        item = self._index.find(query["id"]) if "id" in query else item
        tally = {
            name: (
                int(own.sum()),
                int((progress.is_ruled & (votes.by_group[name].sizes > 0)).sum()),
            )
            for name, own in progress.against.items()
        }
        return {
            "left": left,
            "queue": queue,
            "ruled": int((progress.is_ruled & ~progress.is_open).sum()),
            "tally": tally,
            "last_step": "Undone." if "undone" in query else trail and self._told(trail[-1]),
            "can_undo": bool(trail),
            "note": query.get("note", ""),
            "can_rule": self._desk.book is not None,
            "carried": {"key": self._desk.form_key, "trail": ".".join(trail)} | queue,
            "suspicion": self._suspicion(item) if queue else "",
            "author": query.get("author") or self._desk.author,
            "item": None if item is None else self._about(item, shows_votes="votes" in query),
        }

    def submit(self, form: Form) -> dict[str, str]:
        """Returns the query of the page that follows. A ruling is stored by then."""
        fields = {name: values[-1] for name, values in form.items()}
        trail, action = _trail(fields), fields.get("action", "rule")
        author = fields.get("author", "").strip()
        kept = {"author": author} if author and author != self._desk.author else {}
        kept |= _queue(fields)
        if action == "undo":
            undone = self._undo(trail.pop(), author) if trail else None
            return (
                kept
                | {"trail": ".".join(trail)}
                | ({"id": undone, "undone": "1"} if undone else {})
            )
        item = self._index.find(fields.get("id", ""))
        step = f"s{item}" if action == "skip" else f"r{self._rule(item, form, fields)}"
        steps = [*(one for one in trail if one != step), step][-MAX_TRAIL:]
        return kept | {"after": self._votes.items[item], "trail": ".".join(steps)}

    def after_refusal(self, form: Form) -> dict[str, str]:
        """The query that shows the item which it was about, with the note that was typed."""
        fields = {name: values[-1] for name, values in form.items()}
        query = {name: own for name, own in fields.items() if name in _SHOWN_AGAIN}
        if fields.get("action") == "undo" and (trail := _trail(fields)):
            entry = self._entry(int(trail.pop()[1:]))
            query |= {"trail": ".".join(trail), "note": ""} | ({"id": entry.item} if entry else {})
        return query

    @cached_property
    def _with_suspects(self) -> Ints:
        finding = self._control.finding(LikelySlips)
        return np.array(list(dict.fromkeys(finding.suspects.places if finding.result else ())), int)

    def _suspicion(self, item: int | None) -> Inline:
        finding = self._control.finding(LikelySlips)
        name = None if item is None else self._votes.items[item]
        return finding.told([one for one in finding.result or () if one.item == name])

    def _rule(self, item: int, form: Form, fields: Mapping[str, str]) -> int:
        control, author = self._control, fields.get("author", "").strip() or self._desk.author
        if fields.get("votes") != votes_digest(self._votes, item):
            raise RuledMeanwhileError("Nothing was stored, as the votes have changed. Look again.")
        note, seen = fields.get("note", ""), fields.get("seen", "")
        if fields.get("action") == "withdraw":
            entry = KeptRuling(control.name, self._votes.items[item], None, author, now(), note)
        else:
            named = list(form.get("label", ()))
            if fields.get("other") and "action" in fields:
                named.append(fields["other"])
            entry = ruling_for(control, item, named, author, note)
        return self._book.add(entry, int(seen) if re.fullmatch(r"[0-9]{1,9}", seen) else NO_ENTRY)

    def _undo(self, step: str, author: str) -> str | None:
        """Returns the item that it was about."""
        number = int(step[1:])
        if step[0] == "s":
            return self._votes.items[number] if number < len(self._votes.items) else None
        if (entry := self._entry(number)) is None:
            return None
        book, author = self._book, author or self._desk.author
        earlier = book.before(number) or KeptRuling(entry.control, entry.item, None, author, now())
        latest = book.latest(entry.control, entry.item)
        # An undo has restored it under a new number.
        book.add(earlier, latest if book.entries[latest] == entry else number)
        return entry.item

    @property
    def _book(self) -> Book:
        if self._desk.book is None:
            raise InputError(NO_BOOK)
        return self._desk.book

    def _entry(self, number: int) -> KeptRuling | None:
        entries = self._desk.book.entries if self._desk.book else []
        is_ours = number < len(entries) and entries[number].control == self._control.name
        return entries[number] if is_ours and entries[number].item in self._index else None

    def _told(self, step: str) -> str:
        entry = self._entry(int(step[1:])) if step[0] == "r" else None
        if entry is None:
            return "Skipped."
        title = item_title(self._votes, self._index.find(entry.item))
        if entry.answer is None:
            return f"{title}: the ruling is withdrawn."
        return (
            f"{title}: ruled “{self._control.telling.answer_in_words(entry.answer)}”, and stored."
        )

    def _about(self, item: int, shows_votes: bool) -> dict[str, Any]:
        control, votes, telling = self._control, self._votes, self._control.telling
        book, newer, name = self._desk.book, self.queue.progress.newer, votes.items[item]
        seen = book.latest(control.name, name) if book else NO_ENTRY
        kept = book.entries[seen] if book and seen != NO_ENTRY else None
        ruling = control.analysis.ruling(item)
        if item in newer:
            ruling = _as_told(newer[item], control.analysis.answer_key)
        return {
            "id": name,
            "title": item_title(votes, item),
            "is_hidden": not (votes.closed[item] or shows_votes),
            "badges": "" if ruling or item in newer else badges(telling, item),
            "text": telling.text(item),
            "fields": shown_fields(votes, item),
            "ruling": ruling_told(telling, ruling),
            "ruled_for": ruling and ruling[control.analysis.answer_key],
            "is_stale": bool(ruling and ruling["stale"]),
            "can_withdraw": kept is not None and kept.answer is not None,
            "ballots": ballots(telling, item),
            "offers": _with_keys(telling.offers(item)),
            "takes_ticks": telling.takes_ticks,
            "other_labels": control.analysis.labels if votes.are_labels else (),
            "state": {"id": name, "seen": seen, "votes": votes_digest(votes, item)},
        }


def _with_keys(offers: Sequence[Offer]) -> list[tuple[Offer, str]]:
    """Where the labels are digits, each is its own key."""
    if all(re.fullmatch("[0-9]", one.name) for one in offers):
        return [(one, one.name) for one in offers]
    return list(zip(offers, chain(KEYS, repeat("")), strict=False))


def _as_told(entry: KeptRuling | None, answer_key: str) -> dict[str, Any] | None:
    """As `Analysis.ruling` would give it."""
    if entry is None:
        return None
    return {answer_key: entry.answer, "stale": False, "by": entry.author, "note": entry.note}


def _queue(fields: Query) -> dict[str, str]:
    return {"queue": OF_SUSPECTS} if fields.get("queue") == OF_SUSPECTS else {}


def _trail(fields: Query) -> list[str]:
    return [step for step in fields.get("trail", "").split(".") if _STEP.fullmatch(step)][
        -MAX_TRAIL:
    ]
