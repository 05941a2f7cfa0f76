"""`Spans`: one span control's votes, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Ints, Mask
from lewidi_plugin.data.labels import MAX_LABELS
from lewidi_plugin.data.limits import MAX_TEXT_CHARACTERS
from lewidi_plugin.data.markings import Marking, Span
from lewidi_plugin.data.names import Spelling, natural_order
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution, InputError, counted, listing

#: The column of `Votes.details` that holds each vote's `Marking`.
MARKING = "marking"
#: The labels of the votes on a span control: whether a vote is the first of its item's different
#: sets of spans. That tells which items are unanimous, and no more.
VOTE_KINDS = ("first", "other")


@dataclass(frozen=True, eq=False, repr=False)
class Spans:
    #: Who voted on what and when, with the items' texts, the team and the rulings' authors.
    votes: Votes
    labels: tuple[str, ...]
    #: Whether a config or the user gave the labels. Otherwise they are those seen.
    declared: bool
    #: Each vote's spans, and by item those of its ruling.
    of_vote: Sequence[tuple[Span, ...]]
    of_ruling: Mapping[int, tuple[Span, ...]]
    #: How many spans were moved to where their own text is.
    repaired: int

    @classmethod
    def of(cls, votes: Votes, labels: Sequence[str] | None, renamed: Mapping[str, str]) -> Self:
        """From votes whose details hold their markings."""
        given: list[Marking] = votes.details[MARKING].tolist()
        texts = [given[first].text for first in votes.starts[:-1].tolist()]
        if max(map(len, texts), default=0) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"A text has more than {MAX_TEXT_CHARACTERS:,} characters. Shorten it."
            )
        items = votes.item.tolist()
        if votes.rulings:
            given += votes.rulings.details[MARKING].tolist()
            items += votes.rulings.details.index.tolist()
        markings = [one.moved_to(texts[item]) for one, item in zip(given, items, strict=True)]

        seen = {span.label for marking in markings for span in marking.spans}
        names = tuple(labels or natural_order(renamed.get(label, label) for label in seen))
        if len(names) > MAX_LABELS:
            raise InputError(f"There are more than {MAX_LABELS:,} different labels on spans.")
        spelling = Spelling(names)
        codes = {label: spelling.code(renamed.get(label, label)) for label in seen}
        name_of = {label: names[code] for label, code in codes.items() if code != MISSING}
        spans = [_relabelled(marking.spans, name_of) for marking in markings]

        unknown = [
            renamed.get(span.label, span.label)
            for marking in markings
            for span in marking.spans
            if span.label not in name_of
        ]
        repaired = sum(marking.repaired for marking in markings)
        misplaced = sum(marking.misplaced for marking in markings)
        ignored = {"misplaced_spans": misplaced, "spans_with_unknown_label": len(unknown)}
        of_vote = spans[: len(votes)]
        votes = replace(
            votes,
            label=_vote_kinds(votes, of_vote),
            text=texts,
            details=votes.details.drop(columns=MARKING),
            ignored={**votes.ignored, **{why: count for why, count in ignored.items() if count}},
            unknown_labels=tuple(sorted(set(unknown))),
            cautions=(*votes.cautions, *_cautions(repaired, misplaced, unknown)),
        )
        of_ruling = dict(zip(items[len(votes) :], spans[len(votes) :], strict=True))
        return cls(votes, names, bool(labels), of_vote, of_ruling, repaired)

    def __len__(self) -> int:
        return len(self.vote)

    @cached_property
    def _table(self) -> Ints:
        code_of = {label: code for code, label in enumerate(self.labels)}
        rows = [
            (vote, start, end, code_of[label])
            for vote, spans in enumerate(self.of_vote)
            for start, end, label in spans
        ]
        return np.array(rows, dtype=np.int64).reshape(-1, 4).T.copy()

    @property
    def vote(self) -> Ints:
        """This and the next three have an entry for each span of each vote."""
        return np.asarray(self._table[0])

    @property
    def start(self) -> Ints:
        return np.asarray(self._table[1])

    @property
    def end(self) -> Ints:
        return np.asarray(self._table[2])

    @property
    def label(self) -> Ints:
        return np.asarray(self._table[3])

    @cached_property
    def item(self) -> Ints:
        return self.votes.item[self.vote]

    @cached_property
    def text_starts(self) -> Ints:
        """Where each item's text would begin if all stood in one line, a space apart."""
        return np.cumsum([0, *(len(text) + 1 for text in self.votes.text)])

    def having(self, label: str) -> Mask:
        """The votes that have a span of that label."""
        return np.array([any(one.label == label for one in own) for own in self.of_vote], bool)

    def votes_of_group(self, group: str) -> Mask:
        team = self.votes.team
        return np.asarray(team.group_codes[self.votes.annotator] == team.groups.index(group))


def _relabelled(spans: tuple[Span, ...], name_of: Mapping[str, str]) -> tuple[Span, ...]:
    if all(name_of.get(span.label) == span.label for span in spans):
        return spans
    known = {Span(start, end, name_of[label]) for start, end, label in spans if label in name_of}
    return tuple(sorted(known))


def _vote_kinds(votes: Votes, of_vote: Sequence[tuple[Span, ...]]) -> Ints:
    firsts = [min(of_vote[votes.on_item(item)]) for item in range(len(votes.items))]
    differs = [own != firsts[item] for own, item in zip(of_vote, votes.item.tolist(), strict=True)]
    return np.array(differs, dtype=np.int32)


def _cautions(repaired: int, misplaced: int, unknown_labels: Sequence[str]) -> list[Caution]:
    cautions = []
    if repaired:
        message = f"Moved {counted(repaired, 'span')} whose offsets did not fit to its own text."
        cautions.append(Caution("repaired_spans", message))
    if misplaced:
        message = (
            f"Left out {counted(misplaced, 'span')} with no sure place in the text, or of only "
            "white space. If texts were edited after labelling, restore them."
        )
        cautions.append(Caution("misplaced_spans", message))
    if unknown_labels:
        message = (
            f"Left out {counted(len(unknown_labels), 'span')} that the labels do not allow: "
            f"{listing(sorted(set(unknown_labels)))}."
        )
        cautions.append(Caution("unknown_label", message))
    return cautions
