"""Which tasks are still open. Label Studio counts a ruling against the overlap, and we do not."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from lewidi_plugin.data.annotators import adjudicators_of
from lewidi_plugin.data.names import comparable
from lewidi_plugin.settings import Settings
from lewidi_plugin.studio.annotations import user_names
from lewidi_plugin.studio.records import Project, User
from lewidi_plugin.studio.task_meta import stored_results
from lewidi_plugin.studio.tasks import LiveTask

#: Label Studio stamps an annotation and then its task within this time.
_ONE_REQUEST = timedelta(seconds=0.3)


@dataclass(frozen=True)
class Overlaps:
    project: Project
    users: Sequence[User]
    settings: Settings

    @cached_property
    def adjudicators(self) -> frozenset[str]:
        """Their user ids."""
        names = user_names(self.users)
        named = adjudicators_of(self.settings.adjudicators, names)
        return frozenset(str(user.id) for user in self.users if names[str(user.id)] in named)

    def needed(self, task: LiveTask) -> int:
        """The task's overlap, or a higher one if a ruling has taken the place of a vote."""
        rulings = self._rulings(task)
        if not rulings:
            return task.overlap
        completers = task.completers(self.project.skips_count)
        usual = self.project.maximum_annotations
        needed = task.overlap
        if len(completers) - rulings < usual <= task.overlap:
            needed = max(needed, usual + rulings)
        # A task with an overlap of its own, such as a reopened one, may have lost its last place.
        if len(completers) >= task.overlap > 0 and self._only_rulings(completers[needed - 1 :]):
            needed = len(completers) + 1
        return needed

    def to_raise(self, tasks: Iterable[LiveTask]) -> dict[int, int]:
        """By task, the overlaps that are too low."""
        if not self.adjudicators:
            return {}
        return {task.id: self.needed(task) for task in tasks if self.needed(task) > task.overlap}

    def open_tasks(self, tasks: Collection[LiveTask]) -> set[int]:
        """The tasks that the label stream will serve again."""
        accounts = {str(user.id) for user in self.users} - self.adjudicators
        active = self._active_people(tasks)
        raised = self.to_raise(tasks)
        skips_come_back = self.project.skip_queue == "REQUEUE_FOR_ME"

        def someone_is_left(task: LiveTask) -> bool:
            votes_wanted = raised.get(task.id, task.overlap) - self._rulings(task)
            # An account that is in no group and never labels here counts only where it is needed.
            is_reopened = votes_wanted > self.project.maximum_annotations
            needs_a_newcomer = is_reopened and not _was_skipped_since_reopening(task)
            everyone = accounts if needs_a_newcomer or len(active) < votes_wanted else active
            done = {
                annotation.completed_by
                for annotation in task.annotations
                if not (annotation.was_cancelled and skips_come_back)
            }
            return not everyone <= done

        unlabelled = (task for task in tasks if not task.is_labeled or task.id in raised)
        return {task.id for task in unlabelled if someone_is_left(task)}

    def for_one_more_vote(
        self, wanting: Iterable[LiveTask], all_tasks: Collection[LiveTask], most: int
    ) -> dict[int, int]:
        """By task, the overlap that opens it again, if anyone is left to label it."""
        active = self._active_people(all_tasks)
        accounts = {str(user.id) for user in self.users} - self.adjudicators
        everyone = active if len(active) >= most else accounts
        return {
            task.id: task.completions(self.project.skips_count) + 1
            for task in wanting
            if task.is_labeled and not everyone <= {one.completed_by for one in task.annotations}
        }

    def _rulings(self, task: LiveTask) -> int:
        """How many places of the overlap adjudicators take."""
        if not self.adjudicators:
            return 0
        return len(self.adjudicators.intersection(task.completers(self.project.skips_count)))

    def _only_rulings(self, completers: Sequence[str | None]) -> bool:
        return bool(completers) and self.adjudicators.issuperset(completers)

    def _active_people(self, tasks: Iterable[LiveTask]) -> set[str]:
        """Those who have worked in the project, or are named in a group."""
        groups: Mapping[str, list[str]] = self.settings.groups
        grouped = {comparable(name) for members in groups.values() for name in members}
        authors = {annotation.completed_by for task in tasks for annotation in task.annotations}
        return {
            str(user.id)
            for user in self.users
            if str(user.id) in authors or {str(user.id), comparable(user.email)} & grouped
        } - self.adjudicators


def _was_skipped_since_reopening(task: LiveTask) -> bool:
    """Reopening stamps a task and takes its results off. So a later skip is the last thing that
    happened to it, until it gets results again."""
    skips = [
        str(one.updated_at) for one in task.annotations if one.was_cancelled and one.updated_at
    ]
    if not skips:
        return False
    since_skip = task.updated_at - datetime.fromisoformat(max(skips))
    return since_skip < _ONE_REQUEST or bool(stored_results(task.meta))
