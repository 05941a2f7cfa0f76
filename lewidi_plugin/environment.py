"""Settings from environment variables: addresses, secrets and where data is kept."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

import platformdirs
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError

from lewidi_plugin.errors import InputError

DEFAULT_PORT = 9090

_LOOPBACK = re.compile(r"(?<=//)(localhost|127\.0\.0\.1|\[::1\])(?=[:/]|$)", re.IGNORECASE)


def without_login(url: str) -> str:
    """An address without any user name and password in it, or a closing slash."""
    return re.sub(r"(?<=//)[^/]*@", "", url.strip(), count=1).rstrip("/")


def for_a_browser(url: str) -> str:
    """Only a container knows Docker's name for the computer that the browser runs on."""
    return re.sub(r"(?<=//)host\.docker\.internal(?=[:/]|$)", "localhost", url, count=1)


class Environment(BaseModel):
    model_config = ConfigDict(frozen=True)

    label_studio_url: str = "http://localhost:8080"
    label_studio_api_key: SecretStr | None = None
    basic_auth_user: str = "lewidi"
    basic_auth_pass: SecretStr | None = None
    redis_url: SecretStr | None = None
    port: int = Field(DEFAULT_PORT, ge=1, le=65535)
    log_level: Annotated[
        Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"], BeforeValidator(str.upper)
    ] = "INFO"
    lewidi_data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("lewidi"))
    lewidi_database_url: SecretStr | None = None
    lewidi_config: Path | None = None
    #: In a container, the name of its host, which is what the user means by "localhost".
    lewidi_localhost: str | None = Field(None, pattern=r"^[\w.-]+$")

    def reachable(self, url: str) -> str:
        """An address that the user gave, as this process must call it."""
        return _LOOPBACK.sub(self.lewidi_localhost, url, count=1) if self.lewidi_localhost else url

    @property
    def studio_url(self) -> str:
        return without_login(self.label_studio_url)

    @property
    def local_backend_url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @classmethod
    def read(cls) -> Self:
        """Each field from the variable of its name, in any letter case. An empty one is unset."""
        variables = {name.lower(): value for name, value in os.environ.items() if value}
        try:
            return cls.model_validate(variables)
        except ValidationError as error:
            problem = error.errors()[0]
            variable = str(problem["loc"][0]).upper()
            raise InputError(f"Correct {variable}: {problem['msg']}.") from None
