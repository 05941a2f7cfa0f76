"""All the pages of one source, from its findings."""

from dataclasses import replace
from functools import lru_cache

from markupsafe import Markup

from lewidi_plugin.errors import LewidiError, listing
from lewidi_plugin.findings.findings import Findings
from lewidi_plugin.outputs.pages.choice_pages import ChoicePages
from lewidi_plugin.outputs.pages.control_pages import Content, ControlPages, Surroundings
from lewidi_plugin.outputs.pages.replies import NoSuchPageError, Query, Reply, rendered, status_of
from lewidi_plugin.outputs.pages.span_pages import SpanPages
from lewidi_plugin.outputs.report.page import Origin, report_page

REPORT = "report"
DOWNLOAD = "items.csv"
#: The pages in the menu → their names there.
MENU = {
    "": "Overview",
    "items": "Items",
    "annotators": "Annotators",
    "groups": "Groups",
    "plan": "Plan",
    "breakdown": "Breakdown",
    "model": "Model",
}

#: The page that would show each of these settings' results.
_SHOWN_ON = {"by": "breakdown", "rounds": "plan"}
_KEPT_REPORTS = 4
_DOWNLOAD_HEADERS = {
    "Content-Type": "text/csv; charset=utf-8",
    "Content-Disposition": 'attachment; filename="items.csv"',
}


class SourcePages:
    """Making one analyses the votes. Whatever else a page needs is computed on first request."""

    def __init__(self, findings: Findings, origin: Origin) -> None:
        findings.require_a_control()
        self._unfit = findings.unfit_breakdowns
        if self._unfit:
            settings = findings.settings.model_copy(update=dict.fromkeys(self._unfit))
            findings = replace(findings, settings=settings)
        self.origin = origin
        self._findings = findings
        around = Surroundings(
            origin, findings.settings, len(findings.answers.data), len(findings.all_analyses) > 1
        )
        self._controls: dict[str, ControlPages] = {
            **{name: ChoicePages(control, around) for name, control in findings.controls.items()},
            **{name: SpanPages(analysis, around) for name, analysis in findings.spans.items()},
        }
        self.report = lru_cache(_KEPT_REPORTS)(self._report)

    def reply(
        self, page: str, query: Query, origin: Origin, *, has_projects: bool = False
    ) -> Reply:
        """`origin` is as it stands now. With `has_projects`, the frame links to their list."""
        name = query.get("control") or next(iter(self._controls))
        pages = self._controls.get(name) or next(iter(self._controls.values()))
        status = 200
        try:
            if name not in self._controls:
                raise NoSuchPageError(f"There is no control {listing([name])}. Choose one above.")
            if page == DOWNLOAD:
                return Reply(pages.selection_as_csv(query), own_headers=_DOWNLOAD_HEADERS)
            if page == REPORT:
                return Reply(self.report(query.get("by") or None, origin))
            content = pages.content(page, query)
        except LewidiError as error:
            status = status_of(error)
            alert = Markup('<p class="alert" role="alert">{}</p>').format(str(error))
            content = Content("This page cannot be shown", page, alert)
        under = content.under if content.under in MENU else ""
        unfit = [why for key, why in self._unfit.items() if _SHOWN_ON[key] == page]
        body = rendered(
            "pages/frame.html",
            content=content,
            origin=origin.noting(*self._findings.withheld.values(), *unfit),
            menu=MENU,
            link=pages.link,
            control_name=name,
            controls={
                other: own.counterpart(under, query.get("id"))
                for other, own in self._controls.items()
            },
            reading=self._findings.answers.reading,
            has_projects=has_projects,
        )
        return Reply(body, status)

    def _report(self, by: str | None, origin: Origin) -> bytes:
        findings = self._findings
        if by not in (None, findings.settings.by):
            findings = replace(findings, settings=findings.settings.overridden(by=by))
        return report_page(findings, origin)
