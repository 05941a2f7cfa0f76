"""A folder that `lewidi export` wrote."""

from pathlib import Path
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import ASKED, LABEL, Answers
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.rulings import STALE_COLUMN
from lewidi_plugin.errors import Caution, InputError, first_line, listing
from lewidi_plugin.kinds.kind import Kind
from lewidi_plugin.kinds.tabulation import CHECK_COLUMN, PRETRAINED_COLUMN, RULING_COLUMN
from lewidi_plugin.readers.benchmark import ITEMS, is_benchmark, read_benchmark
from lewidi_plugin.readers.formats.records import read_arrow
from lewidi_plugin.readers.manifest import (
    ADJUDICATOR_COLUMN,
    CHECK_AUTHOR_COLUMN,
    MANIFEST,
    STALE_RULING_COLUMN,
    ExportedControl,
    Manifest,
    control_field,
    read_manifest,
)
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.settings import GROUND_TRUTH
from lewidi_plugin.stats.aggregation.withholding import withholding_caution


def recognises(file: SourceFile) -> bool:
    return file.path.is_dir()


def read(file: SourceFile) -> Answers:
    manifest = read_manifest(file.path)
    rows, data, texts = [], [], {}
    try:
        for name, (kind, control) in manifest.parts.items():
            table = pd.concat(_split(file.path, *entry) for entry in control.files.items())
            rows.append(_vote_rows(table, name, kind, manifest))
            table = table.set_index(table["item"].astype("str"))
            texts[name] = table["text"]
            data.append(_data_fields(table, name, manifest))
        if is_benchmark(file.path):
            items = _split(file.path, "", ITEMS).drop(columns="split")
            data.append(items.set_index(items.pop("item").astype("str")))
            name = read_benchmark(file.path).control
            texts[name] = texts[name].combine_first(data[-1]["text"])
        all_data = pd.concat(data).groupby(level=0).first()
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"its files do not fit its {MANIFEST} ({first_line(error)}).") from None
    return Answers(
        file.name,
        questions={name: _question(name, *part) for name, part in manifest.parts.items()},
        rows=pd.concat(rows, ignore_index=True),
        data=all_data,
        texts=pd.DataFrame(texts).reindex(all_data.index),
        aliases={name: name for name in manifest.settings.get("adjudicators", ())},
        cautions=_cautions(manifest),
        marks_check_authors=True,
        reading=f"a folder from `lewidi export`, with the controls {listing(manifest.parts)}",
    )


def _cautions(manifest: Manifest) -> tuple[Caution, ...]:
    if not manifest.withholds_groups:
        return ()
    remedy = "Any that were published stand in the folder's own columns."
    return (withholding_caution(bool(manifest.settings.get("groups")), remedy),)


def _question(name: str, kind: Kind, control: ExportedControl) -> Question:
    labels = None if control.has_ruled_labels else tuple(control.labels)
    return Question(name, labels, control.scale, control.multiple, kind=kind.name)


def _split(folder: Path, split: str, file: str) -> pd.DataFrame:
    path = (folder / file).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise InputError(f"its {MANIFEST} names a file outside the folder.")
    return pd.DataFrame(read_arrow(path).to_pydict(), dtype=object).assign(split=split)


def _vote_rows(table: pd.DataFrame, control: str, kind: Kind, manifest: Manifest) -> pd.DataFrame:
    def answers(rows: pd.DataFrame, column: str) -> "pd.Series[Any]":
        return pd.Series(map(kind.read, rows[column], rows["text"]), rows.index, object)

    given = kind.tabulation.votes_column
    votes = table[["item", "text", "annotators", given]].explode(["annotators", given])
    rows = votes[["item", "annotators"]].rename(columns={"annotators": "annotator"})
    rows[LABEL + control] = answers(votes, given)
    if CHECK_AUTHOR_COLUMN in table:
        rows[GROUND_TRUTH] = table[CHECK_AUTHOR_COLUMN].explode().to_numpy()
    if RULING_COLUMN in table:
        ruled = table[table[RULING_COLUMN].notna()]
        rulings = {
            "item": ruled["item"].tolist(),
            "annotator": ruled[ADJUDICATOR_COLUMN].tolist(),
            LABEL + control: answers(ruled, RULING_COLUMN).tolist(),
            STALE_COLUMN: ruled[STALE_RULING_COLUMN].tolist(),
        }
        rows = pd.concat([rows, pd.DataFrame(rulings, dtype=object)])
    return rows.assign(**{ASKED + name: name == control for name in manifest.parts})


def _data_fields(table: pd.DataFrame, control: str, manifest: Manifest) -> pd.DataFrame:
    field_of = {
        column: control_field(column, control) for column in (CHECK_COLUMN, PRETRAINED_COLUMN)
    }
    field_of |= manifest.fields
    # A field of the user's own that is called "split" comes before ours.
    if "split" not in manifest.fields.values():
        field_of["split"] = "split"
    return table.filter(items=list(field_of), axis=1).rename(columns=field_of)
