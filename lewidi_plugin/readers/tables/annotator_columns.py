"""Which columns of a wide table are annotators, when the user has not said.

A numbered series is, and so are the only columns that share their word labels. Numbers and ticks
under other names can as well be scales, labels or counts, so there the user is asked.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from lewidi_plugin.errors import Remedy, listing
from lewidi_plugin.readers.tables import column_names
from lewidi_plugin.readers.tables.column_names import is_title_of_a_person, stem, words_of
from lewidi_plugin.readers.tables.readings import Readings

#: In a shorter table, a person's labels can all differ as row numbers do.
_MIN_NUMBERED_ROWS = 4
#: In a shorter table, people can always add up to the same, or never agree, by chance.
_MIN_ROWS_AGAINST_NAMES = 10
_MAX_SUMMED_COLUMNS = 30


def find_annotators(table: Readings, data_fields: Collection[str]) -> list[str]:
    usable = _usable_columns(table, data_fields)
    naming = [name for own in _series_of_names(table) for name in own]
    titled = [name for name in usable if is_title_of_a_person(name) and name not in naming]
    usable = [name for name in usable if name not in naming] if titled else usable
    titled = titled or list(filter(is_title_of_a_person, usable))
    by_title = _series(titled) or ([titled] if len(titled) > 1 else [])
    groups = by_title or table.sharing_values(usable) or _series(usable)
    others = [name for name in table.unused if all(name not in group for group in groups)]

    as_long = table.as_votes_of_someone(filter(column_names.has_person_word, table.unused))
    if as_long and not by_title:
        raise table.refusal("no column is called 'annotator'", as_long)
    _refuse_counts(table, usable, by_title)
    doubt = "it has no annotator column, nor a column for each annotator"
    if len(groups) > 1:
        doubt = "several sets of its columns could be the annotators"
    elif groups:
        [people] = groups
        further = [name for name in usable if name not in people and _is_alike(table, name, people)]
        doubtful = [*further, *filter(column_names.has_verdict_word, people)]
        doubt = "" if by_title else _doubt_of(table, people)
        if not doubt and not doubtful:
            return people
        doubt = doubt or f"the column {listing(doubtful)} may or may not be an annotator"
        groups = [[name for name in people if name not in doubtful], [*people, *further]]
        if table.are_numbers(people) and not by_title:
            groups.append([name for name in usable if table.are_numbers([name])])
    raise table.refusal(doubt, _all_readings(table, groups, others))


def could_hold_votes(table: Readings, data_fields: Collection[str]) -> bool:
    """Whether any column looks like a person, or like people's answers."""
    usable = _usable_columns(table, data_fields)
    is_telling = (column_names.has_person_word, column_names.has_answer_word, is_title_of_a_person)
    others = [name for name in table.unused if name not in data_fields]
    is_named_so = any(test(name) for test in is_telling for name in others)
    return is_named_so or bool(table.sharing_values(usable) or _series(usable))


def authors_of(table: Readings, answers: Sequence[str]) -> list[str]:
    """For label_1 and label_2, the columns such as worker_1 and worker_2 that say who gave them."""
    numbers = [re.findall(r"\d+", name) for name in answers]
    for own in _series_of_names(table):
        if own != list(answers) and [re.findall(r"\d+", name) for name in own] == numbers:
            return own
    return []


def _series_of_names(table: Readings) -> list[list[str]]:
    """Unlike labels, the names in a row are never the same."""
    of_people = _series(filter(column_names.has_person_word, table.unused))
    return [own for own in of_people if _never_agree(table, own)]


def _never_agree(table: Readings, names: Sequence[str]) -> bool:
    shared = table.cells(names).dropna(thresh=2).head(100)
    all_differ = shared.nunique(axis=1).eq(shared.count(axis=1)).all()
    return bool(all_differ) and len(shared) >= _MIN_ROWS_AGAINST_NAMES


def _usable_columns(table: Readings, data_fields: Collection[str]) -> list[str]:
    label, first = table.roles.get("label"), table.columns[0]
    # Beside label2, label is a person's. Beside Ann1 and Ann2, it is their verdict.
    is_first_of_many = label is not None and stem(f"{label}1") in map(stem, table.columns)
    is_whole = all(value.isdigit() for value in table.counts(first))
    numbers_the_rows = is_whole and len(table.counts(first)) == len(table) >= _MIN_NUMBERED_ROWS
    return [
        name
        for name in table.columns
        if (name in table.unused or (name == label and is_first_of_many))
        and name not in data_fields
        and not (name == first and numbers_the_rows and not is_title_of_a_person(name))
        and not (column_names.is_verdict(name) or column_names.is_bookkeeping(name))
        and table.could_hold_labels(name)
    ]


def _series(names: Iterable[str]) -> list[list[str]]:
    by_stem = defaultdict(list)
    for name in names:
        by_stem[stem(name)].append(name)
    return [own for own in by_stem.values() if len(own) > 1]


def _refuse_counts(table: Readings, usable: Sequence[str], by_title: Sequence[list[str]]) -> None:
    """Counts of votes add up, to the same in every row or to a column of totals."""
    is_telling = len(table) >= _MIN_ROWS_AGAINST_NAMES
    for names in by_title or [list(usable)]:
        if (parts := table.adding_up(names)) and (is_telling or not by_title):
            flags = ["--counts"] if is_telling and not by_title else ["--counts", "--annotators"]
            remedies = [table.as_columns(flag, parts) for flag in flags]
            raise table.refusal(f"{listing(parts)} add up to the same in every row", remedies)
    if by_title or not is_telling or len(usable) > _MAX_SUMMED_COLUMNS:
        return
    for total in table.unused:
        if table.are_numbers([total]) and (parts := table.adding_up(usable, total)):
            remedies = [table.as_columns(flag, parts) for flag in ("--counts", "--annotators")]
            raise table.refusal(f"{listing(parts)} add up to {total!r}", remedies)


def _doubt_of(table: Readings, names: Sequence[str]) -> str:
    """Empty if nothing speaks against these being people."""
    columns = f"the columns {listing(names)}"
    if table.as_survey(names) or any(map(column_names.is_question, names)):
        return f"{columns} can be people or questions"
    if _by_question(names):
        return "it seems to have a column for each annotator and question"
    is_series = _series(names) == [names]
    are_words = all(value in ("yes", "no") for name in names for value in table.counts(name))
    if not is_series and (table.are_numbers(names) or table.are_ticks(names)) and not are_words:
        return f"{columns} can be people, or labels, counts or scales"
    measures = sum(map(column_names.is_measure, names))
    if measures * 2 > len(names) or (measures and are_words):
        return f"{columns} can be people, or what was asked"
    # As the two sides of a comparison are not.
    if _never_agree(table, names) and not table.are_numbers(names):
        return f"{columns} are never the same in a row"
    return ""


def _is_alike(table: Readings, name: str, people: Sequence[str]) -> bool:
    """Whether it has some of their words, or mostly their numbers."""
    labels = {value for one in people for value in table.pooled(one)}
    shared = sum(cells for value, cells in table.pooled(name).items() if value in labels)
    return shared > (table.counts(name).total() / 2 if table.are_numbers([name]) else 0)


def _by_question(names: Sequence[str]) -> list[list[str]]:
    """As in ana_tone, ben_tone, ana_plot and ben_plot. Which word is the question is not known."""
    words = {name: words_of(name) for name in names}
    if len({len(own) for own in words.values()}) > 1:
        return []
    places = [dict.fromkeys(place) for place in zip(*words.values(), strict=True)]
    varying = [place for place in places if len(place) > 1]
    if len(varying) != 2 or len(varying[0]) * len(varying[1]) != len(names):
        return []
    chosen = [word for place in reversed(varying) for word in place if not word.isdigit()]
    return [[name for name in names if word in words[name]] for word in chosen]


def _all_readings(table: Readings, groups: list[list[str]], others: list[str]) -> list[Remedy]:
    item = table.roles.get("item") or table.roles.get("text") or table.columns[0]
    is_repeated = item not in table.labels([], None) and table.repeats(item) >= 0.5
    by_someone = table.as_votes_of_someone(filter(table.could_hold_labels, others))
    telling = [*others, table.roles.get("text", item)] if groups else []
    if is_repeated and not any(table.varies_within(name, item) for name in telling):
        # Nothing tells an item's rows apart, unless it is who gave them.
        return by_someone or list(table.as_unnamed_votes(item))
    surveys = [one for group in groups for one in table.as_survey(group)]
    sets = [own for group in groups for own in (*_by_question(group), *_series(group), group)]
    as_wide = [table.as_columns("--annotators", own) for own in sets if len(own) > 1]
    as_counts = [table.as_columns("--counts", own) for own in groups if _are_counts(table, own)]
    unnamed = table.as_unnamed_votes(None)
    found = [*surveys, *as_wide, *table.as_ticks(), *as_counts, *by_someone, *unnamed]
    per_file = Remedy("each file is one person's labels", ["--annotator-per-file"])
    return found or ([per_file] if table.labels([], None) else [])


def _are_counts(table: Readings, names: Sequence[str]) -> bool:
    values = {value for name in names for value in table.counts(name)}
    is_whole = "0" in values and all(map(str.isdigit, values))
    return len(names) > 1 and is_whole and not table.are_ticks(names)
