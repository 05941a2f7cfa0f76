"""How answers that a `MergingKind` has merged are shown and written, unless it says more."""

from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any, ClassVar

import pyarrow as pa

from lewidi_plugin.data.arrays import Ints
from lewidi_plugin.kinds.analysis import main_scheme
from lewidi_plugin.kinds.composite.by_distance import DistanceAnalysis
from lewidi_plugin.kinds.composite.outputs import CompositeTabulation, CompositeTelling
from lewidi_plugin.kinds.tabulation import ITEM_COLUMNS, STATE_COLUMNS, Column, Rows
from lewidi_plugin.telling.blocks import MAX_SHOWN_ROWS, Inline, Paragraph, strong, with_code
from lewidi_plugin.telling.wording import ALPHA, Term, short

_COLUMN_CHARACTERS = 200


class DistanceTelling(CompositeTelling[DistanceAnalysis]):
    noun = "answer"
    all_measures: ClassVar[Mapping[str, Term]] = {
        "krippendorff_alpha": ALPHA,
        "closeness": Term("Closeness", "How near two people's answers are, from 0 to 1."),
    }
    plain_measure = "closeness"
    share_meaning = "share of the votes"
    about_people = "Closeness is how near they are to a colleague. A low one alone is no fault."
    about_overruling = "It overrules a group when the group alone would give another answer."
    about_contention = "Their answers are furthest apart."
    standing_alone = "no colleague gave their answer"
    how_to_answer = "give the answer"

    @property
    def sort(self) -> str:
        return self.analysis.kind.name

    def plain_agreement(self) -> str:
        closeness = self.analysis.agreement[self.plain_measure].value or 0
        return f"Two annotators' answers are {closeness:.0%} alike."

    def what_may_be_unclear(self) -> str:
        return "it is unclear what is asked for"

    def vote(self, vote: int) -> Inline:
        return strong(self.vote_name(vote))

    def ruling_name(self, item: int) -> str:
        votes = self.analysis.votes
        return self.analysis.kind.in_words(votes.ruled[votes.items[item]])

    def merged(self, scheme: str, item: int) -> tuple[Inline, Inline]:
        merged = self.analysis.schemes[scheme][item]
        name = "None" if merged.answer is None else self.analysis.kind.in_words(merged.answer)
        return strong(name), self.soft(merged.soft)

    def soft(self, support: Any) -> Inline:
        return ", ".join(
            f"{one} {share:.0%}" for one, share in islice(support.items(), MAX_SHOWN_ROWS)
        )

    def about_columns(self) -> list[Paragraph]:
        return [
            with_code(
                "For each scheme, `hard_NAME` is the merged answer, `soft_NAME` the support for "
                "each, and `tied_NAME` whether the rule for ties decided it."
            )
        ]


class DistanceTabulation(CompositeTabulation[DistanceAnalysis]):
    columns: ClassVar = {
        **ITEM_COLUMNS,
        "label": pa.string(),
        **STATE_COLUMNS,
        "tied": pa.bool_(),
        "contention": pa.float64(),
        "soft": pa.string(),
    }
    folder = votes_column = "answers"
    task_category = "other"
    task_column_names: ClassVar[tuple[str, ...]] = ("answer",)
    answer_type: ClassVar[pa.DataType] = pa.string()
    #: Of a merged answer as the JSON holds it, and of one entry of its support.
    hard_type: ClassVar[pa.DataType] = pa.string()
    soft_type: ClassVar[pa.DataType] = pa.struct([("answer", pa.string()), ("share", pa.float64())])

    def rows(self, scheme: str, items: Ints, wanted: Collection[str]) -> tuple[Ints, Rows]:
        analysis = self.analysis
        merged = [analysis.schemes[scheme][item] for item in items.tolist()]
        return items, {
            "label": Column.listing([analysis.hard(scheme, item) for item in items.tolist()]),
            "tied": Column.listing([own.is_tied for own in merged]),
            "contention": Column.of(analysis.contention[items]),
            "soft": Column.listing([own.soft for own in merged]),
        }

    def result_columns(self) -> dict[str, pa.Array]:
        analysis, columns = self.analysis, {}
        for name, merged in analysis.shown_schemes.items():
            hard = (analysis.hard(name, item) for item in range(len(merged)))
            columns[f"soft_{name}"] = pa.array(
                [self.soft_entries(own.soft) for own in merged], pa.list_(self.soft_type)
            )
            columns[f"hard_{name}"] = pa.array(hard, self.hard_type)
            columns[f"tied_{name}"] = pa.array(analysis.tied(name))
        return columns | {"contention": pa.array(analysis.contention)}

    def soft_entries(self, soft: Any) -> list[Any]:
        return list(soft.items())

    @classmethod
    def in_words(cls, result: Mapping[str, Any]) -> str:
        scheme = main_scheme(result["hard"])
        hard = result["hard"][scheme] or ()
        words = short(hard if isinstance(hard, str) else ", ".join(hard), _COLUMN_CHARACTERS)
        return f"{words} (tied)".strip() if scheme in result["tied"] else words
