"""From counted votes back to a source that would give them, for a caller who has only the votes."""

import numpy as np
import pandas as pd

from lewidi_plugin.data.annotators import Role
from lewidi_plugin.data.answers import LABEL, Answers
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.settings import Settings


def as_answers(votes: Votes) -> Answers:
    labels, items = votes.label_set, pd.Index(votes.items, dtype="str")
    given = [votes.item, votes.annotator, votes.label]
    if votes.rulings:
        ruled = np.flatnonzero(votes.is_ruled)
        rulings = ruled, votes.rulings.adjudicator[ruled], votes.rulings.label[ruled]
        given = list(map(np.append, given, rulings))
    item, person, label = given
    rows = pd.DataFrame(
        {
            "item": items[item],
            "annotator": np.array([*(row.name for row in votes.team.rows), None])[person],
            LABEL + votes.name: np.array(
                labels.values if labels.is_multiple else labels.names, dtype=object
            )[label],
        }
    )
    question = Question(votes.name, labels.columns, labels.scale, labels.is_multiple)
    texts = pd.DataFrame({votes.name: votes.text}, items)
    data = votes.data.set_axis(items)
    return Answers(
        "The votes", {votes.name: question}, rows, data, texts, own_values=votes.own_values
    )


def as_settings(votes: Votes, ties: str) -> Settings:
    team = votes.team
    return Settings(
        groups={name: list(members) for name in team.groups if (members := team.members(name))},
        weights={row.name: row.weight for row in team.rows if row.weight != 1},
        adjudicators=[row.name for row in team.with_role(Role.ADJUDICATOR)]
        if votes.is_ruled.any()
        else [],
        ties=ties,
        repeats="all",
    )
