"""Answers that compare what several systems wrote."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple


class Entrant(NamedTuple):
    """Either is empty where the item does not say."""

    system: str
    text: str


class Duel(NamedTuple):
    """Between two entrants, by their ids."""

    one: str
    other: str
    #: For the first: 1 for a win, and a half for a tie.
    score: float
    #: A ranking's duels are many and depend on each other, so each counts for less.
    weight: float = 1.0


class Lineup(ABC):
    """One control's."""

    #: The data fields that it reads the systems from.
    fields: tuple[str, ...] = ()

    @abstractmethod
    def entrants(self, item: int) -> Mapping[str, Entrant]:
        """By id."""

    @abstractmethod
    def duels(self, answer: Any, item: int) -> Iterable[Duel]: ...

    def reading(self) -> str:
        """How it takes the answers, if that is not plain."""
        return ""
