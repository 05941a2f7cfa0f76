"""The part of a study that is about one control. Each part is computed when first asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import pandas as pd

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.texts import field_text
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, ModelError, OtherKindError
from lewidi_plugin.kinds import kind_named
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.kind import Kind
from lewidi_plugin.kinds.spans.control import SPANS
from lewidi_plugin.kinds.spans.votes import SpanVotes
from lewidi_plugin.kinds.telling import Telling
from lewidi_plugin.settings import DEFAULT_PREDICTOR, NO_ENCODER, Settings
from lewidi_plugin.stats.aggregation.aggregator import Aggregator
from lewidi_plugin.stats.aggregation.schemes import TEXT_SCHEME
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.estimation.estimated import Estimated
from lewidi_plugin.stats.model_annotators import ModelVotes
from lewidi_plugin.stats.planning.plans import CollectionDesign, Reason
from lewidi_plugin.stats.planning.progress import Progress, progress
from lewidi_plugin.study.history import History
from lewidi_plugin.study.model_annotators import (
    asks_for_pretrained,
    model_votes,
    pretrained_annotator,
    with_exported_labels,
    with_pretrained,
)

# The models are imported on first use, as most commands need none.
if TYPE_CHECKING:
    from lewidi_plugin.models.prediction import Model
    from lewidi_plugin.models.spans.training import TaggerTraining
    from lewidi_plugin.models.text.vectors import VectorCache
    from lewidi_plugin.models.trained_model import TrainedModel
    from lewidi_plugin.models.training import Training

#: A report without a stored model scores one that is fitted on about this many items.
QUICK_MODEL_ITEMS = 7_000

_Finding = TypeVar("_Finding")


@dataclass(frozen=True)
class Resources:
    """What a study can draw on besides the votes."""

    #: Keeps what models make of texts.
    cache: VectorCache | None = None
    history: History = field(default_factory=History)
    #: The controls whose team the pretrained model joins. If None, it joins where the settings
    #: ask for its labels, or where an exported folder has them.
    pretrained_controls: Sequence[str] | None = None
    #: Whether a model that needs no download is fitted to be scored, where none is stored.
    with_quick_model: bool = False
    #: Whether a chat model is asked for the labels that the cache lacks.
    may_ask: bool = True
    #: The caller's own, by item and label. They come before the setting `probabilities`.
    probabilities: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False)
class ControlStudy:
    #: The people's votes, as they were counted.
    counted: Votes
    settings: Settings
    resources: Resources
    #: What they were counted from. Rounds need the answers that later ones have replaced.
    answers: Answers
    #: The analysis, if the caller has made it in their own way.
    given: Analysis | None = None
    _findings: dict[object, Any] = field(default_factory=dict, init=False)

    @property
    def name(self) -> str:
        return self.counted.name

    @property
    def kind(self) -> Kind:
        return kind_named(self.counted.kind)

    @property
    def project(self) -> int | None:
        """The live one that its votes are from."""
        return self.answers.questions[self.name].project

    def finding(self, of_type: Callable[[Self], _Finding]) -> _Finding:
        if of_type not in self._findings:
            self._findings[of_type] = of_type(self)
        finding: _Finding = self._findings[of_type]
        return finding

    @cached_property
    def votes(self) -> Votes:
        """With the pretrained model in the team, if it belongs there and loads."""
        if self.resources.pretrained_controls is None:
            with_exported = with_exported_labels(self.counted)
            if with_exported is not None:
                return with_exported
        if self._pretrained is None:
            return self.counted
        return with_pretrained(self.counted, self._pretrained, self.resources.cache)

    def load_pretrained(self) -> None:
        """Raises if there is one to use, and it cannot be loaded."""
        is_exported = (
            self.resources.pretrained_controls is None
            and with_exported_labels(self.counted) is not None
        )
        if self._pretrained is not None and not is_exported:
            try:
                self._pretrained.load()
            except ModelError as error:
                kinds = {question.kind for question in self.answers.questions.values()}
                if not (isinstance(error, OtherKindError) and SPANS in kinds):
                    raise InputError(str(error)) from None

    @property
    def lacks_pretrained(self) -> bool:
        return self._pretrained is not None and self.votes.pretrained is None

    @cached_property
    def analysis(self) -> Analysis:
        return self.given or self.kind.analyse(self.votes, self.settings, self.from_text)

    def analysed_as(self, analysis: Analysis) -> Self:
        if vars(self).get("analysis") is analysis:
            return self
        return replace(self, counted=analysis.votes, given=analysis)

    @cached_property
    def telling(self) -> Telling[Analysis]:
        return self.kind.telling(self.analysis, has_uploads=self.project is not None)

    @cached_property
    def training(self) -> Training | TaggerTraining:
        """Of the predictor in the settings, which must be one that is trained."""
        from lewidi_plugin.models.spans.training import TaggerTraining
        from lewidi_plugin.models.training import Training

        if isinstance(self.counted, SpanVotes):
            return TaggerTraining(self.counted, self.settings)
        aggregator = Aggregator.as_set(self.votes, self.settings, self.from_text)
        return Training(self.votes, self.settings, aggregator)

    @cached_property
    def collection(self) -> CollectionDesign:
        """A plan for items without votes takes no notice of their votes, and so needs no
        estimate."""
        plans = [plan for plan in self.resources.history.plans if not plan.is_for_new_items]
        return CollectionDesign(self.settings.adaptive, plans)

    @cached_property
    def estimated(self) -> Estimated | None:
        """None unless a plan or the adaptive rule chose which items got more votes."""
        if not self.collection or not len(self.counted):
            return None
        return self.kind.estimated(self.counted, self.collection, self.from_text)

    @property
    def alpha_is_estimated(self) -> bool:
        return self.estimated is not None and self.estimated.alpha.value is not None

    @property
    def alpha(self) -> Estimate:
        """The one to quote."""
        return (
            self.estimated.alpha
            if self.estimated and self.alpha_is_estimated
            else self.analysis.alpha
        )

    @cached_property
    def plan_progress(self) -> list[Progress]:
        """Of the latest plan for each group, and for anyone."""
        latest = self.collection.latest(self.counted.team.groups)
        return [progress(plan, self.counted) for plan in latest.values()]

    @cached_property
    def from_text(self) -> Floats | None:
        """Items × labels: a model's soft labels, each from a fit without the item."""
        model = self.stored_model or self._model_for_the_scheme()
        return None if model is None else self.out_of_fold(model, model.header.rates)

    def out_of_fold(self, model: TrainedModel, otherwise: Sequence[float]) -> Floats | None:
        """Items × labels, for a single choice. `otherwise` is for an item that it has not seen."""
        if self.counted.label_set.is_multiple:
            return None
        row_of = {item: row for row, item in enumerate(model.header.items)}
        soft = np.vstack([model.out_of_fold, otherwise])
        return soft[[row_of.get(item, -1) for item in self.counted.items]]

    @cached_property
    def all_texts(self) -> pd.Series[str]:
        """By item, with those that have no vote."""
        data, fields = self.answers.data, self.settings.for_control(self.name).text_fields
        texts = self.answers.text(self.name, fields)
        if texts is None or not texts.fillna("").any():
            texts = data.get("text", pd.Series()).dropna().map(field_text)
        return texts.reindex(data.index).fillna("").astype(str).str.strip()

    @cached_property
    def picked(self) -> list[str]:
        """The items with votes that a plan for new items chose, and not by lot."""
        plans = (plan for plan in self.resources.history.plans if plan.new)
        chosen = {one.id for plan in plans for one in plan.items if one.reason != Reason.RANDOM}
        return [item for item in self.counted.items if item in chosen] if chosen else []

    @cached_property
    def model_votes(self) -> dict[str, ModelVotes]:
        """By model annotator, of those that have answered this control."""
        cache, may_ask = self.resources.cache, self.resources.may_ask
        found = {
            source.name: model_votes(
                source, self.answers, self.counted, self.settings, cache, may_ask
            )
            for source in self.settings.model_sources
            if len(self.counted)
        }
        return {name: own for name, own in found.items() if own.is_given.any() or own.no_vote}

    @cached_property
    def trained_model(self) -> TrainedModel | None:
        """The stored one, or else a quick one if the resources ask for that."""
        if self._quick_training and not self._quick_training.shortfall():
            return self._quick_training.fit()
        return self.stored_model

    @property
    def model_note(self) -> str | None:
        """Why there is no model to score, or that it is not the one that is served."""
        if self._quick_training is None:
            return None
        if shortfall := self._quick_training.shortfall():
            return f"There is none to score: {shortfall}."
        return "It was fitted only to be shown here. “lewidi evaluate” scores the others."

    @cached_property
    def _pretrained(self) -> Model | None:
        named = self.resources.pretrained_controls
        is_wanted = (
            asks_for_pretrained(self.settings) if named is None else self.counted.name in named
        )
        return pretrained_annotator(self.counted, self.settings) if is_wanted else None

    @cached_property
    def stored_model(self) -> TrainedModel | None:
        model = self.resources.history.models.get(self.counted.name)
        if model is None or not self.counted.are_labels:
            return None
        from lewidi_plugin.models.trained_model import TrainedModel, suits

        return (
            model
            if isinstance(model, TrainedModel) and suits(model, self.counted.label_set)
            else None
        )

    def _model_for_the_scheme(self) -> TrainedModel | None:
        """A project's is trained by a job of its own, so that no result waits for it."""
        if TEXT_SCHEME not in self.settings.schemes or self.project or not self.counted.are_labels:
            return None
        from lewidi_plugin.models.training import Training

        training = Training(self.counted, self.settings.overridden(predictor=DEFAULT_PREDICTOR))
        return None if training.shortfall() else training.fit(self.resources.cache)

    @cached_property
    def _quick_training(self) -> Training | None:
        votes = self.counted
        is_wanted = self.resources.with_quick_model and votes.are_labels
        if not is_wanted or self.stored_model or not len(votes):
            return None
        from lewidi_plugin.models.training import Training

        sampled = np.random.default_rng(0).permutation(len(votes.items)) < QUICK_MODEL_ITEMS
        quick = self.settings.overridden(predictor=DEFAULT_PREDICTOR, encoder=NO_ENCODER)
        return Training(votes.of_items(sampled), quick)
