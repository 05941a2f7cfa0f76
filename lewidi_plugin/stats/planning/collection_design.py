"""How a control's votes were collected: by which plans, or by the adaptive rule."""

from collections.abc import Sequence
from dataclasses import dataclass

from lewidi_plugin.stats.planning.plans import Plan


@dataclass(frozen=True)
class CollectionDesign:
    #: The most votes on an item under the adaptive rule, if that was used.
    adaptive: int | None = None
    #: The oldest first.
    plans: Sequence[Plan] = ()

    def __bool__(self) -> bool:
        return bool(self.adaptive or self.plans)

    @property
    def most_votes(self) -> int:
        """0 without the adaptive rule."""
        return max([self.adaptive or 0, *(plan.adaptive or 0 for plan in self.plans)])

    @property
    def for_anyone(self) -> list[Plan]:
        return [plan for plan in self.plans if plan.group is None and plan.adaptive is None]

    @property
    def for_groups(self) -> list[Plan]:
        return [plan for plan in self.plans if plan.group is not None]

    def latest(self, groups: Sequence[str]) -> dict[str | None, Plan]:
        """The latest plan with a budget for each of these groups, and under None for anyone."""
        with_budget = (plan for plan in self.plans if plan.adaptive is None)
        return {plan.group: plan for plan in with_budget if plan.group in (None, *groups)}
