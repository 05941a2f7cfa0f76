"""The pages of all projects, from their stored copies."""

import hmac
import re
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, cached_property, lru_cache, partial

from lewidi_plugin.environment import Environment
from lewidi_plugin.outputs.pages.replies import (
    Form,
    NoSuchPageError,
    Query,
    Reply,
    redirect,
    rendered,
)
from lewidi_plugin.outputs.pages.review_page import Desk
from lewidi_plugin.outputs.pages.source_pages import KeptPages, Reading, SourcePages
from lewidi_plugin.outputs.report import Origin
from lewidi_plugin.store.store import Store
from lewidi_plugin.study.books import ProjectBook
from lewidi_plugin.study.control import Resources
from lewidi_plugin.study.history import History
from lewidi_plugin.study.project_settings import serving_settings
from lewidi_plugin.study.snapshot import Snapshot, StudyInputs
from lewidi_plugin.study.study import Study
from lewidi_plugin.workers.child import Answer

#: The studies of this many projects stay in memory.
KEPT_PROJECTS = 4

_PROJECT_PAGE = re.compile(r"/projects/([0-9]{1,18})(/.*)?")
_REPORT = re.compile(r"/report/([0-9]{1,18})")


def make_page(path: str, query: Query, form: Form | None) -> Answer:
    """In a child of `lewidi serve`."""
    reply = _pages().reply(path, query, form)
    return [reply.status, reply.own_headers], reply.body


@cache
def _pages() -> "ProjectPages":
    environment = Environment.read()
    return ProjectPages(environment, Store(environment))


class ProjectPages:
    def __init__(self, environment: Environment, store: Store) -> None:
        self._environment = environment
        self._store = store
        self._kept = lru_cache(KEPT_PROJECTS)(
            lambda project: KeptPages(partial(self._read, project))
        )

    def reply(self, path: str, query: Query, form: Form | None = None) -> Reply:
        if path == "/projects":
            return redirect("projects/")
        if path == "/projects/":
            return Reply(self._project_list())
        if asked := _REPORT.fullmatch(path):
            pages, origin = self._current(int(asked[1]))
            return Reply(pages.report(query.get("by") or None, origin))
        asked = _PROJECT_PAGE.fullmatch(path)
        if asked is None:
            raise NoSuchPageError("Ask for /projects/ID/ or /report/ID, with a project's number.")
        project, page = asked.groups()
        if page is None:
            return redirect(f"{project}/")
        if "/" in page[1:]:
            raise NoSuchPageError("Check the address, or go on from the list of projects.")
        pages, origin = self._current(int(project), page[1:])
        return pages.reply(page[1:], query, origin, form, has_projects=True)

    def _project_list(self) -> bytes:
        known = [one for one in self._store.projects.all() if one.connected or one.pulled]
        known.sort(key=lambda state: (not state.connected, -state.id))
        return rendered("pages/projects.html", projects=known)

    def _current(self, project: int, page: str = "") -> tuple[SourcePages, Origin]:
        state = self._store.projects.find(project)
        if state is None or state.pulled is None:
            why = state.failure if state and state.failure else f"Run `lewidi doctor {project}`."
            raise NoSuchPageError(f"Project {project} has not been synced. {why}")
        fault = serving_settings(self._environment, self._store, project).fault
        pages, notice = self._kept(project).current(page)
        return pages, replace(
            pages.origin,
            title=state.pulled[0].title,
            read_at=pages.origin.read_at if notice else _minute(state.pulled_at),
            failure=fault or state.failure,
            notice=notice,
        )

    def _read(self, project: int) -> Reading:
        store = self._store
        version = self._version(project)
        settings = serving_settings(self._environment, store, project).settings
        read_at = _minute(store.projects.get(project).pulled_at)
        snapshot = Snapshot.stored(store, project, settings)
        if snapshot is None:
            raise NoSuchPageError(f"Project {project} is no longer connected.")
        history = History.of(store, snapshot)
        resources = Resources(store.vectors, history, with_quick_model=True, may_ask=False)
        origin = replace(Origin.of_project(snapshot, self._environment), read_at=read_at)
        desk = Desk(
            ProjectBook(store, project),
            self._environment.basic_auth_user,
            self._form_key,
            self._upload,
        )
        pages = SourcePages(Study.of_project(snapshot, resources), origin, desk)
        return Reading(pages, lambda: self._version(project) != version, pages.has_new_rulings)

    def _upload(self, path: str) -> bytes | None:
        """All else on the pages is from the stored copy."""
        from lewidi_plugin.studio.api.client import Studio

        with Studio(self._environment) as studio:
            return studio.upload(path)

    @cached_property
    def _form_key(self) -> str:
        """Only who has the password can know it, and it outlasts a restart."""
        password = self._environment.basic_auth_pass
        secret = (password.get_secret_value() if password else "").encode(errors="replace")
        return hmac.new(secret, f"forms {self._store.installation}".encode(), "sha256").hexdigest()

    def _version(self, project: int) -> object:
        """All that the pages depend on but the rulings, which they follow by themselves."""
        store = self._store
        settings = serving_settings(self._environment, store, project).settings
        inputs = StudyInputs.of(store.projects.get(project), settings, rulings=0)
        model_labels = store.predictions.digest(project), store.vectors.count_chat_replies()
        return inputs, store.models.versions(project), store.plans.count(project), model_labels


def _minute(time: float | None) -> datetime | None:
    """Pages show no seconds, and a report is kept for as long as what it shows is the same."""
    return None if time is None else datetime.fromtimestamp(time // 60 * 60, UTC)
