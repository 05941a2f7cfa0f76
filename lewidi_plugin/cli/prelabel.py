"""`lewidi prelabel`."""

from typing import Annotated

from lewidi_plugin.cli.options import Json, ProjectId
from lewidi_plugin.cli.output import show
from lewidi_plugin.cli.session import settings_to_write, studio_and_store
from lewidi_plugin.cli.source import flag_of


def prelabel(
    project: ProjectId,
    predictor: Annotated[str | None, flag_of("predictor")] = None,
    as_json: Json = False,
) -> None:
    from lewidi_plugin.project.prelabel.bulk import prelabel_project

    with studio_and_store() as (studio, store):
        settings = settings_to_write(studio, store, studio.project(project)).settings
        result = prelabel_project(studio, store, project, settings, predictor)
    counts = ", ".join(
        f"{count:,} {outcome}" for outcome, count in result.outcomes.items() if count
    )
    text = f"Project {project}, model version {result.version}: {counts or 'no task is open'}."
    show(text, {"project": project, "model_version": result.version, **result.outcomes}, as_json)
