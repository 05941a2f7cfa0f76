"""The report: all findings on one page, which works offline."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Self
from urllib.parse import quote

from lewidi_plugin.environment import Environment, for_a_browser
from lewidi_plugin.findings import findings_of, not_applied, opening
from lewidi_plugin.findings.model import ModelFit
from lewidi_plugin.outputs.next_steps import next_steps
from lewidi_plugin.outputs.templating import Html, load_template
from lewidi_plugin.stats.cautions import LOOKS_ORDINAL, ON_THE_METHOD
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.source import Source
from lewidi_plugin.study.study import Study
from lewidi_plugin.telling.blocks import MAX_SHOWN_ROWS, Block, Paragraph, with_code
from lewidi_plugin.telling.wording import ignored_answers, vote_counts

if TYPE_CHECKING:
    from lewidi_plugin.study.snapshot import Snapshot

#: A title names at most this many files and projects.
_NAMES_IN_TITLE = 3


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

    @classmethod
    def of(cls, source: Source, study: Study) -> Self:
        if snapshot := study.snapshot:
            state = source.session.store.projects.find_same(snapshot.project)
            failure = state.failure if state else None
            return replace(cls.of_project(snapshot, Environment.read()), failure=failure)
        names = [file.name for file in source.paths]
        names += [f"project {project}" for project in source.projects]
        return cls(", ".join(names[:_NAMES_IN_TITLE]) or "Annotation report")

    def task_address(self, item: str) -> str | None:
        if self.url is None:
            return None
        return f"{self.url}/projects/{self.project}/data?task={quote(item)}"


class Section:
    """What the report and the overview say of a control."""

    def __init__(self, control: ControlStudy) -> None:
        self._control = control
        self._warnings = control.analysis.warnings
        self.name = control.name
        self.opening = opening(control)
        self.next_steps = next_steps(control)

    @property
    def counts(self) -> str:
        votes = self._control.counted
        ignored = ignored_answers(votes)
        return f"{vote_counts(votes)}.{f' Not counted: {ignored}.' if ignored else ''}"

    @property
    def cautions(self) -> list[Block]:
        """Those on the votes. The verdict tells of a scale that is not known."""
        kept = (one for one in self._warnings if one.kind not in (*ON_THE_METHOD, LOOKS_ORDINAL))
        return [
            *(with_code(why, "alert") for why in not_applied(self._control).values()),
            *(Paragraph(one.message, "alert") for one in islice(kept, MAX_SHOWN_ROWS)),
        ]

    @property
    def on_the_method(self) -> list[Block]:
        return [
            Paragraph(one.message, "alert") for one in self._warnings if one.kind in ON_THE_METHOD
        ]

    def details(self) -> list[Block]:
        found = (one for one in findings_of(self._control).values() if one.result is not None)
        blocks = [block for finding in found for block in finding.in_detail(finding.result)]
        if self._control.model_note and self._control.trained_model is None:
            blocks += self._control.finding(ModelFit).invitation()
        return blocks


def report_page(study: Study, origin: Origin) -> bytes:
    page = load_template("report.html").render(
        sections=[Section(control) for control in study.controls.values()],
        html=Html(study.settings.blur_text, origin.task_address),
        origin=origin.noting(*study.withheld.values()),
        left_out=study.left_out,
        reading=study.answers.reading,
    )
    return page.encode(errors="replace")
