"""What a browser is sent, whichever web framework sends it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus

from lewidi_plugin.errors import InputError
from lewidi_plugin.outputs.templating import PAGE_POLICY, load_template

#: A page's query: each parameter's last value.
Query = Mapping[str, str]
#: What a form sends: each field's values.
Form = Mapping[str, Sequence[str]]

_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": f"{PAGE_POLICY}; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_TITLES = {
    HTTPStatus.UNAUTHORIZED: "These pages need the password",
    HTTPStatus.FORBIDDEN: "This is not allowed",
    HTTPStatus.NOT_FOUND: "There is no such page",
    HTTPStatus.SERVICE_UNAVAILABLE: "This page cannot be shown just now",
}


class NoSuchPageError(InputError):
    """The address names a page, a project, an item or a person that there is not."""

    status = HTTPStatus.NOT_FOUND


class ForeignFormError(InputError):
    """A form did not come from our own page."""

    status = HTTPStatus.FORBIDDEN

    def __init__(self) -> None:
        super().__init__(
            "Nothing was stored, as the form is from another site or an earlier start. "
            "Load the page again."
        )


@dataclass(frozen=True)
class Reply:
    body: bytes
    status: int = HTTPStatus.OK
    #: Those that differ from a page's.
    own_headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def headers(self) -> dict[str, str]:
        return _HEADERS | dict(self.own_headers)


def rendered(template: str, **values: object) -> bytes:
    return load_template(template).render(values).encode(errors="replace")


def redirect(address: str, status: int = HTTPStatus.TEMPORARY_REDIRECT) -> Reply:
    return Reply(b"", status, {"Location": address})


def error_page(message: str, status: int, home: str | None) -> Reply:
    """`home` is the address of a page that works, if one does."""
    title = _TITLES.get(HTTPStatus(status), "This page cannot be shown")
    return Reply(rendered("pages/error.html", title=title, message=message, home=home), status)
