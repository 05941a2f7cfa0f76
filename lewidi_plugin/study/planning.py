"""From what the user asks for to a plan, and from a plan's file to the votes that it was for."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lewidi_plugin.data.annotators import REST
from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.names import as_name
from lewidi_plugin.errors import InputError
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.planning.planners import plan_adaptively, plan_for_anyone, plan_for_group
from lewidi_plugin.stats.planning.plans import Plan, Sample, read_plan
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.scoring.sampling import draw_sample


@dataclass(frozen=True)
class PlanRequest:
    budget: int | None = None
    group: str | None = None
    adaptive: int | None = None
    seed: int = 0
    is_sample: bool = False

    def __post_init__(self) -> None:
        if self.is_sample and (not self.budget or self.group or self.adaptive):
            raise InputError(
                "Give --sample a --budget, and neither --missing-group nor --adaptive."
            )
        if bool(self.budget) == bool(self.adaptive) or (self.adaptive and self.group):
            raise InputError(
                "Say what to plan: --budget N --missing-group NAME, --budget N, or --adaptive N."
            )
        if (self.budget or 1) < 1 or not 2 <= (self.adaptive or 2) <= 100:
            raise InputError("Give --budget a number above 0, or --adaptive one from 2 to 100.")


def make_plan(
    control: ControlStudy, request: PlanRequest, available: Container[str] | None = None
) -> Plan:
    """`available` are the items that someone is left to label, if that is known."""
    if request.is_sample:
        return draw_sample(control, request.budget or 0, request.seed)
    votes = control.counted
    is_available = np.array([available is None or item in available for item in votes.items], bool)
    if request.adaptive:
        unvoted = control.answers.data.index.difference(list(votes.items), sort=False)
        without_votes = [item for item in unvoted if available is None or item in available]
        least = control.settings.min_votes
        return plan_adaptively(votes, request.adaptive, least, is_available, without_votes)
    if not len(votes):
        raise InputError(
            "There is no vote yet to plan from. Have some items labelled first, or add --sample."
        )
    assert request.budget is not None
    if request.group:
        return plan_for_group(
            votes, request.group, request.budget, is_available, control.from_text, request.seed
        )
    return plan_for_anyone(votes, request.budget, is_available & votes.closed, request.seed)


def plan_for_source(given: Path | Plan, answers: Answers, settings: Settings) -> Plan:
    """Refuses the plan of other votes, whose estimates would be wrong and look right."""
    plan, path = (read_plan(given), given) if isinstance(given, Path) else (given, "a plan")
    if (
        plan.sample
        and answers.has_server_ids
        and not plan.sample.of_tasks
        and "item" in answers.data
    ):
        plan = _on_tasks(plan, plan.sample, answers)
    items = answers.data.index if plan.sample else answers.rows["item"]
    if plan.items and not items.isin([one.id for one in plan.items]).any():
        raise InputError(f"The source has none of the items of {path}. Give it its own plan.")
    if plan.group and not (settings.groups and plan.group in (*settings.groups, REST)):
        raise InputError(f"{path} is for the group {plan.group!r}. Name it with --group.")
    return plan


def _on_tasks(plan: Plan, sample: Sample, answers: Answers) -> Plan:
    """It was drawn from a file, whose ids the tasks now have in their data."""
    task_of = {as_name(item): str(task) for task, item in answers.data["item"].items()}
    items = [
        one.model_copy(update={"id": task_of[one.id]}) for one in plan.items if one.id in task_of
    ]
    before = [task_of[one] for one in sample.labelled_before if one in task_of]
    sample = sample.model_copy(update={"labelled_before": before, "of_tasks": True})
    return plan.model_copy(update={"items": items, "sample": sample}) if items else plan
