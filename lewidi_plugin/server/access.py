"""Who may call the backend, and where it may listen."""

import base64
import ipaddress
import re
import secrets
import time
from collections.abc import Callable
from http import HTTPStatus

from lewidi_plugin.data.texts import encodable
from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError, LewidiError
from lewidi_plugin.store.store import Store

#: How often a secret for a project that the database lacks is looked into.
UNKNOWN_PROJECT_SECONDS = 30

LOGIN_HEADERS = {"WWW-Authenticate": 'Basic realm="lewidi"'}

#: A webhook's secret begins with its project's id and a full stop.
_PROJECT_IN_SECRET = re.compile(r"([0-9]{1,18})\.")


class AccessError(LewidiError):
    """The request lacks the password."""

    status = HTTPStatus.UNAUTHORIZED


def refusal(error: LewidiError) -> tuple[dict[str, str], int, dict[str, str]]:
    """The body, the status and the headers, in the order that Flask and FastAPI both take."""
    headers = LOGIN_HEADERS if isinstance(error, AccessError) else {}
    return {"detail": encodable(error.anonymous)}, error.status.value, headers


def check_address(host: str, environment: Environment) -> None:
    if environment.basic_auth_pass is None and not _is_loopback(host):
        raise InputError(
            f"Others could reach the backend on {host or 'every address'}. Set BASIC_AUTH_PASS "
            "(and BASIC_AUTH_USER), or leave --host at 127.0.0.1."
        )


class Access:
    def __init__(
        self, environment: Environment, store: Store, on_unknown_project: Callable[[int], None]
    ) -> None:
        self._on_unknown_project = on_unknown_project
        self._next_look_at = 0.0
        self._projects = store.projects
        self._accepted = _authorization_headers(environment)

    def require_password(self, authorization: str | None) -> None:
        """Without a password in the environment, anyone passes."""
        if self._accepted and not any(_same(authorization, header) for header in self._accepted):
            raise AccessError("Send BASIC_AUTH_USER and BASIC_AUTH_PASS as basic authentication.")

    def require_set_password(self, authorization: str | None) -> None:
        """For the pages, which name groups. Annotators can read their address in Label Studio."""
        if not self._accepted:
            raise InputError(
                "The pages and the report are served only behind a password. Set BASIC_AUTH_PASS, "
                "restart and connect again, or run `lewidi view --project ID`."
            )
        self.require_password(authorization)

    def webhook_scope(self, authorization: str | None, secret: str | None) -> int | None:
        """The one project that the caller may have synced, or None for any.

        Annotators can read the secret in Label Studio, so it opens nothing else.
        """
        named = _PROJECT_IN_SECRET.match(secret or "")
        if named:
            project = int(named[1])
            state = self._projects.find(project)
            if not self._accepted or (state and _same(secret, state.webhook_secret)):
                return project
            if state is None:
                self._look_into(project)
        self.require_password(authorization)
        return None

    def _look_into(self, project: int) -> None:
        """The database may have been lost. A sync asks Label Studio, and mends the secret if the
        project lists this backend. As anyone can cause that, it is rare."""
        if time.monotonic() >= self._next_look_at:
            self._next_look_at = time.monotonic() + UNKNOWN_PROJECT_SECONDS
            self._on_unknown_project(project)


def _authorization_headers(environment: Environment) -> list[str]:
    if environment.basic_auth_pass is None:
        return []
    login = f"{environment.basic_auth_user}:{environment.basic_auth_pass.get_secret_value()}"
    # Label Studio's HTTP client encodes it as Latin-1, and most others as UTF-8.
    encoded = [login.encode(encoding, "backslashreplace") for encoding in ("latin-1", "utf-8")]
    return [f"Basic {base64.b64encode(form).decode()}" for form in encoded]


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _same(given: str | None, expected: str) -> bool:
    return secrets.compare_digest((given or "").encode(errors="replace"), expected.encode())
