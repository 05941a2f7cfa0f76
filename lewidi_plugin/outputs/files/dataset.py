"""A data set to publish: Parquet files for each control and split, a card and a manifest."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

from lewidi_plugin.data.answers import ASKED, LABEL, Answers, Question
from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.labels import Scale, as_answer
from lewidi_plugin.data.names import as_name
from lewidi_plugin.errors import InputError, first_line
from lewidi_plugin.models.text.vectors import text_keys
from lewidi_plugin.outputs.files.label_table import check_kept
from lewidi_plugin.readers.formats.records import read_arrow
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.results import Analysis

MANIFEST = "lewidi.json"
SPLITS = ("train", "validation", "test")

#: Columns that are read back as the data fields `COLUMN:CONTROL`.
PRETRAINED_LABEL, _CHECK = "pretrained_label", "check_answer"
#: The settings that the labels depend on. A manifest can set no others, such as a model to load.
EXPORTED_SETTINGS = {"groups", "weights", "ties", "exclude", "repeats", "controls"}
_OWN_SETTINGS = {"anchor", "threshold", "positive"}


class Part(BaseModel):
    """One control."""

    labels: list[str]
    scale: Scale
    multiple: bool
    #: Split → its file.
    files: dict[str, str]


class Manifest(BaseModel):
    format: Literal[1] = 1
    seed: int
    controls: dict[str, Part]
    settings: dict[str, Any]
    #: The data fields that were kept, by their column.
    fields: dict[str, str]


def split_items(analyses: Sequence[Analysis], sizes: Sequence[float], seed: int) -> dict[str, str]:
    """Item → split. Different texts are shuffled and cut by `sizes`, and copies go together."""
    keys: dict[str, str] = {}
    for votes in reversed([analysis.votes for analysis in analyses]):
        for item, text, key in zip(votes.items, votes.text, text_keys(votes.text), strict=True):
            keys[item] = key if text.strip() else keys.get(item, item)
    order = sorted(
        set(keys.values()), key=lambda k: hashlib.sha256(f"{seed} {k!a}".encode()).digest()
    )
    ends = np.rint(np.cumsum(sizes) / sum(sizes) * len(order))
    split_of = dict(zip(order, np.searchsorted(ends, np.arange(len(order)), "right"), strict=True))
    return {item: SPLITS[split_of[key]] for item, key in keys.items()}


def write_dataset(
    folder: Path,
    analyses: Mapping[Analysis, Sequence[str]],
    settings: Settings,
    split_of: Mapping[str, str],
    seed: int,
    keep: Sequence[str],
) -> Manifest:
    """`analyses` has the schemes to write for each."""
    parts, own_settings, fields = {}, {}, {f"data_{name}": name for name in keep}
    for number, (analysis, schemes) in enumerate(analyses.items(), start=1):
        votes, table = analysis.votes, _table(analysis, schemes, settings, fields)
        # A control's name can be anything, and a folder's cannot.
        name = re.sub(r"[^A-Za-z]+", "", votes.name)[:40].lower()
        place = "data" if len(analyses) == 1 else f"data/{number}-{name or 'control'}"
        (folder / place).mkdir(parents=True)
        splits = np.array([split_of[item] for item in votes.items])
        files = {split: f"{place}/{split}.parquet" for split in SPLITS if split in splits}
        for split, file in files.items():
            pq.write_table(table.filter(splits == split), folder / file)
        multiple = votes.label_set.is_multiple
        parts[votes.name] = Part(
            labels=list(analysis.labels), scale=votes.scale, multiple=multiple, files=files
        )
        own = settings.for_control(votes.name).model_dump(include=_OWN_SETTINGS)
        checks = f"{_CHECK}:{votes.name}" if _CHECK in table.column_names else None
        own_settings[votes.name] = own | {"checks": checks}
    kept = settings.model_dump(include=EXPORTED_SETTINGS) | {"controls": own_settings}
    manifest = Manifest(seed=seed, controls=parts, settings=kept, fields=fields)
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
    return manifest


def _table(
    analysis: Analysis, schemes: Sequence[str], settings: Settings, fields: Mapping[str, str]
) -> pa.Table:
    votes = analysis.votes
    check_kept(fields.values(), votes.data)
    label_type = pa.string() if votes.label_set.options is None else pa.list_(pa.string())
    given = [
        [option for option in analysis.labels if option in value]
        if isinstance(value, frozenset)
        else name
        for name, value in zip(votes.labels, votes.label_set.values, strict=True)
    ]
    starts = votes.starts.astype(np.int32)

    def per_item(values: Sequence[object], codes: Any, kind: pa.DataType) -> pa.Array:
        return pa.ListArray.from_arrays(starts, pa.array([values[n] for n in codes], kind))

    columns = {
        "item": pa.array(votes.items, pa.string()),
        "text": pa.array([text.encode(errors="replace") for text in votes.text], pa.string()),
        "annotators": per_item((*votes.annotators, None), votes.annotator, pa.string()),
        "labels": per_item(given, votes.label, label_type),
    }
    if analysis.groups:
        groups = [*(person.group for person in analysis.annotators.values()), None]
        columns["groups"] = per_item(groups, votes.annotator, pa.string())
    for name in schemes:
        scheme = analysis.schemes[name]
        columns[f"soft_{name}"] = pa.array(scheme.soft.tolist(), pa.list_(pa.float64()))
        columns[f"hard_{name}"] = pa.array(map(analysis.hard_label, scheme.hard), label_type)
        columns[f"tied_{name}"] = pa.array(scheme.tied)
    columns["entropy"] = pa.array(analysis.entropy)
    columns["finished"] = pa.array(analysis.finished(settings.min_votes))
    for column, codes in ((_CHECK, votes.check), (PRETRAINED_LABEL, votes.pretrained)):
        if codes is not None and (codes != MISSING).any():
            columns[column] = pa.array([[*given, None][code] for code in codes], label_type)
    for column, name in fields.items():
        columns[column] = pa.array(map(_field, votes.data[name]), pa.string())
    return pa.table(columns)


def _field(value: object) -> bytes | None:
    if value is None or value != value:
        return None
    text = (
        json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else as_name(value)
    )
    return text.encode(errors="replace")


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except FileNotFoundError:
        raise InputError("give files, or a folder from `lewidi export`.") from None
    except ValidationError:
        raise InputError(f"its {MANIFEST} is damaged, or from a newer lewidi.") from None


def dataset_answers(source: str, folder: Path) -> Answers:
    manifest, rows, data, texts = read_manifest(folder), [], [], {}
    try:
        for name, part in manifest.controls.items():
            table = pd.concat(_split(folder, *file) for file in part.files.items())
            votes = table[["item", "annotators", "labels"]].explode(["annotators", "labels"])
            given = pd.Series(map(as_answer, votes.pop("labels")), votes.index, object)
            asked = {ASKED + other: other == name for other in manifest.controls}
            own = votes.rename(columns={"annotators": "annotator"})
            rows.append(own.assign(**{LABEL + name: given}, **asked))
            table = table.set_index(table["item"].astype("str"))
            texts[name] = table["text"]
            fields = {column: f"{column}:{name}" for column in (_CHECK, PRETRAINED_LABEL)}
            fields |= manifest.fields | (
                {} if "split" in manifest.fields.values() else {"split": "split"}
            )
            data.append(table.filter(items=list(fields), axis=1).rename(columns=fields))
        every = pd.concat(data).groupby(level=0).first()
    except (KeyError, TypeError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"its files do not fit its {MANIFEST} ({first_line(error)}).") from None
    questions = {
        name: Question(name, tuple(part.labels), part.scale, part.multiple)
        for name, part in manifest.controls.items()
    }
    together = pd.concat(rows, ignore_index=True)
    return Answers(source, questions, together, every, pd.DataFrame(texts).reindex(every.index))


def _split(folder: Path, split: str, file: str) -> pd.DataFrame:
    if not (path := (folder / file).resolve()).is_relative_to(folder.resolve()):
        raise InputError(f"its {MANIFEST} names a file outside the folder.")
    return pd.DataFrame(read_arrow(path).to_pydict(), dtype=object).assign(split=split)
