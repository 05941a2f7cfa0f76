"""Simulated campaigns, in which all votes exist and a plan decides which of them are seen."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from lewidi_plugin import Votes, read_votes
from lewidi_plugin.stats.aggregation.aggregator import Aggregator
from lewidi_plugin.stats.aggregation.scheme import SchemeOptions
from lewidi_plugin.stats.agreement.coefficients import SharedItems
from lewidi_plugin.stats.bootstrap import Bootstrap
from lewidi_plugin.stats.estimation.estimated import corrected_figures
from lewidi_plugin.stats.planning.adaptive import wants_a_vote
from lewidi_plugin.stats.planning.planners import plan_for_anyone, plan_for_group
from lewidi_plugin.stats.planning.plans import CollectionDesign

COMMUNITY = "community"


def simulated(random, items=600, people=5, per_item=5, cuts=(0.5,), grouped=False, scale="nominal"):
    """People cut a noisy view of each item's severity at their own thresholds.

    That is not the model that the estimates assume. With groups, the first person also sees
    something in a tenth of the items that the others do not.
    """
    severity = random.normal(size=(items, 1))
    who = random.random((items, people)).argsort(axis=1)[:, :per_item]
    seen = severity + random.normal(0, 0.25, people)[who] + random.normal(0, 0.7, who.shape)
    if grouped:
        seen += 2 * (who == 0) * (random.random((items, 1)) < 0.1)
    frame = pd.DataFrame(
        {
            "item": np.repeat(random.choice(10**9, items, replace=False), per_item),
            "annotator": who.ravel(),
            "label": np.digitize(seen, cuts).ravel(),
        }
    )
    votes = Votes.from_frame(frame, labels=range(len(cuts) + 1), scale=scale)
    return votes.grouped({COMMUNITY: ["0"]}, {}) if grouped else votes


def in_random_order(full, random):
    """The votes under new ids, which draw new lots, and each vote's turn on its item."""
    order = np.lexsort((random.random(len(full)), full.item))
    turn = np.empty(len(full), dtype=int)
    turn[order] = np.arange(len(full)) - full.starts[full.item]
    prefix = random.integers(10**9)
    return replace(full, items=tuple(f"{prefix}-{item}" for item in full.items)), turn


def adaptively(full, turn, most):
    sizes = np.ones(len(full.items))
    for _ in range(most - 1):
        sizes += wants_a_vote(full.where(turn < sizes[full.item]), most, least=1)
    return full.where(turn < sizes[full.item])


def true_figures(votes):
    figures = {
        "alpha": SharedItems(votes, Bootstrap(votes)).agreement()["krippendorff_alpha"].value,
        "rate": votes.counts[:, -1].sum() / len(votes),
    }
    if own := votes.by_group.get(COMMUNITY):
        figures["group's rate"] = own.counts[:, -1].sum() / len(own)
    return figures


def beside_the_truth(estimated, full):
    last = full.labels[-1]
    found = {"alpha": estimated.alpha, "rate": estimated.label_rates[last]}
    if estimated.groups:
        found["group's rate"] = estimated.groups[COMMUNITY].label_rates[last]
    return {name: (found[name], true) for name, true in true_figures(full).items()}


def covers(estimated, true):
    return estimated.low <= true <= estimated.high


def adaptive_campaign(random, same_order=False, **team):
    full, turn = in_random_order(simulated(random, **team), random)
    if same_order:
        turn = np.where(random.random(len(full.items))[full.item] < 0.8, full.annotator, turn)
    votes = adaptively(full, turn, 5)
    return beside_the_truth(corrected_figures(votes, CollectionDesign(adaptive=5)), full)


def budget_campaign(random, **team):
    full, turn = in_random_order(simulated(random, per_item=3, **team), random)
    everything = np.ones(len(full.items), dtype=bool)
    plan = plan_for_anyone(full.where(turn < 2), 150, everything)
    votes = full.where((turn < 2) | _is_planned(full, plan))
    return beside_the_truth(corrected_figures(votes, CollectionDesign(plans=[plan])), full)


def group_campaign(random, useless=False, at_first=50, budget=100, **team):
    """A useless model is sure of labels that it draws at random."""
    full = simulated(random, people=3, per_item=3, grouped=True, **team)
    items, labels = full.counts.shape
    from_text = random.dirichlet([0.2] * labels, items) if useless else None
    is_known = (full.annotator != 0) | (random.permutation(items) < at_first)[full.item]
    everything = np.ones(items, dtype=bool)
    plan = plan_for_group(full.where(is_known), COMMUNITY, budget, everything, from_text)
    votes = full.where(is_known | _is_planned(full, plan))
    return beside_the_truth(
        corrected_figures(votes, CollectionDesign(plans=[plan]), from_text), full
    )


def hs_brexit(path):
    """With Ann2 as the community, and Ann4 and Ann5 as the rest."""
    votes = read_votes(path)
    kept = [votes.annotators.index(name) for name in ("Ann2", "Ann4", "Ann5")]
    return votes.where(np.isin(votes.annotator, kept)).grouped({COMMUNITY: ["Ann2"]}, {})


def imputation_errors(full, seed):
    """Squared errors against the balanced labels from all votes: of `balanced` and of
    `balanced_imputed` on a random quarter, and of the latter where a plan chose two thirds of
    it."""
    items = len(full.items)
    place = np.random.default_rng(seed).permutation(items)[full.item]
    by_others = full.team.group_codes[full.annotator] != 0
    at_first = by_others | (place < items // 12)
    budget, everything = items // 4 - items // 12, np.ones(items, dtype=bool)
    plan = plan_for_group(full.where(at_first), COMMUNITY, budget, everything, seed=seed)
    quarter = full.where(by_others | (place < items // 4))
    planned = full.where(at_first | _is_planned(full, plan))

    def soft(votes, scheme):
        return Aggregator(votes, SchemeOptions()).labels(scheme).soft

    found = [
        soft(quarter, "balanced"),
        *(soft(own, "balanced_imputed") for own in (quarter, planned)),
    ]
    return [((own - soft(full, "balanced")) ** 2).mean() for own in found]


def _is_planned(full, plan):
    return np.isin(full.items, [one.id for one in plan.items])[full.item]


_FOUR_LABELS = (-0.6, 0.3, 1.1)
SCENARIOS = {
    "group": group_campaign,
    "group, a useless model": partial(group_campaign, useless=True),
    "group, no vote of its own at first": partial(group_campaign, at_first=0, budget=150),
    "group, four labels": partial(group_campaign, cuts=_FOUR_LABELS),
    "budget": budget_campaign,
    "budget, a crowd": partial(budget_campaign, people=40),
    "adaptive": adaptive_campaign,
    "adaptive, a crowd": partial(adaptive_campaign, people=40),
    "adaptive, a crowd and four labels": partial(adaptive_campaign, people=40, cuts=_FOUR_LABELS),
    "adaptive, groups": partial(adaptive_campaign, grouped=True),
    "adaptive, people mostly in one order": partial(adaptive_campaign, same_order=True),
}
