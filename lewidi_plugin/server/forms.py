"""Takes a form from a browser, and only from our own pages."""

from collections.abc import Mapping
from urllib.parse import parse_qs

from lewidi_plugin.errors import InputError
from lewidi_plugin.outputs.pages.replies import ForeignFormError, Form

MAX_FORM_BYTES = 200_000
_MAX_FIELDS = 1_000


def read_form(body: bytes, headers: Mapping[str, str]) -> Form:
    """The page checks the key that it put into the form, too. That holds where a browser sends
    neither of these headers."""
    site, origin = headers.get("sec-fetch-site"), headers.get("origin", "null")
    hosts = headers.get("host"), headers.get("x-forwarded-host")
    # Our pages send no referrer, and so their origin is null.
    is_foreign_origin = origin != "null" and origin.partition("://")[2] not in hosts
    if site != "same-origin" and (site or is_foreign_origin):
        raise ForeignFormError
    if len(body) > MAX_FORM_BYTES or body.count(b"&") >= _MAX_FIELDS:
        raise InputError("Nothing was stored, as the form is too large. Shorten the note.")
    return parse_qs(body.decode(errors="replace"), keep_blank_values=True)
