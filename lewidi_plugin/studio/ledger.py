"""What lewidi remembers of a project because Label Studio forgets it.

Results depend on it: who had which account, when each control and label appeared, since when an
account adjudicates, what authors gave before others overwrote it, and how many votes a reopened
task is to get. Times are those of annotations, so that no clock of ours comes into it.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal, Self

import msgspec
import numpy as np
from msgspec import Struct

from lewidi_plugin.data.annotators import adjudicators_since, by_person
from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.crediting import EXISTED, as_time
from lewidi_plugin.data.questions import ControlHistory, Question
from lewidi_plugin.data.times import certain_times
from lewidi_plugin.settings import START, Settings
from lewidi_plugin.studio.annotations import user_names
from lewidi_plugin.studio.authorship import author
from lewidi_plugin.studio.label_config import parse_label_config
from lewidi_plugin.studio.records import Project, User
from lewidi_plugin.studio.tasks import Annotation, LiveTask

_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


class Reopening(Struct, frozen=True):
    """A task whose overlap lewidi has set."""

    #: How many people are to vote on it.
    votes: int
    #: The overlaps that it can have unless someone else has set one: ours and, until our write is
    #: known to have gone through, the one before.
    overlaps: tuple[int, ...]
    project_overlap: int
    #: The id of its last annotation when it was opened.
    after_annotation: int


class Ledger(Struct, frozen=True):
    format: Literal[1] = 1
    #: By user id, the e-mail address of every account that was ever seen.
    people: dict[int, str] = {}
    controls: dict[str, ControlHistory] = {}
    #: By adjudicator's user id, the time up to which their annotations are votes, if any are.
    adjudicators: dict[int, datetime | None] = {}
    #: The same for those who have been taken off the list, with the latest annotation by then.
    former_adjudicators: dict[int, tuple[datetime | None, datetime]] = {}
    #: The latest annotation that has been seen.
    latest: datetime = _LONG_AGO
    originals: dict[str, Annotation] = {}
    #: By task.
    reopenings: dict[int, Reopening] = {}

    def names(self, users: Iterable[User]) -> dict[str, str]:
        """As `user_names`, with the accounts that have been deleted."""
        former = (User(id=user, email=email) for user, email in self.people.items())
        return user_names([*former, *users])

    def seeing(
        self,
        project: Project,
        users: Sequence[User],
        tasks: Collection[LiveTask],
        settings: Settings,
    ) -> Self:
        """With what has changed in the project since it was last seen."""
        latest = max(self.latest, latest_annotation(tasks) or _LONG_AGO)
        adjudicators = self._adjudicators(users, tasks, settings)
        left = {
            user: (at, self.latest)
            for user, at in self.adjudicators.items()
            if user not in adjudicators
        }
        return msgspec.structs.replace(
            self.seeing_config(project, users, latest, tasks),
            adjudicators=adjudicators,
            former_adjudicators=self.former_adjudicators | left,
            latest=latest,
        )

    def seeing_config(
        self,
        project: Project,
        users: Sequence[User],
        latest: datetime,
        tasks: Collection[LiveTask] = (),
    ) -> Self:
        config = parse_label_config(project.label_config)
        questions = config.questions
        gone = [
            name for name, own in self.controls.items() if name not in questions and not own.is_gone
        ]
        replaced = next((name for name in gone if _is_answered(name, tasks)), None)
        controls = {name: replace(own, is_gone=True) for name, own in self.controls.items()}
        for name, question in questions.items():
            history = self.controls.get(name) or ControlHistory(
                latest, bool(self.controls), replaced, self.latest
            )
            if history.is_gone:
                history = replace(history, seen_after=latest, was_added=True, is_gone=False)
            # Labels can change at will until someone has annotated.
            history = history if latest > _LONG_AGO else replace(history, names={})
            controls[name] = history.with_names(_names_of(question), latest)
        people = self.people | {user.id: user.email for user in users}
        return msgspec.structs.replace(self, people=people, controls=controls)

    def completing(self, settings: Settings) -> Settings:
        """With the adjudicators whose accounts are gone, and since when each has ruled."""
        names = self.names(())
        named = adjudicators_since(settings, names)
        since = {names[str(user)]: at or START for user, at in self.adjudicators.items()}
        if since.items() <= named.items():
            return settings
        unnamed = [name for name in since if name not in named]
        changes = {"adjudicators": [*settings.adjudicators, *unnamed], "rulings_since": since}
        return settings.model_copy(update=changes)

    def dating(self, answers: Answers, project: int) -> Answers:
        """With what is known of when each control and label existed."""

        def dated(questions: Mapping[str, Question]) -> dict[str, Question]:
            return {
                name: replace(question, project=project, history=self.controls[name])
                for name, question in questions.items()
            }

        if not self.controls:
            return answers
        # Only these controls can be answered by silence.
        names = [name for name, own in answers.questions.items() if own.multiple is not False]
        rows = answers.rows
        times = certain_times(rows["updated_at"] if names else rows["updated_at"][:0])
        for name in names:
            history = self.controls[name]
            is_later = times > as_time(history.seen_after)
            existed = np.where(is_later, True, np.array(False if history.was_added else None))
            rows = rows.assign(**{EXISTED + name: existed})
        return replace(
            answers,
            rows=rows,
            questions=dated(answers.questions),
        )

    def _adjudicators(
        self, users: Sequence[User], tasks: Collection[LiveTask], settings: Settings
    ) -> dict[int, datetime | None]:
        names = self.names(users)
        current = {user.id for user in users}
        found = {user: at for user, at in self.adjudicators.items() if user not in current}
        named = adjudicators_since(settings, names)
        decided = by_person(settings.rulings_since, names)
        for user in self.people.keys() | current:
            name = names[str(user)]
            if name not in named:
                continue
            if (since := decided.get(name)) is not None:
                found[user] = since if isinstance(since, datetime) else None
            elif user in self.adjudicators:
                found[user] = self.adjudicators[user]
            else:
                # What was counted as their vote stays one.
                last_vote = self.last_made_by(user, tasks, until=self.latest)
                before, left_at = self.former_adjudicators.get(user, (None, _LONG_AGO))
                found[user] = last_vote if last_vote and last_vote > left_at else before
        return found

    def last_made_by(
        self, user: int, tasks: Iterable[LiveTask], until: datetime | None = None
    ) -> datetime | None:
        """When an account made the last of its annotations."""
        times = (
            datetime.fromisoformat(str(one.created_at))
            for task in tasks
            for one in task.annotations
            if one.created_at and author(one, self.originals) == str(user)
        )
        return max((at for at in times if until is None or at <= until), default=None)


def _names_of(question: Question) -> dict[str, str]:
    """Empty unless the config lists all its labels."""
    labels = question.labels or ()
    stored_as = {name: stored for stored, name in question.aliases.items()}
    return {stored_as.get(name, name): name for name in labels}


def _is_answered(control: str, tasks: Iterable[LiveTask]) -> bool:
    results = (result for task in tasks for one in task.annotations for result in one.result)
    return any(result.get("from_name") == control for result in results)


def latest_annotation(tasks: Iterable[LiveTask]) -> datetime | None:
    """When one was last made or changed."""
    # One server's stamps sort as text.
    stamps = (str(one.updated_at or "") for task in tasks for one in task.annotations)
    latest = max(stamps, default="")
    return datetime.fromisoformat(latest) if latest else None
