"""`balanced_imputed`: as `balanced`, with a predicted label for a group that did not vote."""

import numpy as np

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted
from lewidi_plugin.stats.aggregation.scheme import Requirement, Scheme, SchemeInput
from lewidi_plugin.stats.aggregation.schemes.balanced import mean_over_groups
from lewidi_plugin.stats.planning.foresight import MAX_FORESEEN_LABELS

MIN_GROUP_VOTES = 30


def with_predicted_groups(given: SchemeInput) -> Floats:
    """p(label) = the mean over all groups of their vote shares, or else of the predicted ones."""
    by_group = []
    for name, own in given.votes.by_group.items():
        soft = own.weighted_shares()
        if not own.sizes.all():
            soft = np.where(own.sizes[:, None] > 0, soft, given.foresight(name).soft)
        by_group.append(soft)
    return mean_over_groups(by_group)


def obstacle(votes: Votes) -> str | None:
    if len(votes.by_group) < 2:
        return "needs two groups. Name one with --group."
    if len(votes.labels) > MAX_FORESEEN_LABELS and not votes.label_set.is_multiple:
        return f"takes at most {MAX_FORESEEN_LABELS} labels."
    for name, own in votes.by_group.items():
        if len(own) < MIN_GROUP_VOTES and not own.sizes.all():
            return (
                f"needs {MIN_GROUP_VOTES} votes of a group to predict its labels, and {name!r} has "
                f"{counted(len(own), 'vote')}. Get more with `lewidi plan`."
            )
    return None


SCHEME = Scheme(
    meaning="As balanced, but where a group did not vote, a prediction stands in for it.",
    soft_labels=with_predicted_groups,
    requires=Requirement(
        is_met=lambda given: obstacle(given.votes) is None,
        advice=lambda name, votes: f"{name!r} {obstacle(votes)}",
        anonymous_advice="`balanced_imputed` is not possible. `lewidi aggregate` says why.",
    ),
    on_request=True,
    reveals_groups=True,
)
