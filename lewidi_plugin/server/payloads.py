"""What Label Studio sends, as far as lewidi reads it. Addresses and tokens in it are ignored."""

import json
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from lewidi_plugin.errors import InputError
from lewidi_plugin.studio.records import Task

MAX_BODY_BYTES = 128_000_000

Payload = TypeVar("Payload", bound=BaseModel)


def _project_id(value: object) -> object:
    """A project comes as "3.1798185781", its id and its time of creation, or as an object."""
    if isinstance(value, dict):
        return value.get("id")
    return value.partition(".")[0] if isinstance(value, str) else value


Id = Annotated[int, Field(ge=0, lt=2**63)]
ProjectId = Annotated[Id, BeforeValidator(_project_id)]


class Setup(BaseModel):
    project: ProjectId
    label_config: str = Field(alias="schema")


class Predict(BaseModel):
    project: ProjectId
    label_config: str
    tasks: list[Any]


class Event(BaseModel):
    project: ProjectId


class _TaskToLabel(BaseModel):
    id: Id
    data: dict[str, Any]


def parse(payload: type[Payload], body: bytes) -> Payload:
    try:
        return payload.model_validate(json.loads(body))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the body"
        raise InputError(f"Correct the request: {where}: {problem['msg']}.") from None
    except (ValueError, RecursionError):
        raise InputError("Send the request's body as a JSON object.") from None


def readable_task(task: object) -> Task | None:
    """The task's id and data. Its annotations are never looked at."""
    try:
        return Task(**dict(_TaskToLabel.model_validate(task)))
    except ValidationError:
        return None
