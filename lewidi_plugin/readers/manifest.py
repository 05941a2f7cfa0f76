"""`lewidi.json`, which says how to read an exported folder back."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from lewidi_plugin.data.labels import Scale
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.kinds import all_kinds
from lewidi_plugin.kinds.kind import Kind

MANIFEST = "lewidi.json"

#: For each vote, whether it set the right answer. Its author is not tested on it.
CHECK_AUTHOR_COLUMN = "wrote_check_answer"
#: With adjudicators: the author of each item's ruling, and whether it is stale.
ADJUDICATOR_COLUMN = "ruled_by"
STALE_RULING_COLUMN = "ruling_is_stale"
#: The settings that the labels depend on. A manifest can set no others, such as a model to load.
EXPORTED_SETTINGS = {"groups", "weights", "ties", "exclude", "adjudicators", "repeats", "controls"}


class ExportedControl(BaseModel):
    labels: list[str]
    scale: Scale = "nominal"
    multiple: bool | None = None
    #: Whether some of the labels are there only for a ruling, so that no vote was chosen from them.
    has_ruled_labels: bool = False
    #: Split → its Parquet file.
    files: dict[str, str]


class Manifest(BaseModel):
    """Its further keys are those of the kinds of answer, each with its controls by name."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, dict[str, ExportedControl]]

    format: Literal[1] = 1
    seed: int
    settings: dict[str, Any]
    #: The data fields that were kept, by their column.
    fields: dict[str, str]
    #: Whether `settings` lacks groups, weights or a tie rule that decided the source's labels.
    withholds_groups: bool = False

    @property
    def parts(self) -> dict[str, tuple[Kind, ExportedControl]]:
        """By control."""
        kind_of = {kind.key: kind for kind in all_kinds()}
        if unknown := [
            key for key, own in self.__pydantic_extra__.items() if own and key not in kind_of
        ]:
            raise InputError(f"it holds {listing(unknown)}, which only a newer lewidi reads.")
        return {
            name: (kind_of[key], control)
            for key, controls in self.__pydantic_extra__.items()
            for name, control in controls.items()
        }


def control_field(column: str, control: str) -> str:
    return f"{column}:{control}"


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except FileNotFoundError:
        raise InputError("give files, or a folder from `lewidi export`.") from None
    except ValidationError:
        raise InputError(f"its {MANIFEST} is damaged, or from a newer lewidi.") from None
