"""`expected`: the shares that many more annotators would give, with an equal voice for each
group."""

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.stats.aggregation.opinions import expected_by_group
from lewidi_plugin.stats.aggregation.scheme import FEW_LABELS, Scheme, SchemeInput
from lewidi_plugin.stats.aggregation.schemes.balanced import mean_over_groups


def expected_shares(given: SchemeInput) -> Floats:
    return mean_over_groups(expected_by_group(given.votes))


SCHEME = Scheme(
    meaning="The shares that many more annotators would give, with equal weight for the groups.",
    soft_labels=expected_shares,
    requires=FEW_LABELS,
    on_request=True,
    reveals_groups=True,
    shrinks=True,
)
