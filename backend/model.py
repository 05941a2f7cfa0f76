"""lewidi as a label-studio-ml model. Version 2 builds one for each /setup and /predict."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from flask import after_this_request, make_response, request
from label_studio_ml.model import LabelStudioMLBase

from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import LewidiError
from lewidi_plugin.server.access import refusal
from lewidi_plugin.server.backend import BackendService, Result
from lewidi_plugin.server.payloads import Call
from lewidi_plugin.studio.registration import MODEL_VERSION


@cache
def backend() -> BackendService:
    """One for the process, as label-studio-ml builds the model object again and again."""
    return BackendService(Environment.read())


class LewidiModel(LabelStudioMLBase):  # type: ignore[misc]
    """It leaves label-studio-ml's cache alone, where simultaneous requests would share a config."""

    def __init__(self, project_id: str | None = None, label_config: str = "", **_: Any) -> None:
        self.project_id = project_id
        # Any other version would make Label Studio store each pre-label again and again.
        self._values = {"label_config": label_config, "model_version": MODEL_VERSION}
        self.setup()

    def get(self, key: str) -> str | None:
        return self._values.get(key)

    def set(self, key: str, value: str) -> None:
        self._values[key] = value

    def setup(self) -> None:
        if request.path == "/setup":
            with _refusing():
                backend().setup(self._call())

    def predict(self, tasks: list[object], **_: Any) -> list[Result]:
        with _refusing():
            return backend().predict(self._call(), tasks)
        return []

    def _call(self) -> Call:
        """`project_id` lacks the time of creation, which tells a new project from an old one."""
        return Call(project=request.json["project"], label_config=self._values["label_config"])


@contextmanager
def _refusing() -> Iterator[None]:
    """label-studio-ml would answer any error with status 500 and a traceback."""
    try:
        yield
    except LewidiError as error:
        response = make_response(refusal(error))
        after_this_request(lambda _: response)
