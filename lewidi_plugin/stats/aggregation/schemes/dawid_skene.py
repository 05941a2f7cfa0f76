"""`dawid_skene`: the posterior of Dawid and Skene's (1979) model, fitted on all votes."""

from lewidi_plugin.stats.aggregation.scheme import Scheme

SCHEME = Scheme(
    meaning="Weighs people by how well they track the estimated true label.",
    soft_labels=lambda given: given.dawid_skene_of_all,
    is_default=True,
)
