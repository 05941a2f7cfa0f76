"""From votes and settings to a trained model."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from lewidi_plugin.data.arrays import MISSING, Floats, Ints
from lewidi_plugin.data.memory import make_room
from lewidi_plugin.data.texts import count_fields
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted
from lewidi_plugin.models.evaluation.scores import cross_entropy
from lewidi_plugin.models.examples import MIN_TEXTS, Examples, label_rates
from lewidi_plugin.models.header import Header
from lewidi_plugin.models.linear.regression import Link
from lewidi_plugin.models.predictor import TrainingData
from lewidi_plugin.models.predictors import predictor_named
from lewidi_plugin.models.ruling_shift import fit_ruling_shift, teaching_rows
from lewidi_plugin.models.text.encoders import encoder_checksum
from lewidi_plugin.models.text.features import EncodedTexts, Featuriser, encode_texts
from lewidi_plugin.models.text.ngrams import MAX_FIELDS
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.settings import DEFAULT_PREDICTOR, Settings
from lewidi_plugin.stats.aggregation.aggregator import Aggregator
from lewidi_plugin.stats.aggregation.scheme import SchemeInput, SchemeOptions
from lewidi_plugin.stats.aggregation.schemes.balanced import balanced_shares
from lewidi_plugin.stats.aggregation.ties import Labels

MAX_TRAINED_LABELS = 1_000

#: The parts of its full share that are tried. Of equally good ones, the first is taken.
_PARTS = np.linspace(0, 1, 11)


class Training:
    """Says whether a model can be trained and what its version would be, and trains it.

    A predictor that learns a scheme takes its labels from `aggregator`, if the caller has one.
    """

    def __init__(
        self, votes: Votes, settings: Settings, aggregator: Aggregator | None = None
    ) -> None:
        self._votes = votes
        self._settings = settings.for_control(votes.name)
        self._aggregator = aggregator
        self._predictor = predictor_named(settings.predictor)
        teachers = votes.without_models() if self._predictor.learns_a_scheme else votes
        self.examples = Examples.of(teachers, self._predictor.least_member_votes)

    def shortfall(self, least_votes: int = 0) -> str | None:
        """Why there is not enough to learn from, or None if there is."""
        examples = self.examples
        labels = self._votes.label_set
        votes_by_label = self._votes.counts[examples.items].sum(axis=0)
        if labels.is_multiple and not self._predictor.takes_multiple_choice:
            return f"it takes no multiple choice, unlike `{DEFAULT_PREDICTOR}`"
        if len(labels.columns) > MAX_TRAINED_LABELS:
            return f"there are more than {MAX_TRAINED_LABELS:,} labels"
        if not len(examples.items):
            return "no item with votes has a text"
        if (texts := len(set(examples.digests))) < MIN_TEXTS:
            return f"it needs votes on {MIN_TEXTS} different texts, and has {texts}"
        if not examples.members:
            return f"no current annotator has {counted(self._predictor.least_member_votes, 'vote')}"
        if (votes := int(votes_by_label.sum())) < least_votes:
            return f"it needs {least_votes} votes (`min_training_votes`), and has {votes}"
        if np.count_nonzero(votes_by_label) < 2:
            return "all votes are for one label"
        return None

    @cached_property
    def header(self) -> Header:
        examples, votes, settings = self.examples, self._votes, self._settings
        groups = {}
        for code, name in enumerate(votes.team.groups):
            if members := np.flatnonzero(examples.group == code).tolist():
                groups[name] = tuple(members)
        items = [votes.items[item] for item in examples.items]
        header = Header(
            predictor=settings.predictor,
            version="",
            control=votes.name,
            labels=votes.label_set.columns,
            multiple=votes.label_set.is_multiple,
            encoder=settings.encoder,
            encoder_checksum=encoder_checksum(settings.encoder),
            fields=usual_fields(examples.texts),
            text_fields=tuple(settings.text_fields),
            members=examples.members,
            shares=tuple(examples.member_shares(by_votes=self._predictor.weighs_by_votes).tolist()),
            groups=groups,
            rates=tuple(label_rates(votes).round(9).tolist()),
            items=dict(zip(items, examples.digests, strict=True)),
            spellings=dict(zip(examples.keys, examples.digests, strict=True)),
        )
        return header.model_copy(update={"version": self._version(header)})

    def fit(self, cache: VectorCache | None = None, *, hold_out: bool = True) -> TrainedModel:
        """Without `hold_out` it is quicker, but cannot be stored or predict its own items."""
        header, texts = self.header, self.examples.texts
        make_room(len(texts))
        encoded = encode_texts(texts, header.encoder, header.fields, cache)
        make_room(len(texts))
        featuriser, data = self._prepare(encoded, in_place=True)
        # The counts of n-grams are large, and the fit needs the room.
        del encoded
        make_room(len(texts))
        return self._fit(featuriser, data, hold_out)

    def fit_encoded(self, encoded: EncodedTexts, *, hold_out: bool = True) -> TrainedModel:
        """As `fit`, for a caller that has encoded `examples.texts` already."""
        return self._fit(*self._prepare(encoded, in_place=False), hold_out)

    def _prepare(self, encoded: EncodedTexts, in_place: bool) -> tuple[Featuriser, TrainingData]:
        link = Link.of(self._votes.label_set)
        featuriser = Featuriser.fit(encoded, self._predictor.max_ngrams(self.header, link))
        data = TrainingData(
            examples=self.examples,
            features=featuriser.features(encoded, in_place=in_place),
            ngram_fields=featuriser.vocabulary.field_slices(self.header.fields),
            link=link,
            scheme_labels=self._scheme_labels,
            settings=self._settings,
        )
        return featuriser, data

    def _fit(self, featuriser: Featuriser, data: TrainingData, hold_out: bool) -> TrainedModel:
        header = self.header
        # One thread gives the same sums on every run, and is faster at this size.
        with threadpool_limits(1):
            fits = self._predictor.fit(data, hold_out)
            make_room(len(self.examples.items))
            model = TrainedModel(header, featuriser, fits, np.zeros((0, len(header.labels))))
            if self._predictor.weighs_models:
                model = with_models_weighed(model, data)
            model = _with_rulings(model, data, hold_out)
            if not hold_out:
                return model
            held_out = model.apply(data.features, self.examples.fold + 1)
        return replace(
            model,
            out_of_fold=held_out.soft.astype(np.float32),
            ruled_out_of_fold=held_out.hard if model.rulings else None,
        )

    def _version(self, header: Header) -> str:
        """A digest of everything that the model depends on."""
        arrays: list[Ints | Floats] = [self.examples.row, self.examples.member, self.examples.label]
        if self._scheme_labels is not None:
            arrays += [self._scheme_labels.hard, self._scheme_labels.soft]
        if self._votes.rulings and self._votes.rulings.count:
            arrays.append(self._votes.rulings.label[self.examples.items])
        values = [array.tolist() for array in arrays]
        inputs = (
            header.model_dump(exclude={"spellings"}),
            self._votes.labels,
            self._votes.scale,
            values,
            *self._predictor.further_inputs(self._settings),
        )
        return f"{header.predictor}-{hashlib.sha256(ascii(inputs).encode()).hexdigest()[:12]}"

    @cached_property
    def _scheme_labels(self) -> Labels | None:
        if not self._predictor.learns_a_scheme:
            return None
        aggregator = self._aggregator or Aggregator.as_set(self._votes, self._settings)
        labels = aggregator.labels(self._settings.train_scheme)
        items = self.examples.items
        return Labels(labels.soft[items], labels.hard[items], labels.tied[items])


def _with_rulings(model: TrainedModel, data: TrainingData, hold_out: bool) -> TrainedModel:
    rows = teaching_rows(data)
    if not len(rows):
        return model
    features = data.features.rows(rows)
    fits = range(len(model.fits) if hold_out else 1)
    soft_by_fit = [model.apply(features, np.full(len(rows), fit)).soft for fit in fits]
    return replace(model, rulings=fit_ruling_shift(data, rows, soft_by_fit))


def usual_fields(texts: Sequence[str]) -> int:
    """How many fields most of the texts have."""
    [(most_common, _)] = Counter(map(count_fields, texts)).most_common(1)
    return min(most_common, MAX_FIELDS)


def with_models_weighed(model: TrainedModel, data: TrainingData) -> TrainedModel:
    """With the share that predicts the people's votes best out of fold: from none to that of one
    more annotator."""
    examples = data.examples
    is_model = examples.group == MISSING
    if not is_model.any():
        return model
    full = np.array(model.header.shares)

    def with_shares(weights: Floats) -> TrainedModel:
        own = tuple((weights / weights.sum()).tolist())
        return replace(model, header=model.header.model_copy(update={"shares": own}))

    def out_of_fold(weights: Floats) -> Floats:
        return with_shares(weights).apply(data.features, examples.fold + 1).soft

    of_people, of_models = out_of_fold(full * ~is_model), out_of_fold(full * is_model)
    target = balanced_shares(SchemeInput(examples.votes, SchemeOptions()))[examples.items]
    candidates = _PARTS * full[is_model].sum()
    share = min(
        candidates, key=lambda one: cross_entropy(target, (1 - one) * of_people + one * of_models)
    )
    people = full * ~is_model / full[~is_model].sum()
    models = full * is_model / full[is_model].sum()
    return with_shares((1 - share) * people + share * models)
