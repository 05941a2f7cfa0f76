"""What a sync logs."""

from collections.abc import Sequence

from lewidi_plugin.data.annotators import by_person
from lewidi_plugin.errors import counted, printable
from lewidi_plugin.logs import log, warn_once
from lewidi_plugin.project.sync.apply import Applied
from lewidi_plugin.settings import START, Settings
from lewidi_plugin.study.snapshot import Snapshot
from lewidi_plugin.study.study import Study


def log_notes(project: int, study: Study) -> None:
    """Log what kinds of things there are to see. The details name groups and people."""
    analyses = study.analyses
    kinds = {warning.kind for analysis in analyses for warning in analysis.warnings}
    if any(person.flags for analysis in analyses for person in analysis.annotators.values()):
        kinds.add("signs_of_carelessness")
    if any(own.taken for control in study.controls.values() for own in control.plan_progress):
        kinds.add("planned_tasks_taken_by_others")
    if study.left_out:
        kinds.add("controls_left_out")
    message = (
        f"Project {project} has warnings ({', '.join(sorted(kinds)).replace('_', ' ')}). "
        f"To read them, run `lewidi aggregate --project {project}`."
    )
    warn_once(f"notes {project}", message if kinds else "")


def sync_notes(snapshot: Snapshot, settings: Settings) -> list[str]:
    """What a sync has decided for the lead, with the line that decides otherwise."""
    table = f"under [projects.{snapshot.project.id}] in lewidi.toml"
    notes = []
    if settings.write_balanced is None and not settings.writes_balanced:
        notes.append(
            "Balanced labels are withheld from Label Studio, where they would show every account "
            f"who is in a small group. To write them, set write_balanced = true {table}."
        )
    undecided = snapshot.settings.rulings_since.keys() - by_person(
        settings.rulings_since, snapshot.names
    )
    if any(snapshot.settings.rulings_since[name] != START for name in undecided):
        notes.append(
            "An adjudicator's earlier annotations stay votes. To make them rulings, set "
            f'rulings_since = {{ "THEIR E-MAIL" = "{START}" }} {table}.'
        )
    return notes


def log_withheld(project: int, notes: Sequence[str]) -> None:
    message = f"Project {project}: {printable(' '.join(notes))}"
    warn_once(f"withheld {project}", message if notes else "")


def log_unwritable(project: int, applied: Applied) -> None:
    refusal = (
        f"Project {project}: could not write to {counted(applied.refused, 'task')}. Check that "
        "their meta is a JSON object whose key `lewidi` is free, and see Label Studio's log."
    )
    warn_once(f"refused {project}", refusal if applied.refused and not applied.failure else "")


def log_writes(project: int, applied: Applied) -> None:
    if applied.written:
        left = applied.pending + applied.waiting
        log.info("Project %d: wrote %s, %d to go.", project, counted(applied.written, "task"), left)
