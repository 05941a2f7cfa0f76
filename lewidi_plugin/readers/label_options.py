"""For a refusal: the options that say what one question's labels are."""

from collections.abc import Iterable

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.names import name_gist, natural_order
from lewidi_plugin.readers.tables.suggestions import comma_separated


def as_options(answers: Answers, name: str, *options: str) -> list[str]:
    """Options that are meant for one question, with its name if there are others."""
    has_others = len(answers.questions) > 1
    return ["--control", name, *options] if has_others else list(options)


def with_labels(answers: Answers, name: str, labels: Iterable[str]) -> list[str]:
    """The options that declare these labels, each in one spelling."""
    spellings = {name_gist(label): label for label in reversed(natural_order(labels))}
    listed = comma_separated(natural_order(spellings.values()))
    return as_options(answers, name, "--labels", listed)
