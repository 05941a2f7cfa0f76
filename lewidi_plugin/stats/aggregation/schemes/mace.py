"""`mace`: Multi-Annotator Competence Estimation (Hovy et al., 2013), from crowd-kit."""

import warnings

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Floats, shares
from lewidi_plugin.stats.aggregation.scheme import Scheme, SchemeInput
from lewidi_plugin.stats.fingerprints import fingerprints


def mace_posteriors(given: SchemeInput) -> Floats:
    """The posterior of a model in which each person either knows the true label or guesses.

    Deleted users and unused labels are treated as in Dawid-Skene.
    """
    votes = given.votes
    soft = shares(votes.counts)
    named = votes.where(votes.annotator != MISSING)
    if len(np.unique(named.label)) < 2:
        return soft
    # crowd-kit's random start follows the order of appearance, so no name may decide that order.
    hashes = fingerprints(named)
    order = np.lexsort((hashes.annotators[named.annotator], hashes.items[named.item]))
    # It also mixes up annotators and labels unless they first appear in sorted order.
    worker, _ = pd.factorize(named.annotator[order])
    label, labels = pd.factorize(named.label[order])
    frame = pd.DataFrame({"task": named.item[order], "worker": worker, "label": label})
    with warnings.catch_warnings(action="ignore"):
        from crowdkit.aggregation import MACE

        # Its restarts all reuse one seed, so one gives the same result as its default ten.
        fitted = MACE(n_restarts=1).fit_predict_proba(frame)
    soft[fitted.index] = 0
    soft[np.ix_(fitted.index, labels[fitted.columns])] = fitted.to_numpy()
    return soft


SCHEME = Scheme(
    meaning="Weighs people by how seldom they seem to guess.", soft_labels=mace_posteriors
)
