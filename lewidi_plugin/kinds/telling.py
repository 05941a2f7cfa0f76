"""How a kind's answers and figures are shown to people. The findings put the parts together."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from markupsafe import escape

from lewidi_plugin.data.arrays import Mask
from lewidi_plugin.kinds.tabulation import AnalysisT
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.telling.blocks import Block, Drawn, Inline, Paragraph, Styled, chip, strong
from lewidi_plugin.telling.wording import Term, number, short

Key = TypeVar("Key")

_LISTED_VOTERS = 30


@dataclass(frozen=True)
class GroupFilter:
    """A further filter on the page of items, which takes a group."""

    title: str
    #: Before the number of its items, on the page of groups.
    sentence: str
    items: Callable[[str], Mask]
    #: From the group, an item and about how many characters, what the list shows of its text.
    text: Callable[[str, int, int], Drawn]


@dataclass(frozen=True)
class Offer:
    """An answer that the lead can rule for."""

    #: What a form and `--label` call it.
    name: str
    shown: Inline
    #: As the kind writes it.
    answer: Any


@dataclass(frozen=True)
class Telling(ABC, Generic[AnalysisT]):
    #: One answer, as in "too much for one label to stand for an item".
    noun: ClassVar[str]
    #: The measures of agreement by their keys, and the one that is quoted beside α.
    all_measures: ClassVar[Mapping[str, Term]]
    plain_measure: ClassVar[str]
    #: What α is measured on, if not on whole answers, as in " on each word".
    alpha_unit: ClassVar[str] = ""
    #: What a breakdown shows of each value, as in "share of the labels".
    share_meaning: ClassVar[str]
    #: Whole sentences: what the table of annotators shows, when a scheme overrules a group, and
    #: how the contested items were chosen.
    about_people: ClassVar[str]
    about_overruling: ClassVar[str]
    #: Parts of sentences: when a person stands alone, and how an adjudicator gives an answer.
    standing_alone: ClassVar[str]
    how_to_answer: ClassVar[str]

    analysis: AnalysisT
    #: Whether the pages can get the files that were uploaded to Label Studio.
    has_uploads: bool = False

    @property
    def measures(self) -> dict[str, Term]:
        return {
            key: term for key, term in self.all_measures.items() if key in self.analysis.agreement
        }

    @property
    @abstractmethod
    def sort(self) -> str:
        """In a word or two, as in "nominal"."""

    @property
    @abstractmethod
    def labels(self) -> list[str]:
        """Those that tables show: at most `MAX_SHOWN_ROWS`, the most frequent."""

    @property
    @abstractmethod
    def about_contention(self) -> str: ...

    # Agreement.

    @abstractmethod
    def plain_agreement(self) -> str:
        """A sentence with a figure that needs no statistics."""

    def beside_alpha(self) -> str:
        """What follows α in a project's description, where there is little room."""
        title = self.measures[self.plain_measure].title
        return f", {title} {number(self.analysis.agreement[self.plain_measure])}"

    @abstractmethod
    def agreement_in_brief(self) -> list[Block]: ...

    @abstractmethod
    def agreement_in_detail(self) -> list[Block]:
        """What follows the table of the measures."""

    def differences(self) -> list[str]:
        """Sentences on the ways in which people differ."""
        return []

    @abstractmethod
    def what_may_be_unclear(self) -> str:
        """As in "it is unclear what to mark"."""

    # People and groups.

    @abstractmethod
    def person_cells(self, name: str, in_brief: bool) -> dict[str, Inline]:
        """By heading, their figures in the table of annotators."""

    @property
    def agreement_heading(self) -> str:
        """Among `person_cells`, that of `person_agreement`."""
        return "Agreement with colleagues"

    @abstractmethod
    def person_agreement(self, name: str) -> Estimate:
        """With their colleagues, by the one measure that people are sorted by."""

    def leanings(self) -> list[str]:
        """Claims on who answers in a way of their own."""
        return []

    def label_rates(self, votes: Mask | None = None) -> Inline:
        """How often these votes, or all, give each label."""
        return ""

    def person_notes(self, name: str) -> list[str]:
        return []

    @abstractmethod
    def people_plot(self, description: str) -> Block: ...

    @abstractmethod
    def person_figures(self, name: str) -> list[tuple[str, Inline]]:
        """For the top of their page."""

    @abstractmethod
    def person_in_detail(self, name: str) -> list[Block]: ...

    @abstractmethod
    def group_cells(self, name: str) -> dict[str, Inline]:
        """By heading, a group's figures besides its coverage and α."""

    @abstractmethod
    def between_groups(self, pair: int) -> tuple[str, str]:
        """Of one of `group_pairs`: a few words, and whole sentences."""

    def groups_in_detail(self) -> list[Block]:
        return []

    def about_groups(self) -> list[str]:
        """Sentences on what sets a group apart."""
        return []

    def group_filters(self) -> dict[str, GroupFilter]:
        """By the parameter of the page of items."""
        return {}

    # One item.

    def text(self, item: int, most: int | None = None) -> Drawn:
        """With the votes drawn in, where they can be. `most` is about how many characters."""
        return plain_text(self.analysis.votes.text[item], most)

    @abstractmethod
    def vote_name(self, vote: int) -> str:
        """In words."""

    def votes_on(self, item: int) -> Inline:
        """For a list of items: each answer, with who gave it."""
        voters = self._voters(item, self.vote_name)
        return tuple(chip(strong(name), given_by(people)) for name, people in voters.items())

    def _voters(self, item: int, key: Callable[[int], Key]) -> dict[Key, list[str]]:
        """The most frequent first."""
        votes, voters = self.analysis.votes, defaultdict(list)
        for vote in range(votes.starts[item], votes.starts[item + 1]):
            voters[key(vote)].append(votes.voter(vote) or "a deleted user")
        return dict(sorted(voters.items(), key=lambda entry: -len(entry[1])))

    @abstractmethod
    def vote(self, vote: int) -> Inline: ...

    @abstractmethod
    def ruling_name(self, item: int) -> str: ...

    def ruling(self, item: int) -> Inline:
        return self.ruling_name(item)

    @abstractmethod
    def merged(self, scheme: str, item: int) -> tuple[Inline, Inline]:
        """The hard and the soft answer."""

    def about_text(self) -> str | None:
        """What `text` shows of the votes."""
        return None

    # Rulings.

    @property
    def takes_ticks(self) -> bool:
        """Whether a ruling is any number of the offers."""
        return False

    @abstractmethod
    def offers(self, item: int) -> list[Offer]: ...

    @abstractmethod
    def answer_named(self, named: Sequence[str], item: int) -> Any:
        """As the kind writes it. It refuses names that stand for none."""

    @abstractmethod
    def answer_in_words(self, written: Any) -> str: ...

    # A data set.

    @abstractmethod
    def about_columns(self) -> list[Paragraph]:
        """For the readers of its card."""


def given_by(people: Sequence[str]) -> Inline:
    """What follows an answer, as in " ×2: ana, ben"."""
    names = [part for name in people[:_LISTED_VOTERS] for part in (", ", Styled(name, "name"))]
    more = len(people) - _LISTED_VOTERS
    return (f" ×{len(people)}: ", *names[1:], f" and {more:,} more" if more > 0 else "")


def plain_text(text: str, most: int | None = None) -> Drawn:
    return Drawn(escape(text if most is None else short(text, most)), text)
