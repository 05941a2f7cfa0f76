"""Joins several sources into one, and refuses where that would take a guess."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import ASKED, LABEL, Answers, Question
from lewidi_plugin.data.names import as_name
from lewidi_plugin.errors import Caution, InputError, counted, listing
from lewidi_plugin.readers.tables.columns import plain

# Label Studio stores an uploaded cat.jpg as /data/upload/3/1a2b3c4d-cat.jpg.
_UPLOAD_PREFIX = re.compile(r"^(?:\S*/)?upload/\d+/(?:[0-9a-f]{8}-)?")


def merge(
    sources: Sequence[Answers], key: str | None, annotator_per_file: bool, repeats_allowed: bool
) -> Answers:
    if len(sources) == 1 and key is None and not annotator_per_file:
        return sources[0]
    if annotator_per_file:
        if len({person_name(source.source) for source in sources}) < len(sources):
            raise InputError("Two files differ only in their ending. Name each after its author.")
        sources = [_as_one_person(source) for source in sources]
    questions = _questions(sources)
    partial = [name for name in questions if any(name not in s.questions for s in sources)]
    marked = []
    for number, source in enumerate(sources):
        asked = {ASKED + name: name in source.questions for name in partial}
        rows = source.rows.assign(source=number, own_item=source.rows["item"], **asked)
        marked.append(replace(source, rows=rows))
    cautions = [caution for source in sources for caution in source.cautions]
    if partial:
        message = f"Only some sources have {listing(partial)}. Controls are matched by name."
        cautions.append(Caution("merged_controls", message))
    if key is not None:
        marked = [_renamed(source, _keys(source, key)) for source in marked]
        cautions += _about_differing_texts(marked, key)
    elif len({source.split for source in sources} - {None}) > 1:
        marked = [_renamed(s, {i: f"{s.split}:{i}" for i in s.data.index}) for s in marked]
    else:
        for one, other in combinations(sources, 2):
            _require_same_items(one, other)
    rows = _without_copies(pd.concat([source.rows for source in marked], ignore_index=True))
    if not repeats_allowed:
        _require_distinct_people(rows, sources, key)
    return Answers(
        sources[0].source if len(sources) == 1 else "The merged source",
        questions,
        rows.drop(columns=["source", "own_item"]),
        _first_by_item([source.data for source in marked]),
        _first_by_item([source.texts.replace("", None) for source in marked]),
        open_items=frozenset().union(*(source.open_items for source in marked)),
        aliases={alias: name for source in sources for alias, name in source.aliases.items()},
        left_out={name: kind for source in sources for name, kind in source.left_out.items()},
        ignored=sum((Counter(source.ignored) for source in sources), Counter()),
        cautions=tuple(dict.fromkeys(cautions)),
    )


def _as_one_person(source: Answers) -> Answers:
    if len(people := source.rows["annotator"].dropna().unique()) > 1:
        raise InputError(
            f"{source.source} holds the work of several annotators ({listing(people)}), so "
            "--annotator-per-file would make one person of them. Drop it, or split the source."
        )
    name = person_name(source.source)
    return replace(source, rows=source.rows.assign(annotator=name), aliases={name: name})


def person_name(source: str) -> str:
    """What --annotator-per-file calls the author of "ana.csv" or of "Project 3"."""
    return re.sub(r"^Project (\d+)$", r"project-\1", re.sub(r"(\.min)?\.\w+$", "", source))


def _keys(source: Answers, key: str) -> dict[str, str]:
    """Item → the value that it is matched on."""
    fields = {plain(name): name for name in source.data.columns}
    if key not in source.data and plain(key) not in fields:
        if plain(key) in ("id", "item"):
            return {item: item for item in source.data.index}
        raise InputError(
            f"{source.source} has no field {key!r} to match on. "
            f"Give --key one of {listing(source.data.columns)}."
        )
    keys = source.data[key if key in source.data else fields[plain(key)]].map(_comparable)
    if len(lacking := keys.index[keys.eq("") & keys.index.isin(source.rows["item"])]):
        raise InputError(
            f"In {source.source}, the items {listing(lacking)} have no {key!r}. "
            "Fill it in, or match on another field."
        )
    return {item: value for item, value in zip(keys.index, keys, strict=True) if value}


def _comparable(value: Any) -> str:
    """A field's value without what differs between two imports of the same item."""
    if isinstance(value, list | dict):
        value = json.dumps(value, sort_keys=True, ensure_ascii=False)
    if pd.isna(value):
        return ""
    return _UPLOAD_PREFIX.sub("", " ".join(unicodedata.normalize("NFC", as_name(value)).split()))


def _renamed(source: Answers, names: Mapping[str, str]) -> Answers:
    def by_name(table: pd.DataFrame) -> pd.DataFrame:
        return table[table.index.isin(list(names))].rename(index=names)

    return replace(
        source,
        rows=source.rows.assign(item=source.rows["item"].map(names)),
        data=by_name(source.data),
        texts=by_name(source.texts),
        open_items=frozenset(names[item] for item in source.open_items if item in names),
    )


def _require_same_items(one: Answers, other: Answers) -> None:
    """Without a key, items match by id, so the ids must mean the same in both sources."""
    shared = one.data.index.intersection(other.data.index)
    common = [name for name in one.data.columns if name in other.data.columns]
    served = one.has_server_ids and other.has_server_ids
    if served and len(shared) and not common and len(one.data.columns):
        raise InputError(
            f"{one.source} and {other.source} have no data field in common, so their ids may "
            "mean different items. If they mean the same, say so with --key id."
        )
    for field in ["text"] if "text" in common else common:
        first, second = (
            s.data[field].map(_comparable).replace("", None).dropna() for s in (one, other)
        )
        both = first.index.intersection(second.index)
        differing = both[first[both] != second[both]]
        same = both.difference(differing)
        moved = first.drop(same).isin(second.drop(same)).sum()
        # A field that tells items apart, and whose values meet again under other ids.
        identifies = field == "text" or (first.is_unique and second.is_unique)
        reordered = identifies and moved * 2 > min(len(first), len(second))
        advice = f"Match items on a field with --key, such as --key {field}."
        if len(differing) and (served or field == "text" or reordered):
            raise InputError(
                f"The id {listing(differing[:1])} means different items in {one.source} and "
                f"{other.source}. {advice}"
            )
        if reordered:
            raise InputError(
                f"{one.source} and {other.source} hold the same items under different ids. {advice}"
            )


def _about_differing_texts(sources: Sequence[Answers], key: str) -> list[Caution]:
    texts = [s.data["text"].map(_comparable) for s in sources if "text" in s.data]
    variety = pd.concat(texts).replace("", None).groupby(level=0).nunique() if texts else None
    if variety is None or not len(differing := variety.index[variety > 1]):
        return []
    message = (
        f"Different texts were merged under {counted(len(differing), 'value')} of {key!r}, "
        f"such as {listing(differing[:1])}. Check that the field identifies an item."
    )
    return [Caution("merged_texts", message)]


def _without_copies(rows: pd.DataFrame) -> pd.DataFrame:
    """Two exports of one project hold the same annotations."""
    if not {"annotation_id", "updated_at"} <= set(rows.columns):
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
    names = [sources[number].source for number in clash["source"].unique()]
    if len(names) == 1:
        raise InputError(
            f"In {names[0]}, the items {listing(clash['own_item'])} have the same {key!r}. "
            "Match on a field that is unique, or say that they are one item with --repeats last."
        )
    raise InputError(
        f"The annotator {annotator!r} labelled the same item in {names[0]} and {names[1]}. If "
        "those are different people, add --annotator-per-file; if not, add --repeats last."
    )


def _questions(sources: Sequence[Answers]) -> dict[str, Question]:
    questions: dict[str, Question] = {}
    for question in (question for source in sources for question in source.questions.values()):
        known = questions.setdefault(question.name, question)
        if known.labels != question.labels:
            both = (*known.labels, *question.labels) if known.labels and question.labels else ()
            known = replace(known, labels=tuple(dict.fromkeys(both)) or None)
        if known.multiple != question.multiple:
            known = replace(known, multiple=known.multiple or question.multiple or None)
        questions[question.name] = known
    return questions


def _first_by_item(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return (
        pd.concat([table.astype(object) for table in tables]).groupby(level=0, sort=False).first()
    )
