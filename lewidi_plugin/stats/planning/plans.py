"""A plan: which items should get another vote, and the chance that each had of being chosen."""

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


class PlannedItem(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str
    reason: Reason
    chance: float = Field(gt=0, le=1)
    #: How many it had when the plan was made.
    votes: int = Field(0, ge=0, le=1_000_000)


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


def read_plan(path: Path) -> Plan:
    try:
        return Plan.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the plan {path}: {error.strerror}.") from None
    except (ValidationError, UnicodeError):
        raise InputError(
            f"{path} is no file from `lewidi plan -o`, or is from a newer lewidi."
        ) from None
