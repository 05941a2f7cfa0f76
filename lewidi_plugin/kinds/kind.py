"""The protocol of a kind of answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar
from xml.etree.ElementTree import Element

import pandas as pd

from lewidi_plugin.data.arrays import Floats, Mask
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import listing
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.control import Control, Fields, Interface
from lewidi_plugin.kinds.lineup import Lineup
from lewidi_plugin.kinds.tabulation import Tabulation
from lewidi_plugin.kinds.telling import Telling
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.agreement.rounds import RoundAgreement
from lewidi_plugin.stats.annotators.attention import Accord
from lewidi_plugin.stats.estimation.estimated import Estimated
from lewidi_plugin.stats.model_annotators import ModelVotes
from lewidi_plugin.stats.planning.plans import CollectionDesign

#: Marks the rows whose answer of none is only the lack of a result.
SILENT = "silent"
#: Marks those whose result is only what the control showed to begin with.
UNTOUCHED = "untouched"


@dataclass(frozen=True)
class Sample:
    """What an export shows of a control, where it comes without its config."""

    name: str
    result_type: str
    #: Some of its results: the task's data, and the value.
    examples: Sequence[tuple[Fields, Fields]]
    #: The data fields that hold words.
    with_words: Sequence[str]
    #: The controls that have results on its regions.
    companions: Sequence[str] = ()


class Kind(ABC):
    """How answers of one kind are read, counted and analysed. An answer is any hashable value."""

    #: In `KIND_NAMES`, and under which its controls stand in the JSON, `task.meta` and a data set.
    name: ClassVar[str]
    key: ClassVar[str]
    #: Each control's tag in lower case, which is also the type of its results → the key under
    #: which a result's value holds the answer, or nothing if other values have that key too.
    tags: ClassVar[Mapping[str, str]]
    #: Whether an answer is made of regions. Otherwise, a control for each region is left out.
    has_regions: ClassVar[bool] = False
    telling: ClassVar[type[Telling[Any]]]
    tabulation: ClassVar[type[Tabulation[Any]]]

    # From a source to answers.

    @abstractmethod
    def control(self, name: str, tag: Element, interface: Interface) -> Control | str:
        """From its tag in a label config. In place of one that cannot be read, what it is."""

    @abstractmethod
    def inferred_control(self, sample: Sample) -> Control | str: ...

    def reading(self, controls: Sequence[Control]) -> str:
        """For the line on how a source was read."""
        return f"{self.name} {listing(control.name for control in controls)}"

    @abstractmethod
    def written(self, answer: Any) -> Any:
        """As JSON can hold it."""

    @abstractmethod
    def read(self, written: Any, text: str) -> Any:
        """The answer that is written so, on an item with this text."""

    @abstractmethod
    def in_field(
        self, cells: "pd.Series[Any]", votes: Votes, new_names: Mapping[str, str]
    ) -> "pd.Series[Any]":
        """By item, the answers in a data field. Labels can be written under the old names."""

    def in_cells(self, cells: "pd.Series[Any]", texts: "pd.Series[Any]") -> "pd.Series[Any] | None":
        """The answers in a table's column, if they cannot be of another kind."""
        return None

    @abstractmethod
    def labels_in(self, answer: Any) -> Iterable[str]: ...

    @abstractmethod
    def renamed(self, new_names: Mapping[str, str], dropped: Collection[str], answer: Any) -> Any:
        """With other names for some labels, and without the dropped ones."""

    def text_of(self, answer: Any) -> str:
        """The item's, for an answer that holds it."""
        return ""

    def with_text_changed(self, change: Callable[[str], str], answer: Any) -> Any:
        """For an answer that holds text. The change keeps the length of `text_of`."""
        return answer

    def own_words(self, answer: Any) -> Iterable[str]:
        """What its author may have typed."""
        return ()

    # From answers to votes.

    @abstractmethod
    def ballots(
        self, rows: pd.DataFrame, question: Question, settings: Settings
    ) -> tuple[pd.DataFrame, Question]:
        """The rows with `label` as it is to be counted and perhaps `SILENT`, and the question to
        count them by. They come with the answers in `label`."""

    @abstractmethod
    def finished_votes(self, votes: Votes, question: Question, settings: Settings) -> Votes:
        """From those that were counted. It refuses labels whose meaning is unclear."""

    @abstractmethod
    def with_checks(self, votes: Votes, right_answers: "pd.Series[Any]") -> tuple[Votes, int]:
        """From answers by item. With the votes comes how many items' answers are unusable."""

    @abstractmethod
    def model_votes(self, votes: Votes, answers: Mapping[str, Any]) -> ModelVotes:
        """A model annotator's, from its answers by item."""

    # From votes to figures.

    @abstractmethod
    def analyse(self, votes: Votes, settings: Settings, from_text: Floats | None) -> Analysis:
        """`from_text` has a text model's soft labels, if there is one."""

    @abstractmethod
    def outvoted(self, votes: Votes) -> Mask:
        """The votes that are further from the others on their item than its typical vote is."""

    @abstractmethod
    def accord(self, votes: Votes) -> Accord:
        """How far each vote agrees with the others of its group on its item, beyond chance."""

    @abstractmethod
    def round_agreement(self, name: str, votes: Votes) -> RoundAgreement: ...

    @abstractmethod
    def estimated(
        self, votes: Votes, collection: CollectionDesign, from_text: Floats | None
    ) -> Estimated:
        """The figures that the items would give with all their votes."""

    def lineup(self, votes: Votes, question: Question, settings: Settings) -> Lineup | str:
        """For a leaderboard. In place of one, why these votes can have none."""
        return "It is for a pairwise choice or a ranking."

    def unusable(self, settings: Settings) -> dict[str, str]:
        """For each setting that is set and cannot apply to this kind, why."""
        return {}
