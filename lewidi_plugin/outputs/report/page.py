"""Renders the report."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Self
from urllib.parse import quote

from lewidi_plugin.findings.findings import Findings
from lewidi_plugin.outputs.report.section import MAX_SHOWN_ROWS, Section
from lewidi_plugin.outputs.report.span_section import SpanSection
from lewidi_plugin.outputs.templating import load_template
from lewidi_plugin.settings import Environment, for_a_browser

if TYPE_CHECKING:
    from lewidi_plugin.findings.snapshot import Snapshot

MAX_REPORTED_ANNOTATORS = 1_000


@dataclass(frozen=True)
class Origin:
    """Where the votes are from."""

    title: str
    project: int | None = None
    #: Label Studio's address, for links to the tasks.
    url: str | None = None
    #: When the votes were read, unless the page is written just then.
    read_at: datetime | None = None
    #: Why the latest sync failed, if it did.
    failure: str | None = None
    #: Says so if the figures are behind the source.
    notice: str | None = None

    def noting(self, *notices: str) -> Self:
        return replace(self, notice=" ".join(filter(None, [self.notice, *notices])) or None)

    @classmethod
    def of_project(cls, snapshot: "Snapshot", environment: Environment) -> Self:
        url = snapshot.settings.label_studio_public_url or for_a_browser(environment.studio_url)
        return cls(snapshot.project.title, snapshot.project.id, url.rstrip("/"))

    def task_address(self, item: str) -> str | None:
        if self.url is None:
            return None
        return f"{self.url}/projects/{self.project}/data?task={quote(item)}"


def report_page(findings: Findings, origin: Origin) -> bytes:
    page = load_template("report.html").render(
        controls=[Section(control, origin.project) for control in findings.controls.values()],
        span_controls=[
            SpanSection(analysis, origin.project, findings.settings.ties)
            for analysis in findings.spans.values()
        ],
        blur=findings.settings.blur_text,
        origin=origin.noting(*findings.withheld.values()),
        left_out=findings.left_out,
        reading=findings.answers.reading,
        max_rows=MAX_SHOWN_ROWS,
        max_annotators=MAX_REPORTED_ANNOTATORS,
    )
    return page.encode(errors="replace")
