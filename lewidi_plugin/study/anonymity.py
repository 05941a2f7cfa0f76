"""Takes out of a source whatever names a person, before anything is counted."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from lewidi_plugin.data.annotators import (
    REST,
    adjudicators_of,
    adjudicators_since,
    excluded_people,
    find_person,
    group_members,
    model_accounts,
)
from lewidi_plugin.data.answers import LABEL, REASON, ROUND, Answers
from lewidi_plugin.data.crediting import are_rulings
from lewidi_plugin.data.own_values import OwnValues
from lewidi_plugin.data.rulings import LEAD, KeptRuling
from lewidi_plugin.errors import counted
from lewidi_plugin.kinds import kind_named
from lewidi_plugin.kinds.kind import Kind
from lewidi_plugin.settings import START, ModelKind, Settings
from lewidi_plugin.stats.aggregation.withholding import (
    withholding_caution,
    withholding_cautions,
)
from lewidi_plugin.study.anonymous_fields import (
    SMALL_GROUP,
    anonymous_data,
    names_in,
    pooled_attributes,
    with_new_values,
    with_pooled_groups,
    without_addresses,
)
from lewidi_plugin.study.person_names import EMAIL, REDACTED, PersonNames, kept_apart
from lewidi_plugin.study.study import Study

EXCLUDED = "an excluded annotator"


@dataclass(frozen=True)
class Renamed:
    """A source under pseudonyms, and the key to it. Each mapping is from the old to the new."""

    answers: Answers
    settings: Settings
    names: PersonNames
    people: Mapping[str, str]
    groups: Mapping[str, str]
    #: Only those that changed.
    fields: Mapping[str, str]
    items: Mapping[str, str]

    def in_place_of(self, study: Study) -> Study:
        history = study.resources.history
        plans = [
            plan.model_copy(
                update={
                    "group": plan.group and self.groups.get(plan.group, plan.group),
                    "items": [
                        one.model_copy(update={"id": self.items.get(one.id, one.id)})
                        for one in plan.items
                    ],
                    "sample": plan.sample and plan.sample.renamed(self.items, self.fields),
                }
            )
            for plan in history.plans
        ]
        resources = replace(study.resources, history=replace(history, plans=plans))
        return replace(
            study, answers=self.answers, settings=self.settings, resources=resources, snapshot=None
        )

    def kept(self, fields: Iterable[str]) -> list[str]:
        return [self.fields.get(name, name) for name in fields]

    def message(self, text: str, files: Sequence[Path]) -> str:
        """Without people's names, and without those of the files, which can be anyone's."""
        for name in sorted({file.name for file in files} - {""}, key=len, reverse=True):
            text = re.sub(rf"(?<![\w.])(?:[\w.-]+/)*{re.escape(name)}(?!\w)", "(a file)", text)
        text = re.sub(
            r"'([^']*)'", lambda one: "(a name)" if self.names.is_someone(one[1]) else one[0], text
        )
        return self.names.in_name(text)


@dataclass(frozen=True)
class LeftOut:
    what: str
    #: The option that keeps it, if one does.
    kept_by: str | None = None

    def __str__(self) -> str:
        return f"{self.what} (see {self.kept_by})" if self.kept_by else self.what


@dataclass(frozen=True)
class Anonymised(Renamed):
    #: In words, what was taken out, and what could still give someone away.
    left_out: list[LeftOut]
    warnings: list[str]


def shapes_labels(settings: Settings) -> bool:
    """Whether the labels depend on who people are: by groups, weights or a tie rule."""
    is_weighted = any(weight != 1 for weight in settings.weights.values())
    return bool(settings.groups) or is_weighted or settings.ties_favour_someone


def pseudonymise(answers: Answers, settings: Settings, *, numbers_groups: bool = True) -> Renamed:
    """With other names for people and groups, and the same texts, labels and figures."""
    answers, settings = _with_roles_apart(answers, settings)
    known = answers.known_names
    excluded = excluded_people(settings, known)
    rows = answers.rows[~answers.rows["annotator"].isin(excluded)]
    adjudicators = adjudicators_of(settings.adjudicators, known)
    models = model_accounts(settings, known)
    is_adjudicator = rows["annotator"].isin(adjudicators)
    given = rows[
        [
            "annotator",
            "item",
            *(LABEL + name for name in answers.label_questions or answers.questions),
        ]
    ]
    people = _pseudonyms(given[~is_adjudicator & ~rows["annotator"].isin(models)], "annotator")
    people |= _pseudonyms(given[is_adjudicator], "adjudicator", also=adjudicators)
    by_any_name = {
        name: people.get(person, EXCLUDED if person in excluded else "a colleague")
        for name, person in known.items()
        if person not in models
    }
    names = names_in(answers, settings, by_any_name)
    people |= {
        name: name if names.in_name(name) == name else f"model-{place}"
        for place, name in enumerate(sorted(models), start=1)
    }

    data, fields = anonymous_data(answers, settings, names)
    items = names.in_field("", {*data.index, *rows["item"].dropna().astype(str)}, gist=str)
    rows = rows.assign(annotator=rows["annotator"].map(people).astype(object))
    rows = rows.drop(columns=REASON, errors="ignore")
    lead = [LEAD] if answers.rulings else []
    if items:
        rows = rows.assign(item=with_new_values(rows["item"], items))
    if ROUND in rows:
        rounds = names.in_field(ROUND, map(str, rows[ROUND].dropna().unique()))
        rows = rows.assign(**{ROUND: with_new_values(rows[ROUND], rounds)}) if rounds else rows
    renamed = replace(
        answers,
        source="The source",
        rows=rows,
        data=data.rename(index=items),
        texts=answers.texts.rename(index=items),
        former_ids={new: old for old, new in items.items()},
        open_items=frozenset(items.get(item, item) for item in answers.open_items),
        rulings=[_unsigned(one, items.get(one.item, one.item)) for one in answers.rulings],
        aliases={name: name for name in (*people.values(), *lead)},
        attributes=_attributes(answers.attributes, people, names),
        cautions=withholding_cautions(answers.cautions),
        reading="",
        own_values=OwnValues(),
    )
    members = _members(settings, known, people)
    groups = _numbered(members) if numbers_groups else _group_names(members, names)
    settings = _renamed_people(settings, known, people, groups)
    settings = settings.overridden(
        groups={groups[name]: own for name, own in members.items() if own},
        adjudicators=list(dict.fromkeys([*settings.adjudicators, *lead])),
    )
    return Renamed(renamed, _renamed_fields(settings, fields), names, people, groups, fields, items)


def _unsigned(ruling: KeptRuling, item: str) -> KeptRuling:
    """Its parts lose their copies of the item's text, too, which can hold an address."""
    answer = ruling.answer
    if isinstance(answer, list):
        answer = [one | {"text": None} if isinstance(one, dict) else one for one in answer]
    return replace(ruling, item=item, answer=answer, author=LEAD, note="")


def under_pseudonyms(study: Study) -> tuple[Study, Renamed]:
    """For a file that is made to be shared. The cautions stay, as only the terminal gets them."""
    renamed = pseudonymise(study.answers, study.settings)
    answers = replace(renamed.answers, cautions=study.answers.cautions)
    return replace(renamed.in_place_of(study), answers=answers), renamed


def anonymise(
    answers: Answers,
    settings: Settings,
    with_groups: bool,
    *,
    pools_groups: bool = False,
    numbers_groups: bool = False,
) -> Anonymised:
    """`pools_groups` is for those made from an attribute, which nobody has chosen one by one."""
    renamed = pseudonymise(answers, settings, numbers_groups=numbers_groups)
    people = [new for new in renamed.people.values() if new.startswith("annotator-")]
    anonymous, addresses = _without_addresses(renamed.answers)
    left_out = [*map(LeftOut, ["the annotators' names, e-mail addresses and user ids", *addresses])]
    if excluded := excluded_people(settings, answers.known_names):
        left_out.append(LeftOut(f"the votes of {counted(len(excluded), 'excluded annotator')}"))
    attributes = pooled_attributes({name: anonymous.attributes.get(name, {}) for name in people})
    if attributes:
        left_out.append(
            LeftOut(f"attributes that fewer than {SMALL_GROUP} people share, which are pooled")
        )

    own, cautions = renamed.settings, anonymous.cautions
    if not with_groups and shapes_labels(settings):
        # Without the groups, a rule that favours one, or a person, would still give them away.
        ties = "random" if own.ties_favour_someone else own.ties
        own = own.overridden(groups={}, weights={}, ties=ties)
        cautions += (withholding_caution(False, "--with-groups keeps them."),)
        left_out.append(
            LeftOut("groups, weights and the schemes that depend on them", "--with-groups")
        )
    elif pools_groups:
        own = with_pooled_groups(own, people)
        if len(_sizes(own.groups, len(people))) < len(_sizes(renamed.settings.groups, len(people))):
            cautions += (withholding_caution(True, "`export --with-balanced` has them."),)
            left_out.append(
                LeftOut(
                    "the schemes that depend on the groups, as small ones are pooled",
                    "--with-balanced",
                )
            )
    if own.ties == "random" and settings.ties != "random":
        left_out.append(LeftOut("whom ties favour, so they are broken at random"))

    warnings = _about_small_groups(own.groups, len(people))
    warnings += _about_names_in_answers(renamed, anonymous)
    if own.weights or own.ties.startswith("annotator:"):
        warnings.append("A weight or a tie rule singles a person out. Get their consent too.")
    anonymous = replace(anonymous, attributes=attributes, cautions=cautions)
    key: dict[str, Any] = vars(renamed) | {"answers": anonymous, "settings": own}
    return Anonymised(**key, left_out=left_out, warnings=warnings)


def _with_roles_apart(answers: Answers, settings: Settings) -> tuple[Answers, Settings]:
    """Someone who first voted and then ruled becomes two, as no times will tell those apart."""
    since = adjudicators_since(settings, answers.known_names)
    ruling_as = {name: f"{name} (ruling)" for name, moment in since.items() if moment != START}
    if not ruling_as:
        return answers, settings.model_copy(update={"rulings_since": {}})
    people = answers.rows["annotator"]
    rows = answers.rows.assign(
        annotator=people.mask(are_rulings(answers.rows, since), people.replace(ruling_as))
    )
    aliases = answers.known_names | {name: name for name in ruling_as.values()}
    changes = {"adjudicators": [ruling_as.get(name, name) for name in since], "rulings_since": {}}
    return replace(answers, rows=rows, aliases=aliases), settings.model_copy(update=changes)


def _pseudonyms(rows: pd.DataFrame, role: str, also: Sequence[str] = ()) -> dict[str, str]:
    """Numbered by a digest of what each person answered, which says nothing of who they are.

    Those in `also` get one even if they have answered nothing.
    """
    answers = rows.drop(columns="annotator").astype(object)
    spelled = answers.map(lambda cell: ascii(sorted(cell) if isinstance(cell, frozenset) else cell))
    hashes = pd.util.hash_pandas_object(spelled, index=False)
    totals = hashes.groupby(rows["annotator"].to_numpy()).sum()
    order = sorted(totals.index, key=lambda name: hashlib.sha256(b"%d" % totals[name]).digest())
    order += [name for name in also if name not in order]
    return {name: f"{role}-{place}" for place, name in enumerate(order, start=1)}


def _attributes(
    attributes: Mapping[str, Mapping[str, str]], people: Mapping[str, str], names: PersonNames
) -> dict[str, dict[str, str]]:
    """One such as `supervisor` can name a colleague."""
    titles = {title for own in attributes.values() for title in own}
    new = {
        title: names.in_field(title, (own[title] for own in attributes.values() if title in own))
        for title in titles
    }
    return {
        people[person]: {title: new[title].get(value, value) for title, value in own.items()}
        for person, own in attributes.items()
        if person in people
    }


def _members(
    settings: Settings, known_names: Mapping[str, str], people: Mapping[str, str]
) -> dict[str, list[str]]:
    """By each group's old name, its members' pseudonyms."""
    group_of = group_members(settings.groups, known_names)
    return {
        group: sorted(new for person, new in people.items() if group_of.get(person) == group)
        for group in settings.groups
    }


def _numbered(groups: Iterable[str]) -> dict[str, str]:
    return {name: REST if name == REST else f"group-{n}" for n, name in enumerate(groups, start=1)}


def _group_names(members: Mapping[str, list[str]], names: PersonNames) -> dict[str, str]:
    """A group that is called after a person gets a number."""
    changed = {
        name: number
        for name, number in _numbered(members).items()
        if names.in_name(name) != name or names.calls_by_name(name, members[name])
    }
    return {name: name for name in members} | kept_apart(changed, members)


def _renamed_people(
    settings: Settings,
    known_names: Mapping[str, str],
    people: Mapping[str, str],
    groups: Mapping[str, str],
) -> Settings:
    def pseudonym(name: str, named_by: str) -> str | None:
        return people.get(find_person(name, known_names, named_by))

    weights = {pseudonym(name, "A weight"): weight for name, weight in settings.weights.items()}
    ties = settings.ties
    kind, _, name = ties.partition(":")
    if kind == "annotator":
        favoured = pseudonym(name, "The tie rule")
        ties = f"annotator:{favoured}" if favoured else "random"
    elif kind == "group":
        has_members = name not in groups or _members(settings, known_names, people)[name]
        ties = f"group:{groups.get(name, name)}" if has_members else "random"
    models = [
        replace(source, name=people[find_person(source.name, known_names, "A model annotator")])
        if source.kind is ModelKind.ANNOTATOR
        else source
        for source in settings.model_sources
    ]
    adjudicators = adjudicators_of(settings.adjudicators, known_names)
    return settings.overridden(
        model_annotators=list(map(str, models)),
        weights={name: weight for name, weight in weights.items() if name},
        exclude=[],
        adjudicators=sorted(people[name] for name in adjudicators),
        ties=ties,
    )


def _renamed_fields(settings: Settings, fields: Mapping[str, str]) -> Settings:
    if not fields:
        return settings
    models = [
        replace(source, name=fields.get(source.name, source.name))
        if source.kind is ModelKind.COLUMN
        else source
        for source in settings.model_sources
    ]
    loose = {old.casefold(): new for old, new in fields.items()}
    return settings.overridden(
        by=[loose.get(name.casefold(), name) for name in settings.by],
        cluster=loose.get((settings.cluster or "").casefold()),
        rounds=loose.get((settings.rounds or "").casefold()),
        model_annotators=list(map(str, models)),
        systems=[loose.get(name.casefold(), name) for name in settings.systems] or None,
        pairs=[loose.get(name.casefold(), name) for name in settings.pairs] or None,
    )


def _without_addresses(answers: Answers) -> tuple[Answers, list[str]]:
    """In the texts, where names stay. It also gives what was taken out, in words."""
    left_out = []
    texts = without_addresses(answers.texts)
    if not texts.equals(answers.texts.astype(object)):
        left_out.append(f"e-mail addresses in texts, which now read {REDACTED}")
    rows = answers.rows.copy()
    for name in sorted(answers.questions.keys() - answers.label_questions.keys()):
        masked = partial(_without_address, kind_named(answers.questions[name].kind))
        rows[LABEL + name] = rows[LABEL + name].map(masked, na_action="ignore").astype(object)
        if not rows[LABEL + name].equals(answers.rows[LABEL + name].astype(object)):
            left_out.append(f"e-mail addresses in the answers to {name!r}")
    # Of a ruling, only one that is a text holds any.
    rulings = [
        replace(one, answer=EMAIL.sub(REDACTED, one.answer))
        if isinstance(one.answer, str) and one.control not in answers.label_questions
        else one
        for one in answers.rulings
    ]
    data = without_addresses(answers.data)
    return replace(answers, rows=rows, texts=texts, data=data, rulings=rulings), left_out


def _without_address(kind: Kind, answer: Any) -> Any:
    """In the item's own text, x's keep an address's length and tokens, so that the figures hold."""

    def in_its_place(address: re.Match[str]) -> str:
        return re.sub(r"\w", "x", address[0]) if kind.text_of(answer) else REDACTED

    return kind.with_text_changed(
        lambda text: EMAIL.sub(in_its_place, text) if "@" in text else text, answer
    )


def _about_names_in_answers(renamed: Renamed, answers: Answers) -> list[str]:
    """What people wrote is their answer, and a name in it may belong there."""
    warnings = []
    for name in sorted(answers.questions.keys() - answers.label_questions.keys()):
        kind = kind_named(answers.questions[name].kind)
        written = {
            text for one in answers.rows[LABEL + name].dropna() for text in kind.own_words(one)
        }
        if naming := sum(renamed.names.in_name(text) != text for text in written):
            warnings.append(
                f"What people wrote for {name!r} stays as it is, and {naming:,} of those texts may "
                "name one of them. Read them before you pass this on."
            )
    return warnings


def _sizes(groups: Mapping[str, list[str]], people: int) -> Counter[str]:
    sizes = Counter({name: len(members) for name, members in groups.items()})
    sizes[REST] += people - sizes.total()
    return +sizes


def _about_small_groups(groups: Mapping[str, list[str]], people: int) -> list[str]:
    if not groups:
        return []
    return [
        f"The group {name!r} has {counted(size, 'member')}. Whoever knows the team can tell who "
        "that is and read their votes, so get their consent before you publish."
        for name, size in _sizes(groups, people).items()
        if size < SMALL_GROUP
    ]
