"""From files and live projects, with the options on how to take them, to a `Study`."""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError
from lewidi_plugin.models.predictors import check_predictor
from lewidi_plugin.readers.advice import read_sources
from lewidi_plugin.readers.benchmark import is_benchmark, read_benchmark, samples_in
from lewidi_plugin.readers.people import with_people
from lewidi_plugin.readers.source_file import ReadOptions
from lewidi_plugin.readers.sources import (
    Input,
    combine,
    naming_the_file,
    read_files,
    with_exported_settings,
)
from lewidi_plugin.settings import START, Settings
from lewidi_plugin.stats.planning.plans import Plan
from lewidi_plugin.study.books import Book, FileBook, ProjectBook
from lewidi_plugin.study.control import Resources
from lewidi_plugin.study.filed_rulings import checked_rulings
from lewidi_plugin.study.history import History
from lewidi_plugin.study.planning import plan_for_source
from lewidi_plugin.study.project_settings import project_settings, read_settings
from lewidi_plugin.study.study import Study

# A source of files needs none of these.
if TYPE_CHECKING:
    from lewidi_plugin.store.store import Store
    from lewidi_plugin.studio.api.client import Studio
    from lewidi_plugin.study.snapshot import Snapshot


class Session(ExitStack):
    """Opens Label Studio and the database when they are first needed, and closes them again."""

    def close_with(self, owner: object) -> None:
        """For a notebook, which has no `with` around its work."""
        weakref.finalize(owner, self.close)

    @cached_property
    def studio(self) -> Studio:
        from lewidi_plugin.studio.api.client import Studio

        return self.enter_context(Studio(Environment.read()))

    @cached_property
    def store(self) -> Store:
        from lewidi_plugin.store.store import Store

        return self.enter_context(closing(Store(Environment.read())))


@dataclass(frozen=True)
class Source:
    paths: Sequence[Path]
    projects: Sequence[int]
    #: By name, those that were given. They come before the settings file.
    options: Mapping[str, Any]
    #: The plans that were carried out, or their files.
    plans: Sequence[Path | Plan]
    session: Session
    frames: Sequence[pd.DataFrame] = ()

    def with_options(self, **options: object) -> Self:
        given = {name: value for name, value in options.items() if value is not None}
        return replace(self, options={**self.options, **given})

    def as_its_scorer_has_it(self) -> Self:
        """A benchmark's folder as the scorer brings its label and its fields."""
        folder = Path(self.settings.scorer or "")
        if not self.settings.scorer or not is_benchmark(folder):
            return self
        return replace(self, options=read_benchmark(folder).settings(folder) | dict(self.options))

    @cached_property
    def settings(self) -> Settings:
        """The settings file's, for the first project if one is named, under the options."""
        environment, options = Environment.read(), dict(self.options)
        if self.projects:
            from_file = project_settings(environment, self.session.store, self.projects[0]).settings
            # All annotations are rulings of an adjudicator whom only the options name.
            new = set(options.get("adjudicators", ())).difference(from_file.adjudicators)
            if new:
                options["rulings_since"] = (
                    dict.fromkeys(sorted(new), START) | from_file.rulings_since
                )
        else:
            from_file = read_settings(environment)
        settings = with_exported_settings(from_file, self.paths).with_options(options)
        check_predictor(settings.predictor)
        return settings

    @property
    def input_files(self) -> list[Path]:
        """All that are read, also those without votes."""
        own = self.settings
        others = [own.people, own.rulings, own.probabilities, own.reading.label_config]
        return [one for one in (*self.paths, *self.plans, *others) if isinstance(one, Path)]

    def load(
        self,
        *,
        data_fields: Sequence[str] = (),
        with_quick_model: bool = False,
        may_rule: bool = False,
        may_lack_votes: bool = False,
        reads_texts: bool = False,
    ) -> Study:
        """A project's draws on its stored models, its plans and its record of pre-labels.

        `data_fields` are columns that the caller has been told are data. If it `may_rule`, the
        file of rulings need not be there yet. If it `reads_texts`, what models make of them is
        kept.
        """
        answers, settings, snapshots = self._read(
            ReadOptions(self.settings, False, data_fields, may_lack_votes)
        )
        self._refuse_unclear_options(answers, settings)
        answers, settings = with_people(answers, settings)
        for one in snapshots:
            from lewidi_plugin.study.ownership import refuse_to_misread

            refuse_to_misread(self.session.store, one.project, settings)
        if snapshots:
            settings = settings.with_guidelines(snapshots[0].project.guidelines)
        snapshot = replace(snapshots[0], settings=settings) if self._is_one_project else None
        answers = self._with_filed_rulings(answers, may_rule)
        history = History.of(self.session.store, snapshot) if snapshot else History()
        if given := [*self.plans, *samples_in(self.paths)]:
            plans = [plan_for_source(one, answers, settings) for one in given]
            # A plan that is named twice was still carried out once.
            once = {plan.model_dump_json(): plan for plan in plans}
            history = replace(history, plans=list(once.values()))
        is_slow = reads_texts or settings.chat or settings.scored_label
        resources = Resources(
            # The database is opened for files only to keep what takes long to get again.
            cache=self.session.store.vectors if is_slow else None,
            history=history,
            pretrained_controls=list(answers.questions) if "pretrained" in self.options else None,
            with_quick_model=with_quick_model,
        )
        return Study(answers, settings, resources, snapshot)

    def book(self, study: Study) -> Book | None:
        """Where rulings on the study are kept. None for files without --rulings."""
        if snapshot := study.snapshot:
            from lewidi_plugin.study.ownership import keep_records

            studio, store = self.session.studio, self.session.store
            on_first = partial(keep_records, studio, store, snapshot, self.settings)
            return ProjectBook(store, snapshot.project.id, on_first)
        return self._file_book(study.answers)

    @property
    def _is_one_project(self) -> bool:
        is_alone = len(set(self.projects)) == 1 and not (self.paths or self.frames)
        return is_alone and not self.settings.reading.key

    def _file_book(self, answers: Answers) -> FileBook | None:
        path = self.settings.rulings
        return FileBook(path, answers.chosen(())[0]) if path else None

    def _with_filed_rulings(self, answers: Answers, may_rule: bool) -> Answers:
        path = self.settings.rulings
        if self._is_one_project and "rulings" in self.options:
            raise InputError("A project's rulings are in lewidi's database. Drop --rulings.")
        if self._is_one_project or not path or not (book := self._file_book(answers)):
            return answers
        if not (may_rule or path.exists()):
            raise InputError(
                f"{path}: there is no such file. `lewidi rule` and `lewidi view` make it."
            )
        book.refresh()
        with naming_the_file(path):
            filed = checked_rulings(book.entries, answers, self.settings)
        return replace(answers, rulings=(*answers.rulings, *filed))

    def texts(self) -> Answers:
        """Only the items and their texts are wanted, so a table needs no votes."""
        return self._read(ReadOptions(self.settings, texts_only=True))[0]

    def _read(self, options: ReadOptions) -> tuple[Answers, Settings, list[Snapshot]]:
        """The settings gain what the projects' ledgers add."""
        inputs: list[Input] = [*self.paths, *self.frames]
        if not self.projects:
            return read_sources(inputs, options), options.settings, []
        from_files, snapshots = read_files(inputs, options), []
        # The table of people is of the whole source, and not of each project.
        people = options.settings.model_dump(include={"people", "group_by"})
        settings = options.settings.model_copy(update=dict.fromkeys(people))
        for project in dict.fromkeys(self.projects):
            from lewidi_plugin.study.snapshot import Snapshot

            snapshots.append(
                Snapshot.read(self.session.studio, self.session.store, project, settings)
            )
            settings = snapshots[-1].settings
        options = replace(options, settings=settings.model_copy(update=people))
        answers = combine([*from_files, *(snapshot.answers for snapshot in snapshots)], options)
        return answers, options.settings, snapshots

    def _refuse_unclear_options(self, answers: Answers, settings: Settings) -> None:
        is_for_one = "control" not in self.options and {"labels", "scale"} & self.options.keys()
        if len(answers.leading(settings.control)) > 1 and is_for_one:
            raise InputError("Say with --control which control --labels or --scale is for.")
