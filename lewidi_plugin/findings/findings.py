"""`Findings`: all that is known of a source. Each part is computed when first asked for, once."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.fields import items_by_value
from lewidi_plugin.data.model_labels import ModelLabels
from lewidi_plugin.data.rounds import VotesByRound, votes_by_round
from lewidi_plugin.data.spans import Spans
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, ModelError, WithheldError, typed
from lewidi_plugin.findings.history import History
from lewidi_plugin.findings.model_annotators import model_labels, without_labels
from lewidi_plugin.findings.pretrained_annotator import (
    asks_for_pretrained,
    pretrained_annotator,
    with_exported_labels,
    with_pretrained,
)
from lewidi_plugin.settings import DEFAULT_PREDICTOR, NO_ENCODER, Settings
from lewidi_plugin.stats.aggregation.aggregator import Aggregator
from lewidi_plugin.stats.aggregation.ties import PRETRAINED_TIES
from lewidi_plugin.stats.agreement.rounds import Rounds, compare_rounds
from lewidi_plugin.stats.analysis import analyse_as_set
from lewidi_plugin.stats.bias.anchoring import Anchoring, measure_anchoring
from lewidi_plugin.stats.bias.breakdown import breakdown
from lewidi_plugin.stats.bias.gaps import Breakdown
from lewidi_plugin.stats.bias.people import PeopleWithValue, by_attribute
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.estimation.estimated import Estimated, corrected_figures
from lewidi_plugin.stats.model_annotators.assessment import Assessment, assess
from lewidi_plugin.stats.planning.collection_design import CollectionDesign
from lewidi_plugin.stats.planning.progress import Progress, progress
from lewidi_plugin.stats.results import Analysis

# The models are imported on first use, as most commands need none.
if TYPE_CHECKING:
    from lewidi_plugin.findings.model_scores import ModelScores
    from lewidi_plugin.findings.snapshot import Snapshot
    from lewidi_plugin.models.prediction import Model
    from lewidi_plugin.models.text.vectors import VectorCache
    from lewidi_plugin.models.trained_model import TrainedModel
    from lewidi_plugin.models.training import Training
    from lewidi_plugin.stats.spans.results import SpanAnalysis

#: A report without a stored model scores one that is fitted on about this many items.
QUICK_MODEL_ITEMS = 7_000

_Counted = TypeVar("_Counted", Votes, Spans)


@dataclass(frozen=True)
class Resources:
    """What findings can draw on besides the votes."""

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


@dataclass(frozen=True, eq=False)
class Findings:
    answers: Answers
    settings: Settings
    resources: Resources = field(default_factory=Resources)

    @classmethod
    def of_project(
        cls, snapshot: Snapshot, cache: VectorCache, history: History | None = None
    ) -> Self:
        """As jobs see it: the pretrained model joins every control that is pre-labelled."""
        names = [control.name for control in snapshot.config.prelabelled(snapshot.settings)]
        resources = Resources(cache, history or History(), pretrained_controls=names)
        return cls(snapshot.answers, snapshot.settings_with_guidelines, resources)

    @cached_property
    def controls(self) -> dict[str, ControlFindings]:
        """Those that the settings choose, unless their results are withheld."""
        return {
            name: ControlFindings(votes, self.settings, self.resources, self.answers)
            for name, votes in self._counted.items()
            if isinstance(votes, Votes)
        }

    @cached_property
    def spans(self) -> dict[str, SpanAnalysis]:
        """As `controls`, for the span controls."""
        marked = {name: own for name, own in self._marked.items() if isinstance(own, Spans)}
        if not marked:
            return {}
        from lewidi_plugin.stats.spans.analysis import analyse_spans

        return {name: analyse_spans(spans, self.settings.ties) for name, spans in marked.items()}

    @property
    def withheld(self) -> dict[str, str]:
        """By control whose results would be wrong, why and what the lead must say."""
        counted = [*self._counted.items(), *self._marked.items()]
        return {name: why for name, why in counted if isinstance(why, str)}

    def refuse_withheld(self, names: Collection[str]) -> None:
        """For an output that would be incomplete without any of these controls."""
        reasons = [why for name, why in self.withheld.items() if name in names]
        others = [name for name in names if name not in self.withheld]
        if reasons:
            options = [part for name in others for part in ("--control", name)]
            without = [f"To go on without it, add {typed(options)}."] if others else []
            raise WithheldError(" ".join(reasons + without))

    def require_a_control(self) -> None:
        """Refuse a source of which all is withheld."""
        if not self.controls and not self.spans:
            self.refuse_withheld(self.withheld)

    @cached_property
    def _counted(self) -> dict[str, Votes | str]:
        names = self.answers.chosen(self.settings.control)
        return {name: _or_why_not(self.answers.votes, name, self.settings) for name in names}

    @cached_property
    def _marked(self) -> dict[str, Spans | str]:
        names = self.answers.chosen_spans(self.settings.control)
        return {name: _or_why_not(self.answers.spans, name, self.settings) for name in names}

    @property
    def all_analyses(self) -> list[Analysis | SpanAnalysis]:
        return [*self.analyses, *self.spans.values()]

    @property
    def left_out(self) -> dict[str, str]:
        """The controls that are not read unless they are named, or not at all, with their kind."""
        unread = self.answers.questions.keys() - self._counted.keys()
        on_request = [] if self.settings.control else sorted(unread)
        return {**self.answers.left_out, **dict.fromkeys(on_request, "Pairwise")}

    @property
    def analyses(self) -> list[Analysis]:
        return [control.analysis for control in self.controls.values()]

    @cached_property
    def unsettled_items(self) -> frozenset[str]:
        """Those that are so on any control."""
        all_votes = (analysis.votes for analysis in self.all_analyses)
        return frozenset(
            item for votes in all_votes for item in compress(votes.items, votes.is_unsettled)
        )

    def for_training(self) -> Self:
        """Holding none of the objects that came with the tasks, so that their memory is freed."""
        return replace(self, answers=self.answers.compacted(self.settings))

    def control(self, name: str) -> ControlFindings:
        if name not in self.controls:
            self.refuse_withheld([name])
        return self.controls[name]

    @property
    def unfit_breakdowns(self) -> dict[str, str]:
        """For each of the settings `by` and `rounds` that these items cannot be split by, why."""
        unfit = {}
        for control in self.controls.values():
            try:
                items_by_value(control.counted, self.settings.by)
            except InputError as error:
                unfit["by"] = f"The setting `by` is not applied. {error}"
            try:
                control.split_into_rounds()
            except InputError as error:
                unfit["rounds"] = f"The setting `rounds` is not applied. {error}"
        return unfit

    def check_breakdowns(self) -> None:
        """Refuse a `by` or `rounds` that does not fit, before a command has written anything."""
        for control in self.controls.values():
            _ = control.by, control.rounds

    def require_named_models(self) -> None:
        """For a command. Jobs go on without a model that is missing, and so does the default."""
        settings, controls = self.settings, self.controls.values()
        if settings.pretrained is not None or settings.ties == PRETRAINED_TIES:
            for control in controls:
                control.load_pretrained()
        has_model = not self.controls or any(
            control.votes.pretrained is not None for control in controls
        )
        if settings.ties == PRETRAINED_TIES and not has_model:
            raise InputError(
                "--ties pretrained needs a single choice with texts, and a model. Name one with "
                "--pretrained."
            )

    def require_model_labels(self) -> None:
        """Ask the chat models, and refuse a model annotator that has no label for any control."""
        controls = [control for control in self.controls.values() if len(control.counted)]
        for source in self.settings.model_sources if controls else ():
            if not any(source.name in control.model_labels for control in controls):
                raise without_labels(source, self.answers)

    @property
    def lacks_a_model(self) -> bool:
        """Whether a pretrained model that should be in a team failed to load."""
        return any(control.lacks_pretrained for control in self.controls.values())


def _or_why_not(
    count: Callable[[str, Settings], _Counted], name: str, settings: Settings
) -> _Counted | str:
    try:
        return count(name, settings)
    except WithheldError as error:
        return str(error)


@dataclass(frozen=True, eq=False)
class ControlFindings:
    #: The people's votes, as they were counted.
    counted: Votes
    settings: Settings
    resources: Resources
    #: What they were counted from. Rounds need the answers that later ones have replaced.
    answers: Answers
    _breakdowns: dict[str, Breakdown] = field(default_factory=dict, init=False)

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
                raise InputError(str(error)) from None

    @property
    def lacks_pretrained(self) -> bool:
        return self._pretrained is not None and self.votes.pretrained is None

    @cached_property
    def analysis(self) -> Analysis:
        return analyse_as_set(self._aggregator, self.settings)

    @cached_property
    def training(self) -> Training:
        """Of the predictor in the settings, which must be one that is trained."""
        from lewidi_plugin.models.training import Training

        return Training(self.votes, self.settings, self._aggregator)

    @property
    def by(self) -> Breakdown | None:
        return self.split_by(self.settings.by)

    def split_by(self, field: str | None) -> Breakdown | None:
        if not field or not len(self.counted):
            return None
        if field not in self._breakdowns:
            by_value = items_by_value(self.counted, field)
            self._breakdowns[field] = breakdown(self.analysis, field, by_value)
        return self._breakdowns[field]

    @cached_property
    def collection(self) -> CollectionDesign:
        return CollectionDesign(self.settings.adaptive, self.resources.history.plans)

    @cached_property
    def estimated(self) -> Estimated | None:
        """None unless a plan or the adaptive rule chose which items got more votes."""
        if not self.collection or not len(self.counted):
            return None
        return corrected_figures(self.counted, self.collection, self._aggregator.foresight)

    @property
    def alpha(self) -> Estimate:
        """The one to quote: the estimated one, if there is that."""
        if self.estimated and self.estimated.alpha.value is not None:
            return self.estimated.alpha
        return self.analysis.alpha

    @cached_property
    def plan_progress(self) -> list[Progress]:
        """Of the latest plan for each group, and for anyone."""
        latest = self.collection.latest(self.counted.team.groups)
        return [progress(plan, self.counted) for plan in latest.values()]

    @cached_property
    def from_text(self) -> Floats | None:
        """Items × labels: the stored model's soft labels, each from a fit without the item."""
        model, votes = self._stored_model, self.counted
        if model is None or votes.label_set.is_multiple:
            return None
        row_of = {item: row for row, item in enumerate(model.header.items)}
        soft = np.vstack([model.out_of_fold, model.header.rates])
        return soft[[row_of.get(item, -1) for item in votes.items]]

    @cached_property
    def rounds(self) -> Rounds | None:
        by_round = self.split_into_rounds()
        return compare_rounds(by_round) if by_round else None

    def split_into_rounds(self) -> VotesByRound | None:
        if not self.settings.rounds or not len(self.counted):
            return None
        return votes_by_round(self.answers, self.counted, self.settings)

    @cached_property
    def people(self) -> dict[str, dict[str, PeopleWithValue]] | None:
        return by_attribute(self.counted) if self.answers.attributes else None

    @cached_property
    def model_labels(self) -> dict[str, ModelLabels]:
        """By model annotator, of those that have answered this control."""
        cache, may_ask = self.resources.cache, self.resources.may_ask
        found = {
            source.name: model_labels(
                source, self.answers, self.counted, self.settings, cache, may_ask
            )
            for source in self.settings.model_sources
            if len(self.counted)
        }
        return {name: own for name, own in found.items() if own.is_given.any() or own.no_vote}

    def ask_chat_models(self) -> None:
        """About the texts that the cache has no reply to. Each is a call, which may cost money."""
        _ = self.model_labels

    @cached_property
    def model_annotators(self) -> dict[str, Assessment]:
        labels, epsilon = self.model_labels, self.settings.epsilon
        return {
            source.name: assess(str(source), self.counted, labels[source.name], epsilon)
            for source in self.settings.model_sources
            if source.name in labels
        }

    @cached_property
    def anchoring(self) -> Anchoring | None:
        records = self.resources.history.prelabels
        return measure_anchoring(self.votes, records) if records else None

    @cached_property
    def trained_model(self) -> TrainedModel | None:
        """The stored one, or else a quick one if the resources ask for that."""
        if self._quick_training and not self._quick_training.shortfall():
            return self._quick_training.fit()
        return self._stored_model

    @cached_property
    def model(self) -> ModelScores | None:
        model = self.trained_model
        if model is None:
            return None
        from lewidi_plugin.findings.model_scores import score_model

        return score_model(self.analysis, model, items_by_value(self.counted, self.settings.by))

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
    def _aggregator(self) -> Aggregator:
        return Aggregator.as_set(self.votes, self.settings, self.from_text)

    @cached_property
    def _stored_model(self) -> TrainedModel | None:
        model = self.resources.history.models.get(self.counted.name)
        if model is None:
            return None
        from lewidi_plugin.models.suitability import suits

        return model if suits(model, self.counted.label_set) else None

    @cached_property
    def _quick_training(self) -> Training | None:
        votes = self.counted
        if not self.resources.with_quick_model or self._stored_model or not len(votes):
            return None
        from lewidi_plugin.models.training import Training

        sampled = np.random.default_rng(0).permutation(len(votes.items)) < QUICK_MODEL_ITEMS
        quick = self.settings.overridden(predictor=DEFAULT_PREDICTOR, encoder=NO_ENCODER)
        return Training(votes.of_items(sampled), quick)
