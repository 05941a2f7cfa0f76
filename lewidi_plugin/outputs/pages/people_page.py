"""The list of annotators, which can be searched and sorted."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any

import pandas as pd

from lewidi_plugin.data.annotators import Role
from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.names import comparable
from lewidi_plugin.errors import InputError, counted, listing
from lewidi_plugin.findings import findings_of
from lewidi_plugin.findings.annotators import EachAnnotator
from lewidi_plugin.findings.aptitude import AptitudeTest
from lewidi_plugin.findings.attention import WhoAgreesLess
from lewidi_plugin.stats.annotators.checks import Outcome
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.telling.blocks import (
    METHOD,
    Block,
    Bullets,
    Folded,
    Heading,
    Link,
    Paragraph,
    Styled,
    note,
)


class PeopleList:
    def __init__(self, control: ControlStudy) -> None:
        self._control = control
        self._finding = control.finding(EachAnnotator)

    @cached_property
    def last_votes(self) -> dict[str, datetime]:
        """By person, where the source has times."""
        votes = self._control.counted
        latest = pd.Series(votes.time).groupby(votes.annotator).max().dropna()
        codes = latest.index.tolist()
        return {
            votes.annotators[code]: time
            for code, time in zip(codes, latest, strict=True)
            if code != MISSING
        }

    def chosen(self, search: str, sort: str) -> list[str]:
        """Those whose name or group has `search`. A minus before `sort` turns the order round."""
        people, telling = self._control.analysis.annotators, self._control.telling
        keys: dict[str, Callable[[str], Any]] = {
            "": {name: at for at, name in enumerate(self._finding.in_order)}.__getitem__,
            "name": {name: at for at, name in enumerate(people)}.__getitem__,
            "votes": lambda name: -people[name].votes,
            "agreement": lambda name: (
                (own := telling.person_agreement(name).value) is None,
                own or 0,
            ),
        }
        if (key := keys.get(sort.removeprefix("-"))) is None:
            raise InputError(f"Sort by one of {listing(filter(None, keys))}.")
        found = (
            one
            for one in people
            if comparable(search) in comparable(f"{one} {people[one].group or ''}")
        )
        return sorted(found, key=key, reverse=sort.startswith("-"))

    def table(self, names: list[str], search: str, sort: str) -> list[Block]:
        analysis = self._control.analysis
        if not analysis.annotators:
            return [Paragraph("The source does not say who gave which vote.")]
        table = self._finding.table(
            names, self.last_votes, {one: self._remarks(one) for one in names}
        )
        keys = {
            "Annotator": "name",
            "Votes": "votes",
            self._control.telling.agreement_heading: "agreement",
        }
        sorting = {
            heading: Link(
                heading + {key: " ▾", f"-{key}": " ▴"}.get(sort, ""),
                "annotators",
                {"sort": f"-{key}" if sort == key else key} | ({"name": search} if search else {}),
            )
            for heading, key in keys.items()
        }
        return [replace(table, sorting=sorting) if names else Paragraph("Nobody has that name.")]

    def _remarks(self, name: str) -> str:
        own = (self._control.finding(WhoAgreesLess).result or {}).get(name)
        test = self._control.finding(AptitudeTest).result
        remarks = {
            "Failed the check items. ": test and test.annotators[name].outcome is Outcome.FAILED,
            "Agrees less than colleagues do. ": own and own.agrees_less,
            "Has drifted. ": own and own.drift,
        }
        return "".join(remark for remark, holds in remarks.items() if holds)

    def opening(self) -> list[Block]:
        findings = findings_of(self._control).values()
        on_people = [one for one in findings if one.question == self._finding.question]
        sentences = (own for one in on_people if one.result for own in one.answer(one.result))
        return [Paragraph(" ".join(sentences), "verdict")]

    def closing(self) -> list[Block]:
        votes, blocks = self._control.counted, self._control.finding(AptitudeTest).on_its_page()
        if votes.annotators:
            blocks += [
                note(self._control.telling.about_people),
                Folded(METHOD, [self._finding.plot()]),
            ]
        if votes.rulings:
            given = Counter(votes.rulings.adjudicator.tolist())
            rulings = [
                (Styled(row.name, "name"), f": {counted(given[place], 'ruling')}")
                for place, row in enumerate(votes.team.rows)
                if row.role is Role.ADJUDICATOR
            ]
            no_votes = note("Rulings count in none of the figures above.")
            blocks += [Heading("Who has ruled"), no_votes, Bullets(rulings)]
        return blocks
