"""The questions of `lewidi connect` without an id. Each has a flag that answers it."""

import re
import socket
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from lewidi_plugin.cli.options import MAX_OVERLAP
from lewidi_plugin.cli.output import read_answer, say
from lewidi_plugin.data.annotators import (
    REST,
    adjudicators_of,
    find_person,
    group_members,
    refuse_grouped_adjudicators,
)
from lewidi_plugin.errors import InputError, LewidiError, counted
from lewidi_plugin.findings.project_settings import read_settings
from lewidi_plugin.outputs.terminal.layout import WIDTH
from lewidi_plugin.project.connect import plan_connection
from lewidi_plugin.settings import Environment, Settings
from lewidi_plugin.studio.annotations import user_names
from lewidi_plugin.studio.api.client import Studio

Answer = TypeVar("Answer")

#: What is proposed to a project whose tasks leave the stream after one vote.
USUAL_OVERLAP = 3

_NOBODY = "none"


@dataclass(frozen=True)
class ConnectOptions:
    """None leaves a thing as it is."""

    overlap: int | None = None
    groups: dict[str, list[str]] | None = None
    adjudicators: list[str] | None = None
    columns: bool | None = None

    @property
    def settings(self) -> dict[str, object]:
        """Those that belong in lewidi.toml. The overlap is Label Studio's."""
        chosen = {"groups": self.groups, "adjudicators": self.adjudicators, "columns": self.columns}
        return {key: value for key, value in chosen.items() if value is not None}


class Guide:
    def __init__(self, studio: Studio, environment: Environment, url: str) -> None:
        self._studio = studio
        self._environment = environment
        self._url = url
        self._users = sorted(studio.users(), key=lambda user: user.id)
        self._names = user_names(self._users)

    def choose_project(self) -> int:
        projects = {str(project.id): project for project in self._studio.projects()}
        if not projects:
            raise InputError(
                f"Label Studio at {self._studio.url} has no project. Create one there."
            )
        say(f"Label Studio at {self._studio.url} accepts the token. Its projects:")
        for number, project in projects.items():
            say(f"{number:>5}  {project.title} ({counted(project.task_number or 0, 'task')})")

        def listed(answer: str) -> int:
            if answer not in projects:
                raise InputError("Give one of the numbers on the left.")
            return int(answer)

        return _until_valid("Which project?", next(iter(projects)), listed)

    def complete(self, project: int, given: ConnectOptions, keep_the_rest: bool) -> ConnectOptions:
        """Checks the chain, and then asks for what no flag has given."""
        settings = read_settings(self._environment, project)
        # Without the people, as a wrong name among them is about to be put right.
        plan = plan_connection(self._studio, project, self._url, None, _without_people(settings))
        say(f"It has controls that lewidi can measure: {', '.join(plan.controls)}.")
        say(f"Label Studio may call {self._url}, and no other backend is in the way.")
        self._check_that_serve_runs()
        if keep_the_rest:
            return given

        _paragraph("The accounts:")
        for user in self._users:
            say(f"{user.id:>5}  {user.email}")
        if given.overlap is None:
            given = replace(given, overlap=self._ask_overlap(plan.project.maximum_annotations))
        if given.groups is None:
            given = replace(given, groups=self._ask_groups(settings))
        if given.adjudicators is None:
            groups = settings.groups if given.groups is None else given.groups
            given = replace(given, adjudicators=self._ask_adjudicators(settings, groups))
        if given.columns is None:
            given = replace(given, columns=self._ask_columns(settings))
        say("")
        return given

    def _check_that_serve_runs(self) -> None:
        """Only Label Studio can try another address, which it does when the backend is saved."""
        port = self._environment.port
        if self._url != self._environment.local_backend_url:
            return
        try:
            socket.create_connection(("127.0.0.1", port), timeout=5).close()
        except OSError:
            raise LewidiError(
                f"Nothing listens on port {port}. Start `lewidi serve` in another terminal, in "
                "this folder and with the same variables, and run this again."
            ) from None
        say(f"A backend listens on port {port}.")

    def _ask_overlap(self, now: int) -> int:
        def overlap(answer: str) -> int:
            if not re.fullmatch(r"[0-9]{1,4}", answer) or not 1 <= int(answer) <= MAX_OVERLAP:
                raise InputError(f"Give a number from 1 to {MAX_OVERLAP:,}.")
            return int(answer)

        _paragraph(f"Agreement takes two or more votes on a task. Each now gets {now}.")
        proposed = now if now > 1 else USUAL_OVERLAP
        return _until_valid("How many people should label each task?", str(proposed), overlap)

    def _ask_groups(self, settings: Settings) -> dict[str, list[str]] | None:
        _paragraph(
            "Each group gets an equal voice, however small it is. Make one for the community "
            f"concerned. Everyone else is in the group {REST!r}."
        )
        if settings.groups:
            now = "; ".join(f"{name}: {', '.join(own)}" for name, own in settings.groups.items())
            if _until_valid(f"Keep these groups? {now}", "yes", _yes_or_no):
                return None
        groups: dict[str, list[str]] = {}

        def with_members(answer: str) -> dict[str, list[str]]:
            members = self._people(answer)
            more = groups | {name: members} if members else groups
            group_members(more, self._names)
            return more

        while named := read_answer(f"Name {'another' if groups else 'a'} group, or press Enter:"):
            # It may be typed as for --group, with its members.
            name, _, members = (part.strip() for part in named.partition("="))
            question = "Who is in it? Give numbers or e-mails."
            groups = _until_valid(question, members or _NOBODY, with_members)
        return groups if groups or settings.groups else None

    def _ask_adjudicators(
        self, settings: Settings, groups: dict[str, list[str]]
    ) -> list[str] | None:
        _paragraph(
            "An adjudicator's answers are rulings, which settle a task and count as no vote. That "
            "holds for their earlier answers too, so a lead who also votes needs a second account."
        )

        def adjudicators(answer: str) -> list[str]:
            people = adjudicators_of(self._people(answer), self._names)
            refuse_grouped_adjudicators(people, group_members(groups, self._names))
            return people

        now = ", ".join(settings.adjudicators) or _NOBODY
        chosen = _until_valid("Who adjudicates?", now, adjudicators)
        return None if chosen == settings.adjudicators else chosen

    def _ask_columns(self, settings: Settings) -> bool:
        _paragraph(
            "The Data Manager can show each finished task's label, and how contested it is, in "
            "columns that sort and filter. Every account then sees them, annotators too, though "
            "never on a task that is still open. They are in Label Studio's exports as well."
        )
        return _until_valid("Add the columns?", "yes" if settings.columns else "no", _yes_or_no)

    def _people(self, answer: str) -> list[str]:
        if answer.lower() == _NOBODY:
            return []
        named = re.findall(r"[^\s,;]+", answer)
        return list(dict.fromkeys(find_person(one, self._names, "Your answer") for one in named))


def _without_people(settings: Settings) -> Settings:
    return settings.overridden(groups={}, adjudicators=[])


def _paragraph(text: str) -> None:
    say("")
    for line in textwrap.wrap(text, WIDTH):
        say(line)


def _until_valid(question: str, default: str, understand: Callable[[str], Answer]) -> Answer:
    while True:
        answer = read_answer(f"{question} [{default}]") or default
        try:
            return understand(answer)
        except InputError as error:
            say(str(error))


def _yes_or_no(answer: str) -> bool:
    if answer.lower() not in ("y", "yes", "n", "no"):
        raise InputError("Answer yes or no.")
    return answer.lower().startswith("y")
