"""An item as the report and the pages list it."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.data.labels import label_name
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.results import Analysis

DELETED_USER = "a deleted user"

#: A longer id is probably the text itself, and makes no title.
_MAX_TITLE_ID = 40


@dataclass(frozen=True)
class ShownItem:
    id: str
    title: str
    text: str
    votes: int
    #: Label → who gave it. The most frequent label comes first.
    voters: dict[str, list[str]]
    ruling: str | None
    is_stale: bool
    #: Whether someone may still label it, and so should not see the votes.
    is_open: bool

    @classmethod
    def of(cls, analysis: Analysis, item: int) -> Self:
        votes = analysis.votes
        name, text = votes.items[item], votes.text[item]
        is_the_text = name == text or len(name) > _MAX_TITLE_ID
        ruling = analysis.ruling(item)
        return cls(
            id=name,
            title=f"Item no. {item + 1:,}" if is_the_text else f"Item {name}",
            text=text,
            votes=int(votes.sizes[item]),
            voters=_voters(votes, item),
            ruling=label_name(ruling["label"]) if ruling else None,
            is_stale=bool(ruling and ruling["stale"]),
            is_open=not votes.closed[item],
        )


def most_contested_first(analysis: Analysis) -> Ints:
    """All items. The open ones come last, in an order that says nothing of their labels."""
    votes = analysis.votes
    contention = np.where(votes.closed, analysis.contention.round(9), -1)
    return np.lexsort((-votes.sizes, -contention))


def _voters(votes: Votes, item: int) -> dict[str, list[str]]:
    voters = defaultdict(list)
    own = votes.on_item(item)
    for person, label in zip(votes.annotator[own], votes.label[own], strict=True):
        voters[votes.labels[label]].append(
            DELETED_USER if person == MISSING else votes.annotators[person]
        )
    return {label: voters[label] for label in sorted(voters, key=lambda label: -len(voters[label]))}
