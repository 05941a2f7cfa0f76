"""The page of plans: those that a lead could make next, each with its command."""

import shlex
from itertools import chain, compress

import numpy as np

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.plans import about_plans
from lewidi_plugin.outputs.terminal.plans import time_needed
from lewidi_plugin.stats.aggregation.schemes.balanced_imputed import MIN_GROUP_VOTES
from lewidi_plugin.stats.planning.planners import item_doubts
from lewidi_plugin.stats.planning.progress import seconds_a_vote
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.planning import PlanRequest, make_plan
from lewidi_plugin.telling.blocks import Block, Command, Heading, Paragraph, with_code
from lewidi_plugin.telling.wording import quoted

#: A suggested budget is this share of the items that could use a vote.
SUGGESTED_SHARE = 0.25
SUGGESTED_MOST_VOTES = 5
_MAX_OFFERED_GROUPS = 4


def plan_offers(control: ControlStudy, project: int | None, names_control: bool) -> list[Block]:
    blocks: list[Block] = [
        Paragraph(
            "A plan says where the next votes are worth most. Part of it is always drawn at "
            "random, so that lewidi can estimate what all the votes would give."
        ),
        *(Paragraph(sentence, "alert") for sentence in about_plans(control)),
    ]
    for own in (one for one in control.plan_progress if one.done == one.planned):
        whose = f"for {quoted(own.group)} " if own.group else ""
        blocks.append(
            Paragraph(
                f"The plan {whose}is done: its {counted(own.planned, 'vote')} are in.", "verdict"
            )
        )
    offers = _offers(control, project, names_control)
    if not offers:
        return [*blocks, Paragraph("No item needs another vote.")]
    how = (
        "For SOURCE, put the files and options that you gave `lewidi view`. Once the votes are in, "
        "add `--plan plan.json` to those."
    )
    if project:
        how = (
            "Each command shows what it would do, and asks. Label Studio Community cannot assign "
            "tasks: reopened ones come first under “Label All Tasks”, for whoever has not had "
            "them. Ask the others to pause while a group works."
        )
    return [*blocks, *chain(*offers), with_code(how, "note")]


def _offers(control: ControlStudy, project: int | None, names_control: bool) -> list[list[Block]]:
    votes = control.counted
    named = ["--control", votes.name] if names_control else []

    def offer(
        title: str, why: str, count: int, *options: str, group: str | None = None
    ) -> list[Block]:
        start = ["reopen", str(project)] if project else ["plan", "SOURCE", "-o", "plan.json"]
        explanation = f"{why} {time_needed(count, seconds_a_vote(votes, group))}"
        return [
            Heading(title),
            Paragraph(explanation),
            Command(shlex.join(["lewidi", *start, *named, *options])),
        ]

    found: list[list[Block]] = []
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
    texts = control.all_texts
    if unlabelled := int((texts.ne("") & ~texts.index.isin(list(votes.items))).sum()):
        source = ["--project", str(project)] if project else ["SOURCE", "-o", "plan.json"]
        why = (
            f"{counted(unlabelled, 'text')} {'has' if unlabelled == 1 else 'have'} no vote. This "
            "chooses varied ones that a model is unsure of, to train on. For a rate or a gap, draw "
            "a --sample instead."
        )
        for_new = ["--new", "--budget", str(_budget(unlabelled)), *named]
        command = Command(shlex.join(["lewidi", "plan", *source, *for_new]))
        found.append([Heading("Choose what to label next"), Paragraph(why), command])
    if in_doubt := int(np.count_nonzero(item_doubts(votes))):
        budget = _budget(in_doubt)
        why = (
            f"The majority is in doubt on {counted(in_doubt, 'item')}. This asks anyone for "
            f"{counted(budget, 'more vote')}, where one would settle most, and some at random."
        )
        found.append(offer("Spend a fixed budget", why, budget, "--budget", str(budget)))
    most = control.settings.adaptive or min(SUGGESTED_MOST_VOTES, max(len(votes.annotators), 2))
    planned = make_plan(control, PlanRequest(adaptive=most)).items
    closed = set(compress(votes.items, votes.closed))
    # In a project, the tasks that are still open get their votes without any plan.
    if again := sum(one.id in closed for one in planned):
        others = (
            f", of which {len(planned) - again:,} are due anyway" if len(planned) > again else ""
        )
        why = (
            f"With up to {most} votes an item, the next step is {counted(len(planned), 'vote')}"
            f"{others}. Repeat it until no item is left."
        )
        found.append(
            offer("Vote until items are settled", why, len(planned), "--adaptive", str(most))
        )
    return found


def _budget(items: int) -> int:
    return min(items, max(MIN_GROUP_VOTES, round(items * SUGGESTED_SHARE)))
