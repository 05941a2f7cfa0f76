"""Who is who in a model file. The key stays on the computer that trained it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from lewidi_plugin.errors import InputError
from lewidi_plugin.models.prediction import Prediction

_FOLDER = "model-keys"
_OWNER_ONLY = 0o700


@dataclass(frozen=True)
class NameKey:
    """Both mappings are from pseudonyms to names."""

    people: Mapping[str, str] = field(default_factory=dict)
    groups: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, data_folder: Path, version: str) -> Self:
        """An empty one, if the model was not trained here."""
        try:
            return cls(**json.loads(_path(data_folder, version).read_bytes()))
        except (OSError, TypeError, ValueError):
            return cls()

    def save(self, data_folder: Path, version: str) -> None:
        path = _path(data_folder, version)
        # An exported folder gives the same model again, and knows no names.
        if path.exists() and set(self.people) == set(self.people.values()):
            return
        try:
            path.parent.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
            path.write_text(json.dumps(asdict(self)), encoding="utf-8")
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {error.strerror}. Set LEWIDI_DATA_DIR."
            ) from None

    def named(self, prediction: Prediction) -> Prediction:
        members = {self.people.get(name, name): own for name, own in prediction.members.items()}
        groups = {self.groups.get(name, name): own for name, own in prediction.groups.items()}
        in_order = [name for name in self.people.values() if name in members]
        members = {name: members[name] for name in (*in_order, *members)}
        return replace(prediction, members=members, groups=groups)


def _path(data_folder: Path, version: str) -> Path:
    # A model from elsewhere can give any version, such as a path.
    name = hashlib.sha256(version.encode(errors="replace")).hexdigest()[:32]
    return data_folder.expanduser() / _FOLDER / f"{name}.json"
