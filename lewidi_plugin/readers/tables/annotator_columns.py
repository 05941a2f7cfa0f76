"""Which columns of a wide table are annotators, when the user has not said.

Many tables have columns that share their values: counts of votes, a survey's questions, several
ratings by one person. So sharing makes columns no more than candidates. They are read as annotators
if they are named like people or agree beyond chance, and nothing speaks against it.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.names import as_number, comparable
from lewidi_plugin.errors import listing
from lewidi_plugin.readers.tables import column_names, suggestions
from lewidi_plugin.readers.tables.column_names import stem
from lewidi_plugin.readers.tables.profile import TableProfile
from lewidi_plugin.readers.tables.suggestions import refuse

#: In a shorter table, a person's labels can all differ as row numbers do.
_MIN_NUMBERED_ROWS = 4
#: In a shorter table, people's ratings can add up to the same in every row by chance.
_MIN_ROWS_AGAINST_NAMES = 6
#: Columns of ticks that agree, but differ this much in how often they are ticked, are labels.
_MAX_TICK_RATE_RATIO = 3

#: Columns agree beyond chance if they remove this share of the disagreement between shuffled
#: columns, and few shuffles do as well.
LEAST_AGREEMENT = 0.2
MOST_CHANCE = 0.01

_SHUFFLES = 200
_ROWS_SAMPLED = 500
_COLUMNS_SAMPLED = 10


def find_annotators(
    profile: TableProfile, roles: Mapping[str, str], data_fields: Collection[str]
) -> list[str]:
    taken = {*roles.values(), *data_fields}
    # Beside label2, label is a person's. Beside Ann1 and Ann2, it is their verdict.
    if "label" in roles and _has_numbered_sibling(roles["label"], profile.columns):
        taken.remove(roles["label"])
    first = profile.columns[0]
    if _numbers_the_rows(profile, first) and not all(map(_is_a_persons, profile.columns[:2])):
        taken.add(first)
    values = {
        name: _pooled(profile.counts(name))
        for name in profile.columns
        if name not in taken
        and not column_names.is_identifier(name)
        and not column_names.is_verdict(name)
    }
    candidates = _candidates(profile, values)
    if len(candidates) < 2:
        doubt = "it has no annotator column, nor one column for each"
        named = [name for name in values if _is_a_persons(name)]
        as_wide = suggestions.as_wide(profile, named) if len(named) > 1 else None
        refuse(profile, doubt, suggestions.as_long(profile, roles, one_person=False), as_wide)
    labels = {value for name in candidates for value in values[name]}
    if not roles and all(comparable(name) in labels for name in candidates):
        refuse(profile, "its first row holds labels, so it seems to lack a header")

    _refuse_unless_people(profile, candidates, roles)
    _refuse_two_questions(profile, candidates)
    _refuse_doubtful_columns(profile, values, candidates)
    return candidates


def _candidates(profile: TableProfile, values: Mapping[str, Counter[str]]) -> list[str]:
    """The columns that draw on the same values, and those named like them, as Ann3 is like Ann1."""
    sharing = _columns_that_share_values(values)
    if not _are_connected([set(values[name]) for name in sharing]):
        refuse(profile, "its columns use different labels, as for two questions")
    stems = set(map(stem, sharing))
    if not stems:
        stems = {one for one, columns in Counter(map(stem, values)).items() if columns > 1}
    return [name for name in values if stem(name) in stems]


def _refuse_unless_people(
    profile: TableProfile, candidates: Sequence[str], roles: Mapping[str, str]
) -> None:
    titled = [name for name in candidates if column_names.is_title_of_a_person(name)]
    named = [name for name in candidates if _is_a_persons(name)]
    others = [name for name in candidates if name not in named]
    unlike_people = [
        name for name in others if column_names.is_question(name) or column_names.is_measure(name)
    ]
    as_wide = suggestions.as_wide(profile, candidates)
    as_tallies = suggestions.as_tallies(profile, candidates)
    as_long = suggestions.as_long(profile, roles, one_person=False)

    if as_long and len(titled) < len(candidates):
        refuse(profile, "it seems to be a long table, with names of its own", as_long)
    total = profile.constant_sum(candidates)
    if total and (len(named) < 2 or len(profile) >= _MIN_ROWS_AGAINST_NAMES):
        doubt = f"the columns {listing(candidates)} add up to {total:g} in every row"
        refuse(profile, doubt, as_tallies, as_wide if named else None)
    if _is_survey(profile, candidates):
        doubt = "its rows seem to be people, and its columns questions"
        refuse(profile, doubt, suggestions.as_items(profile, candidates))
    doubtful = others if len(titled) > 1 else unlike_people
    if len(named) > 1 and doubtful:
        sure = [name for name in candidates if name not in doubtful]
        doubt = f"the column {listing(doubtful)} may or may not be an annotator"
        refuse(profile, doubt, suggestions.as_wide(profile, sure), as_wide)
    are_named = len(named) * 2 >= len(candidates)
    if unlike_people or not (are_named or _agree_as_people(profile, candidates)):
        doubt = f"the columns {listing(candidates)} are not named like people"
        if not unlike_people:
            doubt += ", and do not clearly agree"
        refuse(profile, doubt, as_tallies, as_wide)


def _is_a_persons(name: str) -> bool:
    return column_names.is_title_of_a_person(name) or column_names.is_given_name(name)


def _numbers_the_rows(profile: TableProfile, name: str) -> bool:
    is_whole = all(value.isdigit() for value in profile.counts(name))
    return is_whole and len(profile.counts(name)) == len(profile) >= _MIN_NUMBERED_ROWS


def _is_survey(profile: TableProfile, candidates: Sequence[str]) -> bool:
    if all(map(column_names.is_question, candidates)):
        return True
    first = profile.columns[0]
    if first in candidates or any(map(column_names.is_title_of_a_person, candidates)):
        return False
    has_people_in_rows = column_names.has_person_word(first) and profile.all_differ(first)
    return has_people_in_rows and not any(map(column_names.is_given_name, candidates))


def _agree_as_people(profile: TableProfile, names: Sequence[str]) -> bool:
    if profile.are_ticks(names):
        rates = profile.tick_rates(names)
        if max(rates) > _MAX_TICK_RATE_RATIO * min(rates):
            return False
    return column_agreement(profile.cells(names)).is_clear


def _refuse_two_questions(profile: TableProfile, people: Sequence[str]) -> None:
    """As in rater1_fluency, rater2_fluency, rater1_grammar and rater2_grammar."""
    words = {name: column_names.words_of(name) for name in people}
    if len({len(own) for own in words.values()}) > 1 or len(people) < 4:
        return
    varying = [set(place) for place in zip(*words.values(), strict=True) if len(set(place)) > 1]
    if len(varying) == 2 and len(varying[0]) * len(varying[1]) == len(people):
        first = words[people[0]]
        remedies = [
            suggestions.as_wide(profile, [name for name in people if word in words[name]])
            for place in varying
            for word in place & set(first)
            if not word.isdigit() and not column_names.is_given_name(word)
        ]
        refuse(
            profile,
            "it seems to have a column for each annotator and question",
            *remedies,
            suggestions.as_wide(profile, people),
        )


def _refuse_doubtful_columns(
    profile: TableProfile, values: Mapping[str, Counter[str]], people: Sequence[str]
) -> None:
    """Row numbers, and a person with labels of their own, both share a few values with the rest."""
    labels = {value for name in people for value in values[name]}
    for name, counts in values.items():
        if name in people:
            is_doubtful = name == profile.columns[0] and _numbers_the_rows(profile, name)
        else:
            is_doubtful = not labels.isdisjoint(counts) and len(counts) < len(profile)
        if is_doubtful:
            sure = [other for other in people if other != name]
            doubt = f"the column {name!r} may or may not be an annotator"
            refuse(profile, doubt, suggestions.as_wide(profile, sure))


def _columns_that_share_values(values: Mapping[str, Counter[str]]) -> list[str]:
    """Those in which half the cells or more have a value that another column has too."""
    columns_with = Counter(value for counts in values.values() for value in counts)
    sharing = []
    for name, counts in values.items():
        shared_cells = sum(cells for value, cells in counts.items() if columns_with[value] > 1)
        if counts and shared_cells * 2 >= counts.total():
            sharing.append(name)
    return sharing


def _pooled(counts: Counter[str]) -> Counter[str]:
    """Two people's measurements, or sets of ticks, need never coincide. Each kind is one value."""
    pooled: Counter[str] = Counter()
    for value, cells in counts.items():
        number = as_number(value)
        if number is not None and not number.is_integer():
            pooled["a fraction"] += cells
        else:
            pooled["a set" if value.startswith("[") else value] += cells
    return pooled


def _are_connected(columns: Sequence[set[str]]) -> bool:
    """Whether shared values link every column to every other."""
    apart = list(columns)
    reached = set(apart.pop()) if apart else set()
    while linked := [values for values in apart if values & reached]:
        apart = [values for values in apart if not values & reached]
        reached.update(*linked)
    return not apart


def _has_numbered_sibling(name: str, columns: Collection[str]) -> bool:
    return stem(f"{name}1") in map(stem, columns)


@dataclass(frozen=True)
class Agreement:
    #: 1 − the disagreement ÷ that of the shuffled columns.
    value: float = 0.0
    #: The share of the shuffles that agree as much.
    chance: float = 1.0

    @property
    def is_clear(self) -> bool:
        return self.value >= LEAST_AGREEMENT and self.chance <= MOST_CHANCE


def column_agreement(cells: pd.DataFrame) -> Agreement:
    """A permutation test on labels, or on squared differences if all cells are numbers.

    `cells` holds text, and NaN where a cell is blank.
    """
    fullest = cells.count().nlargest(_COLUMNS_SAMPLED).index
    shared = cells[fullest].dropna(thresh=2)
    shared = shared.iloc[:: max(1, len(shared) // _ROWS_SAMPLED)]
    if shared.empty:
        return Agreement()
    codes, labels = pd.factorize(shared.to_numpy(object).ravel())
    numbers = [as_number(label) for label in labels]
    are_numbers = None not in numbers
    values = np.array(numbers if are_numbers else range(len(labels)), dtype=float)
    table = np.append(values, np.nan)[codes].reshape(shared.shape)

    random = np.random.default_rng(0)
    shuffled = random.permuted(np.repeat(table[None], _SHUFFLES, axis=0), axis=1)
    [observed] = _disagreement(table[None], are_numbers)
    by_chance = _disagreement(shuffled, are_numbers)
    if not by_chance.any():
        return Agreement()
    return Agreement(1 - observed / by_chance.mean(), float((by_chance <= observed).mean()))


def _disagreement(tables: Floats, are_numbers: bool) -> Floats:
    """For each of tables × rows × columns, the mean distance between two cells of a row."""
    total = np.zeros(len(tables))
    pairs = np.zeros(len(tables))
    for one, other in combinations(range(tables.shape[2]), 2):
        gaps = tables[:, :, one] - tables[:, :, other]
        total += np.nansum(gaps**2 if are_numbers else np.abs(np.sign(gaps)), axis=1)
        pairs += np.isfinite(gaps).sum(axis=1)
    return total / np.maximum(pairs, 1)
