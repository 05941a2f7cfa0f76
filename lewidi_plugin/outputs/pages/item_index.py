"""Finds a control's items: by a filter, and by id."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property, lru_cache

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


def _lacks_a_group(votes: Votes) -> Mask:
    voices = sum(own.sizes > 0 for own in votes.by_group.values())
    return np.broadcast_to(np.less(voices, len(votes.by_group)), len(votes.items))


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
    "predicted": State("Lacks a group's vote", _lacks_a_group),
}
#: The parameter `sort` → what the list says of its order.
ORDERS = {
    "": "open ones first",
    "contested": "the most contested first",
    "certainty": "the least sure first",
    "votes": "the fewest votes first",
    "id": "by id",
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
    #: The label that they gave, and the one that most of their colleagues did.
    gave: str = ""
    colleagues: str = ""
    field: str = ""
    value: str = ""
    #: A part of its text, or its id.
    text: str = ""
    sort: str = ""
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
        self._place_of = {item: place for place, item in enumerate(self._votes.items)}
        self.values_of = lru_cache(KEPT_SELECTIONS)(
            lambda field: FieldValues(self._votes.data, field)
        )
        self._ordered = cache(self._in_order)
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

    @cached_property
    def most_pressing_first(self) -> Ints:
        return self._analysis.most_pressing_first()

    def _in_order(self, sort: str) -> Ints:
        votes, pressing = self._votes, self.most_pressing_first
        _place(sort, list(ORDERS), "order")
        if sort == "contested":
            return self._analysis.most_contested_first()
        if sort == "certainty" and (chances := self._analysis.certainty) is not None:
            # The place of an open task says nothing of its votes.
            return np.argsort(np.where(votes.closed, chances, 2), kind="stable")
        if sort:
            return np.argsort(votes.sizes * (sort == "votes"), kind="stable")
        return pressing[np.argsort(~votes.is_unsettled[pressing], kind="stable")]

    def _select(self, wanted: ItemFilter) -> Ints:
        chosen, order = np.ones(len(self._votes.items), dtype=bool), self._ordered(wanted.sort)
        _refuse_half_set(wanted)
        for condition in self._conditions(wanted):
            chosen &= condition
        return order[chosen[order]]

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
            yield from self._of_person(wanted)
        if wanted.field and wanted.value:
            yield self.values_of(wanted.field).items_with(wanted.value)
        if wanted.text.strip():
            yield self._with_text(wanted.text)

    def _of_person(self, wanted: ItemFilter) -> Iterator[Mask]:
        analysis, votes = self._analysis, self._votes
        person = _place(wanted.annotator, votes.annotators, "annotator")
        yield np.bincount(votes.item[votes.annotator == person], minlength=len(votes.items)) > 0
        if wanted.alone:
            yield analysis.stands_alone(person)
        if wanted.gave:
            labels = (
                _place(one, analysis.labels, "label") for one in (wanted.gave, wanted.colleagues)
            )
            yield analysis.departs(person, *labels)

    def _with_text(self, text: str) -> Mask:
        found = self._search.containing(text)
        if text.strip() in self._place_of:
            found[self._place_of[text.strip()]] = True
        return found

    @cached_property
    def _search(self) -> TextSearch:
        return TextSearch(self._votes.text)


def _refuse_half_set(wanted: ItemFilter) -> None:
    lacking = {
        "Choose the data field that should have this value.": wanted.value and not wanted.field,
        "Give the value that this field should have, or (none).": wanted.field and not wanted.value,
        "Choose the group that is overruled.": wanted.scheme and not wanted.overruled,
        "Choose the annotator.": (wanted.alone or wanted.gave) and not wanted.annotator,
        "Choose both their label and their colleagues'.": bool(wanted.gave)
        != bool(wanted.colleagues),
    }
    if advice := [sentence for sentence, is_lacking in lacking.items() if is_lacking]:
        raise InputError(" ".join(advice))


def _place(name: str, names: Sequence[str], kind: str) -> int:
    if name not in names:
        raise InputError(f"There is no {kind} {listing([name])}. There are: {listing(names)}.")
    return names.index(name)
