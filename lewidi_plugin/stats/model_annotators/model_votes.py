"""A model annotator's answers, and how they compare with people's votes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from lewidi_plugin.data.arrays import Floats, Ints, Mask
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate

NO_SHARED_ITEM = "the model has labelled none of their items"


@dataclass(frozen=True)
class ModelAgreement:
    #: How many of their votes are on items that the model labelled.
    votes: int
    #: The share of those that are the model's answer.
    pairwise: Estimate
    cohen_kappa: Estimate

    @property
    def strength(self) -> Estimate:
        """The figure by which people are compared."""
        return self.cohen_kappa


@dataclass(frozen=True, kw_only=True)
class ModelVotes(ABC):
    """They stand beside the votes, and count in none of their figures."""

    #: What `ModelAgreement.strength` is called.
    measure: ClassVar[str]

    #: How often a chat model refused, or answered with none of the labels.
    no_vote: int = 0

    @property
    @abstractmethod
    def is_given(self) -> Mask:
        """For each item, whether it has answered."""

    @abstractmethod
    def name_on(self, item: int) -> str:
        """Its answer in a few words."""

    @abstractmethod
    def unused(self, votes: Votes) -> Mask:
        """The items on which it gave a label that no person used."""

    def is_foreign(self, votes: Votes) -> bool:
        """Whether its answers are all those of another control."""
        return bool(self.unused(votes)[self.is_given].all())

    @abstractmethod
    def agreement(
        self, votes: Votes, voice: Ints, voices: int, bootstrap: Bootstrap
    ) -> list[ModelAgreement]:
        """With each voice, which is a person or a group. `voice` says whose each vote is, or -1."""

    @abstractmethod
    def leads(self, votes: Votes) -> tuple[Ints, Floats]:
        """For each vote that can be tested: its author, and by how much the model is nearer to the
        other votes on the item."""

    @abstractmethod
    def sides(self, votes: Votes) -> tuple[int, dict[str, Mask]]:
        """On how many items the groups differ, and for each group on which of those it is
        backed."""
