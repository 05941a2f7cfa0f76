"""Puts the adjudicators' latest answers beside the votes, as `Rulings`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lewidi_plugin.data.annotators import Annotator, Role
from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.data.labels import Answer
from lewidi_plugin.data.repeats import AnswerOrder
from lewidi_plugin.data.rulings import Rulings, staleness
from lewidi_plugin.data.vote_table import VoteTable
from lewidi_plugin.errors import Caution, counted, listing


@dataclass(frozen=True)
class GivenRulings:
    """The latest on each item, as the source has them."""

    rows: pd.DataFrame
    items: "pd.Index[str]"
    authors: Sequence[str]
    answers: Sequence[Answer]
    #: Of all rulings, the earlier ones too.
    order: AnswerOrder


def with_rulings(votes: VoteTable, adjudicators: Sequence[str], given: GivenRulings) -> VoteTable:
    """A ruling is left out, with a warning, if its item has no vote or its label is unknown."""
    rows = (*votes.team.rows, *(Annotator(name, Role.ADJUDICATOR) for name in adjudicators))
    row_of = {row.name: place for place, row in enumerate(rows)}
    item = pd.Index(votes.items, dtype="str").get_indexer(given.items)
    label = np.array(votes.label_set.codes(given.answers), dtype=int)
    counts = (item != MISSING) & (label != MISSING)

    def by_item(values: ArrayLike) -> Ints:
        spread = np.full(len(votes.items), MISSING, dtype=np.int32)
        spread[item[counts]] = values
        return spread

    ruling_of_vote = by_item(np.arange(counts.sum()))[votes.item]
    is_ruled = ruling_of_vote != MISSING
    stale = staleness(given.rows[counts], votes.details[is_ruled], ruling_of_vote[is_ruled])
    authors = np.array([row_of[name] for name in given.authors], dtype=int)

    without_votes = given.items[item == MISSING].tolist()
    unknown = given.items[(item != MISSING) & (label == MISSING)].tolist()
    ignored = {
        "superseded_rulings": len(given.order.repeats),
        "rulings_without_votes": len(without_votes),
        "rulings_with_unknown_label": len(unknown),
    }
    return replace(
        votes,
        team=replace(votes.team, rows=rows),
        rulings=Rulings(
            label=by_item(label[counts]),
            adjudicator=by_item(authors[counts]),
            staleness=by_item(stale),
            details=given.rows[counts].set_axis(item[counts]),
        ),
        ignored={**votes.ignored, **{why: count for why, count in ignored.items() if count}},
        cautions=(*votes.cautions, *_cautions(without_votes, unknown, given.order)),
    )


def _cautions(
    without_votes: Sequence[str], unknown: Sequence[str], order: AnswerOrder
) -> list[Caution]:
    messages = []
    if without_votes:
        messages.append(
            f"Left out {counted(len(without_votes), 'ruling')} on items that have no vote yet: "
            f"{listing(without_votes, 4)}."
        )
    if unknown:
        messages.append(
            f"Left out {counted(len(unknown), 'ruling')} that the labels do not allow, on "
            f"{listing(unknown, 4)}."
        )
    if order.by_row_order:
        messages.append(
            "Some items have several rulings. With no updated_at to go by, the last row counts."
        )
    return [Caution("rulings", message) for message in messages]
