"""Gathers each control's findings: its analysis, a model to score, and the pre-labels' records."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.findings.findings import ControlFindings
from lewidi_plugin.findings.pretrained_votes import with_pretrained_model
from lewidi_plugin.findings.snapshot import Snapshot
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.models.training import Training
from lewidi_plugin.readers.manifest import PRETRAINED_COLUMN
from lewidi_plugin.settings import DEFAULT_PREDICTOR, NO_ENCODER, Settings
from lewidi_plugin.stats.aggregation.aggregator import Aggregator
from lewidi_plugin.stats.aggregation.scheme import PRETRAINED_LABELS
from lewidi_plugin.stats.aggregation.schemes import scheme_named
from lewidi_plugin.stats.aggregation.ties import PRETRAINED_TIES
from lewidi_plugin.stats.analysis import analyse_as_set
from lewidi_plugin.stats.bias.anchoring import PrelabelRecord
from lewidi_plugin.stats.results import Analysis
from lewidi_plugin.store.store import Store

#: A report without a stored model scores one that is fitted on about this many items.
QUICK_MODEL_ITEMS = 7_000


@dataclass(frozen=True)
class History:
    """What the store knows of a project, beyond its votes."""

    models: dict[str, TrainedModel | None] = field(default_factory=dict)
    records: Sequence[PrelabelRecord] = ()
    failure: str | None = None

    @classmethod
    def of(cls, store: Store, snapshot: Snapshot) -> Self:
        project = snapshot.project
        state = store.projects.find(project.id)
        if state and state.identity not in (None, project.identity):
            return cls()
        # Quick View shows any stored prediction, so a task that has gained one is not blind.
        holders = {task.id for task in snapshot.tasks.values() if task.total_predictions}
        return cls(
            {
                name: store.models.load(project.id, name)
                for name in store.models.versions(project.id)
            },
            [r for r in store.prelabels.load(project.id) if not (r.blind and r.task in holders)],
            state.failure if state else None,
        )


def analyse_control(
    votes: Votes,
    settings: Settings,
    with_pretrained: bool = False,
    cache: VectorCache | None = None,
) -> Analysis:
    """The pretrained model is loaded only if something asks for its labels."""
    exported = votes.data.get(f"{PRETRAINED_COLUMN}:{votes.name}")
    if exported is not None and not with_pretrained:
        labels = {str(k): v for k, v in exported.dropna().items()}
        return analyse_as_set(
            Aggregator.as_set(votes.with_model(PRETRAINED_ANNOTATOR, labels), settings), settings
        )
    asked = settings.ties == PRETRAINED_TIES or any(
        scheme_named(name).requires is PRETRAINED_LABELS for name in settings.schemes
    )
    if with_pretrained or asked:
        votes = with_pretrained_model(votes, settings, cache)
    return analyse_as_set(Aggregator.as_set(votes, settings), settings)


def gather(
    analysis: Analysis, settings: Settings, history: History, with_model: bool
) -> ControlFindings:
    """`with_model`, a quick one that needs no download stands in for a stored model."""
    votes = analysis.votes
    if (model := history.models.get(votes.name)) and model.header.labels == analysis.labels:
        return ControlFindings.of(analysis, settings, model, history.records)
    model, note = None, None
    if with_model and len(votes):
        chosen = np.random.default_rng(0).permutation(len(votes.items)) < QUICK_MODEL_ITEMS
        quick = settings.overridden(predictor=DEFAULT_PREDICTOR, encoder=NO_ENCODER)
        training = Training(votes.of_people().of_items(chosen), quick)
        note = "It was fitted for this report alone. “lewidi evaluate” scores the others."
        if shortfall := training.shortfall():
            note = f"There is none to score: {shortfall}."
        else:
            model = training.fit()
    return replace(ControlFindings.of(analysis, settings, model, history.records), model_note=note)
