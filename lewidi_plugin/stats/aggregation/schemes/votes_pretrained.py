"""`votes_pretrained`: as `votes`, with the pretrained model's label as one more vote."""

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.data.arrays import Floats, shares
from lewidi_plugin.stats.aggregation.scheme import PRETRAINED_LABELS, Scheme, SchemeInput


def shares_with_model(given: SchemeInput) -> Floats:
    return shares(given.votes.counting_as_person(PRETRAINED_ANNOTATOR).counts)


SCHEME = Scheme(
    meaning="Vote shares, with the pretrained model as one more annotator.",
    soft_labels=shares_with_model,
    requires=PRETRAINED_LABELS,
)
