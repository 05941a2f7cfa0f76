"""Which tasks are still open, and the overlap that each needs to get its votes.

Label Studio calls a task labelled once as many accounts as its overlap have annotated it, an
adjudicator's too. But it stops serving the task once it has that many annotations, even if two are
one account's.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from lewidi_plugin.data.annotators import adjudicators_since
from lewidi_plugin.data.names import comparable
from lewidi_plugin.settings import Settings, Since
from lewidi_plugin.studio.authorship import author
from lewidi_plugin.studio.ledger import Ledger, Reopening
from lewidi_plugin.studio.records import Project, User
from lewidi_plugin.studio.tasks import Annotation, LiveTask


@dataclass(frozen=True, slots=True)
class Overlap:
    """What to set on a task."""

    places: int
    #: How many people are to vote on it.
    votes: int
    #: The id of its last annotation when it was opened for those votes.
    after_annotation: int
    is_labeled: bool = False

    @property
    def fields(self) -> dict[str, object]:
        return {"overlap": self.places, "is_labeled": self.is_labeled}


@dataclass(frozen=True)
class Overlaps:
    project: Project
    users: Sequence[User]
    settings: Settings
    ledger: Ledger

    @cached_property
    def adjudicators(self) -> Mapping[str, Since]:
        """By their user ids, the time after which their annotations are rulings."""
        names = self.ledger.names(self.users)
        since = adjudicators_since(self.settings, names)
        return {
            key: since[name] for key, name in names.items() if key.isdecimal() and name in since
        }

    def corrections(self, tasks: Iterable[LiveTask]) -> dict[int, Overlap]:
        """By task, for those that would get too few votes or never finish."""
        found = ((task.id, self._correction(task)) for task in tasks)
        return {task: overlap for task, overlap in found if overlap}

    def open_tasks(
        self, tasks: Collection[LiveTask], corrections: Mapping[int, Overlap]
    ) -> set[int]:
        """The tasks that the label stream will serve again."""
        active = self._active_people(tasks)
        skips_come_back = self.project.skip_queue == "REQUEUE_FOR_ME"

        def someone_is_left(task: LiveTask) -> bool:
            wanted = self._votes_wanted(task)
            # An account that is in no group and never labels here counts only where it is needed.
            is_reopened = wanted > self.project.maximum_annotations
            needs_a_newcomer = is_reopened and not self._was_skipped_since_reopening(task)
            everyone = self._accounts if needs_a_newcomer or len(active) < wanted else active
            done = {
                annotation.completed_by
                for annotation in task.annotations
                if not (annotation.was_cancelled and skips_come_back)
            }
            return not everyone <= done

        unlabelled = (task for task in tasks if not corrections.get(task.id, task).is_labeled)
        return {task.id for task in unlabelled if someone_is_left(task)}

    def voters(self, task: LiveTask) -> set[str | None]:
        """Their user ids."""
        return {self._author(one) for one in self._counting(task) if not self._is_ruling(one)}

    def for_votes(self, task: LiveTask, votes: int) -> Overlap:
        """What gets a task that many votes in all."""
        completions = task.completions(self.project.skips_count)
        missing = votes - len(self.voters(task))
        after = max((int(one.id) for one in task.annotations), default=0)
        if (reopening := self._reopening(task)) and reopening.votes == votes:
            after = reopening.after_annotation
        if missing <= 0:
            return Overlap(max(completions, 1), votes, after, is_labeled=True)
        taken = sum(not one.ground_truth for one in self._counting(task))
        return Overlap(max(completions, taken) + missing, votes, after)

    def for_one_more_vote(
        self, wanting: Iterable[LiveTask], all_tasks: Collection[LiveTask], most: int
    ) -> dict[int, Overlap]:
        """By task, the overlap that opens it again, if anyone is left to label it."""
        active = self._active_people(all_tasks)
        everyone = active if len(active) >= most else self._accounts
        return {
            task.id: self.for_votes(task, len(self.voters(task)) + 1)
            for task in wanting
            if not everyone <= {one.completed_by for one in task.annotations}
        }

    @cached_property
    def _accounts(self) -> set[str]:
        """Those that can vote."""
        return {str(user.id) for user in self.users} - self.adjudicators.keys()

    def _correction(self, task: LiveTask) -> Overlap | None:
        is_ours = self._reopening(task) is not None
        if task.is_labeled and not is_ours and not self._has_ruling(task):
            return None
        right = self.for_votes(task, self._votes_wanted(task))
        if right.is_labeled:
            return right if is_ours and not task.is_labeled else None
        return right if right.places != task.overlap else None

    def _votes_wanted(self, task: LiveTask) -> int:
        if reopening := self._reopening(task):
            return reopening.votes
        if not self._has_ruling(task):
            return task.overlap
        # The task's own overlap may or may not make up for its rulings already.
        voters = self.voters(task)
        accounts = list(dict.fromkeys(self._author(one) for one in self._counting(task)))
        usual = self.project.maximum_annotations
        wanted = task.overlap - (len(accounts) - len(voters))
        if len(voters) < usual <= task.overlap:
            wanted = max(wanted, usual)
        took_the_last_place = len(accounts) >= task.overlap > 0 and voters.isdisjoint(
            accounts[task.overlap - 1 :]
        )
        return max(wanted, len(voters) + 1) if took_the_last_place else wanted

    def _reopening(self, task: LiveTask) -> Reopening | None:
        """Ours, unless someone has set the project's overlap or the task's since."""
        reopening = self.ledger.reopenings.get(task.id)
        usual = self.project.maximum_annotations
        if reopening is None or reopening.project_overlap != usual:
            return None
        # Where only a part of the tasks has the overlap, each import deals it out anew.
        is_dealt_anew = self.project.has_cohort and task.overlap in (1, usual)
        return reopening if is_dealt_anew or task.overlap in reopening.overlaps else None

    def _counting(self, task: LiveTask) -> list[Annotation]:
        """The annotations that count against the overlap, in the order in which they came."""
        counting = [
            one for one in task.annotations if self.project.skips_count or not one.was_cancelled
        ]
        return sorted(counting, key=lambda annotation: int(annotation.id or 0))

    def _author(self, annotation: Annotation) -> str | None:
        return author(annotation, self.ledger.originals)

    def _has_ruling(self, task: LiveTask) -> bool:
        return bool(self.adjudicators) and any(map(self._is_ruling, task.annotations))

    def _is_ruling(self, annotation: Annotation) -> bool:
        since = self.adjudicators.get(self._author(annotation) or "")
        if isinstance(since, datetime) and annotation.created_at:
            return datetime.fromisoformat(str(annotation.created_at)) > since
        return since is not None

    def _was_skipped_since_reopening(self, task: LiveTask) -> bool:
        if reopening := self._reopening(task):
            reopened_after = reopening.after_annotation
        else:
            # Nobody is served a finished task, so a skip after its last vote came after reopening.
            votes = [one for one in self._counting(task) if not self._is_ruling(one)]
            reopened_after = int(votes[-1].id) if votes else 0
        return any(one.was_cancelled and int(one.id) > reopened_after for one in task.annotations)

    def _active_people(self, tasks: Iterable[LiveTask]) -> set[str]:
        """Those who have worked in the project, or are named in a group."""
        groups: Mapping[str, list[str]] = self.settings.groups
        grouped = {comparable(name) for members in groups.values() for name in members}
        authors = {annotation.completed_by for task in tasks for annotation in task.annotations}
        return {
            str(user.id)
            for user in self.users
            if str(user.id) in authors or {str(user.id), comparable(user.email)} & grouped
        } & self._accounts
