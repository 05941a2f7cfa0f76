"""`lewidi.json`, which says how to read an exported folder back."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from lewidi_plugin.data.labels import Scale
from lewidi_plugin.errors import InputError

MANIFEST = "lewidi.json"

#: Columns that are read back as data fields, under the names that `control_field` gives.
PRETRAINED_COLUMN = "pretrained_label"
CHECK_COLUMN = "check_answer"
#: For each vote, whether it set the right answer. Its author is not tested on it.
CHECK_AUTHOR_COLUMN = "wrote_check_answer"
#: For a span control, each vote's spans.
SPANS_COLUMN = "spans"
#: With adjudicators: each item's ruling, its author, and whether it is stale.
RULING_COLUMN = "ruling"
ADJUDICATOR_COLUMN = "ruled_by"
STALE_RULING_COLUMN = "ruling_is_stale"
#: The settings that the labels depend on. A manifest can set no others, such as a model to load.
EXPORTED_SETTINGS = {"groups", "weights", "ties", "exclude", "adjudicators", "repeats", "controls"}


class ExportedControl(BaseModel):
    labels: list[str]
    scale: Scale
    multiple: bool
    #: Whether some of the labels are there only for a ruling, so that no vote was chosen from them.
    has_ruled_labels: bool = False
    #: Split → its file.
    files: dict[str, str]


class ExportedSpans(BaseModel):
    labels: list[str]
    #: Split → its Parquet file.
    files: dict[str, str]


class Manifest(BaseModel):
    format: Literal[1] = 1
    seed: int
    controls: dict[str, ExportedControl]
    spans: dict[str, ExportedSpans] = {}
    settings: dict[str, Any]
    #: The data fields that were kept, by their column.
    fields: dict[str, str]
    #: Whether `settings` lacks groups, weights or a tie rule that decided the source's labels.
    withholds_groups: bool = False

    @property
    def names(self) -> list[str]:
        """Of all its controls."""
        return [*self.controls, *self.spans]


def control_field(column: str, control: str) -> str:
    return f"{column}:{control}"


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except FileNotFoundError:
        raise InputError("give files, or a folder from `lewidi export`.") from None
    except ValidationError:
        raise InputError(f"its {MANIFEST} is damaged, or from a newer lewidi.") from None
