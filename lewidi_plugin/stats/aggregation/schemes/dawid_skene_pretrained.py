"""`dawid_skene_pretrained`: as `dawid_skene`, with the pretrained model as one more annotator."""

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.stats.aggregation.scheme import PRETRAINED_LABELS, Scheme, SchemeInput


def posteriors_with_model(given: SchemeInput) -> Floats:
    return given.dawid_skene(given.votes.counting_as_person(PRETRAINED_ANNOTATOR))


SCHEME = Scheme(
    meaning="Dawid-Skene, with the pretrained model as one more annotator.",
    soft_labels=posteriors_with_model,
    requires=PRETRAINED_LABELS,
)
