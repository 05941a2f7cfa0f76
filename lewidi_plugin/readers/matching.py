"""Which items of several sources are the same."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.missing_marks import MARKS
from lewidi_plugin.data.names import as_name
from lewidi_plugin.errors import AmbiguousError, Caution, InputError, Remedy, counted, listing
from lewidi_plugin.readers.tables.columns import column_key

# Label Studio stores an uploaded cat.jpg as /data/upload/3/1a2b3c4d-cat.jpg.
_UPLOAD_PREFIX = re.compile(r"^(?:\S*/)?upload/\d+/(?:[0-9a-f]{8}-)?")


def with_matching_items(sources: Sequence[Answers], key: str | None) -> Sequence[Answers]:
    """The sources with ids that are equal just where the items are."""
    if key is not None:
        return [_renamed(source, _values_of_key(source, key)) for source in sources]
    splits = {source.split for source in sources if source.split is not None}
    if len(splits) > 1:
        return [
            _renamed(
                source,
                {item: f"{source.split or source.source}:{item}" for item in source.data.index},
            )
            for source in sources
        ]
    for one, other in combinations(sources, 2):
        _require_same_items(one, other)
    return sources


def check_texts(sources: Sequence[Answers], key: str, trusts_ids: bool) -> list[Caution]:
    """Refuse a key that joins different texts. That a few were edited is only pointed out."""
    texts = [source.data["text"].map(_matchable) for source in sources if "text" in source.data]
    texts = [own[own.ne("")] for own in texts]
    if not texts:
        return []
    everywhere = pd.concat(texts)
    differing = _with_several(everywhere)
    if differing.empty:
        return []
    doubt = (
        f"Different texts have the same {key!r} for {counted(len(differing), 'item')}, such as "
        f"{listing(differing[:1])}."
    )
    shared_items = everywhere.index[everywhere.index.duplicated()].nunique()
    within_a_source = any(len(_with_several(own)) for own in texts)
    if not trusts_ids and (within_a_source or len(differing) * 2 > shared_items):
        raise InputError(f"{doubt} Change --key to a field that identifies an item, such as text.")
    return [Caution("merged_texts", f"{doubt} Each is taken for an edit, and the first is kept.")]


def _with_several(texts: "pd.Series[str]") -> "pd.Index[str]":
    counts = texts.groupby(level=0).nunique()
    return counts.index[counts > 1]


def about_unmatched_texts(sources: Sequence[Answers]) -> list[Caution]:
    """Where the text is the item, a typing error splits an item in two."""
    if len(sources) < 2 or not all(map(_is_named_by_text, sources)):
        return []
    items = pd.concat([source.data.index.to_series() for source in sources])
    alone = items[~items.duplicated(keep=False)]
    if alone.empty:
        return []
    message = (
        f"Items are matched on their text, and only one source has {listing(alone, 2)}. If a text "
        "was edited, name a column of ids with --column item=NAME."
    )
    return [Caution("unmatched_texts", message)]


def _is_named_by_text(source: Answers) -> bool:
    texts = source.data.get("text")
    return texts is not None and bool((texts.map(_matchable) == texts.index).all())


def _values_of_key(source: Answers, key: str) -> dict[str, str]:
    """Item → the value that it is matched on."""
    by_key = {column_key(name): name for name in source.data.columns}
    column = key if key in source.data else by_key.get(column_key(key))
    if column is None:
        if column_key(key) in ("id", "item"):
            return {item: item for item in source.data.index}
        raise InputError(
            f"{source.source} has no field {key!r} to match on. "
            f"Give --key one of {listing(source.data.columns)}."
        )
    values = source.data[column].map(_matchable)
    if len(lacking := values.index[values.eq("") & values.index.isin(source.rows["item"])]):
        raise InputError(
            f"In {source.source}, the items {listing(lacking)} have no {key!r}. "
            "Fill it in, or match on another field."
        )
    return {item: value for item, value in zip(values.index, values, strict=True) if value}


def _matchable(value: Any) -> str:
    """A field's value without what differs between two imports of the same item."""
    if isinstance(value, list | dict):
        value = json.dumps(value, sort_keys=True, ensure_ascii=False)
    if pd.isna(value):
        return ""
    text = unicodedata.normalize("NFC", as_name(value))
    return "" if text in MARKS else _UPLOAD_PREFIX.sub("", " ".join(text.split()))


def _renamed(source: Answers, names: Mapping[str, str]) -> Answers:
    def by_new_name(table: pd.DataFrame) -> pd.DataFrame:
        return table[table.index.isin(list(names))].rename(index=names)

    return replace(
        source,
        rows=source.rows.assign(item=source.rows["item"].map(names)),
        data=by_new_name(source.data),
        texts=by_new_name(source.texts),
        open_items=frozenset(names[item] for item in source.open_items if item in names),
    )


def _require_same_items(one: Answers, other: Answers) -> None:
    """Without a key, items match by id, so the ids must mean the same in both sources."""
    shared_ids = one.data.index.intersection(other.data.index)
    common_fields = [name for name in one.data.columns if name in other.data.columns]
    both_from_servers = one.has_server_ids and other.has_server_ids
    if both_from_servers and len(shared_ids) and len(one.data.columns) and not common_fields:
        raise InputError(
            f"{one.source} and {other.source} have no data field in common, so their ids may "
            "mean different items. If they mean the same, say so with --key id."
        )
    for name in ["text"] if "text" in common_fields else common_fields:
        _require_same_values(one, other, name, must_be_equal=both_from_servers or name == "text")


def _require_same_values(one: Answers, other: Answers, name: str, must_be_equal: bool) -> None:
    first = one.data[name].map(_matchable).replace("", None).dropna()
    second = other.data[name].map(_matchable).replace("", None).dropna()
    in_both = first.index.intersection(second.index)
    differing = in_both[first[in_both] != second[in_both]]
    same = in_both.difference(differing)
    under_other_ids = first.drop(same).isin(second.drop(same)).sum()
    tells_items_apart = name == "text" or (first.is_unique and second.is_unique)
    is_reordered = tells_items_apart and under_other_ids * 2 > min(len(first), len(second))

    by_field = Remedy(f"{name!r} tells the items apart", ["--key", name])
    by_id = Remedy("the ids are right, and the field was edited", ["--key", "id"])
    if len(differing) and (must_be_equal or is_reordered):
        raise AmbiguousError(
            f"The id {listing(differing[:1])} means different items in {one.source} and "
            f"{other.source}: its {name!r} differs.",
            [by_field] if is_reordered else [by_field, by_id],
        )
    if is_reordered:
        doubt = f"{one.source} and {other.source} hold the same items under different ids."
        raise AmbiguousError(doubt, [by_field])
