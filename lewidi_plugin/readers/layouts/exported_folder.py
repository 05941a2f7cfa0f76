"""A folder that `lewidi export` wrote."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from lewidi_plugin.data.answers import ASKED, LABEL, SPANS, Answers
from lewidi_plugin.data.labels import as_answer
from lewidi_plugin.data.markings import GivenSpan, Marking
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.rulings import STALE_COLUMN
from lewidi_plugin.errors import Caution, InputError, first_line, listing
from lewidi_plugin.readers.formats.records import read_arrow
from lewidi_plugin.readers.manifest import (
    ADJUDICATOR_COLUMN,
    CHECK_AUTHOR_COLUMN,
    CHECK_COLUMN,
    MANIFEST,
    PRETRAINED_COLUMN,
    RULING_COLUMN,
    SPANS_COLUMN,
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
        for name, control in manifest.controls.items():
            table = pd.concat(_split(file.path, *entry) for entry in control.files.items())
            rows.append(_vote_rows(table, name, manifest))
            table = table.set_index(table["item"].astype("str"))
            texts[name] = table["text"]
            data.append(_data_fields(table, name, manifest))
        for name, marked in manifest.spans.items():
            table = pd.concat(_split(file.path, *entry) for entry in marked.files.items())
            rows.append(_span_rows(table, name, manifest))
            data.append(_data_fields(table.set_index(table["item"].astype("str")), name, manifest))
        all_data = pd.concat(data).groupby(level=0).first()
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"its files do not fit its {MANIFEST} ({first_line(error)}).") from None
    return Answers(
        file.name,
        questions={name: _question(name, control) for name, control in manifest.controls.items()},
        span_questions={
            name: Question(name, tuple(own.labels)) for name, own in manifest.spans.items()
        },
        rows=pd.concat(rows, ignore_index=True),
        data=all_data,
        texts=pd.DataFrame(texts).reindex(all_data.index),
        aliases={name: name for name in manifest.settings.get("adjudicators", ())},
        cautions=_cautions(manifest),
        marks_check_authors=True,
        reading=f"a folder from `lewidi export`, with the controls {listing(manifest.names)}",
    )


def _cautions(manifest: Manifest) -> tuple[Caution, ...]:
    if not manifest.withholds_groups:
        return ()
    remedy = "Any that were published stand in the folder's own columns."
    return (withholding_caution(bool(manifest.settings.get("groups")), remedy),)


def _question(name: str, control: ExportedControl) -> Question:
    labels = None if control.has_ruled_labels else tuple(control.labels)
    return Question(name, labels, control.scale, control.multiple)


def _split(folder: Path, split: str, file: str) -> pd.DataFrame:
    path = (folder / file).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise InputError(f"its {MANIFEST} names a file outside the folder.")
    return pd.DataFrame(read_arrow(path).to_pydict(), dtype=object).assign(split=split)


def _vote_rows(table: pd.DataFrame, control: str, manifest: Manifest) -> pd.DataFrame:
    votes = table[["item", "annotators", "labels"]].explode(["annotators", "labels"])
    rows = votes[["item", "annotators"]].rename(columns={"annotators": "annotator"})
    rows[LABEL + control] = pd.Series(map(as_answer, votes["labels"]), votes.index, object)
    if CHECK_AUTHOR_COLUMN in table:
        rows[GROUND_TRUTH] = table[CHECK_AUTHOR_COLUMN].explode().to_numpy()
    if RULING_COLUMN in table:
        ruled = table[table[RULING_COLUMN].notna()]
        answers = {LABEL + control: list(map(as_answer, ruled[RULING_COLUMN]))}
        rows = pd.concat([rows, _ruling_rows(ruled, answers)])
    return _asked_only(rows, control, manifest)


def _span_rows(table: pd.DataFrame, control: str, manifest: Manifest) -> pd.DataFrame:
    def markings(rows: pd.DataFrame, column: str) -> list[Marking]:
        return [
            Marking.of(
                text, (GivenSpan(one["start"], one["end"], None, one["label"]) for one in own)
            )
            for text, own in zip(rows["text"], rows[column], strict=True)
        ]

    votes = table[["item", "text", "annotators", SPANS_COLUMN]].explode(
        ["annotators", SPANS_COLUMN]
    )
    rows = votes[["item", "annotators"]].rename(columns={"annotators": "annotator"})
    rows[SPANS + control] = pd.Series(markings(votes, SPANS_COLUMN), votes.index, object)
    if RULING_COLUMN in table:
        ruled = table[table[RULING_COLUMN].notna()]
        answers = {SPANS + control: markings(ruled, RULING_COLUMN)}
        rows = pd.concat([rows, _ruling_rows(ruled, answers)])
    return _asked_only(rows, control, manifest)


def _asked_only(rows: pd.DataFrame, control: str, manifest: Manifest) -> pd.DataFrame:
    return rows.assign(**{ASKED + name: name == control for name in manifest.names})


def _ruling_rows(ruled: pd.DataFrame, answers: Mapping[str, Sequence[object]]) -> pd.DataFrame:
    columns = {
        "item": ruled["item"].tolist(),
        "annotator": ruled[ADJUDICATOR_COLUMN].tolist(),
        **answers,
        STALE_COLUMN: ruled[STALE_RULING_COLUMN].tolist(),
    }
    return pd.DataFrame(columns, dtype=object)


def _data_fields(table: pd.DataFrame, control: str, manifest: Manifest) -> pd.DataFrame:
    field_of = {
        column: control_field(column, control) for column in (CHECK_COLUMN, PRETRAINED_COLUMN)
    }
    field_of |= manifest.fields
    # A field of the user's own that is called "split" comes before ours.
    if "split" not in manifest.fields.values():
        field_of["split"] = "split"
    return table.filter(items=list(field_of), axis=1).rename(columns=field_of)
