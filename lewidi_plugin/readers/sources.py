"""Reads files of any supported layout."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.missing_marks import MARKS
from lewidi_plugin.errors import AmbiguousError, InputError, listing
from lewidi_plugin.readers.benchmark import is_benchmark, read_benchmark
from lewidi_plugin.readers.layouts import reader_for
from lewidi_plugin.readers.manifest import EXPORTED_SETTINGS, read_manifest
from lewidi_plugin.readers.merging import merge_sources, person_name
from lewidi_plugin.readers.source_file import NO_ROWS, ReadOptions, SourceFile
from lewidi_plugin.readers.spelling import with_one_spelling
from lewidi_plugin.readers.typed_labels import (
    labels_seen,
    refuse_doubtful_labels,
    with_settled_choices,
    without_missing_marks,
)
from lewidi_plugin.settings import Settings
from lewidi_plugin.studio.label_config import parse_label_config

Input = Path | pd.DataFrame


def with_exported_settings(settings: Settings, paths: Sequence[Path]) -> Settings:
    """An exported folder brings the settings that its labels were made with."""
    folders = [path for path in paths if path.is_dir()]
    # A benchmark's hold for the items of the next model, too.
    if len(folders) != 1 or (len(paths) > 1 and not is_benchmark(folders[0])):
        return settings
    with naming_the_file(folder := folders[0]):
        stored = read_manifest(folder).settings
    exported = {key: stored[key] for key in stored.keys() & EXPORTED_SETTINGS}
    scoring = read_benchmark(folder).settings(folder) if is_benchmark(folder) else {}
    cleared: dict[str, object] = {
        "by": [],
        "scored_label": [],
        "text_fields": [],
        "adjudicators": [],
    }
    return settings.overridden(**(cleared | exported | scoring))


def read_files(inputs: Sequence[Input], options: ReadOptions) -> list[Answers]:
    paths = [one for one in inputs if isinstance(one, Path)]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A file is named twice, which would double its votes. Name each once.")
    config = None
    if config_file := options.reading.label_config:
        with naming_the_file(config_file):
            config = parse_label_config(config_file.read_text(encoding="utf-8-sig"))
    sources = []
    short_names = iter(_short_names(paths))
    for place, given in enumerate(inputs, start=1):
        frame = f"frame {place}" if len(inputs) > 1 else "frame"
        name = next(short_names) if isinstance(given, Path) else frame
        with naming_the_file(given if isinstance(given, Path) else name):
            sources.append(_read(SourceFile(given, name, options, config)))
    is_empty = sources and not any(len(source.rows) or len(source.data) for source in sources)
    # With its config, the export of a new project is a source like any other.
    if is_empty and config is None and not options.texts_only:
        raise InputError(f"{paths[0] if paths else sources[0].source}: {NO_ROWS}")
    return sources


def _read(file: SourceFile) -> Answers:
    answers = reader_for(file).read(file)
    if file.options.reading.where and not file.is_table:
        raise InputError("it is no table, so --where cannot choose its rows. Drop that option.")
    if file.options.reading.records and (file.json is None or not file.is_table):
        raise InputError("it is no JSON object, in which --records could lead anywhere. Drop that.")
    answers = replace(answers, ignored=Counter(answers.ignored) + file.ignored)
    return _without_nameless_answers(answers) if answers.has_typed_names else answers


def _without_nameless_answers(answers: Answers) -> Answers:
    """All rows whose item or annotator is a mark such as #N/A would seem to be the same one's."""
    rows, data, texts = answers.rows, answers.data, answers.texts
    if not data.index.isin(MARKS).any() and MARKS.isdisjoint(rows["annotator"].unique()):
        return answers
    is_nameless = rows["item"].isin(MARKS) | rows["annotator"].isin(MARKS)
    return replace(
        answers,
        rows=rows[~is_nameless].reset_index(drop=True),
        data=data[~data.index.isin(MARKS)],
        texts=texts[~texts.index.isin(MARKS)],
        ignored={**answers.ignored, "without_item_or_annotator": int(is_nameless.sum())},
    )


def combine(sources: Sequence[Answers], options: ReadOptions) -> Answers:
    """One source from several, with each name in one spelling."""
    if not sources:
        raise InputError("Name one or more files, or a project with --project ID.")
    settings = options.settings
    answers = replace(merge_sources(sources, options), reading=_readings(sources, options))
    if not any(source.has_typed_names for source in sources):
        answers = with_settled_choices(answers, settings)
        return with_one_spelling(answers, options) if len(sources) > 1 else answers
    # What was picked from a labelling interface is a label, whatever it looks like.
    picked = {
        label
        for source in sources
        if not source.has_typed_names
        for name, question in source.label_questions.items()
        for label in question.labels or labels_seen(source, name)
    }
    answers = without_missing_marks(answers, settings, picked)
    answers = with_one_spelling(with_settled_choices(answers, settings), options)
    refuse_doubtful_labels(answers, settings, picked)
    return answers


def _readings(sources: Sequence[Answers], options: ReadOptions) -> str:
    """One line on how they were read. Those that were read alike are named together."""
    names_by_reading = defaultdict(list)
    for source in sources:
        names_by_reading[source.reading].append(source.source)
    parts = [
        f"{listing(names, 3)} as {reading or 'votes'}"
        for reading, names in names_by_reading.items()
    ]
    if options.reading.key is not None:
        parts.append(f"items matched on {options.reading.key!r}")
    if options.reading.annotator_per_file:
        parts.append("each source is one person")
    return f"Read {'; '.join(parts)}."


def _short_names(paths: Sequence[Path]) -> list[str]:
    """File names, with as many folders as it takes to tell them apart without their endings."""
    parts = [path.absolute().parts for path in paths]
    for depth in range(1, max(map(len, parts), default=0) + 1):
        names = ["/".join(path[-depth:]) for path in parts]
        if len(set(map(person_name, names))) == len(names):
            return names
    return [str(path) for path in paths]


@contextmanager
def naming_the_file(path: Path | str) -> Iterator[None]:
    """Puts the file's name before whatever goes wrong in reading it."""
    try:
        yield
    except AmbiguousError as error:
        raise AmbiguousError(f"{path}: {error.doubt}", error.remedies) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError:
        raise InputError(
            f'{path}: it is not UTF-8 text, or not in the --encoding given. Save it as UTF-8 ("CSV '
            'UTF-8"), or name its encoding, as in --encoding cp1252 or --encoding utf-16.'
        ) from None
    except MemoryError:
        raise InputError(f"{path}: there is not enough memory to read it. Split it.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path.") from None
