"""`ensemble`: one logistic regression for each annotator (Yogarajan et al.)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from lewidi_plugin.data.arrays import ROUNDING_ERROR, Floats, Ints, Mask
from lewidi_plugin.models.examples import FOLDS
from lewidi_plugin.models.header import Header
from lewidi_plugin.models.learners import best_strength, fit_logistic, logistic_probabilities
from lewidi_plugin.models.linear.regression import Link
from lewidi_plugin.models.predictor import Fit, Predictor, TrainingData
from lewidi_plugin.models.text.features import Features, Matrix
from lewidi_plugin.settings import NO_ENCODER

MIN_MEMBER_VOTES = 10


@dataclass(frozen=True)
class EnsembleFit(Fit):
    #: Members × labels × (columns + 1). The last column is the intercept.
    coefficients: Floats
    #: For each member, how many votes it learnt from.
    sizes: Floats

    def members(self, features: Features, multiple: bool) -> Floats:
        x = _inputs(features)
        members = zip(self.coefficients, self.sizes, strict=True)
        return np.array([logistic_probabilities(x, own, size) for own, size in members])


class Ensemble(Predictor):
    fit_type = EnsembleFit
    least_member_votes = MIN_MEMBER_VOTES
    takes_multiple_choice = False
    weighs_by_votes = False

    def fit(self, data: TrainingData, hold_out: bool) -> Sequence[Fit]:
        import sklearn.linear_model  # noqa: F401  The limit on threads only reaches what is loaded.

        examples = data.examples
        x = _inputs(data.features)
        labels = len(examples.votes.labels)
        votes_of = [examples.member == member for member in range(len(examples.members))]

        def fit_on(kept: Mask, strengths: Sequence[float]) -> EnsembleFit:
            own_votes = [own & kept for own in votes_of]
            coefficients = [
                fit_logistic(x[examples.row[own]], examples.label[own], strength, labels)
                for own, strength in zip(own_votes, strengths, strict=True)
            ]
            sizes = [own.sum() for own in own_votes]
            return EnsembleFit(np.array(coefficients, np.float32), np.array(sizes, np.float32))

        vote_fold = examples.fold[examples.row]
        subsets = [np.ones(len(vote_fold), dtype=bool)]
        if hold_out:
            subsets += [vote_fold != fold for fold in range(FOLDS)]
        with threadpool_limits(1):
            strengths = [
                best_strength(x[examples.row[own]], examples.label[own], labels) for own in votes_of
            ]
            return [fit_on(kept, strengths) for kept in subsets]

    def max_ngrams(self, header: Header, link: Link) -> int:
        """It reads n-grams only without an encoder, and then has slopes for each member."""
        if header.encoder != NO_ENCODER:
            return 0
        return super().max_ngrams(header, link) // len(header.members)

    def hard_labels(self, header: Header, members: Floats, soft: Floats) -> Ints:
        return members_vote(members, np.array(header.shares), soft)


def members_vote(members: Floats, weights: Floats, soft: Floats) -> Ints:
    """The weighted majority of the members' labels. Of two with equal votes, the more probable."""
    ballots = np.eye(members.shape[2])[members.argmax(axis=2)]
    votes = np.tensordot(weights, ballots, axes=1)
    leading = votes >= votes.max(axis=1, keepdims=True) - ROUNDING_ERROR
    winners: Ints = np.where(leading, soft, -1).argmax(axis=1)
    return winners


def _inputs(features: Features) -> Matrix:
    has_embeddings = features.sentence.shape[1] > 0
    return features.sentence if has_embeddings else features.tfidf


PREDICTOR = Ensemble()
