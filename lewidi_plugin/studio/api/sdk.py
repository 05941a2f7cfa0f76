"""The SDK, set up safely, with its failures turned into lewidi's errors."""

import json
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

import httpx
import msgspec
from pydantic import ValidationError

from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError, LewidiError, StudioError
from lewidi_plugin.studio.api.refusals import explain, server_failure

#: While people label, our requests take at most this share of the time. The slower the server
#: answers, the fewer writes fit into it.
FAIR_SHARE = 0.25
#: So much can be spent at once, and no more than so much is ever made up for.
_BURST_SECONDS = 1.0
_MOST_OWED_SECONDS = 3.0

TIMEOUT_SECONDS = 120
#: The waits before a read is tried again. A write never is, as it would carry a stale read.
RETRY_SECONDS = (0.5, 2.0)

_PASSING_ON_READ = (HTTPStatus.NOT_FOUND, HTTPStatus.TOO_MANY_REQUESTS)
_NO_PROXY = {"all://127.0.0.1": None, "all://localhost": None}
#: The Date header drops fractions of a second, so an offset within these is no clock error.
_SECONDS_BEHIND = 2
_SECONDS_AHEAD = 1


class Load:
    def __init__(self) -> None:
        self._owed = 0.0
        self._as_of = time.monotonic()

    def add(self, seconds: float) -> None:
        """For a request that has just been answered."""
        owed = self._owed_at(time.monotonic() - seconds) + seconds * (1 - FAIR_SHARE)
        self._owed, self._as_of = min(owed, _MOST_OWED_SECONDS), time.monotonic()

    def pause(self) -> float:
        """The seconds until we are back within our share."""
        return max(0.0, self._owed_at(time.monotonic()) - _BURST_SECONDS) / FAIR_SHARE

    def _owed_at(self, moment: float) -> float:
        return max(0.0, self._owed - max(0.0, moment - self._as_of) * FAIR_SHARE)


def web_address(text: str) -> httpx.URL | None:
    """None unless it is an http or https address."""
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        return None
    return url if url.scheme in ("http", "https") and url.host else None


def _body(response: httpx.Response) -> object:
    """A proxy answers with a page, and not with JSON."""
    try:
        return response.json()
    except ValueError:
        return response.text


class _RenewingToken(httpx.Auth):
    """An access token can end before its time. A request that was refused did nothing, so even a
    write is sent again."""

    def __init__(self, new_headers: Callable[[], Mapping[str, str]]) -> None:
        self._new_headers = new_headers

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        response = yield request
        has_access_token = request.headers.get("Authorization", "").startswith("Bearer ")
        if response.status_code == HTTPStatus.UNAUTHORIZED and has_access_token:
            request.headers.update(self._new_headers())
            yield request


class Sdk:
    def __init__(self, environment: Environment) -> None:
        if environment.label_studio_api_key is None:
            raise InputError(
                "Set LABEL_STUDIO_API_KEY to a token from Account & Settings in Label Studio."
            )
        url = web_address(environment.label_studio_url.strip())
        if url is None:
            raise InputError("Set LABEL_STUDIO_URL to an address such as http://localhost:8080.")
        self.url = environment.reachable(environment.studio_url)
        self._clock_offset = 0.0
        self.load = Load()
        from label_studio_sdk import LabelStudio

        # Redirects would lead to other addresses than the configured one.
        self._http = httpx.Client(
            follow_redirects=False,
            headers={"User-Agent": "lewidi"},
            timeout=TIMEOUT_SECONDS,
            mounts=_NO_PROXY,
            auth=_RenewingToken(lambda: self._client.get_auth_headers(refresh=True)),
            event_hooks={
                "request": [self._note_the_start],
                "response": [
                    self._note_the_load,
                    self._note_the_clock,
                    self._raise_if_exchange_failed,
                ],
            },
        )
        if url.scheme == "http":
            # Label Studio's built-in server stalls 40 ms on each request of a kept connection.
            self._http.headers["Connection"] = "close"
        token = environment.label_studio_api_key.get_secret_value().strip()
        with self._translating():
            self._client: Any = LabelStudio(
                base_url=self.url,
                api_key=token,
                httpx_client=self._http,
                timeout=TIMEOUT_SECONDS,
                max_retries=0,
            )

    def close(self) -> None:
        self._http.close()

    def now(self) -> datetime:
        """The time on the server's clock, which stamps the tasks."""
        return datetime.now(UTC) + timedelta(seconds=self._clock_offset)

    @contextmanager
    def calling(self, not_found: LewidiError | None = None) -> Iterator[Any]:
        """Yields the SDK's client. `not_found` is raised if Label Studio itself answers 404."""
        with self._translating(not_found):
            yield self._client

    def read(self, path: str, query: Mapping[str, object]) -> Any:
        """Plain JSON, as building the SDK's models takes longer than the server takes to answer.

        What it reads always exists, so a 404 is a passing fault too, and not the end of a list.
        """
        waits = iter(RETRY_SECONDS)
        with self._translating():
            while True:
                response = self._request("GET", path, query)
                if response.is_success:
                    return response.json()
                if not response.is_server_error and response.status_code not in _PASSING_ON_READ:
                    raise explain(self.url, response.status_code, _body(response))
                wait = next(waits, None)
                if wait is None:
                    raise server_failure(self.url, response.status_code)
                time.sleep(wait)

    def download(self, path: str, most_bytes: int) -> bytes | None:
        """None if there is no such file, if it is elsewhere, or if it is larger."""
        content = bytearray()
        with (
            self._translating(),
            self._http.stream(
                "GET", f"{self.url}/{path}", headers=self._client.get_auth_headers()
            ) as response,
        ):
            for part in response.iter_bytes() if response.is_success else ():
                content += part
                if len(content) > most_bytes:
                    return None
        return bytes(content) or None

    def patch(self, path: str, query: Mapping[str, object], fields: Mapping[str, object]) -> Any:
        """Plain JSON, as `read` gives."""
        with self._translating():
            response = self._request("PATCH", path, query, json.dumps(fields))
            if not response.is_success:
                raise explain(self.url, response.status_code, _body(response))
            return response.json()

    def _request(
        self, method: str, path: str, query: Mapping[str, Any], body: str | None = None
    ) -> httpx.Response:
        return self._http.request(
            method,
            f"{self.url}/{path}",
            params={name: value for name, value in query.items() if value is not None},
            content=body,
            headers=self._client.get_auth_headers() | {"Content-Type": "application/json"},
        )

    def _raise_if_exchange_failed(self, response: httpx.Response) -> None:
        """The SDK would take a proxy's error page for JSON."""
        if response.is_server_error and response.url.path.endswith("/token/refresh/"):
            raise server_failure(self.url, response.status_code)

    def _note_the_start(self, request: httpx.Request) -> None:
        request.extensions["started"] = time.monotonic()

    def _note_the_load(self, response: httpx.Response) -> None:
        self.load.add(time.monotonic() - response.request.extensions["started"])

    def _note_the_clock(self, response: httpx.Response) -> None:
        if "date" in response.headers:
            offset = parsedate_to_datetime(response.headers["date"]).timestamp() - time.time()
            self._clock_offset = 0.0 if -_SECONDS_BEHIND <= offset <= _SECONDS_AHEAD else offset

    @contextmanager
    def _translating(self, not_found: LewidiError | None = None) -> Iterator[None]:
        """Turns each way that a call fails into one line without the token in it."""
        from label_studio_sdk.core.api_error import ApiError
        from label_studio_sdk.core.parse_error import ParsingError

        try:
            yield
        except LewidiError:
            raise
        except ApiError as error:
            # A proxy's 404 is a page, and Label Studio's is JSON.
            is_not_found = error.status_code == HTTPStatus.NOT_FOUND and isinstance(
                error.body, dict
            )
            if not_found and is_not_found:
                raise not_found from None
            raise explain(self.url, error.status_code, error.body) from None
        except (httpx.LocalProtocolError, UnicodeEncodeError):
            # The token has characters that no header can hold.
            raise explain(self.url, HTTPStatus.UNAUTHORIZED, None) from None
        except httpx.HTTPError as error:
            raise StudioError(
                f"Cannot reach Label Studio at {self.url} ({type(error).__name__}). "
                "Start it, or correct LABEL_STUDIO_URL."
            ) from None
        except (ValidationError, msgspec.ValidationError, ParsingError, json.JSONDecodeError):
            raise InputError(
                f"{self.url} does not answer as Label Studio does. Correct LABEL_STUDIO_URL."
            ) from None
