"""Dawid-Skene over tokens, with two more sources of evidence that suit short spans.

One is the label of the same words elsewhere, which counts as far as it predicts the votes. The
other is the label of a neighbouring stretch that someone's span runs on to, so that a name is not
split between two labels. A Markov chain over the tags is left out: it gains a little on a large
crowd, and with three annotators falls far below the majority vote.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pandas as pd
import scipy
from scipy import sparse

from lewidi_plugin.data.arrays import Floats, Ints, Mask, distinct, row_sums, shares
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.kinds.spans.stretches import NO_SPAN, Stretches

ITERATIONS = 10
#: A person's confusions begin from this many tokens that are labelled as the whole team does.
TEAM_PRIOR = 10.0
#: The labels of some words begin from this many stretches with the overall rates. The one that
#: predicts best is taken, and the last all but ignores the words.
WORDS_PRIORS = (0.3, 1.0, 3.0, 10.0, 30.0, 1000.0)
#: Added to a neighbour's probabilities, so that it never rules a label out.
NEIGHBOUR_DOUBT = 0.2
SMOOTHING = 0.1


def posteriors_in_context(stretches: Stretches, texts: Sequence[str], chosen: Mask) -> Floats:
    """Stretches × labels, from some of the rows of `stretches.votes`.

    Expectation maximisation starts from the vote shares. What nobody marked stays no span.
    """
    votes = stretches.votes.where(chosen)
    belief = shares(votes.counts)
    marked = np.unique(votes.item[votes.label != NO_SPAN])
    runs_on = np.unique(votes.item[(votes.label != NO_SPAN) & ~stretches.begins[chosen]])
    confusions = _Confusions(votes)
    of_the_words = _Totals(_words(stretches, texts, marked))
    for _ in range(ITERATIONS):
        tokens = belief * stretches.tokens[:, None]
        evidence = confusions.log_likelihoods(tokens) + _from_neighbours(belief, runs_on)
        evidence = evidence[marked] + _from_words(belief[marked], of_the_words)
        log_prior = np.log(tokens.sum(axis=0) + SMOOTHING)
        belief[marked] = scipy.special.softmax(evidence + log_prior, axis=1)
    return belief


class _Totals:
    """Gives each row of a table the sum of all rows that have its key."""

    def __init__(self, keys: Ints) -> None:
        self._keys = keys
        self.is_shared = np.bincount(keys)[keys] > 1
        self._sums = sparse.csr_array((np.ones(len(keys)), (keys, np.arange(len(keys)))))

    def __call__(self, table: Floats) -> Floats:
        return np.asarray((self._sums @ table)[self._keys])


class _Confusions:
    """p(a person's label | the true label). A response is one person giving one label."""

    def __init__(self, votes: Votes) -> None:
        self._labels = len(votes.labels)
        # Deleted users have the code -1, and count as one more person here.
        person = votes.annotator.astype(np.int64) + 1
        responses, response = distinct(person * self._labels + votes.label)
        shape = (len(votes.items), len(responses))
        self._given = sparse.csr_array((np.ones(len(votes)), (votes.item, response)), shape)
        self._of_the_person = _Totals(responses // self._labels)
        self._of_the_label = _Totals(responses % self._labels)

    def log_likelihoods(self, tokens: Floats) -> Floats:
        """Stretches × true labels. `tokens` is how many of each are believed to have each label."""
        counts = self._given.T @ tokens
        all_counts = counts.sum(axis=0) + SMOOTHING * self._labels
        team = (self._of_the_label(counts) + SMOOTHING) / all_counts
        own = (counts + TEAM_PRIOR * team) / (self._of_the_person(counts) + TEAM_PRIOR)
        return np.asarray(self._given @ np.log(own))


def _words(stretches: Stretches, texts: Sequence[str], marked: Ints) -> Ints:
    """A code for each of those stretches, which is equal where their words are."""
    places = (own[marked].tolist() for own in (stretches.item, stretches.start, stretches.end))
    words = [texts[item][start:end].casefold() for item, start, end in zip(*places, strict=True)]
    codes, _ = pd.factorize(np.array(words, dtype=object))
    return codes


def _from_words(belief: Floats, of_the_words: _Totals) -> Floats:
    """The log of how much more often than others the same words have each label elsewhere."""
    rates = (belief.sum(axis=0) + SMOOTHING) / len(belief)
    elsewhere = np.maximum(of_the_words(belief) - belief, 0)
    # Words that stand only once are most of all, and say nothing.
    repeated = np.flatnonzero(of_the_words.is_shared)
    counts, own = elsewhere[repeated], belief[repeated]
    seen = row_sums(counts)[:, None]
    predictions = (np.log((counts + prior * rates) / (seen + prior)) for prior in WORDS_PRIORS)
    # Not a dot product, whose threads wait for each other while a core is busy.
    best = max(predictions, key=lambda prediction: float((own * prediction).sum()))
    evidence = np.zeros_like(belief)
    evidence[repeated] = best - np.log(rates)
    return evidence


def _from_neighbours(belief: Floats, runs_on: Ints) -> Floats:
    """`runs_on` are the stretches into which someone's span goes on from the one before."""
    evidence = np.zeros_like(belief)
    evidence[runs_on] += np.log(belief[runs_on - 1] + NEIGHBOUR_DOUBT)
    evidence[runs_on - 1] += np.log(belief[runs_on] + NEIGHBOUR_DOUBT)
    # They bear on which label a stretch has, and not on whether it has one.
    evidence[:, NO_SPAN] = reduce(np.maximum, evidence.T[NO_SPAN + 1 :])
    return evidence
