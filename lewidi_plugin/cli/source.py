"""A SOURCE and its options, which several commands share."""

import csv
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lewidi_plugin.cli.output import say, warn
from lewidi_plugin.cli.session import Session, environment
from lewidi_plugin.errors import InputError
from lewidi_plugin.models.predictors import check_predictor

if TYPE_CHECKING:
    from lewidi_plugin.data.answers import Answers
    from lewidi_plugin.findings.findings import ControlFindings, Findings
    from lewidi_plugin.findings.snapshot import Snapshot
    from lewidi_plugin.models.text.vectors import VectorCache
    from lewidi_plugin.outputs.report.page import Origin
    from lewidi_plugin.readers.source_file import ReadOptions
    from lewidi_plugin.settings import Settings

#: A title names at most this many files and projects.
_NAMES_IN_TITLE = 3

Name = str | None
Names = list[str] | None


def _option(flag: str, metavar: str | None, text: str) -> Any:
    return Option(flag, metavar=metavar, help=text, show_default=False)


@dataclass(frozen=True)
class SourceContents:
    answers: "Answers"
    #: Those that it was read with, and the groups of --group-by.
    settings: "Settings"
    #: The project, if it is the whole source and its tasks are the items.
    snapshot: "Snapshot | None"


@dataclass
class Source:
    session: Session
    files: Annotated[
        list[Path] | None,
        Argument(metavar="FILE", help="Label Studio exports, tables, or a folder from `export`."),
    ] = None
    project: Annotated[
        list[int] | None, _option("--project", "ID", "A live project. Repeatable.")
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

    def settings(self, **options: object) -> "Settings":
        """The settings file's, for the first project if one is named, under these options."""
        from lewidi_plugin.findings.project_settings import read_settings
        from lewidi_plugin.readers.sources import with_exported_settings

        from_file = read_settings(environment(), self.project[0] if self.project else None)
        settings = with_exported_settings(from_file, self.paths).overridden(
            control=self.control or None,
            labels=None if self.labels is None else _split(self.labels),
            scale=None if self.scale is None else self.scale.lower(),
            multiple=self.multiple or None,
            groups=named_groups(self.group) or None,
            adjudicators=self.adjudicator or None,
            model_annotators=self.model_annotator or None,
            weights=dict(_pairs(self.weight, "--weight", "ANN=2")) or None,
            exclude=self.exclude or None,
            repeats=self.repeats,
            text_fields=self.text or None,
            **options,
        )
        check_predictor(settings.predictor)
        return settings

    def read(
        self, settings: "Settings", *, texts_only: bool = False, data_fields: Sequence[str] = ()
    ) -> SourceContents:
        """`data_fields` are columns that the command has been told are data."""
        from lewidi_plugin.readers.source_file import ReadOptions
        from lewidi_plugin.readers.sources import combine, read_files, text_encoding
        from lewidi_plugin.readers.tables.columns import ColumnChoices

        options = ReadOptions(
            settings=settings,
            label_config=self.label_config,
            key=self.key,
            annotator_per_file=self.annotator_per_file,
            columns=ColumnChoices(
                named=dict(_pairs(self.column, "--column", "ROLE=NAME")),
                annotators=_split(self.annotators or ""),
                items=_split(self.items or ""),
                ticks=_split(self.ticks or ""),
                counts=_split(self.counts or ""),
            ),
            sheet=self.sheet,
            where=self.where or (),
            encoding=text_encoding(self.encoding),
            texts_only=texts_only,
            more_data_fields=data_fields,
        )
        from_files = read_files(self.paths, options)
        snapshots = self._read_projects(settings)
        answers = combine([*from_files, *(snapshot.answers for snapshot in snapshots)], options)
        if not texts_only:
            self._refuse_unclear_options(answers, settings)
        self.session.closing_note = answers.reading
        is_one_project = len(snapshots) == 1 and not self.files and not self.key
        if self.people or self.group_by:
            answers, settings = self._with_people(answers, options)
        if snapshots:
            settings = settings.with_guidelines(snapshots[0].project.guidelines)
        return SourceContents(answers, settings, snapshots[0] if is_one_project else None)

    def findings(
        self,
        contents: SourceContents,
        *,
        plan_files: Sequence[Path] | None = None,
        pretrained_controls: Sequence[str] | None = None,
        with_quick_model: bool = False,
    ) -> "Findings":
        """A project's draw on its stored models, its plans and its record of pre-labels."""
        from lewidi_plugin.findings.findings import Findings, Resources
        from lewidi_plugin.findings.history import History
        from lewidi_plugin.findings.planning import plan_for_source

        history = History()
        if contents.snapshot:
            history = History.of(self.session.store, contents.snapshot)
        if plan_files:
            plans = [
                plan_for_source(path, contents.answers, contents.settings) for path in plan_files
            ]
            history = replace(history, plans=plans)
        resources = Resources(
            self.chat_cache(contents.settings), history, pretrained_controls, with_quick_model
        )
        return Findings(contents.answers, contents.settings, resources)

    def chat_cache(self, settings: "Settings") -> "VectorCache | None":
        """The database is opened for files only to keep a chat model's replies."""
        return self.session.store.vectors if settings.chat else None

    def origin(self, contents: SourceContents) -> "Origin":
        from lewidi_plugin.outputs.report.page import Origin

        if snapshot := contents.snapshot:
            state = self.session.store.projects.find(snapshot.project.id)
            is_its_own = state and state.identity in (None, snapshot.project.identity)
            failure = state.failure if state and is_its_own else None
            return replace(Origin.of_project(snapshot, environment()), failure=failure)
        names = [file.name for file in self.paths]
        names += [f"project {project}" for project in self.project or ()]
        return Origin(", ".join(names[:_NAMES_IN_TITLE]))

    def control_to_learn(
        self, settings: "Settings", data_fields: Sequence[str] = ()
    ) -> "ControlFindings":
        """The one control, with the pretrained model in its team, and its cautions said."""
        from lewidi_plugin.findings.findings import Findings, Resources

        contents = self.read(settings, data_fields=data_fields)
        names = [contents.answers.the_one_chosen(settings.control, "--control")]
        resources = Resources(self.session.store.vectors, pretrained_controls=names)
        findings = Findings(contents.answers, contents.settings, resources)
        findings.require_named_models()
        [control] = findings.controls.values()
        warn(caution.message for caution in control.counted.cautions)
        return control

    def _with_people(
        self, answers: "Answers", options: "ReadOptions"
    ) -> tuple["Answers", "Settings"]:
        from lewidi_plugin.data.attributes import groups_by
        from lewidi_plugin.readers.people import with_people

        if self.people is None:
            raise InputError("--group-by names a column of --people FILE. Give that file too.")
        if self.group_by and self.group:
            raise InputError("Give --group-by or --group, not both.")
        answers = with_people(answers, self.people, options.encoding)
        groups = groups_by(answers, self.group_by, options.settings) if self.group_by else None
        return answers, options.settings.overridden(groups=groups)

    def _refuse_unclear_options(self, answers: "Answers", settings: "Settings") -> None:
        names = answers.chosen(settings.control) or answers.chosen_spans(settings.control)
        has_several_controls = len(names) > 1
        if has_several_controls and not self.control and (self.labels or self.scale):
            raise InputError("Say with --control which control --labels or --scale is for.")

    def _read_projects(self, settings: "Settings") -> list["Snapshot"]:
        if not self.project:
            return []
        from lewidi_plugin.findings.project_settings import check_settings_file
        from lewidi_plugin.findings.snapshot import Snapshot

        state = self.session.store.projects.find(self.project[0])
        try:
            check_settings_file(environment(), state)
        except InputError as error:
            warn([f"its groups and settings are not applied. {error}"])
        return [
            Snapshot.read(self.session.studio, one, settings) for one in dict.fromkeys(self.project)
        ]


SOURCE_PARAMETERS = dict(inspect.signature(Source).parameters)
del SOURCE_PARAMETERS["session"]


def takes_source(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the options of `Source` in place of the command's parameter `source`."""

    @wraps(command)
    def with_source(**options: Any) -> None:
        with Session() as session:
            source = Source(session, **{name: options.pop(name) for name in SOURCE_PARAMETERS})
            command(source=source, **options)
            say(session.closing_note)

    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        parameters += SOURCE_PARAMETERS.values() if parameter.name == "source" else [parameter]
    # As keywords, those with a default may come before those without.
    parameters = [one.replace(kind=inspect.Parameter.KEYWORD_ONLY) for one in parameters]
    with_source.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_source.__annotations__ = {one.name: one.annotation for one in parameters}
    return with_source


def named_groups(options: Sequence[str] | None) -> dict[str, list[str]]:
    """From the values of --group."""
    groups: dict[str, list[str]] = {}
    for name, members in _pairs(options, "--group", "NAME=ann1,ann2"):
        groups.setdefault(name, []).extend(_split(members))
    return groups


def _pairs(options: Sequence[str] | None, flag: str, form: str) -> list[tuple[str, str]]:
    pairs = []
    for option in options or ():
        name, _, value = (part.strip() for part in option.partition("="))
        if not name or not value:
            raise InputError(f"Write {flag} as {form}.")
        pairs.append((name, value))
    return pairs


def _split(text: str) -> list[str]:
    """Names between commas. One that holds a comma goes in double quotes."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]
