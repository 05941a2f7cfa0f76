"""`threshold`: of two labels, the positive one wins once it has enough votes."""

from collections.abc import Sequence

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats
from lewidi_plugin.data.names import Spelling, comparable
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.stats.aggregation.scheme import Requirement, Scheme, SchemeInput

#: What the command line computes and writes when it is given --threshold.
THRESHOLD_SCHEME = "threshold"

_POSITIVE_NAMES = ("1", "yes", "true", "positive", "pos", "y")


def thresholded(given: SchemeInput) -> Floats:
    """p(positive) = 1 where it has `threshold` votes or more, and 0 elsewhere."""
    votes, threshold = given.votes, given.options.threshold
    if threshold is None or threshold < 1:
        raise InputError("Say how many votes make an item positive: --threshold 1 or more.")
    if len(votes.labels) != 2:
        raise InputError(
            f"A threshold needs two labels, and {votes.name!r} has {listing(votes.labels)}. "
            "Choose a binary control with --control, or name both labels with --labels."
        )
    positive = _positive_code(votes.labels, given.options.positive)
    reached = votes.counts[:, positive] >= threshold
    return np.eye(2)[np.where(reached, positive, 1 - positive)]


def _positive_code(labels: Sequence[str], named: str | None) -> int:
    usual = [label for label in labels if comparable(label) in _POSITIVE_NAMES]
    if not named and len(usual) == 1:
        named = usual[0]
    code = Spelling(labels).code(named or "")
    if code == MISSING:
        raise InputError(f"Say with --positive which of {listing(labels)} is positive.")
    return code


def _advice(_: str, votes: Votes) -> str:
    return (
        "The threshold rule needs --threshold N and a control with two labels, and the labels "
        f"here are {listing(votes.label_set.columns)}. Name both with --labels."
    )


SCHEME = Scheme(
    meaning="An item is positive once enough people say so.",
    soft_labels=thresholded,
    requires=Requirement(is_met=lambda given: given.options.threshold is not None, advice=_advice),
)
