"""Calls an OpenAI-compatible endpoint, and words its failures."""

import os
from typing import Any

from lewidi_plugin.errors import ModelError, first_line
from lewidi_plugin.logs import warn_once
from lewidi_plugin.settings import ChatSettings

#: After a 408, 409, 429 or 5xx, or no answer. The client waits as long as `Retry-After` says.
RETRIES = 5
TIMEOUT_SECONDS = 300

#: The server will not take this one text, but may take the next.
_ABOUT_THE_TEXT = (
    "content_filter",
    "content_policy",
    "context_length",
    "context length",
    "context_size",
)


class Endpoint:
    def __init__(self, name: str, settings: ChatSettings) -> None:
        try:
            import openai
        except ModuleNotFoundError:
            raise ModelError(
                f'The chat model {name!r} needs an extra: pip install ".[llm]" in a clone.'
            ) from None
        self._name = name
        self._settings = settings
        self._key = self._read_key()
        self._client = openai.OpenAI(
            base_url=settings.url,
            # Given none, the client would send OPENAI_API_KEY to whatever server this is.
            api_key=self._key or "none",
            max_retries=RETRIES,
            timeout=TIMEOUT_SECONDS,
            # Texts go to the address in the settings, and to no other.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def reply(self, messages: Any) -> str:
        """Empty if the model refuses, or is cut off at `max_tokens`."""
        import openai

        settings = self._settings
        try:
            completion = self._client.chat.completions.create(
                model=settings.model,
                messages=messages,
                temperature=settings.temperature,
                max_completion_tokens=settings.max_tokens,
            )
            [choice, *_] = completion.choices
            content, is_cut_off = choice.message.content, choice.finish_reason == "length"
        except openai.APIStatusError as error:
            is_about_the_text = any(word in str(error.body) for word in _ABOUT_THE_TEXT)
            if isinstance(error, openai.BadRequestError) and is_about_the_text:
                return ""
            raise self._failure(self._explain(error.status_code, error.body)) from None
        except openai.APIConnectionError:
            raise self._failure("cannot be reached. Check its `url`, and that it runs") from None
        except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError):
            raise self._failure("gave no chat completion. Its `url` should end in /v1") from None
        if is_cut_off:
            # What it said so far may be reasoning that only weighs a label.
            message = f"chat:{self._name} was cut off, which is no vote. Raise its `max_tokens`."
            warn_once(f"cut off {self._name}", message)
            return ""
        return content if isinstance(content, str) else ""

    def close(self) -> None:
        self._client.close()

    def _read_key(self) -> str:
        variable = self._settings.key_variable
        if variable is None:
            return ""
        key = os.environ.get(variable, "").strip()
        if not key or not key.isascii() or not key.isprintable():
            # The setting may hold the key itself by mistake, so it is not quoted.
            raise ModelError(
                f"The chat model {self._name!r} has no key. Put it in the environment variable "
                "that its `key_variable` names."
            )
        return key

    def _explain(self, status: int, body: object) -> str:
        if status in (401, 403):
            return f"answered {status}. Check its `key_variable`, and the key in it"
        if status == 404:
            return "answered 404. Check its `model`, and that its `url` ends in /v1"
        said = str(body.get("message", body) if isinstance(body, dict) else body or "")
        if not said.strip():
            return f"answered {status}"
        if self._key:
            said = said.replace(self._key, "(the key)")
        return f"answered {status}: {first_line(said)}"

    def _failure(self, what: str) -> ModelError:
        return ModelError(f"The chat model {self._name!r} {what}.")
