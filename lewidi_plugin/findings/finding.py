"""What a finding is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar, Generic, TypeVar, cast

from lewidi_plugin.errors import InputError
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.telling import Telling
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.telling.blocks import Block, Paragraph, with_code

#: Why a control has no shares of labels.
NO_COUNTED_LABELS = "these answers have no labels that recur from item to item"

Result = TypeVar("Result")
Records = Mapping[str, object] | Sequence[object]


class NotApplicableError(InputError):
    """Nothing is wrong with the setting, but this control cannot have what it asks for."""


class Finding(ABC, Generic[Result]):
    """One control's. It has a result, or a reason why not, or nothing if nobody asked for it."""

    #: The setting that asks for it, if one does.
    setting: ClassVar[str | None] = None
    #: Where its result stands in the control's JSON, beside the keys of the analysis.
    key: ClassVar[str | None] = None
    #: Whether every control has it. Of several, the terminal then gives only an overview.
    is_routine: ClassVar[bool] = False
    #: Whether the terminal tells it at all.
    is_brief: ClassVar[bool] = True
    #: The question under which the report and the overview open with its `answer`.
    question: ClassVar[str | None] = None
    #: The page that shows it in detail. The overview's name is empty.
    page: ClassVar[str | None] = ""
    #: Its data frames by name, each with what its rows are, unless they are only numbered.
    tables: ClassVar[Mapping[str, str | None]] = {}
    #: The columns of those whose rows are about single items, and which can be empty.
    columns: ClassVar[Mapping[str, Sequence[str]]] = {}
    #: For a caller who wants one of them, where there is no result.
    asked_for_by: ClassVar[str] = "It needs votes."

    def __init__(self, control: ControlStudy) -> None:
        self.control = control

    @abstractmethod
    def compute(self) -> Result | None:
        """The control has votes. An `InputError` says why there can be no result."""

    def answer(self, result: Result) -> list[str]:
        """Sentences. One that draws a conclusion is a `Claim`."""
        return []

    def in_brief(self, result: Result) -> list[Block]:
        """For the terminal."""
        return [Paragraph(sentence) for sentence in self.answer(result)]

    def in_detail(self, result: Result) -> list[Block]:
        """For the report and its page."""
        return []

    def records(self, result: Result, table: str, scheme: str | None) -> Records:
        """The rows of one of its `tables`, by name or in order."""
        return cast(Records, result if isinstance(result, Mapping | list) else [result])

    def invitation(self) -> list[Block]:
        """For its page, if nobody asked for it: how to."""
        return []

    @property
    def analysis(self) -> Analysis:
        return self.control.analysis

    @property
    def telling(self) -> Telling[Analysis]:
        return self.control.telling

    @property
    def is_asked_for(self) -> bool:
        """Whether a setting may have asked for it, so that a refusal must be told."""
        return self.setting is not None

    @property
    def result(self) -> Result | None:
        return None if isinstance(self._outcome, InputError) else self._outcome

    @property
    def refusal(self) -> InputError | None:
        return self._outcome if isinstance(self._outcome, InputError) else None

    @property
    def why_not(self) -> str:
        return f"The setting `{self.setting}` is not applied. {self.refusal}"

    def on_its_page(self) -> list[Block]:
        if self.result is not None:
            return self.in_detail(self.result)
        return [with_code(self.why_not, "alert")] if self.refusal else self.invitation()

    @cached_property
    def _outcome(self) -> Result | InputError | None:
        try:
            return self.compute() if len(self.control.counted) else None
        except InputError as error:
            if self.setting is None:
                raise
            return error


class RoutineFinding(Finding[Analysis]):
    """One that tells a part of the analysis."""

    is_routine = True

    def compute(self) -> Analysis | None:
        return self.analysis
