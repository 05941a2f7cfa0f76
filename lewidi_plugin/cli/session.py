"""What the commands on a live project work with."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from lewidi_plugin.environment import Environment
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
    from lewidi_plugin.environment import Environment

    return Environment.read()


@contextmanager
def studio_and_store() -> Iterator[tuple["Studio", "Store"]]:
    from lewidi_plugin.study.source import Session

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
