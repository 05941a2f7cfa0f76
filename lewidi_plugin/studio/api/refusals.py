"""What to tell the user when Label Studio says no."""

import re
from http import HTTPStatus

from lewidi_plugin.errors import InputError, LewidiError, StudioError

LOCAL_ADDRESS = (
    "Label Studio refuses backends on local addresses. Restart it with ML_BLOCK_LOCAL_IP=false and "
    "SSRF_PROTECTION_ENABLED=false, which lets its users reach your private network through it "
    "(“Connect a project” in the manual has a narrower way); a container needs a data volume to "
    "keep its projects."
)


_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_DETAIL_LENGTH = 300


def server_failure(url: str, status: int | None) -> StudioError:
    return StudioError(f"Label Studio at {url} failed ({status}). See its log, and try again.")


def explain(url: str, status: int | None, body: object) -> LewidiError:
    if status is None or status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _PASSING:
        return server_failure(url, status)
    detail = _detail(body)
    if status == HTTPStatus.UNAUTHORIZED:
        legacy = " Legacy tokens are off there, so use a personal access token."
        message = (
            f"Label Studio at {url} refused the token. Set LABEL_STUDIO_API_KEY to a current one "
            f"from Account & Settings.{legacy if 'legacy' in detail.lower() else ''}"
        )
    elif status < HTTPStatus.BAD_REQUEST or not isinstance(body, dict):
        message = (
            f"{url} answered {status}, not as Label Studio does. Set LABEL_STUDIO_URL to the "
            "address of its start page, with https:// if it has that."
        )
    elif status == HTTPStatus.FORBIDDEN and re.search("URL (was not allowed|resolves to)", detail):
        message = LOCAL_ADDRESS
    elif "health check failed" in detail:
        message = (
            "Label Studio cannot reach the backend. Start `lewidi serve`, and give --url an "
            "address that works from where Label Studio runs."
        )
    elif "401 Client Error" in detail or "authentication parameters" in detail:
        message = "The backend refused the password. Set BASIC_AUTH_PASS as for `lewidi serve`."
    else:
        message = f"Label Studio refused the request ({status}): {detail[:_DETAIL_LENGTH]}"
    return InputError(message)


def _detail(body: object) -> str:
    """What the server says, without markup and without any password in an address."""
    if not isinstance(body, dict):
        return ""
    text = str(body.get("validation_errors") or body.get("detail") or "")
    return " ".join(re.sub(r"<[^<>]*>|//[^/\s]*@", " ", text).split())
