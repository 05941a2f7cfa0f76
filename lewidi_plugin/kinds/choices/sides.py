"""A choice between two systems' texts: which label means which side, and where the texts are."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from lewidi_plugin.data.fields import required_field
from lewidi_plugin.data.labels import SIDES, Answer
from lewidi_plugin.data.names import comparable
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.texts import field_text
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.kinds.lineup import Duel, Entrant, Lineup
from lewidi_plugin.settings import Settings

#: The left side's score.
_LEFT, _TIE, _RIGHT = 1.0, 0.5, 0.0
_SCORES = dict.fromkeys(("left", "a", "1", "first"), _LEFT) | dict.fromkeys(
    ("right", "b", "2", "second"), _RIGHT
)
_TIES = {"tie", "tied", "draw", "equal", "equally", "same", "both", "neither", "="}
_TEXT_WORDS = {
    "answer",
    "response",
    "output",
    "completion",
    "text",
    "reply",
    "summary",
    "conversation",
}
#: With any other word, the side that a label names may be the loser, as in "A is more toxic".
_HARMLESS = {
    *_TEXT_WORDS,
    *("model", "system", "assistant", "option", "side", "one", "the", "is", "i", "than", ">"),
    *("better", "best", "wins", "win", "winner", "prefer", "preferred", "more", "helpful"),
    *("much", "slightly", "somewhat", "significantly", "clearly", "strongly"),
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|-?\d+|[<>=]")


@dataclass(frozen=True)
class Sides(Lineup):
    #: For each item, the left and the right.
    pairs: Sequence[tuple[Entrant, Entrant]]
    #: By label. One that is not here names the system that wins.
    scores: Mapping[str, float]
    fields: tuple[str, ...] = ()

    def entrants(self, item: int) -> dict[str, Entrant]:
        return dict(zip(SIDES, self.pairs[item], strict=True))

    def duels(self, answer: Answer, item: int) -> Iterator[Duel]:
        left, right = (comparable(one.system) for one in self.pairs[item])
        if isinstance(answer, str):
            score = self.scores.get(answer, {left: _LEFT, right: _RIGHT}.get(comparable(answer)))
            if score is not None:
                yield Duel(SIDES[0], SIDES[1], score)

    def reading(self) -> str:
        wins = [
            [label for label, own in self.scores.items() if own == side] for side in (_LEFT, _RIGHT)
        ]
        if not self.fields or not any(wins) or wins == [[side] for side in SIDES]:
            return ""
        each = (
            f"{listing(own)} for {field!r}"
            for own, field in zip(wins, self.fields, strict=True)
            if own
        )
        return f"A win is {', and '.join(each)}."


def sides_of(votes: Votes, question: Question, settings: Settings) -> Sides | str:
    not_for_it = "It is for a choice between left and right. Name that one with --control."
    if votes.label_set.is_multiple:
        return not_for_it
    if len(settings.systems) not in (0, 2):
        raise InputError("Give --systems two fields, LEFT,RIGHT, for a pairwise choice.")
    data, systems = votes.data, [required_field(votes.data, name) for name in settings.systems]
    shown = [one for one in question.compared_fields if one in data]
    texts = (
        [required_field(data, name) for name in settings.pairs[1:]]
        or shown
        or side_fields(data, systems)
    )
    if len(texts) == 1:
        raise InputError("Give --pairs three fields, PROMPT,LEFT,RIGHT, for a pairwise choice.")
    # Where the interface shows the second text on the left, the second system is the left one.
    if _order(systems) and _order(systems) != (_order(shown) or 1):
        raise InputError(f"Give the system on the left first: --systems {systems[1]},{systems[0]}.")

    left, right = (
        map(Entrant, map(str.strip, names), own)
        for names, own in zip(_cells(data, systems), _cells(data, texts), strict=True)
    )
    pairs = list(zip(left, right, strict=True))
    scores = {label: _score(label, systems) for label in votes.labels}
    names = {comparable(one.system) for pair in pairs for one in pair}
    winners = [label for label, score in scores.items() if score != _TIE]
    if winners and names.issuperset(map(comparable, winners)):
        return _by_name(votes, pairs, scores, tuple(systems))
    if unclear := [label for label, score in scores.items() if score is None]:
        if len(unclear) == len(scores):
            return not_for_it
        return (
            f"It cannot tell which side wins under {listing(unclear)}. Rename the labels to left, "
            "right and tie with `renamed_labels`. Leave one that is no verdict out of --labels."
        )
    return Sides(
        pairs,
        {label: score for label, score in scores.items() if score is not None},
        tuple(systems),
    )


def _cells(data: pd.DataFrame, fields: Sequence[str]) -> list[list[str]]:
    """Those of the left and of the right field, or empty ones if there are no such fields."""
    return [list(map(field_text, data[one])) for one in fields] or [[""] * len(data)] * 2


def _by_name(
    votes: Votes,
    pairs: Sequence[tuple[Entrant, Entrant]],
    scores: Mapping[str, float | None],
    systems: tuple[str, ...],
) -> Sides | str:
    """Where the labels are the systems' names."""
    sides = Sides(pairs, {label: _TIE for label, score in scores.items() if score == _TIE}, systems)
    for item, code in set(zip(votes.item.tolist(), votes.label.tolist(), strict=True)):
        label = votes.labels[code]
        by_name = next((duel.score for duel in sides.duels(label, item)), None)
        if comparable(label) in _SCORES and by_name != scores[label]:
            return (
                "The labels could be the sides or the systems' names. Give the systems other "
                "names, or rename the labels to left and right with `renamed_labels`."
            )
        if by_name is None and all(one.system for one in pairs[item]):
            return (
                f"A vote on the item {votes.items[item]!r} is for {label!r}, which is on "
                "neither side. Correct it."
            )
    return sides


def _score(label: str, systems: Sequence[str]) -> float | None:
    """The left side's. A label can also be called as one of the systems' fields."""
    for field, score in zip(systems, (_LEFT, _RIGHT), strict=False):
        if comparable(label) == comparable(field):
            return score
    words = _words(label)
    if _TIES.intersection(words):
        return _TIE
    named = [_SCORES[word] for word in words if word in _SCORES]
    is_clear = len(set(named)) == 1 or bool(named and {">", "than"}.intersection(words))
    return named[0] if is_clear and _HARMLESS.issuperset(set(words) - _SCORES.keys()) else None


def side_fields(data: pd.DataFrame, systems: Sequence[str]) -> list[str]:
    """The only two that are called as texts, and alike but for their side, as in answer1."""
    called_so = (
        str(one)
        for one in data.columns
        if one not in systems and _TEXT_WORDS.intersection(_words(str(one)))
    )
    found = [two[:: _order(two)] for two in combinations(called_so, 2) if _order(two)]
    return list(found[0]) if len(found) == 1 else []


def _order(fields: Sequence[str]) -> int:
    """For two names that differ only in their side, 1 if the left comes first, or else −1."""
    if len(fields) != 2:
        return 0
    one, other = (set(_words(name)) for name in fields)
    sides = tuple(_SCORES.get(word) for own in (one - other, other - one) for word in own)
    return ((sides == (_LEFT, _RIGHT)) - (sides == (_RIGHT, _LEFT))) * (len(one) == len(other))


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(name)]
