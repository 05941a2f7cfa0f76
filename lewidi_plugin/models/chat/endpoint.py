"""Gets a whole reply to a whole prompt, in spite of the ways in which chat servers differ."""

from collections.abc import Sequence
from enum import Enum
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from lewidi_plugin.logs import warn_once
from lewidi_plugin.models.chat.connection import Connection, RejectedError
from lewidi_plugin.models.chat.prompt import Message
from lewidi_plugin.settings import ChatSettings

_FILTERED = ("content_filter", "content_policy")
_NO_ROOM = (
    *(f"context{gap}{word}" for gap in "_ " for word in ("length", "size", "window")),
    "maximum model length",
    "prompt is too long",
)
_OLLAMA = "fp_ollama"
#: No server's context is taken to be smaller, in tokens.
_LEAST_CONTEXT = 512
_ONE_TOKEN = " x"


class NoReply(Enum):
    """Why a text got no whole reply, which a change to the settings or the server can mend."""

    CUT_OFF = "cut off"
    TOO_LONG = "too long"


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    #: Mistral gives a list, in which reasoning is a part without a text.
    content: str | list[_Part] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content)
        return self.content or ""


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
    system_fingerprint: str | None = None

    @property
    def tokens_read(self) -> int:
        return (self.usage and self.usage.prompt_tokens) or 0

    @property
    def tokens_written(self) -> int:
        return (self.usage and self.usage.completion_tokens) or 0


class Endpoint:
    def __init__(
        self, name: str, settings: ChatSettings, connection: Connection, top_p: float | None = None
    ) -> None:
        self._name = name
        self._top_p = top_p
        self._settings = settings
        self._connection = connection
        # Ollama ignores the newer name, and OpenAI refuses a request that has both.
        self._limit_name = "max_tokens"
        self._takes_temperature = True
        #: The server's context holds at least this many tokens.
        self._known_context = _LEAST_CONTEXT
        self._has_tested = False

    def reply(self, messages: Sequence[Message]) -> str | NoReply:
        """The model's reply, which is empty if a content filter withholds it."""
        limit = self._settings.max_tokens
        completion = self._unless_filtered(messages)
        if completion is None:
            if self._complete(messages, limit=1) is None:
                return NoReply.TOO_LONG
            raise self._connection.failure(
                f"has no room for a text and a reply of {limit:,} tokens. Set a lower `max_tokens` "
                f"under [chat.{self._name}], or give the server a larger context"
            )
        if self._was_cut(messages, completion):
            return NoReply.TOO_LONG
        choice = completion.choices[0]
        if choice.finish_reason == "length":
            # What it said so far may be reasoning that only weighs a label.
            context_ran_out = 0 < completion.tokens_written < limit
            return NoReply.TOO_LONG if context_ran_out else NoReply.CUT_OFF
        return self._said(choice) or ""

    def text(self, messages: Sequence[Message]) -> str | None:
        """What the model wrote, also if `max_tokens` cut it short. None if it refused."""
        if (completion := self._unless_filtered(messages)) is None:
            raise self._connection.failure("has no room for its reply. Lower --max-tokens")
        choice = completion.choices[0]
        is_thinking = "<think>" in choice.message.text and "</think>" not in choice.message.text
        if choice.finish_reason == "length" and (is_thinking or not choice.message.text):
            raise self._connection.failure("ran out of tokens as it thought. Raise --max-tokens")
        return self._said(choice)

    def _said(self, choice: _Choice) -> str | None:
        if choice.finish_reason in ("error", "abort"):
            raise self._connection.failure("broke off its reply. Try again")
        is_refused = choice.finish_reason in _FILTERED or choice.message.refusal
        return None if is_refused else choice.message.text

    def _unless_filtered(self, messages: Sequence[Message]) -> _Completion | None:
        try:
            return self._complete(messages, self._settings.max_tokens)
        except RejectedError as error:
            if error.mentions(*_FILTERED):
                return _Completion(choices=[_Choice(finish_reason=_FILTERED[0])])
            raise

    def _complete(self, messages: Sequence[Message], limit: int) -> _Completion | None:
        """None if the server says that its context has no room for the messages and the limit."""
        request = {"model": self._settings.model, "messages": messages, self._limit_name: limit}
        if self._top_p is not None:
            request["top_p"] = self._top_p
        if self._takes_temperature:
            request["temperature"] = self._settings.temperature
        try:
            return _Completion.model_validate_json(self._connection.post(request))
        except ValidationError:
            message = "gave no chat completion. Its `url` should end in /v1"
            raise self._connection.failure(message) from None
        except RejectedError as error:
            if error.mentions(*_NO_ROOM):
                return None
            self._adapt(request, error)
            return self._complete(messages, limit)

    def _adapt(self, request: dict[str, Any], error: RejectedError) -> None:
        """Stops sending the parameter that the server rejects, or else raises the error."""
        if "max_tokens" in request and error.mentions("max_completion_tokens"):
            self._limit_name = "max_completion_tokens"
        elif "temperature" in request and error.mentions("temperature"):
            if "temperature" in self._settings.model_fields_set:
                raise self._connection.failure(
                    f"refuses its `temperature`. Remove that from [chat.{self._name}]"
                )
            self._takes_temperature = False
            message = f"chat:{self._name} takes no temperature of 0, so it uses its own."
            warn_once(f"temperature {self._name}", message)
        else:
            raise error

    def _was_cut(self, messages: Sequence[Message], completion: _Completion) -> bool:
        """Ollama drops the start of what overflows its context, down to all or half of that.

        Only its count of tokens shows this: a longer prompt does not raise it.
        """
        read, written = completion.tokens_read, max(completion.tokens_written, 1)
        words = sum(len(message["content"].split()) for message in messages)
        may_cut = completion.system_fingerprint == _OLLAMA or read < words
        if not read or not may_cut or 2 * (read + written) < self._known_context:
            return False
        # From the second text on, a wide margin is tried first, which spares the next their test.
        margins = [2 * (read + written), written] if self._has_tested else [written]
        self._has_tested = True
        return not any(self._has_room(messages, read, margin) for margin in margins)

    def _has_room(self, messages: Sequence[Message], read: int, margin: int) -> bool:
        *others, last = messages
        padded = last | {"content": last["content"].rstrip() + _ONE_TOKEN * (margin + 1)}
        completion = self._complete([*others, padded], limit=1)
        if completion is None:
            return False
        self._known_context = max(self._known_context, completion.tokens_read)
        return completion.tokens_read >= read + margin
