"""A plan: which items should get another vote, and the chance that each had of being chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lewidi_plugin.errors import InputError


class Reason(StrEnum):
    #: It belongs to the part that is drawn at random, which shows what the chosen items do not.
    RANDOM = "random"
    HARD_TO_FORESEE = "hard_to_foresee"
    IN_DOUBT = "in_doubt"
    UNSETTLED = "unsettled"
    #: It is one of the texts that stand for all in a score.
    SAMPLE = "sample"
    #: Of items without votes: a model is unsure of it, or it is unlike those chosen before it.
    MODEL_UNSURE = "model_unsure"
    VARIETY = "variety"


class PlannedItem(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str
    reason: Reason
    chance: float = Field(gt=0, le=1)
    #: How many it had when the plan was made.
    votes: int = Field(0, ge=0, le=1_000_000)


class Sample(BaseModel):
    """How a plan of texts to score by was drawn."""

    model_config = ConfigDict(frozen=True)

    #: The fields whose cells have each got their part.
    by: list[str]
    #: The items that had votes before any sample. They stand for themselves alone.
    labelled_before: list[str] = []
    #: Whether the ids are those of Label Studio's tasks, and not the items' own.
    of_tasks: bool = False

    def renamed(self, items: Mapping[str, str], fields: Mapping[str, str]) -> "Sample":
        before = [items.get(one, one) for one in self.labelled_before]
        by = [fields.get(one, one) for one in self.by]
        return self.model_copy(update={"by": by, "labelled_before": before})


class NewItems(BaseModel):
    """Marks a plan that chose among the items without votes, and has them in the order to label."""

    model_config = ConfigDict(frozen=True)

    #: As in `Sample`.
    of_tasks: bool = False


class Plan(BaseModel):
    """As `lewidi plan -o` saves it, and as a project's plans are stored."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    control: str
    #: The group that is to vote, or None if anyone may.
    group: str | None = None
    #: The most votes on an item, if the plan is a step of the adaptive rule.
    adaptive: int | None = Field(None, ge=2, le=100)
    #: How many items it chose from.
    candidates: int = 0
    items: list[PlannedItem]
    sample: Sample | None = None
    new: NewItems | None = None

    @property
    def is_for_new_items(self) -> bool:
        return bool(self.sample or self.new)


def read_plan(path: Path) -> Plan:
    try:
        return Plan.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the plan {path}: {error.strerror}.") from None
    except (ValidationError, UnicodeError):
        raise InputError(
            f"{path} is no file from `lewidi plan -o`, or is from a newer lewidi."
        ) from None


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
