"""lewidi as a label-studio-ml model, for one project. `lewidi serve` takes many."""

from functools import cache
from typing import Any

from label_studio_ml.model import LabelStudioMLBase

from lewidi_plugin.errors import InputError
from lewidi_plugin.server.backend import BackendService, Result
from lewidi_plugin.server.payloads import Call
from lewidi_plugin.settings import Environment


@cache
def backend() -> BackendService:
    """One for the process, as label-studio-ml builds the model object again and again."""
    return BackendService(Environment.read())


class LewidiModel(LabelStudioMLBase):  # type: ignore[misc]
    #: label-studio-ml keeps one label config for all projects, so the first to call is served.
    project: int | None = None

    @classmethod
    def claim(cls, project: int) -> None:
        if cls.project not in (None, project):
            raise InputError(
                f"This backend serves project {cls.project}. For several, run `lewidi serve`."
            )
        cls.project = project

    def predict(self, tasks: list[object], **_: Any) -> list[Result]:
        """For an entry point of your own. That of this folder calls the backend itself."""
        assert self.project is not None, "claim a project before any prediction"
        return backend().predict(Call(project=self.project, label_config=self.label_config), tasks)
