"""What a project should show, given its analyses."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lewidi_plugin.data.arrays import Mask
from lewidi_plugin.outputs.task_results import task_columns, task_results
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.schemes import MAJORITY_SCHEME
from lewidi_plugin.stats.results import Analysis
from lewidi_plugin.store.projects import ProjectState
from lewidi_plugin.studio.records import LiveTask
from lewidi_plugin.studio.tabs import CONTESTED, OVERRULED, Lists
from lewidi_plugin.studio.task_data import column_prefixes, our_columns, with_columns
from lewidi_plugin.studio.task_meta import has_room, needs_writing, with_results


class Wanted:
    """With no analyses, it is a project without any results."""

    def __init__(
        self, analyses: Sequence[Analysis], settings: Settings, state: ProjectState | None
    ) -> None:
        self._analyses, self._settings = analyses, settings
        self._owns_columns = settings.columns or bool(state and state.wrote_columns)
        #: For finished tasks only.
        self.results: dict[int, dict[str, Any]] = defaultdict(dict)
        self.columns: dict[int, dict[str, str | float]] = defaultdict(dict)
        prefixes = column_prefixes([analysis.votes.name for analysis in analyses])
        for analysis, prefix in zip(analyses, prefixes, strict=True):
            for task, result in task_results(analysis, settings):
                self.results[task][analysis.votes.name] = result
                for part, value in task_columns(result).items() if settings.columns else ():
                    self.columns[task][prefix + part] = value
        self._entropy = {
            t: max(r["entropy"] for r in own.values()) for t, own in self.results.items()
        }

    def due(self, tasks: Mapping[int, LiveTask]) -> list[int]:
        """The tasks to write. Results that must go come first, then the most contested tasks."""
        due = (
            id_
            for id_, task in tasks.items()
            if needs_writing(task.meta, self.results.get(id_, {})) or self._columns_differ(task)
        )
        return sorted(due, key=lambda task: (-self._entropy.get(task, 2), task))

    def changes(self, task: LiveTask) -> dict[str, object]:
        fields: dict[str, object] = {}
        if has_room(task.meta):
            fields["meta"] = with_results(task.meta, self.results.get(task.id, {}))
        if self._columns_differ(task):
            fields["data"] = with_columns(task.data, self.columns.get(task.id, {}))
        return fields

    def tabs(self) -> Lists:
        order = sorted(self._entropy, key=lambda task: (-self._entropy[task], task))
        contested = [task for task in order if self._entropy[task]]
        if not self._settings.overruled_tab:
            return {CONTESTED: contested, OVERRULED: None}
        lost = {
            int(analysis.votes.items[item])
            for analysis in self._analyses
            for item in np.flatnonzero(self._overruled(analysis))
        }
        return {CONTESTED: contested, OVERRULED: [task for task in order if task in lost]}

    def number_columns(self) -> set[str]:
        return {
            k for own in self.columns.values() for k, v in own.items() if not isinstance(v, str)
        }

    def _columns_differ(self, task: LiveTask) -> bool:
        return self._owns_columns and our_columns(task.data) != self.columns.get(task.id, {})

    def _overruled(self, analysis: Analysis) -> Mask:
        masks = [analysis.overruled(group, MAJORITY_SCHEME) for group in analysis.groups]
        return np.asarray(np.any(masks, axis=0) & analysis.finished(self._settings.min_votes))
