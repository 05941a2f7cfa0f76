"""From votes on spans to a tagger."""

import hashlib
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator
from threadpoolctl import threadpool_limits

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.data.memory import make_room
from lewidi_plugin.kinds.spans.markings import Marking
from lewidi_plugin.kinds.spans.votes import SpanVotes
from lewidi_plugin.models.examples import FOLDS, MIN_TEXTS, common_digests, fold_of
from lewidi_plugin.models.linear.regression import Link, Targets, fit_slopes
from lewidi_plugin.models.spans.features import Tokens
from lewidi_plugin.models.spans.tagger import TAGGER, Tagger, TaggerHeader
from lewidi_plugin.models.spans.tags import tags_of
from lewidi_plugin.models.text.encoders import encoder_checksum
from lewidi_plugin.models.text.vectors import VectorCache, text_keys
from lewidi_plugin.settings import Settings

MAX_TAGGED_LABELS = 50
#: It learns from about this many characters, and at most this many of each text.
MAX_LEARNT_CHARACTERS = 600_000
_MAX_OF_A_TEXT = 20_000
#: scikit-learn's C, and the length of a typical vector beside traits that are 1 each.
_STRENGTH = 1.2
_VECTOR_LENGTH = 1.6
#: A trait is learnt if it occurs this often. At most so many weights go to the commonest.
_LEAST_OCCURRENCES = 2
_MAX_WEIGHTS = 600_000


class TaggerTraining:
    """As `Training`. Whatever the predictor, it learns the balanced labels, or else the ruling."""

    def __init__(self, votes: SpanVotes, settings: Settings) -> None:
        self._votes, self._encoder = votes, settings.encoder
        self._labels = votes.part_labels
        self._digests = common_digests(votes.text)
        # In an order that owes nothing to the source's.
        in_order = sorted(
            range(len(votes.items)), key=lambda item: (self._digests[item], votes.items[item])
        )
        usable = [item for item in in_order if votes.sizes[item] and votes.text[item].strip()]
        lengths = np.cumsum([min(len(votes.text[item]), _MAX_OF_A_TEXT) for item in usable])
        self._items = usable[: lengths.searchsorted(MAX_LEARNT_CHARACTERS) + 1]

    def shortfall(self, least_votes: int = 0) -> str | None:
        if len(self._labels) > MAX_TAGGED_LABELS:
            return f"there are more than {MAX_TAGGED_LABELS} labels on spans"
        if (texts := len({self._digests[item] for item in self._items})) < MIN_TEXTS:
            return f"it needs votes on {MIN_TEXTS} different texts, and has {texts}"
        if len(self._votes) < least_votes:
            return (
                f"it needs {least_votes} votes (`min_training_votes`), and has {len(self._votes)}"
            )
        if not any(answer.spans for own in self._teachers for answer, _ in own):
            return "nobody has marked a span"
        return None

    @cached_property
    def header(self) -> TaggerHeader:
        votes, digests = self._votes, [self._digests[item] for item in self._items]
        keys = text_keys([votes.text[item] for item in self._items])
        taught = [
            [(*answer.spans, answer.text, round(say, 9)) for answer, say in own]
            for own in self._teachers
        ]
        items = dict(zip((votes.items[item] for item in self._items), digests, strict=True))
        checksum = encoder_checksum(self._encoder)
        inputs = ascii((votes.name, self._labels, self._encoder, checksum, items, taught))
        return TaggerHeader(
            version=f"{TAGGER}-{hashlib.sha256(inputs.encode()).hexdigest()[:12]}",
            control=votes.name,
            labels=self._labels,
            encoder=self._encoder,
            encoder_checksum=checksum,
            items=items,
            spellings=dict(zip(keys, digests, strict=True)),
        )

    def fit(self, cache: VectorCache | None = None) -> Tagger:
        """No cache is used, as a vector for each token would fill the store."""
        make_room(len(self._items))
        texts = [self._votes.text[item][:_MAX_OF_A_TEXT] for item in self._items]
        tokens = [Tokens.of(text, self._encoder) for text in texts]
        folds = [fold_of(self._digests[item]) + 1 for item in self._items]
        soft = np.vstack(list(map(self._soft_tags, tokens, self._teachers)))
        traits = sparse.vstack([own.traits for own in tokens], format="csr")
        columns = _commonest(traits, _MAX_WEIGHTS // soft.shape[1])
        vectors = np.vstack([own.vectors for own in tokens])
        fold = np.repeat(folds, [len(own.offsets) for own in tokens])
        # One thread gives the same sums on every run.
        with threadpool_limits(1):
            weights = [
                _fitted(traits[rows][:, columns], vectors[rows], soft[rows])
                for rows in (np.flatnonzero(fold != left_out) for left_out in range(FOLDS + 1))
            ]
            model = Tagger(self.header, columns, np.array(weights, np.float32))
            held_out = [model.mark(*each)[0] for each in zip(texts, tokens, folds, strict=True)]

        matched = spans = 0.0
        for found, teachers in zip(held_out, self._teachers, strict=True):
            ours = {(one["start"], one["end"], one["label"]) for one in found}
            for answer, say in teachers:
                theirs = {one for one in answer.spans if one.end <= _MAX_OF_A_TEXT}
                matched += 2 * say * len(ours & theirs)
                spans += say * (len(ours) + len(theirs))
        f1 = round(matched / spans, 3) if spans else 0.0
        return replace(model, header=self.header.model_copy(update={"held_out_f1": f1}))

    @cached_property
    def _teachers(self) -> list[list[tuple[Marking, float]]]:
        """For each of its items, the answers, and their shares of the say."""
        votes, weights = self._votes, self._votes.balanced_weights()

        def of(item: int) -> list[tuple[Marking, float]]:
            if ruled := votes.ruled.get(votes.items[item]):
                return [(ruled, 1.0)]
            own = weights[votes.on_item(item)]
            return sorted(
                zip(votes.answers[votes.on_item(item)], (own / own.sum()).tolist(), strict=True)
            )

        return list(map(of, self._items))

    def _soft_tags(self, tokens: Tokens, teachers: list[tuple[Marking, float]]) -> Floats:
        soft = np.zeros((len(tokens.offsets), 2 * len(self._labels) + 1), np.float32)
        for answer, say in teachers:
            soft[np.arange(len(soft)), tags_of(answer.spans, tokens.offsets, self._labels)] += say
        return soft


def _commonest(traits: sparse.csr_array, most: int) -> Ints:
    counts = np.bincount(traits.indices)
    by_count = np.argsort(-counts, kind="stable")[:most]
    return np.sort(by_count[counts[by_count] >= _LEAST_OCCURRENCES])


def _fitted(traits: sparse.csr_array, vectors: Floats, soft: Floats) -> Floats:
    """The weights of the traits, of the vectors and of a constant. The vectors are changed."""
    known, tags = traits.shape[1], soft.shape[1]
    mean = vectors.sum(axis=0) / max(len(vectors), 1)
    vectors -= mean
    scale = _VECTOR_LENGTH / np.sqrt(
        np.einsum("ij,ij", vectors, vectors) / max(len(vectors), 1) + 1e-9
    )
    vectors *= scale

    def forward(slopes: Floats) -> Floats:
        return np.asarray(traits @ slopes[:known] + vectors @ slopes[known:])

    def backward(gradient: Floats) -> Floats:
        return np.concatenate([traits.T @ gradient, vectors.T @ gradient])

    shape = (len(soft), known + vectors.shape[1])
    both = LinearOperator(shape, forward, backward, forward, np.float32, backward)
    usual = np.log((soft.sum(axis=0) + 0.1) / (len(soft) + 1)).astype(np.float32)
    link = Link(np.eye(tags, dtype=np.float32), multiple=False)
    slopes = fit_slopes(both, Targets(soft, np.ones(len(soft), np.float32)), link, _STRENGTH, usual)
    slopes[known:] *= scale
    return np.vstack([slopes, usual - mean @ slopes[known:]])
