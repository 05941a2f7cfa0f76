"""The models that annotate, the pretrained one among them, and where their labels are found."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.data.answers import Answers, predictions_field
from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.labels import Answer
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, ModelError, listing
from lewidi_plugin.kinds import kind_named
from lewidi_plugin.kinds.counting import answers_in, answers_of
from lewidi_plugin.kinds.tabulation import PRETRAINED_COLUMN
from lewidi_plugin.logs import warn_once
from lewidi_plugin.readers.manifest import control_field
from lewidi_plugin.settings import ModelKind, ModelSource, Settings
from lewidi_plugin.stats.aggregation.scheme import PRETRAINED_LABELS
from lewidi_plugin.stats.aggregation.schemes import scheme_named
from lewidi_plugin.stats.aggregation.ties import PRETRAINED_TIES
from lewidi_plugin.stats.model_annotators import ModelVotes

if TYPE_CHECKING:
    from lewidi_plugin.models.prediction import Model
    from lewidi_plugin.models.text.vectors import VectorCache

_WHY_NO_LABEL = {
    ModelKind.ANNOTATOR: "That annotator has answered none of the items that have votes.",
    ModelKind.COLUMN: "Name a data field that holds the labels as people give them.",
    ModelKind.PREDICTIONS: "Check the model version in Label Studio. Its usual JSON export holds "
    "only the ids of predictions, so read the project with --project.",
    ModelKind.CHAT: "No item has a text to ask about. Name its field with --text.",
}


def can_answer(source: ModelSource, votes: Votes) -> bool:
    return votes.are_labels or source.kind is not ModelKind.CHAT


def model_votes(
    source: ModelSource,
    answers: Answers,
    votes: Votes,
    settings: Settings,
    cache: VectorCache | None,
    may_ask: bool,
) -> ModelVotes:
    """Unless it `may_ask`, a chat model has only the labels that it gave before."""
    with_answers = partial(kind_named(votes.kind).model_votes, votes)
    if not can_answer(source, votes):
        return with_answers({})
    if source.kind is ModelKind.CHAT:
        asked = chat_answers(source.name, votes, settings, cache, may_ask)
        given = {item: answer for item, answer in asked.items() if answer is not None}
        return replace(with_answers(given), no_vote=len(asked) - len(given))
    if source.kind is ModelKind.ANNOTATOR:
        return with_answers(answers_of(source.name, answers, votes.name, settings))
    field = source.name
    if source.kind is ModelKind.PREDICTIONS:
        field = predictions_field(source.name, votes.name)
    found = with_answers(
        {str(item): one for item, one in answers_in(field, answers, votes, settings).items()}
    )
    # Among several controls, a column is only for those whose labels it holds.
    has_others = source.kind is ModelKind.COLUMN and len(answers.chosen(settings.control)) > 1
    return with_answers({}) if has_others and found.is_foreign(votes) else found


def without_labels(source: ModelSource, answers: Answers) -> InputError:
    message = f"The model annotator {str(source)!r} has no label. {_WHY_NO_LABEL[source.kind]}"
    if source.kind is ModelKind.COLUMN:
        message += f" The fields are {listing(answers.data.columns)}."
    return InputError(message)


def chat_answers(
    name: str, votes: Votes, settings: Settings, cache: VectorCache | None, may_ask: bool
) -> dict[str, Answer | None]:
    """By item that it was asked about. None where it gave none of the labels."""
    from lewidi_plugin.models.chat.chat_model import ChatModel

    labels = votes.label_set
    model = ChatModel.named(name, settings, votes.name, labels.columns, labels.is_multiple)
    by_text = model.answers(votes.text, cache, may_ask=may_ask)
    texts = zip(votes.items, votes.text, strict=True)
    return {item: by_text[text] for item, text in texts if text in by_text}


def asks_for_pretrained(settings: Settings) -> bool:
    """Whether a scheme or the tie rule needs its labels."""
    schemes = [scheme_named(name) for name in settings.schemes]
    needed_by_scheme = any(scheme.requires is PRETRAINED_LABELS for scheme in schemes)
    return needed_by_scheme or settings.ties == PRETRAINED_TIES


def pretrained_annotator(votes: Votes, settings: Settings) -> Model | None:
    """The model that the settings choose, unless it could not label these items."""
    if not votes.are_labels or votes.label_set.is_multiple or not any(votes.text):
        return None
    from lewidi_plugin.models.pretrained import chosen_pretrained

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
