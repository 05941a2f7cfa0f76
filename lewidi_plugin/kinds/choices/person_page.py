"""How one person's labels differ from their colleagues', for that person's page."""

from collections.abc import Sequence

from lewidi_plugin.errors import counted
from lewidi_plugin.kinds.choices.results import ChoiceAnalysis
from lewidi_plugin.stats.annotators.carelessness import MIN_JUDGED_VOTES
from lewidi_plugin.stats.annotators.differences import SharedRates, departures, shared_rates
from lewidi_plugin.telling.blocks import (
    MAX_SHOWN_ROWS,
    Beside,
    Block,
    Heading,
    Inline,
    Link,
    Paragraph,
    Table,
    note,
    strong,
)
from lewidi_plugin.telling.wording import number, percent


def figures(analysis: ChoiceAnalysis, name: str) -> list[tuple[str, Inline]]:
    person = analysis.annotators[name]
    meaning = "with all others. It is agreement beyond chance: 1 is perfect, and 0 is guessing"
    found: list[tuple[str, Inline]] = [(f"κ {number(person.kappa_with_others)}", meaning)]
    if _beside_their_group(analysis, name):
        found.append((f"κ {number(person.kappa_with_group)}", "with their own group"))
    if person.kept_prelabels is not None:
        found.append((percent(person.kept_prelabels), "of pre-labels kept"))
    if side := (analysis.sides or {}).get(name):
        leaning = f"They favour the {side.favours}" if side.favours else "No clear side"
        colleagues = percent(side.colleagues_left)
        found.append(
            (percent(side.left), f"for the left, where colleagues have {colleagues}. {leaning}")
        )
    return found


def comparison(analysis: ChoiceAnalysis, name: str, labels: Sequence[str]) -> list[Block]:
    votes, person = analysis.votes, analysis.annotators[name]
    with_all = shared_rates(votes, votes.annotators.index(name), votes)
    with_group = _beside_their_group(analysis, name)
    blocks: list[Block] = []
    if person.votes < MIN_JUDGED_VOTES:
        blocks += _early_reading(analysis, name, with_all)
    elif person.notes:
        blocks.append(note(" ".join(person.notes)))
    if with_all is None:
        return blocks

    def rates(shared: SharedRates, colleagues: str) -> list[Block]:
        rows = [
            (label, percent(own), percent(theirs), f"{(own - theirs) * 100:+z.0f} points")
            for label, own, theirs in zip(analysis.labels, shared.own, shared.theirs, strict=True)
            if label in labels
        ]
        title = f"Beside {colleagues.lower()}, on {counted(shared.items, 'shared item')}"
        headings = ("Label", "This person", colleagues, "Difference")
        return [Heading(title, is_minor=True), Table(headings, rows)]

    if votes.label_set.is_ordered and len(analysis.labels) > MAX_SHOWN_ROWS:
        means = (f"{own @ votes.label_set.numbers:.3g}" for own in (with_all.own, with_all.theirs))
        shared = counted(with_all.items, "shared item")
        return [
            *blocks,
            Paragraph(
                "On {}, their mean rating is {}, and their colleagues' {}.".format(shared, *means)
            ),
        ]
    meaning = "Both sides are counted on the same items. On few items, some difference is chance."
    if person.group and not with_group:
        meaning += " Nobody else in their group has voted on those."
    tables = [rates(with_all, "All others")]
    tables += [rates(with_group, "Their group")] if with_group else []
    blocks += [Heading("How often they give each label"), note(meaning), Beside(tables)]
    return blocks + _departures(analysis, name, has_peers=with_group is not None)


def _beside_their_group(analysis: ChoiceAnalysis, name: str) -> SharedRates | None:
    votes, group = analysis.votes, analysis.annotators[name].group
    return (
        shared_rates(votes, votes.annotators.index(name), votes.by_group[group]) if group else None
    )


def _early_reading(
    analysis: ChoiceAnalysis, name: str, with_all: SharedRates | None
) -> list[Block]:
    person = analysis.annotators[name]
    too_soon = (
        f"With {counted(person.votes, 'vote')}, it is too soon to judge their work. That takes ",
        strong(counted(MIN_JUDGED_VOTES - person.votes, "more vote")),
        ", and until then, the figures here can move a lot. ",
    )
    on_checks = "They have met no check item. "
    if checks := person.checks:
        on_checks = f"They got {checks.correct} of {counted(checks.items, 'check item')} right. "
    on_shared: Inline = "No colleague has had their items yet."
    if with_all:
        shared = counted(with_all.items, "shared item")
        on_shared = f"On each of {shared}, a colleague gave the same label."
        if alone := int(analysis.stands_alone(analysis.votes.annotators.index(name)).sum()):
            on_shared = (
                "On ",
                Link(f"{alone} of {shared}", "items", {"annotator": name, "alone": "1"}),
                ", no colleague gave their label. Go through those together: it shows whether the "
                "guidelines are clear.",
            )
    return [Heading("An early reading"), Paragraph((too_soon, on_checks, on_shared), "verdict")]


def _departures(analysis: ChoiceAnalysis, name: str, has_peers: bool) -> list[Block]:
    rows = []
    for one in departures(analysis.annotators, name)[:MAX_SHOWN_ROWS]:
        change = f"{one.theirs} → {one.own}"
        query = {"annotator": name, "colleagues": one.theirs, "gave": one.own}
        heading: Inline = change if analysis.options else Link(change, "items", query)
        in_group = percent(one.group_share) if has_peers else ""
        rows.append((heading, percent(one.share), in_group, percent(one.others_share)))
    if not rows:
        return []
    return [
        Heading("Where they choose another label"),
        note(
            "Where colleagues give the first label, how often this person gives the second, and "
            "how often the others do."
        ),
        Table(("Colleagues, then this person", "This person", "Their group", "All others"), rows),
    ]
