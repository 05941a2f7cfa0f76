"""From votes and settings to a trained model."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.data.texts import count_fields
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted
from lewidi_plugin.models.examples import Examples
from lewidi_plugin.models.linear.regression import Link
from lewidi_plugin.models.predictors.ensemble import MIN_MEMBER_VOTES, Ensemble, fit_ensemble
from lewidi_plugin.models.predictors.pooled import Pooled, fit_pooled, fit_single, label_rates
from lewidi_plugin.models.text.features import Features, Featuriser, Reading
from lewidi_plugin.models.text.ngrams import MAX_FIELDS
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.models.trained_model import Header, Model, encoder_checksum
from lewidi_plugin.settings import NO_ENCODER, Settings
from lewidi_plugin.stats.aggregation.ties import Labels
from lewidi_plugin.stats.analysis import analyse_as_set

MIN_TEXTS = 10
MAX_LABELS = 1_000
#: N-grams times the outputs that each one has a slope for.
MAX_NGRAM_SLOPES = 400_000


class Training:
    def __init__(self, votes: Votes, settings: Settings) -> None:
        self._votes, self._settings = votes, settings.for_control(votes.name)
        self._predictor = settings.predictor
        self._examples = Examples.of(
            votes.of_people() if self._predictor == "single" else votes,
            MIN_MEMBER_VOTES if self._predictor == "ensemble" else 1,
        )

    def shortfall(self, least_votes: int = 0) -> str | None:
        """Why there is not enough to learn from."""
        examples, labels = self._examples, self._votes.label_set
        counts = self._votes.counts[examples.items].sum(axis=0)
        if self._predictor == "ensemble" and labels.is_multiple:
            return "it takes no multiple choice, unlike `pooled`"
        if len(labels.columns) > MAX_LABELS:
            return f"there are more than {MAX_LABELS:,} labels"
        if not len(examples.items):
            return "no item with votes has a text"
        if (texts := len(set(examples.digests))) < MIN_TEXTS:
            return f"it needs votes on {MIN_TEXTS} different texts, and has {texts}"
        if not examples.members:
            least = MIN_MEMBER_VOTES if self._predictor == "ensemble" else 1
            return f"no current annotator has {counted(least, 'vote')}"
        if counts.sum() < least_votes:
            return (
                f"it needs {least_votes} votes (`min_training_votes`), and has {counts.sum():.0f}"
            )
        return "all votes are for one label" if np.count_nonzero(counts) < 2 else None

    @cached_property
    def header(self) -> Header:
        """Its version is a digest of everything that the model depends on."""
        examples, votes, settings = self._examples, self._votes, self._settings
        groups = {
            name: np.flatnonzero(examples.group == code).tolist()
            for code, name in enumerate(votes.team.groups)
        }
        items = (votes.items[item] for item in examples.items)
        header = Header.model_validate(
            {
                "predictor": self._predictor,
                "version": "",
                "control": votes.name,
                "labels": votes.label_set.columns,
                "multiple": votes.label_set.is_multiple,
                "encoder": settings.encoder,
                "encoder_checksum": encoder_checksum(settings.encoder),
                "fields": usual_fields(examples.texts),
                "text_fields": settings.text_fields,
                "members": examples.members,
                "shares": examples.shares(by_votes=self._predictor != "ensemble").tolist(),
                "groups": {name: members for name, members in groups.items() if members},
                "rates": label_rates(votes).round(9).tolist(),
                "items": dict(zip(items, examples.digests, strict=True)),
            }
        )
        arrays: list[Ints | Floats] = [examples.row, examples.member, examples.label]
        arrays += [self._scheme.hard, self._scheme.soft] if self._predictor == "single" else []
        inputs = (header.model_dump(), votes.labels, votes.scale, [a.tolist() for a in arrays])
        version = hashlib.sha256(ascii(inputs).encode()).hexdigest()[:12]
        return header.model_copy(update={"version": f"{self._predictor}-{version}"})

    def fit(self, cache: VectorCache | None = None, *, hold_out: bool = True) -> Model:
        """Without `hold_out` it is quicker, but cannot be stored or predict its own items."""
        examples, header, link = self._examples, self.header, Link.of(self._votes.label_set)
        reading = Reading.of(examples.texts, header.encoder, header.fields, cache)
        most_ngrams = MAX_NGRAM_SLOPES // len(link.basis)
        if self._predictor == "ensemble":
            import sklearn.linear_model  # noqa: F401  The limit below only reaches what is loaded.

            most_ngrams = most_ngrams // len(header.members) if header.encoder == NO_ENCODER else 0
        # One thread gives the same sums on every run, and is faster at this size.
        with threadpool_limits(1):
            featuriser = Featuriser.fit(reading, most_ngrams)
            features = featuriser.features(reading)
            ngram_fields = featuriser.vocabulary.field_slices(header.fields)
            fits = self._fits(features, ngram_fields, link, hold_out)
            model = Model(header, featuriser, fits, np.zeros((0, len(header.labels))))
            if not hold_out:
                return model
            out_of_fold = model.apply(features, examples.fold + 1).soft
        return replace(model, out_of_fold=out_of_fold.astype(np.float32))

    def _fits(
        self, features: Features, ngram_fields: Sequence[slice], link: Link, hold_out: bool
    ) -> Sequence[Pooled | Ensemble]:
        if self._predictor == "ensemble":
            return fit_ensemble(self._examples, features, hold_out)
        if self._predictor == "single":
            soft, hard = self._scheme.soft, self._scheme.hard
            folds = fit_single(self._examples, features, ngram_fields, link, soft, hard)
        else:
            folds = fit_pooled(self._examples, features, ngram_fields, link)
        return [Pooled.mean(folds), *folds]

    @cached_property
    def _scheme(self) -> Labels:
        """What `single` learns."""
        name, items = self._settings.train_scheme, self._examples.items
        analysis = analyse_as_set(self._votes, self._settings, [name])
        return Labels(*(part[items] for part in vars(analysis.scheme(name)).values()))


def usual_fields(texts: Sequence[str]) -> int:
    return min(Counter(map(count_fields, texts)).most_common(1)[0][0], MAX_FIELDS)
