"""Takes out of a source whatever names a person, before anything is counted."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from lewidi_plugin.data.annotators import REST, find_person, group_members
from lewidi_plugin.data.answers import LABEL, Answers
from lewidi_plugin.errors import counted
from lewidi_plugin.settings import Settings

#: In a group with fewer people, each of them is easy to identify.
SMALL_GROUP = 5
REDACTED = "[e-mail]"

_EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%-]+@[\w-]+(?:\.[\w-]+)+")


@dataclass(frozen=True)
class Anonymised:
    answers: Answers
    settings: Settings
    left_out: list[str]
    warnings: list[str]


def anonymise(answers: Answers, settings: Settings, with_groups: bool) -> Anonymised:
    people = {name: name for name in answers.rows["annotator"].dropna().unique()} | {
        **answers.aliases
    }
    excluded = {find_person(name, people, "The exclusion") for name in settings.exclude}
    rows = answers.rows[~answers.rows["annotator"].isin(excluded)]
    pseudonyms = _pseudonyms(rows)
    items = _item_names({*answers.data.index, *rows["item"].dropna().astype(str)})
    rows = rows.assign(
        annotator=rows["annotator"].map(pseudonyms).astype(object),
        item=rows["item"].replace(items) if items else rows["item"],
    )
    data, texts = (_redacted(t).rename(index=items) for t in (answers.data, answers.texts))
    left_out = ["the annotators' names, e-mail addresses and user ids"]
    left_out += [f"the votes of {counted(len(excluded), 'excluded annotator')}"] if excluded else []
    if not texts.set_axis(answers.texts.index).equals(answers.texts.astype(object)):
        left_out.append(f"e-mail addresses in texts, which now read {REDACTED}")
    if (settings.groups or settings.weights) and not with_groups:
        left_out.append("groups, weights and the schemes that depend on them (see --with-groups)")
    renamed = {alias: pseudonyms[name] for alias, name in people.items() if name in pseudonyms}
    membership = group_members(settings.groups, people) if with_groups else {}
    groups = {
        group: sorted(pseudonyms[p] for p in pseudonyms if membership.get(p) == group)
        for group in settings.groups
    }
    groups = {name: members for name, members in groups.items() if members}
    weights = {
        pseudonyms[person]: weight
        for name, weight in (settings.weights if with_groups else {}).items()
        if (person := find_person(name, people, "A weight")) in pseudonyms
    }
    anonymous = replace(
        answers,
        source="The source",
        rows=rows,
        data=data,
        texts=texts,
        open_items=frozenset(items.get(item, item) for item in answers.open_items),
        aliases={name: name for name in pseudonyms.values()},
        cautions=(),
    )
    ties = _ties(settings.ties, people, renamed if with_groups else {}, groups)
    left_out += ["whom ties favour, so they are broken at random"] * (
        ties == "random" != settings.ties
    )
    warnings = _small_groups(groups, len(pseudonyms))
    if weights or ties.startswith("annotator:"):
        warnings.append("A weight or a tie rule singles a person out. Get their consent too.")
    own = settings.overridden(groups=groups, weights=weights, exclude=[], ties=ties)
    return Anonymised(anonymous, own, left_out, warnings)


def _pseudonyms(rows: pd.DataFrame) -> dict[str, str]:
    """Numbered by a digest of what each person answered, which says nothing of who they are."""
    answers = rows[["item", *(c for c in rows.columns if c.startswith(LABEL))]].astype(object)
    spelled = answers.map(lambda cell: ascii(sorted(cell) if isinstance(cell, frozenset) else cell))
    hashes = pd.util.hash_pandas_object(spelled, index=False)
    totals = hashes.groupby(rows["annotator"].to_numpy()).sum()
    order = sorted(totals.index, key=lambda name: hashlib.sha256(b"%d" % totals[name]).digest())
    return {name: f"annotator-{number}" for number, name in enumerate(order, start=1)}


def _item_names(items: Iterable[str]) -> dict[str, str]:
    """New names for the items whose id holds an e-mail address, as a text that is the key can."""
    named = sorted(item for item in items if "@" in item and _EMAIL.search(item))
    return {item: f"{_EMAIL.sub(REDACTED, item)} #{n}" for n, item in enumerate(named, start=1)}


def _redacted(table: pd.DataFrame) -> pd.DataFrame:
    def clean(value: Any) -> Any:
        if isinstance(value, list):
            return [clean(part) for part in value]
        if isinstance(value, dict):
            return {clean(key): clean(part) for key, part in value.items()}
        return _EMAIL.sub(REDACTED, value) if isinstance(value, str) and "@" in value else value

    cleaned = {name: pd.Series(map(clean, table[name]), table.index, object) for name in table}
    return pd.DataFrame(cleaned, table.index, table.columns, dtype=object)


def _ties(
    rule: str, people: Mapping[str, str], renamed: Mapping[str, str], groups: Mapping[str, object]
) -> str:
    """Without the groups, a rule that favours one, or a person, would still give them away."""
    kind, _, name = rule.partition(":")
    if kind == "annotator":
        person = renamed.get(find_person(name, people, "The tie rule"))
        return f"annotator:{person}" if person else "random"
    return "random" if kind == "group" and not groups else rule


def _small_groups(groups: Mapping[str, list[str]], people: int) -> list[str]:
    sizes = {name: len(members) for name, members in groups.items()}
    sizes[REST] = sizes.get(REST, 0) + (people - sum(sizes.values()) if groups else 0)
    return [
        f"The group {name!r} has {counted(size, 'member')}. Whoever knows the team can tell who "
        "that is and read their votes, so get their consent before you publish."
        for name, size in sizes.items()
        if 0 < size < SMALL_GROUP
    ]
