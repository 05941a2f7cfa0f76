"""`votes`: each label's share of an item's votes."""

from lewidi_plugin.data.arrays import Floats, shares
from lewidi_plugin.stats.aggregation.scheme import Scheme, SchemeInput


def vote_shares(given: SchemeInput) -> Floats:
    """p(label) = votes for the label ÷ all votes on the item."""
    return shares(given.votes.counts)


SCHEME = Scheme(
    meaning="Each vote counts the same. Its hard label is the majority vote.",
    soft_labels=vote_shares,
    is_default=True,
)
