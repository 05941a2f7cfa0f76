"""Runs the analysis as the settings ask, for files and projects alike."""

from collections.abc import Mapping

from lewidi_plugin.errors import ModelError
from lewidi_plugin.logs import warn_once
from lewidi_plugin.models.pretrained import Pretrained
from lewidi_plugin.models.vectors import VectorCache
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.analysis import analyse
from lewidi_plugin.stats.results import Analysis
from lewidi_plugin.stats.schemes import PRETRAINED_SCHEMES
from lewidi_plugin.votes import Votes


def analyse_control(
    votes: Votes, settings: Settings, pretrained: Mapping[str, str] | None
) -> Analysis:
    """Schemes that do not apply to this control are left out."""
    settings = settings.for_control(votes.name)
    binary = len(votes.labels) == 2 or votes.label_set.options is not None
    return analyse(
        votes,
        groups=settings.groups,
        weights=settings.weights,
        ties=settings.ties,
        schemes=[s for s in settings.schemes if s not in (*PRETRAINED_SCHEMES, "threshold")],
        pretrained=pretrained,
        threshold=settings.threshold if binary else None,
        positive=settings.positive,
        anchor=settings.anchor,
    )


def pretrained_labels(
    votes: Votes, settings: Settings, cache: VectorCache | None = None
) -> dict[str, str] | None:
    """The pretrained model's vote on each item, or None if there is no model that works."""
    pretrained = Pretrained.chosen(settings, votes.labels)
    if pretrained is None or votes.label_set.options is not None or not any(votes.text):
        return None
    try:
        return pretrained.label(votes.items, votes.text, cache)
    except ModelError as error:
        report_unusable(error)
        return None


def report_unusable(error: ModelError) -> None:
    warn_once(str(error), f"{error} Going on without it.")
