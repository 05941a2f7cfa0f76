"""What to tell the user when Label Studio says no."""

import re

from lewidi_plugin.errors import InputError, LewidiError, StudioError

LOCAL_ADDRESS = (
    "Label Studio refuses backends on local addresses. Restart it with ML_BLOCK_LOCAL_IP=false and "
    "SSRF_PROTECTION_ENABLED=false, which lets its users reach your private network through it "
    "(docs/connecting.md has a narrower way); a container needs a data volume to keep its projects."
)


def explain(url: str, status: int | None, body: object, passing: bool = False) -> LewidiError:
    detail = _detail(body)
    if passing or status is None or status >= 500 or status in (408, 429):
        return StudioError(f"Label Studio at {url} failed ({status}). See its log, and try again.")
    if status == 401:
        legacy = " Legacy tokens are off there, so use a personal access token."
        message = (
            f"Label Studio at {url} refused the token. Set LABEL_STUDIO_API_KEY to a current one "
            f"from Account & Settings.{legacy if 'legacy' in detail.lower() else ''}"
        )
    elif status < 400 or not isinstance(body, dict):
        message = (
            f"{url} answered {status}, not as Label Studio does. Set LABEL_STUDIO_URL to the "
            "address of its start page, with https:// if it has that."
        )
    elif status == 403 and re.search("URL (was not allowed|resolves to)", detail):
        message = LOCAL_ADDRESS
    elif "health check failed" in detail:
        message = (
            "Label Studio cannot reach the backend. Start `lewidi serve`, and give --url an "
            "address that works from where Label Studio runs."
        )
    elif "401 Client Error" in detail or "authentication parameters" in detail:
        message = "The backend refused the password. Set BASIC_AUTH_PASS as for `lewidi serve`."
    else:
        message = f"Label Studio refused the request ({status}): {detail[:300]}"
    return InputError(message)


def _detail(body: object) -> str:
    if not isinstance(body, dict):
        return ""
    text = str(body.get("validation_errors") or body.get("detail") or "")
    return " ".join(re.sub(r"<[^<>]*>|//[^/\s]*@", " ", text).split())
