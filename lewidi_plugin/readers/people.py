"""The table of `--people`: a row for each annotator, and a column for each attribute."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd

from lewidi_plugin.data.annotators import (
    MAX_GROUPS,
    adjudicators_of,
    excluded_people,
    model_accounts,
)
from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.names import Spelling, name_gist, natural_order
from lewidi_plugin.errors import Caution, InputError, counted, listing
from lewidi_plugin.readers.source_file import ReadOptions, SourceFile
from lewidi_plugin.readers.sources import naming_the_file
from lewidi_plugin.readers.tables.cells import as_names, without_marks
from lewidi_plugin.settings import Reading, Settings

MAX_ATTRIBUTES = 100


def with_people(answers: Answers, settings: Settings) -> tuple[Answers, Settings]:
    """With the attributes in the table `people`, and the groups that `group_by` makes of them."""
    if settings.people is None:
        if settings.group_by:
            raise InputError("--group-by names a column of --people FILE. Give that file too.")
        return answers, settings
    answers = _with_attributes(answers, settings.people, settings)
    groups = _groups_by(answers, settings.group_by, settings) if settings.group_by else None
    return answers, settings.overridden(groups=groups)


def _with_attributes(answers: Answers, path: Path, settings: Settings) -> Answers:
    """Rows of people who are not in the source are passed over."""
    options = ReadOptions(Settings(reading=Reading(encoding=settings.reading.encoding)))
    with naming_the_file(path):
        table = SourceFile(path, path.name, options, config=None).table
        column = options.columns.roles(table.columns).get("annotator")
        if column is None or not 1 < len(table.columns) <= MAX_ATTRIBUTES + 1:
            raise InputError(
                f"it needs a column called annotator, and 1 to {MAX_ATTRIBUTES} attributes beside "
                f"it. It has {listing(table.columns)}."
            )
        people = _people_named(as_names(table[column]), answers)
    cells = table.drop(columns=column).loc[people.index].apply(_in_one_spelling)
    attributes = {
        person: {str(name): value for name, value in row.items() if value}
        for person, row in zip(people, cells.to_dict("records"), strict=True)
    }
    cautions = list(answers.cautions)
    if absent := _voters(answers, settings) - attributes.keys():
        message = (
            f"{path.name} has no row for {counted(len(absent), 'annotator')}. They count for no "
            "attribute, and in the group 'rest'."
        )
        cautions.append(Caution("people_without_attributes", message))
    return replace(answers, attributes=attributes, cautions=tuple(cautions))


def _voters(answers: Answers, settings: Settings) -> set[str]:
    known = answers.known_names
    return set(answers.rows["annotator"].dropna()).difference(
        excluded_people(settings, known),
        model_accounts(settings, known),
        adjudicators_of(settings.adjudicators, known),
    )


def _people_named(written: "pd.Series[str]", answers: Answers) -> "pd.Series[str]":
    """The name in use, for the rows that have one."""
    aliases = list(answers.known_names)
    codes = written.map(Spelling(aliases).code)
    people = codes[codes != MISSING].map(lambda code: answers.known_names[aliases[code]])
    if people.empty:
        raise InputError(f"it names none of the annotators, who are {listing(aliases)}.")
    if len(twice := people.index[people.duplicated()]):
        raise InputError(
            f"row {twice[0]} names {listing([written[twice[0]]])} again. Keep one row."
        )
    return people


def _in_one_spelling(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Values that differ only as labels may, as in their case, all get the most frequent
    spelling."""
    written = without_marks(as_names(cells))
    return written.groupby(written.map(name_gist)).transform(lambda own: own.mode().iloc[0])


def _groups_by(answers: Answers, attribute: str, settings: Settings) -> dict[str, list[str]]:
    """One for each value. Whoever has none falls in the group `rest`."""
    names = list(dict.fromkeys(name for own in answers.attributes.values() for name in own))
    place = Spelling(names).code(attribute)
    if place == MISSING:
        raise InputError(
            f"The table of people has no column {listing([attribute])}. Use {listing(names)}."
        )
    voters = _voters(answers, settings)
    members = defaultdict(list)
    for person, own in answers.attributes.items():
        if person in voters and names[place] in own:
            members[own[names[place]]].append(person)
    if len(members) > MAX_GROUPS:
        raise InputError(
            f"{names[place]!r} has {len(members):,} values, and there can be {MAX_GROUPS} groups. "
            "Join some, such as ages into ranges."
        )
    return {value: members[value] for value in natural_order(members)}
