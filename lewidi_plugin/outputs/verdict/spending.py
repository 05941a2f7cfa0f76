"""In words: what was estimated or predicted in place of votes, and how far the plans have come."""

from collections.abc import Mapping

import numpy as np

from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import counted
from lewidi_plugin.findings.findings import ControlFindings
from lewidi_plugin.outputs.wording import interval, percent_interval, quoted
from lewidi_plugin.stats.aggregation.schemes import IMPUTED_SCHEME
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.cautions import about_coverage
from lewidi_plugin.stats.planning.adaptive import ALL_VOTES_CHANCE, SECOND_VOTE_CHANCE
from lewidi_plugin.stats.results import Analysis

_MAX_NAMED_LABELS = 4
_MAX_NAMED_GROUPS = 3


def about_estimates(findings: ControlFindings) -> list[str]:
    estimated = findings.estimated
    if estimated is None:
        return []
    if estimated.alpha.value is None:
        return [
            "A plan chose which items got more votes, which can bias the figures. They are not "
            f"corrected, as {estimated.alpha.why}."
        ]
    sentences = [
        f"Estimated, as if each item had all its votes: α is {interval(estimated.alpha)}, "
        f"with {_rates(estimated.label_rates)}."
    ]
    planned_for = {plan.group for plan in findings.collection.for_groups}
    for name in [name for name in estimated.groups if name in planned_for][:_MAX_NAMED_GROUPS]:
        if rates := _rates(estimated.groups[name].label_rates):
            sentences.append(f"{quoted(name)} would give {rates}.")
    return [" ".join([*sentences, "Quote these: the other figures are as counted."])]


def about_plans(findings: ControlFindings) -> list[str]:
    """Those that are not done."""
    sentences = []
    for own in findings.plan_progress:
        if own.done < own.planned:
            whose = f"for {quoted(own.group)} " if own.group else ""
            sentence = f"The plan {whose}has {own.done:,} of its {counted(own.planned, 'vote')}."
            if own.taken:
                sentence += (
                    f" Someone else took {len(own.taken):,} of its items. In a project, the same "
                    "“lewidi reopen” opens just those again."
                )
            else:
                sentence += " Collect the rest before you make a new one."
            sentences.append(sentence)
    return sentences


def about_imputation(analysis: Analysis) -> list[str]:
    if IMPUTED_SCHEME not in analysis.shown_schemes:
        return []
    return [
        f"{IMPUTED_SCHEME} predicts the label of {quoted(name)} on {counted(own.items, 'item')}. "
        f"That is not its voice. On {own.held_out_items:,} held-out items, the error is "
        f"{own.error:.3f}, against {own.colleagues_error:.3f} for its colleagues' votes."
        for name, own in list((analysis.imputation or {}).items())[:_MAX_NAMED_GROUPS]
    ]


def about_sizes(votes: Votes) -> str:
    fewest, most = int(votes.sizes.min()), int(votes.sizes.max())
    if fewest == most:
        return f"Each item has {counted(most, 'vote')}."
    return f"An item has {fewest} to {most} votes, {np.mean(votes.sizes):.1f} on average."


def about_collection(findings: ControlFindings) -> list[str]:
    """For the readers of a data set. It names no group."""
    collection, estimated = findings.collection, findings.estimated
    sentences = []
    if collection.most_votes:
        sentences.append(
            f"Items got votes until those settled them, up to {collection.most_votes}. At random, "
            f"{SECOND_VOTE_CHANCE:.0%} got two in any case, and {ALL_VOTES_CHANCE:.0%} got all."
        )
    if votes := sum(len(plan.items) for plan in collection.for_anyone):
        sentences.append(
            f"Plans asked for {counted(votes, 'more vote')}, on doubtful items and random ones."
        )
    if votes := sum(len(plan.items) for plan in collection.for_groups):
        sentences.append(
            f"Plans drew {counted(votes, 'item')} for a group of annotators, more often where its "
            "label was hard to foresee."
        )
    if about_coverage(findings.counted):
        sentences.append("A group of annotators has seen only part of the items.")
    if estimated and estimated.alpha.value is not None:
        sentences.append(
            "Choosing items by their votes biases the table below. With all their votes, the "
            f"source's items would give an estimated α of {interval(estimated.alpha)}, with "
            f"{_rates(estimated.label_rates)}."
        )
    return sentences


def _rates(rates: Mapping[str, Estimate]) -> str:
    known = [label for label, rate in rates.items() if rate.value is not None]
    commonest = sorted(known, key=lambda label: -(rates[label].value or 0))[:_MAX_NAMED_LABELS]
    return ", ".join(f"{quoted(label)} {percent_interval(rates[label])}" for label in commonest)
