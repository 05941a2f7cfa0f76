"""Finds a control's items: by a filter, by id, and the next one that is unsettled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from lewidi_plugin.data.arrays import Ints, Mask
from lewidi_plugin.data.fields import FieldValues
from lewidi_plugin.data.names import comparable
from lewidi_plugin.data.texts import encodable
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.telling import Telling
from lewidi_plugin.outputs.pages.replies import NoSuchPageError, Query
from lewidi_plugin.stats.aggregation.schemes import MAJORITY_SCHEME

#: How many selections are kept, so that turning their pages filters nothing again.
KEPT_SELECTIONS = 32


class TextSearch:
    """Letter case, spacing and Unicode form make no difference."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = pa.array([_plain(text) for text in texts], pa.large_string())
        words_by_text = pc.split_pattern(self._texts, " ")
        words = pc.dictionary_encode(pc.list_flatten(words_by_text))
        self._words = words.dictionary
        places = (words.indices.to_numpy(), pc.list_parent_indices(words_by_text).to_numpy())
        #: Different words × texts.
        self._occurs = sparse.csr_array(
            (np.ones(len(words), dtype=bool), places), (len(self._words), len(texts))
        )

    def containing(self, phrase: str) -> Mask:
        phrase = _plain(phrase)
        longest = max(phrase.split(" "), key=len)
        words = np.flatnonzero(pc.match_substring(self._words, longest))
        found = np.zeros(len(self._texts), dtype=bool)
        found[self._occurs[words].indices] = True
        if phrase != longest:
            found[found] = pc.match_substring(self._texts.filter(found), phrase)
        return found


def _plain(text: str) -> str:
    return comparable(encodable(text))


@dataclass(frozen=True)
class State:
    title: str
    items: Callable[[Votes], Mask]


def _stale(votes: Votes) -> Mask:
    return votes.rulings.is_stale if votes.rulings else np.zeros(len(votes.items), dtype=bool)


STATES = {
    "unsettled": State("Not settled", lambda votes: votes.is_unsettled),
    "settled": State(
        "Settled: unanimous or ruled", lambda votes: votes.closed & ~votes.is_unsettled
    ),
    "ruled": State("With a ruling", lambda votes: votes.is_ruled),
    "stale": State("With a stale ruling", _stale),
    "open": State("Still open for votes", lambda votes: ~votes.closed),
}


@dataclass(frozen=True)
class ItemFilter:
    """The parameters of the page of items. An item must meet all that are not empty."""

    state: str = ""
    #: A group, and the scheme that overrules it: the majority vote, unless one is named.
    overruled: str = ""
    scheme: str = ""
    #: Labels that the item's votes must include.
    label: str = ""
    other_label: str = ""
    #: Someone who voted on it, and whether nobody else gave their label.
    annotator: str = ""
    alone: str = ""
    field: str = ""
    value: str = ""
    #: A part of its text, or its id.
    text: str = ""
    #: Those of the kind's own `group_filters`, each with its group.
    of_the_kind: tuple[tuple[str, str], ...] = ()

    @property
    def query(self) -> dict[str, str]:
        common = {name: value for name, value in vars(self).items() if isinstance(value, str)}
        return {name: value for name, value in (*common.items(), *self.of_the_kind) if value}


class ItemIndex:
    def __init__(self, telling: Telling[Analysis]) -> None:
        self._analysis = analysis = telling.analysis
        self.group_filters = telling.group_filters()
        self._votes = analysis.votes
        self._order = analysis.most_contested_first()
        self._place_of = {item: place for place, item in enumerate(self._votes.items)}
        self.values_of = lru_cache(KEPT_SELECTIONS)(lambda field: FieldValues(self._votes, field))
        self.select = lru_cache(KEPT_SELECTIONS)(self._select)

    def __contains__(self, item: object) -> bool:
        return item in self._place_of

    def filter_in(self, query: Query) -> ItemFilter:
        common = (part.name for part in fields(ItemFilter) if isinstance(part.default, str))
        own = tuple((key, query[key]) for key in self.group_filters if query.get(key))
        return ItemFilter(**{name: query.get(name, "") for name in common}, of_the_kind=own)

    def find(self, item: str) -> int:
        if item not in self._place_of:
            raise NoSuchPageError(
                f"No item with a vote has the id {listing([item])}. Look for it under Items."
            )
        return self._place_of[item]

    def next_unsettled(self, item: int) -> int | None:
        """The next less contested one, and after the last, the first."""
        turns = self._unsettled_turns
        if not len(turns):
            return None
        following = np.searchsorted(turns, self._turn_of[item], side="right") % len(turns)
        found = int(self._order[turns[following]])
        return None if found == item else found

    @cached_property
    def _turn_of(self) -> Ints:
        return np.argsort(self._order)

    @cached_property
    def _unsettled_turns(self) -> Ints:
        return np.flatnonzero(self._votes.is_unsettled[self._order])

    def _select(self, wanted: ItemFilter) -> Ints:
        """The most contested first."""
        chosen = np.ones(len(self._order), dtype=bool)
        for condition in self._conditions(wanted):
            chosen &= condition
        return self._order[chosen[self._order]]

    def _conditions(self, wanted: ItemFilter) -> Iterator[Mask]:
        analysis, votes = self._analysis, self._votes
        if wanted.state:
            _place(wanted.state, list(STATES), "state")
            yield STATES[wanted.state].items(votes)
        if wanted.overruled:
            scheme = wanted.scheme or MAJORITY_SCHEME
            _place(wanted.overruled, list(analysis.groups), "group")
            _place(scheme, list(analysis.shown_schemes), "scheme")
            yield analysis.overruled(wanted.overruled, scheme)
        for key, group in wanted.of_the_kind:
            _place(group, list(analysis.groups), "group")
            yield self.group_filters[key].items(group)
        for label in filter(None, (wanted.label, wanted.other_label)):
            yield analysis.with_label(_place(label, analysis.labels, "label"))
        if wanted.annotator:
            person = _place(wanted.annotator, votes.annotators, "annotator")
            voted_on = np.bincount(
                votes.item[votes.annotator == person], minlength=len(votes.items)
            )
            yield analysis.stands_alone(person) if wanted.alone else voted_on > 0
        if wanted.value and not wanted.field:
            raise InputError("Choose the data field that should have this value.")
        if wanted.field and wanted.value:
            yield self.values_of(wanted.field).items_with(wanted.value)
        if wanted.text.strip():
            yield self._with_text(wanted.text)

    def _with_text(self, text: str) -> Mask:
        found = self._search.containing(text)
        if text.strip() in self._place_of:
            found[self._place_of[text.strip()]] = True
        return found

    @cached_property
    def _search(self) -> TextSearch:
        return TextSearch(self._votes.text)


def _place(name: str, names: Sequence[str], kind: str) -> int:
    if name not in names:
        raise InputError(f"There is no {kind} {listing([name])}. There are: {listing(names)}.")
    return names.index(name)
