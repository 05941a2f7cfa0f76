"""Who may call the backend, and where it may listen."""

import base64
import ipaddress
import secrets

from lewidi_plugin.data.texts import encodable
from lewidi_plugin.errors import InputError, LewidiError
from lewidi_plugin.settings import Environment
from lewidi_plugin.store.store import Store


class AccessError(LewidiError):
    """The request lacks the password."""


def refusal(error: LewidiError) -> tuple[dict[str, str], int, dict[str, str]]:
    """The body, the status and the headers."""
    body = {"detail": encodable(error.anonymous)}
    if isinstance(error, AccessError):
        return body, 401, {"WWW-Authenticate": 'Basic realm="lewidi"'}
    return body, 400 if isinstance(error, InputError) else 503, {}


def check_address(host: str, environment: Environment) -> None:
    try:
        local = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        local = False
    if not local and environment.basic_auth_pass is None:
        raise InputError(
            f"Others could reach the backend on {host or 'every address'}. Set BASIC_AUTH_PASS "
            "(and BASIC_AUTH_USER), or leave --host at 127.0.0.1."
        )


class Access:
    def __init__(self, environment: Environment, store: Store) -> None:
        self._projects, self._expected = store.projects, None
        if environment.basic_auth_pass is not None:
            login = (
                f"{environment.basic_auth_user}:{environment.basic_auth_pass.get_secret_value()}"
            )
            # Label Studio's HTTP client encodes it as Latin-1, and most others as UTF-8.
            encoded = (
                login.encode(encoding, "backslashreplace") for encoding in ("latin-1", "utf-8")
            )
            self._expected = [f"Basic {base64.b64encode(form).decode()}" for form in encoded]

    def require_password(self, authorization: str | None) -> None:
        if self._expected and not any(_same(authorization, form) for form in self._expected):
            raise AccessError("Send BASIC_AUTH_USER and BASIC_AUTH_PASS as basic authentication.")

    def require_set_password(self, authorization: str | None) -> None:
        """For the report, which names groups. Annotators can read its address in Label Studio."""
        if not self._expected:
            raise InputError(
                "The report is served only behind a password. Set BASIC_AUTH_PASS, restart and "
                "connect again, or run `lewidi aggregate --project ID --report report.html`."
            )
        self.require_password(authorization)

    def webhook_scope(self, authorization: str | None, secret: str | None) -> int | None:
        """The one project that the caller may have synced, or None for any.

        Annotators can read the secret in Label Studio, so it opens nothing else.
        """
        project = (secret or "").partition(".")[0]
        if self._expected and project.isdecimal() and len(project) < 19:
            state = self._projects.find(int(project))
            if state is not None and _same(secret, state.webhook_secret):
                return state.id
        self.require_password(authorization)
        return None


def _same(given: str | None, expected: str) -> bool:
    return secrets.compare_digest((given or "").encode(errors="replace"), expected.encode())
