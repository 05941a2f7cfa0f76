"""Opens what a command works with when it is first needed, and closes it again."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from lewidi_plugin.settings import Environment
    from lewidi_plugin.store.store import Store
    from lewidi_plugin.studio.api.client import Studio
    from lewidi_plugin.studio.records import Project
    from lewidi_plugin.study.project_settings import ProjectSettings


TakeOver = Annotated[
    bool,
    Option(
        "--take-over",
        help="From now on, go by this database and this lewidi.toml, and by no other.",
    ),
]


def environment() -> "Environment":
    from lewidi_plugin.settings import Environment

    return Environment.read()


class Session(ExitStack):
    #: How the source was read. It is said last, where it is seen, and not beside a refusal.
    closing_note = ""

    @cached_property
    def studio(self) -> "Studio":
        from lewidi_plugin.studio.api.client import Studio

        return self.enter_context(Studio(environment()))

    @cached_property
    def store(self) -> "Store":
        from lewidi_plugin.store.store import Store

        return self.enter_context(closing(Store(environment())))


@contextmanager
def studio_and_store() -> Iterator[tuple["Studio", "Store"]]:
    with Session() as session:
        yield session.studio, session.store


def settings_to_write(
    studio: "Studio", store: "Store", project: "Project", take_over: bool = False
) -> "ProjectSettings":
    """For a command that writes to a project. It refuses one that another installation keeps."""
    from lewidi_plugin.study.ownership import refuse_a_blind_take_over, refuse_to_overwrite
    from lewidi_plugin.study.project_settings import project_settings, settings_here

    if take_over:
        found = settings_here(environment(), project.id)
        refuse_a_blind_take_over(store, project, found.settings)
        return found
    found = project_settings(environment(), store, project.id)
    refuse_to_overwrite(studio, store, project, found.settings)
    return found
