"""How a kind's results are written for programs: as rows, in a data set and on a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.kinds.analysis import Analysis, ItemResult

#: The columns of the label table that are filled in the same way for every kind.
ITEM_COLUMNS = {"item": pa.string(), "control": pa.string(), "scheme": pa.string()}
STATE_COLUMNS = {"votes": pa.int64(), "finished": pa.bool_()}
CERTAINTY_COLUMN = "certainty"
#: Further ones: the groups whose label is predicted, and the prefix of each label's share.
IMPUTED_COLUMN = "imputed"
PROBABILITY = "p_"
#: The columns of a data set that are read back besides the votes.
RULING_COLUMN = "ruling"
CHECK_COLUMN = "check_answer"
PRETRAINED_COLUMN = "pretrained_label"
#: Of the numbers in the Data Manager's columns.
COLUMN_DECIMALS = 2

AnalysisT = TypeVar("AnalysisT", bound=Analysis)


@dataclass(frozen=True)
class Column:
    """Most cells repeat others, so each different value is worked out and formatted only once."""

    values: Sequence[Any]
    #: Each row's place in `values`.
    places: Ints

    @classmethod
    def of(cls, array: NDArray[Any], as_value: Callable[[Any], object] | None = None) -> "Column":
        """From a number, or a row of numbers, for each cell."""
        rows = np.ascontiguousarray(array.reshape(len(array), -1))
        as_bytes = rows.view(f"V{rows[0].nbytes}").ravel() if rows.size else np.zeros(len(rows))
        _, first, places = np.unique(as_bytes, return_index=True, return_inverse=True)
        different = array[first]
        return cls(list(map(as_value, different)) if as_value else different.tolist(), places)

    @classmethod
    def listing(cls, values: Sequence[Any]) -> "Column":
        return cls(values, np.arange(len(values)))

    def map(self, function: Callable[[Any], object]) -> "Column":
        return Column([function(value) for value in self.values], self.places)

    def cells(self) -> list[Any]:
        return [self.values[place] for place in self.places.tolist()]


#: Some rows of the label table, by column.
Rows = dict[str, Column]


@dataclass(frozen=True)
class Tabulation(ABC, Generic[AnalysisT]):
    #: Those of the label table, in their order.
    columns: ClassVar[Mapping[str, pa.DataType]]
    #: In a data set: where its files are, the column of the votes, and the hub's name of the task.
    folder: ClassVar[str]
    votes_column: ClassVar[str]
    task_category: ClassVar[str]
    #: The Data Manager's columns, without their prefix.
    task_column_names: ClassVar[tuple[str, ...]]

    analysis: AnalysisT

    def further_columns(self, schemes: Collection[str]) -> dict[str, pa.DataType]:
        """Those of the label table that depend on the options or on the declared labels."""
        return {}

    @abstractmethod
    def rows(self, scheme: str, items: Ints, wanted: Collection[str]) -> tuple[Ints, Rows]:
        """At least one for each item. Before them comes each row's item."""

    @abstractmethod
    def votes_array(self) -> pa.Array:
        """Each vote, in a form that the kind can `read`."""

    @abstractmethod
    def dataset_columns(self) -> dict[str, pa.Array]:
        """The results for each item, and any ruling and right answer."""

    def described(self) -> dict[str, Any]:
        """What the manifest says of the control besides its labels and files."""
        return {}

    def write_beside(self, parquet_file: Path) -> None:
        """A split in further formats."""

    def for_task(self, item: ItemResult) -> dict[str, Any]:
        """What stands on a task besides what every kind has. It names no group and no person."""
        return {}

    @abstractmethod
    def ballots(self, item: int) -> str:
        """A text that changes when any of the item's votes does, or its ruling."""

    @classmethod
    @abstractmethod
    def task_columns(cls, result: Mapping[str, Any]) -> dict[str, str | float]:
        """From what stands on a task, by the main one of its schemes."""

    @classmethod
    @abstractmethod
    def in_words(cls, result: Mapping[str, Any]) -> str:
        """What stands on a task, for a preview."""

    @property
    def contention_is_entropy(self) -> bool:
        """Whether a column of its own says already how contested a task is."""
        return False


def decoded_array(codes: Ints, values: Sequence[object], kind: pa.DataType) -> pa.Array:
    return pa.array([None if code == MISSING else values[code] for code in codes], kind)
