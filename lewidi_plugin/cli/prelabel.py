"""`lewidi prelabel`."""

from lewidi_plugin.cli.options import Json, PredictorName, ProjectId
from lewidi_plugin.cli.output import show
from lewidi_plugin.cli.session import environment, studio_and_store


def prelabel(project: ProjectId, predictor: PredictorName = None, as_json: Json = False) -> None:
    """Give all open tasks a pre-label at once."""
    from lewidi_plugin.findings.project_settings import sync_settings
    from lewidi_plugin.project.prelabel.bulk import prelabel_project

    with studio_and_store() as (studio, store):
        settings = sync_settings(environment(), store, project)
        result = prelabel_project(studio, store, project, settings, predictor)
    counts = ", ".join(
        f"{count:,} {outcome}" for outcome, count in result.outcomes.items() if count
    )
    text = f"Project {project}, model version {result.version}: {counts or 'no task is open'}."
    show(text, {"project": project, "model_version": result.version, **result.outcomes}, as_json)
