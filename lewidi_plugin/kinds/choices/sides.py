"""A choice between two systems' texts: which label means which side, and where the texts are."""

import re
from collections.abc import Iterator, Mapping, Sequence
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

#: By word, the left side's score if a label names that side.
_SCORES = dict.fromkeys(("left", "a", "1", "first"), 1.0) | dict.fromkeys(
    ("right", "b", "2", "second"), 0.0
)
_TIES = {"tie", "tied", "draw", "equal", "equally", "same", "both", "neither", "="}
#: With one of these, the side that a label names may be the loser.
_UNCLEAR = {"worse", "worst", "less", "not", "loses", "bad", "wrong", "<"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|-?\d+|[<>=]")
_TEXT_WORDS = {"answer", "response", "output", "completion", "text", "reply", "summary"}


class Sides(Lineup):
    def __init__(
        self,
        data: pd.DataFrame,
        scores: Mapping[str, float],
        systems: Sequence[str],
        texts: Sequence[str],
    ) -> None:
        self.fields = tuple(systems)
        self._scores = scores
        self._systems, self._texts = (
            [[field_text(cell) for cell in data[field]] for field in own] or [[""] * len(data)] * 2
            for own in (systems, texts)
        )

    def entrants(self, item: int) -> dict[str, Entrant]:
        each = zip(SIDES, self._systems, self._texts, strict=True)
        return {side: Entrant(systems[item].strip(), texts[item]) for side, systems, texts in each}

    def duels(self, answer: Answer) -> Iterator[Duel]:
        if isinstance(answer, str) and answer in self._scores:
            yield Duel(SIDES[0], SIDES[1], self._scores[answer])


def sides_of(votes: Votes, question: Question, settings: Settings) -> Sides | str:
    scores = {label: _score(label, settings.systems) for label in votes.labels}
    unclear = [label for label, score in scores.items() if score is None]
    if votes.label_set.is_multiple or len(unclear) == len(scores):
        return "It is for a choice between left and right. Name that one with --control."
    if unclear:
        return (
            f"It cannot tell which side wins under {listing(unclear)}. Rename each label to left, "
            "right or tie with `renamed_labels`, or leave it out with --labels."
        )
    if len(settings.systems) not in (0, 2):
        raise InputError("Give --systems two fields, LEFT,RIGHT, for a pairwise choice.")
    systems = [required_field(votes.data, name) for name in settings.systems]
    named = settings.pairs[1:] or [one for one in question.compared_fields if one in votes.data]
    texts = [required_field(votes.data, name) for name in named] or side_fields(votes.data, systems)
    if len(texts) == 1:
        raise InputError("Give --pairs three fields, PROMPT,LEFT,RIGHT, for a pairwise choice.")
    known = {label: score for label, score in scores.items() if score is not None}
    return Sides(votes.data, known, systems, texts)


def _score(label: str, systems: Sequence[str]) -> float | None:
    """The left side's. A label can also be called as one of the systems' fields."""
    for field, score in zip(systems, (1.0, 0.0), strict=False):
        if comparable(label) == comparable(field):
            return score
    words = _words(label)
    if _TIES.intersection(words):
        return 0.5
    named = [_SCORES[word] for word in words if word in _SCORES]
    is_clear = (len(set(named)) == 1 or (named and ">" in words)) and _UNCLEAR.isdisjoint(words)
    return named[0] if is_clear else None


def side_fields(data: pd.DataFrame, systems: Sequence[str]) -> list[str]:
    """The only two that are called as texts, and alike but for their side, as in answer1."""
    found = []
    for two in combinations((str(one) for one in data.columns if one not in systems), 2):
        one, other = (set(_words(name)) for name in two)
        sides = [_SCORES.get(word) for own in (one - other, other - one) for word in own]
        if sides in ([1, 0], [0, 1]) and len(one) == len(other) and _TEXT_WORDS & one:
            found.append(list(two if sides[0] else reversed(two)))
    return found[0] if len(found) == 1 else []


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(name)]
