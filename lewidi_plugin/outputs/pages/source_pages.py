"""All the pages of one source, kept until it changes."""

import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from http import HTTPStatus

from markupsafe import Markup

from lewidi_plugin.data.uploads import UPLOAD_PAGE, upload_in
from lewidi_plugin.errors import LewidiError, listing
from lewidi_plugin.findings import refuse_misfits
from lewidi_plugin.outputs.pages import downloads
from lewidi_plugin.outputs.pages.control_pages import MENU, Content, ControlPages
from lewidi_plugin.outputs.pages.replies import (
    ForeignFormError,
    Form,
    NoSuchPageError,
    Query,
    Reply,
    redirect,
    rendered,
)
from lewidi_plugin.outputs.pages.review_page import NO_DESK, Desk
from lewidi_plugin.outputs.report import Origin, report_page
from lewidi_plugin.study.books import as_csv
from lewidi_plugin.study.study import Study

REPORT = "report"
REVIEW = "review"
RULINGS = "rulings.csv"
_KEPT_REPORTS = 4
#: By how its file begins, the form of a picture.
_PICTURES = {
    b"\x89PNG": "png",
    b"\xff\xd8\xff": "jpeg",
    b"GIF8": "gif",
    b"RIFF": "webp",
    b"BM": "bmp",
}

#: How long a request waits for newer pages while there are older ones.
PATIENCE_SECONDS = 1.0
#: A source that took longer than that is not read again for this many times as long.
REST_FACTOR = 3

_CATCHING_UP = "Newer votes, rulings or settings are being counted. Reload in a moment."


class SourcePages:
    """Making one analyses the votes. Whatever else a page needs is computed on first request."""

    def __init__(self, study: Study, origin: Origin, desk: Desk = NO_DESK) -> None:
        study.require_a_control()
        self.origin = origin
        self.reading = study.answers.reading
        self._study = study
        self._controls = {
            name: ControlPages(control, origin, desk, len(study.controls) > 1)
            for name, control in study.controls.items()
        }
        self.report = lru_cache(_KEPT_REPORTS)(self._report)
        self._desk, self._counted_version = desk, None
        if book := desk.book:
            book.refresh()
            counted = list(study.answers.rulings)
            is_current = counted[len(counted) - len(book.entries) :] == book.entries
            self._counted_version = book.version if is_current else None

    def has_new_rulings(self) -> bool:
        """It takes them in for the review queue."""
        if (book := self._desk.book) is None:
            return False
        book.refresh()
        return book.version != self._counted_version

    def reply(
        self,
        page: str,
        query: Query,
        origin: Origin,
        form: Form | None = None,
        *,
        has_projects: bool = False,
    ) -> Reply:
        """`origin` is as it stands now. With `has_projects`, the frame links to their list."""
        name = query.get("control") or next(iter(self._controls))
        pages = self._controls.get(name) or next(iter(self._controls.values()))
        try:
            if name not in self._controls:
                raise NoSuchPageError(f"There is no control {listing([name])}. Choose one above.")
            content = self._content(pages, page, query, origin, form)
        except LewidiError as error:
            alert = Markup('<p class="alert" role="alert">{}</p>').format(str(error))
            content = Content("This page cannot be shown", page, alert, error.status)
        if isinstance(content, Reply):
            return content
        under = content.under if content.under in MENU else ""
        body = rendered(
            "pages/frame.html",
            content=content,
            origin=origin.noting(*self._study.withheld.values()),
            menu=pages.menu,
            link=pages.link,
            control_name=name,
            controls={
                other: own.counterpart(under, query.get("id"))
                for other, own in self._controls.items()
            },
            reading=self.reading,
            has_projects=has_projects,
        )
        return Reply(body, content.status)

    def _content(
        self, pages: ControlPages, page: str, query: Query, origin: Origin, form: Form | None
    ) -> Content | Reply:
        if form is not None:
            key = "".join(form.get("key", ())).encode(errors="replace")
            if (
                not key
                or page != REVIEW
                or not secrets.compare_digest(key, self._desk.form_key.encode())
            ):
                raise ForeignFormError
            following = pages.submit(form)
            return (
                redirect(following, HTTPStatus.SEE_OTHER)
                if isinstance(following, str)
                else following
            )
        if page in (downloads.ITEMS, downloads.SUSPECTS):
            return _download(page, pages.download(page, query))
        if page == UPLOAD_PAGE:
            return self._image(query.get("path", ""))
        if page == RULINGS:
            return _download(page, as_csv(self._desk.book.entries if self._desk.book else []))
        if page == REPORT:
            return Reply(self.report(query.get("by") or None, origin))
        return pages.content(page, query)

    def _image(self, path: str) -> Reply:
        """Only a picture, which can run nothing."""
        content = (self._desk.upload(path) if path in self._uploads else None) or b""
        for start, form in _PICTURES.items():
            if content.startswith(start):
                headers = {"Content-Type": f"image/{form}", "Cache-Control": "private, max-age=600"}
                return Reply(content, own_headers=headers)
        raise NoSuchPageError("No item has such an uploaded image.")

    @cached_property
    def _uploads(self) -> set[str | None]:
        texts = (text for own in self._study.controls.values() for text in own.counted.text)
        return {upload_in(line) for text in texts if "upload/" in text for line in text.split("\n")}

    def _report(self, by: str | None, origin: Origin) -> bytes:
        study = self._study
        if by and [by] != study.settings.by:
            study = replace(study, settings=study.settings.overridden(by=by))
            refuse_misfits(study)
        return report_page(study, origin)


def _download(name: str, content: bytes) -> Reply:
    headers = {
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{name}"',
    }
    return Reply(content, own_headers=headers)


@dataclass(frozen=True)
class Reading:
    pages: SourcePages
    #: Whether its votes or settings have changed. It is asked for every request, so it must be
    #: quick.
    is_outdated: Callable[[], bool]
    has_new_rulings: Callable[[], bool] = bool


class KeptPages:
    """For one thread at a time."""

    def __init__(self, read: Callable[[], Reading]) -> None:
        self._read = read
        self._kept: Reading | None = None
        self._next: Future[Reading] | None = None
        self._rest_until = 0.0

    def current(self, page: str = "") -> tuple[SourcePages, str | None]:
        """With them comes a sentence if they are behind the source. The review queue needs no new
        figures after a ruling, and waits for none that take long."""
        if self._kept is None:
            self._kept = self._timed_read()
            return self._kept.pages, None
        try:
            is_behind = self._catch_up(for_the_queue=page in (REVIEW, RULINGS, UPLOAD_PAGE))
        except LewidiError as error:
            return self._kept.pages, f"These pages could not be brought up to date. {error}"
        return self._kept.pages, _CATCHING_UP if is_behind and page != REVIEW else None

    def _catch_up(self, for_the_queue: bool) -> bool:
        """Returns whether the kept pages are still behind."""
        is_reading = not self._take_over()
        assert self._kept is not None
        has_new_rulings = self._kept.has_new_rulings() and not for_the_queue
        if is_reading or not (has_new_rulings or self._kept.is_outdated()):
            return is_reading
        if time.monotonic() < self._rest_until:
            return True
        self._next = Future()
        threading.Thread(target=self._read_into, args=[self._next], daemon=True).start()
        wait([self._next], 0 if for_the_queue and self._rest_until else PATIENCE_SECONDS)
        return not self._take_over()

    def _take_over(self) -> bool:
        """Keep what has been read meanwhile. False while the reading goes on."""
        if self._next is None:
            return True
        if not self._next.done():
            return False
        finished, self._next = self._next, None
        self._kept = finished.result()
        return True

    def _read_into(self, future: Future[Reading]) -> None:
        try:
            future.set_result(self._timed_read())
        except Exception as error:
            future.set_exception(error)

    def _timed_read(self) -> Reading:
        started = time.monotonic()
        reading = self._read()
        took = time.monotonic() - started
        if took > PATIENCE_SECONDS:
            self._rest_until = time.monotonic() + REST_FACTOR * took
        return reading
