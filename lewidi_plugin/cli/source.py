"""A SOURCE and its options, which several commands share."""

import csv
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lewidi_plugin.cli.output import say
from lewidi_plugin.cli.session import environment, opened_store
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.models.predictors import check_predictor

if TYPE_CHECKING:
    from lewidi_plugin.data.answers import Answers
    from lewidi_plugin.findings.snapshot import Snapshot
    from lewidi_plugin.settings import Settings

Names = list[str] | None


def _option(flag: str, metavar: str | None, text: str) -> Any:
    return Option(flag, metavar=metavar, help=text, show_default=False)


@dataclass
class Source:
    files: Annotated[
        list[Path] | None,
        Argument(metavar="FILE", help="Exports, tables, or a folder from `export`."),
    ] = None
    project: Annotated[
        list[int] | None, _option("--project", "ID", "A live project. Repeatable.")
    ] = None
    control: Annotated[Names, _option("--control", "NAME", "Only this control. Repeatable.")] = None
    label_config: Annotated[
        Path | None, _option("--label-config", "FILE.xml", "An export's labelling interface.")
    ] = None
    labels: Annotated[str | None, _option("--labels", "A,B,C", "The labels, in their order.")] = (
        None
    )
    scale: Annotated[
        str | None, _option("--scale", "SCALE", "nominal, ordinal, interval or ratio.")
    ] = None
    group: Annotated[
        Names, _option("--group", "NAME=ANN1,ANN2", "A group of annotators. Repeatable.")
    ] = None
    weight: Annotated[
        Names, _option("--weight", "ANN=2", "A weight within the group. Repeatable.")
    ] = None
    exclude: Annotated[Names, _option("--exclude", "ANN", "Leave a person out. Repeatable.")] = None
    key: Annotated[
        str | None, _option("--key", "FIELD", "Match items across sources on this field.")
    ] = None
    annotator_per_file: Annotated[
        bool, _option("--annotator-per-file", None, "Each file or project is one person.")
    ] = False
    repeats: Annotated[
        str | None,
        _option("--repeats", "last|all", "Which of a person's answers to an item count."),
    ] = None
    column: Annotated[
        Names,
        _option("--column", "ROLE=NAME", "Which column is the item, annotator, label or text."),
    ] = None
    text: Annotated[
        Names, _option("--text", "FIELD", "A data field that models read. Repeatable.")
    ] = None
    annotators: Annotated[
        str | None, _option("--annotators", "A,B,C", "A wide table's annotator columns.")
    ] = None
    sheet: Annotated[str | None, _option("--sheet", "NAME", "A workbook's sheet.")] = None

    def settings(self, **options: object) -> "Settings":
        """The settings file's, for the first project if one is named, under these options."""
        from lewidi_plugin.readers.sources import with_exported_settings
        from lewidi_plugin.settings import load_settings

        groups: dict[str, list[str]] = {}
        for name, members in _pairs(self.group, "--group", "NAME=ann1,ann2"):
            groups.setdefault(name, []).extend(_split(members))
        project = self.project[0] if self.project else None
        settings = with_exported_settings(
            load_settings(environment(), project), self.files or []
        ).overridden(
            control=self.control or None,
            labels=None if self.labels is None else _split(self.labels),
            scale=self.scale and self.scale.lower(),
            groups=groups or None,
            weights=dict(_pairs(self.weight, "--weight", "ANN=2")) or None,
            exclude=self.exclude or None,
            repeats=self.repeats,
            text_fields=self.text or None,
            **options,
        )
        check_predictor(settings.predictor)
        return settings

    def read(
        self, settings: "Settings", *, texts_only: bool = False, data: Sequence[str] = ()
    ) -> "Answers":
        from lewidi_plugin.readers.source_file import ReadOptions
        from lewidi_plugin.readers.sources import combine, read_files
        from lewidi_plugin.readers.tables.columns import ColumnChoices

        columns = ColumnChoices(
            dict(_pairs(self.column, "--column", "ROLE=NAME")), _split(self.annotators or "")
        )
        reading = ReadOptions(
            settings,
            self.label_config,
            self.key,
            self.annotator_per_file,
            columns,
            self.sheet,
            texts_only,
            data,
        )
        sources = read_files(self.files or [], reading)
        self._snapshots = self._projects(settings)
        return combine([*sources, *(snapshot.answers for snapshot in self._snapshots)], reading)

    @property
    def snapshot(self) -> "Snapshot | None":
        """Once read, the project that is the whole source, with its tasks as the items."""
        alone = len(self._snapshots) == 1 and not (self.files or self.key)
        return self._snapshots[0] if alone else None

    def controls(self, answers: "Answers", settings: "Settings") -> list[str]:
        names = answers.chosen(settings.control)
        if len(names) > 1 and not self.control and (self.labels or self.scale):
            raise InputError("Say with --control which control --labels or --scale is for.")
        return names

    def only_control(self, answers: "Answers", settings: "Settings") -> str:
        if len(names := self.controls(answers, settings)) > 1:
            raise InputError(
                f"This takes one control. Choose one of {listing(names)} with --control."
            )
        return names[0]

    def _projects(self, settings: "Settings") -> list["Snapshot"]:
        if not self.project:
            return []
        from lewidi_plugin.findings.project_settings import check_settings_file
        from lewidi_plugin.findings.snapshot import Snapshot
        from lewidi_plugin.studio.api.client import Studio

        with opened_store() as store:
            try:
                check_settings_file(environment(), store.projects.find(self.project[0]))
            except InputError as error:
                say(f"Warning: its groups and settings are not applied. {error}")
        with Studio(environment()) as studio:
            return [Snapshot.read(studio, one, settings) for one in dict.fromkeys(self.project)]


def takes_source(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of `Source` in place of the command's parameter `source`."""
    shared = inspect.signature(Source).parameters

    @wraps(command)
    def with_source(**options: Any) -> None:
        command(source=Source(**{name: options.pop(name) for name in shared}), **options)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for parameter in (shared.values() if own.name == "source" else [own])
    ]
    with_source.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_source.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_source


def _pairs(options: Sequence[str] | None, flag: str, form: str) -> list[tuple[str, str]]:
    pairs = [
        (name.strip(), value.strip())
        for name, _, value in (o.partition("=") for o in options or ())
    ]
    if not all(name and value for name, value in pairs):
        raise InputError(f"Write {flag} as {form}.")
    return pairs


def _split(text: str) -> list[str]:
    """Names between commas. One that holds a comma goes in double quotes."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]
