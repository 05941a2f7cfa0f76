"""What is stored of one control's votes. `Votes` adds all that follows from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from lewidi_plugin.data.annotators import Team
from lewidi_plugin.data.arrays import Ints, Mask
from lewidi_plugin.data.labels import LabelSet
from lewidi_plugin.data.own_values import OwnValues
from lewidi_plugin.data.questions import CHOICES
from lewidi_plugin.data.rulings import Rulings
from lewidi_plugin.errors import Caution

#: Of an answer that is more than a label, the column that holds it.
COMPOSITE = "composite_answer"
#: What a vote keeps of its row, besides its item, annotator and label.
DETAIL_COLUMNS = (
    "updated_at",
    "lead_time",
    "origin",
    "ground_truth",
    "annotation_id",
    "reason",
    COMPOSITE,
)


@dataclass(frozen=True, eq=False, repr=False)
class VoteTable:
    item: Ints
    annotator: Ints
    label: Ints
    items: tuple[str, ...]
    team: Team
    label_set: LabelSet
    #: A row for each vote, with whichever of `DETAIL_COLUMNS` the source has.
    details: pd.DataFrame
    #: A row for each item, with its data fields.
    data: pd.DataFrame
    #: Each item's text; empty where it has none.
    text: Sequence[str]
    #: For each item, whether the label stream is done with it.
    closed: Mask
    #: For each item, the code of the right answer if it is a check item, or else -1.
    check: Ints
    #: Rows of (annotator, whether the answer was the same), one for each repeated answer.
    repeated: Ints
    name: str = "label"
    #: One of `KIND_NAMES`.
    kind: str = CHOICES
    #: For each model in the team, the label code that it gave each item, or -1.
    #: These stand apart from the votes, so that no statistic counts them by accident.
    other_labels: Mapping[str, Ints] = field(default_factory=dict)
    #: None unless there are adjudicators.
    rulings: Rulings | None = None
    #: How many answers were no votes, by reason.
    ignored: Mapping[str, int] = field(default_factory=dict)
    #: The labels for which an answer was left out.
    unknown_labels: tuple[str, ...] = ()
    cautions: tuple[Caution, ...] = ()
    #: By item whose id named a person, the id that it had.
    former_ids: Mapping[str, str] = field(default_factory=dict)
    own_values: OwnValues = field(default_factory=OwnValues)
