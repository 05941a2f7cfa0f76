"""Groups from what is known of the annotators."""

from collections import defaultdict

from lewidi_plugin.data.annotators import (
    MAX_GROUPS,
    adjudicators_of,
    excluded_people,
    model_accounts,
)
from lewidi_plugin.data.answers import Answers
from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.names import Spelling, natural_order
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.settings import Settings


def groups_by(answers: Answers, attribute: str, settings: Settings) -> dict[str, list[str]]:
    """One for each value. Whoever has none falls in the group `rest`."""
    names = list(dict.fromkeys(name for own in answers.attributes.values() for name in own))
    place = Spelling(names).code(attribute)
    if place == MISSING:
        raise InputError(f"--people has no column {listing([attribute])}. Use {listing(names)}.")
    voters = set(answers.rows["annotator"].dropna()) - excluded_people(
        settings, answers.known_names
    )
    voters -= model_accounts(settings, answers.known_names)
    voters -= set(adjudicators_of(settings.adjudicators, answers.known_names))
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
