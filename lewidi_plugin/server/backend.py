"""What the backend does for each call, whichever web framework takes it."""

from collections.abc import Sequence

from lewidi_plugin.errors import InputError, StudioError
from lewidi_plugin.jobs.prelabels import Prelabel, Prelabeller
from lewidi_plugin.jobs.scheduler import Scheduler, make_runner
from lewidi_plugin.logs import log, warn_once
from lewidi_plugin.server.access import Access, AccessError
from lewidi_plugin.server.payloads import readable_task
from lewidi_plugin.settings import Environment, load_settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.client import Studio
from lewidi_plugin.studio.label_config import parse_label_config


def check_setup(environment: Environment) -> None:
    """Wrong settings and a wrong token stop the start. Label Studio may come up later."""
    load_settings(environment)
    try:
        with Studio(environment) as studio:
            studio.users()
    except StudioError as error:
        log.warning("%s", error)


class Backend:
    def __init__(self, environment: Environment) -> None:
        self._store = Store(environment)
        self._prelabeller = Prelabeller(environment, self._store)
        self._scheduler = Scheduler(self._store, make_runner(environment))
        self.access = Access(environment, self._store)
        self._prepared: set[int] = set()

    def setup(self, project: int, label_config: str) -> None:
        """Runs before every task in the label stream, so it only sets things going."""
        config = parse_label_config(label_config)
        if not config.controls:
            message = (
                f"Project {project} has no Choices, Rating, Number or Taxonomy control. "
                "Add one to its labelling interface."
            )
            # Label Studio shows only the status code.
            warn_once(f"setup {project}", message)
            raise InputError(message)
        self._scheduler.connect(project)
        if project not in self._prepared:
            self._prepared.add(project)
            self._prelabeller.prepare(project, config)

    def predict(self, project: int, label_config: str, tasks: Sequence[object]) -> list[Prelabel]:
        readable = [readable_task(task) for task in tasks]
        if None in readable:
            log.warning("Project %d: tasks without an id and data get no pre-label.", project)
        return self._prelabeller.predict(project, parse_label_config(label_config), readable)

    def webhook(self, project: int, scope: int | None = None) -> None:
        if scope not in (None, project):
            raise AccessError(
                "This secret is another project's. Run `lewidi connect` for this one."
            )
        self._scheduler.request_sync(project)

    def close(self) -> None:
        self._scheduler.close()
        self._store.close()
