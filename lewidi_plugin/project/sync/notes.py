"""What a sync logs."""

from lewidi_plugin.errors import counted, printable
from lewidi_plugin.findings.findings import Findings
from lewidi_plugin.logs import log, warn_once
from lewidi_plugin.project.sync.apply import Applied


def log_notes(project: int, findings: Findings) -> None:
    """Log what kinds of things there are to see. The details name groups and people."""
    analyses = findings.all_analyses
    kinds = {warning.kind for analysis in analyses for warning in analysis.warnings}
    if any(
        person.flags for analysis in findings.analyses for person in analysis.annotators.values()
    ):
        kinds.add("signs_of_carelessness")
    if any(own.taken for control in findings.controls.values() for own in control.plan_progress):
        kinds.add("planned_tasks_taken_by_others")
    if findings.left_out:
        kinds.add("controls_left_out")
    message = (
        f"Project {project} has warnings ({', '.join(sorted(kinds)).replace('_', ' ')}). "
        f"To read them, run `lewidi aggregate --project {project}`."
    )
    warn_once(f"notes {project}", message if kinds else "")
    for analysis in analyses:
        unknown = [one.message for one in analysis.warnings if one.kind == "unknown_label"]
        about_labels = "".join(f"Project {project}: {printable(message)}" for message in unknown)
        warn_once(f"labels {project} {analysis.votes.name}", about_labels)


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
