"""Reads the SOURCE that a command's options name."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lewidi_plugin.cli.output import say, warn
from lewidi_plugin.cli.session import Session, environment
from lewidi_plugin.cli.source_options import (
    SOURCE_PARAMETERS,
    SourceOptions,
    named_groups,
    named_values,
    split_names,
)
from lewidi_plugin.errors import InputError
from lewidi_plugin.models.predictors import check_predictor

if TYPE_CHECKING:
    from lewidi_plugin.data.answers import Answers
    from lewidi_plugin.models.text.vectors import VectorCache
    from lewidi_plugin.outputs.report import Origin
    from lewidi_plugin.readers.source_file import ReadOptions
    from lewidi_plugin.settings import Settings
    from lewidi_plugin.study.control import ControlStudy
    from lewidi_plugin.study.snapshot import Snapshot
    from lewidi_plugin.study.study import Study

#: A title names at most this many files and projects.
_NAMES_IN_TITLE = 3


@dataclass(frozen=True)
class SourceContents:
    answers: "Answers"
    #: Those that it was read with, and the groups of --group-by.
    settings: "Settings"
    #: The project, if it is the whole source and its tasks are the items.
    snapshot: "Snapshot | None"


@dataclass(kw_only=True)
class Source(SourceOptions):
    session: Session

    def settings(self, **options: object) -> "Settings":
        """The settings file's, for the first project if one is named, under these options."""
        from lewidi_plugin.readers.sources import with_exported_settings
        from lewidi_plugin.study.project_settings import project_settings, read_settings

        if self.project:
            from_file = project_settings(
                environment(), self.session.store, self.project[0]
            ).settings
        else:
            from_file = read_settings(environment())
        settings = with_exported_settings(from_file, self.paths).overridden(
            control=self.control or None,
            labels=None if self.labels is None else split_names(self.labels),
            scale=None if self.scale is None else self.scale.lower(),
            multiple=self.multiple or None,
            groups=named_groups(self.group) or None,
            adjudicators=self.adjudicator or None,
            rulings_since=self._rulings_since(from_file),
            model_annotators=self.model_annotator or None,
            weights=dict(named_values(self.weight, "--weight", "ANN=2")) or None,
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
                named=dict(named_values(self.column, "--column", "ROLE=NAME")),
                annotators=split_names(self.annotators or ""),
                items=split_names(self.items or ""),
                ticks=split_names(self.ticks or ""),
                counts=split_names(self.counts or ""),
            ),
            sheet=self.sheet,
            where=self.where or (),
            encoding=text_encoding(self.encoding),
            texts_only=texts_only,
            more_data_fields=data_fields,
        )
        from_files = read_files(self.paths, options)
        snapshots = self._read_projects(settings)
        settings = snapshots[-1].settings if snapshots else settings
        options = replace(options, settings=settings)
        answers = combine([*from_files, *(snapshot.answers for snapshot in snapshots)], options)
        if not texts_only:
            self._refuse_unclear_options(answers, settings)
        self.session.closing_note = answers.reading
        is_one_project = len(snapshots) == 1 and not self.files and not self.key
        if self.people or self.group_by:
            answers, settings = self._with_people(answers, options)
        if snapshots and not texts_only:
            self._refuse_to_misread(snapshots, settings)
        if snapshots:
            settings = settings.with_guidelines(snapshots[0].project.guidelines)
        return SourceContents(answers, settings, snapshots[0] if is_one_project else None)

    def study(
        self,
        contents: SourceContents,
        *,
        plan_files: Sequence[Path] | None = None,
        pretrained_controls: Sequence[str] | None = None,
        with_quick_model: bool = False,
    ) -> "Study":
        """A project's draw on its stored models, its plans and its record of pre-labels."""
        from lewidi_plugin.study.control import Resources
        from lewidi_plugin.study.history import History
        from lewidi_plugin.study.planning import plan_for_source
        from lewidi_plugin.study.study import Study

        history = History()
        if contents.snapshot:
            history = History.of(self.session.store, contents.snapshot)
        if plan_files:
            # A plan that is named twice was still carried out once.
            paths = {path.resolve(): path for path in plan_files}.values()
            plans = [plan_for_source(path, contents.answers, contents.settings) for path in paths]
            history = replace(history, plans=plans)
        resources = Resources(
            self.chat_cache(contents.settings), history, pretrained_controls, with_quick_model
        )
        return Study(contents.answers, contents.settings, resources)

    def chat_cache(self, settings: "Settings") -> "VectorCache | None":
        """The database is opened for files only to keep a chat model's replies."""
        return self.session.store.vectors if settings.chat else None

    def origin(self, contents: SourceContents) -> "Origin":
        from lewidi_plugin.outputs.report import Origin

        if snapshot := contents.snapshot:
            state = self.session.store.projects.find_same(snapshot.project)
            failure = state.failure if state else None
            return replace(Origin.of_project(snapshot, environment()), failure=failure)
        names = [file.name for file in self.paths]
        names += [f"project {project}" for project in self.project or ()]
        return Origin(", ".join(names[:_NAMES_IN_TITLE]))

    def control_to_learn(self, contents: SourceContents) -> "ControlStudy":
        """The one control, with the pretrained model in its team, and its cautions said."""
        from lewidi_plugin.study.control import Resources
        from lewidi_plugin.study.study import Study

        names = [contents.answers.the_one_with_labels(contents.settings.control, "--control")]
        resources = Resources(self.session.store.vectors, pretrained_controls=names)
        study = Study(contents.answers, contents.settings, resources)
        study.require_named_models()
        control = study[names[0]]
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
        names = answers.leading(settings.control)
        has_several_controls = len(names) > 1
        if has_several_controls and not self.control and (self.labels or self.scale):
            raise InputError("Say with --control which control --labels or --scale is for.")

    def _rulings_since(self, from_file: "Settings") -> dict[str, object] | None:
        """All annotations are rulings of an adjudicator whom only this command names."""
        from lewidi_plugin.settings import START

        if not self.project or not self.adjudicator:
            return None
        new = [name for name in self.adjudicator if name not in from_file.adjudicators]
        return {**dict.fromkeys(new, START), **from_file.rulings_since}

    def _read_projects(self, settings: "Settings") -> list["Snapshot"]:
        """Each has the settings with what its ledger, and those of the ones before, add."""
        snapshots = []
        for project in dict.fromkeys(self.project or ()):
            from lewidi_plugin.study.snapshot import Snapshot

            snapshots.append(
                Snapshot.read(self.session.studio, self.session.store, project, settings)
            )
            settings = snapshots[-1].settings
        return snapshots

    def _refuse_to_misread(self, snapshots: Sequence["Snapshot"], settings: "Settings") -> None:
        from lewidi_plugin.study.ownership import refuse_to_misread

        for snapshot in snapshots:
            refuse_to_misread(self.session.store, snapshot.project, settings)


def takes_source(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the options of `Source` in place of the command's parameter `source`."""

    @wraps(command)
    def with_source(**options: Any) -> None:
        with Session() as session:
            own = {name: options.pop(name) for name in SOURCE_PARAMETERS}
            source = Source(session=session, **own)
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
