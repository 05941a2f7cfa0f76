"""The pretrained model as one more row in the table of annotators."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import ModelError
from lewidi_plugin.logs import warn_once
from lewidi_plugin.readers.manifest import PRETRAINED_COLUMN, control_field
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.scheme import PRETRAINED_LABELS
from lewidi_plugin.stats.aggregation.schemes import scheme_named
from lewidi_plugin.stats.aggregation.ties import PRETRAINED_TIES

if TYPE_CHECKING:
    from lewidi_plugin.models.external.pretrained import Pretrained
    from lewidi_plugin.models.text.vectors import VectorCache


def asks_for_pretrained(settings: Settings) -> bool:
    """Whether a scheme or the tie rule needs its labels."""
    schemes = [scheme_named(name) for name in settings.schemes]
    needed_by_scheme = any(scheme.requires is PRETRAINED_LABELS for scheme in schemes)
    return needed_by_scheme or settings.ties == PRETRAINED_TIES


def pretrained_annotator(votes: Votes, settings: Settings) -> Pretrained | None:
    """The model that the settings choose, unless it could not label these items."""
    if votes.label_set.is_multiple or not any(votes.text):
        return None
    from lewidi_plugin.models.external.pretrained import Pretrained

    return Pretrained.chosen(settings, votes.labels)


def with_pretrained(votes: Votes, model: Pretrained, cache: VectorCache | None) -> Votes:
    """If the model does not load, that is logged and the votes stay as they are."""
    try:
        labels = model.label(votes.items, votes.text, cache)
    except ModelError as error:
        report_unusable(error)
        return votes
    return votes.with_model(PRETRAINED_ANNOTATOR, labels)


def with_exported_labels(votes: Votes) -> Votes | None:
    """With the model's labels that an exported folder holds, or None if it holds none."""
    exported = votes.data.get(control_field(PRETRAINED_COLUMN, votes.name))
    if exported is None:
        return None
    labels = {str(item): label for item, label in exported.dropna().items()}
    return votes.with_model(PRETRAINED_ANNOTATOR, labels)


def report_unusable(error: ModelError) -> None:
    warn_once(str(error), f"{error} Going on without it.")
