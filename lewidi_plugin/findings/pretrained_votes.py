"""The pretrained model's votes, for files and projects alike."""

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import ModelError
from lewidi_plugin.logs import warn_once
from lewidi_plugin.models.external.pretrained import Pretrained
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.settings import Settings


def with_pretrained_model(
    votes: Votes, settings: Settings, cache: VectorCache | None = None
) -> Votes:
    """With the pretrained model in the team, if there is one that works."""
    pretrained = Pretrained.chosen(settings, votes.labels)
    if pretrained is None or votes.label_set.is_multiple or not any(votes.text):
        return votes
    try:
        return votes.with_model(
            PRETRAINED_ANNOTATOR, pretrained.label(votes.items, votes.text, cache)
        )
    except ModelError as error:
        report_unusable(error)
        return votes


def report_unusable(error: ModelError) -> None:
    warn_once(str(error), f"{error} Going on without it.")
