"""Which of the systems whose texts were compared is best, and to whom."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import ClassVar

import numpy as np
import scipy

from lewidi_plugin.errors import InputError, counted
from lewidi_plugin.findings.finding import Finding, NotApplicableError, Records
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.claims import Claim
from lewidi_plugin.stats.strengths import (
    NEVER_LOST,
    NEVER_WON,
    NOT_CONNECTED,
    ONE_CLUSTER,
    ONE_WAY,
    Strengths,
    reversed_pair,
)
from lewidi_plugin.study.leaderboard import Tournament
from lewidi_plugin.telling.blocks import (
    MAX_BRIEF_GROUPS,
    MAX_BRIEF_ROWS,
    MAX_SHOWN_ROWS,
    Block,
    Dots,
    Heading,
    Inline,
    Paragraph,
    Styled,
    Table,
    note,
    with_code,
)
from lewidi_plugin.telling.wording import first_names, interval, number, quoted, short

#: By why a system has no strength, what is said of such systems.
_UNRANKED = {
    NEVER_LOST: "{} never lost, so no figure can say how far ahead that is.",
    NEVER_WON: "{} never won, so no figure can say how far behind that is.",
    ONE_WAY: "For {}, the duels with the others went all one way, which gives no figure.",
    NOT_CONNECTED: "No comparison connects {} with the others, so there is no figure.",
}
_OVERALL = "Strength"


@dataclass(frozen=True)
class Ranked:
    system: str
    #: On how many it was compared.
    items: int
    strength: Estimate
    groups: dict[str, Estimate]
    #: By model annotator.
    models: dict[str, Estimate]


class Leaderboard(Finding[list[Ranked]]):
    key = page = "leaderboard"
    setting = "systems"
    question = "Which system is best?"
    tables: ClassVar = {"leaderboard": "system"}
    asked_for_by = "Say which system wrote what with --systems."

    def compute(self) -> list[Ranked] | None:
        if not self.control.settings.for_control(self.control.name).systems:
            return None
        tournament = self.tournament
        if tournament.unnamed_items == len(self.analysis.votes.items):
            raise InputError("No item names two different systems. See what --systems points to.")

        def each(fits: Mapping[str, Strengths], code: int) -> dict[str, Estimate]:
            return {name: own.estimate(code) for name, own in fits.items()}

        overall = tournament.overall

        def place(code: int) -> tuple[bool, int, float]:
            """The unranked stand above or below all the ranked, whose own order must hold."""
            if overall.is_ranked[code]:
                return False, 0, -round(overall.values[code], 9)
            is_below = (
                overall.is_ranked.any()
                and overall.order[code] < overall.order[overall.is_ranked].mean()
            )
            why = overall.estimate(code).why
            side = -1 if why == NEVER_LOST else 1 if why == NEVER_WON or is_below else -1
            return why == NOT_CONNECTED, side, -round(overall.order[code], 9)

        return [
            Ranked(
                name := tournament.systems[code],
                tournament.items_of[name],
                overall.estimate(code),
                each(tournament.by_group, code),
                each(tournament.by_model, code),
            )
            for code in sorted(range(len(tournament.systems)), key=place)
        ]

    @cached_property
    def tournament(self) -> Tournament:
        if isinstance(found := Tournament.of(self.control), str):
            raise NotApplicableError(found)
        return found

    def answer(self, ranked: list[Ranked]) -> list[str]:
        sentences = [*self._leader(ranked), *self._unranked(ranked), *self._groups, *self._judges()]
        return [*sentences, *filter(None, [self.tournament.lineup.reading()])]

    def in_brief(self, ranked: list[Ranked]) -> list[Block]:
        def cells(one: Ranked) -> dict[str, Inline]:
            others = list(_beside(one).items())[: MAX_BRIEF_GROUPS - 1]
            shown = {short(name, 12): number(own) for name, own in others}
            return {"Items": f"{one.items:,}", _OVERALL: interval(one.strength), **shown}

        rows = (
            (short(one.system, 18 if _beside(one) else 40), cells(one))
            for one in ranked[:MAX_BRIEF_ROWS]
        )
        more = len(ranked) - MAX_BRIEF_ROWS
        rest = [f"--report and --json have {counted(more, 'more system')}."] if more > 0 else []
        return [Table.of("System", rows), Paragraph(" ".join([*self.answer(ranked), *rest]))]

    def in_detail(self, ranked: list[Ranked]) -> list[Block]:
        def cells(one: Ranked) -> dict[str, Inline]:
            every = {_OVERALL: one.strength, **_beside(one)}
            found: dict[str, Inline] = {"Items": f"{one.items:,}"}
            for name, own in every.items():
                found[name] = Styled(own.why or "", "note") if own.value is None else interval(own)
            return found

        best = [one for one in ranked if one.strength.value is not None][:MAX_SHOWN_ROWS]
        series = {"Everyone": [one.strength for one in best]}
        others = {name: [_beside(one)[name] for one in best] for name in _beside(ranked[0])}
        series |= {
            name: own for name, own in others.items() if any(one.value is not None for one in own)
        }
        names = [one.system for one in best]
        return [
            Heading("The systems' strengths"),
            note(self._method()),
            *([Dots("The strongest systems", names, series, _OVERALL)] if best else []),
            Table.of("System", ((Styled(one.system, "name"), cells(one)) for one in ranked)),
        ]

    def on_its_page(self) -> list[Block]:
        verdict = [Paragraph(" ".join(self.answer(self.result)), "verdict")] if self.result else []
        return [*verdict, *super().on_its_page()]

    def invitation(self) -> list[Block]:
        return [with_code("Say which system wrote what with `--systems LEFT,RIGHT`.")]

    def records(self, ranked: list[Ranked], table: str, scheme: str | None) -> Records:
        return {
            one.system: {
                "items": one.items,
                "strength": one.strength,
                "groups": one.groups,
                "models": one.models,
            }
            for one in ranked
        }

    def _leader(self, ranked: list[Ranked]) -> Iterator[str]:
        best = [one for one in ranked if one.strength.value is not None][:2]
        if not best:
            yield "No system can be ranked yet: that takes wins in both directions."
            return
        first, second = best
        lead = (first.strength.value or 0) - (second.strength.value or 0)
        opening = (
            "Of those with a figure, " if any(one.strength.value is None for one in ranked) else ""
        )
        sentence = (
            f"{opening}{quoted(first.system)} leads, and would beat {quoted(second.system)} "
            f"{scipy.special.expit(lead):.0%} of the time"
        )
        low, high = first.strength.low, second.strength.high
        is_apart = low is not None and high is not None and low > high
        yield f"{sentence}." if is_apart else f"{sentence}, but their order could be chance."
        if alone := [one.system for one in ranked if one.strength.why == ONE_CLUSTER]:
            yield (
                "An interval takes more than one prompt, so there is none for "
                f"{first_names(alone)}."
            )

    def _unranked(self, ranked: list[Ranked]) -> Iterator[str]:
        for why, sentence in _UNRANKED.items():
            if names := [one.system for one in ranked if one.strength.why == why]:
                yield sentence.format(first_names(names))
        if unnamed := self.tournament.unnamed_items:
            yield f"Left out: {counted(unnamed, 'item')} without two different systems."

    @cached_property
    def _groups(self) -> list[str]:
        fits = self.tournament.by_group
        pairs = list(combinations(fits, 2))
        for one, other in pairs:
            if found := reversed_pair(fits[one], fits[other], len(pairs)):
                better, worse = (quoted(self.tournament.systems[code]) for code in found)
                sentence = (
                    f"The groups' orders differ: {quoted(one)} puts {better} above {worse}, and "
                    f"{quoted(other)} has them the other way round."
                )
                return [Claim(sentence, "orders_differ", (one, other))]
        return ["Where the groups' orders differ, that could be chance."] if pairs else []

    def _judges(self) -> Iterator[str]:
        people = self.tournament.overall
        for name, judge in self.tournament.by_model.items():
            both = np.flatnonzero(people.is_connected & judge.is_connected)
            if len(both) > 1:
                ours, its = (
                    np.subtract.outer(own.order[both], own.order[both]) for own in (people, judge)
                )
                first, pairs = both[judge.order[both].argmax()], len(both) * (len(both) - 1) // 2
                yield (
                    f"The model {quoted(name)} puts "
                    f"{quoted(self.tournament.systems[first])} first, and "
                    f"{((ours > 0) & (its > 0)).sum():,} of {counted(pairs, 'pair')} of "
                    "systems in the people's order."
                )

    def _method(self) -> str:
        clusters, votes = self.tournament.clusters, self.analysis.votes
        over = "items"
        if clusters:
            over = f"{clusters.codes.max() + 1:,} values of {quoted(clusters.field)}"
        return (
            "A system that is 1 stronger than another beats it 73% of the time, and a tie is half "
            f"a win for each. The 95% intervals are over the {over}."
            + " The groups have an equal voice." * (len(votes.team.groups) > 1)
            + " A ruling takes the place of its item's votes." * bool(votes.is_ruled.any())
        )


def _beside(one: Ranked) -> dict[str, Estimate]:
    return one.groups | {f"{name} (model)": own for name, own in one.models.items()}


FINDING = Leaderboard
