"""All of a source's texts, with votes or without, by cell."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask
from lewidi_plugin.data.fields import FieldValues, field_named
from lewidi_plugin.data.generated import DEMOGRAPHIC, GENERATOR, TIMES
from lewidi_plugin.data.names import as_name, as_number
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.stats.bias.contrasts import clusters_of
from lewidi_plugin.stats.planning.plans import Plan, Sample
from lewidi_plugin.study.control import ControlStudy

MAX_CELLS = 300
#: Copies of a text count as labelled once, unless more than this share of the labelled items are
#: second copies. The items were then drawn without regard to repeats.
_STRAY_COPIES = 0.02


class Pool:
    """Its arrays have a row for each text. Items that repeat a text are one."""

    def __init__(self, control: ControlStudy, is_for_a_sample: bool = False) -> None:
        answers, settings = control.answers, control.settings.for_control(control.name)
        self._data = data = answers.data
        if not len(data):
            raise InputError(f"{answers.source} has no items yet. Import or generate some.")
        usual = [name for name in (GENERATOR, DEMOGRAPHIC) if field_named(data, name)]
        self.by = [str(FieldValues(data, name).field) for name in settings.by or usual]
        cell, self.cells = self._crossed(self.by)
        clusters = clusters_of(data, settings.cluster, self.by)
        # Where each cell has one template, its rate is of that template.
        if clusters and len({*zip(cell, clusters.codes, strict=True)}) == len(self.cells):
            clusters = None
        texts = control.all_texts
        self.each_items_text: list[str] = texts.tolist()
        self.samples: list[tuple[Plan, Sample]] = [
            (plan, plan.sample) for plan in control.resources.history.plans if plan.sample
        ]

        self._text_of = np.arange(len(data))
        keys = [cell, texts.to_numpy(), np.where(texts.eq(""), self._text_of, 0)]
        copies = pd.factorize(
            pd.MultiIndex.from_arrays(keys + ([clusters.codes] if clusters else []))
        )[0]
        labelled = copies[self.places(control.counted.items)]
        is_once = len(labelled) - len(set(labelled)) <= _STRAY_COPIES * len(labelled)
        if is_once or self.samples or is_for_a_sample:
            self._text_of = copies
        self._first = np.unique(self._text_of, return_index=True)[1]

        self.ids: list[str] = data.index[self._first].tolist()
        self.texts: list[str] = texts.iloc[self._first].tolist()
        self.cell = cell[self._first]
        self.cluster_field = clusters.field if clusters else None
        self.cluster = clusters.codes[self._first] if clusters else None
        self.has_votes = self.among(control.counted.items)
        self._picked = self.among(control.picked)

    def __len__(self) -> int:
        return len(self.ids)

    def places(self, items: Iterable[str]) -> Ints:
        """That of each item's text, or MISSING."""
        rows = self._data.index.get_indexer(pd.Index(list(items), dtype="str"))
        return np.where(rows == MISSING, MISSING, self._text_of[rows])

    def among(self, items: Iterable[str]) -> Mask:
        return np.isin(np.arange(len(self)), self.places(items))

    @cached_property
    def times(self) -> Floats:
        """How often each was generated."""
        times: Floats = np.ones(len(self._data))
        if field := field_named(self._data, TIMES):
            times = self._numbers(field, "a count above 0", 1, np.inf, blank=1)
        return np.bincount(self._text_of, times).astype(float)

    def probabilities(self, name: str) -> Floats:
        """Those in a field. Copies of a text have their mean."""
        field = str(FieldValues(self._data.iloc[:1], name).field)
        each = self._numbers(field, "a probability from 0 to 1", 0, 1, blank=np.nan)
        return np.asarray(np.bincount(self._text_of, each) / np.bincount(self._text_of))

    def field(self, name: str) -> tuple[Ints, list[str]] | None:
        """Each text's value, by its place among them all. None if there is no such field."""
        if field_named(self._data, name) is None:
            return None
        values = FieldValues(self._data, name)
        return values.first[self._first], values.in_order()

    @cached_property
    def drawn(self) -> Mask:
        """By any sample."""
        return self.among(one.id for plan, _ in self.samples for one in plan.items)

    @cached_property
    def labelled_before(self) -> Mask:
        """They stand for themselves alone, as do those that `plan --new` picked."""
        if not self.samples:
            return self._picked
        before = self.among(one for _, own in self.samples for one in own.labelled_before)
        return before & ~self.drawn

    @property
    def beside_the_sample(self) -> Mask:
        """Those whose votes, if they got any, could have been chosen."""
        return ~self.drawn & ~self.labelled_before & bool(self.samples)

    @cached_property
    def strata(self) -> Ints:
        """Within each, the texts had the same chance."""
        if not self.samples:
            return self.cell
        fields = dict.fromkeys(name for _, own in self.samples for name in own.by)
        return self._crossed(list(fields))[0][self._first]

    def _crossed(self, fields: Sequence[str]) -> tuple[Ints, list[dict[str, str]]]:
        """Each item's cell, and each cell's values."""
        each = [FieldValues(self._data, name) for name in fields]
        codes = np.column_stack(
            [np.zeros(len(self._data), dtype=int), *(one.first for one in each)]
        )
        combinations, cell = np.unique(codes, axis=0, return_inverse=True)
        if len(combinations) > MAX_CELLS:
            raise InputError(
                f"{listing(fields)} would make {len(combinations):,} cells. Give --by fields that "
                f"make at most {MAX_CELLS}."
            )
        values = [one.in_order() for one in each]
        return cell.ravel(), [
            {name: own[code] for name, own, code in zip(fields, values, row[1:], strict=True)}
            for row in combinations
        ]

    def _numbers(self, field: str, what: str, least: float, most: float, blank: float) -> Floats:
        cells = self._data[field]
        written = cells.where(cells.notna(), "").map(as_name).str.strip()
        number_of = {one: as_number(one) if one else blank for one in written.unique()}
        numbers = written.map(number_of).to_numpy(float)
        if len(wrong := written[~((numbers >= least) & (numbers <= most))]):
            raise InputError(
                f"Item {wrong.index[0]!r} has {listing(wrong[:1])} in {field!r}, which must be "
                f"{what}. Correct it."
            )
        return np.asarray(numbers)
