"""`final`: the ruling where there is one, and `balanced` elsewhere."""

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.stats.aggregation.scheme import Requirement, Scheme, SchemeInput
from lewidi_plugin.stats.aggregation.schemes.balanced import balanced_shares


def ruled_or_balanced(given: SchemeInput) -> Floats:
    """p(label) = 1 for the label of the item's latest ruling, stale or not."""
    rulings = given.votes.rulings
    assert rulings is not None
    soft = balanced_shares(given)
    soft[rulings.is_given] = given.votes.label_set.outcomes[rulings.label[rulings.is_given]]
    return soft


SCHEME = Scheme(
    meaning="The latest ruling where there is one, and balanced elsewhere.",
    soft_labels=ruled_or_balanced,
    requires=Requirement(
        is_met=lambda given: given.votes.rulings is not None,
        advice=lambda name, _: (
            f"{name!r} needs rulings. Give them with `lewidi rule`, or name their author "
            "with --adjudicator."
        ),
    ),
)
