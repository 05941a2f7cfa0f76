"""All the pages of one source, from its findings."""

from dataclasses import replace
from functools import lru_cache

from markupsafe import Markup

from lewidi_plugin.errors import LewidiError, listing
from lewidi_plugin.findings import refuse_misfits
from lewidi_plugin.outputs.pages.control_pages import MENU, Content, ControlPages
from lewidi_plugin.outputs.pages.replies import NoSuchPageError, Query, Reply, rendered, status_of
from lewidi_plugin.outputs.report import Origin, report_page
from lewidi_plugin.study.study import Study

REPORT = "report"
DOWNLOAD = "items.csv"
_KEPT_REPORTS = 4
_DOWNLOAD_HEADERS = {
    "Content-Type": "text/csv; charset=utf-8",
    "Content-Disposition": 'attachment; filename="items.csv"',
}


class SourcePages:
    """Making one analyses the votes. Whatever else a page needs is computed on first request."""

    def __init__(self, study: Study, origin: Origin) -> None:
        study.require_a_control()
        self.origin = origin
        self._study = study
        self._controls = {
            name: ControlPages(control, origin, len(study.controls) > 1)
            for name, control in study.controls.items()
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
        body = rendered(
            "pages/frame.html",
            content=content,
            origin=origin.noting(*self._study.withheld.values()),
            menu=MENU,
            link=pages.link,
            control_name=name,
            controls={
                other: own.counterpart(under, query.get("id"))
                for other, own in self._controls.items()
            },
            reading=self._study.answers.reading,
            has_projects=has_projects,
        )
        return Reply(body, status)

    def _report(self, by: str | None, origin: Origin) -> bytes:
        study = self._study
        if by not in (None, study.settings.by):
            study = replace(study, settings=study.settings.overridden(by=by))
            refuse_misfits(study)
        return report_page(study, origin)
