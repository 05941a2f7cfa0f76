"""The pretrained model's votes, for files and projects alike."""

from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import ModelError
from lewidi_plugin.logs import warn_once
from lewidi_plugin.models.external.pretrained import Pretrained
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.settings import Settings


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
