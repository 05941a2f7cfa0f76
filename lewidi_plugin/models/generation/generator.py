"""What every model that continues prompts can do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol


@dataclass(frozen=True)
class Sampling:
    #: How many texts are asked for with each prompt.
    samples: int
    seed: int
    temperature: float
    #: None leaves them to the kind of model.
    top_p: float | None
    max_tokens: int | None


class Request(NamedTuple):
    prompt: str
    #: Which of the prompt's samples it is.
    number: int


class Generator(Protocol):
    @property
    def name(self) -> str:
        """As the user gave it."""

    @property
    def sampling(self) -> Sampling:
        """With the defaults of its kind."""

    @property
    def identity(self) -> str:
        """Replies are used again while this is the same."""

    def check(self, prompts: Sequence[str]) -> None:
        """Raises unless it could begin."""

    def continuations(self, requests: Sequence[Request]) -> Iterator[tuple[Request, str | None]]:
        """What follows each prompt, in any order. None is a refusal."""
