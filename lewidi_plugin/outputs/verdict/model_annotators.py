"""In words: whom a model annotator can stand in for, and whom it cannot."""

from collections.abc import Mapping

from lewidi_plugin.errors import counted
from lewidi_plugin.outputs.wording import number, percent, quoted
from lewidi_plugin.stats.model_annotators.alt_test import ONE_PERSON, AltTest
from lewidi_plugin.stats.model_annotators.assessment import Assessment, WithGroup

_MAX_TOLD_MODELS = 6
_MAX_TOLD_GROUPS = 4


def about_model_annotators(models: Mapping[str, Assessment]) -> list[str]:
    told = list(models.items())[:_MAX_TOLD_MODELS]
    return [" ".join(about_model(name, model)) for name, model in told]


def about_model(name: str, model: Assessment) -> list[str]:
    if not model.items:
        return [f"The model {quoted(name)} has given no label.", *_about_its_labels(model)]
    whom = "a member of the team as a whole" if model.groups else "one of these annotators"
    sentences = [f"The model {quoted(name)} {_outcome(model.alt_test, whom)}"]
    # A group that it fails must not be among those left untold.
    groups = sorted(model.groups.items(), key=lambda entry: entry[1].alt_test.passed is True)
    sentences += [_about_group(group, own) for group, own in groups[:_MAX_TOLD_GROUPS]]
    if (favoured := model.sides_with.group) is not None:
        backed, items = model.groups[favoured].sides_with_it, model.sides_with.items
        sentences.append(
            f"Where the groups differ, it sides with {quoted(favoured)}: on {backed:,} of "
            f"{counted(items, 'item')}."
        )
    return sentences + _about_its_labels(model)


def people_matched(test: AltTest) -> str:
    """As in "3 of 4"."""
    wins = [person for person in test.annotators.values() if person.model_wins]
    return f"{len(wins):,} of {len(test.annotators):,}" if test.annotators else "-"


def stands_in(test: AltTest) -> str:
    if test.passed is None:
        return "Untested"
    return "Yes" if test.passed else "No"


def _outcome(test: AltTest, whom: str) -> str:
    if test.passed is None:
        return f"cannot be tested as {whom}, as {test.why}."
    can = "can" if test.passed else "cannot"
    return f"{can} stand in for {whom}: it is shown to be as good as {people_matched(test)} people."


def _about_group(name: str, group: WithGroup) -> str:
    test, agreement = group.alt_test, group.agreement
    if test.why != ONE_PERSON:
        return f"It {_outcome(test, f'a member of {quoted(name)}')}"
    return (
        f"{quoted(name)} is one person, so there is no test of whether it can stand in for them. "
        f"It gives their label {percent(agreement.pairwise)} of the time "
        f"(κ {number(agreement.cohen_kappa)})."
    )


def _about_its_labels(model: Assessment) -> list[str]:
    sentences = []
    if model.unused_labels:
        items = counted(model.unused_labels, "item")
        sentences.append(f"On {items} it gave a label that no person used, which counts as wrong.")
    if model.no_vote:
        items = counted(model.no_vote, "item")
        sentences.append(f"On {items} it refused or gave none of the labels. Those are left out.")
    return sentences
