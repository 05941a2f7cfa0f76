"""Rankings for people and for programs."""

from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any, ClassVar

import pyarrow as pa

from lewidi_plugin.data.arrays import Ints
from lewidi_plugin.kinds.analysis import main_scheme
from lewidi_plugin.kinds.composite.by_distance import DistanceAnalysis
from lewidi_plugin.kinds.composite.tabulation import CompositeTabulation
from lewidi_plugin.kinds.composite.telling import CompositeTelling
from lewidi_plugin.kinds.rankings.control import RANKINGS
from lewidi_plugin.kinds.tabulation import ITEM_COLUMNS, STATE_COLUMNS, Column, Rows
from lewidi_plugin.telling.blocks import (
    MAX_SHOWN_ROWS,
    Inline,
    Paragraph,
    Styled,
    chip,
    strong,
    with_code,
)
from lewidi_plugin.telling.wording import ALPHA, Term, short

_COLUMN_CHARACTERS = 200


class RankingTelling(CompositeTelling[DistanceAnalysis]):
    noun = "ranking"
    all_measures: ClassVar = {
        "krippendorff_alpha": ALPHA,
        "kendall_tau": Term(
            "Kendall's τ", "Whether two people give the same order: 1 always, and −1 the reverse."
        ),
    }
    plain_measure = "kendall_tau"
    sort = RANKINGS
    share_meaning = "share of the votes that put each first"
    about_people = (
        "Kendall's τ is how alike their order and a colleague's are: 1 is the same, 0 is "
        "unrelated, and −1 is the reverse. A low one alone is no fault."
    )
    about_overruling = (
        "It overrules a group when it puts some two in the other order than the group."
    )
    about_contention = "Their orders differ most."
    standing_alone = "no colleague gave their order"
    how_to_answer = "put the list in order"

    def plain_agreement(self) -> str:
        alike = ((self.analysis.agreement[self.plain_measure].value or 0) + 1) / 2
        return f"Two annotators put a pair in the same order {alike:.0%} of the time."

    def what_may_be_unclear(self) -> str:
        return "it is unclear what makes one better than another"

    def vote_name(self, vote: int) -> str:
        return str(self.analysis.votes.answers[vote])

    def vote(self, vote: int) -> Inline:
        return strong(self.vote_name(vote))

    def ruling_name(self, item: int) -> str:
        return str(self.analysis.votes.ruled[self.analysis.votes.items[item]])

    def merged(self, scheme: str, item: int) -> tuple[Inline, Inline]:
        merged = self.analysis.schemes[scheme][item]
        places = islice(merged.soft.items(), MAX_SHOWN_ROWS)
        return (
            strong("None" if merged.answer is None else str(merged.answer)),
            tuple(chip(Styled(one, "name"), f": place {place:.1f}") for one, place in places),
        )

    def about_columns(self) -> list[Paragraph]:
        return [
            with_code(
                "`rankings` has each annotator's ranking as a list of tiers, the best first. The "
                "ids within a tier are tied. For each scheme, `soft_NAME` has each id's mean "
                "`place`, `hard_NAME` the ids in that order, and `tied_NAME` whether the rule for "
                "ties decided any of it. α is over Kendall's distance."
            )
        ]


class RankingTabulation(CompositeTabulation[DistanceAnalysis]):
    columns: ClassVar = {
        **ITEM_COLUMNS,
        "label": pa.string(),
        **STATE_COLUMNS,
        "tied": pa.bool_(),
        "contention": pa.float64(),
        "soft": pa.string(),
    }
    folder = votes_column = RANKINGS
    task_category = "text-ranking"
    task_column_names = ("ranking",)
    answer_type = pa.list_(pa.list_(pa.string()))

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
        soft_type = pa.list_(pa.struct([("id", pa.string()), ("place", pa.float64())]))
        for name, merged in analysis.shown_schemes.items():
            hard = (analysis.hard(name, item) for item in range(len(merged)))
            columns[f"soft_{name}"] = pa.array(
                [list(own.soft.items()) for own in merged], soft_type
            )
            columns[f"hard_{name}"] = pa.array(hard, pa.list_(pa.string()))
            columns[f"tied_{name}"] = pa.array(analysis.tied(name))
        return columns | {"contention": pa.array(analysis.contention)}

    @classmethod
    def in_words(cls, result: Mapping[str, Any]) -> str:
        scheme = main_scheme(result["hard"])
        order = short(", ".join(result["hard"][scheme] or ()), _COLUMN_CHARACTERS)
        return f"{order} (tied)".strip() if scheme in result["tied"] else order
