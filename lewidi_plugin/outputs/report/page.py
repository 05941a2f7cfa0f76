"""Renders the report."""

from dataclasses import dataclass
from datetime import UTC, datetime

from lewidi_plugin.findings.findings import Findings
from lewidi_plugin.outputs.report.section import MAX_SHOWN_ROWS, Section
from lewidi_plugin.outputs.templating import load_template

CONTENT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


@dataclass(frozen=True)
class Origin:
    """Where the votes are from."""

    title: str
    project: int | None = None
    #: Label Studio's address, for links to the tasks.
    url: str | None = None
    #: When the votes were read, if that was not just now.
    read_at: float | None = None
    #: Why the latest sync failed, if it did.
    failure: str | None = None


def report_page(findings: Findings, origin: Origin) -> bytes:
    page = load_template("report.html").render(
        controls=[Section(control, origin.project) for control in findings.controls.values()],
        origin=origin,
        left_out=findings.answers.left_out,
        reading=findings.answers.reading,
        read_at=datetime.fromtimestamp(origin.read_at, UTC) if origin.read_at else None,
        policy=CONTENT_POLICY,
        max_rows=MAX_SHOWN_ROWS,
    )
    return page.encode(errors="replace")
