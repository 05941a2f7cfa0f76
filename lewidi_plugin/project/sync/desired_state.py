"""What a project should show, given its study."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.tabulation import COLUMN_DECIMALS
from lewidi_plugin.outputs.studio_results import TaskResult, agreement_summary, task_results
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.schemes import MAJORITY_SCHEME
from lewidi_plugin.studio.overlap import Overlap
from lewidi_plugin.studio.tabs import CONTESTED, OVERRULED
from lewidi_plugin.studio.task_data import (
    CONTENTION_COLUMN,
    ENTROPY_COLUMN,
    UNSETTLED_COLUMN,
    TaskColumns,
    column_prefixes,
)
from lewidi_plugin.studio.task_meta import CERTAINTY, Place, Results
from lewidi_plugin.study.study import Study

#: Tasks whose contention is equal to this many decimals go by their ids.
_CONTENTION_DECIMALS = 4


@dataclass(frozen=True)
class DesiredState:
    """As it is made without arguments, it is a project that shows no results."""

    #: By task and control. Only finished tasks have any.
    results: Mapping[int, Results] = field(default_factory=dict)
    columns: Mapping[int, TaskColumns] = field(default_factory=dict)
    #: The tasks with results, the most contested first.
    order: Sequence[int] = ()
    #: By title, the tasks of each tab, the most pressing first. None for one that is turned off.
    tabs: Mapping[str, Sequence[int] | None] = field(default_factory=dict)
    #: The ones of `columns` that say how contested a task is, and how much it needs a look.
    contention_column: str | None = None
    urgency_column: str | None = None
    #: The start of the summary in the project's description.
    agreement: str = ""
    #: By task that the adaptive rule opens again, its new overlap.
    overlaps: Mapping[int, Overlap] = field(default_factory=dict)
    #: Whether the pretrained model failed to load, so that the results lack its schemes.
    lacks_a_model: bool = False
    #: The controls whose results stay as they are, because new ones would be wrong.
    withheld: frozenset[str] = frozenset()
    #: Those that have results.
    controls: frozenset[str] = frozenset()

    @cached_property
    def column_names(self) -> frozenset[str]:
        return frozenset(name for columns in self.columns.values() for name in columns)

    @cached_property
    def number_columns(self) -> set[str]:
        return {
            name
            for columns in self.columns.values()
            for name, value in columns.items()
            if not isinstance(value, str)
        }


def desired_state(study: Study, overlaps: Mapping[int, Overlap] | None = None) -> DesiredState:
    settings = study.settings
    results, columns = _results_and_columns(study)
    contention = _contention(study.analyses, settings)
    order = sorted(results, key=lambda task: (-contention[task], task))
    desired = DesiredState(
        results=dict(results),
        columns=dict(columns),
        order=order,
        agreement=agreement_summary(study),
        overlaps=overlaps or {},
        lacks_a_model=study.lacks_a_model,
        withheld=frozenset(study.withheld),
        controls=frozenset(study.controls),
    )
    # The tabs, and how contested a task is, depend on all controls.
    if desired.withheld:
        return desired

    unsettled = set(map(int, study.unsettled_items))
    by_urgency = sorted(order, key=lambda task: task not in unsettled)
    tabs: dict[str, list[int] | None] = {
        # Without a column to sort by, settled tasks would stand between the others.
        CONTESTED: [
            task
            for task in by_urgency
            if (contention[task] > 0 if settings.columns else task in unsettled)
        ],
        OVERRULED: None,
    }
    if settings.overruled_tab:
        overruled = _overruled_tasks(study.analyses, settings)
        tabs[OVERRULED] = [task for task in by_urgency if task in overruled]
    if not settings.columns:
        return replace(desired, tabs=tabs)

    contention_column = _contention_column(study)
    has_rulings = settings.adjudicators or study.answers.rulings
    urgency_column = UNSETTLED_COLUMN if has_rulings else contention_column
    for task in results:
        # However slight a disagreement is, it is above zero.
        shown = max(round(contention[task], COLUMN_DECIMALS), 10**-COLUMN_DECIMALS)
        if contention_column == CONTENTION_COLUMN:
            columns[task][CONTENTION_COLUMN] = shown if contention[task] else 0.0
        if urgency_column == UNSETTLED_COLUMN:
            columns[task][UNSETTLED_COLUMN] = shown if task in unsettled else 0.0
    return replace(
        desired, tabs=tabs, contention_column=contention_column, urgency_column=urgency_column
    )


def _results_and_columns(
    study: Study,
) -> tuple[dict[int, dict[Place, TaskResult]], dict[int, dict[str, str | float]]]:
    results: dict[int, dict[Place, TaskResult]] = defaultdict(dict)
    columns: dict[int, dict[str, str | float]] = defaultdict(dict)
    questions = study.answers.questions
    for name, control in study.controls.items():
        of_its_kind = [one for one in study.chosen if questions[one].kind == control.kind.name]
        prefix, place = column_prefixes(of_its_kind)[name], Place(control.kind.key, name)
        for task, result in task_results(control).items():
            results[task][place] = result
            if study.settings.columns:
                for column, value in control.kind.tabulation.task_columns(result).items():
                    columns[task][prefix + column] = value
                if CERTAINTY in result:
                    columns[task][prefix + CERTAINTY] = round(result[CERTAINTY], COLUMN_DECIMALS)
    return results, columns


def _contention(analyses: Sequence[Analysis], settings: Settings) -> dict[int, float]:
    """For each finished task, that of its most contested control."""
    highest: dict[int, float] = defaultdict(float)
    for analysis in analyses:
        own = analysis.contention.tolist()
        for item in np.flatnonzero(analysis.finished(settings.min_votes)).tolist():
            task = int(analysis.votes.items[item])
            highest[task] = max(highest[task], round(own[item], _CONTENTION_DECIMALS))
    return highest


def _contention_column(study: Study) -> str:
    first, *others = study.controls.values()
    is_entropy = not others and first.kind.tabulation(first.analysis).contention_is_entropy
    return ENTROPY_COLUMN if is_entropy else CONTENTION_COLUMN


def _overruled_tasks(analyses: Sequence[Analysis], settings: Settings) -> set[int]:
    """The finished tasks where the majority overrules a group."""
    tasks: set[int] = set()
    for analysis in analyses:
        finished = analysis.finished(settings.min_votes)
        for group in analysis.groups:
            items = np.flatnonzero(analysis.overruled(group, MAJORITY_SCHEME) & finished)
            tasks.update(int(analysis.votes.items[item]) for item in items)
    return tasks
