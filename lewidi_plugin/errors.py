"""The exception tree. Every message is one line that says what to do."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from http import HTTPStatus

# How much of a name, and of a library's message, our messages quote.
_NAME_LENGTH = 60
_LINE_LENGTH = 200


class LewidiError(Exception):
    """The base of all errors that lewidi raises on purpose. Its message says what to do.

    >>> from lewidi_plugin import InputError, LewidiError
    >>> issubclass(InputError, LewidiError)
    True
    """

    #: What a server answers with.
    status = HTTPStatus.SERVICE_UNAVAILABLE

    def __init__(self, message: str, *, anonymous: str | None = None) -> None:
        super().__init__(message)
        #: The message without the names of groups or their members, fit for a log.
        self.anonymous = anonymous or message


class InputError(LewidiError, ValueError):
    """The data, an argument or a setting is wrong.

    >>> from lewidi_plugin import InputError, load
    >>> try:
    ...     load("absent.csv")
    ... except InputError as error:
    ...     print(error)
    absent.csv: No such file or directory. Check the path.
    """

    status = HTTPStatus.BAD_REQUEST


@dataclass(frozen=True)
class Remedy:
    #: What must be so for it to be the right one, as in "each column is an annotator".
    condition: str
    #: To be added to the command.
    options: Sequence[str]


class AmbiguousError(InputError):
    """A file can be read in several ways, or in one that is too uncertain to be guessed."""

    def __init__(self, doubt: str, remedies: Sequence[Remedy]) -> None:
        self.doubt = doubt
        self.remedies = remedies
        advice = [f"If {one.condition}, add {typed(one.options)}." for one in remedies]
        super().__init__(" ".join([doubt, *advice]))


class WithheldError(InputError):
    """A control's results would be wrong until the lead has said what its answers mean."""


class UnknownProjectError(InputError):
    """Label Studio has no such project."""


class StudioError(LewidiError):
    """Label Studio could not be reached, or failed."""


class ModelError(LewidiError):
    """A model could not be loaded or trained."""


class OtherKindError(ModelError):
    """A model for spans was asked for labels, or the reverse."""


class LewidiWarning(UserWarning):
    """The data could be read, but in a way that the caller should know of.

    >>> import warnings
    >>> from lewidi_plugin import LewidiWarning, example_votes, load
    >>> with warnings.catch_warnings(action="error", category=LewidiWarning):
    ...     study = load(example_votes())
    """


@dataclass(frozen=True)
class Caution:
    """Something to know before trusting a result. `kind` is stable, `message` is for people."""

    kind: str
    message: str


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names for a message: quoted, and cut short when they are many or long."""
    quoted = [repr(str(name)[:_NAME_LENGTH]) for name in names]
    if not quoted:
        return "none"
    if len(quoted) > most:
        return f"{', '.join(quoted[:most])} and {len(quoted) - most} more"
    return ", ".join(quoted)


def typed(arguments: Iterable[str]) -> str:
    """As they would be typed into a shell."""
    return f"`{shlex.join(arguments)}`"


def counted(number: int, noun: str) -> str:
    """As in "1 vote" and "1,200 votes"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def first_line(error: BaseException | str) -> str:
    lines = str(error).strip().splitlines()
    return lines[0][:_LINE_LENGTH].rstrip(".") if lines else type(error).__name__


def printable(text: str) -> str:
    """With control characters written out, so that a name cannot act on a terminal or a log."""
    return "".join(
        character if character.isprintable() else character.encode("unicode_escape").decode()
        for character in text
    )
