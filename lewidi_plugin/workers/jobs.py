"""The background job. The child process and the RQ worker both run `run`."""

import time
from functools import cache

from lewidi_plugin.errors import LewidiError
from lewidi_plugin.findings.project_settings import sync_settings
from lewidi_plugin.logs import warn_once
from lewidi_plugin.project.sync.rounds import recording_failure, sync_round
from lewidi_plugin.settings import Environment
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.registration import is_ours, secure_webhook

RETRY_SECONDS = 30
BUSY_SECONDS = 3
#: One 404 can be a proxy's or a restart's. A project counts as deleted after this long.
GONE_SECONDS = 3600


def run(project: int) -> None:
    """One round, and a request for the next."""
    environment, store = _opened()
    try:
        with store.sync_lock(project) as free:
            again_in = _sync(environment, store, project) if free else BUSY_SECONDS
        warn_once(f"sync {project}", "")
    except LewidiError as error:
        warn_once(f"sync {project}", f"Project {project} is not in sync. {error.anonymous}")
        again_in, gone_at = RETRY_SECONDS, store.projects.get(project).gone_at
        if gone_at and time.time() > gone_at + GONE_SECONDS:
            store.projects.update(project, connected=False)
    store.projects.request_sync(project, time.time() + again_in)


@cache
def _opened() -> tuple[Environment, Store]:
    environment = Environment.read()
    return environment, Store(environment)


def _sync(environment: Environment, store: Store, project: int) -> float:
    """Returns the seconds until the next round."""
    with recording_failure(store, project), Studio(environment) as studio:
        settings = sync_settings(environment, store, project)
        # This round answers all requests so far. Should it be killed, the next poll takes over.
        store.projects.update(project, due_at=time.time() + settings.poll_seconds)
        # Only this call tells a deleted project from other refusals.
        studio.project(project)
        if (backend := next(filter(is_ours, studio.backends(project)), None)) is None:
            warn_once(
                f"unlisted {project}",
                f"Project {project} at {studio.url} does not list this backend, so it is left "
                "alone. If it should, check LABEL_STUDIO_URL and run `lewidi connect`.",
            )
            store.projects.update(project, connected=False, backend_url=None)
            return settings.poll_seconds
        store.projects.update(project, backend_url=backend.address)
        secure_webhook(studio, project, backend, store.projects.get(project).webhook_secret)
        done = sync_round(studio, store, project, settings, in_background=True)
    return settings.poll_seconds if done.again_in is None else done.again_in
