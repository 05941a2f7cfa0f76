"""The plans that a lead could make next, each with its command."""

import shlex
from dataclasses import dataclass

import numpy as np

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.findings import ControlFindings
from lewidi_plugin.outputs.terminal.plans import time_needed
from lewidi_plugin.outputs.wording import quoted
from lewidi_plugin.stats.aggregation.schemes.balanced_imputed import MIN_GROUP_VOTES
from lewidi_plugin.stats.planning.adaptive import wants_a_vote
from lewidi_plugin.stats.planning.doubt import item_doubts
from lewidi_plugin.stats.planning.progress import seconds_a_vote

#: A suggested budget is this share of the items that could use a vote.
SUGGESTED_SHARE = 0.25
SUGGESTED_MOST_VOTES = 5
_MAX_OFFERED_GROUPS = 4


@dataclass(frozen=True)
class Offer:
    title: str
    explanation: str
    command: str


def offers(findings: ControlFindings, project: int | None, names_control: bool) -> list[Offer]:
    votes = findings.counted

    def offer(title: str, why: str, count: int, *options: str, group: str | None = None) -> Offer:
        start = ["reopen", str(project)] if project else ["plan", "SOURCE", "-o", "plan.json"]
        control = ["--control", votes.name] if names_control else []
        explanation = f"{why} {time_needed(count, seconds_a_vote(votes, group))}"
        return Offer(title, explanation, shlex.join(["lewidi", *start, *control, *options]))

    found: list[Offer] = []
    for name, own in votes.by_group.items():
        lacking = int(np.count_nonzero(own.sizes == 0))
        if lacking and len(found) < _MAX_OFFERED_GROUPS:
            budget = _budget(lacking)
            why = (
                f"It has not voted on {counted(lacking, 'item')}. This draws {budget:,} of them, "
                "more often where its label is hard to foresee."
            )
            options = ("--budget", str(budget), "--missing-group", name)
            found.append(offer(f"Ask {quoted(name)}", why, budget, *options, group=name))
    if in_doubt := sum(doubt.chance > 0 for doubt in item_doubts(votes)):
        budget = _budget(in_doubt)
        why = (
            f"The majority is in doubt on {counted(in_doubt, 'item')}. This asks anyone for "
            f"{counted(budget, 'more vote')}, where one would settle most, and some at random."
        )
        found.append(offer("Spend a fixed budget", why, budget, "--budget", str(budget)))
    most = findings.settings.adaptive or min(SUGGESTED_MOST_VOTES, max(len(votes.annotators), 2))
    if wanted := int(wants_a_vote(votes, most, least=1).sum()):
        why = (
            f"With up to {most} votes an item, the next step is {counted(wanted, 'vote')}. "
            "Repeat it until no item is left."
        )
        found.append(offer("Vote until items are settled", why, wanted, "--adaptive", str(most)))
    return found


def _budget(items: int) -> int:
    return min(items, max(MIN_GROUP_VOTES, round(items * SUGGESTED_SHARE)))
