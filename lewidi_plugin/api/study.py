"""`load`, and the `Study` that it returns."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from lewidi_plugin.api.analysis import Analysis
from lewidi_plugin.api.keywords import (
    AnyPath,
    Sources,
    in_keywords,
    inputs_of,
    names_of,
    settings_of,
    speaks_python,
    warn,
)
from lewidi_plugin.api.plan import Plan
from lewidi_plugin.api.summaries import as_html, as_text
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.findings import unapplied_settings
from lewidi_plugin.options import with_keywords
from lewidi_plugin.outputs.files.atomic import new_folder
from lewidi_plugin.outputs.files.results import (
    Results,
    check_labels_file,
    check_report_file,
    schemes_to_write,
)
from lewidi_plugin.outputs.json_documents import study_json
from lewidi_plugin.outputs.terminal.summary import terminal_summary
from lewidi_plugin.settings import Reading, Settings, declared
from lewidi_plugin.study.source import Session, Source

_OPTIONS = declared(
    *(name for name in Settings.model_fields if name != "columns"), *Reading.model_fields
)
#: The cautions that say that something in the source is no vote, or was taken for another.
_OF_LOSSES = ("repeats", "many_repeats", "unknown_label", "malformed_tasks", "misplaced_spans")


class Study(Mapping[str, Analysis]):
    """What `load` returns: each control's `Analysis` by name. A table's one control is "label".

    `print(study.summary())` gives what `lewidi aggregate` prints.

    Examples
    --------
    >>> from lewidi_plugin import example_votes, load
    >>> study = load(example_votes())
    >>> list(study)
    ['label']
    >>> len(study["label"].votes)
    360
    """

    def __init__(self, results: Results) -> None:
        self._results = results
        self._study = results.study

    @speaks_python
    def __getitem__(self, name: str) -> Analysis:
        if name not in self._study.answers.questions:
            raise _UnknownControlError(f"There is no control {name!r}. Use {listing(self)}.")
        return Analysis(self._study[name].analysis, lambda: self._results)

    def __iter__(self) -> Iterator[str]:
        return iter(self._study.controls)

    def __len__(self) -> int:
        return len(self._study.controls)

    def __repr__(self) -> str:
        return as_text("Study", list(self._study.controls.values()), *self._notes)

    def _repr_html_(self) -> str:
        return as_html(list(self._study.controls.values()), *self._notes)

    def summary(self) -> str:
        """The text that `lewidi aggregate` prints.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> print(load(example_votes()).summary().splitlines()[0])
        label (nominal): 120 items, 3 annotators, 360 votes
        """
        return in_keywords(terminal_summary(self._study))

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `lewidi aggregate`, as plain data.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> load(example_votes()).to_dict()["controls"]["label"]["counts"]["votes"]
        360
        """
        return dict(json.loads("".join(study_json(self._study))))

    @speaks_python
    def anonymised(self, *, with_groups: bool = False, without_groups: bool = False) -> Self:
        """The same with pseudonyms for people, for a report or a table that others may see.

        Parameters
        ----------
        with_groups : bool, default=False
            Keep the groups, although that can identify people.
        without_groups : bool, default=False
            Leave out the groups, and the balanced and final labels. With groups, one of the two
            must be chosen.

        Returns
        -------
        Study

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> "cai" in load(example_votes()).anonymised()["label"].annotators
        False
        """
        if with_groups and without_groups:
            raise InputError("Give --with-groups or --without-groups, not both.")
        if not with_groups and not without_groups:
            self._results.require_no_choice_of_groups()
        results = self._results.anonymised(with_groups)
        warn(results.anonymity_warnings)
        return type(self)(results)

    @speaks_python
    def report(self, path: AnyPath, *, force: bool = False) -> None:
        """Write the report, a page that works offline.

        Parameters
        ----------
        path : path
            It ends in .html.
        force : bool, default=False
            Whether to replace a file that is no report.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> load(example_votes(), by="dialect").report("report.html")
        """
        check_report_file(Path(path), self._results.source, force)
        study = replace(
            self._study, resources=replace(self._study.resources, with_quick_model=True)
        )
        replace(self._results, study=study).write_report(Path(path))

    @speaks_python
    def write_labels(
        self,
        path: AnyPath,
        *,
        scheme: str | Sequence[str] = (),
        min_votes: int = 1,
        min_certainty: float = 0.0,
        keep: Sequence[str] = (),
        with_names: bool = False,
        force: bool = False,
    ) -> None:
        """Write the label table, as `lewidi aggregate -o` does.

        Parameters
        ----------
        path : path
            It ends in .csv, .tsv, .jsonl, .parquet, or .json for LeWiDi's format.
        scheme : str or list of str, optional
            By default "balanced", or "final" where there are rulings.
        min_votes : int, default=1
            Write only items with so many votes.
        min_certainty : float, default=0
            Leave out items whose label has less chance to stand. A warning says whose votes go.
        keep : list of str, default=()
            Data fields to write too.
        with_names : bool, default=False
            Whether a .json file names the annotators, in place of pseudonyms.
        force : bool, default=False
            Whether to replace a file that is no label table.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> load(example_votes()).write_labels("labels.csv", keep=["dialect"])
        """
        results, named = self._results, names_of(scheme)
        check_labels_file(Path(path), results.source)
        if not force:
            results.refuse_foreign_labels(Path(path))
        if named:
            results = replace(
                results,
                study=replace(self._study, settings=self._study.settings.overridden(schemes=named)),
            )
        schemes = schemes_to_write(results.study, named, None) if named else results.schemes()
        fields = names_of(keep)
        warn(
            results.write_labels(Path(path), schemes, min_votes, fields, with_names, min_certainty)
        )

    @speaks_python
    def export(
        self,
        folder: AnyPath,
        *,
        with_groups: bool = False,
        with_balanced: bool = False,
        without_groups: bool = False,
        keep: Sequence[str] = (),
        min_votes: int = 1,
        min_certainty: float = 0.0,
        test_min_votes: int = 1,
        splits: Sequence[float] = (80, 10, 10),
        seed: int = 0,
        stratify: str | None = None,
        benchmark: bool = False,
    ) -> dict[str, Any]:
        """Write a data set with pseudonyms, splits and a card, as `lewidi export` does.

        Parameters
        ----------
        folder : path
            A new or empty one.
        with_groups : bool, default=False
            Keep the groups, although that can identify people.
        with_balanced : bool, default=False
            Keep the balanced labels, and name nobody beside a vote.
        without_groups : bool, default=False
            Keep neither. With groups, one of the three must be chosen.
        keep : list of str, default=()
            Data fields to write too.
        min_votes : int, default=1
            Leave out items with fewer votes.
        min_certainty : float, default=0
            Leave out items whose label has less chance to stand. A warning says whose votes go.
        test_min_votes : int, default=1
            Draw the test split from items with so many votes.
        splits : three numbers, default=(80, 10, 10)
            The sizes of train, validation and test.
        seed : int, default=0
            Another seed gives other splits.
        stratify : str, optional
            A data field. Each of its values gets its part of every split.
        benchmark : bool, default=False
            Add all that it takes to score another model on the study's `scored_label`.

        Returns
        -------
        dict
            The size of each of the `splits`, what is `left_out`, and any `warnings`.

        Examples
        --------
        >>> from lewidi_plugin import example_votes, load
        >>> sum(load(example_votes()).export("dataset")["splits"].values())
        120
        """
        from lewidi_plugin.outputs.files.export import Export

        chosen = Export(
            with_groups,
            with_balanced,
            without_groups,
            names_of(keep),
            min_votes,
            test_min_votes,
            splits,
            seed,
            stratify,
            benchmark,
            min_certainty,
        )
        results = self._results
        with new_folder(Path(folder)) as written:
            done = chosen.write(
                results.as_loaded, written, Path(folder).resolve().name, results.source.input_files
            )
        left_out, warnings = (
            list(map(in_keywords, own)) for own in (done.left_out, done.warnings + done.dropped)
        )
        warn(done.dropped)
        return {"splits": done.splits, "left_out": left_out, "warnings": warnings}

    @property
    def _notes(self) -> list[str]:
        study = self._study
        left_out = [f"Left out: {name} ({kind})." for name, kind in study.left_out.items()]
        return [*study.withheld.values(), *left_out, study.answers.reading]


class _UnknownControlError(InputError, KeyError):
    def __str__(self) -> str:
        return str(self.args[0])


@speaks_python
@with_keywords(_OPTIONS)
def load(
    source: Sources | None = None,
    *,
    project: int | Iterable[int] | None = None,
    plans: Plan | AnyPath | Iterable[Plan | AnyPath] = (),
    **options: Any,
) -> Study:
    """Read votes from data frames, files or live projects, as the commands do.

    A `lewidi.toml` in the working folder holds here too, and the keywords come before it.

    Parameters
    ----------
    source : pandas.DataFrame, path, or a list of them, optional
        Tables of any layout, Label Studio exports, or a folder from `export`.
    project : int or list of int, optional
        Projects of the Label Studio that LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY name.
    plans : list of Plan or of paths, default=()
        The plans by which votes were collected.
    **options

    Returns
    -------
    Study

    Raises
    ------
    InputError
        If the source cannot be read, or can be read in several ways. The message then gives the
        keywords for each.

    Examples
    --------
    >>> import pandas as pd
    >>> from lewidi_plugin import load
    >>> frame = pd.DataFrame(
    ...     {"HITId": [7, 7, 7], "worker": ["ana", "ben", "cai"], "answer": [0, 0, 1]}
    ... )
    >>> study = load(frame, columns={"item": "HITId"}, groups={"community": ["cai"]})
    >>> study["label"].to_frame("soft").loc[7].to_dict()
    {0: 0.5, 1: 0.5}
    """
    inputs = inputs_of(source)
    if not inputs and project is None:
        raise InputError("Give a data frame or a path, or name a live project with --project.")
    projects = [] if project is None else names_of(project)
    if not all(map(str.isdecimal, projects)):
        raise InputError("Give --project the number after /projects/ in the project's address.")
    several = plans if isinstance(plans, Iterable) and not isinstance(plans, str) else [plans]
    found = Source(
        [one for one in inputs if isinstance(one, Path)],
        list(map(int, projects)),
        settings_of(options, _OPTIONS, "load"),
        [one.planned if isinstance(one, Plan) else Path(one) for one in several],
        Session(),
        [one for one in inputs if isinstance(one, pd.DataFrame)],
    )
    found.session.close_with(found)
    results = Results.of(found, found.load(may_rule=True))
    results.refuse_wrong_options()
    study = results.study
    cautions = (one for control in study.controls.values() for one in control.counted.cautions)
    losses = [one.message for one in cautions if one.kind in _OF_LOSSES]
    if (rulings := found.settings.rulings) and not rulings.exists() and not study.snapshot:
        losses.append(f"{rulings} is not there yet, so it adds no ruling.")
    warn([*study.withheld.values(), *unapplied_settings(study), *losses])
    return Study(results)
