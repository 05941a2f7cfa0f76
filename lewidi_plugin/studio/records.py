"""The parts of Label Studio's objects that lewidi reads, checked once as they come in."""

import html
import re
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from lewidi_plugin.environment import without_login

Entry = TypeVar("Entry")

#: A number that fits the id columns of a database.
DatabaseId = Annotated[int, Field(ge=0, lt=2**63)]

# Label Studio writes null for many empty things.
Text = Annotated[str, BeforeValidator(lambda value: value or "")]
Switch = Annotated[bool, BeforeValidator(lambda value: value or False)]
Several = Annotated[list[Entry], BeforeValidator(lambda value: value or [])]
Fields = Annotated[dict[str, Any], BeforeValidator(lambda value: value or {})]


def _objects(value: object) -> list[object]:
    """The API stores any JSON as a result. What is no object answers nothing."""
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def _all_if_unset(percentage: object) -> object:
    return 100 if percentage is None else percentage


class Record(BaseModel):
    model_config = ConfigDict(from_attributes=True, coerce_numbers_to_str=True)


class Drafted(Record):
    id: int
    drafts: Several[Any] = []


class StoredPrediction(Record):
    id: int = 0
    model_version: Text = ""
    result: Annotated[list[dict[str, Any]], BeforeValidator(_objects)] = []


PredictionsByTask = dict[int, list[StoredPrediction]]


class Predicted(Record):
    id: int
    predictions: Several[StoredPrediction] = []


class AnnotationId(Record):
    id: DatabaseId


class TaskToLabel(Record):
    """What pre-labelling knows of a task. It never sees an answer."""

    id: DatabaseId
    data: dict[str, Any]
    annotations: Several[AnnotationId] = []
    predictions: Several[StoredPrediction] = []
    is_labeled: Switch = False

    @property
    def last_annotation(self) -> int:
        return max((annotation.id for annotation in self.annotations), default=0)


class Page(Record):
    tasks: list[Any]
    total: int


class ListedProject(Record):
    id: int
    title: Text
    task_number: int | None


class Project(Record):
    id: int
    title: Text
    description: Text
    label_config: Text
    created_at: datetime
    maximum_annotations: int
    model_version: Text
    show_collab_predictions: bool
    skip_queue: Text
    task_number: int | None
    finished_task_number: int | None
    total_annotations_number: int | None
    skipped_annotations_number: int | None
    #: The instructions for annotators, as HTML. Copies stored by earlier releases lack them.
    expert_instruction: Text = ""
    overlap_cohort_percentage: Annotated[int, BeforeValidator(_all_if_unset)] = 100

    @property
    def guidelines(self) -> str:
        """The instructions as plain text, with a line for each paragraph."""
        in_lines = re.sub(r"</?(p|br|li|div|tr|h\d)\b[^<>]*>", "\n", self.expert_instruction)
        lines = html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", "", in_lines)).splitlines()
        return "\n".join(line.strip() for line in lines if line.strip())

    @property
    def identity(self) -> str:
        """Tells it from another project of the same id, as on a server that was set up anew."""
        return str(int(self.created_at.timestamp()))

    @property
    def has_cohort(self) -> bool:
        """Whether Label Studio gives the overlap to only a part of the tasks."""
        return self.overlap_cohort_percentage < 100 and self.maximum_annotations > 1

    @property
    def skips_count(self) -> bool:
        return self.skip_queue == "IGNORE_SKIPPED"


class User(Record):
    id: int
    email: Text


class Backend(Record):
    id: int
    url: str
    title: Text
    model_version: Text
    state: Text

    @property
    def is_connected(self) -> bool:
        return self.state == "CO"

    @property
    def address(self) -> str:
        """Without any password in it."""
        return without_login(self.url)


class Webhook(Record):
    id: int
    url: str
    headers: Fields
    is_active: bool
    send_payload: bool = True
    send_for_all_actions: bool = True


class View(Record):
    id: int
    data: Fields
