"""What the cells of a table's columns look like, for working out its layout."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
import scipy

from lewidi_plugin.data.missing_marks import marks_among
from lewidi_plugin.data.names import as_number, comparable
from lewidi_plugin.data.typed_answers import Structure, answers_or_structures
from lewidi_plugin.errors import listing
from lewidi_plugin.readers.tables.cells import TICKED, UNTICKED
from lewidi_plugin.readers.tables.column_names import is_identifier

#: A column with more different values, most of them unique, holds no labels.
_FEW_VALUES = 20
#: In a shorter table, columns can add up by chance.
_MIN_SUMMED_ROWS = 3
_SUMMED_ROWS = 500
#: Rounded shares add up only roughly.
_SUM_TOLERANCE = 0.02


class TableProfile:
    """Each column is looked at only on demand, as most long tables leave no doubt."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self.columns: list[str] = list(table.columns)
        #: As text that is equal where two answers are, and NaN for a blank.
        self.column = cache(lambda name: _comparable_cells(table[str(name)]))
        #: How often each value stands in a column.
        self.counts = cache(lambda name: Counter(self.column(name).dropna().tolist()))

    def __len__(self) -> int:
        return len(self.table)

    def cells(self, names: Sequence[str]) -> pd.DataFrame:
        return pd.DataFrame({name: self.column(name) for name in names})

    def shown(self, name: str) -> str:
        """A column's name and a few of its values, for a message."""
        cells = self.table[name][self.column(name).notna()].head(1_000).astype("str")
        values = [cell[:20] for cell in cells.unique()[:3]]
        return f"{listing([name])} ({', '.join(values)}{', …' if cells.nunique() > 3 else ''})"

    def repeats(self, *names: str) -> float:
        """The share of the rows that are as an earlier one in all these columns."""
        return float(self.cells(names).duplicated().sum() / max(len(self), 1))

    def varies_within(self, name: str, *keys: str) -> bool:
        by_key = self.column(name).groupby([self.column(key) for key in keys])
        return bool(by_key.nunique().gt(1).any())

    def could_hold_labels(self, name: str) -> bool:
        counts = self.counts(name)
        is_free_text = len(counts) > max(_FEW_VALUES, counts.total() / 2)
        is_measured = self.are_numbers([name]) or all(value[0] == "[" for value in counts)
        return bool(counts) and not is_identifier(name) and (is_measured or not is_free_text)

    def holds_sentences(self, name: str) -> bool:
        return bool(self.column(name).str.contains(r"[^\W\d]\W* \W*[^\W\d]|\S{40}").mean() > 0.5)

    def are_numbers(self, names: Sequence[str]) -> bool:
        return all(as_number(value) is not None for name in names for value in self.counts(name))

    def are_ticks(self, names: Sequence[str]) -> bool:
        """Such as 1 and 0, or x and a blank."""
        values = {value for name in names for value in self.counts(name)}
        return values <= TICKED | UNTICKED and len(values & TICKED) <= 1

    def adding_up(self, names: Sequence[str], total: str | None = None) -> list[str]:
        """Those of the columns that add up to `total` in each row, or else always to the same."""
        varying = [
            name
            for name in names
            if name != total and self.are_numbers([name]) and self.column(name).nunique(False) > 1
        ]
        if len(varying) < 2 or len(self) < _MIN_SUMMED_ROWS:
            return []
        sample = self.cells([*varying, *filter(None, [total])]).head(_SUMMED_ROWS)
        numbers = sample.astype(float).fillna(0).to_numpy()
        sums = numbers[:, -1] if total else np.ones(len(numbers))
        weights, _ = scipy.optimize.nnls(numbers[:, : len(varying)], sums, maxiter=10_000)
        is_part = weights > weights.max() / 2
        found = numbers[:, : len(varying)] @ is_part
        is_sum = np.allclose(found, sums if total else found[0], rtol=_SUM_TOLERANCE)
        return np.array(varying)[is_part].tolist() if is_sum and is_part.sum() > 1 else []

    def sharing_values(self, names: Sequence[str]) -> list[list[str]]:
        """Groups of columns, in each of which half the cells have a value that another has too."""
        values = {name: self.pooled(name) for name in names}
        columns_with = Counter(value for counts in values.values() for value in counts)
        groups: list[tuple[set[str], set[str]]] = []
        for name, counts in values.items():
            shared = {value for value in counts if columns_with[value] > 1}
            if sum(counts[value] for value in shared) * 2 >= counts.total():
                linked = [group for group in groups if group[1] & shared]
                members = {name}.union(*(group[0] for group in linked))
                groups = [group for group in groups if not group[1] & shared]
                groups.append((members, shared.union(*(group[1] for group in linked))))
        return [[name for name in names if name in own] for own, _ in groups if len(own) > 1]

    def pooled(self, name: str) -> Counter[str]:
        """Two people's measurements, or sets of ticks, need never coincide. Each is one value."""
        pooled: Counter[str] = Counter()
        for value, cells in self.counts(name).items():
            is_fraction = not (as_number(value) or 0.0).is_integer()
            pooled["a fraction" if is_fraction else "a set" if value[0] == "[" else value] += cells
        return pooled


def _comparable_cells(column: "pd.Series[str]") -> "pd.Series[str]":
    codes, answers = pd.factorize(answers_or_structures(column))
    marks = marks_among([answer for answer in answers if isinstance(answer, str)])
    names = [None if answer in marks else _comparable_answer(answer) for answer in answers]
    return pd.Series(np.array([*names, None], dtype=object)[codes], column.index, dtype="str")


def _comparable_answer(answer: object) -> str:
    if isinstance(answer, frozenset):
        return f"[{', '.join(sorted(map(comparable, answer)))}]"
    text = answer.text if isinstance(answer, Structure) else str(answer)
    number = as_number(text)
    # A long id has more digits than a float.
    return comparable(text) if number is None or abs(number) >= 1e15 else f"{number:.15g}"
