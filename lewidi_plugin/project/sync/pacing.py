"""When the background sync does what, so that a team at work gets its results and little else."""

import math
import time
from dataclasses import dataclass

from lewidi_plugin.settings import Settings

#: A new vote waits `quiet_seconds` anyway, so pulls can be this share of that apart and delay none.
PULL_GAP = 0.7
MAX_PULL_GAP_SECONDS = 20.0
#: Each pull is followed by an analysis of all tasks, so with more than this many the gap grows.
QUICK_TASKS = 3_500
#: While people work, the summary and the tabs are written this many `quiet_seconds` apart.
OVERVIEW_GAP = 3
#: A team counts as busy once a pull brings this many changed tasks, and until one brings none.
BUSY_TASKS = 3


@dataclass
class SyncTiming:
    """One project's. Times are on the monotonic clock."""

    pulled_at: float = -math.inf
    overview_written_at: float = -math.inf
    #: Label Studio sends a webhook within each annotator's submit, which makes that a third slower.
    #: So a busy team's project is pulled at every turn, and its webhook is muted.
    is_busy: bool = False
    tasks: int = 0

    def note_pull(self, started: float, changed_tasks: int, tasks: int = 0) -> None:
        is_first = self.pulled_at == -math.inf
        self.is_busy = not is_first and changed_tasks >= (1 if self.is_busy else BUSY_TASKS)
        self.pulled_at, self.tasks = started, tasks

    def next_pull_in(self, settings: Settings) -> float:
        return max(0.0, self.pulled_at + self._pull_gap(settings) - time.monotonic())

    def next_writes_in(self, settings: Settings, due_in: float) -> float:
        """Requests that overlap slow each other far more than they would in a row. So for a busy
        team, writes are gathered: some go with each pull, and the others half way to the next."""
        pull_in = self.next_pull_in(settings)
        if not self.is_busy or not due_in:
            return min(due_in, pull_in)
        half_way_in = pull_in - self._pull_gap(settings) / 2
        return half_way_in if due_in <= half_way_in else pull_in

    def next_overview_in(self, settings: Settings) -> float:
        gap = min(OVERVIEW_GAP * settings.quiet_seconds, settings.drift_seconds)
        return max(0.0, self.overview_written_at + gap - time.monotonic())

    def _pull_gap(self, settings: Settings) -> float:
        growth = max(1.0, self.tasks / QUICK_TASKS) if self.is_busy else 1.0
        return min(PULL_GAP * settings.quiet_seconds * growth, MAX_PULL_GAP_SECONDS)


def drift_due_in(settings: Settings, seconds_since_last_vote: float) -> float:
    """Each vote moves Dawid-Skene a little for all tasks, so that waits until votes stop coming."""
    return max(0.0, settings.drift_seconds - seconds_since_last_vote)


def soonest(*waits: float | None) -> float | None:
    return min((wait for wait in waits if wait is not None), default=None)
