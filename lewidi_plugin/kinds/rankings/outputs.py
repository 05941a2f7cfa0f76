"""Rankings for people and for programs."""

from collections.abc import Mapping
from itertools import islice
from typing import ClassVar

import pyarrow as pa

from lewidi_plugin.kinds.composite.distance_outputs import DistanceTabulation, DistanceTelling
from lewidi_plugin.kinds.rankings.control import RANKINGS
from lewidi_plugin.telling.blocks import (
    MAX_SHOWN_ROWS,
    Inline,
    Paragraph,
    Styled,
    chip,
    with_code,
)
from lewidi_plugin.telling.wording import ALPHA, Term


class RankingTelling(DistanceTelling):
    noun = "ranking"
    all_measures: ClassVar = {
        "krippendorff_alpha": ALPHA,
        "kendall_tau": Term(
            "Kendall's τ", "Whether two people give the same order: 1 always, and −1 the reverse."
        ),
    }
    plain_measure = "kendall_tau"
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

    def soft(self, support: Mapping[str, float]) -> Inline:
        places = islice(support.items(), MAX_SHOWN_ROWS)
        return tuple(chip(Styled(one, "name"), f": place {place:.1f}") for one, place in places)

    def about_columns(self) -> list[Paragraph]:
        return [
            with_code(
                "`rankings` has each annotator's ranking as a list of tiers, the best first. The "
                "ids within a tier are tied. For each scheme, `soft_NAME` has each id's mean "
                "`place`, `hard_NAME` the ids in that order, and `tied_NAME` whether the rule for "
                "ties decided any of it. α is over Kendall's distance."
            )
        ]


class RankingTabulation(DistanceTabulation):
    folder = votes_column = RANKINGS
    task_category = "text-ranking"
    task_column_names = ("ranking",)
    answer_type = pa.list_(pa.list_(pa.string()))
    hard_type = pa.list_(pa.string())
    soft_type = pa.struct([("id", pa.string()), ("place", pa.float64())])
