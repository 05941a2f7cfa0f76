"""Takes out of a source whatever names a person, before anything is counted."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from lewidi_plugin.data.annotators import (
    REST,
    adjudicators_of,
    excluded_people,
    find_person,
    group_members,
    model_accounts,
)
from lewidi_plugin.data.answers import LABEL, SPANS, Answers
from lewidi_plugin.data.markings import Marking
from lewidi_plugin.data.names import as_name, comparable
from lewidi_plugin.errors import counted
from lewidi_plugin.findings.pooling import SMALL_GROUP, pooled_attributes, with_pooled_groups
from lewidi_plugin.readers.merging import person_name
from lewidi_plugin.readers.tables.column_names import has_person_word, words_of
from lewidi_plugin.settings import ModelKind, Settings

REDACTED = "[e-mail]"
EXCLUDED = "an excluded annotator"

_EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%-]+@[\w-]+(?:\.[\w-]+)+")


@dataclass(frozen=True)
class Anonymised:
    answers: Answers
    settings: Settings
    #: In words, what was taken out, and what could still give someone away.
    left_out: list[str]
    warnings: list[str]


def anonymise(
    answers: Answers, settings: Settings, with_groups: bool, pools_groups: bool = False
) -> Anonymised:
    """`pools_groups` is for those made from an attribute, which nobody has chosen one by one."""
    excluded = excluded_people(settings, answers.known_names)
    rows = answers.rows[~answers.rows["annotator"].isin(excluded)]
    adjudicators = adjudicators_of(settings.adjudicators, answers.known_names)
    models = _model_names(settings, answers.known_names)
    people = _pseudonyms(rows[~rows["annotator"].isin([*adjudicators, *models])], "annotator")
    pseudonyms = people | models
    pseudonyms |= _pseudonyms(
        rows[rows["annotator"].isin(adjudicators)], "adjudicator", also=adjudicators
    )
    attributes = {new: answers.attributes.get(name, {}) for name, new in people.items()}
    anonymous = _anonymous_answers(answers, rows, pseudonyms)
    anonymous = replace(anonymous, attributes=pooled_attributes(attributes))
    if pools_groups:
        settings = with_pooled_groups(settings, list(people))
    renamed = _anonymous_settings(settings, answers.known_names, pseudonyms, with_groups)

    left_out = ["the annotators' names, e-mail addresses and user ids"]
    if excluded:
        left_out.append(f"the votes of {counted(len(excluded), 'excluded annotator')}")
    if not anonymous.texts.set_axis(answers.texts.index).equals(answers.texts.astype(object)):
        left_out.append(f"e-mail addresses in texts, which now read {REDACTED}")
    for name in answers.span_questions:
        if not anonymous.rows[SPANS + name].equals(rows[SPANS + name]):
            left_out.append(f"e-mail addresses in the texts of {name!r}, which are now made of x")
    if (settings.groups or settings.weights) and not with_groups:
        left_out.append("groups, weights and the schemes that depend on them (see --with-groups)")
    if anonymous.attributes:
        left_out.append(f"attributes that fewer than {SMALL_GROUP} people share, which are pooled")
    if renamed.ties == "random" and settings.ties != "random":
        left_out.append("whom ties favour, so they are broken at random")

    warnings = _about_small_groups(renamed.groups, len(people))
    if renamed.weights or renamed.ties.startswith("annotator:"):
        warnings.append("A weight or a tie rule singles a person out. Get their consent too.")
    return Anonymised(anonymous, renamed, left_out, warnings)


def anonymous_reading(answers: Answers) -> str:
    """How the source was read, without the files and columns that are named after people."""

    def hidden(quoted: re.Match[str]) -> str:
        names_a_person = not answers.known_names.keys().isdisjoint(
            {quoted[1], person_name(quoted[1])}
        )
        return "(a name)" if names_a_person else quoted[0]

    return re.sub(r"'([^']*)'", hidden, answers.reading)


def _pseudonyms(rows: pd.DataFrame, role: str, also: Sequence[str] = ()) -> dict[str, str]:
    """Numbered by a digest of what each person answered, which says nothing of who they are.

    Those in `also` get one even if they have answered nothing.
    """
    of_choices, of_spans = (
        [name for name in rows.columns if name.startswith(prefix)] for prefix in (LABEL, SPANS)
    )
    answers = rows[["item", *(of_choices or of_spans)]].astype(object)
    spelled = answers.map(lambda cell: ascii(sorted(cell) if isinstance(cell, frozenset) else cell))
    hashes = pd.util.hash_pandas_object(spelled, index=False)
    totals = hashes.groupby(rows["annotator"].to_numpy()).sum()
    order = sorted(totals.index, key=lambda name: hashlib.sha256(b"%d" % totals[name]).digest())
    order += [name for name in also if name not in order]
    return {name: f"{role}-{place}" for place, name in enumerate(order, start=1)}


def _model_names(settings: Settings, known_names: Mapping[str, str]) -> dict[str, str]:
    """A model's account keeps its name, unless that is an e-mail address."""
    accounts = sorted(model_accounts(settings, known_names))
    return {
        name: f"model-{place}" if "@" in name else name
        for place, name in enumerate(accounts, start=1)
    }


def _anonymous_answers(
    answers: Answers, rows: pd.DataFrame, pseudonyms: Mapping[str, str]
) -> Answers:
    new_names = {
        comparable(name): pseudonyms.get(person, EXCLUDED)
        for name, person in answers.known_names.items()
    }
    new_ids = _new_item_ids({*answers.data.index, *rows["item"].dropna().astype(str)})
    rows = rows.assign(annotator=rows["annotator"].map(pseudonyms).astype(object))
    for name in answers.span_questions:
        rows[SPANS + name] = rows[SPANS + name].map(_masked, na_action="ignore").astype(object)
    if new_ids:
        rows = rows.assign(item=rows["item"].replace(new_ids))
    return replace(
        answers,
        source="The source",
        rows=rows,
        data=_anonymous_table(answers.data, new_names).rename(index=new_ids),
        texts=_anonymous_table(answers.texts, {}).rename(index=new_ids),
        open_items=frozenset(new_ids.get(item, item) for item in answers.open_items),
        aliases={name: name for name in pseudonyms.values()},
        cautions=(),
        reading="",
    )


def _anonymous_settings(
    settings: Settings,
    known_names: Mapping[str, str],
    pseudonyms: Mapping[str, str],
    with_groups: bool,
) -> Settings:
    groups: dict[str, list[str]] = {}
    weights = {}
    if with_groups:
        group_of = group_members(settings.groups, known_names)
        for group in settings.groups:
            members = [new for person, new in pseudonyms.items() if group_of.get(person) == group]
            if members:
                groups[group] = sorted(members)
        for name, weight in settings.weights.items():
            person = find_person(name, known_names, "A weight")
            if person in pseudonyms:
                weights[pseudonyms[person]] = weight

    # Without the groups, a rule that favours one, or a person, would still give them away.
    ties = settings.ties
    kind, _, name = ties.partition(":")
    if kind == "annotator":
        person = find_person(name, known_names, "The tie rule")
        ties = (
            f"annotator:{pseudonyms[person]}" if with_groups and person in pseudonyms else "random"
        )
    elif kind == "group" and not groups:
        ties = "random"
    adjudicators = adjudicators_of(settings.adjudicators, known_names)
    models = []
    for source in settings.model_sources:
        if source.kind is ModelKind.ANNOTATOR:
            account = find_person(source.name, known_names, "A model annotator")
            source = replace(source, name=pseudonyms[account])
        models.append(str(source))
    return settings.overridden(
        model_annotators=models,
        groups=groups,
        weights=weights,
        exclude=[],
        adjudicators=sorted(pseudonyms[name] for name in adjudicators),
        ties=ties,
    )


def _anonymous_table(table: pd.DataFrame, new_names: Mapping[str, str]) -> pd.DataFrame:
    """Without e-mail addresses, and with pseudonyms where a cell is an annotator's name.

    A user id or a single letter could be anything, so it counts only in a field named for people,
    such as "first_coder".
    """

    def anonymous(value: Any, is_about_people: bool) -> Any:
        if isinstance(value, list):
            return [anonymous(part, is_about_people) for part in value]
        if isinstance(value, dict):
            return {
                anonymous(key, is_about_people): anonymous(part, is_about_people)
                for key, part in value.items()
            }
        name = comparable(as_name(value)) if new_names else ""
        if name in new_names and (is_about_people or (len(name) > 1 and not name.isdigit())):
            return new_names[name]
        return _EMAIL.sub(REDACTED, value) if isinstance(value, str) and "@" in value else value

    columns = {}
    for field in table.columns:
        is_about_people = has_person_word(field) or words_of(field)[-1:] in (["by"], ["to"])
        cells = [anonymous(cell, is_about_people) for cell in table[field]]
        columns[field] = pd.Series(cells, table.index, object)
    return pd.DataFrame(columns, table.index, table.columns, dtype=object)


def _masked(marking: Marking) -> Marking:
    """An e-mail address becomes one of x's, and keeps its length so that the offsets hold."""
    if "@" not in marking.text:
        return marking
    text = _EMAIL.sub(lambda address: re.sub(r"\w", "x", address[0]), marking.text)
    return replace(marking, text=text)


def _new_item_ids(items: Iterable[str]) -> dict[str, str]:
    """For the items whose id holds an e-mail address, as a text that is the key can."""
    named = sorted(item for item in items if "@" in item and _EMAIL.search(item))
    return {
        item: f"{_EMAIL.sub(REDACTED, item)} #{place}" for place, item in enumerate(named, start=1)
    }


def _about_small_groups(groups: Mapping[str, list[str]], people: int) -> list[str]:
    if not groups:
        return []
    sizes = Counter({name: len(members) for name, members in groups.items()})
    sizes[REST] += people - sizes.total()
    return [
        f"The group {name!r} has {counted(size, 'member')}. Whoever knows the team can tell who "
        "that is and read their votes, so get their consent before you publish."
        for name, size in sizes.items()
        if 0 < size < SMALL_GROUP
    ]
