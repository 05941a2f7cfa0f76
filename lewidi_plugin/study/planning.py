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
from lewidi_plugin.stats.planning.plans import NewItems, Plan, read_plan
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.scoring.sampling import draw_sample


@dataclass(frozen=True)
class PlanRequest:
    budget: int | None = None
    group: str | None = None
    adaptive: int | None = None
    seed: int = 0
    is_sample: bool = False
    is_for_new: bool = False

    def __post_init__(self) -> None:
        if self.is_sample and self.is_for_new:
            raise InputError("Give --sample to score by, or --new to train on, and not both.")
        if (self.is_sample or self.is_for_new) and (not self.budget or self.group or self.adaptive):
            flag = "--sample" if self.is_sample else "--new"
            raise InputError(f"Give {flag} a --budget, and neither --missing-group nor --adaptive.")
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
    if request.is_for_new:
        from lewidi_plugin.study.new_items import plan_new_items

        return plan_new_items(control, request.budget or 0, request.seed, available)
    votes = control.counted
    is_available = np.array([available is None or item in available for item in votes.items], bool)
    if request.adaptive:
        unvoted = control.answers.data.index.difference(list(votes.items), sort=False)
        without_votes = [item for item in unvoted if available is None or item in available]
        least = control.settings.min_votes
        return plan_adaptively(votes, request.adaptive, least, is_available, without_votes)
    if not len(votes):
        raise InputError(
            "There is no vote yet to plan from. Have some items labelled first, or add "
            "--new or --sample."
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
    drawn = plan.sample or plan.new
    if drawn and answers.has_server_ids and not drawn.of_tasks and "item" in answers.data:
        plan = _on_tasks(plan, answers)
    items = answers.data.index if drawn else answers.rows["item"]
    if plan.items and not items.isin([one.id for one in plan.items]).any():
        raise InputError(f"The source has none of the items of {path}. Give it its own plan.")
    if plan.group and not (settings.groups and plan.group in (*settings.groups, REST)):
        raise InputError(f"{path} is for the group {plan.group!r}. Name it with --group.")
    return plan


def _on_tasks(plan: Plan, answers: Answers) -> Plan:
    """It was drawn from a file, whose ids the tasks now have in their data."""
    task_of = {as_name(item): str(task) for task, item in answers.data["item"].items()}
    items = [
        one.model_copy(update={"id": task_of[one.id]}) for one in plan.items if one.id in task_of
    ]
    changed: dict[str, object] = {"items": items, "new": plan.new and NewItems(of_tasks=True)}
    if sample := plan.sample:
        before = [task_of[one] for one in sample.labelled_before if one in task_of]
        changed["sample"] = sample.model_copy(update={"labelled_before": before, "of_tasks": True})
    return plan.model_copy(update=changed) if items else plan
