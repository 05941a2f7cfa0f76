"""The marked summary in a project's description."""

import re

from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.records import Project

# One line with no second opening mark, so a lost closing mark never takes the user's text along.
_SUMMARY = re.compile(r"\[lewidi\](?:(?!\[lewidi\]).)*?\[/lewidi\]")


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
        studio.update_project(project.id, description=description)


def write_summary(studio: Studio, project: int, summary: str) -> None:
    description = studio.project(project).description
    wanted = with_summary(description, summary)
    if wanted != description:
        studio.update_project(project, description=wanted)
