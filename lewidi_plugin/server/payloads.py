"""What Label Studio sends, as far as lewidi reads it. Addresses and tokens in it are ignored."""

import json
import re
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from lewidi_plugin.data.limits import check_nesting, too_deep
from lewidi_plugin.errors import InputError
from lewidi_plugin.studio.records import DatabaseId, TaskToLabel

MAX_BODY_BYTES = 128_000_000
TOO_LARGE = f"Send at most {MAX_BODY_BYTES // 10**6} MB: fewer tasks at a time."

Payload = TypeVar("Payload", bound=BaseModel)


def _project_id(value: object) -> object:
    """A project comes as "3.1798185781", its id and its time of creation, or as an object."""
    if isinstance(value, dict):
        return value.get("id")
    return value.partition(".")[0] if isinstance(value, str) else value


ProjectReference = Annotated[DatabaseId, BeforeValidator(_project_id)]


class Call(BaseModel):
    project: ProjectReference
    created: int | None = None
    label_config: str

    @model_validator(mode="before")
    @classmethod
    def _with_creation(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        stamp = re.fullmatch(r"\d+\.([0-9]{1,11})", str(body.get("project")))
        return body | {"created": stamp[1] if stamp else None}


class Setup(Call):
    label_config: str = Field(alias="schema")


class Predict(Call):
    tasks: list[Any]


class Event(BaseModel):
    project: ProjectReference


class BareEvent(BaseModel):
    """Of a webhook whose secret names the project."""

    project: ProjectReference | None = None


def parse_payload(payload: type[Payload], body: bytes) -> Payload:
    try:
        document = json.loads(body)
        check_nesting(document, "The request")
        return payload.model_validate(document)
    except InputError:
        raise
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the body"
        raise InputError(f"Correct the request: {where}: {problem['msg']}.") from None
    except RecursionError:
        raise too_deep("The request") from None
    except ValueError:
        raise InputError("Send the request's body as a JSON object.") from None


def readable_task(task: object) -> TaskToLabel | None:
    try:
        return TaskToLabel.model_validate(task)
    except ValidationError:
        return None
