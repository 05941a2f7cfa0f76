"""Joins several sources into one, and refuses where that would take a guess."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from lewidi_plugin.data.answers import ASKED, LABEL, ORIGIN, TABLE_QUESTION, Answers
from lewidi_plugin.data.fields import refuse_changing_sides
from lewidi_plugin.data.names import comparable
from lewidi_plugin.data.own_values import OwnValues
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.rulings import KeptRuling
from lewidi_plugin.errors import (
    AmbiguousError,
    Caution,
    InputError,
    Remedy,
    listing,
)
from lewidi_plugin.readers.matching import (
    about_unmatched_texts,
    check_texts,
    with_matching_items,
)
from lewidi_plugin.readers.source_file import ReadOptions
from lewidi_plugin.readers.typed_labels import labels_seen


def merge_sources(sources: Sequence[Answers], options: ReadOptions) -> Answers:
    if len(sources) == 1 and options.reading.key is None and not options.reading.annotator_per_file:
        return sources[0]
    if options.reading.annotator_per_file:
        if len({person_name(source.source) for source in sources}) < len(sources):
            raise InputError("Two files differ only in their ending. Name each after its author.")
        sources = [_as_one_person(source) for source in sources]
    cautions = [caution for source in sources for caution in source.cautions]
    sources = _with_one_choice(_with_one_name(sources), options.settings.control)
    questions = _merged_questions(source.questions for source in sources)
    not_in_all = [name for name in questions if any(name not in one.questions for one in sources)]
    if not_in_all:
        message = f"Only some sources have {listing(not_in_all)}. Controls are matched by name."
        cautions.append(Caution("merged_controls", message))

    # An exported folder says of every row which control it was asked.
    told = [name for name in questions if any(ASKED + name in one.rows for one in sources)]
    partial = list(dict.fromkeys([*not_in_all, *told]))
    marked = [_with_origin(source, place, partial) for place, source in enumerate(sources)]
    matched = with_matching_items(marked, options.reading.key)
    if options.reading.key is not None:
        cautions += check_texts(matched, options.reading.key, options.trusts_ids)
    else:
        cautions += about_unmatched_texts(matched)
    if systems := options.settings.systems:
        remedy = "Give --key a field that tells such items apart."
        refuse_changing_sides(
            pd.concat([one.data.astype(object) for one in matched]), systems, remedy
        )
    rows = _without_copies(pd.concat([source.rows for source in matched], ignore_index=True))
    if options.settings.repeats is None:
        _require_distinct_people(rows, sources, options.reading.key)
    return Answers(
        sources[0].source if len(sources) == 1 else "The merged source",
        questions=questions,
        rows=rows.drop(columns=["source", "own_item"]),
        data=_first_by_item([source.data for source in matched]),
        texts=_first_by_item([source.texts.replace("", None) for source in matched]),
        rulings=sorted(
            (one for source in matched for one in _rulings(source)), key=lambda one: one.at
        ),
        open_items=frozenset(item for source in matched for item in source.open_items),
        aliases={alias: name for source in sources for alias, name in source.aliases.items()},
        left_out={name: kind for source in sources for name, kind in source.left_out.items()},
        ignored=sum((Counter(source.ignored) for source in sources), Counter()),
        cautions=tuple(dict.fromkeys(cautions)),
        marks_check_authors=all(source.marks_check_authors for source in sources),
        own_values=OwnValues.joined([one.own_values for one in sources], options.reading.key),
    )


def _rulings(source: Answers) -> list[KeptRuling]:
    """Under the ids that their items have in the merged source."""
    if not source.rulings:
        return []
    merged_id = dict(zip(source.rows["own_item"], source.rows["item"], strict=True))
    return [
        replace(one, item=merged_id[one.item]) for one in source.rulings if one.item in merged_id
    ]


def person_name(source: str) -> str:
    """What --annotator-per-file calls the author of "ana.csv" or of "Project 3"."""
    without_ending = re.sub(r"(\.min)?\.\w+$", "", source)
    return re.sub(r"^Project (\d+)$", r"project-\1", without_ending)


def _as_one_person(source: Answers) -> Answers:
    people = source.rows["annotator"].dropna().unique()
    if len(people) > 1:
        raise InputError(
            f"{source.source} holds the work of several annotators ({listing(people)}), so "
            "--annotator-per-file would make one person of them. Drop it, or split the source."
        )
    name = person_name(source.source)
    return replace(source, rows=source.rows.assign(annotator=name), aliases={name: name})


def _with_origin(source: Answers, place: int, not_in_all: Sequence[str]) -> Answers:
    """Its rows say which source they are from, their item there, and what they were asked."""
    asked = {
        ASKED + name: source.rows.get(ASKED + name, name in source.questions) for name in not_in_all
    }
    rows = source.rows.assign(source=place, own_item=source.rows["item"], **asked)
    return replace(source, rows=rows)


def _without_copies(rows: pd.DataFrame) -> pd.DataFrame:
    """Two exports of one project hold the same annotations."""
    if "annotation_id" not in rows or "updated_at" not in rows:
        return rows
    identity = ["item", "annotator", "annotation_id", "updated_at"]
    answers = [name for name in rows.columns if name.startswith(LABEL)]
    return rows[~rows.duplicated(identity + answers) | rows["annotation_id"].isna()]


def _require_distinct_people(
    rows: pd.DataFrame, sources: Sequence[Answers], key: str | None
) -> None:
    """One name on one item in two places is either two people, or one person twice."""
    places = rows.dropna(subset="annotator").drop_duplicates(
        ["item", "annotator", "source", "own_item"]
    )
    clashes = places[places.duplicated(["item", "annotator"], keep=False)]
    if clashes.empty:
        return
    item, annotator = clashes.iloc[0][["item", "annotator"]]
    clash = clashes[clashes["item"].eq(item) & clashes["annotator"].eq(annotator)]
    names = [sources[place].source for place in clash["source"].unique()]
    if len(names) == 1:
        raise InputError(
            f"In {names[0]}, the items {listing(clash['own_item'])} have the same {key!r}. "
            "Match on a field that is unique, or say that they are one item with --repeats last."
        )
    raise AmbiguousError(
        f"The annotator {annotator!r} labelled the same item in {names[0]} and {names[1]}.",
        [
            Remedy("those are different people", ["--annotator-per-file"]),
            Remedy("that is one person", ["--repeats", "last"]),
        ],
    )


def _with_one_name(sources: Sequence[Answers]) -> Sequence[Answers]:
    """People who each built their own project name their one control for spans, or the like,
    differently."""
    kinds = {own.kind for one in sources for own in one.questions.values() if not own.takes_labels}
    for kind in sorted(kinds):
        of_each = [
            [name for name, own in one.questions.items() if own.kind == kind] for one in sources
        ]
        if max(map(len, of_each)) == 1:
            uses = Counter(name for names in of_each for name in names)
            common = min(uses, key=lambda name: (-uses[name], name))
            sources = [
                _renamed(source, names[0], common) if names else source
                for source, names in zip(sources, of_each, strict=True)
            ]
    return sources


def _renamed(source: Answers, old: str, new: str) -> Answers:
    if old not in source.questions or new in source.questions:
        return source
    others = {name: own for name, own in source.questions.items() if name != old}
    return replace(
        source,
        rows=source.rows.rename(columns={prefix + old: prefix + new for prefix in (LABEL, ORIGIN)}),
        texts=source.texts.rename(columns={old: new}),
        questions=others | {new: replace(source.questions[old], name=new)},
    )


def _with_one_choice(sources: Sequence[Answers], chosen: Sequence[str]) -> Sequence[Answers]:
    """Where each source has one choice, the same labels under two names may be one question."""
    labels: dict[str, set[str]] = {}
    names = {name for source in sources for name in source.label_questions}
    if len(names) < 2 or any(len(source.label_questions) > 1 for source in sources):
        return sources
    for source in sources:
        for name in source.label_questions:
            labels.setdefault(name, set()).update(map(comparable, labels_seen(source, name)))
    if not set.intersection(*labels.values()) or names <= set(chosen):
        return sources
    common, *others = sorted(names - {TABLE_QUESTION})
    is_of_tables = all(
        one.has_typed_names and not one.has_server_ids
        for one in sources
        if TABLE_QUESTION in one.questions
    )
    if others or not is_of_tables or TABLE_QUESTION in chosen:
        if chosen:
            return sources
        each = [part for name in labels for part in ("--control", name)]
        raise AmbiguousError(
            f"The sources have the same labels under {listing(labels)}, and controls are matched "
            "by name. If they are one question, give them one name in the files.",
            [Remedy("they are different questions", each)],
        )
    # A table does not name its question.
    return [_renamed(source, TABLE_QUESTION, common) for source in sources]


def _merged_questions(by_source: Iterable[Mapping[str, Question]]) -> dict[str, Question]:
    merged: dict[str, Question] = {}
    for questions in by_source:
        for name, question in questions.items():
            merged[name] = _joined(merged.get(name, question), question)
    return merged


def _joined(one: Question, other: Question) -> Question:
    """Where one side leaves the labels or the kind of choice open, so does the result."""
    if one.kind != other.kind:
        raise InputError(f"{one.name!r} has {one.kind} in one source and {other.kind} in another.")
    labels = None
    if one.labels and other.labels:
        labels = tuple(dict.fromkeys([*one.labels, *other.labels]))
    multiple = one.multiple
    if one.multiple != other.multiple:
        multiple = True if one.multiple or other.multiple else None
    return replace(one, labels=labels, multiple=multiple)


def _first_by_item(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat([table.astype(object) for table in tables])
    return stacked.groupby(level=0, sort=False).first()
