"""How one person's labels differ from the rest of the team's, and from their group's."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.annotators.comparison import Comparison
from lewidi_plugin.stats.annotators.profiles import Profile


@dataclass(frozen=True)
class SharedRates:
    """How often each label is given on the items that a person shares with some colleagues."""

    items: int
    #: One entry for each label, or for each option of a multiple choice.
    own: Floats
    theirs: Floats


@dataclass(frozen=True)
class Departure:
    """Where colleagues give one label, how often someone gives another."""

    theirs: str
    own: str
    #: For the person, the others in their group, and all others. None without such items.
    share: float
    group_share: float | None
    others_share: float | None


def shared_rates(votes: Votes, person: int, colleagues: Votes) -> SharedRates | None:
    """`colleagues` are all the votes or a group's, with the person's among them."""
    own = votes.annotator == person
    comparison = Comparison.of(votes.item[own], votes.label[own], colleagues.counts)
    if not len(comparison):
        return None
    outcomes = votes.label_set.outcomes
    return SharedRates(
        len(comparison), comparison.own_rates @ outcomes, comparison.others_rates @ outcomes
    )


def departures(profiles: Mapping[str, Profile], name: str) -> list[Departure]:
    """The person's, with those that concern most items first."""
    person = profiles[name]
    colleagues = [profile for other, profile in profiles.items() if other != name]
    own = _Confusions([person])
    others = _Confusions(colleagues)
    group = _Confusions(one for one in colleagues if person.group and one.group == person.group)
    return [
        Departure(
            theirs=theirs,
            own=label,
            share=items / own.totals[theirs],
            group_share=group.share(theirs, label),
            others_share=others.share(theirs, label),
        )
        for (theirs, label), items in own.cells.most_common()
        if theirs != label
    ]


class _Confusions:
    """The sum of some people's tables of their colleagues' label × their own."""

    def __init__(self, people: Iterable[Profile]) -> None:
        self.cells: Counter[tuple[str, str]] = Counter()
        self.totals: Counter[str] = Counter()
        for person in people:
            for theirs, row in (person.confusion or {}).items():
                self.cells.update({(theirs, own): items for own, items in row.items()})
                self.totals.update({theirs: sum(row.values())})

    def share(self, theirs: str, own: str) -> float | None:
        return self.cells[theirs, own] / self.totals[theirs] if self.totals[theirs] else None
