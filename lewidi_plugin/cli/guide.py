"""The questions of `lewidi connect` without an id. Each has a flag that answers it."""

import re
import socket
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from lewidi_plugin.cli.options import MAX_OVERLAP
from lewidi_plugin.cli.output import read_answer, say
from lewidi_plugin.data.annotators import (
    REST,
    adjudicators_of,
    by_person,
    find_person,
    group_members,
    refuse_grouped_adjudicators,
)
from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError, LewidiError, counted
from lewidi_plugin.outputs.terminal.layout import WIDTH
from lewidi_plugin.project.connect import last_votes, plan_connection
from lewidi_plugin.settings import START, Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.annotations import user_names
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.study.snapshot import stored_ledger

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
    rulings_since: dict[str, str] | None = None
    columns: bool | None = None
    write_balanced: bool | None = None
    overruled_tab: bool | None = None

    @property
    def settings(self) -> dict[str, object]:
        """Those that belong in lewidi.toml. The overlap is Label Studio's."""
        chosen = vars(self) | {"overlap": None}
        return {key: value for key, value in chosen.items() if value is not None}


class Guide:
    def __init__(self, studio: Studio, store: Store, environment: Environment, url: str) -> None:
        self._studio = studio
        self._store = store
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

    def complete(
        self, project: int, settings: Settings, given: ConnectOptions, keep_the_rest: bool
    ) -> ConnectOptions:
        """Checks the chain, and then asks for what no flag has given."""
        # Without the people, as a wrong name among them is about to be put right.
        plan = plan_connection(
            self._studio, self._store, project, self._url, None, _without_people(settings)
        )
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
        groups = settings.groups if given.groups is None else given.groups
        if given.adjudicators is None:
            given = replace(given, adjudicators=self._ask_adjudicators(settings, groups))
        if given.columns is None:
            given = replace(given, columns=self._ask_columns(settings))
        given = self.with_balanced_labels(settings, given)
        if (
            groups
            and given.overruled_tab is None
            and "overruled_tab" not in settings.model_fields_set
        ):
            given = replace(given, overruled_tab=self._ask_overruled_tab())
        say("")
        return given

    def with_balanced_labels(self, settings: Settings, given: ConnectOptions) -> ConnectOptions:
        """Asks once there are groups, unless the lead has said."""
        settings = settings.overridden(**given.settings)
        if not settings.groups or settings.write_balanced is not None:
            return given
        _paragraph(
            "Balanced labels give each group an equal voice. The pages and lewidi's files always "
            "have them. With yes, Label Studio's tasks, columns and exports have them too. Every "
            "account can read those beside the votes, and so work out who is in a small group: "
            "ask its members first. With no, Label Studio gets the majority's labels and rulings."
        )
        return replace(
            given, write_balanced=_until_valid("Write balanced labels?", "no", _yes_or_no)
        )

    def with_earlier_votes(
        self,
        project: int,
        settings: Settings,
        given: ConnectOptions,
        as_rulings: bool,
        may_ask: bool,
    ) -> ConnectOptions:
        """What a new adjudicator has annotated so far stays their vote, unless the lead says no."""
        names = stored_ledger(self._store, self._studio.project(project)).names(self._users)
        chosen = adjudicators_of(given.adjudicators or (), names)
        if as_rulings:
            chosen = chosen or adjudicators_of(settings.adjudicators, names)
            since = dict.fromkeys(chosen, START)
        else:
            before = by_person(dict.fromkeys(settings.adjudicators, START), names)
            new = [name for name in chosen if name not in before]
            voted_at = last_votes(self._studio, self._store, project, new)
            since = {name: self._since(name, at, may_ask) for name, at in voted_at.items()}
        if not since:
            return given
        saved = settings.model_dump(mode="json")["rulings_since"]
        return replace(given, rulings_since=saved | since)

    def _since(self, adjudicator: str, last_vote: datetime, may_ask: bool) -> str:
        _paragraph(f"{adjudicator} has annotated here already. Later annotations will be rulings.")
        if not may_ask:
            say("The earlier ones stay votes. To make them rulings too, add --earlier-rulings.")
        elif not _until_valid("Do the earlier ones stay votes?", "yes", _yes_or_no):
            return START
        return last_vote.isoformat()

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
            "An adjudicator's answers are rulings, which settle a task and count as no vote. So "
            "a lead who goes on voting needs a second account."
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
            "never on a task that is still open. They are in Label Studio's exports as well. With "
            "yes, the tab “Contested” has every contested task, the open questions first. With no, "
            "it lists the 100 most contested open questions, in the order of their ids."
        )
        return _until_valid("Add the columns?", "yes" if settings.columns else "no", _yes_or_no)

    def _ask_overruled_tab(self) -> bool:
        _paragraph(
            "A tab “Overruled” can list the tasks on which the majority goes against a group. It "
            "too shows every account who is in a small group. The pages have that list anyway."
        )
        return _until_valid("Add the tab?", "no", _yes_or_no)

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
