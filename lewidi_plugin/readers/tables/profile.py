"""What the cells of a table's columns look like, for working out its layout."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lewidi_plugin.data.missing_marks import marks_among
from lewidi_plugin.data.names import as_number, comparable
from lewidi_plugin.data.typed_answers import as_answers
from lewidi_plugin.readers.tables.cells import TICKED, UNTICKED
from lewidi_plugin.readers.tables.column_names import is_identifier

#: A column with more different values, most of them unique, holds no labels.
_FEW_VALUES = 20
#: In a shorter table, a sum can be the same in every row by chance.
_MIN_SUMMED_ROWS = 3
#: Rounded shares add up only roughly.
_SUM_TOLERANCE = 0.02


class TableProfile:
    def __init__(self, table: pd.DataFrame) -> None:
        self._table = table
        self._cells: dict[str, pd.Series[str]] = {}
        self.columns: list[str] = list(table.columns)

    def __len__(self) -> int:
        return len(self._table)

    def cells(self, names: Sequence[str]) -> pd.DataFrame:
        """As text that is equal where two answers are, and NaN for a blank."""
        return pd.DataFrame({name: self._column(name) for name in names})

    def counts(self, name: str) -> Counter[str]:
        """How often each value stands in the column."""
        return Counter(self._column(name).dropna().tolist())

    def all_differ(self, *names: str) -> bool:
        return not self.cells(names).duplicated().any()

    def varies_within(self, name: str, item: str) -> bool:
        return bool(self._column(name).groupby(self._column(item)).nunique().gt(1).any())

    def could_hold_labels(self, name: str) -> bool:
        counts = self.counts(name)
        is_free_text = len(counts) > max(_FEW_VALUES, counts.total() / 2)
        return (
            bool(counts)
            and not is_identifier(name)
            and (self.are_numbers([name]) or not is_free_text)
        )

    def are_numbers(self, names: Sequence[str]) -> bool:
        return all(as_number(value) is not None for name in names for value in self.counts(name))

    def are_ticks(self, names: Sequence[str]) -> bool:
        """Such as 1 and 0, or x and a blank."""
        return all(self.counts(name).keys() <= TICKED | UNTICKED for name in names)

    def are_counts(self, names: Sequence[str]) -> bool:
        """Whole numbers, with zeros or blanks among them."""
        values = {value for name in names for value in self.counts(name)}
        has_none = "0" in values or bool(self.cells(names).isna().any(axis=None))
        return has_none and all(value.isascii() and value.isdigit() for value in values)

    def constant_sum(self, names: Sequence[str]) -> float | None:
        """What the columns add up to, if that is the same in every row although they vary."""
        if len(self) < _MIN_SUMMED_ROWS or not self.are_numbers(names):
            return None
        numbers = self.cells(names).map(as_number, na_action="ignore").astype(float).fillna(0)
        sums = numbers.sum(axis=1)
        if numbers.nunique().eq(1).all() or not np.allclose(
            sums, sums.iloc[0], rtol=_SUM_TOLERANCE
        ):
            return None
        return float(sums.iloc[0])

    def tick_rates(self, names: Sequence[str]) -> list[float]:
        return [float(self._column(name).isin(TICKED).mean()) for name in names]

    def _column(self, name: str) -> "pd.Series[str]":
        # Only on demand, as most long tables leave no doubt.
        if name not in self._cells:
            self._cells[name] = _comparable_cells(self._table[name])
        return self._cells[name]


def _comparable_cells(column: "pd.Series[str]") -> "pd.Series[str]":
    if column.dtype == object:
        column = column.map(lambda cell: "an object" if isinstance(cell, dict) else cell)
    codes, answers = pd.factorize(as_answers(column))
    marks = marks_among([answer for answer in answers if isinstance(answer, str)])
    names = [None if answer in marks else _comparable_answer(answer) for answer in answers]
    spelled = np.array([*names, None], dtype=object)
    return pd.Series(spelled[codes], column.index, dtype="str")


def _comparable_answer(answer: object) -> str:
    if isinstance(answer, frozenset):
        return f"[{', '.join(sorted(map(comparable, answer)))}]"
    number = as_number(str(answer))
    return comparable(str(answer)) if number is None else f"{number:.15g}"
