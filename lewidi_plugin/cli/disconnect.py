"""`lewidi disconnect`."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from lewidi_plugin.cli.options import Json, ProjectId, Yes
from lewidi_plugin.cli.output import confirm, say, show
from lewidi_plugin.cli.session import environment, studio_and_store
from lewidi_plugin.errors import counted

#: The keys of `removed` in the JSON, and what the question calls each.
_NOUNS = {
    "backends": "backend",
    "webhooks": "webhook",
    "tabs": "tab",
    "summaries": "summary line",
    "tasks": "task result",
    "predictions": "prediction",
}


def disconnect(
    project: ProjectId,
    predictions: Annotated[
        bool, Option("--predictions", help="Delete lewidi's predictions too.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    from lewidi_plugin.project.disconnect import find_traces, remove_traces
    from lewidi_plugin.study.project_settings import serving_settings

    with studio_and_store() as (studio, store):
        settings = serving_settings(environment(), store, project).settings
        found = find_traces(studio, store, project, settings)
        traces = found if predictions else replace(found, predictions=[])
        counts = {
            "backends": len(traces.backends),
            "webhooks": len(traces.webhooks),
            "tabs": len(traces.tabs),
            "summaries": 1 if traces.has_summary else 0,
            "tasks": len(traces.tasks),
            "predictions": len(traces.predictions),
        }
        things = ", ".join(counted(count, _NOUNS[kind]) for kind, count in counts.items() if count)
        if things:
            say(f"This removes lewidi's {things} from project {project}, with any columns.")
            confirm(yes)
        remove_traces(studio, store, project, settings, traces)
        has_rulings = store.rulings.count(project)
    text = f"Project {project} is disconnected. Its overlap stays."
    if has_rulings:
        text += " So do its rulings, in lewidi's database, where `lewidi export` finds them."
    if kept := len(found.predictions) - len(traces.predictions):
        text += f" It keeps {counted(kept, 'prediction')}; --predictions deletes them."
    show(text, {"project": project, "removed": counts, "predictions_kept": kept}, as_json)
