"""Posts to an OpenAI-compatible endpoint, tries again while it is busy, and words its failures.

OpenAI's client is not used: it sends what it finds in the environment to any address.
"""

import os
import threading
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx

from lewidi_plugin.data.names import as_number
from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import ModelError, counted, first_line
from lewidi_plugin.logs import PROGRESS_SECONDS, log
from lewidi_plugin.settings import ChatSettings

#: After a 408, 409, 429 or 5xx, or no answer.
RETRIES = 5
TIMEOUT_SECONDS = 300
#: The longest that a command waits for a busy server before the next try.
PATIENCE_SECONDS = 3600

_FIRST_PAUSE_SECONDS = 0.5
_THIS_COMPUTER = ("localhost", "127.0.0.1", "::1", "0.0.0.0", "host.docker.internal")


class RejectedError(ModelError):
    """The server will not take the request as it is."""

    def __init__(self, message: str, body: str) -> None:
        super().__init__(message)
        self._body = body.lower()

    def mentions(self, *phrases: str) -> bool:
        return any(phrase in self._body for phrase in phrases)


class Connection:
    def __init__(self, name: str, settings: ChatSettings, patience_seconds: float) -> None:
        self._name = name
        self._patience_seconds = patience_seconds
        self._key = self._read_key(settings.key_variable)
        self._given_up = threading.Event()
        try:
            url = httpx.URL(Environment.read().reachable(settings.url))
        except httpx.InvalidURL:
            raise self.failure("has a `url` that is no address. Correct it") from None
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {self._key or 'none'}"},
            timeout=TIMEOUT_SECONDS,
            # With a transport of its own it ignores HTTP_PROXY, which would carry texts away.
            transport=httpx.HTTPTransport() if url.host in _THIS_COMPUTER else None,
        )

    def post(self, request: Mapping[str, Any]) -> bytes:
        response = self._send(request)
        for retry in range(RETRIES):
            if response is not None and not _is_busy(response):
                break
            if not self._pause(_asked_pause(response) or _FIRST_PAUSE_SECONDS * 2**retry):
                break
            response = self._send(request)
        if response is None:
            raise self.failure("cannot be reached. Check its `url`, and that it runs")
        if response.is_success:
            return response.content
        error = self.failure(self._explain(response))
        if response.status_code in (400, 413, 422):
            raise RejectedError(str(error), response.text)
        raise error

    def give_up(self) -> None:
        """Calls that wait for their next try fail at once."""
        self._given_up.set()

    def close(self) -> None:
        self._http.close()

    def failure(self, what: str) -> ModelError:
        return ModelError(f"The chat model {self._name!r} {what}.")

    def _send(self, request: Mapping[str, Any]) -> httpx.Response | None:
        try:
            return self._http.post("chat/completions", json=request)
        except httpx.RequestError:
            return None

    def _pause(self, seconds: float) -> bool:
        """Returns whether to try again."""
        how_long = counted(round(seconds), "second")
        if seconds > self._patience_seconds:
            raise self.failure(f"is busy or down. Try again in {how_long}")
        if seconds > PROGRESS_SECONDS:
            log.info("chat:%s is busy or down, so the next try is in %s.", self._name, how_long)
        return not self._given_up.wait(seconds)

    def _read_key(self, variable: str | None) -> str:
        if variable is None:
            return ""
        key = os.environ.get(variable, "").strip()
        if not key or not key.isascii() or not key.isprintable():
            # The setting may hold the key itself by mistake, so it is not quoted.
            raise self.failure(
                "has no key. Put it in the environment variable that its `key_variable` names"
            )
        return key

    def _explain(self, response: httpx.Response) -> str:
        status = response.status_code
        if status in (401, 403):
            return f"answered {status}. Check its `key_variable`, and the key in it"
        if status == 404:
            return "answered 404. Check its `model`, and that its `url` ends in /v1"
        said = _error_message(response)
        if not said.strip():
            return f"answered {status}"
        if self._key:
            said = said.replace(self._key, "(the key)")
        return f"answered {status}: {first_line(said)}"


def _is_busy(response: httpx.Response) -> bool:
    return response.status_code in (408, 409, 429) or response.is_server_error


def _asked_pause(response: httpx.Response | None) -> float:
    """`Retry-After` is a number of seconds or a date. 0 if there is none."""
    asked = "" if response is None else response.headers.get("Retry-After", "")
    if date := parsedate_tz(asked):
        return max(mktime_tz(date) - time.time(), 0)
    return max(as_number(asked) or 0, 0)


def _error_message(response: httpx.Response) -> str:
    try:
        said = response.json()
    except ValueError:
        return response.text
    for key in ("error", "message"):
        said = said.get(key, said) if isinstance(said, dict) else said
    return str(said or "")
