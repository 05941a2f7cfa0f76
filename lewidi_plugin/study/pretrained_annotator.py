"""The pretrained model as one more row in the table of annotators."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import ModelError
from lewidi_plugin.kinds.tabulation import PRETRAINED_COLUMN
from lewidi_plugin.logs import warn_once
from lewidi_plugin.readers.manifest import control_field
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.scheme import PRETRAINED_LABELS
from lewidi_plugin.stats.aggregation.schemes import scheme_named
from lewidi_plugin.stats.aggregation.ties import PRETRAINED_TIES

if TYPE_CHECKING:
    from lewidi_plugin.models.prediction import Model
    from lewidi_plugin.models.text.vectors import VectorCache


def asks_for_pretrained(settings: Settings) -> bool:
    """Whether a scheme or the tie rule needs its labels."""
    schemes = [scheme_named(name) for name in settings.schemes]
    needed_by_scheme = any(scheme.requires is PRETRAINED_LABELS for scheme in schemes)
    return needed_by_scheme or settings.ties == PRETRAINED_TIES


def pretrained_annotator(votes: Votes, settings: Settings) -> Model | None:
    """The model that the settings choose, unless it could not label these items."""
    if not votes.are_labels or votes.label_set.is_multiple or not any(votes.text):
        return None
    from lewidi_plugin.models.external.pretrained import chosen_pretrained

    return chosen_pretrained(settings, votes.name, votes.labels)


def with_pretrained(votes: Votes, model: Model, cache: VectorCache | None) -> Votes:
    """If the model does not load, that is logged and the votes stay as they are."""
    texts = {item: text for item, text in zip(votes.items, votes.text, strict=True) if text.strip()}
    try:
        codes = model.predict(list(texts.values()), cache).hard
    except ModelError as error:
        report_unusable(error)
        return votes
    labelled = zip(texts, codes, strict=True)
    labels = {item: votes.labels[code] for item, code in labelled if code != MISSING}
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
