"""Who is who in a model file. The key stays on the computer that trained it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from lewidi_plugin.errors import InputError
from lewidi_plugin.models.prediction import Prediction

_FOLDER = "model-keys"
_OWNER_ONLY = 0o700


def save_key(
    data_folder: Path, version: str, people: Mapping[str, str], groups: Mapping[str, str]
) -> None:
    """Both mappings are from pseudonyms to names."""
    path = _path(data_folder, version)
    # An exported folder gives the same model again, and knows no names.
    if path.exists() and set(people) == set(people.values()):
        return
    try:
        path.parent.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
        path.write_text(json.dumps({"people": people, "groups": groups}), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Set LEWIDI_DATA_DIR.") from None


def with_names(prediction: Prediction, data_folder: Path, version: str) -> Prediction:
    """Under the real names if the model was trained here, and otherwise as it is."""
    try:
        key = json.loads(_path(data_folder, version).read_bytes())
    except (OSError, ValueError):
        return prediction
    members = {key["people"].get(name, name): own for name, own in prediction.members.items()}
    groups = {key["groups"].get(name, name): own for name, own in prediction.groups.items()}
    in_order = [name for name in key["people"].values() if name in members]
    members = {name: members[name] for name in (*in_order, *members)}
    return replace(prediction, members=members, groups=groups)


def _path(data_folder: Path, version: str) -> Path:
    # A model from elsewhere can give any version, such as a path.
    name = hashlib.sha256(version.encode(errors="replace")).hexdigest()[:32]
    return data_folder.expanduser() / _FOLDER / f"{name}.json"
