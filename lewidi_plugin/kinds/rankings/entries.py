"""The entries of a ranked list, as the texts of systems."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import combinations
from typing import Any

from lewidi_plugin.data.names import as_name
from lewidi_plugin.data.texts import field_text
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.kinds.composite.votes import answers_given
from lewidi_plugin.kinds.lineup import Duel, Entrant, Lineup
from lewidi_plugin.kinds.rankings.control import Ranking
from lewidi_plugin.settings import Settings

_ID = "id"
#: Where Label Studio's List finds an entry's text.
_TEXT_KEYS = ("body", "html", "title")


class Entries(Lineup):
    def __init__(self, votes: Votes, settings: Settings) -> None:
        if settings.systems[1:]:
            raise InputError("Give --systems one key of the entries, such as id, for a ranking.")
        self._key, self._votes = next(iter(settings.systems), _ID), votes
        self._answers: list[Ranking] = answers_given(votes)
        ranked = self._answers[0].places.keys()
        self.fields = tuple(
            str(name) for name, cell in votes.data.iloc[0].items() if ranked <= _by_id(cell).keys()
        )[:1]
        self._lists = [_by_id(cell) for name in self.fields for cell in votes.data[name]]
        keys = {key for own in self._lists for entry in own.values() for key in entry} | {_ID}
        if self._key not in keys:
            raise InputError(
                f"No entry has the key {self._key!r}. Use one of {listing(sorted(keys))}."
            )

    def entrants(self, item: int) -> dict[str, Entrant]:
        known = self._lists[item] if self._lists else {}
        ids = self._answers[self._votes.starts[item]].places
        return {one: self._entrant(known.get(one, {_ID: one})) for one in ids}

    def duels(self, answer: Ranking, item: int) -> Iterator[Duel]:
        for (one, its), (other, theirs) in combinations(answer.places.items(), 2):
            yield Duel(
                one, other, 0.5 if its == theirs else float(its < theirs), 2 / len(answer.places)
            )

    def _entrant(self, entry: Mapping[str, Any]) -> Entrant:
        texts = (field_text(entry.get(key)) for key in _TEXT_KEYS)
        return Entrant(field_text(entry.get(self._key)).strip(), next(filter(None, texts), ""))


def _by_id(cell: object) -> dict[str, Mapping[str, Any]]:
    """An exported folder holds a list as JSON."""
    if isinstance(cell, str) and cell.startswith("[{"):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    entries = cell if isinstance(cell, list) else []
    return {as_name(one.get(_ID)): one for one in entries if isinstance(one, dict)}
