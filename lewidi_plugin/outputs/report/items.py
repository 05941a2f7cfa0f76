"""An item as the report and the pages list it."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.data.labels import label_name
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted
from lewidi_plugin.outputs.report.shading import Piece, shaded
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME
from lewidi_plugin.stats.spans.results import AnyAnalysis, SpanAnalysis

DELETED_USER = "a deleted user"
MAX_CONTESTED = 20

#: A longer id is probably the text itself, and makes no title.
_MAX_TITLE_ID = 40
_LISTED_CHARACTERS = 600


@dataclass(frozen=True)
class ShownItem:
    id: str
    title: str
    text: str
    votes: int
    #: Label → who gave it. The most frequent label comes first.
    voters: dict[str, list[str]]
    #: For spans, in place of those: the text, shaded by their support.
    pieces: list[Piece]
    ruling: str | None
    is_stale: bool
    #: Whether someone may still label it, and so should not see the votes.
    is_open: bool

    @classmethod
    def of(cls, analysis: AnyAnalysis, item: int) -> Self:
        votes = analysis.votes
        name, text = votes.items[item], votes.text[item]
        is_the_text = name == text or len(name) > _MAX_TITLE_ID
        voters, pieces, ruled = {}, [], None
        if isinstance(analysis, SpanAnalysis):
            support = analysis.soft_stretches(analysis.schemes[BALANCED_SCHEME].labels.soft, item)
            pieces = shaded(text, support, most=_LISTED_CHARACTERS)
            if item in analysis.spans.of_ruling:
                ruled = counted(len(analysis.spans.of_ruling[item]), "span")
        else:
            voters = _voters(votes, item)
            if ruling := analysis.ruling(item):
                ruled = label_name(ruling["label"])
        return cls(
            id=name,
            title=f"Item no. {item + 1:,}" if is_the_text else f"Item {name}",
            text=text,
            votes=int(votes.sizes[item]),
            voters=voters,
            pieces=pieces,
            ruling=ruled,
            is_stale=bool(votes.rulings and votes.rulings.stale(item)),
            is_open=not votes.closed[item],
        )


def most_contested_first(analysis: AnyAnalysis) -> Ints:
    """All items. The open ones come last, in an order that says nothing of their labels."""
    votes = analysis.votes
    contention = np.where(votes.closed, analysis.contention.round(9), -1)
    return np.lexsort((-votes.sizes, -contention))


def most_contested(analysis: AnyAnalysis) -> list[ShownItem]:
    """Never a task that someone may still label, as they would see their colleagues' votes."""
    is_contested = analysis.votes.closed & ~analysis.votes.is_unanimous
    first = most_contested_first(analysis)[:MAX_CONTESTED]
    return [ShownItem.of(analysis, item) for item in first[is_contested[first]].tolist()]


def _voters(votes: Votes, item: int) -> dict[str, list[str]]:
    voters = defaultdict(list)
    own = votes.on_item(item)
    for person, label in zip(votes.annotator[own], votes.label[own], strict=True):
        voters[votes.labels[label]].append(
            DELETED_USER if person == MISSING else votes.annotators[person]
        )
    return {label: voters[label] for label in sorted(voters, key=lambda label: -len(voters[label]))}
