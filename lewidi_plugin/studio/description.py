"""The marked summary in a project's description."""

import re
from dataclasses import dataclass
from typing import Self

from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.records import Project

# One line with no second opening mark, so a lost closing mark never takes the user's text along.
_SUMMARY = re.compile(r"\[lewidi\]((?:(?!\[lewidi\]).)*?)\[/lewidi\]")


_KEEPER = re.compile(r"Kept by installation (\w+)(?:, with its ([a-z, ]+))?\.")


@dataclass(frozen=True)
class Keeper:
    """The installation of lewidi that writes a project's results. It closes the summary."""

    installation: str
    #: Which kinds of thing the results depend on, besides what is in Label Studio.
    knows: tuple[str, ...] = ()

    @classmethod
    def named_in(cls, description: str) -> Self | None:
        marked = _SUMMARY.search(description)
        found = marked and _KEEPER.search(marked[1])
        return cls(found[1], tuple(re.findall(r"\w+", found[2] or ""))) if found else None

    def __str__(self) -> str:
        knows = f", with its {', '.join(self.knows)}" if self.knows else ""
        return f"Kept by installation {self.installation}{knows}."


def has_summary(description: str) -> bool:
    return bool(_SUMMARY.search(description))


def with_summary(description: str, summary: str) -> str:
    words = summary.replace("[", " ").replace("]", " ").split()
    marked = f"[lewidi] {' '.join(words)} [/lewidi]"
    if _SUMMARY.search(description):
        return _SUMMARY.sub(lambda _: marked, description, count=1)
    return f"{description}\n{marked}" if description else marked


def without_summary(description: str) -> str:
    return re.sub(rf"\r?\n?{_SUMMARY.pattern}", "", description)


def remove_summary(studio: Studio, project: Project) -> None:
    description = without_summary(project.description)
    if description != project.description:
        studio.update_project(project, description=description)


def write_summary(studio: Studio, project: int, summary: str) -> None:
    _write(studio, studio.project(project), summary)


def write_keeper(studio: Studio, project: int, keeper: Keeper) -> None:
    """The rest of the summary stays."""
    found = studio.project(project)
    marked = _SUMMARY.search(found.description)
    rest = _KEEPER.sub("", marked[1]) if marked else ""
    _write(studio, found, f"{rest} {keeper}")


def _write(studio: Studio, project: Project, summary: str) -> None:
    wanted = with_summary(project.description, summary)
    if wanted != project.description:
        studio.update_project(project, description=wanted)
