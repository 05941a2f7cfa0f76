"""Reads files of any supported format, and `read_votes` for Python callers."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.counting import warn_of_repeats
from lewidi_plugin.data.labels import Scale, declared_labels
from lewidi_plugin.data.votes import Repeats, Votes
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.outputs.files.dataset import EXPORTED_SETTINGS, dataset_answers, read_manifest
from lewidi_plugin.readers.formats.delimited import read_delimited
from lewidi_plugin.readers.formats.records import (
    decode_json,
    read_json_lines,
    read_parquet,
    records_table,
)
from lewidi_plugin.readers.layouts.flat_export import flat_answers, is_flat_export
from lewidi_plugin.readers.layouts.json_export import export_answers, is_task
from lewidi_plugin.readers.layouts.lewidi_json import is_lewidi, lewidi_answers
from lewidi_plugin.readers.layouts.long_table import table_answers, text_answers
from lewidi_plugin.readers.merging import merge, person_name
from lewidi_plugin.readers.spelling import with_one_spelling
from lewidi_plugin.readers.tables.columns import Columns
from lewidi_plugin.settings import Settings
from lewidi_plugin.studio.label_config import LabelConfig, parse_label_config

MAX_FILE_BYTES = 2_000_000_000

_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Reading:
    """How to read and merge sources."""

    settings: Settings = field(default_factory=Settings)
    label_config: Path | None = None
    key: str | None = None
    annotator_per_file: bool = False
    columns: Columns = field(default_factory=Columns)
    sheet: str | None = None
    #: Only items and their texts are wanted, so a table needs no votes.
    texts_only: bool = False
    #: Further columns that are data, and no annotator's.
    data: Sequence[str] = ()

    @property
    def fields(self) -> list[str]:
        """Columns that the user has named as data, the key first."""
        return [self.key or "", self.settings.checks or "", *self.settings.text_fields, *self.data]


def read_votes(
    source: AnyPath | Iterable[AnyPath],
    *,
    control: str | None = None,
    label_config: AnyPath | None = None,
    labels: Sequence[str | float] | None = None,
    scale: Scale | None = None,
    key: str | None = None,
    annotator_per_file: bool = False,
    repeats: Repeats | None = None,
    checks: str | None = None,
    exclude: Sequence[str | int] = (),
    columns: Mapping[str, str] | None = None,
    annotators: Sequence[str] = (),
    sheet: str | None = None,
) -> Votes:
    """One control's votes from one or more exports or tables.

    The arguments are the options of `lewidi aggregate`. What the reader had to decide for itself
    is in the result's `cautions`.
    """
    paths = [Path(source)] if isinstance(source, str | os.PathLike) else list(map(Path, source))
    settings = as_exported(Settings(), paths).overridden(
        labels=declared_labels(labels),
        control=[control] if control else None,
        scale=scale,
        repeats=repeats,
        checks=checks,
        exclude=exclude,
    )
    reading = Reading(
        settings,
        None if label_config is None else Path(label_config),
        key,
        annotator_per_file,
        Columns(columns or {}, annotators),
        sheet,
    )
    answers = combine(read_files(paths, reading), reading)
    if len(names := answers.chosen(settings.control)) > 1:
        raise InputError(
            f"There are several controls. Choose one of {listing(names)} with control=."
        )
    votes = answers.votes(names[0], settings)
    warn_of_repeats(votes)
    return votes


def as_exported(settings: Settings, paths: Sequence[Path]) -> Settings:
    """An exported folder brings the settings that its labels were made with."""
    if len(paths) != 1 or not paths[0].is_dir():
        return settings
    with _about(paths[0]):
        own = read_manifest(paths[0]).settings
        exported = {key: own[key] for key in own.keys() & EXPORTED_SETTINGS}
        return settings.overridden(by="", text_fields=[], **exported)


def read_files(paths: Sequence[Path], reading: Reading) -> list[Answers]:
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A file is named twice, which would double its votes. Name each once.")
    config = None
    if reading.label_config is not None:
        with _about(reading.label_config):
            config = parse_label_config(reading.label_config.read_text(encoding="utf-8-sig"))
    sources = []
    for path, name in zip(paths, _short_names(paths), strict=True):
        with _about(path):
            sources.append(_read(path, name, config, reading))
    return sources


def combine(sources: Sequence[Answers], reading: Reading) -> Answers:
    if not sources:
        raise InputError("Name one or more files, or a project with --project ID.")
    settings = reading.settings
    answers = merge(sources, reading.key, reading.annotator_per_file, settings.repeats is not None)
    may_vary = len(sources) > 1 or sources[0].has_typed_names
    return with_one_spelling(answers, settings) if may_vary else answers


def _read(path: Path, name: str, config: LabelConfig | None, reading: Reading) -> Answers:
    if path.is_dir():
        return dataset_answers(name, path)
    if not (size := path.stat().st_size):
        raise InputError("it is empty. Export or save it again.")
    if size > MAX_FILE_BYTES:
        raise InputError("it is larger than 2 GB. Split it, or save it as Parquet.")
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"give a file that ends in one of {', '.join(_SUFFIXES)}.")
    if suffix == ".json":
        document = decode_json(path.read_text(encoding="utf-8-sig"))
        if isinstance(document, list) or is_task(document):
            records = document if isinstance(document, list) else [document]
            return _from_records(name, records, config, reading)
        if is_lewidi(document):
            return lewidi_answers(name, document)
        raise InputError("give a Label Studio export, a list of records or LeWiDi JSON.")
    if suffix in (".jsonl", ".ndjson"):
        return _from_records(name, read_json_lines(path), config, reading)
    if suffix == ".xlsx":
        from lewidi_plugin.readers.formats.workbook import read_workbook

        table = read_workbook(path, reading.columns, reading.sheet)
    else:
        table = (
            read_parquet(path) if suffix == ".parquet" else read_delimited(path, reading.columns)
        )
    return _from_table(name, table, config, reading)


def _from_records(
    name: str, records: Iterable[Any], config: LabelConfig | None, reading: Reading
) -> Answers:
    records = iter(records)
    first = list(islice(records, 20))
    if any(map(is_task, first)) or (config is not None and not first):
        return export_answers(name, [*first, *records], config)
    table = records_table(chain(first, records))
    return _from_table(name, table, config, reading)


def _from_table(
    name: str, table: pd.DataFrame, config: LabelConfig | None, reading: Reading
) -> Answers:
    if reading.texts_only and config is None:
        return text_answers(name, table, reading.columns, bool(reading.settings.text_fields))
    if is_flat_export(table) and not reading.columns.named:
        named, fields = reading.settings.control, reading.fields
        answers = flat_answers(name, table, config, named, fields)
    elif config is None:
        one_person, fields = reading.annotator_per_file, reading.fields
        answers = table_answers(name, table, reading.columns, one_person=one_person, fields=fields)
    else:
        raise InputError(
            "it is a plain table, so drop --label-config and use --labels and --scale."
        )
    return replace(answers, has_typed_names=True)


def _short_names(paths: Sequence[Path]) -> list[str]:
    """File names, with as many folders as it takes to tell them apart without their endings."""
    parts = [path.absolute().parts for path in paths]
    for depth in range(1, max(map(len, parts), default=0) + 1):
        names = ["/".join(path[-depth:]) for path in parts]
        if len(set(map(person_name, names))) == len(names):
            return names
    return [str(path) for path in paths]


@contextmanager
def _about(path: Path) -> Iterator[None]:
    """Puts the file's name before whatever goes wrong in reading it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError:
        raise InputError(f'{path}: it is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8").') from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path.") from None
