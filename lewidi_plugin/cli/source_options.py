"""The options that name a SOURCE and say how to read it, which several commands share."""

import csv
import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lewidi_plugin.cli.options import MAX_ID
from lewidi_plugin.errors import InputError

Name = str | None
Names = list[str] | None


def _option(flag: str, metavar: str | None, text: str) -> Any:
    return Option(flag, metavar=metavar, help=text, show_default=False)


@dataclass
class SourceOptions:
    files: Annotated[
        list[Path] | None,
        Argument(metavar="FILE", help="Label Studio exports, tables, or a folder from `export`."),
    ] = None
    project: Annotated[
        list[int] | None,
        Option(
            min=1, max=MAX_ID, metavar="ID", help="A live project. Repeatable.", show_default=False
        ),
    ] = None
    control: Annotated[
        Names,
        _option("--control", "NAME", "Only this question of the labelling interface. Repeatable."),
    ] = None
    label_config: Annotated[
        Path | None, _option("--label-config", "FILE.xml", "An export's labelling interface.")
    ] = None
    labels: Annotated[Name, _option("--labels", "A,B,C", "The labels, in their order.")] = None
    scale: Annotated[Name, _option("--scale", "SCALE", "nominal, ordinal, interval or ratio.")] = (
        None
    )
    group: Annotated[
        Names, _option("--group", "NAME=ANN1,ANN2", "A group of annotators. Repeatable.")
    ] = None
    people: Annotated[
        Path | None, _option("--people", "FILE", "A table of the annotators and their attributes.")
    ] = None
    group_by: Annotated[
        Name, _option("--group-by", "COLUMN", "Make the groups from this column of --people.")
    ] = None
    weight: Annotated[
        Names,
        _option("--weight", "ANN=2", "How much a person counts within their group. Repeatable."),
    ] = None
    exclude: Annotated[Names, _option("--exclude", "ANN", "Leave a person out. Repeatable.")] = None
    adjudicator: Annotated[
        Names,
        _option(
            "--adjudicator",
            "NAME",
            "An account whose answers settle items, and are no votes. Repeatable.",
        ),
    ] = None
    model_annotator: Annotated[
        Names,
        _option(
            "--model-annotator",
            "SPEC",
            "A model to test: annotator:NAME, column:FIELD, predictions:VERSION or chat:NAME. "
            "Repeatable.",
        ),
    ] = None
    key: Annotated[Name, _option("--key", "FIELD", "Match items across sources on this field.")] = (
        None
    )
    annotator_per_file: Annotated[
        bool, _option("--annotator-per-file", None, "Each file or project is one person.")
    ] = False
    repeats: Annotated[
        Name, _option("--repeats", "last|all", "Which of a person's answers to an item count.")
    ] = None
    column: Annotated[
        Names,
        _option("--column", "ROLE=NAME", "Which column is the item, annotator, label or text."),
    ] = None
    text: Annotated[
        Names, _option("--text", "FIELD", "A data field that models read. Repeatable.")
    ] = None
    annotators: Annotated[
        Name, _option("--annotators", "A,B,C", "A wide table's annotator columns.")
    ] = None
    sheet: Annotated[Name, _option("--sheet", "NAME", "A workbook's sheet.")] = None
    items: Annotated[
        Name, _option("--items", "Q1,Q2", "The item columns, where each row is an annotator.")
    ] = None
    ticks: Annotated[
        Name, _option("--ticks", "A,B,C", "The labels' columns, which hold ticks.")
    ] = None
    counts: Annotated[
        Name, _option("--counts", "A,B,C", "The labels' columns, which count their votes.")
    ] = None
    multiple: Annotated[
        bool, _option("--multiple", None, 'It is a multiple choice, and "a;b" is two ticks.')
    ] = False
    where: Annotated[
        Names, _option("--where", "COLUMN=VALUE", "Only these rows; != leaves out. Repeatable.")
    ] = None
    encoding: Annotated[
        Name, _option("--encoding", "NAME", "Of text files, such as cp1252, if not UTF-8.")
    ] = None

    @property
    def paths(self) -> list[Path]:
        return self.files or []

    @property
    def input_files(self) -> list[Path]:
        """All that are read, also those without votes."""
        return [*self.paths, *filter(None, [self.people, self.label_config])]


SOURCE_PARAMETERS = inspect.signature(SourceOptions).parameters


def named_groups(options: Sequence[str] | None) -> dict[str, list[str]]:
    """From the values of --group."""
    groups: dict[str, list[str]] = {}
    for name, members in _pairs(options, "--group", "NAME=ann1,ann2"):
        groups.setdefault(name, []).extend(split_names(members))
    return groups


def named_values(options: Sequence[str] | None, flag: str, form: str) -> list[tuple[str, str]]:
    """For an option in which each name takes one value."""
    values: dict[str, str] = {}
    for name, value in _pairs(options, flag, form):
        if values.setdefault(name, value) != value:
            raise InputError(
                f"{flag} gives {name!r} both {values[name]!r} and {value!r}. Give it one."
            )
    return list(values.items())


def _pairs(options: Sequence[str] | None, flag: str, form: str) -> Iterator[tuple[str, str]]:
    for option in options or ():
        name, _, value = (part.strip() for part in option.partition("="))
        if not name or not value:
            raise InputError(f"Write {flag} as {form}.")
        yield name, value


def split_names(text: str) -> list[str]:
    """Names between commas. One that holds a comma goes in double quotes."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]
