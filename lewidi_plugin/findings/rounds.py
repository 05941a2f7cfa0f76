"""Whether agreement rose from one round to the next."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice, pairwise
from typing import ClassVar

import numpy as np

from lewidi_plugin.data.rounds import rows_by_round
from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import Finding, Records
from lewidi_plugin.kinds.analysis import Agreement
from lewidi_plugin.kinds.counting import count, with_asking_settled
from lewidi_plugin.settings import ControlSettings
from lewidi_plugin.stats.agreement.rounds import Change, RoundAgreement, Rounds, compare_rounds
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.cautions import MIN_SHARED_ITEMS
from lewidi_plugin.stats.claims import Claim, is_beyond_chance
from lewidi_plugin.telling.blocks import (
    MAX_SHOWN_ROWS,
    Block,
    Command,
    Heading,
    Table,
    beside,
    note,
    with_code,
)
from lewidi_plugin.telling.wording import (
    BOLD_BY_CHANCE,
    difference,
    gap_size,
    interval,
    number,
    quoted,
)

_MAX_TOLD_CHANGES = 3


class RoundByRound(Finding[Rounds]):
    key = "rounds"
    setting = "rounds"
    question = "Did agreement rise from round to round?"
    page = "plan"
    tables: ClassVar = {"rounds": "round"}
    asked_for_by = "Say what the rounds are with --rounds."

    def compute(self) -> Rounds | None:
        """Each round is counted anew, as a later answer to an item replaces no earlier round's."""
        control, name = self.control, self.control.name
        if not control.settings.rounds:
            return None
        answers = with_asking_settled(control.answers, name, control.settings)
        rows = rows_by_round(answers, control.counted, control.settings.rounds)
        # A round need not have a check item, or a vote by everyone whom the settings name.
        own = control.settings.for_control(name).model_copy(update={"checks": None})
        if name in own.controls:
            own = own.model_copy(update={"controls": {name: ControlSettings()}})
        known = replace(answers, aliases=answers.known_names)
        each = [
            control.kind.round_agreement(
                title, count(replace(known, rows=answers.rows[chosen]), name, own)
            )
            for title, chosen in rows.items()
        ]
        in_a_round = sum(rows.values(), np.zeros(len(answers.rows)))
        return compare_rounds(each, left_out=int(np.count_nonzero(in_a_round == 0)))

    def answer(self, rounds: Rounds) -> list[str]:
        by_name = {own.name: own for own in rounds.each}
        sentences = [
            _about_change(change, by_name, len(rounds.changes))
            for change in rounds.changes[-_MAX_TOLD_CHANGES:]
        ] or ["There are no two rounds to compare."]
        if rounds.left_out:
            sentences.append(f"No round is known for {counted(rounds.left_out, 'answer')}.")
        return sentences

    def records(self, rounds: Rounds, table: str, scheme: str | None) -> Records:
        changes = [Estimate(None), *(change.krippendorff_alpha for change in rounds.changes)]
        return {
            own.name: {"shared_items": own.shared_items, "votes": own.votes}
            | {"krippendorff_alpha": own.krippendorff_alpha, "change": change}
            for own, change in zip(rounds.each, changes, strict=False)
        }

    def in_detail(self, rounds: Rounds) -> list[Block]:
        changes = ["", *(difference(one.krippendorff_alpha, True) for one in rounds.changes)]
        rows = [
            (own.name, f"{own.shared_items:,}", interval(own.krippendorff_alpha), change)
            for own, change in zip(rounds.each, changes, strict=False)
        ]
        blocks: list[Block] = [
            Heading("Round by round"),
            note(
                "Each round is measured on its own votes. Its items may be easier or harder, so a "
                f"change need not be the guidelines' doing. A change {BOLD_BY_CHANCE}."
            ),
            Table(("Round", "Shared items", "α", "Change"), rows),
        ]
        steps = list(zip(pairwise(rounds.each), rounds.changes, strict=True))
        for (earlier, later), change in steps[-_MAX_TOLD_CHANGES:]:
            parts = {
                "α on a label": (earlier.by_label, later.by_label, change.by_label),
                "With colleagues": (earlier.annotators, later.annotators, change.annotators),
            }
            tables = [_changes_table(title, *own) for title, own in parts.items() if own[2]]
            title = f"{quoted(earlier.name)}, and then {quoted(later.name)}"
            blocks += [Heading(title, is_minor=True), beside(*tables)]
        return blocks

    def invitation(self) -> list[Block]:
        return [
            Heading("Did new guidelines help?"),
            with_code(
                "Put the days on which they changed in `lewidi.toml`, or a data field that names "
                "each item's round. This page then compares the rounds."
            ),
            Command('rounds = "2026-03-01,2026-03-15"'),
        ]


def _changes_table(title: str, earlier: Agreement, later: Agreement, changes: Agreement) -> Table:
    rows = [
        (name, number(earlier[name]), number(later[name]), difference(change, True))
        for name, change in islice(changes.items(), MAX_SHOWN_ROWS)
    ]
    return Table((title, "Earlier", "Later", "Change"), rows)


def _about_change(change: Change, by_name: Mapping[str, RoundAgreement], changes: int) -> str:
    earlier, later = (by_name[name] for name in change.rounds)
    names, alpha = f"{quoted(earlier.name)} and {quoted(later.name)}", change.krippendorff_alpha
    if alpha.value is None:
        return f"The rounds {names} cannot be compared, as in one of them {alpha.why}."
    figures = (
        f"α went from {number(earlier.krippendorff_alpha)} to {number(later.krippendorff_alpha)}, "
        f"a change of {gap_size(alpha, in_means=True)}."
    )
    if (fewest := min(earlier.shared_items, later.shared_items)) < MIN_SHARED_ITEMS:
        return (
            f"Between {names}, {figures} With {counted(fewest, 'shared item')}, that says little."
        )
    if not is_beyond_chance(alpha, changes):
        return f"Between {names}, {figures} That could be chance."
    sentence = f"Agreement {'rose' if alpha.value > 0 else 'fell'} between {names}: {figures}"
    if len(change.by_label) > 2:
        sentence += f" It moved most on {quoted(_largest(change.by_label, alpha.value))}."
    return Claim(sentence, "agreement_changed")


def _largest(changes: Mapping[str, Estimate], direction: float) -> str:
    return max(changes, key=lambda name: (changes[name].value or 0) * direction)


FINDING = RoundByRound
