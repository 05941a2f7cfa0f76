"""Finds each model annotator's labels, wherever the settings say that they are."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.labels import Answer, as_ticks
from lewidi_plugin.data.model_labels import ModelLabels, predictions_field
from lewidi_plugin.data.names import Spelling
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.choices import split_ticks
from lewidi_plugin.readers.spelling import name_gist
from lewidi_plugin.readers.tables.cells import as_answers
from lewidi_plugin.settings import ModelKind, ModelSource, Settings

if TYPE_CHECKING:
    from lewidi_plugin.models.text.vectors import VectorCache

_WHY_NO_LABEL = {
    ModelKind.ANNOTATOR: "That annotator has answered none of the items that have votes.",
    ModelKind.COLUMN: "Name a data field that holds the labels as people give them.",
    ModelKind.PREDICTIONS: "Check the model version in Label Studio. Its usual JSON export holds "
    "only the ids of predictions, so read the project with --project.",
    ModelKind.CHAT: "No item has a text to ask about. Name its field with --text.",
}


def model_labels(
    source: ModelSource,
    answers: Answers,
    votes: Votes,
    settings: Settings,
    cache: VectorCache | None,
    may_ask: bool,
) -> ModelLabels:
    """Unless it `may_ask`, a chat model has only the labels that it gave before."""
    if source.kind is ModelKind.CHAT:
        return _of_chat(source.name, votes, settings, cache, may_ask)
    if source.kind is ModelKind.ANNOTATOR:
        return ModelLabels.of(votes, answers.of_model(source.name, votes.name, settings))
    if source.kind is ModelKind.PREDICTIONS:
        field = predictions_field(source.name, votes.name)
        return ModelLabels.of(votes, _in_field(field, answers, votes, settings))
    given = _in_field(source.name, answers, votes, settings)
    labels = ModelLabels.of(votes, given)
    fits = (labels.label[labels.is_given] < len(votes.labels)).any()
    # Among several controls, a column is only for those whose labels it holds.
    is_for_another = not fits and len(answers.chosen(settings.control)) > 1
    return ModelLabels.of(votes, {}) if is_for_another else labels


def without_labels(source: ModelSource, answers: Answers) -> InputError:
    message = f"The model annotator {str(source)!r} has no label. {_WHY_NO_LABEL[source.kind]}"
    if source.kind is ModelKind.COLUMN:
        message += f" The fields are {listing(answers.data.columns)}."
    return InputError(message)


def _of_chat(
    name: str, votes: Votes, settings: Settings, cache: VectorCache | None, may_ask: bool
) -> ModelLabels:
    from lewidi_plugin.models.chat.chat_model import ChatModel

    labels = votes.label_set
    model = ChatModel.named(name, settings, votes.name, labels.columns, labels.is_multiple)
    by_text = model.answers(votes.text, cache, may_ask=may_ask)
    texts = zip(votes.items, votes.text, strict=True)
    asked = {item: by_text[text] for item, text in texts if text in by_text}
    given = {item: answer for item, answer in asked.items() if answer is not None}
    return ModelLabels.of(votes, given, no_vote=len(asked) - len(given))


def _in_field(field: str, answers: Answers, votes: Votes, settings: Settings) -> dict[str, Answer]:
    """By item. A label can be written as its alias, by an old name, or as people mistype it."""
    column = Spelling([str(name) for name in votes.data.columns]).code(field)
    if column == MISSING:
        return {}
    given = as_answers(votes.data.iloc[:, column]).dropna()
    aliases = answers.questions[votes.name].aliases
    renamed = {**aliases, **settings.for_control(votes.name).renamed_labels}
    usual = {name_gist(label): label for label in votes.label_set.columns}

    def as_label(name: str) -> str:
        name = renamed.get(name, name)
        return name if name in votes.label_set.columns else usual.get(name_gist(name), name)

    def as_given(answer: Answer) -> Answer:
        if votes.label_set.is_multiple:
            ticks = as_ticks(answer) if answer in votes.label_set.columns else split_ticks(answer)
            return frozenset(map(as_label, ticks))
        names = [as_label(name) for name in as_ticks(answer)]
        return names[0] if len(names) == 1 else frozenset(names)

    read = {answer: as_given(answer) for answer in set(given)}
    return {str(item): read[answer] for item, answer in given.items()}
